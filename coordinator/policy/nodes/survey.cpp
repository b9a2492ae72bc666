#include "coordinator/policy/nodes/survey.h"

#include "common/lookup.h"
#include "common/text.h"
#include "coordinator/policy/nodes/blockers.h"
#include "coordinator/policy/nodes/cluster_limits.h"
#include "coordinator/policy/nodes/headroom.h"
#include "coordinator/policy/nodes/node_state.h"
#include "coordinator/policy/nodes/pending.h"
#include "coordinator/policy/nodes/rehousing.h"

namespace tidewater {
namespace {

struct Suspect {
  const PoolView* pool = nullptr;
  const Node* node = nullptr;
  NodeMemory* memory = nullptr;
  bool occupied = false;
  double share = 0;
  bool held = false;  // It will not go for now, so it must not take the room or the budgets of those that will.
};

int64_t fewest_nodes(const World& world, const PoolView& pool) {
  // Without a template, the last node is all that shows what a new one would look like.
  const bool can_regrow = world.offline || pool.settings->node_template || pool.memory->group->node_template;
  return std::max<int64_t>(pool.min, can_regrow ? 0 : 1);
}

class Survey {
 public:
  Survey(const World& world, const ClusterView& view, const SurveyScope& scope, Placement& placement,
         NodeMemories& memories)
      : world_(world),
        view_(view),
        scope_(scope),
        placement_(placement),
        budgets_(placement),
        limits_(world.settings.nodes) {
    for (const auto& [name, node] : world.cluster.nodes()) {
      limits_.count(node, 1);
      ++nodes_by_machine_[node.provider_id];
    }
    for (const PoolView& pool : view.pools) {
      if (pool.nodes.empty()) continue;
      if (pool.settings->headroom && !pool.pinned) rooms_.try_emplace(&pool, world, pool, Room::Purpose::Shrinking);
      // Machines that are only on order may never come, so they do not count towards the minimum.
      spare_[pool.name()] = std::min(pool.target, pool.arrived) - fewest_nodes(world, pool);
      for (const Node* node : pool.going) limits_.count(*node, -1);
      for (const Node* node : pool.nodes) {
        if (!pool.is_going(*node)) sort_in({&pool, node, &memories.at(node->name)});
      }
    }
  }

  void run() {
    // A drain has cost evictions already, so it has the first claim to the room above a minimum.
    std::ranges::stable_partition(leaving_, [](const Suspect& each) {
      return each.node->removal && each.node->removal->phase == RemovalPhase::Draining;
    });
    for (const Suspect& suspect : leaving_) placement_.withdraw(placement_.id_of(*suspect.node));
    // Those that are unneeded already keep their place, or two nodes could restart each other's timers for ever.
    std::ranges::stable_sort(candidates_, {}, [](const Suspect& each) {
      return std::tuple(each.held, !each.pool->is_over_pin(),
                        each.memory->surveys_missed > 0 ? 0 : each.memory->failed_drains, each.occupied,
                        !each.memory->unneeded(), -each.memory->unneeded_for, -each.memory->surveys_missed, each.share);
    });
    Rehousing rehousing(placement_, homes());
    for (const Suspect& suspect : leaving_) suspect.memory->finding = check_removal(suspect, rehousing);
    int64_t steps_on_others = 0;  // Than the unneeded, which come first and may have used them all.
    for (const Suspect& suspect : candidates_) {
      NodeMemory& memory = *suspect.memory;
      const int64_t steps = rehousing.steps();
      const bool has_steps = steps < scope_.most_steps || 4 * steps_on_others < scope_.most_steps;
      const bool was_unneeded = memory.unneeded();
      // An empty node takes no steps, and one that was unneeded must not lose its timer.
      if (has_steps || world_.offline || !suspect.occupied || was_unneeded) {
        memory.finding = try_removal(suspect, rehousing);
        memory.surveys_missed = 0;
        if (!was_unneeded) steps_on_others += rehousing.steps() - steps;
        continue;
      }
      ++memory.surveys_missed;
      // Otherwise each turn of a stuck node would be two records.
      if (!memory.finding || memory.finding->code != Code::NoPlaceToMovePods)
        memory.finding = Reason{Code::NotExamined};
    }
  }

 private:
  void sort_in(Suspect suspect) {
    const Node& node = *suspect.node;
    const bool irrevocable = node.removal && node.removal->phase == RemovalPhase::Terminating;
    if (irrevocable || leaves_by_other_hand(node, world_.wall)) {
      count_out(suspect);
      suspect.memory->finding = Reason{Code::CurrentlyBeingDeleted, "something else is deleting it"};
    } else if (node.removal || scope_.tainting.contains(node.name)) {
      leaving_.push_back(suspect);
    } else if (scope_.whole) {
      if (auto reason = disqualify(suspect)) {
        suspect.memory->finding = std::move(reason);
      } else {
        candidates_.push_back(suspect);
      }
    }
  }

