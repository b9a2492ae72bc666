// The journal holds a scaler's spec as parsed. To change it, it is written as JSON again, and read anew.
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/spelling.h"
#include "coordinator/kube/parse.h"
#include "tools/simulate/assignment.h"
#include "tools/whatif/changes.h"

namespace tidewater::whatif {
namespace {

using api::Json;

Json reference_json(const TargetRef& ref) {
  return {{"apiVersion", ref.group.empty() ? "v1" : ref.group + "/v1"}, {"kind", ref.kind}, {"name", ref.name}};
}

Json selector_json(const Selector& selector) {
  Json expressions = Json::array();
  for (const Requirement& each : selector)
    expressions.push_back({{"key", each.key}, {"operator", name_of(each.op)}, {"values", each.values}});
  return {{"matchExpressions", expressions}};
}

std::string member_name(std::string_view type) { return to_lower(type.substr(0, 1)).append(type.substr(1)); }

Json metric_json(const Metric& metric) {
  Json source;
  if (metric.of_resource()) {
    source["name"] = metric.name;
  } else {
    source["metric"] = {{"name", metric.name},
                        {"selector", selector_json(parse_selector(metric.selector).value_or(Selector{}))}};
  }
  if (metric.source == MetricSource::ContainerResource) source["container"] = metric.container;
  if (metric.source == MetricSource::Object) source["describedObject"] = reference_json(metric.object);
  Json& target = source["target"] = {{"type", name_of(metric.target_type)}};
  if (metric.target_type == TargetType::Utilization) {
    target["averageUtilization"] = metric.target;
  } else {
    target[member_name(name_of(metric.target_type))] = fmt::format("{}m", metric.target);
  }
  return {{"type", name_of(metric.source)}, {member_name(name_of(metric.source)), source}};
}

Json rules_json(const ScalingRules& rules) {
  Json json{{"selectPolicy", name_of(rules.select)}};
  if (rules.window) json["stabilizationWindowSeconds"] = *rules.window / 1s;
  if (rules.tolerance) json["tolerance"] = fmt::format("{}m", std::llround(*rules.tolerance * 1000));
  for (const RatePolicy& each : rules.policies) {
    json["policies"].push_back(
        {{"type", name_of(each.type)}, {"value", each.value}, {"periodSeconds", each.period / 1s}});
  }
  return json;
}

Json rungs_json(const std::vector<Rung>& rungs) {
  Json list = Json::array();
  for (const Rung& rung : rungs) list.push_back({rung.threshold, rung.replicas});
  return list;
}

Json proportional_json(const Proportional& settings) {
  Json json = Json::object();
  if (const auto& linear = settings.linear) {
    json["linear"] = {{"coresPerReplica", linear->cores_per_replica},
                      {"nodesPerReplica", linear->nodes_per_replica},
                      {"min", linear->min},
                      {"max", linear->max},
                      {"preventSinglePointFailure", linear->prevent_single_point_failure},
                      {"includeUnschedulableNodes", settings.include_unschedulable_nodes}};
  }
  if (const auto& ladder = settings.ladder) {
    json["ladder"] = {{"coresToReplicas", rungs_json(ladder->cores)},
                      {"nodesToReplicas", rungs_json(ladder->nodes)},
                      {"includeUnschedulableNodes", settings.include_unschedulable_nodes}};
  }
  if (!settings.config_map.empty()) json["configMapRef"]["name"] = settings.config_map;
  if (!settings.node_selector.empty()) json["nodeLabelSelector"] = to_string(settings.node_selector);
  return json;
}

Json spec_json(const ScalerSpec& spec) {
  Json json{{"scaleTargetRef", reference_json(spec.target)},
            {"minReplicas", spec.min_replicas},
            {"maxReplicas", spec.max_replicas},
            {"warmUpSeconds", spec.warm_up / 1s},
            {"scaleOnThrottling", spec.scale_on_throttling},
            {"forecast", {{"enabled", spec.forecast}}},
            {"spareReplicas", spec.spare_replicas}};
  for (const Metric& metric : spec.metrics) json["metrics"].push_back(metric_json(metric));
  if (spec.behavior)
    json["behavior"] = {{"scaleUp", rules_json(spec.behavior->up)}, {"scaleDown", rules_json(spec.behavior->down)}};
  if (spec.proportional) json["proportional"] = proportional_json(*spec.proportional);
  return json;
}

// The parser lists the fields that it knows: "spec.a.b is not a known field; remove it, or use one of c, d".
std::string with_nearest_field(const std::string& fault) {
  constexpr std::string_view kAdvice = "remove it, or use one of ";
  const size_t advice = fault.find(kAdvice);
  if (advice == std::string::npos) return fault;
  std::vector<std::string_view> known = split(std::string_view(fault).substr(advice + kAdvice.size()), ',');
  std::ranges::transform(known, known.begin(), trim);
  const std::vector<std::string> steps = steps_of(fault.substr(0, fault.find_first_of(" :")));
  const auto nearest = nearest_name(steps.back(), known);
  return nearest ? fmt::format("{}did you mean \"{}\"?", fault.substr(0, advice), *nearest) : fault;
}

}  // namespace

Result<ScalerSpec> change_spec(const ScalerSpec& spec, const Assignments& assignments) {
  const Json before = spec_json(spec);
  Json after = before;
  for (const std::string& assignment : assignments) {
    if (const Result<> done = simulate::assign(after, assignment); !done) return fail(done.error());
  }
  const Json object{{"metadata", {{"name", "what-if"}}}, {"spec", after}};
  const Result<kube::Parsed> parsed = kube::parse_object(Kind::WorkloadScaler, api::to_text(object));
  if (!parsed) return fail(ErrorKind::Invalid, "{}", parsed.error().message);
  const auto& scaler = std::get<Scaler>(parsed->object);
  if (!scaler.invalid.empty()) return fail(ErrorKind::Invalid, "{}", with_nearest_field(scaler.invalid));

  ScalerSpec changed = scaler.spec;
  // Recorded settings that were invalid stay so, and leave the last good ones in force.
  if (before.value("proportional", Json()) == after.value("proportional", Json())) {
    changed.proportional = spec.proportional;
  } else if (changed.proportional && !changed.proportional->invalid.empty()) {
    return fail(ErrorKind::Invalid, "{}", with_nearest_field(changed.proportional->invalid));
  }
  return changed;
}

}  // namespace tidewater::whatif
