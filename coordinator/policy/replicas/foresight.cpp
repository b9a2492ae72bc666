#include "coordinator/policy/replicas/foresight.h"

#include <cmath>

#include "coordinator/policy/replicas/arithmetic.h"

namespace tidewater {
namespace {

constexpr Duration kUnmeasuredPodStart = 1min;
constexpr Duration kLongestPodStart = 30min;  // After that, it has more likely turned ready for a second time.
constexpr Duration kSafetyMargin = 5min;      // No rise is punctual, and rate policies may take a few steps.
constexpr Duration kLongestWarmUp = 2min;
constexpr double kLeastRise = 1.1;
// A profile rounds, and keeps the highest of noisy minutes. Uncorrected, that would cost a pod or two all day.
constexpr double kProfileBias = 1.02;

bool is_same_demand(const Metric& one, const Metric& other) {
  return one.source == other.source && one.name == other.name && one.container == other.container &&
         one.selector == other.selector && one.object == other.object;
}

template <typename Forecasts>
auto find_demand(Forecasts& forecasts, const Metric& metric) {
  return std::ranges::find_if(
      forecasts, [&metric](const MetricForecast& each) { return is_same_demand(each.forecast.metric, metric); });
}

void time_pod_starts(const World& world, const Roster& roster, Foresight& foresight) {
  const WallTime since = std::exchange(foresight.pods_timed, world.wall);
  std::vector<Duration> times;
  for (const RosterPod& pod : roster.pods) {
    if (pod.ready != Truth::True || pod.ready_changed <= since - kTickPeriod) continue;
    const Duration taken = pod.ready_changed - pod.object->created;
    if (taken >= 0s && taken <= kLongestPodStart) times.push_back(taken);
  }
  if (!times.empty()) foresight.pod_start.add(upper_quartile(std::move(times)));
}

// Pods that were started ahead of a rise would otherwise teach it their own warm-up, and it would come earlier each
// day.
bool warms_up_for_rise(const World& world, const Roster& roster, const Forecast& forecast, int64_t demand_ahead) {
  if (!forecast.expected || static_cast<double>(demand_ahead) <= kLeastRise * static_cast<double>(*forecast.expected))
    return false;
  const auto is_warming = [&world](const RosterPod& pod) {
    if (pod.ready == Truth::True) return world.wall - pod.ready_changed < kLongestWarmUp;
    return pod.started && world.wall - *pod.started < kLongestPodStart;
  };
  return 10 * std::ranges::count_if(roster.pods, is_warming) > std::ssize(roster.pods);
}

Duration horizon_of(const ScalerSpec& spec, const Foresight& foresight) {
  const Duration up_window = spec.behavior ? spec.behavior->up.window.value_or(0s) : 0s;
  return foresight.pod_start.usual.value_or(kUnmeasuredPodStart) + up_window + kSafetyMargin;
}

// Within tolerance it holds the count but does not raise it, as the demand itself would not.
int64_t floor_for(const World& world, const ScalerSpec& spec, int64_t demand, double per_pod, int64_t current) {
  if (demand == 0 || per_pod <= 0) return 0;
  const double needed = static_cast<double>(demand) / kProfileBias / per_pod;
  const int64_t replicas = to_replicas(std::ceil(needed) + static_cast<double>(spec.spare_replicas));
  const double tolerated =
      static_cast<double>(current - spec.spare_replicas) * (1 + tolerance_of(spec, world.settings.replicas).up);
  return needed > tolerated ? replicas : std::min(replicas, current);
}

}  // namespace

MetricForecast& Foresight::of(const Metric& metric) {
  const auto known = find_demand(metrics, metric);
  return known != metrics.end() ? *known : metrics.emplace_back(MetricForecast{{metric}});
}

const Forecast* Foresight::find(const Metric& metric) const {
  const auto known = find_demand(metrics, metric);
  return known == metrics.end() ? nullptr : &known->forecast;
}

void follow_scaler(const World& world, const ScalerSpec& spec, const Roster& roster, Foresight& foresight) {
  for (MetricForecast& each : foresight.metrics) each.per_pod = 0;
  if (bin_at(foresight.pods_timed) == bin_at(world.wall)) return;
  time_pod_starts(world, roster, foresight);
  std::erase_if(foresight.metrics, [&spec](const MetricForecast& each) {
    return std::ranges::none_of(spec.metrics,
                                [&each](const Metric& metric) { return is_same_demand(each.forecast.metric, metric); });
  });
}

ForecastFacts foresee(const World& world, const ScalerSpec& spec, const Roster& roster, const Metric& metric,
                      const MetricLoad& load, int64_t current, Foresight& foresight) {
  auto& [forecast, per_pod] = foresight.of(metric);
  const Duration horizon = horizon_of(spec, foresight);
  const bool inflated =
      metric.name == "cpu" && warms_up_for_rise(world, roster, forecast, forecast.most_within(world.wall, horizon));
  forecast.observe(world.wall, inflated ? std::nullopt : load.total);
  if (load.per_pod > 0 && (per_pod == 0 || load.per_pod < per_pod)) per_pod = load.per_pod;  // Of two targets.

  const int64_t demand = forecast.most_within(world.wall, horizon);
  return {.trust = forecast.trust,
          .cycle = forecast.cycle,
          .error_percent = static_cast<int64_t>(100 * forecast.accuracy().error_ratio().value_or(0)),
          .scored = forecast.accuracy().bins * kBin,
          .pod_start = foresight.pod_start.usual,
          .horizon = horizon,
          .demand = demand,
          .replicas = floor_for(world, spec, demand, load.per_pod, current)};
}

int64_t floor_within(const World& world, const ScalerSpec& spec, const Foresight& foresight, int64_t current,
                     Duration time) {
  int64_t floor = 0;
  for (const auto& [forecast, per_pod] : foresight.metrics) {
    const int64_t demand = forecast.most_within(world.wall, horizon_of(spec, foresight) + time);
    floor = std::max(floor, floor_for(world, spec, demand, per_pod, current));
  }
  return floor;
}

}  // namespace tidewater