  std::optional<Reason> disqualify(Suspect& suspect) const {
    const Node& node = *suspect.node;
    if (auto reason = node_objection(suspect)) return reason;
    if (suspect.pool->is_starting(node)) return Reason{Code::NotReady};
    if (!world_.settings.nodes.scale_down_unready_enabled && !in_service(node, world_.settings.nodes)) {
      return Reason{Code::ScaleDownUnreadyDisabled};
    }
    if (auto reason = load_objection(suspect, suspect.share)) return reason;
    if (auto reason = claim_on(node)) return reason;
    suspect.occupied =
        std::ranges::any_of(pods_on(node), [this](const Pod* pod) { return pod->needs_drain(world_.wall); });
    suspect.held = suspect.pool->mode != Mode::Active || stay_of(world_, *suspect.pool, node);
    return std::nullopt;
  }

  std::optional<Reason> claim_on(const Node& node) const {
    if (scope_.needed_nodes.contains(node.name)) return Reason{Code::NeededByPendingPod};
    if (std::ranges::binary_search(scope_.reserved_nodes, node.name)) return Reason{Code::NeededByForecast};
    return std::nullopt;
  }

  std::optional<Reason> node_objection(const Suspect& suspect) const {
    const Node& node = *suspect.node;
    if (const std::string* protection = lookup(suspect.pool->protections, node.name))
      return Reason{Code::Protected, *protection};
    if (node.scale_down_disabled) return Reason{Code::ScaleDownDisabledAnnotation};
    // A machine that registered twice may have pods under its other name.
    if (nodes_by_machine_.at(node.provider_id) > 1)
      return Reason{Code::PoolRefused, "two Nodes name the machine " + node.provider_id};
    return std::nullopt;
  }

  std::optional<Reason> load_objection(const Suspect& suspect, double& share) const {
    std::optional<Reason> busy = too_busy(world_, *suspect.pool, *suspect.node, share);
    return suspect.pool->is_over_pin() ? std::nullopt : busy;
  }

  std::optional<Reason> minimum_objection(const Suspect& suspect) const {
    if (spare_.at(suspect.pool->name()) <= 0) {
      const int64_t fewest = fewest_nodes(world_, *suspect.pool);
      if (fewest > suspect.pool->min)
        return Reason{Code::NodeGroupMinSizeReached, "it has no template to grow again from", fewest};
      return Reason{Code::NodeGroupMinSizeReached, suspect.pool->pinned ? "it is pinned" : "", fewest};
    }
    std::string limit = limits_.stops_removing(*suspect.node);
    return limit.empty() ? std::nullopt : std::optional(Reason{Code::MinimalResourceLimitExceeded, std::move(limit)});
  }

  const PoolView* pool_of(NodeId node) const {
    const std::optional<size_t> pool = view_.pool_of_node[node];
    return pool ? &view_.pools[*pool] : nullptr;
  }

  // Takes the node and its pods' moves out of the pools' headroom, unless that leaves one shorter of it.
  std::optional<Reason> spend_headroom(const Suspect& suspect, std::span<const Placement::Step> steps) {
    if (rooms_.empty()) return std::nullopt;
    std::map<const PoolView*, Room> after;
    const auto room_of = [&](const PoolView* pool) {
      const Room* room = lookup(rooms_, pool);
      return room ? &after.try_emplace(pool, *room).first->second : nullptr;
    };
    Room* own = room_of(suspect.pool);
    // One that takes no pods may be what keeps a pool at its maximum from getting one that does.
    const bool goes_anyway = suspect.pool->is_over_pin() || (own != nullptr && !own->counts(*suspect.node));
    if (own != nullptr) own->remove_node(*suspect.node);
    for (const auto& [kind, move] : steps) {
      if (kind != Placement::StepKind::Place || pool_of(move.node) == suspect.pool) continue;
      if (Room* other = room_of(pool_of(move.node))) other->add_pod(placement_.shape(move.pods));
    }
    for (const auto& [pool, room] : after) {
      const Room::Sum* sum = room.first_shorter_than_in(rooms_.at(pool));
      if (sum != nullptr && !goes_anyway)
        return Reason{Code::NeededForHeadroom, fmt::format("{} could have only {}", pool->name(), room.describe(*sum))};
    }
    for (auto& [pool, room] : after) rooms_.at(pool) = std::move(room);
    return std::nullopt;
  }

  // The nodes that stay come first, then the candidates that are least likely to go. Headroom is the last resort.
  std::vector<NodeId> homes() const {
    std::vector<size_t> turn(placement_.layout().sites().size());
    for (size_t index = 0; index < candidates_.size(); ++index)
      turn[placement_.id_of(*candidates_[index].node)] = candidates_.size() - index;
    std::vector<NodeId> open = destinations(world_, placement_);
    std::ranges::stable_sort(open, {},
                             [&](NodeId node) { return std::pair(rooms_.contains(pool_of(node)), turn[node]); });
    return open;
  }

