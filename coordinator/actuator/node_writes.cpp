// The steps of a node's removal. Each is a compare-and-swap on the Node, after a fresh look at what runs on it.
#include "coordinator/actuator/intents.h"

namespace tidewater {
namespace {

Result<Versioned<Node>> read_node(Fenced& edges, const std::string& name, const std::string& uid) {
  auto node = edges.read(&Cluster::get_node, name);
  if (node && node->object.uid != uid) return fail(ErrorKind::Conflict, "another node now has that name");
  return node;
}

// The kubelet's status writes cause conflicts too, so `write` gets a few tries, each on a fresh read.
Result<> change_node(Fenced& edges, const std::string& name, const std::string& uid,
                     const std::function<Result<>(const Versioned<Node>&)>& write) {
  constexpr int kAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    const auto node = read_node(edges, name, uid);
    if (!node) return fail(node.error());
    Result<> written = write(*node);
    if (written || written.error().kind != ErrorKind::Conflict || attempt == kAttempts) return written;
  }
}

tl::unexpected<Error> moved_on() {
  return fail(ErrorKind::Conflict, "the node's removal has moved on since the decision");
}

bool is_revocable(const Node& node) { return node.removal && node.removal->phase != RemovalPhase::Terminating; }

bool may_go_on(const Node& node, WallTime now) {
  return node.removal && node.has_removal_taint() && !node.scale_down_disabled && !node.freeze.stops(false, now);
}

// These looks go straight to the API server, because the watch may not show a pod that has just been bound.
Result<> check_pods_unchanged(Fenced& edges, const DrainNode& drain, const Removal& removal) {
  const auto pods = edges.read(&Cluster::list_pods_on, drain.node);
  if (!pods) return fail(pods.error());
  for (const Pod& pod : *pods) {
    if (!pod.needs_drain(drain.time) || pod.deleting) continue;
    if (std::ranges::count(removal.pods, pod.uid) == 0) {
      return fail(ErrorKind::Conflict, "pod {}/{} has landed on the node", pod.key.ns, pod.key.name);
    }
    const auto eviction = std::ranges::find(drain.evictions, pod.key, &Eviction::pod);
    if (eviction != drain.evictions.end() && eviction->safe_to_evict != pod.shape->safe_to_evict) {
      return fail(ErrorKind::Conflict, "pod {}/{} has changed its safe-to-evict annotation", pod.key.ns, pod.key.name);
    }
  }
  return {};
}

Result<Versioned<Node>> read_drained_node(Fenced& edges, const TerminateNode& terminate) {
  const Intent& intent = terminate.intent;
  auto fresh = read_node(edges, intent.node, terminate.node_uid);
  if (!fresh) return fresh;
  const Node& node = fresh->object;
  if (!may_go_on(node, intent.time) || instance_of(node.provider_id) != intent.instance) {
    return fail(ErrorKind::Conflict, "the node has changed since the decision");
  }
  const auto pods = edges.read(&Cluster::list_pods_on, intent.node);
  if (!pods) return fail(pods.error());
  for (const Pod& pod : *pods) {
    if (!pod.needs_drain(intent.time)) continue;
    return fail(ErrorKind::Conflict, "pod {}/{} has landed on the node", pod.key.ns, pod.key.name);
  }
  return fresh;
}

Removal in_phase(Removal removal, RemovalPhase phase, WallTime time) {
  removal.phase = phase;
  removal.time = time;
  return removal;
}

Result<> terminate_machine(Fenced& edges, const TerminateNode& terminate, PoolState& state) {
  const Intent& intent = terminate.intent;
  if (state.freeze.stops(false, intent.time)) return fail(ErrorKind::Conflict, "the pool has been frozen");
  const auto group = read_unchanged_group(edges, terminate.pool, intent);
  if (!group) return fail(group.error());
  if (!group->keeps(intent.instance)) return fail(ErrorKind::Conflict, "{} has left the pool", intent.instance);
  const auto node = read_drained_node(edges, terminate);
  if (!node) return fail(node.error());

  // By the version that was checked, so this and a new leader's untaint cannot both succeed.
  const Result<> marked = edges.write_at_once(&Cluster::put_removal, intent.node, node->version,
                                              in_phase(*node->object.removal, RemovalPhase::Terminating, intent.time));
  if (!marked) return not_begun(marked.error());

  Result<> removed = edges.write(&Cloud::remove, terminate.pool, intent.instance, intent.token);
  const bool refused = !removed && removed.error().kind != ErrorKind::OutcomeUnknown;
  if (refused && is_revocable(node->object)) {  // No termination was ever sent.
    // If the cloud may well take it in a moment, the drain is not thrown away.
    const ErrorKind kind = removed.error().kind;
    const bool only_busy =
        kind == ErrorKind::Throttled || kind == ErrorKind::Conflict || kind == ErrorKind::Unavailable;
    if (!only_busy) state.last_scale_in_failure = intent.time;
    std::ignore = change_node(edges, intent.node, terminate.node_uid, [&](const Versioned<Node>& fresh) {
      return edges.write(&Cluster::put_removal, intent.node, fresh.version,
                         only_busy ? node->object.removal : std::nullopt);
    });
  }
  return removed;
}

Result<> note_failed_removal(Fenced& edges, const std::string& pool, WallTime time) {
  auto state = edges.read(&Cluster::get_pool_state, pool);
  if (!state) return fail(state.error());
  state->object.last_scale_in_failure = time;
  return write_state(edges, *state);
}

}  // namespace

