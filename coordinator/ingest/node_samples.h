// One node's samples between ticks: the newest, as rates since the one that was drained before it. Those are worked
// out on arrival, so that a tick only collects them. It reads no clock. Not shared between threads.
#pragma once

#include <optional>

#include "common/time.h"
#include "common/wire/sample.h"
#include "coordinator/ingest/slow_readings.h"

namespace tidewater::ingest {

class NodeSamples {
 public:
  // False if the sample is out of order. It takes the place of one that is still waiting.
  bool add(const wire::Sample& sample, Duration now);
  bool has_waiting() const { return has_waiting_; }

  // Nothing unless a sample has arrived since the last call, and is still current. It adds to `slow` what is due.
  std::optional<NodeUsage> drain(Duration now, SlowUsage* slow = nullptr);

 private:
  void take_slow(const wire::Sample& sample, Gauges gauges);

  std::optional<Baseline> drained_;
  std::optional<Baseline> waiting_;  // Or one that is spent, which a tick does not stop to free.
  bool has_waiting_ = false;
  NodeUsage usage_;  // This and the next are those of `waiting_`.
  SlowUsage slow_usage_;
  Duration arrival_{};
  Duration gauges_due_{};
  SlowReadings slow_;
};

}  // namespace tidewater::ingest
