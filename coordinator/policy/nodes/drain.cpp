#include "coordinator/policy/nodes/drain.h"

#include "coordinator/model/explain.h"
#include "coordinator/policy/nodes/replacements.h"

namespace tidewater {
namespace {

// A signed request stays valid for this long. Sending a second before the first has expired could decrement twice.
constexpr Duration kLostTerminationWait = 15min;
constexpr Duration kRetryWhenRefused = 10s;
constexpr Duration kRetryWhenAllowed = 2s;
constexpr Duration kTimeToKill = 30s;  // Beyond the grace period.
constexpr Duration kLongestUnreadable = 5min;

class Drainer {
 public:
  Drainer(const World& world, const PoolView& pool, const Node& node, const DrainContext& context, NodeMemory& memory,
          Verdict& verdict)
      : world_(world),
        settings_(world.settings.nodes),
        pool_(pool),
        node_(node),
        context_(context),
        memory_(memory),
        drain_(memory.drain),
        verdict_(verdict) {
    for (const Pod* pod : world.cluster.load_on(node.name).pods) {
      if (pod->needs_drain(world.wall)) remaining_.push_back(pod);
    }
  }

  void step() {
    const bool unreadable = context_.objection && context_.objection->code == Code::PoolUnreadable;
    drain_.unreadable_for = unreadable ? drain_.unreadable_for + kTickPeriod : 0s;
    if (node_.removal->phase == RemovalPhase::Terminating) {
      finish_lost_termination();
    } else if (context_.objection) {
      undo(*context_.objection);
    } else if (node_.removal->phase == RemovalPhase::Tainted &&
               memory_.removal_seen_for < settings_.node_delete_delay_after_taint) {
      // The wait lets a binding land that the scheduler made before it saw the taint.
      verdict_.reason = {Code::CurrentlyBeingDeleted, "it is tainted, and will be checked once more"};
    } else if (!remaining_.empty()) {
      evict();
    } else if (!awaits_replacements()) {
      finish();
    }
  }

 private:
  // The machine is still there, although a termination may have been sent. It is never untainted again.
  void finish_lost_termination() {
    const bool allowed = remaining_.empty() && !context_.objection && !context_.pool_writing;
    if (allowed && memory_.removal_seen_for >= kLostTerminationWait) {
      terminate();
    } else {
      verdict_.reason = {Code::CurrentlyBeingDeleted, "its termination may have been sent"};
      std::string hindrance = context_.objection ? explain(*context_.objection) : "";
      if (!remaining_.empty()) {
        hindrance = fmt::format("pod {}/{} runs there; delete that pod", remaining_.front()->key.ns,
                                remaining_.front()->key.name);
      }
      if (!hindrance.empty()) verdict_.reason.detail += ", and is not sent again while " + hindrance;
    }
  }

  void undo(const Reason& reason) {
    verdict_.reason = reason;
    if (only_pauses(reason) && drain_.unreadable_for <= kLongestUnreadable) return;
    const bool misjudged = reason.code == Code::NotEmpty || reason.code == Code::NoPlaceToMovePods ||
                           reason.code == Code::NeededByPendingPod || reason.code == Code::NeededByForecast ||
                           reason.code == Code::NeededForHeadroom;
    const bool costly =
        reason.code == Code::DrainTimeout || (misjudged && node_.removal->phase == RemovalPhase::Draining);
    // The taint itself can spend a budget, where a workload follows the number of nodes. It would do so every time.
    drain_.failed = costly || reason.code == Code::NoPlaceToMovePods || reason.code == Code::NotEnoughPdb;
    verdict_.operation = UntaintNode{node_.name, node_.uid, costly ? std::optional(world_.wall) : std::nullopt};
  }

  DrainBand band_of(const Pod& pod) const {
    const std::vector<DrainBand>& bands = settings_.drain_priority_config;
    if (bands.empty()) return {0, pool_.own().max_graceful_termination.value_or(settings_.max_graceful_termination)};
    const auto above = std::ranges::upper_bound(bands, pod.shape->priority, {}, &DrainBand::priority);
    return above == bands.begin() ? *above : *std::prev(above);
  }

