// What the engine concluded about a subject, with its reasons as data. explain.h puts them into words.
#pragma once

#include "coordinator/model/action.h"
#include "coordinator/model/slow_usage.h"

namespace tidewater {

TIDEWATER_ENUM(SubjectKind, Coordinator, Workload, Hpa, Pool, Node, Pod, Pvc)

struct Subject {
  SubjectKind kind = SubjectKind::Coordinator;
  ObjectKey key;  // A workload goes by the name of its scaler.
  TIDEWATER_RECORD(Subject, kind, key);
};

inline Subject subject_of(const ObjectRef& scaler) {
  return {scaler.kind == Kind::WorkloadScaler ? SubjectKind::Workload : SubjectKind::Hpa, scaler.key};
}

// Users match on these names. docs/cli.md lists them.
TIDEWATER_ENUM(Code,
               // The coordinator
               Started, BecameLeader, LostLeadership, SettingsChanged, SettingsRejected, Gap, NotRecorded,
               // What others did
               ChangedByOther, ScalerAdded, ScalerRemoved, SpecChanged, PinSet, PinLifted, FreezeSet, FreezeLifted,
               // Any subject
               Syncing, OtherAutoscaler, Frozen, ActionEnded,
               // Workloads
               AboveTarget, BelowTarget, WithinTolerance, ClusterSize, ScaleUpStabilized, ScaleDownStabilized,
               ScaleUpLimit, ScaleDownLimit, TooManyReplicas, TooFewReplicas, Settling, NoSamples, MissingRequest,
               AgentSilent, NoCountedNodes, ScalingDisabled, TargetNotFound, InvalidSpec, FailedMetric,
               InvalidProportional, Pinned, Restoring, OtherWriter, Forecast,
               // Only as warnings
               Saturated, UnreachableTarget, IgnoredSetting,
               // Pools
               PendingPods, Steady, AtLimit, NodesUpcoming, ProvisionTimeout, PoolUnreadable, PoolRefused, Backoff,
               IntentOpen, BelowMinimum, LaunchFailed, Unregistered, PoolUnhealthy, ClusterUnhealthy, ForecastPods,
               Headroom, HeadroomShort,
               // Nodes
               Empty, NotEmpty, NeededByPendingPod, NotReady, ScaleDownDisabled, ScaleDownDisabledAnnotation,
               NotUnneededLongEnough, Cooldown, NodeGroupMinSizeReached, CurrentlyBeingDeleted, TaintRemoved,
               NotAutoscaled, Underutilized, NotUnderutilized, NoPlaceToMovePods, NotUnreadyLongEnough,
               ScaleDownUnreadyDisabled, MinimalResourceLimitExceeded, AwaitingTurn, Draining, DrainTimeout,
               ControllerNotFound, MinReplicasReached, NotReplicated, UnmovableKubeSystemPod, NotSafeToEvictAnnotation,
               LocalStorageRequested, NotEnoughPdb, MultiplePdbs, OverPin, Protected, NotExamined, NeededByForecast,
               NeededForHeadroom,
               // Pods
               FitsNoPool, FitsExistingNode, UnsupportedConstraint, NodeOrdered, AwaitingPlan, NoScaleOut, Scheduled,
               // Claims; the last only as a warning
               LowSpace, LowInodes, FillingFast, HasRoom, NotOptedIn, Unmounted, AwaitingSample, Unmeasured, Resizing,
               ResizeOverdue, ResizeFailed, ResizeCooldown, CannotExpand, QuotaReached, CeilingReached,
               FullWithinCooldown)

// Whether a decision of this code is a verdict on its subject, and not a note of something that happened.
constexpr bool is_verdict(Code code) { return code >= Code::Syncing && code != Code::ActionEnded; }

// What went into a metric's formula, which is `pods` times `value` over the target.
struct FormulaFacts {
  std::optional<int64_t> pods;  // Absent where `value` is a total.
  int64_t value = 0;            // After what is assumed of missing and starting pods.
  bool tolerated = false;       // It is too near the target to move the count, or those pods took it across.
  int64_t usage = 0;            // This and the next of the counted pods together, in thousandths.
  int64_t request = 0;
  int64_t spare = 0;   // Replicas.
  int64_t needed = 0;  // With spare ones: the formula's product, in thousandths of a pod.
  TIDEWATER_RECORD(FormulaFacts, pods, value, tolerated, usage, request, spare, needed);
};

TIDEWATER_ENUM(Cycle, Daily, Weekly)
TIDEWATER_ENUM(Trust, Learning, Untrusted, Trusted)

struct ForecastFacts {
  Trust trust = Trust::Learning;
  Cycle cycle = Cycle::Daily;
  int64_t error_percent = 0;  // Of a flat forecast's. Not while it is learning.
  Duration scored{};          // For how long it has been compared with the demand.
  std::optional<Duration> pod_start;
  Duration horizon{};
  int64_t demand = 0;    // The most within the horizon, in thousandths. This and the next are 0 unless it is trusted.
  int64_t replicas = 0;  // The floor.
  TIDEWATER_RECORD(ForecastFacts, trust, cycle, error_percent, scored, pod_start, horizon, demand, replicas);
};

struct MetricFacts {
  Metric metric;
  int64_t value = 0;  // In the unit of the metric's target, over the counted pods.
  Duration averaged_over{};
  bool burst = false;
  int64_t counted_pods = 0;
  int64_t missing_pods = 0;
  int64_t unready_pods = 0;
  int64_t replicas = 0;  // What this metric calls for.
  int64_t average = 0;   // Beside a utilization: thousandths for each pod.
  std::string error;     // Why it cannot be computed. Only `metric` and `forecast` are set then.
  std::optional<FormulaFacts> formula;
  std::optional<ForecastFacts> forecast;
  TIDEWATER_RECORD(MetricFacts, metric, value, averaged_over, burst, counted_pods, missing_pods, unready_pods, replicas,
                   average, error, formula, forecast);
};

struct SizeFacts {
  int64_t nodes = 0;
  int64_t cores = 0;
  int64_t replicas = 0;  // What that size calls for.
  TIDEWATER_RECORD(SizeFacts, nodes, cores, replicas);
};

struct VolumeFacts {
  FilesystemUsage filesystem;
  std::optional<int64_t> bytes_per_hour;  // Absent until it has been watched for long enough.
  std::optional<Duration> until_full;     // Absent if that is over a year away.
  bool inodes_first = false;              // It is the inodes that run out then.
  int64_t limit_bytes = 0;
  TIDEWATER_RECORD(VolumeFacts, filesystem, bytes_per_hour, until_full, inodes_first, limit_bytes);
};

// Something that is worth knowing, whatever settled the count.
struct Warning {
  Code code = Code::Saturated;
  std::string detail;
  TIDEWATER_RECORD(Warning, code, detail);
};

// The recommendation by which a stabilization window holds the count. Of several, it is the last to leave the window.
struct WindowFacts {
  bool scale_up = false;
  Duration length{};
  int64_t replicas = 0;
  WallTime made{};         // The last time. The zero time if an older build made it.
  bool stands_in = false;  // It is the count itself, in place of recommendations that this replica did not see.
  Duration lasts{};
  TIDEWATER_RECORD(WindowFacts, scale_up, length, replicas, made, stands_in, lasts);
};

// Of a setting. An empty value is one that is not set.
struct KeyChange {
  std::string key;
  std::string from;
  std::string to;
  TIDEWATER_RECORD(KeyChange, key, from, to);
};

struct Reason {
  Code code = Code::Syncing;
  std::string detail;  // A name or an error, as the code needs.
  int64_t count = 0;   // Of pods, nodes, replicas or bytes, as the code needs.
  Duration span{};     // How long it has been so, or how long it will last, as the code needs.
  std::vector<MetricFacts> metrics;
  std::optional<SizeFacts> size;
  std::vector<Warning> warnings;
  std::optional<WindowFacts> window;
  std::vector<KeyChange> changes;
  std::optional<VolumeFacts> volume;
  TIDEWATER_RECORD(Reason, code, detail, count, span, metrics, size, warnings, window, changes, volume);

