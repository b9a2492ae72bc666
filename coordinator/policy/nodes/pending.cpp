#include "coordinator/policy/nodes/pending.h"

#include "common/text.h"
#include "coordinator/policy/nodes/node_state.h"

namespace tidewater {
namespace {

class PendingCollector {
 public:
  PendingCollector(const World& world, Placement& placement) : world_(world), placement_(placement) {}

  void add(const PodSet& pods) {
    const Pod* previous = nullptr;
    size_t group = 0;
    for (const Pod* pod : pods) {
      const auto reason = why_not_counted(world_, *pod);
      const bool delayed = reason && reason->span > 0s;
      if (reason && reason->code == Code::FitsExistingNode) pending_.nominated.push_back(pod);
      if (reason && reason->code == Code::UnsupportedConstraint) pending_.uncheckable.push_back(pod);
      if (reason && !delayed) continue;
      if (previous == nullptr || previous->key.ns != pod->key.ns || pending_.groups[group].delayed != delayed)
        group = group_of(placement_.class_of(*pod), delayed);
      previous = pod;
      pending_.groups[group].real.push_back(pod);
      pending_.groups[group].oldest = std::min(pending_.groups[group].oldest, pod->created);
    }
  }

  void add(const ObjectRef& workload, const Expectation& expectation) {
    const NodeSettings& settings = world_.settings.nodes;
    const PodShape& shape = *expectation.shape;
    const bool waits = std::max(settings.new_pod_scale_up_delay, shape.scale_up_delay) > 0s;
    const int64_t count = count_of(workload, expectation);
    if (count == 0 || waits) return;
    PendingGroup& group = pending_.groups[group_of(placement_.class_of(workload.key.ns, expectation.shape), false)];
    group.expected += count;
    group.workload = name_of_workload(workload);
  }

  // A scale-up delay is for pods that may go again at once, so it does not hold for these.
  void add_foreseen(const ObjectRef& workload, const Expectation& expectation) {
    const int64_t count = count_of(workload, expectation);
    if (count == 0) return;
    pending_.groups.push_back({.pods = placement_.class_of(workload.key.ns, expectation.shape),
                               .expected = count,
                               .workload = name_of_workload(workload),
                               .oldest = world_.wall,
                               .foreseen = true});
  }

  Pending finish() && { return std::move(pending_); }

 private:
  static std::string name_of_workload(const ObjectRef& ref) { return fmt::format("{}/{}", ref.key.ns, ref.key.name); }

  int64_t count_of(const ObjectRef& workload, const Expectation& expectation) const {
    const PodShape& shape = *expectation.shape;
    const bool calls_for_nodes =
        !shape.is_daemon() && shape.priority >= world_.settings.nodes.expendable_pods_priority_cutoff;
    return calls_for_nodes ? pods_to_come(world_, workload, expectation) : 0;
  }

  size_t group_of(ClassId pods, bool delayed) {
    const auto [entry, is_new] = groups_by_class_.try_emplace({pods, delayed}, pending_.groups.size());
    if (is_new) pending_.groups.push_back({.pods = pods, .oldest = world_.wall, .delayed = delayed});
    return entry->second;
  }

  const World& world_;
  Placement& placement_;
  Pending pending_;
  std::map<std::pair<ClassId, bool>, size_t> groups_by_class_;
};

}  // namespace

bool bypasses_scheduler(const NodeSettings& settings, const PodShape& pod) {
  const std::string_view name = pod.scheduler.empty() ? std::string_view("default-scheduler") : pod.scheduler;
  return std::ranges::count(settings.bypassed_scheduler_names, name) > 0;
}

bool anything_pending(const World& world, const Expectations& expectations) {
  const auto bypasses = [&world](const auto& entry) { return bypasses_scheduler(world.settings.nodes, *entry.first); };
  return !world.cluster.unschedulable_pods().empty() || !expectations.empty() ||
         std::ranges::any_of(world.cluster.unjudged_pods(), bypasses);
}

Pending collect_pending(const World& world, const Expectations& expectations, const Expectations& foreseen,
                        Placement& placement) {
  PendingCollector collector(world, placement);
  for (const auto& [shape, pods] : world.cluster.unschedulable_pods()) collector.add(pods);
  for (const auto& [shape, pods] : world.cluster.unjudged_pods()) {
    if (bypasses_scheduler(world.settings.nodes, *shape)) collector.add(pods);
  }
  for (const auto& [workload, expectation] : expectations) collector.add(workload, expectation);
  for (const auto& [workload, expectation] : foreseen) collector.add_foreseen(workload, expectation);
  return std::move(collector).finish();
}

std::optional<Reason> why_not_counted(const World& world, const Pod& pod) {
  const NodeSettings& settings = world.settings.nodes;
  const PodShape& shape = *pod.shape;
  if (pod.finished() || pod.deleting) return Reason{Code::NoScaleOut, "it has ended, or is being deleted"};
  if (pod.gated) return Reason{Code::NoScaleOut, "it has scheduling gates"};
  if (pod.belongs_to_node()) return Reason{Code::NoScaleOut, "it is meant for one particular node"};
  if (shape.priority < settings.expendable_pods_priority_cutoff) {
    return Reason{Code::NoScaleOut, "its priority is below expendable_pods_priority_cutoff"};
  }
  if (!pod.unschedulable && !bypasses_scheduler(settings, shape)) {
    return Reason{Code::AwaitingPlan, "the scheduler has not marked it Unschedulable"};
  }
  if (!pod.nominated_node.empty() && world.cluster.node(pod.nominated_node) != nullptr) {
    return Reason{Code::FitsExistingNode, pod.nominated_node};
  }
  if (!shape.unmodelled.empty()) return Reason{Code::UnsupportedConstraint, join(shape.unmodelled, ", ")};
  const Duration delay = std::max(settings.new_pod_scale_up_delay, shape.scale_up_delay);
  if (delay > 0s && world.wall - pod.created < delay) {
    return Reason{.code = Code::AwaitingPlan,
                  .detail = "its scale-up delay has not passed",
                  .span = pod.created + delay - world.wall};
  }
  return std::nullopt;
}

void clear_the_ground(const World& world, const ClusterView& view, Placement& placement) {
  const Layout& layout = placement.layout();
  std::vector<Move> expendable;
  for (ClassId pods = 0; pods < layout.classes().size(); ++pods) {
    if (placement.shape(pods).priority >= world.settings.nodes.expendable_pods_priority_cutoff) continue;
    layout.for_each_place(pods, [&expendable](const Move& move) {
      expendable.push_back({move.pods, move.node, -move.count, move.terminating});
    });
  }
  for (const Move& move : expendable) placement.shift(move);

  for (NodeId node = 0; node < layout.sites().size(); ++node) {
    if (layout.node(node).removal || leaves_by_other_hand(layout.node(node), world.wall)) placement.withdraw(node);
  }
  for (const PoolView& pool : view.pools) {
    for (const Node* node : pool.starting) placement.withdraw(placement.id_of(*node));
    for (const Node* node : pool.going) placement.withdraw(placement.id_of(*node));
  }
}

std::vector<NodeId> destinations(const World& world, const Placement& placement) {
  const Layout& layout = placement.layout();
  std::vector<NodeId> open;
  for (NodeId id = 0; id < world.cluster.nodes().size(); ++id) {
    const Node& node = layout.node(id);
    const bool closed = !layout.sites()[id].present || node.cordoned || node.has_removal_taint();
    if (!closed && in_service(node, world.settings.nodes)) open.push_back(id);
  }
  return open;
}

}  // namespace tidewater
