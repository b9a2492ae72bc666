// A WorkloadScaler, or an HPA, after defaults and validation.
#pragma once

#include "coordinator/model/freeze.h"
#include "coordinator/model/objects.h"
#include "coordinator/model/settings.h"

namespace tidewater {

struct TargetRef {
  std::string group;  // "apps" of "apps/v1".
  std::string kind;
  std::string name;
  TIDEWATER_RECORD(TargetRef, group, kind, name);
};

TIDEWATER_ENUM(MetricSource, Resource, ContainerResource, Pods, Object, External)
TIDEWATER_ENUM(TargetType, Utilization, AverageValue, Value)

struct Metric {
  MetricSource source = MetricSource::Resource;
  std::string name = "cpu";
  TargetType target_type = TargetType::Utilization;
  int64_t target = 80;    // Percent of the request, or else thousandths (of a byte, for memory).
  std::string container;  // For ContainerResource.
  std::string selector;   // For Pods, Object and External: on the metric's labels, in kubectl's syntax.
  TargetRef object;       // For Object.
  TIDEWATER_RECORD(Metric, source, name, target_type, target, container, selector, object);

  bool of_resource() const { return source == MetricSource::Resource || source == MetricSource::ContainerResource; }
  bool of_cpu() const { return of_resource() && name == "cpu"; }
  bool per_pod() const { return of_resource() || source == MetricSource::Pods; }
  // Whether its total stays the same when pods come and go. That of memory grows with them, and a Value has none.
  bool measures_demand() const { return of_resource() ? of_cpu() : target_type == TargetType::AverageValue; }
};

TIDEWATER_ENUM(PolicyType, Pods, Percent)
TIDEWATER_ENUM(PolicySelect, Max, Min, Disabled)

struct RatePolicy {
  PolicyType type = PolicyType::Pods;
  int64_t value = 0;
  Duration period{};
  TIDEWATER_RECORD(RatePolicy, type, value, period);
};

// One direction of `behavior`. What is absent or empty takes the HPA's default.
struct ScalingRules {
  std::optional<Duration> window;
  PolicySelect select = PolicySelect::Max;
  std::vector<RatePolicy> policies;
  std::optional<double> tolerance;
  TIDEWATER_RECORD(ScalingRules, window, select, policies, tolerance);
};

struct Behavior {
  ScalingRules up;
  ScalingRules down;
  TIDEWATER_RECORD(Behavior, up, down);
};

struct Linear {
  double cores_per_replica = 0;  // 0: not used.
  double nodes_per_replica = 0;
  int64_t min = 1;
  int64_t max = 0;  // 0: no limit.
  bool prevent_single_point_failure = false;
  TIDEWATER_RECORD(Linear, cores_per_replica, nodes_per_replica, min, max, prevent_single_point_failure);
};

struct Rung {
  int64_t threshold = 0;
  int64_t replicas = 0;
  TIDEWATER_RECORD(Rung, threshold, replicas);
};

// Each list is sorted by threshold.
struct Ladder {
  std::vector<Rung> cores;
  std::vector<Rung> nodes;
  TIDEWATER_RECORD(Ladder, cores, nodes);
};

// Exactly one of `linear`, `ladder`, `config_map` and `invalid` is set.
struct Proportional {
  std::optional<Linear> linear;
  std::optional<Ladder> ladder;
  bool include_unschedulable_nodes = false;
  Selector node_selector;
  std::string config_map;  // In the scaler's namespace.
  std::string invalid;     // Names the field and the fix. The last good settings then stay in force.
  TIDEWATER_RECORD(Proportional, linear, ladder, include_unschedulable_nodes, node_selector, config_map, invalid);
};

// A cluster-proportional-autoscaler's ConfigMap. One that is missing or cannot be read has `settings.invalid`.
struct ProportionalMap {
  ObjectKey key;
  Proportional settings;
  std::string warning;  // About names that stock would ignore beside valid ones.
  TIDEWATER_RECORD(ProportionalMap, key, settings, warning);
};

inline constexpr int64_t kMostReplicas = INT32_MAX;

struct ScalerSpec {
  TargetRef target;
  int64_t min_replicas = 1;
  int64_t max_replicas = kMostReplicas;
  std::vector<Metric> metrics;  // Empty only with `proportional`.
  std::optional<Behavior> behavior;
  std::optional<Proportional> proportional;
  Mode mode = Mode::Active;
  Duration warm_up{};
  bool scale_on_throttling = false;
  bool forecast = false;
  int64_t spare_replicas = 0;
  TIDEWATER_RECORD(ScalerSpec, target, min_replicas, max_replicas, metrics, behavior, proportional, mode, warm_up,
                   scale_on_throttling, forecast, spare_replicas);
};

// Written to the scaler's status just before the write to its target. That write happened, as far as rate policies
// care, once the target's generation has passed `target_generation`.
struct ScaleEvent {
  WallTime time{};
  int64_t from = 0;
  int64_t to = 0;
  int64_t target_generation = 0;
  bool exempt = false;  // From rate policies: it follows a pin, or undoes another writer's cut.
  TIDEWATER_RECORD(ScaleEvent, time, from, to, target_generation, exempt);
};

struct Condition {
  std::string type;
  bool status = false;
  std::string reason;
  std::string message;
  WallTime changed{};  // Whole seconds.
  TIDEWATER_RECORD(Condition, type, status, reason, message, changed);
};

// An entry of `status.currentMetrics`, which has one for each of the spec's metrics, in order.
struct MetricStatus {
  Metric metric;
  std::optional<int64_t> value;  // In the unit of the metric's target. Absent if the metric failed.
  int64_t average = 0;           // Beside a utilization: thousandths for each pod.
  TIDEWATER_RECORD(MetricStatus, metric, value, average);
};

// A scaler's status, apart from its scale events.
struct ScalerReport {
  int64_t observed_generation = 0;
  int64_t current_replicas = 0;
  int64_t desired_replicas = 0;
  std::optional<WallTime> last_scale_time;  // Whole seconds.
  std::vector<Condition> conditions;
  std::vector<MetricStatus> metrics;
  std::optional<Proportional> last_good;  // With `linear` or `ladder`.
  TIDEWATER_RECORD(ScalerReport, observed_generation, current_replicas, desired_replicas, last_scale_time, conditions,
                   metrics, last_good);
};

struct Scaler {
  ObjectRef ref;
  std::string uid;
  int64_t generation = 0;
  ScalerSpec spec;
  std::string
      invalid;  // Why the spec is refused, naming the field. Of the spec, only `target` and `mode` are set then.
  std::vector<ScaleEvent> events;
  ScalerReport report;
  std::optional<Pin> pin;
  Freeze freeze;
  TIDEWATER_RECORD(Scaler, ref, uid, generation, spec, invalid, events, report, pin, freeze);
};

// It is always in the scaler's own namespace.
ObjectRef target_of(const Scaler& scaler);

}  // namespace tidewater
