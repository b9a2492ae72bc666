# The configuration and the scalers.
# The C++ record of the same name explains each field; docs/history.md has the conventions.
@0xde33e9381cda9f9c;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("tidewater::stored");

using import "cluster.capnp".Freeze;
using import "cluster.capnp".MaybeBool;
using import "cluster.capnp".Int64ByText;
using import "cluster.capnp".MaybeInt64;
using import "cluster.capnp".NodeTemplate;
using import "cluster.capnp".ObjectKey;
using import "cluster.capnp".ObjectRef;
using import "cluster.capnp".Pin;
using import "cluster.capnp".Requirement;
using import "cluster.capnp".TextByText;

struct ReplicaSettings {
  tolerance @0 :Float64;
  downscaleStabilization @1 :Int64;
  cpuInitializationPeriod @2 :Int64;
  initialReadinessDelay @3 :Int64;
  syncPeriod @4 :Int64;
}

struct PoolRef {
  name @0 :Text;
  provider @1 :Text;
  id @2 :Text;
}

struct PoolSettings {
  ref @0 :PoolRef;
  min @1 :Int64;
  max @2 :Int64;
  mode @3 :Text;
  nodeTemplate @4 :NodeTemplate;
  pricePerHour @5 :MaybeFloat64;
  nodeSelector @6 :List(TextByText);
  overrides @7 :PoolOverrides;
  headroom @8 :Headroom;
}

struct Headroom {
  resources @0 :List(Int64ByText);
  share @1 :Float64;
}

struct NodeSettings {
  clusterId @0 :Text;
  coolDownDuration @1 :Int64;
  unneededDuration @2 :Int64;
  scanInterval @3 :Int64;
  nodeDeleteDelayAfterTaint @4 :Int64;
  scaleDownEnabled @5 :Bool;
  maxNodesPerScaleup @6 :Int64;
  pools @7 :List(PoolSettings);
  utilizationThreshold @8 :Float64 = 0.5;
  gpuUtilizationThreshold @9 :Float64 = 0.5;
  expander @10 :List(Text);
  skipNodesWithSystemPods @11 :Bool = true;
  skipNodesWithLocalStorage @12 :Bool;
  daemonsetEvictionForNodes @13 :Bool;
  maxGracefulTermination @14 :Int64 = 14400000;
  minReplicaCount @15 :Int64;
  recycleNodeDeletionEnabled @16 :Bool;
  scaleUpFromZero @17 :Bool = true;
  expendablePodsPriorityCutoff @18 :Int64 = -10;
  newPodScaleUpDelay @19 :Int64;
  bypassedSchedulerNames @20 :List(Text);
  enforceNodeGroupMinSize @21 :Bool;
  forceDs @22 :Bool;
  startupTaint @23 :List(Text);
  statusTaint @24 :List(Text);
  balanceSimilarNodeGroups @25 :Bool;
  memoryDifferenceRatio @26 :Float64 = 0.015;
  maxAllocatableDifferenceRatio @27 :Float64 = 0.05;
  maxFreeDifferenceRatio @28 :Float64 = 0.05;
  balancingIgnoreLabel @29 :List(Text);
  balancingLabel @30 :List(Text);
  maxNodesTotal @31 :Int64;
  coresTotal @32 :Bounds;
  memoryTotal @33 :Bounds;
  gpuTotal @34 :List(BoundsByText);
  maxNodeProvisionTime @35 :Int64 = 900000;
  maxNodeStartupTime @36 :Int64 = 900000;
  okTotalUnreadyCount @37 :Int64 = 3;
  maxTotalUnreadyPercentage @38 :Float64 = 45;
  backoff @39 :BackoffRules;
  forceDeleteUnregisteredNodes @40 :Bool;
  scaleDownUnreadyEnabled @41 :Bool = true;
  scaleDownUnreadyTime @42 :Int64 = 1200000;
  scaleDownDelayAfterDelete @43 :Int64;
  scaleDownDelayAfterFailure @44 :Int64 = 180000;
  scaleDownDelayTypeLocal @45 :Bool;
  ignoreDaemonsetsUtilization @46 :Bool;
  ignoreMirrorPodsUtilization @47 :Bool;
  skipNodesWithCustomControllerPods @48 :Bool = true;
  maxScaleDownParallelism @49 :Int64 = 10;
  maxDrainParallelism @50 :Int64 = 1;
  maxBulkSoftTaintCount @51 :Int64 = 10;
  cordonNodeBeforeTerminating @52 :Bool = true;
  maxPodEvictionTime @53 :Int64 = 120000;
  nodeDeletionDelayTimeout @54 :Int64 = 120000;
  drainPriorityConfig @55 :List(DrainBand);
  daemonsetEvictionForEmptyNodes @56 :MaybeBool;
  daemonsetEvictionForOccupiedNodes @57 :MaybeBool;
  configMapNamespace @58 :Text;
  statusConfigMapName @59 :Text;
  writeStatusConfigmap @60 :Bool = true;
  discovering @61 :Bool;
}

