#include "coordinator/policy/nodes/pacing.h"

namespace tidewater {
namespace {

constexpr Duration kLongestGapBetweenArrivals = 60s;
constexpr int64_t kSmallestBatch = 20;
constexpr Duration kLongestLullInBatch = 3s;
constexpr Duration kLongestWaitForBatch = 30s;

int64_t nodes_counted_on(const ClusterView& view) {
  int64_t nodes = 0;
  for (const PoolView& pool : view.pools) nodes += pool.arrived + pool.upcoming;
  return nodes;
}

// Pods that ReplicaSets have yet to create, or the scheduler to look at. A ReplicaSet's own status lags too far.
int64_t count_unmade(const ClusterState& cluster) {
  int64_t unmade = 0;
  for (const auto& [ref, workload] : cluster.workloads()) {
    if (ref.kind != Kind::ReplicaSet || workload->status_replicas >= workload->replicas) continue;
    unmade +=
        std::max<int64_t>(0, workload->replicas - std::ssize(cluster.pods_matching(ref.key.ns, workload->selector)));
  }
  for (const auto& [shape, pods] : cluster.unjudged_pods()) unmade += std::ssize(pods);
  return unmade;
}

}  // namespace

bool Pacing::covers(const ClusterView& view, int64_t pending_pods) {
  if (nodes_counted_on(view) < promised_nodes) covered_pods = 0;
  covered_pods = std::min(covered_pods, pending_pods);
  return covered_pods == pending_pods;
}

void Pacing::note_plan(const ClusterView& view, int64_t pods, int64_t ordered_nodes) {
  covered_pods = pods;
  promised_nodes = nodes_counted_on(view) + ordered_nodes;
}

bool Pacing::batch_under_way(const World& world) {
  const int64_t unmade = world.offline ? 0 : count_unmade(world.cluster);
  if (std::exchange(unmade_pods, unmade) != unmade) unmade_changed = world.now;
  if (unmade == 0 || world.now - unmade_changed >= kLongestLullInBatch) {
    batch_began.reset();
  } else if (!batch_began && unmade >= kSmallestBatch) {
    batch_began = world.now;
  }
  return batch_began && world.now - *batch_began < kLongestWaitForBatch;
}

bool is_filling(const World& world, const PoolView& pool, bool scheduler_busy) {
  const PoolMemory& memory = *pool.memory;
  const bool arriving = world.wall - memory.last_arrival < kLongestGapBetweenArrivals;
  if (pool.upcoming == 0) return arriving && scheduler_busy;
  return arriving || memory.last_arrival <= memory.waits.back().time;
}

}  // namespace tidewater
