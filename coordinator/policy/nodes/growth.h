// Decides which pools get the new nodes for the pods that a packer has left.
#pragma once

#include "coordinator/policy/nodes/cluster_limits.h"
#include "coordinator/policy/nodes/expander.h"
#include "coordinator/policy/nodes/packer.h"
#include "coordinator/policy/nodes/pending.h"

namespace tidewater {

// A pool, as a source of nodes.
struct Supply {
  const PoolView* pool = nullptr;
  std::optional<NewNode> fresh;
  Placement::TemplateId from = 0;
  std::string excuse;  // Why it cannot grow at all, to follow its name in a sentence.
  LoadMask takes;      // The pending groups that an empty new node could take.
  int64_t ordered = 0;
  std::vector<NodeId> planned;  // The upcoming nodes that got pods, then the ordered ones.
  size_t upcoming_used = 0;
  std::string shortfall;             // Why it is not raised to its minimum or its pin, worded as `excuse` is.
  std::optional<Reason> headroom;    // Why it grows for that, or else why it stays short of it.
  bool lacks_promised_room = false;  // Its last new node did, so its template cannot be believed.
};

// Why the pool cannot grow at all; empty if it can.
std::string excuse_of(const World& world, const ClusterView& view, const PoolView& pool, bool has_template);

bool must_be_raised(const World& world, const PoolView& pool);

class Growth {
 public:
  Growth(const World& world, const ClusterView& view, const std::vector<PendingGroup>& groups, Placement& placement,
         std::vector<Supply>& supplies);

  // Why the pool cannot get one more node; empty if it can.
  std::string limit_on(const Supply& supply) const;

  // Lets the pools of that mode grow in the expanders' order, until no pod is left or none can help.
  void order(Mode mode, const std::vector<Load>& loads, Packer& packer);
  void raise_to_minimum(Supply& supply);
  // `taken` is what pending pods request on each of the plan's new nodes.
  void keep_headroom(Supply& supply, const std::map<NodeId, Resources>& taken);

  const Expanders& expanders() const { return expanders_; }

 private:
  struct Mate {
    Supply* supply = nullptr;
    size_t tier = 0;  // A mate is asked only if none of a lower tier can take a pod.
    int64_t size = 0;
    LoadMask opens;
  };

  std::string size_limit_on(const Supply& supply) const;
  void count_order(Supply& supply, int64_t nodes);
  Option estimate(Supply& supply, std::vector<Load> loads, const Packer& packer);
  std::vector<Mate> team_for(std::vector<const Option*> options, const Packer& packer);
  std::optional<Mate> mate_of(const Option& best, const Option& option, size_t place, const Packer& packer);
  void grow_together(std::vector<Mate> team, Packer& packer);
  Supply& supply_of(const Option& option) { return supplies_[option.pool - view_.pools.data()]; }

  const World& world_;
  const ClusterView& view_;
  const std::vector<PendingGroup>& groups_;
  Placement& placement_;
  std::vector<Supply>& supplies_;
  Expanders expanders_;
  ClusterLimits limits_;
  int64_t nodes_allowed_;
};

}  // namespace tidewater
