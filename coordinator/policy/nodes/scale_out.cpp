#include "coordinator/policy/nodes/scale_out.h"

#include "common/text.h"
#include "coordinator/policy/nodes/headroom.h"
#include "coordinator/policy/nodes/planner.h"

namespace tidewater {
namespace {

constexpr size_t kMostPodEventsPerOrder = 50;

// Turns a packing into orders, and into reasons for the pods that got nothing.
class PlanWriter {
 public:
  PlanWriter(const World& world, Planner& planner, Placement& placement)
      : world_(world),
        planner_(planner),
        placement_(placement),
        groups_(planner.pending().groups),
        supplies_(planner.supplies()) {}

  ScaleOutPlan finish() && {
    plan_.needed_nodes = planner_.recalled_nodes();
    plan_.reserved_nodes = planner_.nodes_recalled_ahead();
    for (const Supply& supply : supplies_) {
      for (const NodeId node : supply.planned) plan_.new_nodes[node] = supply.pool->name();
      if (planner_.doubts(supply)) plan_.doubted.push_back(supply.pool->name());
      if (supply.pool->pinned && !supply.shortfall.empty())
        plan_.stymied[supply.pool->name()] = {Code::Pinned, "but it " + supply.shortfall, supply.pool->max};
      if (supply.ordered == 0) continue;
      plan_.orders_ahead = plan_.orders_ahead || foreseen_on(ordered_nodes(supply)).count > 0;
      if (!planner_.postponed(supply)) plan_.orders[supply.pool->name()] = order_of(supply);
    }
    for (const Pod* pod : planner_.pending().nominated) plan_.needed_nodes.insert(pod->nominated_node);
    for (const Pod* pod : planner_.pending().uncheckable)
      plan_.unplaced.push_back({{SubjectKind::Pod, pod->key}, *why_not_counted(world_, *pod)});
    for (size_t load = 0; load < groups_.size(); ++load) report(load);
    for (const Supply& supply : supplies_) {
      if (supply.headroom && supply.ordered == 0) plan_.stymied.try_emplace(supply.pool->name(), *supply.headroom);
    }

    plan_.steps.assign(placement_.steps().begin() + static_cast<ptrdiff_t>(planner_.first_step()),
                       placement_.steps().end());
    placement_.roll_back_to(planner_.first_step());
    for (const auto& [kind, move] : plan_.steps) {
      if (kind == Placement::StepKind::Place && move.node < world_.cluster.nodes().size())
        placement_.place(move.pods, move.node);
    }
    return std::move(plan_);
  }

  // The pod must be in one of the groups.
  Reason fate_of(const Pod& pod) {
    const size_t load = load_of(pod);
    const std::vector<const Pod*>& real = groups_[load].real;
    const size_t index = std::ranges::find(real, &pod) - real.begin();
    if (index >= planner_.placed_on(load).size()) return fate_of_leftovers(load);
    const NodeId node = planner_.placed_on(load)[index];
    const auto supply = std::ranges::find_if(
        supplies_, [node](const Supply& each) { return std::ranges::count(each.planned, node) > 0; });
    if (supply == supplies_.end()) return {Code::FitsExistingNode, placement_.layout().node(node).name};
    const bool is_ordered_now = std::ranges::count(std::span(supply->planned).first(supply->upcoming_used), node) == 0;
    if (!is_ordered_now || (supply->pool->mode == Mode::Active && !planner_.postponed(*supply)))
      return {Code::NodeOrdered, supply->pool->name()};
    if (supply->pool->mode == Mode::Observe)
      return {Code::AwaitingPlan, fmt::format("pool {}, which would grow, is in observe mode", supply->pool->name())};
    return {Code::AwaitingPlan,
            planner_.batch_under_way() ? "more pods are being created" : "another cloud call on its pool is under way"};
  }

 private:
  size_t load_of(const Pod& pod) {
    const ClassId pods = placement_.class_of(pod);
    const auto has_it = [pods](const PendingGroup& group) { return group.pods == pods && !group.delayed; };
    return std::ranges::find_if(groups_, has_it) - groups_.begin();
  }

  // By node.
  std::vector<bool> ordered_nodes(const Supply& supply) const {
    std::vector<bool> ordered(placement_.layout().sites().size());
    for (const NodeId node : std::span(supply.planned).subspan(supply.upcoming_used)) ordered[node] = true;
    return ordered;
  }

