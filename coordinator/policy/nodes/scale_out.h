// One plan for all pending pods: what room is there or on its way, and which pools must grow for the rest.
#pragma once

#include "coordinator/policy/nodes/inquiry.h"
#include "coordinator/policy/nodes/pacing.h"
#include "coordinator/policy/nodes/pending.h"

namespace tidewater {

struct ScaleOutPlan {
  std::map<std::string, Verdict> orders;    // By pool.
  std::map<std::string, Reason> stymied;    // By pool: why it does not grow for pods that nothing else takes.
  std::vector<std::string> doubted;         // The pools whose specimen has refused a pod.
  std::vector<Verdict> unplaced;            // Pods for which nothing is ordered or on its way.
  std::set<std::string> needed_nodes;       // Existing nodes that pending pods are expected to land on.
  std::set<std::string> reserved_nodes;     // The same, for foreseen pods.
  bool orders_ahead = false;                // Some foreseen pod needs a node that is yet to be ordered.
  std::vector<Placement::Step> steps;       // How it all fits, in an order that the scheduler would accept.
  std::map<NodeId, std::string> new_nodes;  // The pool of each upcoming or ordered node in those steps.
};

// What a plan has yet to know, if anything.
std::optional<Reason> unready_to_plan(const World& world, const ClusterView& view);

// Whether there is anything to plan, and all that a plan needs is known.
bool should_plan_scale_out(const World& world, const ClusterView& view, const Expectations& expectations,
                           const Expectations& foreseen = {});

// `placement` comes from `clear_the_ground`. It is left with the pending pods that go on existing nodes, and no new
// node.
ScaleOutPlan plan_scale_out(const World& world, const ClusterView& view, const Expectations& expectations,
                            Pacing& pacing, Placement& placement, const Expectations& foreseen = {});

PodInquiry inquire_about(const World& world, const ClusterView& view, const Expectations& expectations, Pacing pacing,
                         const Pod& pod);

}  // namespace tidewater
