# What the engine concludes.
# The C++ record of the same name explains each field; docs/history.md has the conventions.
@0xbc07566cc49587bf;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("tidewater::stored");

using import "cluster.capnp".MaybeInt64;
using import "cluster.capnp".ObjectKey;
using import "settings.capnp".Metric;
using import "storage.capnp".VolumeFacts;
using import "tick.capnp".Action;
using import "tick.capnp".Operation;

struct Subject {
  kind @0 :Text;
  key @1 :ObjectKey;
}

struct FormulaFacts {
  pods @0 :MaybeInt64;
  value @1 :Int64;
  tolerated @2 :Bool;
  usage @3 :Int64;
  request @4 :Int64;
  spare @5 :Int64;
  needed @6 :Int64;
}

struct ForecastFacts {
  trust @0 :Text;
  cycle @1 :Text;
  errorPercent @2 :Int64;
  scored @3 :Int64;
  podStart @4 :MaybeInt64;
  horizon @5 :Int64;
  demand @6 :Int64;
  replicas @7 :Int64;
}

struct MetricFacts {
  metric @0 :Metric;
  value @1 :Int64;
  averagedOver @2 :Int64;
  burst @3 :Bool;
  countedPods @4 :Int64;
  missingPods @5 :Int64;
  unreadyPods @6 :Int64;
  replicas @7 :Int64;
  average @8 :Int64;
  error @9 :Text;
  formula @10 :FormulaFacts;
  forecast @11 :ForecastFacts;
}

struct SizeFacts {
  nodes @0 :Int64;
  cores @1 :Int64;
  replicas @2 :Int64;
}

struct Warning {
  code @0 :Text;
  detail @1 :Text;
}

struct WindowFacts {
  scaleUp @0 :Bool;
  length @1 :Int64;
  replicas @2 :Int64;
  made @3 :Int64;
  standsIn @4 :Bool;
  lasts @5 :Int64;
}

struct KeyChange {
  key @0 :Text;
  from @1 :Text;
  to @2 :Text;
}

struct Reason {
  code @0 :Text;
  detail @1 :Text;
  count @2 :Int64;
  span @3 :Int64;
  metrics @4 :List(MetricFacts);
  size @5 :SizeFacts;
  warnings @6 :List(Warning);
  window @7 :WindowFacts;
  changes @8 :List(KeyChange);
  volume @9 :VolumeFacts;
}

struct Verdict {
  subject @0 :Subject;
  reason @1 :Reason;
  from @2 :Int64;
  to @3 :Int64;
  operation @4 :Operation;
}

struct Decision {
  tick @0 :UInt64;
  wall @1 :Int64;
  verdict @2 :Verdict;
  disposition @3 :Text;
  actionId @4 :UInt64;
  ending @5 :Text;
}

struct TickOutput {
  decisions @0 :List(Decision);
  actions @1 :List(Action);
}
