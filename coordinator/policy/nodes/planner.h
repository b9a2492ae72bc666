// Finds a place for each pending pod: on a node that is there, on one that is coming, or on one to order.
#pragma once

#include "coordinator/policy/nodes/growth.h"
#include "coordinator/policy/nodes/pacing.h"

namespace tidewater {

class Planner {
 public:
  Planner(const World& world, const ClusterView& view, const Expectations& expectations, const Expectations& foreseen,
          Placement& placement);

  void pack(Pacing& pacing);

  // Why the pool gets no node for such a pod; empty if it can. Before `pack` it judges the pod alone.
  std::string objection(const Supply& supply, ClassId pods);
  std::string limit_on(const Supply& supply) const { return growth_.limit_on(supply); }
  // Whether the pool's last new node refused such a pod, although its template promised otherwise.
  bool doubts(const Supply& supply, ClassId pods) const { return doubts_.contains({supply.pool->name(), pods}); }
  bool doubts(const Supply& supply) const;
  // The pods wait for this pool's turn; that is a matter of seconds.
  bool postponed(const Supply& supply) const { return supply.pool->writing || batch_under_way_; }
  bool batch_under_way() const { return batch_under_way_; }
  // Its leftovers wait: for their scale-up delay, or until the nodes that were ordered for them have been filled.
  bool held_back(size_t load) const { return held_back_[load]; }

  const Pending& pending() const { return pending_; }  // A group's index is that of its load.
  const std::vector<NodeId>& placed_on(size_t load) const {
    return (pending_.groups[load].foreseen ? *foreseen_packer_ : packer_).placed_on(load);
  }
  const std::vector<Supply>& supplies() const { return supplies_; }
  const Expanders& expanders() const { return growth_.expanders(); }
  const std::set<std::string>& recalled_nodes() const { return recalled_nodes_; }  // Their removal is to be undone.
  // The same, for foreseen pods alone.
  const std::set<std::string>& nodes_recalled_ahead() const { return nodes_recalled_ahead_; }
  size_t first_step() const { return start_; }

 private:
  void pack_foreseen(std::vector<NodeId> open);
  void keep_headroom();
  std::map<NodeId, Resources> taken_on_new_nodes() const;
  void distrust_wrong_template(Supply& supply, const Packer& packer);
  void use_upcoming_nodes(Packer& packer);
  void call_off_removals(Packer& packer, std::set<std::string>& recalled);
  bool may_suit_uncheckable_pod(Placement::TemplateId node, WallTime tainted);
  void hold_back_leftovers(bool scheduler_busy);
  void pace(int64_t pods, Pacing& pacing);

  const World& world_;
  const ClusterView& view_;
  Placement& placement_;
  Pending pending_;
  size_t start_;
  std::vector<Supply> supplies_;
  std::vector<Load> loads_;
  Packer packer_;
  std::optional<Packer> foreseen_packer_;
  Growth growth_;
  LoadMask held_back_;
  LoadMask everything_;
  std::map<std::pair<std::string, ClassId>, std::string> doubts_;  // By pool and class.
  std::set<std::string> recalled_nodes_;
  std::set<std::string> nodes_recalled_ahead_;
  bool batch_under_way_ = false;
};

}  // namespace tidewater
