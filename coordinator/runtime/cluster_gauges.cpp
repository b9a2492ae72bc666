#include "coordinator/runtime/cluster_gauges.h"

#include <cmath>

#include "common/lookup.h"
#include "common/text.h"
#include "common/version.h"
#include "coordinator/api/problems.h"
#include "coordinator/api/views.h"
#include "coordinator/runtime/engine_facts.h"

namespace tidewater {
namespace {

using Families = std::vector<GaugeFamily>;

double flag(bool value) { return value ? 1 : 0; }

template <typename Number>
GaugeFamily single(std::string name, std::string help, Number value) {
  return {std::move(name), std::move(help), {{Labels{}, static_cast<double>(value)}}};
}

template <NamedEnum T>
Labels label(const std::string& name, T value) {
  return {{name, std::string(name_of(value))}};
}

Families setting_gauges(const Engine& engine) {
  const Settings& settings = engine.memory().settings;
  const bool has_active_pool = std::ranges::any_of(settings.nodes.pools, [&settings](const PoolSettings& pool) {
    return settings.limit(pool.mode) == Mode::Active;
  });
  GaugeFamily active{"active", "1 where the configuration lets Tidewater act."};
  active.values[{{"scope", "workloads"}}] = flag(settings.mode == Mode::Active);
  active.values[{{"scope", "pools"}}] = flag(has_active_pool);
  active.values[{{"scope", "volumes"}}] = flag(settings.limit(settings.volumes.mode) == Mode::Active);
  GaugeFamily current{"watch_current", "1 while the list of this kind is complete and kept up to date."};
  for (const Kind kind : followed_kinds(settings))
    current.values[label("kind", kind)] = flag(!engine.cluster().lacks({kind}));
  return {active, current};
}

Families agent_gauges(const Engine& engine, const std::vector<api::AgentFacts>& agents) {
  GaugeFamily silent{"agents_silent", "Nodes with no fresh sample."};
  for (const auto state : all_values<api::AgentState>()) silent.values[label("cause", state)] = 0;
  double skew_ms = 0;
  int64_t other_versions = 0;
  for (const api::AgentFacts& agent : agents) {
    ++silent.values[label("cause", agent.state)];
    skew_ms = std::max(skew_ms, std::abs(static_cast<double>(agent.clock_ahead_ms.value_or(0))));
    if (!agent.version.empty() && agent.version != version()) ++other_versions;
  }
  silent.values.erase(label("cause", api::AgentState::Reporting));
  return {single("nodes", "Nodes in the cluster.", engine.cluster().nodes().size()), silent,
          single("agents_other_version", "Reporting agents whose build is not this replica's.", other_versions),
          single("agent_clock_skew_seconds", "The largest difference between an agent's clock and this replica's.",
                 skew_ms / 1000)};
}

Families workload_gauges(const Engine& engine) {
  const Settings& settings = engine.memory().settings;
  std::map<std::string_view, double> by_mode{{"active", 0}, {"observe", 0}, {"shadow", 0}};
  int64_t without_writer = 0;
  for (const auto& [ref, scaler] : engine.cluster().scalers()) {
    const std::string_view mode = mode_of(settings, scaler) == Mode::Active ? "active" : "observe";
    ++by_mode[is_ours(settings, scaler) ? mode : "shadow"];
    if (!why_no_writer(settings, scaler).empty()) ++without_writer;
  }
  GaugeFamily workloads{"workloads", "WorkloadScalers and HPAs."};
  for (const auto& [mode, count] : by_mode) workloads.values[{{"mode", std::string(mode)}}] = count;
  return {workloads, single("workloads_without_writer", "Scalers that nothing acts on.", without_writer)};
}

GaugeFamily forecast_gauge(const Memory& memory) {
  std::map<Trust, double> by_trust;
  for (const auto& [subject, standing] : memory.standings) {
    for (const auto& metric : standing.verdict.reason.metrics) {
      if (metric.forecast) ++by_trust[metric.forecast->trust];
    }
  }
  GaugeFamily forecasts{"forecasts", "Metrics that this replica forecasts."};
  for (const Trust trust : all_values<Trust>()) forecasts.values[label("state", trust)] = by_trust[trust];
  return forecasts;
}

GaugeFamily problem_gauge(const Memory& memory) {
  GaugeFamily problems{"problems", "Subjects with a problem that somebody has to see to."};
  const auto series = [&problems](SubjectKind kind, Code code) -> double& {
    const SubjectKind shown = kind == SubjectKind::Hpa ? SubjectKind::Workload : kind;
    return problems.values[{{"subject", to_lower(name_of(shown))}, {"code", std::string(name_of(code))}}];
  };
  // One for each kind is always there, so that a sum over them is 0 and not absent.
  series(SubjectKind::Workload, Code::OtherAutoscaler) = 0;
  series(SubjectKind::Pool, Code::PoolUnreadable) = 0;
  series(SubjectKind::Node, Code::MultiplePdbs) = 0;
  series(SubjectKind::Pvc, Code::CeilingReached) = 0;
  // So are those that an alert names.
  for (const Code code : {Code::PoolRefused, Code::PoolUnhealthy, Code::ClusterUnhealthy, Code::HeadroomShort})
    series(SubjectKind::Pool, code) = 0;
  for (const Verdict& problem : api::standing_problems(memory)) ++series(problem.subject.kind, problem.reason.code);
  return problems;
}

Families pod_gauges(const Engine& engine) {
  size_t unschedulable = 0;
  for (const auto& [shape, pods] : engine.cluster().unschedulable_pods()) unschedulable += pods.size();
  std::map<Code, double> by_code{{Code::FitsNoPool, 0}, {Code::FitsExistingNode, 0}, {Code::UnsupportedConstraint, 0}};
  for (const auto& [subject, standing] : engine.memory().standings) {
    if (subject.kind == SubjectKind::Pod) ++by_code[standing.verdict.reason.code];
  }
  GaugeFamily unplaced{"pods_unplaced", "Pending pods for which no node is ordered."};
  for (const auto& [code, count] : by_code) unplaced.values[label("code", code)] = count;
  return {single("pods_unschedulable", "Pods that the scheduler has turned down.", unschedulable), unplaced};
}

Families pool_gauges(const Engine& engine) {
  const Memory& memory = engine.memory();
  GaugeFamily min{"pool_min_nodes", "The pool's configured minimum."};
  GaugeFamily max{"pool_max_nodes", "The pool's configured maximum."};
  GaugeFamily target{"pool_target_nodes", "The size that the pool's cloud aims for."};
  GaugeFamily ready{"pool_ready_nodes", "The pool's nodes that are ready."};
  GaugeFamily backoff{"pool_backoff", "1 while the pool is not grown, after a failure."};
  GaugeFamily at_limit{"pool_at_limit", "1 while a limit keeps the pool from growing for pending pods."};
  GaugeFamily unreadable{"pool_unreadable", "1 while the pool cannot be read from its cloud."};
  api::ReadyNodes ready_nodes = memory.pools.empty() ? api::ReadyNodes{} : api::count_ready_nodes(engine);
  for (const PoolSettings& pool : memory.settings.nodes.pools) {
    const std::string& name = pool.ref.name;
    const Labels labels{{"pool", name}};
    const Code code = api::verdict_on(engine, {SubjectKind::Pool, {"", name}}).reason.code;
    min.values[labels] = static_cast<double>(pool.min);
    max.values[labels] = static_cast<double>(pool.max);
    backoff.values[labels] = flag(engine.cluster().pool_state(name).backoff_until > memory.wall);
    at_limit.values[labels] = flag(code == Code::AtLimit);
    unreadable.values[labels] = flag(code == Code::PoolUnreadable);
    const std::optional<Group>& group = memory.pools.at(name).group;
    if (!group) continue;
    target.values[labels] = static_cast<double>(group->target);
    ready.values[labels] = static_cast<double>(ready_nodes[name]);
  }
  return {min, max, target, ready, backoff, at_limit, unreadable};
}

Families disk_gauges(const std::optional<api::DiskFacts>& disk) {
  if (!disk) return {};
  return {single("history_bytes", "The size of this replica's history.", disk->store_bytes),
          single("history_cap_bytes", "history.max_size, or the room on the volume if that is less.", disk->cap_bytes),
          single("history_volume_available_bytes", "Free space on the history's volume.", disk->available_bytes)};
}

}  // namespace

std::vector<GaugeFamily> cluster_gauges(const Engine& engine, const std::vector<api::AgentFacts>& agents,
                                        const std::optional<api::DiskFacts>& disk) {
  Families all{problem_gauge(engine.memory()), forecast_gauge(engine.memory())};
  for (const Families& some : {setting_gauges(engine), agent_gauges(engine, agents), workload_gauges(engine),
                               pod_gauges(engine), pool_gauges(engine), disk_gauges(disk)}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

}  // namespace tidewater
