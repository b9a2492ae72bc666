#include "tools/faults/settling.h"

namespace tidewater::faults {
namespace {

int64_t replicas_of(const sim::SimCluster& cluster, const ObjectKey& app) {
  return cluster.api().find<Workload>(deployment_of(app))->replicas;
}

std::string unsettled_workload(const sim::SimCluster& cluster, const Blueprint& blueprint) {
  constexpr double kTolerance = 0.12;  // The HPA's, and its rounding to whole percents.
  for (const auto& [app, spec, on_target] : blueprint.services) {
    if (!cluster.api().find<Scaler>(scaler_of(app))->invalid.empty()) continue;
    const double wanted =
        static_cast<double>(cluster.apps().at(app).demand_millicores) / static_cast<double>(on_target);
    const int64_t replicas = replicas_of(cluster, app);
    const int64_t spare = spec.spare_replicas;
    const bool exact = replicas == std::max(spec.min_replicas, static_cast<int64_t>(std::ceil(wanted)) + spare);
    if (!exact && (replicas <= spare || std::abs(wanted / static_cast<double>(replicas - spare) - 1) > kTolerance))
      return fmt::format("{} has {} replicas for a load of {:.1f}", app.name, replicas, wanted);
  }
  const int64_t nodes = std::ranges::count_if(cluster.api().all<Node>(Kind::Node), [](const Node* node) {
    return node->ready == Truth::True && !node->cordoned;
  });
  const double wanted = std::ceil(static_cast<double>(nodes) / blueprint.proportional.linear->nodes_per_replica);
  if (replicas_of(cluster, dns()) != static_cast<int64_t>(wanted))
    return fmt::format("dns has {} replicas for {} nodes", replicas_of(cluster, dns()), nodes);
  for (const auto& [key, app] : cluster.apps()) {
    for (const Pod* pod : cluster.pods_of(app)) {
      if (pod->ready != Truth::True) return fmt::format("pod {} is not running", pod->key.name);
    }
  }
  return {};
}

std::string unsettled_pool(const sim::SimCluster& cluster, const PoolSettings& pool) {
  const auto* state = cluster.api().find<PoolState>(sim::state_of(pool));
  if (state != nullptr && state->intent) return fmt::format("pool {} has an open intent", pool.ref.name);
  const sim::MachineGroup& group = cluster.groups().at(pool.ref.id);
  const std::vector<const Pod*> pods = cluster.api().all<Pod>(Kind::Pod);
  bool may_keep_one = pool.headroom.has_value();
  for (const auto& [instance, machine] : group.machines) {
    const std::string& node = machine.node;
    const bool used =
        std::ranges::any_of(pods, [&node](const Pod* pod) { return pod->node == node && !pod->shape->is_daemon(); });
    if (!used && group.target > pool.min && !std::exchange(may_keep_one, false))
      return fmt::format("{} is empty", node);
  }
  return {};
}

}  // namespace

std::string unsettled(const sim::SimCluster& cluster, const Settings& settings, const Blueprint& blueprint) {
  if (std::string amiss = unsettled_workload(cluster, blueprint); !amiss.empty()) return amiss;
  for (const PoolSettings& pool : settings.nodes.pools) {
    if (std::string amiss = unsettled_pool(cluster, pool); !amiss.empty()) return amiss;
  }
  for (const Node* node : cluster.api().all<Node>(Kind::Node)) {
    const bool marked = node->removal || node->cordoned || node->has_removal_taint();
    if (marked) return fmt::format("{} is still being removed", node->name);
  }
  const sim::Disk& disk = cluster.disks().at(data_claim());
  const int64_t limit = cluster.api().find<Claim>({Kind::PersistentVolumeClaim, data_claim()})->growth->limit_bytes;
  const bool cramped = disk.used_bytes > disk.capacity_bytes / 100 * 91 && disk.capacity_bytes < limit;
  return cramped ? "the claim is nearly full" : "";
}

}  // namespace tidewater::faults
