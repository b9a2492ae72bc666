// Turns the forecasts of a scaler's metrics into a floor under its count.
#pragma once

#include "coordinator/policy/forecast/forecast.h"
#include "coordinator/policy/lead_time.h"
#include "coordinator/policy/replicas/formula.h"

namespace tidewater {

// In thousandths.
struct MetricLoad {
  std::optional<double> total;
  double per_pod = 0;  // What puts one pod on target; 0 if that is unknown.
};

struct MetricForecast {
  Forecast forecast;
  double per_pod = 0;
  TIDEWATER_RECORD(MetricForecast, forecast, per_pod);
};

struct Foresight {
  std::vector<MetricForecast> metrics;
  LeadTime pod_start;
  WallTime pods_timed{};
  TIDEWATER_RECORD(Foresight, metrics, pod_start, pods_timed);

  // A new one, if there is none. A change of the metric's target keeps it.
  MetricForecast& of(const Metric& metric);
  const Forecast* find(const Metric& metric) const;
};

// Once a tick, before `foresee`.
void follow_scaler(const World& world, const ScalerSpec& spec, const Roster& roster, Foresight& foresight);

// Once a tick, for each metric that measures demand.
ForecastFacts foresee(const World& world, const ScalerSpec& spec, const Roster& roster, const Metric& metric,
                      const MetricLoad& load, int64_t current, Foresight& foresight);

// The most that the floor will be within that time.
int64_t floor_within(const World& world, const ScalerSpec& spec, const Foresight& foresight, int64_t current,
                     Duration time);

}  // namespace tidewater
