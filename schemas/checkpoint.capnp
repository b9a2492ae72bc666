# The engine's state, and the journal entry that carries it.
# The C++ record of the same name explains each field; docs/history.md has the conventions.
@0xb48d20a4c89891bd;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("tidewater::stored");

using import "cluster.capnp".Group;
using import "cluster.capnp".Int64ByText;
using import "cluster.capnp".Intent;
using import "cluster.capnp".MaybeInt64;
using import "cluster.capnp".Node;
using import "cluster.capnp".NodeTemplate;
using import "cluster.capnp".ObjectKey;
using import "cluster.capnp".ObjectRef;
using import "cluster.capnp".Order;
using import "cluster.capnp".PodShape;
using import "cluster.capnp".Removal;
using import "decision.capnp".Reason;
using import "decision.capnp".Subject;
using import "decision.capnp".TickOutput;
using import "decision.capnp".Verdict;
using import "forecast.capnp".Foresight;
using import "forecast.capnp".LeadTime;
using import "forecast.capnp".Reservation;
using import "settings.capnp".Metric;
using import "settings.capnp".PoolRef;
using import "settings.capnp".Proportional;
using import "settings.capnp".ScalerReport;
using import "settings.capnp".Settings;
using import "storage.capnp".ClaimMemoryByObjectKey;
using import "storage.capnp".HeardGaugesByText;
using import "tick.capnp".ClusterChanges;
using import "tick.capnp".MetricQuery;
using import "tick.capnp".MetricReading;
using import "tick.capnp".NodeUsage;
using import "tick.capnp".Outcome;
using import "tick.capnp".PodMetrics;
using import "tick.capnp".PublishStatus;
using import "tick.capnp".TickInput;

struct HeardUsage {
  at @0 :Int64;
  usage @1 :NodeUsage;
  memoryAt @2 :Int64;
}

struct HeardMetric {
  at @0 :Int64;
  reading @1 :MetricReading;
}

struct PoolMemory {
  ref @0 :PoolRef;
  group @1 :Group;
  error @2 :Text;
  readAt @3 :Int64;
  awaited @4 :Bool;
  outstanding @5 :Int64;
  overdue @6 :Int64;
  lastOrder @7 :Int64;
  intentToken @8 :Text;
  intentSeen @9 :Int64;
  waits @10 :List(Order);
  lastOrderCounted @11 :Int64;
  arrived @12 :Int64;
  lastArrival @13 :Int64;
  newcomers @14 :List(Int64ByText);
  specimen @15 :Specimen;
  ownWrites @16 :List(Intent);
  nodeStart @17 :LeadTime;
}

struct Specimen {
  node @0 :Node;
  promise @1 :NodeTemplate;
  seen @2 :Int64;
  hasRefused @3 :Bool;
}

struct NodeMemory {
  uid @0 :Text;
  unneededFor @1 :Int64;
  removal @2 :Removal;
  removalSeenFor @3 :Int64;
  finding @4 :Reason;
  drain @5 :DrainMemory;
  failedDrains @6 :Int64;
  lastMarked @7 :MaybeInt64;
  debtors @8 :List(ObjectRef);
  lastEviction @9 :Int64;
  surveysMissed @10 :Int64;
}

struct ScalerMemory {
  targetUid @0 :Text;
  recommender @1 :RecommenderMemory;
  highs @2 :Window;
  lows @3 :Window;
  unobserved @4 :Int64;
  lastObservedReplicas @5 :Int64;
  lastEventSeen @6 :Int64;
  writers @7 :WriterMemory;
  lastEventSeenFor @8 :Int64;
}

struct DemandSample {
  at @0 :Int64;
  millicores @1 :Int64;
  whole @2 :Bool;
  pinned @3 :Bool;
  repeated @4 :Bool;
}

struct Demand {
  samples @0 :List(DemandSample);
  meanFrom @1 :Int64;
}

struct WriterMemory {
  lastReplicas @0 :MaybeInt64;
  countBeforeCut @1 :MaybeInt64;
  resets @2 :List(Int64);
  manager @3 :Text;
  setToZeroByOther @4 :Bool;
}

struct DemandByMetric {
  key @0 :Metric;
  value @1 :Demand;
}