Result<> perform(Fenced& edges, const MarkCandidate& mark) {
  return change_node(edges, mark.node, mark.node_uid, [&](const Versioned<Node>& node) {
    return edges.write(&Cluster::put_candidacy, mark.node, node.version, mark.since);
  });
}

Result<> perform(Fenced& edges, const TaintNode& taint) {
  return change_node(edges, taint.node, taint.node_uid, [&](const Versioned<Node>& node) -> Result<> {
    if (node.object.removal) return moved_on();
    // Somebody else's cordon must outlive an undone removal.
    const Removal removal{RemovalPhase::Tainted, taint.time, taint.pool, taint.pods,
                          taint.cordon && !node.object.cordoned};
    return edges.write(&Cluster::put_removal, taint.node, node.version, removal);
  });
}

Result<> perform(Fenced& edges, const UntaintNode& untaint) {
  std::string pool;
  Result<> undone = change_node(edges, untaint.node, untaint.node_uid, [&](const Versioned<Node>& node) -> Result<> {
    if (!is_revocable(node.object)) return moved_on();
    pool = node.object.removal->pool;
    return edges.write(&Cluster::put_removal, untaint.node, node.version, std::nullopt);
  });
  if (undone && untaint.failed_at && !pool.empty()) std::ignore = note_failed_removal(edges, pool, *untaint.failed_at);
  return undone;
}

Result<> perform(Fenced& edges, const DrainNode& drain) {
  const Result<> begun = change_node(edges, drain.node, drain.node_uid, [&](const Versioned<Node>& node) -> Result<> {
    if (!may_go_on(node.object, drain.time) || !is_revocable(node.object)) return moved_on();
    const Removal& removal = *node.object.removal;
    Result<> unchanged = check_pods_unchanged(edges, drain, removal);
    if (!unchanged || removal.phase == RemovalPhase::Draining) return unchanged;
    return edges.write(&Cluster::put_removal, drain.node, node.version,
                       in_phase(removal, RemovalPhase::Draining, drain.time));
  });
  if (!begun) return not_begun(begun.error());

  Result<> outcome;
  for (const Eviction& eviction : drain.evictions) {
    const Result<> evicted = edges.write(&Cluster::evict, eviction);
    if (evicted || !outcome) continue;
    // The pod has gone, another has its name, or its budget says "not yet".
    const ErrorKind kind = evicted.error().kind;
    if (kind == ErrorKind::NotFound || kind == ErrorKind::Conflict || kind == ErrorKind::Throttled) continue;
    outcome = fail(kind, "pod {}/{}: {}", eviction.pod.ns, eviction.pod.name, evicted.error().message);
  }
  return outcome;
}

Result<> perform(Fenced& edges, const HandOver& /*hand_over*/) { return edges.write(&Cluster::step_down); }

Result<> perform(Fenced& edges, const TerminateNode& terminate) {
  auto state = open_intent(edges, terminate.pool, terminate.state_revision, terminate.intent);
  if (!state) return fail(state.error());
  return conclude(edges, *state, terminate_machine(edges, terminate, state->object));
}

Result<> perform(Fenced& edges, const DeleteNode& deletion) {
  Result<> deleted = edges.write(&Cluster::delete_node, deletion.node, deletion.node_uid);
  return !deleted && deleted.error().kind == ErrorKind::NotFound ? Result<>{} : deleted;
}

}  // namespace tidewater
