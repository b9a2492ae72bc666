// The pools' settings, cloud readings, shared state and nodes, joined for one tick.
#pragma once

#include "coordinator/model/pool_report.h"
#include "coordinator/policy/lead_time.h"
#include "coordinator/policy/nodes/node_census.h"

namespace tidewater {

// See specimen.h.
struct Specimen {
  Node node;  // As if it ran only its DaemonSet pods, and less what they take.
  std::optional<NodeTemplate> promise;
  WallTime seen{};
  bool has_refused = false;  // A pod that it was promised to take.
  TIDEWATER_RECORD(Specimen, node, promise, seen, has_refused);
};

struct PoolMemory {
  PoolRef ref;                 // Another group under the same name starts afresh.
  std::optional<Group> group;  // The last that could be read.
  std::string error;           // Of the last reading.
  EngineTime read_at{};
  bool awaited = true;  // Others may have changed the pool since the last reading, unseen.

  std::string intent_token;
  EngineTime intent_seen{};

  std::vector<Order> waits;  // The nodes that have yet to arrive, by when they were ordered; oldest first.
  WallTime last_order_counted{};
  int64_t arrived = 0;  // At the last tick.
  WallTime last_arrival{};
  std::map<std::string, WallTime> newcomers;  // Machines that we saw appear, and that have never had a Node.
  std::optional<Specimen> specimen;
  std::vector<Intent> own_writes;  // The recent ones. `from` moves towards `to` as the readings show them.
  LeadTime node_start;             // From an order until its node is in service.
  TIDEWATER_RECORD(PoolMemory, ref, group, error, read_at, awaited, intent_token, intent_seen, waits,
                   last_order_counted, arrived, last_arrival, newcomers, specimen, own_writes, node_start);
};

// The ordered nodes that are no longer counted on.
struct Overdue {
  int64_t nodes = 0;
  int64_t slots = 0;  // Those of them that have no machine.
  WallTime since{};   // For the latest of them.
  GrowthFault fault = GrowthFault::Timeout;
  std::string cloud_error;
};

struct PoolView {
  const PoolSettings* settings = nullptr;
  const PoolMemory* memory = nullptr;
  PoolState state;
  Mode mode = Mode::Observe;
  int64_t min = 0;  // The tighter of the configured and the cloud's bounds; under a pin, its size.
  int64_t max = 0;
  bool pinned = false;
  int64_t target = 0;
  std::vector<const Node*> nodes;                  // Those of its members, by name.
  std::vector<size_t> places;                      // Of those among the cluster's, and of any that another pool took.
  std::vector<const Node*> starting;               // Those of them that are young and not in service yet.
  std::vector<const Node*> going;                  // Those whose machine the cloud is deleting.
  const Member* unregistered = nullptr;            // The first machine that has no Node.
  const Member* failed = nullptr;                  // The first of those that the cloud could not create.
  std::map<std::string, std::string> protections;  // By node.
  std::vector<const Node*> strangers;              // The Nodes of no pool; only while this one lacks some.
  NodeCounts counts;
  int64_t arrived = 0;   // Nodes that are neither starting nor going.
  int64_t upcoming = 0;  // Nodes that pending pods can count on.
  Overdue overdue;
  std::optional<Reason> hold;        // Why the pool must be left alone.
  std::optional<Reason> unhealthy;   // Why it must not grow.
  bool writing = false;              // A cloud write of ours or of an earlier leader is unsettled.
  std::optional<WallTime> ordering;  // That write is an order, made then.

  const std::string& name() const { return settings->ref.name; }
  // As the cloud, and so a cluster-autoscaler's users, know it.
  const std::string& group_name() const { return settings->ref.id.empty() ? name() : settings->ref.id; }
  const PoolOverrides& own() const { return settings->overrides; }
  // Whether it may have members that we have not heard of.
  bool unknown() const { return !memory->group || memory->awaited; }
  bool is_over_pin() const { return pinned && std::min(target, arrived) > max; }
  bool is_starting(const Node& node) const { return among(starting, node); }
  bool is_going(const Node& node) const { return among(going, node); }

 private:
  static bool among(const std::vector<const Node*>& by_name, const Node& node) {
    return std::ranges::binary_search(by_name, node.name, {}, &Node::name);
  }
};

struct ClusterView {
  std::vector<PoolView> pools;
  std::vector<std::optional<size_t>> pool_of_node;  // In the order of the cluster's nodes.
  NodeCounts counts;                                // Of all nodes, in a pool or not.
  std::optional<Reason> syncing;                    // Some kind of object that node decisions need is not current.
  std::optional<Reason> brake;                      // So many nodes are unready that the cause is probably not theirs.
  bool has_rival_autoscaler = false;                // A cluster-autoscaler is live, whichever groups it drives.
};

// `in_flight` has this coordinator's own unsettled cloud writes, by pool.
ClusterView view_cluster(const World& world, const std::map<std::string, Intent>& in_flight,
                         std::map<std::string, PoolMemory>& memories, NodeCensus& census);
ClusterView view_cluster(const World& world, const std::map<std::string, Intent>& in_flight,
                         std::map<std::string, PoolMemory>& memories);

// The freeze of everything, or of the pool, that stops this direction.
std::optional<Reason> freeze_on(const World& world, const PoolView& pool, bool growth);

// The token differs between leaders, ticks and pools.
Intent make_intent(const World& world, const PoolView& pool, IntentKind kind, int64_t to);

}  // namespace tidewater
