#include "coordinator/policy/replicas/proportional.h"

#include <cmath>

#include "coordinator/model/cluster_state.h"
#include "coordinator/policy/replicas/arithmetic.h"

namespace tidewater {
namespace {

int64_t linear_term(const Linear& linear, int64_t amount, double per_replica) {
  if (per_replica == 0) return 1;
  int64_t replicas = to_replicas(std::ceil(static_cast<double>(amount) / per_replica));
  if (linear.max != 0) replicas = std::min(replicas, linear.max);
  return std::max({replicas, linear.min, int64_t{1}});
}

int64_t replicas_for(const Linear& linear, const SizeFacts& size) {
  const int64_t floor = linear.prevent_single_point_failure && size.nodes > 1 ? 2 : 1;
  return std::max({floor, linear_term(linear, size.cores, linear.cores_per_replica),
                   linear_term(linear, size.nodes, linear.nodes_per_replica)});
}

int64_t ladder_step(const std::vector<Rung>& rungs, int64_t amount) {
  if (rungs.empty()) return 0;
  const auto above = std::ranges::upper_bound(rungs, amount, {}, &Rung::threshold);
  return above == rungs.begin() ? above->replicas : std::prev(above)->replicas;
}

int64_t replicas_for(const Ladder& ladder, const SizeFacts& size) {
  return std::max(ladder_step(ladder.cores, size.cores), ladder_step(ladder.nodes, size.nodes));
}

}  // namespace

SizeFacts size_replicas(const Proportional& proportional, const NodesByName& nodes) {
  SizeFacts size;
  int64_t millicores = 0;
  for (const auto& [name, node] : nodes) {
    const bool schedulable = !node.cordoned && node.ready == Truth::True;
    if (!schedulable && !proportional.include_unschedulable_nodes) continue;
    if (!matches(proportional.node_selector, node.labels)) continue;
    ++size.nodes;
    millicores = saturating_add(millicores, amount_of(node.allocatable, "cpu"));
  }
  size.cores = saturating_add(millicores, 999) / 1000;
  size.replicas =
      proportional.linear ? replicas_for(*proportional.linear, size) : replicas_for(*proportional.ladder, size);
  return size;
}

}  // namespace tidewater
