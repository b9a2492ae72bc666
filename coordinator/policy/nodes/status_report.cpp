#include "coordinator/policy/nodes/status_report.h"

#include "coordinator/model/explain.h"
#include "coordinator/policy/nodes/provisioning.h"

namespace tidewater {
namespace {

constexpr Duration kShortestStatusPause = 10s;
constexpr Duration kLongestStatusPause = 1min;  // Readers take an old one for a dead autoscaler.

GroupReport report_of(const World& world, const PoolView& pool, int64_t candidates) {
  GroupReport report{.name = pool.group_name(),
                     .healthy = !pool.unhealthy,
                     .counts = pool.counts,
                     .target = pool.target,
                     .min = pool.min,
                     .max = pool.max};
  if (const auto setback = setback_of(world, pool)) {
    const bool recorded = setback->code == Code::Backoff;
    report.growth = GrowthState::Backoff;
    report.error_code = name_of(recorded ? pool.state.setback.value_or(Setback{}).fault : pool.overdue.fault);
    report.error_message = recorded ? setback->detail : explain(*setback);
  } else if (pool.unhealthy) {
    report.growth = GrowthState::Unhealthy;
  } else if (pool.upcoming > 0) {
    report.growth = GrowthState::InProgress;
  }
  report.candidates = candidates;
  return report;
}

// By pool. There is a memory for each node of a pool, and both lists are in the order of names.
std::vector<int64_t> count_candidates(const ClusterView& view, const NodeMemories& memories) {
  std::vector<int64_t> candidates(view.pools.size());
  auto memory = memories.begin();
  for (const std::optional<size_t>& pool : view.pool_of_node) {
    if (pool && (memory++)->second.unneeded()) ++candidates[*pool];
  }
  return candidates;
}

void stamp_changes(const GroupReport* old, WallTime now, GroupReport& report) {
  report.health_changed = old != nullptr && old->healthy == report.healthy ? old->health_changed : now;
  report.growth_changed = old != nullptr && old->growth == report.growth ? old->growth_changed : now;
  report.candidates_changed =
      old != nullptr && (old->candidates > 0) == (report.candidates > 0) ? old->candidates_changed : now;
}

}  // namespace

std::optional<PublishStatus> status_to_publish(const World& world, const ClusterView& view,
                                               const NodeMemories& memories, const std::optional<PublishStatus>& last) {
  const NodeSettings& settings = world.settings.nodes;
  const Duration age = last ? std::chrono::abs(world.wall - last->time) : kLongestStatusPause;
  if (!settings.write_status_configmap || view.syncing || age < kShortestStatusPause) return std::nullopt;

  PublishStatus status{{settings.config_map_namespace, settings.status_config_map_name},
                       world.wall,
                       {.healthy = !view.brake, .counts = view.counts}};
  const std::vector<int64_t> candidates = count_candidates(view, memories);
  for (const PoolView& pool : view.pools) {
    const size_t index = status.pools.size();
    GroupReport report = report_of(world, pool, candidates[index]);
    const bool known = last && index < last->pools.size() && last->pools[index].name == report.name;
    stamp_changes(known ? &last->pools[index] : nullptr, world.wall, report);
    status.cluster.candidates += report.candidates;
    if (pool.upcoming > 0) status.cluster.growth = GrowthState::InProgress;
    status.pools.push_back(std::move(report));
  }
  stamp_changes(last ? &last->cluster : nullptr, world.wall, status.cluster);
  if (age < kLongestStatusPause && last->cluster == status.cluster && last->pools == status.pools) return std::nullopt;
  return status;
}

}  // namespace tidewater