struct RecommenderMemory {
  demands @0 :List(DemandByMetric);
  lastBurst @1 :MaybeInt64;
  lastSaturated @2 :MaybeInt64;
  withoutAgentFor @3 :Int64;
  countedNodes @4 :Int64;
  allNodesLost @5 :MaybeInt64;
  lastGood @6 :Proportional;
  foresight @7 :Foresight;
}

struct Recommendation {
  at @0 :Int64;
  replicas @1 :Int64;
  made @2 :Int64;
  standsIn @3 :Bool;
}

struct Window {
  clock @0 :Int64;
  entries @1 :List(Recommendation);
}

struct Flight {
  actionId @0 :UInt64;
  verdict @1 :Verdict;
  outcome @2 :Outcome;
  heldUntil @3 :Int64;
  failures @4 :Int64;
}

struct Standing {
  verdict @0 :Verdict;
  disposition @1 :Text;
  tick @2 :UInt64;
}

struct Reported {
  at @0 :Int64;
  replaced @1 :ScalerReport;
  repeats @2 :Int64;
}

struct HeardUsageByText {
  key @0 :Text;
  value @1 :HeardUsage;
}

struct ScalerMemoryByObjectRef {
  key @0 :ObjectRef;
  value @1 :ScalerMemory;
}

struct PoolMemoryByText {
  key @0 :Text;
  value @1 :PoolMemory;
}

struct NodeMemoryByText {
  key @0 :Text;
  value @1 :NodeMemory;
}

struct FlightBySubject {
  key @0 :Subject;
  value @1 :Flight;
}

struct StandingBySubject {
  key @0 :Subject;
  value @1 :Standing;
}

struct ReportedByObjectRef {
  key @0 :ObjectRef;
  value @1 :Reported;
}

struct HeardMetricByMetricQuery {
  key @0 :MetricQuery;
  value @1 :HeardMetric;
}

struct PodMetricsByObjectKey {
  key @0 :ObjectKey;
  value @1 :PodMetrics;
}

struct Memory {
  tick @0 :UInt64;
  wall @1 :Int64;
  term @2 :UInt64;
  settings @3 :Settings;
  settingsError @4 :Text;
  usage @5 :List(HeardUsageByText);
  scalers @6 :List(ScalerMemoryByObjectRef);
  pools @7 :List(PoolMemoryByText);
  nodes @8 :List(NodeMemoryByText);
  lastActionId @9 :UInt64;
  flights @10 :List(FlightBySubject);
  standings @11 :List(StandingBySubject);
  reported @12 :List(ReportedByObjectRef);
  metrics @13 :List(HeardMetricByMetricQuery);
  podMetrics @14 :List(PodMetricsByObjectKey);
  expectations @15 :List(ExpectationByObjectRef);
  pacing @16 :Pacing;
  lastScan @17 :MaybeInt64;
  published @18 :PublishStatus;
  ownPod @19 :ObjectKey;
  offline @20 :Bool;
  gauges @21 :List(HeardGaugesByText);
  claims @22 :List(ClaimMemoryByObjectKey);
  reservation @23 :Reservation;
}

struct Checkpoint {
  memory @0 :Memory;
  cluster @1 :ClusterChanges;
}

struct JournalEntry {
  checkpoint @0 :Checkpoint;
  build @1 :Text;
  input @2 :TickInput;
  output @3 :TickOutput;
}

struct DrainMemory {
  unevicted @0 :Int64;
  refusedFor @1 :Int64;
  awaitedFor @2 :Int64;
  drainedFor @3 :Int64;
  lastAttempt @4 :MaybeInt64;
  daemonsEvicted @5 :Bool;
  handedOver @6 :Bool;
  failed @7 :Bool;
  unreadableFor @8 :Int64;
}

struct Expectation {
  scaler @0 :Subject;
  shape @1 :PodShape;
  total @2 :Int64;
  added @3 :Int64;
  until @4 :Int64;
}

struct ExpectationByObjectRef {
  key @0 :ObjectRef;
  value @1 :Expectation;
}

struct Pacing {
  coveredPods @0 :Int64;
  promisedNodes @1 :Int64;
  unmadePods @2 :Int64;
  unmadeChanged @3 :Int64;
  batchBegan @4 :MaybeInt64;
}
