#include "coordinator/policy/replicas/metric.h"

#include "common/lookup.h"
#include "coordinator/model/explain.h"
#include "coordinator/policy/replicas/arithmetic.h"

namespace tidewater {
namespace {

// Long enough for agents to be dialled after a start, so that metrics.k8s.io is not asked about every workload then.
Duration wait_for_agent(const World& world) { return 5s + std::ssize(world.cluster.nodes()) / 500 * 1s; }

constexpr int64_t kSaturatedSamples = 5;
constexpr Duration kSaturationShownFor = 1min;

MetricLoad load_of(const PodGroups& pods, const Metric& metric) {
  constexpr int64_t kCountedForEachMissing = 4;
  const int64_t missing = std::ssize(pods.missing_requests);
  const int64_t all = pods.counted + missing + std::ssize(pods.unready_requests);
  MetricLoad load;
  if (pods.counted > 0 && missing * kCountedForEachMissing <= pods.counted)
    load.total = static_cast<double>(scaled(pods.counted_usage, pods.counted + missing, pods.counted));
  auto requested = static_cast<double>(pods.counted_request);
  for (const int64_t request : pods.missing_requests) requested += static_cast<double>(request);
  for (const int64_t request : pods.unready_requests) requested += static_cast<double>(request);
  load.per_pod = static_cast<double>(metric.target);
  if (metric.target_type == TargetType::Utilization)
    load.per_pod *= all == 0 ? 0 : requested / static_cast<double>(100 * all);
  return load;
}

Recommended failed(const Metric& metric, Code code, std::string detail) {
  Reason reason{code, std::move(detail)};
  reason.metrics.push_back({.metric = metric, .error = explain(reason)});
  return {std::move(reason)};
}

Recommended failed(const Metric& metric, std::string_view cause) {
  return failed(metric, Code::FailedMetric, fmt::format("{} cannot be computed: {}", to_string(metric), cause));
}

}  // namespace

MetricEvaluator::MetricEvaluator(const World& world, const ScalerSpec& spec, const Roster& roster,
                                 RecommenderMemory& memory, std::set<MetricQuery>& queries)
    : world_(world),
      spec_(spec),
      roster_(roster),
      target_(*roster.target),
      memory_(memory),
      queries_(queries),
      tolerance_(tolerance_of(spec, world.settings.replicas)) {
  if (spec.forecast) follow_scaler(world, spec, roster, memory.foresight);
}

Recommended MetricEvaluator::evaluate(size_t place) {
  const Metric& metric = spec_.metrics[place];
  MetricLoad load{.per_pod = metric.target_type == TargetType::AverageValue ? static_cast<double>(metric.target) : 0};
  Recommended result = measure(place, load);
  if (spec_.forecast && metric.measures_demand()) {
    result.reason.metrics.front().forecast =
        foresee(world_, spec_, roster_, metric, load, target_.replicas, memory_.foresight);
  }
  return result;
}

Recommended MetricEvaluator::measure(size_t place, MetricLoad& load) {
  const Metric& metric = spec_.metrics[place];
  const bool needs_pods = metric.per_pod() || metric.target_type == TargetType::Value;
  if (needs_pods && target_.selector.empty()) return failed(metric, "the target's /scale has no status.selector");
  if (metric.of_resource()) return from_pods(place, nullptr, load);

  const HeardMetric* heard = lookup(world_.metrics, *queries_.insert(query_for(metric, target_)).first);
  if (!heard || !heard->reading) {
    return world_.offline ? failed(metric, "no value is given")
                          : failed(metric, Code::Syncing, "values of " + to_string(metric));
  }
  if (!heard->reading->error.empty()) return failed(metric, heard->reading->error);
  if (metric.per_pod()) return from_pods(place, &*heard->reading, load);
  load.total = static_cast<double>(heard->reading->value);
  return from_value(metric, *heard->reading);
}

void MetricEvaluator::finish() {
  std::erase_if(memory_.demands, [this](const auto& entry) {
    return entry.second.samples.back().at + 2 * world_.settings.replicas.sync_period < world_.now;
  });
  memory_.without_agent_for = lacks_agent_ ? memory_.without_agent_for + kTickPeriod : 0s;
  if (memory_.without_agent_for >= wait_for_agent(world_)) queries_.insert(query_for({}, target_));
}

Recommended MetricEvaluator::from_pods(size_t place, const MetricReading* reading, MetricLoad& load) {
  const Metric& metric = spec_.metrics[place];
  PodGroups pods = group_pods(world_, roster_, metric, place, spec_.warm_up, reading);
  lacks_agent_ = lacks_agent_ || pods.lacks_agent;
  if (!pods.without_request.empty()) {
    return failed(metric, Code::MissingRequest,
                  fmt::format("{0} has no {1} request; set resources.requests.{1}", pods.without_request, metric.name));
  }
  if (spec_.forecast) load = load_of(pods, metric);
  if (pods.counted == 0 && !pods.silent_node.empty()) return failed(metric, Code::AgentSilent, pods.silent_node);
  if (pods.counted == 0) return failed(metric, Code::NoSamples, to_string(metric));

  Recommended result{.partial = !pods.silent_node.empty()};
  SmoothedDemand demand{pods.counted_usage};
  if (metric.of_cpu()) {
    demand = smooth_cpu(metric, pods, result.reason.warnings);
    result.mean_lacks = world_.settings.replicas.sync_period - demand.averaged_over;
  }
  pods.counted_usage = demand.millicores;
  Proposal proposal = propose_per_pod(pods, metric, target_.replicas, tolerance_, spare_for(metric));
  // Pods at their limit hide how much more is wanted, so each round finds only a little. Doubling finds it sooner.
  if (spec_.scale_on_throttling && demand.pinned && proposal.code != Code::BelowTarget &&
      2 * pods.counted > proposal.replicas) {
    proposal = {proposal.value, 2 * pods.counted, Code::AboveTarget, proposal.formula};
  }

  result.replicas = proposal.replicas;
  result.reason.code = proposal.code;
  if (result.partial && proposal.replicas <= target_.replicas) {
    result.reason.code = Code::AgentSilent;
    result.reason.detail = pods.silent_node;
  }
  result.reason.metrics.push_back({.metric = metric,
                                   .value = proposal.value,
                                   .averaged_over = world_.offline ? 0s : demand.averaged_over,
                                   .burst = demand.burst,
                                   .counted_pods = pods.counted,
                                   .missing_pods = std::ssize(pods.missing_requests),
                                   .unready_pods = std::ssize(pods.unready_requests),
                                   .replicas = proposal.replicas,
                                   .average = pods.counted_usage / pods.counted,
                                   .formula = proposal.formula});
  return result;
}

SmoothedDemand MetricEvaluator::smooth_cpu(const Metric& metric, const PodGroups& pods,
                                           std::vector<Warning>& warnings) {
  int64_t on_target = metric.target_type == TargetType::Utilization ? scaled(pods.counted_request, metric.target, 100)
                                                                    : scaled(pods.counted, metric.target, 1);
  if (spec_.spare_replicas > 0)
    on_target = scaled(on_target, std::max<int64_t>(1, pods.counted - spec_.spare_replicas), pods.counted);
  Metric key = metric;
  key.target = 0;
  Demand& history = memory_.demands[key];
  const SmoothedDemand demand =
      add_sample(history, {world_.now, pods.counted_usage, pods.whole, 2 * pods.pinned > pods.counted, pods.repeated},
                 2 * world_.settings.replicas.sync_period, on_target);
  if (demand.burst) memory_.last_burst = world_.wall;

  if (demand.pinned && std::ranges::count(history.samples, true, &DemandSample::pinned) >= kSaturatedSamples) {
    memory_.last_saturated = world_.now;
  }
  if (memory_.last_saturated && world_.now - *memory_.last_saturated < kSaturationShownFor)
    warnings.push_back({Code::Saturated});
  const double needed = static_cast<double>(on_target) * (1 + tolerance_.up);
  if (!spec_.scale_on_throttling && static_cast<double>(pods.counted_limit) <= needed)
    warnings.push_back({Code::UnreachableTarget});
  return demand;
}

Recommended MetricEvaluator::from_value(const Metric& metric, const MetricReading& reading) const {
  const Proposal proposal =
      propose_for_value(reading.value, metric, target_, roster_.running_ready, tolerance_, spare_for(metric));
  const bool rests_on_pods =
      metric.target_type == TargetType::Value && target_.replicas > 0 && proposal.code != Code::WithinTolerance;
  if (rests_on_pods && !roster_.has_pods) return failed(metric, "the target has no pods");
  return {
      {.code = proposal.code,
       .metrics =
           {{.metric = metric, .value = proposal.value, .replicas = proposal.replicas, .formula = proposal.formula}}},
      proposal.replicas};
}

}  // namespace tidewater
