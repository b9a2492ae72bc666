#include "coordinator/api/why.h"

#include <nlohmann/json.hpp>

#include "common/lookup.h"
#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/api/account.h"
#include "coordinator/api/search.h"
#include "coordinator/api/usage_views.h"
#include "coordinator/model/changes.h"
#include "coordinator/model/explain.h"
#include "coordinator/policy/nodes/headroom.h"
#include "coordinator/policy/replicas/rate_limit.h"

namespace tidewater::api {
namespace {

Json time_or_null(const std::optional<WallTime>& time) { return time ? Json(format_rfc3339(*time)) : Json(); }

// As Kubernetes quantities.
Json resources_view(const Resources& resources) {
  Json view = Json::object();
  for (const auto& [name, amount] : resources) {
    const bool in_bytes = name == "memory" || name == "ephemeral-storage";
    view[name] = in_bytes ? format_bytes(amount) : fmt::format("{}{}", amount, name == "cpu" ? "m" : "");
  }
  return view;
}

Json objections_view(const std::vector<Objection>& objections) {
  Json view = Json::array();
  for (const Objection& each : objections) {
    const bool fits = each.rule.empty();
    view.push_back({{"name", each.name}, {"fits", fits}, {"reason", fits ? "can take it" : each.rule}});
  }
  return view;
}

Json pod_answer(const Engine& engine, const Subject& subject) {
  const PodInquiry inquiry = engine.inquire(subject.key).value_or(PodInquiry{});
  Json answer = account_of({.wall = engine.memory().wall, .verdict = {subject, inquiry.reason}});
  answer["requests"] = resources_view(engine.cluster().pod(subject.key)->shape->requests);
  answer["pools"] = objections_view(inquiry.pools);
  answer["nodes"] = objections_view(inquiry.nodes);
  return answer;
}

Json headroom_view(const Engine& engine, const std::string& name) {
  const World world = engine.world();
  const auto has_headroom = [&name](const PoolSettings& pool) { return pool.ref.name == name && pool.headroom; };
  Json view = Json::array();
  if (std::ranges::none_of(world.settings.nodes.pools, has_headroom)) return view;
  std::map<std::string, PoolMemory> memories = engine.memory().pools;
  const ClusterView cluster = view_cluster(world, {}, memories);
  const Room room(world, *std::ranges::find(cluster.pools, name, &PoolView::name));
  for (const Room::Sum& sum : room.sums()) {
    view.push_back({{"resource", sum.resource},
                    {"free", format_amount(sum.resource, sum.free)},
                    {"wanted", format_amount(sum.resource, room.wanted(sum))}});
  }
  return view;
}

Json pool_details(const Engine& engine, const Verdict& verdict) {
  const std::string& name = verdict.subject.key.name;
  const PoolState state = engine.cluster().pool_state(name);
  Json view = pool_view(engine, verdict, count_ready_nodes(engine));
  view["registered"] = std::ranges::count_if(engine.cluster().nodes(),
                                             [&](const auto& entry) { return pool_of(engine, entry.second) == name; });
  view["backoff_until"] = state.backoff_until > engine.memory().wall ? time_or_null(state.backoff_until) : Json();
  view["last_error"] = state.last_error.empty() ? Json() : Json(state.last_error);
  view["last_scale_out"] = time_or_null(state.last_scale_out);
  view["last_scale_in"] = time_or_null(state.last_scale_in);
  const PoolMemory* memory = lookup(engine.memory().pools, name);
  const std::optional<Duration> node_start = memory ? memory->node_start.usual : std::nullopt;
  view["node_start_seconds"] = node_start ? Json(*node_start / 1s) : Json();
  view["headroom"] = headroom_view(engine, name);
  view["orders"] = Json::array();
  for (const Order& order : state.orders) {
    view["orders"].push_back({{"time", format_rfc3339(order.time)}, {"nodes", order.nodes}});
  }
  return view;
}

Json node_details(const Engine& engine, const Verdict& verdict) {
  const std::string& name = verdict.subject.key.name;
  Json view = node_view(engine, verdict);
  view["requests"] = resources_view(engine.cluster().load_on(name).requested);
  view["allocatable"] = resources_view(engine.cluster().node(name)->allocatable);
  return view;
}

bool is_rate_limited(const Verdict& verdict) {
  return verdict.reason.code == Code::ScaleUpLimit || verdict.reason.code == Code::ScaleDownLimit;
}

std::string rate_policies_of(const ScalerSpec& spec, bool up) {
  if (!spec.behavior) return "with no behavior, at most twice the count or 4 pods, each sync period";
  const ScalingRules& rules = up ? spec.behavior->up : spec.behavior->down;
  const std::string field = up ? "behavior.scaleUp" : "behavior.scaleDown";
  if (rules.select == PolicySelect::Disabled) return field + ".selectPolicy is Disabled";
  std::vector<std::string> policies;
  policies.reserve(rules.policies.size());
  for (const RatePolicy& policy : rules.policies) policies.push_back(to_string(policy));
  if (policies.empty()) return field + " has the HPA's default policies";
  const std::string_view choice = rules.select == PolicySelect::Max ? ", whichever is more" : ", whichever is less";
  return fmt::format("{} allows {}{}", field, join(policies, " or "), policies.size() > 1 ? choice : "");
}

Json workload_details(const Engine& engine, const Verdict& verdict) {
  const Scaler& scaler = scaler_of(engine, verdict.subject);
  const ScalerSpec& spec = scaler.spec;
  Json view = workload_view(engine, verdict);
  view["min"] = scaler.invalid.empty() ? Json(spec.min_replicas) : Json();
  view["max"] = spec.max_replicas == kMostReplicas ? Json() : Json(spec.max_replicas);
  view["rate"] =
      is_rate_limited(verdict) ? Json(rate_policies_of(spec, verdict.reason.code == Code::ScaleUpLimit)) : Json();
  view["last_scale_time"] = time_or_null(scaler.report.last_scale_time);
  return view;
}

Json details_of(const Engine& engine, const Verdict& verdict) {
  if (verdict.subject.kind == SubjectKind::Pvc) return claim_view(engine, verdict);
  if (verdict.subject.kind == SubjectKind::Node) return node_details(engine, verdict);
  return verdict.subject.kind == SubjectKind::Pool ? pool_details(engine, verdict) : workload_details(engine, verdict);
}

// When a workload's pin ends, or its rate policies let it move again. The policies are asked, second by second.
std::optional<WallTime> end_of_hold(const Engine& engine, const Verdict& verdict) {
  constexpr Duration kLongestPeriod = 30min;
  if (verdict.subject.kind != SubjectKind::Workload && verdict.subject.kind != SubjectKind::Hpa) return std::nullopt;
  const Scaler& scaler = scaler_of(engine, verdict.subject);
  if (verdict.reason.code == Code::Pinned && scaler.pin) return scaler.pin->until;
  const Workload* target = engine.cluster().workload(target_of(scaler));
  if (!is_rate_limited(verdict) || verdict.from != verdict.to || target == nullptr) return std::nullopt;
  const WallTime now = engine.memory().wall;
  const Duration sync_period = engine.memory().settings.replicas.sync_period;
  const Duration least_age = engine.memory().scalers.at(scaler.ref).last_event_seen_for;
  const std::vector<ScaleEvent> events = recent_events(scaler, *target, now, sync_period, least_age);
  for (WallTime time = now; time <= now + kLongestPeriod; time += kTickPeriod) {
    const ReplicaRange range = rate_limit(scaler.spec, events, verdict.from, time, sync_period);
    if ((verdict.reason.code == Code::ScaleUpLimit ? range.highest : range.lowest) != verdict.from) return time;
  }
  return std::nullopt;
}

Json holds_on(const Engine& engine, const std::string& subject, const Json& pool) {
  const std::string above = pool.is_string() ? "pool/" + pool.get<std::string>() : subject;
  Json holds = holds_view(engine);
  std::erase_if(holds.get_ref<Json::array_t&>(), [&](const Json& hold) {
    const std::string held = hold.at("subject");
    return held != "cluster" && held != subject && held != above;
  });
  return holds;
}

Json standing_answer(const Engine& engine, const Subject& subject) {
  Decision decision{.wall = engine.memory().wall, .verdict = verdict_on(engine, subject)};
  const Verdict& verdict = decision.verdict;
  if (const Standing* standing = lookup(engine.memory().standings, subject))
    decision.disposition = standing->disposition;
  // While its write settles, the verdict that caused it stands, with the times of then.
  if (const auto* scale = verdict.operation ? std::get_if<ScaleWorkload>(&*verdict.operation) : nullptr)
    decision.wall = scale->change.time;
  Json answer = account_of(decision, end_of_hold(engine, verdict));
  answer.update(details_of(engine, verdict));
  answer["holds"] = holds_on(engine, to_string(subject), answer.value("pool", Json()));
  const std::string failure = failure_on(engine.memory(), subject);
  answer["failure"] = failure.empty() ? Json() : Json(failure);
  return answer;
}

}  // namespace

Result<Json> why_view(const Engine& engine, const std::string& text, const std::string& home) {
  return find_subject(engine, text, home).map([&engine](const Subject& subject) {
    return subject.kind == SubjectKind::Pod ? pod_answer(engine, subject) : standing_answer(engine, subject);
  });
}

}  // namespace tidewater::api