  Eviction eviction_of(const Pod& pod) const {
    // A grace of 0 would delete the pod's object without waiting for its containers.
    const Duration grace = std::min(pod.shape->termination_grace, std::max<Duration>(band_of(pod).grace, 1s));
    return {pod.key, pod.uid, grace, pod.shape->safe_to_evict};
  }

  // The lowest band first, and this coordinator's own pod last of it.
  std::vector<const Pod*> due_pods(const DrainBand& band) const {
    std::vector<const Pod*> due = remaining_;
    std::erase_if(due, [&](const Pod* pod) { return pod->deleting || band_of(*pod) != band; });
    if (due.size() > 1) std::erase_if(due, [this](const Pod* pod) { return pod->key == world_.own_pod; });
    return due;
  }

  void note_debtors() {
    for (ObjectRef& controller : controllers_on(world_, node_)) {
      if (std::ranges::count(memory_.debtors, controller) == 0) memory_.debtors.push_back(std::move(controller));
    }
    memory_.last_eviction = world_.now;
  }

  // On a node that is not ready no kubelet reports that a pod has stopped, so there it is only waited out.
  const Pod* pod_that_will_not_stop() const {
    const auto stuck = std::ranges::find_if(
        remaining_, [this](const Pod* pod) { return pod->deleting && world_.wall >= pod->deletion_due + kTimeToKill; });
    return stuck == remaining_.end() || node_.ready != Truth::True ? nullptr : *stuck;
  }

  // Until they have come, nothing shows that the room which is meant for them is taken.
  bool awaits_replacements() {
    const std::string shortfall = Shortfalls(world_).among(memory_.debtors);
    drain_.awaited_for = shortfall.empty() ? 0s : drain_.awaited_for + kTickPeriod;
    if (shortfall.empty()) return false;
    verdict_.reason = {Code::CurrentlyBeingDeleted, "it is drained, but " + shortfall};
    if (drain_.awaited_for > settings_.max_pod_eviction_time)
      undo({Code::DrainTimeout, shortfall, 0, settings_.max_pod_eviction_time});
    return true;
  }

  bool daemons_are_stopping() const {
    if (!drain_.daemons_evicted) return false;
    if (world_.now - drain_.last_attempt.value_or(EngineTime{}) < kRetryWhenAllowed)
      return true;  // For the watch to show it.
    return std::ranges::any_of(world_.cluster.load_on(node_.name).pods, [this](const Pod* pod) {
      const bool was_evicted = pod->deleting && pod->deletion_due <= world_.wall + eviction_of(*pod).grace;
      return was_evicted && world_.wall < pod->deletion_due;
    });
  }

  void evict() {
    const DrainBand band =
        band_of(**std::ranges::min_element(remaining_, {}, [](const Pod* pod) { return pod->shape->priority; }));
    const std::vector<const Pod*> due = due_pods(band);
    const int64_t unevicted = std::ranges::count(remaining_, false, &Pod::deleting);
    const bool progress = std::exchange(drain_.unevicted, unevicted) != unevicted;
    drain_.refused_for = progress || due.empty() ? 0s : drain_.refused_for + kTickPeriod;
    note_debtors();

    const std::string& budget = memory_.finding->detail;
    const Pod& first = *(due.empty() ? remaining_ : due).front();
    const std::string hindrance = fmt::format("pod {}/{} {}", first.key.ns, first.key.name,
                                              due.empty() ? "has yet to stop" : "has yet to be evicted");
    verdict_.reason = {Code::Draining, budget.empty() || due.empty() ? hindrance : budget, std::ssize(remaining_)};
    if (const Pod* stuck = pod_that_will_not_stop()) {
      undo({Code::DrainTimeout, fmt::format("pod {}/{} has yet to stop", stuck->key.ns, stuck->key.name), 0,
            eviction_of(*stuck).grace + kTimeToKill});
      return;
    }
    if (drain_.refused_for > settings_.max_pod_eviction_time) {
      undo({Code::DrainTimeout, verdict_.reason.detail, 0, settings_.max_pod_eviction_time});
      return;
    }
    const Duration pause = budget.empty() ? kRetryWhenAllowed : kRetryWhenRefused;
    if (due.empty() || !context_.may_act || (drain_.last_attempt && world_.now - *drain_.last_attempt < pause)) return;
    if (world_.leading) drain_.last_attempt = world_.now;
    if (world_.leading && !drain_.handed_over && should_hand_over()) {
      drain_.handed_over = true;
      verdict_.operation = HandOver{node_.name};
    } else {
      send(due);
    }
  }

