// The search for unneeded nodes. Those that it finds can all go together: each one's pods have a place on the nodes
// that stay, and the minimums and the disruption budgets hold for the whole batch, with the removals under way.
#pragma once

#include "coordinator/policy/nodes/node_memory.h"
#include "coordinator/policy/nodes/placement.h"
#include "coordinator/policy/nodes/pool_view.h"

namespace tidewater {

struct SurveyScope {
  bool whole = true;                   // Otherwise only the removals under way are checked.
  std::set<std::string> needed_nodes;  // By pending pods.
  std::set<std::string> tainting;      // Their taint is on its way.
  int64_t most_steps = 20'000'000;  // Of the search for homes, so that it cannot stall a tick. Offline it has no limit.
  std::span<const std::string> reserved_nodes;  // For foreseen pods, by name.
};

// Sets the nodes' findings. `placement` comes from `clear_the_ground` or from a scale-out plan, and is left with the
// moves.
void survey_nodes(const World& world, const ClusterView& view, const SurveyScope& scope, Placement& placement,
                  NodeMemories& memories);

// What stops the node's removal, although its timer may run.
std::optional<Reason> stay_of(const World& world, const PoolView& pool, const Node& node);

}  // namespace tidewater
