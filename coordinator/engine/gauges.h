// What an engine's view of the world amounts to after a tick, for series, plots and what-ifs. No decision rests on it.
#pragma once

#include "coordinator/engine/engine.h"

namespace tidewater {

struct WorkloadGauge {
  int64_t replicas = 0;  // `spec.replicas`.
  int64_t desired = 0;
  int64_t ready_pods = 0;
  std::optional<int64_t> cpu_millicores;  // Of the pods that the formula counts; absent if there is none.
  bool whole = true;                      // Those are all the ready pods.
  bool at_limit = false;                  // Most of them are held at their CPU limit, so demand may be higher.
  int64_t cpu_request_millicores = 0;     // Of the ready pods.
  std::optional<int64_t> forecast_millicores;
};

// Nothing while its target is unknown.
std::optional<WorkloadGauge> gauge_workload(const Engine& engine, const Scaler& scaler);

struct PoolGauge {
  int64_t target = 0;
  int64_t machines = 0;  // Those that are starting or going cost money too.
  std::optional<double> cost_per_hour;
};

// Nothing until the pool has been read.
std::optional<PoolGauge> gauge_pool(const Engine& engine, const PoolSettings& pool);

}  // namespace tidewater