  // The highest of its metrics'.
  int64_t forecast_floor() const {
    int64_t floor = 0;
    for (const MetricFacts& facts : metrics) floor = std::max(floor, facts.forecast ? facts.forecast->replicas : 0);
    return floor;
  }
};

struct Verdict {
  Subject subject;
  Reason reason;
  int64_t from = 0;  // Replicas of a workload, or bytes of a claim; otherwise the size of the pool.
  int64_t to = 0;
  std::optional<Operation> operation;
  TIDEWATER_RECORD(Verdict, subject, reason, from, to, operation);
};

TIDEWATER_ENUM(Disposition,
               Noted,     // There was nothing to do.
               Acted,     // It went to the actuator.
               Observed,  // It would have, in active mode.
               Standby)   // It would have, on the leader.

// Made for each action, each outcome, each change of reason and each thing that others did.
struct Decision {
  uint64_t tick = 0;
  WallTime wall{};
  Verdict verdict;
  Disposition disposition = Disposition::Noted;
  uint64_t action_id = 0;
  std::optional<Ending> ending;  // With Code::ActionEnded: how the action of that id ended.
  TIDEWATER_RECORD(Decision, tick, wall, verdict, disposition, action_id, ending);
};

struct TickOutput {
  std::vector<Decision> decisions;
  std::vector<Action> actions;
  TIDEWATER_RECORD(TickOutput, decisions, actions);
};

}  // namespace tidewater
