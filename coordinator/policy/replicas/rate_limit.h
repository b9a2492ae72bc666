// How far a workload may move now, given its recent scale events.
#pragma once

#include <span>

#include "coordinator/model/scaler.h"

namespace tidewater {

struct ReplicaRange {
  int64_t lowest = 0;
  int64_t highest = kMostReplicas;
};

// The scaler's events whose write took place.
std::span<const ScaleEvent> written_events(const Scaler& scaler, const Workload& target);

// Those of them that a policy or the pacing of writes still covers. Whatever clock stamped them, they are at least
// `least_age` old.
std::vector<ScaleEvent> recent_events(const Scaler& scaler, const Workload& target, WallTime now, Duration sync_period,
                                      Duration least_age);

// The range always includes `current`.
ReplicaRange rate_limit(const ScalerSpec& spec, const std::vector<ScaleEvent>& events, int64_t current, WallTime now,
                        Duration sync_period);

// The most that its scale-up policies let it reach within that time.
int64_t reach_within(const ScalerSpec& spec, int64_t current, Duration time, const std::vector<ScaleEvent>& events = {},
                     WallTime now = {});

}  // namespace tidewater
