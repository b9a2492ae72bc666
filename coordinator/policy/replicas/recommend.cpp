#include "coordinator/policy/replicas/recommend.h"

#include <algorithm>

#include "coordinator/policy/replicas/metric.h"
#include "coordinator/policy/replicas/proportional.h"

namespace tidewater {
namespace {

// All nodes at once is more likely an outage of the control plane than a cluster that shrank.
constexpr Duration kNoNodesHold = 300s;

// The scaler's own settings or its ConfigMap's, which may be invalid. Absent until the ConfigMap has been read.
std::optional<Proportional> written_settings(const World& world, const Scaler& scaler, std::vector<Warning>& warnings) {
  const Proportional& own = *scaler.spec.proportional;
  if (own.config_map.empty() || !own.invalid.empty()) return own;
  const ProportionalMap* map = world.cluster.config_map({scaler.ref.key.ns, own.config_map});
  if (!map && !world.offline) return std::nullopt;
  if (!map) return Proportional{.invalid = fmt::format("ConfigMap {} is not given", own.config_map)};
  if (!map->warning.empty()) warnings.push_back({Code::IgnoredSetting, map->warning});
  Proportional settings = map->settings;
  settings.node_selector = own.node_selector;
  return settings;
}

Recommended from_size(const World& world, const Scaler& scaler, RecommenderMemory& memory) {
  if (const auto kind = world.cluster.lacks({Kind::Node})) return {syncing(*kind)};
  std::vector<Warning> warnings;
  const std::optional<Proportional> written = written_settings(world, scaler, warnings);
  if (!written) return {syncing(Kind::ConfigMap)};
  if (written->invalid.empty()) {
    memory.last_good = written;
  } else {
    if (!memory.last_good) memory.last_good = scaler.report.last_good;
    if (!memory.last_good) return {{Code::InvalidProportional, written->invalid + "; the count is held"}};
    warnings.push_back({Code::InvalidProportional, written->invalid + "; the last good settings stay in force"});
  }

  const SizeFacts size = size_replicas(*memory.last_good, world.cluster.nodes());
  if (std::exchange(memory.counted_nodes, size.nodes) > 0 && size.nodes == 0) memory.all_nodes_lost = world.now;
  // The nodes come back one by one, so the hold runs its course. It does not stop a rise.
  const Duration held = memory.all_nodes_lost ? *memory.all_nodes_lost + kNoNodesHold - world.now : 0s;
  if (held > 0s) {
    return {{.code = Code::NoCountedNodes, .span = held, .size = size, .warnings = std::move(warnings)},
            size.nodes > 0 ? std::optional(size.replicas) : std::nullopt,
            true};
  }
  return {{.code = Code::ClusterSize, .size = size, .warnings = std::move(warnings)}, size.replicas};
}

// The largest count wins, and the earliest on a tie. If any part is in doubt, its reason stands unless another raises
// the count.
Recommended combine(std::vector<Recommended> parts, int64_t current) {
  const auto winner = std::ranges::max_element(parts, {}, &Recommended::replicas);
  const auto doubt =
      std::ranges::find_if(parts, [](const Recommended& part) { return part.partial || !part.replicas; });
  const Reason& cause = (doubt != parts.end() && winner->replicas <= current ? doubt : winner)->reason;
  Recommended result{
      {cause.code, cause.detail, cause.count, cause.span}, winner->replicas, doubt != parts.end(), winner->mean_lacks};
  result.reason.metrics = std::exchange(parts.front().reason.metrics, {});
  for (const Recommended& part : parts) {
    const Reason& reason = part.reason;
    result.reason.metrics.insert(result.reason.metrics.end(), reason.metrics.begin(), reason.metrics.end());
    if (reason.size) result.reason.size = reason.size;
    for (const Warning& warning : reason.warnings) {
      if (std::ranges::count(result.reason.warnings, warning) == 0) result.reason.warnings.push_back(warning);
    }
    if (reason.code == Code::InvalidProportional && &reason != &cause)
      result.reason.warnings.push_back({reason.code, reason.detail});
    if (winner->replicas < current) result.mean_lacks = std::max(result.mean_lacks, part.mean_lacks);  // All agreed.
  }
  return result;
}

// Where something is unknown the count is held anyway, and the reason for that says more.
void raise_to_forecast(Recommended& wanted, int64_t current) {
  Reason& reason = wanted.reason;
  const int64_t floor = reason.forecast_floor();
  if (floor <= wanted.replicas.value_or(0) || (wanted.partial && floor <= current)) return;
  if (reason.code == Code::InvalidProportional) reason.warnings.push_back({reason.code, reason.detail});
  reason.code = Code::Forecast;
  reason.detail.clear();
  reason.span = 0s;
  wanted.replicas = reason.count = floor;
}

}  // namespace

void warn_of_idle_settings(const ScalerSpec& spec, std::vector<Warning>& warnings) {
  if ((!spec.forecast && spec.spare_replicas == 0) || std::ranges::any_of(spec.metrics, &Metric::measures_demand))
    return;
  for (const auto& [field, is_set] :
       {std::pair{"forecast", spec.forecast}, {"spareReplicas", spec.spare_replicas > 0}}) {
    if (!is_set) continue;
    warnings.push_back(
        {Code::IgnoredSetting,
         fmt::format("spec.{} does nothing without a metric of demand: CPU, or a Pods, Object or External "
                     "metric with an AverageValue target",
                     field)});
  }
}

Recommended recommend(const World& world, const Scaler& scaler, const Roster& roster, RecommenderMemory& memory,
                      std::set<MetricQuery>& queries) {
  const ScalerSpec& spec = scaler.spec;
  std::vector<Recommended> parts;
  parts.reserve(spec.metrics.size() + 1);
  if (!spec.metrics.empty()) {
    MetricEvaluator evaluator(world, spec, roster, memory, queries);
    for (size_t place = 0; place < spec.metrics.size(); ++place) parts.push_back(evaluator.evaluate(place));
    evaluator.finish();
  }
  if (spec.proportional) {
    parts.push_back(from_size(world, scaler, memory));
  } else {
    memory.last_good.reset();
  }
  if (parts.empty()) return {{Code::InvalidSpec, "it has neither metrics nor proportional settings"}};
  Recommended wanted = combine(std::move(parts), roster.target->replicas);
  if (spec.forecast) raise_to_forecast(wanted, roster.target->replicas);
  warn_of_idle_settings(spec, wanted.reason.warnings);
  return wanted;
}

}  // namespace tidewater