  Reason foreseen_on(const std::vector<bool>& nodes) const {
    Reason reason{.code = Code::ForecastPods};
    for (size_t load = 0; load < groups_.size(); ++load) {
      if (!groups_[load].foreseen) continue;
      for (const NodeId node : planner_.placed_on(load)) {
        if (nodes[node] && reason.count++ == 0) reason.detail = groups_[load].workload;
      }
    }
    return reason;
  }

  Reason reason_without_pending_pods(const Supply& supply) const {
    if (Reason foreseen = foreseen_on(ordered_nodes(supply)); foreseen.count > 0) return foreseen;
    if (supply.headroom && supply.headroom->code == Code::Headroom) return *supply.headroom;
    return {.code = supply.pool->pinned ? Code::Pinned : Code::BelowMinimum, .count = supply.pool->min};
  }

  Verdict order_of(const Supply& supply) const {
    const PoolView& pool = *supply.pool;
    const int64_t to = pool.target + supply.ordered;
    GrowPool order{pool.settings->ref, pool.state.revision, make_intent(world_, pool, IntentKind::Grow, to),
                   world_.settings.nodes.backoff};
    const std::vector<bool> ordered = ordered_nodes(supply);
    Reason reason{.code = Code::PendingPods};
    for (size_t load = 0; load < groups_.size(); ++load) {
      const PendingGroup& group = groups_[load];
      const std::vector<NodeId>& nodes = planner_.placed_on(load);
      for (size_t index = 0; index < nodes.size(); ++index) {
        if (!ordered[nodes[index]] || group.foreseen) continue;
        const Pod* pod = index < group.real.size() ? group.real[index] : nullptr;
        if (reason.count++ == 0)
          reason.detail = pod ? fmt::format("{}/{}", pod->key.ns, pod->key.name) : "a new replica of " + group.workload;
        if (pod == nullptr || order.events.size() >= kMostPodEventsPerOrder) continue;
        order.events.push_back(
            {{Kind::Pod, pod->key},
             pod->uid,
             false,
             "TriggeredScaleUp",
             fmt::format("Group {} grows from {} to {} (max: {})", pool.group_name(), pool.target, to, pool.max),
             world_.wall});
      }
    }
    if (reason.count == 0) reason = reason_without_pending_pods(supply);
    if (plan_.orders.empty())
      std::ranges::move(planner_.expanders().priority_events(contenders()), std::back_inserter(order.events));
    return {{SubjectKind::Pool, {"", pool.name()}}, std::move(reason), pool.target, to, std::move(order)};
  }

  std::vector<const PoolView*> contenders() const {
    std::vector<const PoolView*> pools;
    for (const Supply& supply : supplies_) {
      if (supply.excuse.empty() && std::ranges::count(supply.takes, true) > 0) pools.push_back(supply.pool);
    }
    return pools;
  }

  Reason fate_of_leftovers(size_t load) {
    constexpr size_t kMostNamed = 5;
    if (planner_.held_back(load))
      return {Code::AwaitingPlan, "the nodes that were ordered for it have yet to be filled"};
    if (supplies_.empty()) return {Code::FitsNoPool, "none is configured"};
    // Those that would take it, but for a limit or a failure, say most.
    std::vector<const Supply*> named;
    named.reserve(supplies_.size());
    for (const Supply& supply : supplies_) named.push_back(&supply);
    if (named.size() > kMostNamed)
      std::ranges::stable_partition(named, [load](const Supply* supply) -> bool { return supply->takes[load]; });
    std::vector<std::string> parts;
    for (const Supply* supply : std::span(named).first(std::min(kMostNamed, named.size()))) {
      const std::string why = planner_.objection(*supply, groups_[load].pods);
      parts.push_back(
          fmt::format("{} {}", supply->pool->name(), why.empty() ? "can take it once other pods are placed" : why));
    }
    if (named.size() > kMostNamed) parts.push_back(fmt::format("and {} more", named.size() - kMostNamed));
    return {Code::FitsNoPool, join(parts, "; ")};
  }

  void note_limits(size_t load, int64_t pods) {
    for (const Supply& supply : supplies_) {
      std::string limit = supply.takes[load] || !supply.fresh ? planner_.limit_on(supply) : "";
      if (limit.empty() || supply.pool->pinned) continue;
      plan_.stymied.try_emplace(supply.pool->name(), Reason{Code::AtLimit, std::move(limit)}).first->second.count +=
          pods;
    }
  }

