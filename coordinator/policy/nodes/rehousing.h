// Finds other nodes for the pods of nodes that are to go, by first fit.
#pragma once

#include "coordinator/policy/nodes/placement.h"

namespace tidewater {

class Rehousing {
 public:
  // `homes` are tried in their order.
  Rehousing(Placement& placement, std::vector<NodeId> homes);

  // Withdraws the node, and places these pods and those that were moved to it before. If one finds no place, it changes
  // nothing and returns that pod with an example of what is in its way.
  std::optional<std::string> empty(NodeId node, const std::vector<const Pod*>& pods);

  // The homes that it has looked at so far.
  int64_t steps() const { return steps_; }

 private:
  struct Tenant {
    const Pod* pod = nullptr;
    ClassId pods = 0;
  };

  std::optional<NodeId> find_home(ClassId pods);
  size_t cursor_of(ClassId pods);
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
