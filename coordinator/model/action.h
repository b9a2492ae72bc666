// What the engine asks the actuator to do, and how that ended. Each operation names the state that the decision
// rested on, and the actuator refuses it if a fresh read shows another.
#pragma once

#include <variant>

#include "coordinator/model/pool_report.h"
#include "coordinator/model/scaler.h"
#include "coordinator/model/storage.h"

namespace tidewater {

struct ScaleWorkload {
  ObjectRef scaler;
  std::string scaler_uid;
  int64_t scaler_generation = 0;
  std::vector<ScaleEvent> events_seen;
  std::vector<ScaleEvent> events_kept;  // Those of `events_seen` that a policy may still need.
  ObjectRef target;
  std::string target_uid;
  ScaleEvent change;
  TIDEWATER_RECORD(ScaleWorkload, scaler, scaler_uid, scaler_generation, events_seen, events_kept, target, target_uid,
                   change);

  bool rises() const { return change.to > change.from; }
};

struct ReportStatus {
  ObjectRef scaler;
  std::string scaler_uid;
  ScalerReport report;
  TIDEWATER_RECORD(ReportStatus, scaler, scaler_uid, report);
};

// A Kubernetes Event on a scaler, a pod, a node, a claim or a ConfigMap.
struct PostEvent {
  ObjectRef object;
  std::string object_uid;  // Empty if it is not known.
  bool warning = false;
  std::string reason;
  std::string message;
  WallTime time{};
  TIDEWATER_RECORD(PostEvent, object, object_uid, warning, reason, message, time);
};

struct GrowPool {
  PoolRef pool;
  int64_t state_revision = 0;
  Intent intent;
  BackoffRules backoff;
  std::vector<PostEvent> events;  // To post once the cloud has taken the order.
  TIDEWATER_RECORD(GrowPool, pool, state_revision, intent, backoff, events);
};

// Backs a pool off because nodes did not come, and gives up their slots. With none to give up, `to` equals `from`.
struct AbandonOrder {
  PoolRef pool;
  int64_t state_revision = 0;
  Intent intent;
  BackoffRules backoff;
  GrowthFault fault = GrowthFault::Timeout;
  std::string error;  // Empty if the pool has been backed off for these nodes already.
  TIDEWATER_RECORD(AbandonOrder, pool, state_revision, intent, backoff, fault, error);
};

// Deletes a machine that we ordered, and that never became a Node.
struct DiscardMachine {
  PoolRef pool;
  int64_t state_revision = 0;
  Intent intent;
  TIDEWATER_RECORD(DiscardMachine, pool, state_revision, intent);
};

// Puts the candidate taint on, or without `since` takes it off.
struct MarkCandidate {
  std::string node;
  std::string node_uid;
  std::optional<WallTime> since;
  TIDEWATER_RECORD(MarkCandidate, node, node_uid, since);
};

struct TaintNode {
  std::string node;
  std::string node_uid;
  WallTime time{};
  std::string pool;
  std::vector<std::string> pods;  // As in Removal.
  bool cordon = false;
  TIDEWATER_RECORD(TaintNode, node, node_uid, time, pool, pods, cordon);
};

struct Eviction {
  ObjectKey pod;
  std::string uid;
  Duration grace{};
  std::optional<bool> safe_to_evict;  // As the decision saw it.
  TIDEWATER_RECORD(Eviction, pod, uid, grace, safe_to_evict);
};

// Asks once for each eviction. A disruption budget's refusal is no failure: the engine asks again.
struct DrainNode {
  std::string node;
  std::string node_uid;
  WallTime time{};
  std::vector<Eviction> evictions;
  TIDEWATER_RECORD(DrainNode, node, node_uid, time, evictions);
};

// The leader gives its lease to a standby, because it is about to be evicted.
struct HandOver {
  std::string node;
  TIDEWATER_RECORD(HandOver, node);
};

struct UntaintNode {
  std::string node;
  std::string node_uid;
  std::optional<WallTime> failed_at;  // Set if the removal failed, which starts its pool's cool-down.
  TIDEWATER_RECORD(UntaintNode, node, node_uid, failed_at);
};

// Deletes the Node object of a machine that has gone.
struct DeleteNode {
  std::string node;
  std::string node_uid;
  TIDEWATER_RECORD(DeleteNode, node, node_uid);
};

// Writes the cluster-autoscaler's status ConfigMap.
struct PublishStatus {
  ObjectKey config_map;
  WallTime time{};
  GroupReport cluster;
  std::vector<GroupReport> pools;
  TIDEWATER_RECORD(PublishStatus, config_map, time, cluster, pools);
};

struct TerminateNode {
  PoolRef pool;
  int64_t state_revision = 0;
  Intent intent;
  std::string node_uid;
  TIDEWATER_RECORD(TerminateNode, pool, state_revision, intent, node_uid);
};

// Reads the cloud to learn what became of an open intent, and closes it.
struct ResolveIntent {
  PoolRef pool;
  int64_t state_revision = 0;
  Intent intent;
  bool overdue = false;  // The write can no longer be under way, so not seeing it means that it was lost.
  TIDEWATER_RECORD(ResolveIntent, pool, state_revision, intent, overdue);
};

struct GrowClaim {
  Claim claim;  // As the decision saw it.
  int64_t to_bytes = 0;
  int64_t filesystem_bytes = 0;
  WallTime time{};
  int64_t inodes = 0;
  TIDEWATER_RECORD(GrowClaim, claim, to_bytes, filesystem_bytes, time, inodes);

  ResizeState record() const {
    return {.last = time,
            .from_bytes = filesystem_bytes,
            .from_inodes = inodes,
            .by_bytes = to_bytes - claim.capacity_bytes};
  }
};

using Operation = std::variant<ScaleWorkload, ReportStatus, GrowPool, TaintNode, UntaintNode, TerminateNode,
                               ResolveIntent, PostEvent, AbandonOrder, DiscardMachine, MarkCandidate, DrainNode,
                               HandOver, DeleteNode, PublishStatus, GrowClaim>;

std::string_view name_of(const Operation& operation);

// Status and events: nothing rests on when they are written.
inline bool only_informs(const Operation& operation) {
  return std::holds_alternative<ReportStatus>(operation) || std::holds_alternative<PostEvent>(operation) ||
         std::holds_alternative<PublishStatus>(operation);
}

struct Action {
  uint64_t id = 0;    // 0 if it is not to be carried out.
  uint64_t term = 0;  // The spell of leadership in which it was decided.
  Operation operation;
  TIDEWATER_RECORD(Action, id, term, operation);
};

TIDEWATER_ENUM(Ending,
               Done,      // It was applied.
               Conflict,  // Not applied: things are no longer as the decision saw them.
               Failed,    // Not applied: it was refused, or could not be sent.
               Unknown,   // It may have been applied.
               Fenced)    // Not applied: the lease was gone.

// The detail of a Conflict that came of our own queue, and so calls for no pause before the next attempt.
inline constexpr const char* kWaitedTooLong = "it has waited too long, and is decided afresh";

struct Outcome {
  uint64_t action_id = 0;
  Ending ending = Ending::Done;
  std::string detail;
  TIDEWATER_RECORD(Outcome, action_id, ending, detail);
};

}  // namespace tidewater
