// The HPA's formulas. They keep the stock controller's rounding, step for step, so that the two agree on the same
// input. Unlike stock, they never move the count against the metric: surge pods cannot raise it while under target,
// nor absent or unready ones lower it while over.
#pragma once

#include "coordinator/policy/replicas/pod_usage.h"

namespace tidewater {

struct Tolerance {
  double down = 0.1;
  double up = 0.1;
};

Tolerance tolerance_of(const ScalerSpec& spec, const ReplicaSettings& settings);

struct Proposal {
  int64_t value = 0;  // In the unit of the metric's target.
  int64_t replicas = 0;
  Code code = Code::WithinTolerance;
  FormulaFacts formula;
};

// For Resource, ContainerResource and Pods. Needs a counted pod, and for a utilization a counted request.
//
// The load is judged as if the `spare` pods were not there, and they are then added. Adding them to the usual result,
// which within tolerance is the present count, would raise it without end.
Proposal propose_per_pod(const PodGroups& pods, const Metric& metric, int64_t current, Tolerance tolerance,
                         int64_t spare = 0);

// For Object and External. A Value target has no spare pods.
Proposal propose_for_value(int64_t value, const Metric& metric, const Workload& target, int64_t ready_pods,
                           Tolerance tolerance, int64_t spare = 0);

}  // namespace tidewater