  bool should_hand_over() const {
    const Pod* self = world_.own_pod ? world_.cluster.pod(*world_.own_pod) : nullptr;
    if (self == nullptr || self->node != node_.name) return false;
    return std::ranges::any_of(world_.cluster.pods_matching(self->key.ns, {}), [self](const Pod* other) {
      return other->shape->owner == self->shape->owner && other->node != self->node && other->ready == Truth::True &&
             !other->deleting;
    });
  }

  void send(const std::vector<const Pod*>& pods) {
    DrainNode drain{node_.name, node_.uid, world_.wall};
    drain.evictions.reserve(pods.size());
    for (const Pod* pod : pods) drain.evictions.push_back(eviction_of(*pod));
    verdict_.operation = std::move(drain);
  }

  std::vector<const Pod*> daemons_to_evict() const {
    const auto& by_kind = node_.removal->pods.empty() ? settings_.daemonset_eviction_for_empty_nodes
                                                      : settings_.daemonset_eviction_for_occupied_nodes;
    const bool usually =
        pool_.own().daemonset_eviction_for_nodes.value_or(by_kind.value_or(settings_.daemonset_eviction_for_nodes));
    std::vector<const Pod*> daemons;
    for (const Pod* pod : world_.cluster.load_on(node_.name).pods) {
      const bool evictable = pod->shape->is_daemon() && pod->static_hash.empty() && !pod->deleting;
      if (evictable && pod->shape->enable_ds_eviction.value_or(usually)) daemons.push_back(pod);
    }
    return daemons;
  }

  // DaemonSet pods go last, since the others need their network and their logs until they stop.
  void finish() {
    drain_.drained_for += kTickPeriod;
    const std::vector<const Pod*> daemons = drain_.daemons_evicted ? std::vector<const Pod*>{} : daemons_to_evict();
    if (node_.delays_deletion && drain_.drained_for <= settings_.node_deletion_delay_timeout) {
      verdict_.reason = {Code::CurrentlyBeingDeleted, "a delay-deletion annotation holds it"};
    } else if (!daemons.empty() && context_.may_act) {
      verdict_.reason = {Code::Draining, "only DaemonSet pods are left", std::ssize(daemons)};
      drain_.daemons_evicted = world_.leading;
      drain_.last_attempt = world_.now;
      send(daemons);
    } else if (daemons_are_stopping()) {
      verdict_.reason = {Code::CurrentlyBeingDeleted, "it is drained, and its DaemonSet pods are stopping"};
    } else if (context_.pool_writing || !daemons.empty()) {
      verdict_.reason = {Code::CurrentlyBeingDeleted, "it is drained, and waits for another call to end"};
    } else {
      terminate();
    }
  }

  void terminate() {
    drain_.failed = true;  // If the node outlives this, the cloud has refused.
    verdict_.reason = {.code = node_.removal->pods.empty() ? Code::Empty : Code::Underutilized,
                       .span = memory_.unneeded_for};
    if (pool_.is_over_pin()) verdict_.reason = {Code::OverPin, "", pool_.max};
    verdict_.to = pool_.target - 1;
    Intent intent = make_intent(world_, pool_, IntentKind::Remove, verdict_.to);
    intent.node = node_.name;
    intent.instance = instance_of(node_.provider_id);
    verdict_.operation = TerminateNode{pool_.settings->ref, pool_.state.revision, std::move(intent), node_.uid};
  }

  const World& world_;
  const NodeSettings& settings_;
  const PoolView& pool_;
  const Node& node_;
  const DrainContext& context_;
  NodeMemory& memory_;
  DrainMemory& drain_;
  Verdict& verdict_;
  std::vector<const Pod*> remaining_;
};

}  // namespace

void continue_removal(const World& world, const PoolView& pool, const Node& node, const DrainContext& context,
                      NodeMemory& memory, Verdict& verdict) {
  Drainer(world, pool, node, context, memory, verdict).step();
}

}  // namespace tidewater
