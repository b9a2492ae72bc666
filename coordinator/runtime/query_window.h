// In a large cluster a query can hold the engine for a good part of a second. So queries go one at a time, and begin
// only in the time just after a tick, which lets them end before the next. Thread-safe.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "common/time.h"

namespace tidewater {

class QueryWindow {
 public:
  // Call it after each tick.
  void open(size_t nodes, Duration now, Duration until_next_tick);
  bool is_open(Duration now) const;
  // If ticks have stopped, it does not wait for long.
  void run(const std::function<void()>& query);

 private:
  std::mutex query_mutex_;
  mutable std::mutex mutex_;
  std::condition_variable opened_;
  Duration closes_ = Duration::max();
};

}  // namespace tidewater