  void report(size_t load) {
    const std::vector<const Pod*>& real = groups_[load].real;
    const std::vector<NodeId>& nodes = planner_.placed_on(load);
    for (size_t index = 0; index < nodes.size(); ++index) {
      const std::string& name = placement_.layout().node(nodes[index]).name;
      if (name == kNewNodeName) continue;
      (groups_[load].foreseen ? plan_.reserved_nodes : plan_.needed_nodes).insert(name);
      if (index < real.size())
        plan_.unplaced.push_back({{SubjectKind::Pod, real[index]->key}, {Code::FitsExistingNode, name}});
    }
    if (nodes.size() >= real.size() || planner_.held_back(load)) return;
    note_limits(load, std::ssize(real) - std::ssize(nodes));
    const Reason reason = fate_of_leftovers(load);
    for (const Pod* pod : std::span(real).subspan(nodes.size()))
      plan_.unplaced.push_back({{SubjectKind::Pod, pod->key}, reason});
  }

  const World& world_;
  Planner& planner_;
  Placement& placement_;
  const std::vector<PendingGroup>& groups_;
  const std::vector<Supply>& supplies_;
  ScaleOutPlan plan_;
};

}  // namespace

std::optional<Reason> unready_to_plan(const World& world, const ClusterView& view) {
  if (view.syncing) return view.syncing;
  if (uses_priorities(world.settings.nodes) && world.cluster.lacks({Kind::Priorities})) {
    return Reason{Code::Syncing, "the expander's priorities"};
  }
  // A pool that has yet to be read may already be growing for these very pods.
  for (const PoolView& pool : view.pools) {
    if (pool.hold && pool.hold->code == Code::Syncing) return pool.hold;
  }
  return std::nullopt;
}

bool should_plan_scale_out(const World& world, const ClusterView& view, const Expectations& expectations,
                           const Expectations& foreseen) {
  const auto is_too_small = [&world](const PoolView& pool) {
    return must_be_raised(world, pool) || lacks_headroom(world, pool);
  };
  if (view.pools.empty() || unready_to_plan(world, view)) return false;
  return !foreseen.empty() || anything_pending(world, expectations) || std::ranges::any_of(view.pools, is_too_small);
}

ScaleOutPlan plan_scale_out(const World& world, const ClusterView& view, const Expectations& expectations,
                            Pacing& pacing, Placement& placement, const Expectations& foreseen) {
  Planner planner(world, view, expectations, foreseen, placement);
  planner.pack(pacing);
  return PlanWriter(world, planner, placement).finish();
}

PodInquiry inquire_about(const World& world, const ClusterView& view, const Expectations& expectations, Pacing pacing,
                         const Pod& pod) {
  if (!pod.node.empty()) return {{Code::Scheduled, pod.node}};
  PodInquiry inquiry;
  Placement placement(world.cluster);
  const ClassId pods = placement.class_of(pod);
  for (const auto& [name, node] : world.cluster.nodes())
    inquiry.nodes.push_back({name, placement.refusal(pods, placement.id_of(node))});

  clear_the_ground(world, view, placement);
  Planner planner(world, view, expectations, {}, placement);
  for (const Supply& supply : planner.supplies())
    inquiry.pools.push_back({supply.pool->name(), planner.objection(supply, pods)});
  auto reason = why_not_counted(world, pod);
  if (!reason && !view.pools.empty()) reason = unready_to_plan(world, view);
  if (reason) {
    inquiry.reason = *reason;
    return inquiry;
  }
  planner.pack(pacing);
  inquiry.reason = PlanWriter(world, planner, placement).fate_of(pod);
  for (size_t index = 0; index < inquiry.pools.size(); ++index) {
    const Supply& supply = planner.supplies()[index];
    if (planner.doubts(supply, pods)) inquiry.pools[index].rule = planner.objection(supply, pods);
    // Its own node may be the one that took the pool to a limit.
    if (inquiry.reason.code == Code::NodeOrdered && inquiry.reason.detail == supply.pool->name())
      inquiry.pools[index].rule.clear();
  }
  return inquiry;
}

}  // namespace tidewater
