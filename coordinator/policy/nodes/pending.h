// Which pods call for a node.
#pragma once

#include "coordinator/policy/nodes/anticipation.h"
#include "coordinator/policy/nodes/placement.h"
#include "coordinator/policy/nodes/pool_view.h"

namespace tidewater {

// Identical pods. A plan places the real ones first.
struct PendingGroup {
  ClassId pods = 0;
  std::vector<const Pod*> real;
  int64_t expected = 0;
  std::string workload;  // Whose replicas the expected ones are.
  WallTime oldest{};
  bool delayed = false;   // They get no new node yet, but none that they fit on may go.
  bool foreseen = false;  // Only a forecast expects them, so they get what all others leave.

  int64_t size() const { return std::ssize(real) + expected; }
};

struct Pending {
  std::vector<PendingGroup> groups;
  std::vector<const Pod*> nominated;    // The scheduler is making room for these.
  std::vector<const Pod*> uncheckable;  // These have a rule that we cannot model.
};

// Such pods count without the scheduler's having turned them down.
bool bypasses_scheduler(const NodeSettings& settings, const PodShape& pod);

bool anything_pending(const World& world, const Expectations& expectations);
Pending collect_pending(const World& world, const Expectations& expectations, const Expectations& foreseen,
                        Placement& placement);

// Why a pod that has no node calls for none; absent if it does.
std::optional<Reason> why_not_counted(const World& world, const Pod& pod);

// Takes out what will not be there for long: expendable pods, and nodes that are leaving or only starting.
void clear_the_ground(const World& world, const ClusterView& view, Placement& placement);

// The nodes that are left, in service and open to new pods.
std::vector<NodeId> destinations(const World& world, const Placement& placement);

}  // namespace tidewater
