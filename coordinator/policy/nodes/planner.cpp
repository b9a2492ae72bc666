#include "coordinator/policy/nodes/planner.h"

#include "common/lookup.h"
#include "coordinator/policy/nodes/node_state.h"
#include "coordinator/policy/nodes/node_template.h"

namespace tidewater {
namespace {

std::vector<Supply> supplies_of(const World& world, const ClusterView& view, Placement& placement) {
  std::vector<Supply> supplies;
  supplies.reserve(view.pools.size());
  for (const PoolView& pool : view.pools) {
    Supply supply{&pool, new_node_of(world, pool)};
    if (supply.fresh) supply.from = placement.add_template(*supply.fresh);
    supply.excuse = excuse_of(world, view, pool, supply.fresh.has_value());
    supplies.push_back(std::move(supply));
  }
  return supplies;
}

// Finds out which groups each pool could take.
std::vector<Load> loads_of(const std::vector<PendingGroup>& groups, std::vector<Supply>& supplies,
                           Placement& placement) {
  std::vector<Load> loads;
  loads.reserve(groups.size());
  for (const PendingGroup& group : groups) loads.push_back({group.pods, group.foreseen ? 0 : group.size()});
  for (Supply& supply : supplies) {
    supply.takes.resize(loads.size());
    if (!supply.fresh) continue;
    const size_t before = placement.mark();
    const NodeId node = placement.add_node(supply.from);
    for (size_t load = 0; load < loads.size(); ++load) {
      supply.takes[load] = placement.check(loads[load].pods, node) != Fit::No;
      loads[load].choices += supply.takes[load] ? 1 : 0;
    }
    placement.roll_back_to(before);
  }
  return loads;
}

Pending with_nominated_placed(Pending pending, Placement& placement) {
  for (const Pod* pod : pending.nominated) {
    const NodeId node = *placement.layout().find_node(pod->nominated_node);
    if (placement.layout().sites()[node].present) placement.shift({placement.class_of(*pod), node, 1});
  }
  return pending;
}

}  // namespace

Planner::Planner(const World& world, const ClusterView& view, const Expectations& expectations,
                 const Expectations& foreseen, Placement& placement)
    : world_(world),
      view_(view),
      placement_(placement),
      pending_(with_nominated_placed(collect_pending(world, expectations, foreseen, placement), placement)),
      start_(placement.mark()),
      supplies_(supplies_of(world, view, placement)),
      loads_(loads_of(pending_.groups, supplies_, placement)),
      packer_(placement, loads_, true),
      growth_(world, view, pending_.groups, placement, supplies_),
      held_back_(loads_.size()) {}

void Planner::pack(Pacing& pacing) {
  std::vector<NodeId> open = destinations(world_, placement_);
  for (const NodeId node : open) packer_.use(node);
  const bool scheduler_busy = placement_.mark() > start_;
  for (Supply& supply : supplies_) distrust_wrong_template(supply, packer_);
  use_upcoming_nodes(packer_);
  call_off_removals(packer_, recalled_nodes_);

  int64_t pods = 0;
  for (size_t load = 0; load < loads_.size(); ++load) {
    const PendingGroup& group = pending_.groups[load];
    pods += group.delayed || group.foreseen ? 0 : group.size();
    held_back_[load] = group.delayed;
    if (group.delayed) packer_.set_aside(load);
  }
  if (pacing.covers(view_, pods)) hold_back_leftovers(scheduler_busy);
  // An observed pool must not attract pods that an active one would really serve.
  for (const Mode mode : {Mode::Active, Mode::Observe}) growth_.order(mode, loads_, packer_);
  pack_foreseen(std::move(open));
  for (Supply& supply : supplies_) growth_.raise_to_minimum(supply);
  keep_headroom();
  pace(pods, pacing);
}

void Planner::pack_foreseen(std::vector<NodeId> open) {
  if (std::ranges::none_of(pending_.groups, &PendingGroup::foreseen)) return;
  std::vector<Load> loads = loads_;
  for (size_t load = 0; load < loads.size(); ++load)
    loads[load].left = pending_.groups[load].foreseen ? pending_.groups[load].size() : 0;
  Packer& packer = foreseen_packer_.emplace(placement_, loads, true);

  // An unneeded node is reserved only if no other has the room.
  std::ranges::stable_partition(open, [this](NodeId node) { return !placement_.layout().node(node).unneeded_since; });
  for (const NodeId node : open) packer.use(node);
  for (Supply& supply : supplies_) {
    for (const NodeId node : supply.planned) packer.use(node);
    distrust_wrong_template(supply, packer);
  }
  use_upcoming_nodes(packer);
  call_off_removals(packer, nodes_recalled_ahead_);
  for (const Mode mode : {Mode::Active, Mode::Observe}) growth_.order(mode, loads, packer);
}

// Foreseen pods are left out, and so are pending ones on nodes that are there already. Scale-in does not count those,
// so it would not keep a node that was ordered for the headroom beyond them.
void Planner::keep_headroom() {
  std::optional<std::map<NodeId, Resources>> taken;
  for (Supply& supply : supplies_) {
    const PoolView& pool = *supply.pool;
    if (!pool.settings->headroom || pool.hold || pool.pinned) continue;
    if (!taken) taken = taken_on_new_nodes();
    growth_.keep_headroom(supply, *taken);
  }
}

std::map<NodeId, Resources> Planner::taken_on_new_nodes() const {
  std::map<NodeId, Resources> taken;
  for (size_t load = 0; load < loads_.size(); ++load) {
    for (const NodeId node : packer_.placed_on(load)) {
      if (node >= world_.cluster.nodes().size()) add_requests(taken[node], placement_.shape(loads_[load].pods), 1);
    }
  }
  return taken;
}

std::string Planner::objection(const Supply& supply, ClassId pods) {
  if (!supply.fresh) return supply.excuse;
  const size_t before = placement_.mark();
  std::string rule = placement_.refusal(pods, placement_.add_node(supply.from));
  placement_.roll_back_to(before);
  const std::string* doubt = lookup(doubts_, {supply.pool->name(), pods});
  if (rule.empty() && doubt != nullptr) return *doubt;
  return rule.empty() ? growth_.limit_on(supply) : rule;
}

bool Planner::doubts(const Supply& supply) const {
  const auto first = doubts_.lower_bound({supply.pool->name(), 0});
  return supply.lacks_promised_room || (first != doubts_.end() && first->first.first == supply.pool->name());
}

void Planner::distrust_wrong_template(Supply& supply, const Packer& packer) {
  const std::optional<Specimen>& specimen = supply.pool->memory->specimen;
  if (!specimen || !supply.fresh || packer.done()) return;
  NewNode real{specimen->node, {}, supply.fresh->attach_limits};
  real.node.name.clear();
  const size_t before = placement_.mark();
  const NodeId node = placement_.add_node(placement_.add_template(real));
  for (size_t load = 0; load < loads_.size(); ++load) {
    const ClassId pods = loads_[load].pods;
    if (!supply.takes[load] || packer.left(load) == 0 || placement_.check(pods, node) != Fit::No) continue;
    // A group of several zones may put its next node in another.
    if (placement_.could_hold(pods, node) && !placement_.shape(pods).pod_anti_affinity.empty()) continue;
    supply.takes[load] = false;
    doubts_[{supply.pool->name(), pods}] =
        fmt::format("should fit it, but its new node {} {}; check the pool's template", specimen->node.name,
                    placement_.refusal(pods, node));
  }
  placement_.roll_back_to(before);
}

// In turns, since pods that spread can fill one zone's node only as fast as the others'.
void Planner::use_upcoming_nodes(Packer& packer) {
  for (bool opened = true; opened;) {
    opened = false;
    for (Supply& supply : supplies_) {
      if (!supply.fresh || packer.done() || std::cmp_greater_equal(supply.upcoming_used, supply.pool->upcoming))
        continue;
      if (const auto node = packer.open(supply.from, supply.takes, supply.takes)) {
        supply.planned.insert(supply.planned.begin() + static_cast<ptrdiff_t>(supply.upcoming_used++), *node);
        opened = true;
      }
    }
  }
}

// That is quicker and cheaper than a new machine.
void Planner::call_off_removals(Packer& packer, std::set<std::string>& recalled) {
  if (packer.done() && pending_.uncheckable.empty()) return;
  everything_.assign(loads_.size(), true);
  for (const auto& [name, node] : world_.cluster.nodes()) {
    const bool revocable = node.removal && node.removal->phase != RemovalPhase::Terminating && !node.deleting;
    const auto is_going = [&leaving = node](const PoolView& pool) { return pool.is_going(leaving); };
    if (!revocable || !in_service(node, world_.settings.nodes) || std::ranges::any_of(view_.pools, is_going)) continue;
    if (recalled_nodes_.contains(name)) continue;
    const Placement::TemplateId again = placement_.add_template(restored(world_, node));
    if (may_suit_uncheckable_pod(again, node.removal->time) || packer.open(again, everything_, everything_)) {
      recalled.insert(name);
    }
  }
}

// Our taint may be all that keeps such a pod off, unless it was there before the taint.
bool Planner::may_suit_uncheckable_pod(Placement::TemplateId node, WallTime tainted) {
  const size_t before = placement_.mark();
  const NodeId added = placement_.add_node(node);
  const bool suits = std::ranges::any_of(pending_.uncheckable, [&](const Pod* pod) {
    const bool had_its_chance = pod->created != WallTime{} && pod->created < tainted - 1min;
    return !had_its_chance && placement_.fits(placement_.class_of(*pod), added);
  });
  placement_.roll_back_to(before);
  return suits;
}

void Planner::hold_back_leftovers(bool scheduler_busy) {
  for (const Supply& supply : supplies_) {
    if (!is_filling(world_, *supply.pool, scheduler_busy)) continue;
    for (size_t load = 0; load < loads_.size(); ++load) {
      if (!supply.takes[load] || packer_.left(load) == 0) continue;
      packer_.set_aside(load);
      held_back_[load] = true;
    }
  }
}

void Planner::pace(int64_t pods, Pacing& pacing) {
  // A replica decision says how many pods are coming, so there is nothing to wait for.
  const bool expects = std::ranges::any_of(
      pending_.groups, [](const PendingGroup& group) { return group.expected > 0 && !group.foreseen; });
  batch_under_way_ = pacing.batch_under_way(world_) && !expects;
  int64_t nodes = 0;
  for (const Supply& supply : supplies_) {
    if (supply.ordered > 0 && postponed(supply)) return;
    nodes += supply.pool->mode == Mode::Active ? supply.ordered : 0;
  }
  for (size_t load = 0; load < loads_.size(); ++load) pods -= loads_[load].choices > 0 ? packer_.left(load) : 0;
  pacing.note_plan(view_, pods, nodes);
}

}  // namespace tidewater
