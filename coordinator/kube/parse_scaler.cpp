// WorkloadScalers and HPAs, with the defaults and the validation of autoscaling/v2.
#include "coordinator/kube/readers.h"
#include "coordinator/kube/resources.h"

namespace tidewater::kube {
namespace {

constexpr int64_t kLongestWindowSeconds = 3600;
constexpr int64_t kLongestPeriodSeconds = 1800;

TargetRef read_scale_target(const Field& reference) {
  TargetRef target = read_reference(reference);
  if (target.group.empty() && target.kind != "ReplicationController") {
    reference["apiVersion"].refuse("must name the target's API group, as apps/v1 does");
  }
  if (is_cluster_api(target.group)) {
    reference["apiVersion"].refuse("is of Cluster API, whose machines no scaler may reach; name a workload");
  }
  return target;
}

RatePolicy read_policy(const Field& policy) {
  policy.allow_only({"type", "value", "periodSeconds"});
  return {policy["type"].required().keyword<PolicyType>().value_or(PolicyType::Pods),
          policy["value"].required().integer(1, INT32_MAX).value_or(0),
          std::chrono::seconds{policy["periodSeconds"].required().integer(1, kLongestPeriodSeconds).value_or(0)}};
}

ScalingRules read_rules(const Field& direction) {
  direction.allow_only({"stabilizationWindowSeconds", "selectPolicy", "policies", "tolerance"});
  ScalingRules rules;
  if (const auto seconds = direction["stabilizationWindowSeconds"].integer(0, kLongestWindowSeconds)) {
    rules.window = std::chrono::seconds{*seconds};
  }
  rules.select = direction["selectPolicy"].keyword<PolicySelect>().value_or(PolicySelect::Max);
  const Field policies = direction["policies"];
  for (const Field& policy : policies.items()) rules.policies.push_back(read_policy(policy));
  if (policies.present() && rules.policies.empty()) {
    policies.refuse("is empty; add a policy, or remove it for the defaults");
  }
  // The stock controller multiplies a quantity's digits by its power of ten, and we must round as it does.
  if (const auto thousandths = direction["tolerance"].milli_quantity()) {
    rules.tolerance = static_cast<double>(*thousandths) * 1e-3;
  }
  return rules;
}

void read_bounds(const Field& spec, ScalerSpec& result) {
  result.min_replicas = spec["minReplicas"].integer(0, kMostReplicas).value_or(1);
  result.max_replicas = spec["maxReplicas"].integer(1, kMostReplicas).value_or(kMostReplicas);
  if (!result.metrics.empty() && !spec["maxReplicas"].present()) {
    spec["maxReplicas"].refuse("must be set, unless the scaler has only proportional");
  }
  if (result.min_replicas == 0 && !result.proportional && std::ranges::all_of(result.metrics, &Metric::per_pod)) {
    spec["minReplicas"].refuse(
        "may be 0 only with an Object or External metric, or with proportional, since no pod means nothing to "
        "measure; set it to 1");
  }
  if (result.min_replicas > result.max_replicas) {
    spec["minReplicas"].refuse(fmt::format("must not exceed maxReplicas, which is {}", result.max_replicas));
  }
}

// What a WorkloadScaler has and an HPA has not.
void read_own_fields(const Field& spec, ScalerSpec& result) {
  spec.allow_only({"scaleTargetRef", "minReplicas", "maxReplicas", "metrics", "behavior", "proportional", "mode",
                   "warmUpSeconds", "scaleOnThrottling", "forecast", "spareReplicas"});
  if (spec["proportional"].present())
    result.proportional = read_proportional(spec["proportional"], "spec.proportional");
  // A pin outlives an invalid spec, and a mode that cannot be read must not let it act.
  result.mode = spec["mode"].keyword<Mode>().value_or(spec["mode"].present() ? Mode::Observe : Mode::Active);
  result.warm_up = std::chrono::seconds{spec["warmUpSeconds"].integer(0, INT32_MAX).value_or(0)};
  result.scale_on_throttling = spec["scaleOnThrottling"].flag();
  spec["forecast"].allow_only({"enabled"});
  result.forecast = spec["forecast"]["enabled"].flag();
  result.spare_replicas = spec["spareReplicas"].integer(0, kMostReplicas).value_or(0);
}

ScalerSpec read_spec(Kind kind, const Field& spec) {
  ScalerSpec result{.target = read_scale_target(spec["scaleTargetRef"].required())};
  if (kind == Kind::WorkloadScaler) read_own_fields(spec, result);
  for (const Field& metric : spec["metrics"].items()) result.metrics.push_back(read_metric(metric));
  if (result.metrics.empty() && !result.proportional) result.metrics.emplace_back();
  read_bounds(spec, result);
  if (const Field behavior = spec["behavior"]; behavior.present()) {
    behavior.allow_only({"scaleUp", "scaleDown"});
    result.behavior = Behavior{read_rules(behavior["scaleUp"]), read_rules(behavior["scaleDown"])};
  }
  return result;
}

std::vector<ScaleEvent> read_events(const Field& list) {
  std::vector<ScaleEvent> events;
  for (const Field& event : list.items()) {
    events.push_back({event["time"].required().time().value_or(WallTime{}),
                      event["from"].required().integer(0, kMostReplicas).value_or(0),
                      event["to"].required().integer(0, kMostReplicas).value_or(0),
                      event["targetGeneration"].integer().value_or(0), event["exempt"].flag()});
  }
  return events;
}

std::vector<ScaleEvent> read_annotated_events(const Field& annotation) {
  if (!annotation.present()) return {};
  Document document;
  Fault fault;
  const auto list = document.parse_value(annotation.text());
  auto events = list ? read_events(list->reporting_to(fault)) : std::vector<ScaleEvent>{};
  if (!list || fault.found()) annotation.refuse("is not the list of scale events that Tidewater wrote; remove it");
  return events;
}

// An entry does not repeat its target, so it is read in the light of the spec's metric at the same place.
std::vector<MetricStatus> read_current_metrics(const Field& list, const std::vector<Metric>& metrics) {
  std::vector<MetricStatus> result;
  for (const Field& entry : list.items()) {
    MetricStatus status;
    if (result.size() < metrics.size()) status.metric = metrics[result.size()];
    const Field current = entry[member_for(status.metric.source)]["current"];
    const Field value = current[member_for(status.metric.target_type)];
    if (status.metric.target_type == TargetType::Utilization) {
      status.value = value.integer();
      status.average = current["averageValue"].signed_milli_quantity().value_or(0);
    } else {
      status.value = value.signed_milli_quantity();
    }
    result.push_back(std::move(status));
  }
  return result;
}

ScalerReport read_report(const Field& status, const ScalerSpec& spec) {
  ScalerReport report{.observed_generation = status["observedGeneration"].integer().value_or(0),
                      .current_replicas = status["currentReplicas"].integer().value_or(0),
                      .desired_replicas = status["desiredReplicas"].integer().value_or(0),
                      .last_scale_time = status["lastScaleTime"].time(),
                      .metrics = read_current_metrics(status["currentMetrics"], spec.metrics)};
  for (const Field& condition : status["conditions"].items()) {
    report.conditions.push_back({condition["type"].text(), condition["status"].text() == "True",
                                 condition["reason"].text(), condition["message"].text(),
                                 condition["lastTransitionTime"].time().value_or(WallTime{})});
  }
  Proportional last_good = read_proportional(status["lastGoodProportional"], "");
  if (last_good.linear || last_good.ladder) report.last_good = std::move(last_good);
  return report;
}

}  // namespace

Scaler read_scaler(Kind kind, const Field& json) {
  const bool hpa = kind == Kind::HorizontalPodAutoscaler;
  Fault fault{.tolerates_unknown_fields = hpa};  // A newer API server may know more of them.
  const Field object = json.reporting_to(fault);
  const Field annotations = object["metadata"]["annotations"];
  Scaler scaler{.ref = {kind, read_key(kind, object)},
                .uid = object["metadata"]["uid"].text(),
                .generation = object["metadata"]["generation"].integer().value_or(0),
                .spec = read_spec(kind, object["spec"]),
                .pin = read_pin(json, fault),
                .freeze = read_freeze(annotations)};
  // Rate policies rest on the events, so a fault in them stops scaling. The report is simply written again.
  scaler.events = hpa ? read_annotated_events(annotations[kScaleEventsAnnotation])
                      : read_events(object["status"]["recentScaleEvents"]);
  if (fault.found()) {
    scaler.invalid = fault.message();
    scaler.spec = {.target = scaler.spec.target, .mode = scaler.spec.mode};
  }
  Fault harmless;
  scaler.report = read_report(json.reporting_to(harmless)["status"], scaler.spec);
  return scaler;
}

}  // namespace tidewater::kube