struct Settings {
  mode @0 :Text;
  replicas @1 :ReplicaSettings;
  nodes @2 :NodeSettings;
  driveHpas @3 :Bool;
  volumes @4 :VolumeSettings;
}

struct VolumeSettings {
  mode @0 :Text;
  cooldown @1 :MaybeInt64;
  resizeTime @2 :Int64 = 300000;
}

struct TargetRef {
  group @0 :Text;
  kind @1 :Text;
  name @2 :Text;
}

struct Metric {
  source @0 :Text;
  name @1 :Text;
  targetType @2 :Text;
  target @3 :Int64;
  container @4 :Text;
  selector @5 :Text;
  object @6 :TargetRef;
}

struct RatePolicy {
  type @0 :Text;
  value @1 :Int64;
  period @2 :Int64;
}

struct MaybeFloat64 {
  value @0 :Float64;
}

struct ScalingRules {
  window @0 :MaybeInt64;
  select @1 :Text;
  policies @2 :List(RatePolicy);
  tolerance @3 :MaybeFloat64;
}

struct Behavior {
  up @0 :ScalingRules;
  down @1 :ScalingRules;
}

struct Linear {
  coresPerReplica @0 :Float64;
  nodesPerReplica @1 :Float64;
  min @2 :Int64;
  max @3 :Int64;
  preventSinglePointFailure @4 :Bool;
}

struct Rung {
  threshold @0 :Int64;
  replicas @1 :Int64;
}

struct Ladder {
  cores @0 :List(Rung);
  nodes @1 :List(Rung);
}

struct Proportional {
  linear @0 :Linear;
  ladder @1 :Ladder;
  includeUnschedulableNodes @2 :Bool;
  nodeSelector @3 :List(Requirement);
  configMap @4 :Text;
  invalid @5 :Text;
}

struct ProportionalMap {
  key @0 :ObjectKey;
  settings @1 :Proportional;
  warning @2 :Text;
}

struct ScalerSpec {
  target @0 :TargetRef;
  minReplicas @1 :Int64;
  maxReplicas @2 :Int64;
  metrics @3 :List(Metric);
  behavior @4 :Behavior;
  proportional @5 :Proportional;
  mode @6 :Text;
  warmUp @7 :Int64;
  scaleOnThrottling @8 :Bool;
  forecast @9 :Bool;
  spareReplicas @10 :Int64;
}

struct ScaleEvent {
  time @0 :Int64;
  from @1 :Int64;
  to @2 :Int64;
  targetGeneration @3 :Int64;
  exempt @4 :Bool;
}

struct Condition {
  type @0 :Text;
  status @1 :Bool;
  reason @2 :Text;
  message @3 :Text;
  changed @4 :Int64;
}

struct MetricStatus {
  metric @0 :Metric;
  value @1 :MaybeInt64;
  average @2 :Int64;
}

struct ScalerReport {
  observedGeneration @0 :Int64;
  currentReplicas @1 :Int64;
  desiredReplicas @2 :Int64;
  lastScaleTime @3 :MaybeInt64;
  conditions @4 :List(Condition);
  metrics @5 :List(MetricStatus);
  lastGood @6 :Proportional;
}

struct Scaler {
  ref @0 :ObjectRef;
  uid @1 :Text;
  generation @2 :Int64;
  spec @3 :ScalerSpec;
  invalid @4 :Text;
  events @5 :List(ScaleEvent);
  report @6 :ScalerReport;
  pin @7 :Pin;
  freeze @8 :Freeze;
}

struct PoolOverrides {
  coolDownDuration @0 :MaybeInt64;
  unneededDuration @1 :MaybeInt64;
  utilizationThreshold @2 :MaybeFloat64;
  gpuUtilizationThreshold @3 :MaybeFloat64;
  scaleDownEnabled @4 :MaybeBool;
  skipNodesWithSystemPods @5 :MaybeBool;
  skipNodesWithLocalStorage @6 :MaybeBool;
  daemonsetEvictionForNodes @7 :MaybeBool;
  maxGracefulTermination @8 :MaybeInt64;
  minReplicaCount @9 :MaybeInt64;
  recycleNodeDeletionEnabled @10 :MaybeBool;
  scaleUpFromZero @11 :MaybeBool;
  scaleDownUnreadyTime @12 :MaybeInt64;
  ignoreDaemonsetsUtilization @13 :MaybeBool;
  maxNodeProvisionTime @14 :MaybeInt64;
}

struct Bounds {
  min @0 :Int64;
  max @1 :Int64;
}

struct BoundsByText {
  key @0 :Text;
  value @1 :Bounds;
}

struct BackoffRules {
  initial @0 :Int64 = 300000;
  longest @1 :Int64 = 1800000;
  resetAfter @2 :Int64 = 10800000;
}

struct DrainBand {
  priority @0 :Int64;
  grace @1 :Int64;
}
