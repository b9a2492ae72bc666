// What a workload's metrics and the cluster's size call for, before windows, rates and bounds.
#pragma once

#include "coordinator/policy/replicas/demand.h"
#include "coordinator/policy/replicas/foresight.h"

namespace tidewater {

struct RecommenderMemory {
  std::map<Metric, Demand> demands;  // For each CPU metric, less its target, so that a new target keeps the samples.
  std::optional<WallTime> last_burst;
  std::optional<EngineTime> last_saturated;
  Duration without_agent_for{};
  int64_t counted_nodes = 0;
  std::optional<EngineTime> all_nodes_lost;
  std::optional<Proportional> last_good;
  Foresight foresight;  // It stays while the forecast is off, in case that is only for a moment.
  TIDEWATER_RECORD(RecommenderMemory, demands, last_burst, last_saturated, without_agent_for, counted_nodes,
                   all_nodes_lost, last_good, foresight);
};

struct Recommended {
  Reason reason;
  std::optional<int64_t> replicas;  // Absent: there is nothing to go by.
  bool partial = false;             // Something is unknown, so this may raise the count but never lower it.
  Duration mean_lacks{};            // How much younger than a sync period the CPU mean behind it is.
};

// Of a forecast or spare replicas with no metric that they could work on.
void warn_of_idle_settings(const ScalerSpec& spec, std::vector<Warning>& warnings);

// Adds to `queries` what it needs of the adapters. The roster must have a target.
Recommended recommend(const World& world, const Scaler& scaler, const Roster& roster, RecommenderMemory& memory,
                      std::set<MetricQuery>& queries);

}  // namespace tidewater
