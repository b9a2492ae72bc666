#include "coordinator/runtime/query_window.h"

#include <algorithm>

#include "common/clock.h"

namespace tidewater {
namespace {

constexpr size_t kMostNodesOfQuickQueries = 500;
constexpr Duration kOpenFor = 500ms;
constexpr Duration kBriefestOpening = 20ms;
constexpr Duration kLeftForQuery = 300ms;
constexpr Duration kLongestWaitForTick = 1500ms;

}  // namespace

void QueryWindow::open(size_t nodes, Duration now, Duration until_next_tick) {
  const std::scoped_lock lock(mutex_);
  closes_ = nodes <= kMostNodesOfQuickQueries
                ? Duration::max()
                : now + std::clamp(until_next_tick - kLeftForQuery, kBriefestOpening, kOpenFor);
  opened_.notify_all();
}

bool QueryWindow::is_open(Duration now) const {
  const std::scoped_lock lock(mutex_);
  return now < closes_ || now - closes_ > kLongestWaitForTick;
}

void QueryWindow::run(const std::function<void()>& query) {
  const std::scoped_lock alone(query_mutex_);
  if (!is_open(monotonic_now())) {
    std::unique_lock lock(mutex_);
    opened_.wait_for(lock, kLongestWaitForTick, [this] { return monotonic_now() < closes_; });
  }
  query();
}

}  // namespace tidewater
