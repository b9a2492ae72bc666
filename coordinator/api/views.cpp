#include "coordinator/api/views.h"

#include <nlohmann/json.hpp>

#include "common/lookup.h"
#include "common/text.h"
#include "common/version.h"
#include "coordinator/api/problems.h"
#include "coordinator/api/usage_views.h"
#include "coordinator/model/explain.h"

namespace tidewater::api {
namespace {

std::string mode_name(Mode mode) { return to_lower(name_of(mode)); }

Json with_reason(Json entry, const Verdict& verdict) {
  entry["code"] = name_of(verdict.reason.code);
  entry["reason"] = explain(verdict.reason);
  return entry;
}

bool in_shadow(const Settings& settings, const Subject& subject) {
  return subject.kind == SubjectKind::Hpa && !settings.drive_hpas;
}

Json metric_view(const MetricFacts& facts) {
  const Metric& metric = facts.metric;
  const auto number = [&metric](int64_t value) {
    return metric.target_type == TargetType::Utilization ? Json(value) : Json(static_cast<double>(value) / 1000);
  };
  return {{"type", name_of(metric.source)},
          {"name", to_string(metric)},
          {"value", facts.error.empty() ? number(facts.value) : Json()},
          {"target", number(metric.target)},
          {"error", facts.error.empty() ? Json() : Json(facts.error)}};
}

Json problems_view(const Memory& memory, const ReplicaFacts& replica) {
  Json problems = Json::array();
  const auto add = [&problems](const std::string& subject, const std::string& message) {
    problems.push_back({{"subject", subject}, {"message", message}});
  };
  for (const Problem& problem : replica.problems) add(problem.subject, problem.message);
  if (!memory.settings_error.empty()) add("configuration", explain({Code::SettingsRejected, memory.settings_error}));
  for (const Verdict& problem : standing_problems(memory)) add(to_string(problem.subject), explain(problem.reason));
  for (const auto& [subject, flight] : memory.flights) {
    if (const std::string failure = failure_on(memory, subject); !failure.empty()) add(to_string(subject), failure);
  }
  return problems;
}

}  // namespace

const Scaler& scaler_of(const Engine& engine, const Subject& subject) {
  const Kind kind = subject.kind == SubjectKind::Hpa ? Kind::HorizontalPodAutoscaler : Kind::WorkloadScaler;
  return *engine.cluster().scaler({kind, subject.key});
}

std::string pool_of(const Engine& engine, const Node& node) {
  const std::string instance = instance_of(node.provider_id);
  for (const auto& [name, pool] : engine.memory().pools) {
    if (pool.group && pool.group->member(instance) != nullptr) return name;
  }
  return {};
}

Verdict verdict_on(const Engine& engine, const Subject& subject) {
  const Memory& memory = engine.memory();
  if (const Standing* standing = lookup(memory.standings, subject)) return standing->verdict;
  if (subject.kind == SubjectKind::Pvc)
    return engine.verdict_on(*engine.cluster().find<Claim>(Kind::PersistentVolumeClaim, subject.key));
  if (subject.kind != SubjectKind::Node) return {subject, {Code::Syncing, "the cluster's objects"}};
  const bool all_read =
      std::ranges::all_of(memory.pools, [](const auto& each) { return each.second.group.has_value(); });
  if (all_read && pool_of(engine, *engine.cluster().node(subject.key.name)).empty()) {
    return {subject, {Code::NotAutoscaled}};
  }
  return {subject, {Code::Syncing, "the pools' machines"}};
}

std::string failure_on(const Memory& memory, const Subject& subject) {
  const Flight* flight = lookup(memory.flights, subject);
  if (flight == nullptr || !flight->outcome || flight->outcome->ending != Ending::Failed) return {};
  return fmt::format("{} failed: {}", name_of(*flight->verdict.operation), flight->outcome->detail);
}

Json warnings_view(const Reason& reason) {
  Json warnings = Json::array();
  for (const Warning& warning : reason.warnings) {
    warnings.push_back({{"code", name_of(warning.code)}, {"message", explain({warning.code, warning.detail})}});
  }
  return warnings;
}

Json workload_view(const Engine& engine, const Verdict& verdict) {
  const Scaler& scaler = scaler_of(engine, verdict.subject);
  const Settings& settings = engine.memory().settings;
  Json view =
      with_reason({{"kind", name_of(scaler.ref.kind)},
                   {"namespace", scaler.ref.key.ns},
                   {"name", scaler.ref.key.name},
                   {"target", scaler.spec.target.kind + "/" + scaler.spec.target.name},
                   {"mode", in_shadow(settings, verdict.subject) ? "shadow" : mode_name(mode_of(settings, scaler))},
                   {"current", verdict.from},
                   {"desired", verdict.to}},
                  verdict);
  view["metrics"] = Json::array();
  for (const MetricFacts& facts : verdict.reason.metrics) view["metrics"].push_back(metric_view(facts));
  view["warnings"] = warnings_view(verdict.reason);
  return view;
}

Json holds_view(const Engine& engine) {
  const WallTime now = engine.memory().wall;
  Json holds = Json::array();
  const auto add = [&holds](const std::string& subject, const char* kind, Json replicas, bool all_directions,
                            const std::optional<WallTime>& until, const std::string& reason) {
    holds.push_back({{"subject", subject},
                     {"kind", kind},
                     {"replicas", std::move(replicas)},
                     {"all_directions", all_directions},
                     {"until", until ? Json(format_rfc3339(*until)) : Json()},
                     {"reason", reason}});
  };
  const auto add_freeze = [&](const std::string& subject, const Freeze& freeze) {
    if (now < freeze.until) add(subject, "freeze", nullptr, freeze.all_directions, freeze.until, freeze.reason);
  };
  const auto add_pin = [&](const std::string& subject, const std::optional<Pin>& pin) {
    if (pin && pin->holds(now)) add(subject, "pin", pin->replicas, true, pin->until, pin->reason);
  };
  add_freeze("cluster", engine.cluster().freeze());
  for (const auto& [ref, scaler] : engine.cluster().scalers()) {
    const std::string subject = to_string(subject_of(ref));
    add_pin(subject, scaler.pin);
    add_freeze(subject, scaler.freeze);
  }
  for (const PoolSettings& pool : engine.memory().settings.nodes.pools) {
    const PoolState state = engine.cluster().pool_state(pool.ref.name);
    add_pin("pool/" + pool.ref.name, state.pin);
    add_freeze("pool/" + pool.ref.name, state.freeze);
  }
  for (const auto& [name, node] : engine.cluster().nodes()) add_freeze("node/" + name, node.freeze);
  return holds;
}

ReadyNodes count_ready_nodes(const Engine& engine) {
  std::unordered_map<std::string_view, const std::string*> pools_by_instance;
  for (const auto& [name, pool] : engine.memory().pools) {
    if (!pool.group) continue;
    for (const Member& member : pool.group->members) pools_by_instance.try_emplace(member.instance, &name);
  }
  ReadyNodes ready;
  for (const auto& [name, node] : engine.cluster().nodes()) {
    const auto* pool = lookup(pools_by_instance, instance_of(node.provider_id));
    if (node.ready == Truth::True) ++ready[pool != nullptr ? **pool : ""];
  }
  return ready;
}

Json pool_view(const Engine& engine, const Verdict& verdict, const ReadyNodes& ready) {
  const Settings& settings = engine.memory().settings;
  const std::string& name = verdict.subject.key.name;
  const auto pool =
      std::ranges::find(settings.nodes.pools, name, [](const PoolSettings& each) { return each.ref.name; });
  const PoolMemory* memory = lookup(engine.memory().pools, name);
  const Group* group = memory != nullptr && memory->group ? &*memory->group : nullptr;
  const auto if_read = [group](int64_t Group::* field) { return group != nullptr ? Json(group->*field) : Json(); };
  const int64_t ready_nodes = ready.contains(name) ? ready.at(name) : 0;
  return with_reason(
      {{"name", name},
       {"provider", pool->ref.provider},
       {"id", pool->ref.id},
       {"mode", mode_name(settings.limit(pool->mode))},
       {"min", pool->min},
       {"max", pool->max},
       {"cloud_min", if_read(&Group::min)},
       {"cloud_max", if_read(&Group::max)},
       {"target", if_read(&Group::target)},
       {"ready", group != nullptr ? Json(ready_nodes) : Json()},
       {"scale_down_enabled", pool->overrides.scale_down_enabled.value_or(settings.nodes.scale_down_enabled)},
       {"current", verdict.from},
       {"desired", verdict.to}},
      verdict);
}

Json node_view(const Engine& engine, const Verdict& verdict) {
  const std::string& name = verdict.subject.key.name;
  const Node* node = engine.cluster().node(name);
  const std::string pool = node != nullptr ? pool_of(engine, *node) : "";
  return with_reason(
      {{"name", name}, {"pool", pool.empty() ? Json() : Json(pool)}, {"removable", is_removable(verdict.reason.code)}},
      verdict);
}

Json unplaced_view(const Verdict& verdict) {
  return with_reason({{"namespace", verdict.subject.key.ns}, {"name", verdict.subject.key.name}}, verdict);
}

Json status_view(const Engine& engine, const ReplicaFacts& replica) {
  const Memory& memory = engine.memory();
  const Json coordinator{{"name", replica.name},
                         {"leader", memory.term != 0},
                         {"ready", replica.ready},
                         {"recording", replica.recording},
                         {"version", version()}};
  Json status{{"coordinators", Json::array({coordinator})},
              {"time", format_rfc3339(memory.wall)},
              {"mode", mode_name(memory.settings.mode)},
              {"drive_hpas", memory.settings.drive_hpas},
              {"discovering", memory.settings.nodes.discovering},
              {"agents", {{"nodes", engine.cluster().nodes().size()}, {"reporting", memory.usage.size()}}},
              {"workloads", Json::array()},
              {"pools", Json::array()},
              {"nodes", Json::array()},
              {"unplaced", Json::array()},
              {"volumes", Json::array()},
              {"holds", holds_view(engine)},
              {"problems", problems_view(memory, replica)}};
  const ReadyNodes ready = count_ready_nodes(engine);
  for (const auto& [subject, standing] : memory.standings) {
    const Verdict& verdict = standing.verdict;
    if (subject.kind == SubjectKind::Workload || subject.kind == SubjectKind::Hpa) {
      status["workloads"].push_back(workload_view(engine, verdict));
    }
    if (subject.kind == SubjectKind::Pool) status["pools"].push_back(pool_view(engine, verdict, ready));
    if (subject.kind == SubjectKind::Node) status["nodes"].push_back(node_view(engine, verdict));
    if (subject.kind == SubjectKind::Pod) status["unplaced"].push_back(unplaced_view(verdict));
    if (subject.kind == SubjectKind::Pvc) status["volumes"].push_back(claim_view(engine, verdict));
  }
  return status;
}

Json event_view(const Decision& decision, std::string_view replica) {
  const Verdict& verdict = decision.verdict;
  const bool acts = decision.disposition != Disposition::Noted;
  Json event = with_reason({{"time", format_rfc3339(decision.wall, 3)},
                            {"replica", replica},
                            {"tick", decision.tick},
                            {"subject", to_string(verdict.subject)},
                            {"action", acts ? Json(name_of(*verdict.operation)) : Json()},
                            {"action_id", decision.action_id != 0 ? Json(decision.action_id) : Json()},
                            {"disposition", name_of(decision.disposition)},
                            {"from", verdict.from},
                            {"to", verdict.to}},
                           verdict);
  event["warnings"] = warnings_view(verdict.reason);
  event["outcome"] = decision.ending ? Json(name_of(*decision.ending)) : Json();
  event["outcome_detail"] = nullptr;
  event["kind"] = kind_of_event(decision);
  const Reason& reason = verdict.reason;
  if (reason.code == Code::ChangedByOther) event["writer"] = reason.detail.empty() ? Json() : Json(reason.detail);
  for (const KeyChange& change : reason.changes) {
    const auto unless_unset = [](const std::string& value) { return value.empty() ? Json() : Json(value); };
    event["changes"].push_back(
        {{"key", change.key}, {"from", unless_unset(change.from)}, {"to", unless_unset(change.to)}});
  }
  const bool of_freeze = reason.code == Code::FreezeSet || reason.code == Code::FreezeLifted;
  if (of_freeze && verdict.subject.kind == SubjectKind::Coordinator) event["subject"] = "cluster";
  return event;
}

std::string_view kind_of_event(const Decision& decision) {
  if (decision.disposition != Disposition::Noted || decision.ending) return "action";
  switch (decision.verdict.reason.code) {
    case Code::ChangedByOther:
      return "other-writer";
    case Code::Started:
    case Code::BecameLeader:
    case Code::LostLeadership:
      return "failover";
    case Code::Gap:
    case Code::NotRecorded:
      return "gap";
    default:
      if (!is_verdict(decision.verdict.reason.code)) return "configuration";
      return is_notable(decision) ? "problem" : "reason";
  }
}

bool is_notable(const Decision& decision) {
  const Code code = decision.verdict.reason.code;
  if (!is_verdict(code)) return true;
  // What we would do in an HPA's place is a commentary, and would drown all else.
  if (decision.verdict.subject.kind == SubjectKind::Hpa) return decision.action_id != 0;
  // The candidate taint comes and goes on many nodes, and commits to nothing.
  const std::optional<Operation>& operation = decision.verdict.operation;
  if (operation && std::holds_alternative<MarkCandidate>(*operation)) return code == Code::MultiplePdbs;
  if (decision.disposition != Disposition::Noted) return true;
  switch (decision.verdict.subject.kind) {
    case SubjectKind::Pod:
      return code != Code::FitsExistingNode;
    case SubjectKind::Node:
      return code == Code::MultiplePdbs;
    default:
      return is_problem(code) || std::ranges::any_of(decision.verdict.reason.warnings, is_problem, &Warning::code);
  }
}

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tidewater::api