  Reason try_removal(const Suspect& suspect, Rehousing& rehousing) {
    std::vector<const Pod*> to_move;
    for (const Pod* pod : pods_on(*suspect.node)) {
      if (auto reason = blocker_of(world_, *suspect.pool, *pod, budgets_)) return std::move(*reason);
      if (needs_place(world_, *pod)) to_move.push_back(pod);
    }
    if (auto reason = minimum_objection(suspect)) return std::move(*reason);
    if (auto reason = spent_budget(*suspect.node)) return std::move(*reason);
    if (auto reason = commit(suspect, to_move, rehousing)) return std::move(*reason);
    if (!suspect.occupied) return {Code::Empty};
    return {Code::Underutilized,
            fmt::format("{:.0f}% requested, and {} to move", suspect.share * 100, counted(std::ssize(to_move), "pod"))};
  }

  Reason check_removal(const Suspect& suspect, Rehousing& rehousing) {
    const Node& node = *suspect.node;
    if (auto reason = node_objection(suspect)) return std::move(*reason);
    if (auto reason = claim_on(node)) return std::move(*reason);
    if (node.removal && !node.has_removal_taint()) return {Code::TaintRemoved};
    std::vector<const Pod*> to_move;
    for (const Pod* pod : pods_on(node)) {
      // A StatefulSet replaces a pod only once it has gone; the drain waits for other controllers' replacements.
      if (needs_place(world_, *pod) && (!pod->deleting || pod->shape->owner.kind == "StatefulSet"))
        to_move.push_back(pod);
      if (pod->deleting) continue;
      if (node.removal && pod->needs_drain(world_.wall) && std::ranges::count(node.removal->pods, pod->uid) == 0) {
        return {Code::NotEmpty, fmt::format("{}/{}", pod->key.ns, pod->key.name)};
      }
      if (auto reason = blocker_of(world_, *suspect.pool, *pod, budgets_)) return std::move(*reason);
    }
    if (auto reason = minimum_objection(suspect)) return std::move(*reason);
    double share = 0;
    if (auto reason = load_objection(suspect, share)) return std::move(*reason);  // The pin that chose it has ended.
    std::optional<Reason> budget = spent_budget(node);
    const bool draining = node.removal && node.removal->phase == RemovalPhase::Draining;
    if (budget && !draining) return std::move(*budget);
    if (auto reason = commit(suspect, to_move, rehousing)) return std::move(*reason);
    return {Code::Draining, budget ? "pod " + budget->detail : ""};
  }

  // A budget of one is enough for any number of a node's pods, since the drain waits for each replacement.
  std::optional<Reason> spent_budget(const Node& node) {
    for (const Pod* pod : pods_on(node)) {
      if (auto reason = spent_budget_of(*pod, budgets_)) return reason;
    }
    return std::nullopt;
  }

  std::optional<Reason> commit(const Suspect& suspect, const std::vector<const Pod*>& to_move, Rehousing& rehousing) {
    const auto veto = [&](std::span<const Placement::Step> steps) { return spend_headroom(suspect, steps); };
    if (auto reason = rehousing.empty(placement_.id_of(*suspect.node), to_move, veto)) return reason;
    for (const Pod* pod : pods_on(*suspect.node)) {
      if (!pod->belongs_to_node() && !pod->deleting) budgets_.spend(*pod);
    }
    count_out(suspect);
    return std::nullopt;
  }

  void count_out(const Suspect& suspect) {
    --spare_.at(suspect.pool->name());
    limits_.count(*suspect.node, -1);
  }

  const PodSet& pods_on(const Node& node) const { return world_.cluster.load_on(node.name).pods; }

  const World& world_;
  const ClusterView& view_;
  const SurveyScope& scope_;
  Placement& placement_;
  Budgets budgets_;
  ClusterLimits limits_;
  std::unordered_map<std::string_view, int64_t> nodes_by_machine_;
  std::map<std::string, int64_t> spare_;   // By pool: how many more of its nodes may go.
  std::map<const PoolView*, Room> rooms_;  // The pools are in one array, so this is their order.
  std::vector<Suspect> leaving_;
  std::vector<Suspect> candidates_;
};

}  // namespace

void survey_nodes(const World& world, const ClusterView& view, const SurveyScope& scope, Placement& placement,
                  NodeMemories& memories) {
  for (const PoolView& pool : view.pools) {
    for (const Node* node : pool.nodes) memories.try_emplace(node->name, NodeMemory{node->uid});
  }
  Survey(world, view, scope, placement, memories).run();
}

std::optional<Reason> stay_of(const World& world, const PoolView& pool, const Node& node) {
  if (pool.hold && pool.hold->code != Code::PoolUnreadable) return pool.hold;
  if (auto freeze = freeze_on(world, pool, false)) return freeze;
  if (node.freeze.stops(false, world.wall)) return frozen(node.freeze, world.wall);
  if (!pool.own().scale_down_enabled.value_or(world.settings.nodes.scale_down_enabled))
    return Reason{Code::ScaleDownDisabled};
  return pool.hold;
}

}  // namespace tidewater
