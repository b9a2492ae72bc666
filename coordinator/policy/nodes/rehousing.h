// Finds other nodes for the pods of nodes that are to go, by first fit.
#pragma once

#include <functional>

#include "coordinator/model/decision.h"
#include "coordinator/policy/nodes/placement.h"

namespace tidewater {

class Rehousing {
 public:
  // `homes` are tried in their order.
  Rehousing(Placement& placement, std::vector<NodeId> homes);

  using Veto = std::function<std::optional<Reason>(std::span<const Placement::Step>)>;

  // Withdraws the node, and places these pods and those that were moved to it before. If one finds no place, or `veto`
  // objects to those steps, it changes nothing and says why.
  std::optional<Reason> empty(NodeId node, const std::vector<const Pod*>& pods, const Veto& veto);

  // The homes that it has looked at so far.
  int64_t steps() const { return steps_; }

 private:
  struct Tenant {
    const Pod* pod = nullptr;
    ClassId pods = 0;
  };

  std::optional<NodeId> find_home(ClassId pods);
  size_t cursor_of(ClassId pods);
  Reason no_place_for(const Tenant& tenant, NodeId node);
  std::string example_refusal(ClassId pods);

  Placement& placement_;
  std::vector<NodeId> homes_;
  int64_t steps_ = 0;
  std::vector<std::vector<Tenant>> guests_;  // By node.
  // Room only ever shrinks, so for each size of pod the search can start at the first home that had room last time.
  std::vector<size_t> cursors_;
  std::map<std::pair<NodeRules::Id, std::vector<Placement::Need>>, size_t> cursor_by_build_;
  std::vector<std::optional<size_t>> cursor_by_class_;
  std::vector<std::pair<size_t, size_t>> cursors_before_;  // Of the attempt under way.
};

}  // namespace tidewater
