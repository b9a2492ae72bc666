#include "coordinator/kube/request_budget.h"

#include <algorithm>
#include <array>

#include "common/clock.h"

namespace tidewater::kube {
namespace {

constexpr Duration kLongestYieldToPolls = 100ms;
constexpr Duration kLongestYieldToScaling = 300ms;
constexpr double kBurstSeconds = 2;
constexpr double kLeastShareOfPolls = 0.1;
constexpr std::array<double, 3> kUsableShares{1, 0.75, 0.25};  // By urgency.

}  // namespace

// Polls may use the whole rate for good, on hundreds of threads, and must not silence status, which has few.
Urgency rank_after(Urgency urgency, Duration waited) {
  if (urgency != Urgency::Informing || waited < kLongestYieldToPolls) return urgency;
  return waited < kLongestYieldToScaling ? Urgency::Polling : Urgency::Scaling;
}

void RequestBudget::set_rate(int64_t requests_per_second) {
  const std::scoped_lock lock(mutex_);
  per_second_ = static_cast<double>(requests_per_second);
}

void RequestBudget::refill(Duration now) {
  if (now > refilled_) spent_ = std::max(0.0, spent_ - per_second_ * Seconds(now - refilled_).count());
  refilled_ = std::max(refilled_, now);
}

// The debt is bounded, so that a long list, which waits for nothing, delays scaling by a second at most.
void RequestBudget::spend(Duration now) {
  const std::scoped_lock lock(mutex_);
  refill(now);
  spent_ = std::min(spent_ + 1, (kBurstSeconds + 1) * per_second_);
}

Duration RequestBudget::delay(Urgency urgency, Duration now) {
  const std::scoped_lock lock(mutex_);
  if (per_second_ == 0) return 0s;
  refill(now);
  const double usable = kUsableShares.at(static_cast<size_t>(urgency)) * kBurstSeconds * per_second_;
  return std::chrono::ceil<Duration>(Seconds(std::max(0.0, spent_ + 1 - usable) / per_second_));
}

bool RequestBudget::take_turn_to_poll(Duration now) {
  const std::scoped_lock lock(mutex_);
  if (now < next_turn_to_poll_) return false;
  // Waiters look only now and then, so turns that have just been missed still count.
  const Seconds turn = std::max<Seconds>(next_turn_to_poll_, now - kLongestYieldToPolls);
  if (per_second_ > 0) next_turn_to_poll_ = turn + Seconds(1 / (kLeastShareOfPolls * per_second_));
  return true;
}

void RequestBudget::wait(Urgency urgency, const std::stop_token& stop) {
  const Duration began = monotonic_now();
  for (Duration now = began;; now = monotonic_now()) {
    const Duration left = delay(rank_after(urgency, now - began), now);
    if (left == 0s || (urgency == Urgency::Polling && take_turn_to_poll(now))) return;
    if (now == began) ++delayed_;
    if (!sleep_for(stop, std::min(left, kLongestYieldToPolls))) return;
  }
}

}  // namespace tidewater::kube
