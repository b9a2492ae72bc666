// What one metric calls for.
#pragma once

#include "coordinator/policy/replicas/formula.h"
#include "coordinator/policy/replicas/recommend.h"

namespace tidewater {

// For one scaler and one tick.
class MetricEvaluator {
 public:
  MetricEvaluator(const World& world, const ScalerSpec& spec, const Roster& roster, RecommenderMemory& memory,
                  std::set<MetricQuery>& queries);

  // The reason has the facts of the one metric at that place in the spec.
  Recommended evaluate(size_t place);
  // Once, after the last metric.
  void finish();

 private:
  Recommended measure(size_t place, MetricLoad& load);
  Recommended from_pods(size_t place, const MetricReading* reading, MetricLoad& load);
  Recommended from_value(const Metric& metric, const MetricReading& reading) const;
  int64_t spare_for(const Metric& metric) const { return metric.measures_demand() ? spec_.spare_replicas : 0; }
  SmoothedDemand smooth_cpu(const Metric& metric, const PodGroups& pods, std::vector<Warning>& warnings);

  const World& world_;
  const ScalerSpec& spec_;
  const Roster& roster_;
  const Workload& target_;
  RecommenderMemory& memory_;
  std::set<MetricQuery>& queries_;
  Tolerance tolerance_;
  bool lacks_agent_ = false;
};

}  // namespace tidewater
