// Turns the survey's findings into removals: timers, cool-downs, and how many nodes may leave at once.
#pragma once

#include <functional>

#include "coordinator/policy/nodes/survey.h"

namespace tidewater {

struct ScaleInContext {
  std::set<std::string> needed_nodes;           // By pending pods.
  std::set<std::string> tainting;               // Their taint is on its way.
  std::set<std::string> held_nodes;             // An action on them is in flight, or waits to be tried again.
  std::function<Placement&()> placement;        // As `survey_nodes` wants it. Most ticks need none.
  std::optional<Reason> unplanned;              // Why `needed_nodes` is not known.
  std::span<const std::string> reserved_nodes;  // For foreseen pods, by name.
};

struct ScaleInPlan {
  std::vector<std::pair<Verdict, Mode>> verdicts;  // One for each node of a pool, and for strays.
  std::vector<MarkCandidate> marks;
};

using VerdictSink = std::function<void(const Verdict&, Mode)>;

// With a `sink`, the verdicts go to it as they are made, and not into the plan: a large cluster's take megabytes.
ScaleInPlan plan_scale_in(const World& world, const ClusterView& view, const ScaleInContext& context,
                          NodeMemories& memories, std::optional<EngineTime>& last_scan, const VerdictSink& sink = {});

}  // namespace tidewater
