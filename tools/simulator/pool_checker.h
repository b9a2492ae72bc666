// The part of the checker that judges orders, evictions and removals.
#pragma once

#include "tools/simulator/chronicle.h"
#include "tools/simulator/link.h"
#include "tools/simulator/violations.h"

namespace tidewater::sim {

class PoolChecker {
 public:
  PoolChecker(const SimCluster& cluster, const Settings& settings, const Chronicle& chronicle, Violations& violations)
      : cluster_(cluster), settings_(settings), chronicle_(chronicle), violations_(violations) {}

  void observe();
  void foresee(const std::vector<Action>& actions);
  void judge(const Write& write, const Origin& origin);

 private:
  // A replica count that was decided on, whether or not it has been written.
  struct Promise {
    WallTime time{};
    int64_t replicas = 0;
  };

  struct Moment {
    WallTime time{};
    int64_t pods_without_node = 0;
    std::map<std::string, int64_t> failed_slots;  // By group.
  };

  void follow_slots();
  int64_t pods_without_node() const;
  int64_t most_foreseen_pods() const;
  int64_t most_nodes_for_headroom(int64_t added) const;
  int64_t failed_slots(const std::string& id) const;
  int64_t failed_slots_since_poll(const std::string& id) const;
  Resources cluster_size(bool with_orders) const;
  std::map<std::string, Bounds> cluster_limits() const;

  void judge_scaling(const std::string& id, bool growth, const std::string& node = {});
  void judge_grow(const Write& write);
  bool follows_pin(const PoolSettings& pool, int64_t target) const;
  void judge_shrink(const Write& write);
  void judge_remove(const Write& write);
  void judge_discard(const PoolSettings& pool, const Machine& machine);
  void judge_eviction(const Write& write);
  void judge_budgets(const Pod& pod);
  void judge_mark(const Write& write);
  void judge_node_deletion(const Write& write);
  const PoolSettings* pool_of(const std::string& id) const;
  const PoolSettings& active_pool(const std::string& id);
  Duration provision_time(const PoolSettings& pool) const;

  const SimCluster& cluster_;
  const Settings& settings_;
  const Chronicle& chronicle_;
  Violations& violations_;
  Origin origin_;  // Of the write that is being judged.
  std::map<ObjectKey, Promise> promises_;
  std::deque<Moment> recent_;                            // Newest first.
  std::map<std::string, WallTime> ordered_at_;           // By group: when the order that has just landed was decided.
  std::map<std::string, std::deque<WallTime>> slots_;    // By group: since when each node on order has been awaited.
  std::map<std::string, std::string> terminated_nodes_;  // With their groups.
};

}  // namespace tidewater::sim
