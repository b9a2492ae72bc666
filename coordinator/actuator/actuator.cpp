#include "coordinator/actuator/actuator.h"

#include <algorithm>

namespace tidewater {
namespace {

// A subject has one action in flight, so only status can pile up; a report that is turned away is made again.
struct Lane {
  std::string name;
  int threads = 2;
  size_t capacity = 1000;
};

template <typename T, typename... Kinds>
constexpr bool kIsOneOf = (std::is_same_v<T, Kinds> || ...);

template <typename T>
Lane lane_of(const T& operation) {
  if constexpr (requires { operation.pool.provider; }) {
    return {"provider " + operation.pool.provider};
  } else if constexpr (kIsOneOf<T, ScaleWorkload>) {
    // A rise must not wait behind thousands of falls.
    return operation.rises() ? Lane{"rises", 4, 10'000} : Lane{"falls", 2, 10'000};
  } else if constexpr (kIsOneOf<T, GrowClaim>) {
    return {"volumes", 1};
  } else if constexpr (kIsOneOf<T, PostEvent>) {
    return {"events", 1, 2000};
  } else if constexpr (kIsOneOf<T, MarkCandidate>) {
    return {"marks", 1, 200};
  } else if constexpr (kIsOneOf<T, ReportStatus, PublishStatus>) {
    return {"status", 1, 200};
  } else {
    // A drain makes a call for each pod, and a taint must not wait behind it.
    return {kIsOneOf<T, DrainNode> ? "drains" : "nodes"};
  }
}

}  // namespace

Actuator::Actuator(Executor executor, Observer observer)
    : executor_(std::move(executor)), observer_(std::move(observer)) {}

void Actuator::submit(const std::vector<Action>& actions) {
  if (actions.empty()) return;
  const std::scoped_lock lock(mutex_);
  for (const Action& action : actions) {
    const Lane lane = std::visit([](const auto& operation) { return lane_of(operation); }, action.operation);
    const bool is_new = !queues_.contains(lane.name);
    std::deque<Queued>& queue = queues_[lane.name];
    for (int i = 0; is_new && i < lane.threads; ++i) {
      workers_.emplace_back([this, &queue](const std::stop_token& stop) { work(stop, queue); });
    }
    if (queue.size() >= lane.capacity) {
      outcomes_.push_back({action.id, Ending::Failed, "too many actions are waiting"});
      continue;
    }
    const uint64_t place = place_of(action);
    queue.insert(std::ranges::upper_bound(queue, place, {}, &Queued::place), {place, action});
    ++unfinished_;
  }
  changed_.notify_all();
}

uint64_t Actuator::place_of(const Action& action) {
  if (const auto* scale = std::get_if<ScaleWorkload>(&action.operation)) {
    if (const auto kept = kept_places_.extract(scale->target)) return kept.mapped();
  }
  return ++last_place_;
}

std::vector<Outcome> Actuator::drain() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(outcomes_, {});
}

bool Actuator::wait_until_idle(Duration patience) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, patience, [this] { return unfinished_ == 0; });
}

void Actuator::work(const std::stop_token& stop, std::deque<Queued>& queue) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&queue] { return !queue.empty(); }) && !stop.stop_requested()) {
    const auto [place, action] = std::move(queue.front());
    queue.pop_front();
    lock.unlock();
    Outcome outcome = executor_.execute(action);
    observer_(action, outcome);
    lock.lock();
    if (const auto* scale = std::get_if<ScaleWorkload>(&action.operation);
        scale != nullptr && outcome.detail == kWaitedTooLong)
      kept_places_[scale->target] = place;
    outcomes_.push_back(std::move(outcome));
    if (--unfinished_ == 0) kept_places_.clear();
    changed_.notify_all();
  }
}

}  // namespace tidewater
