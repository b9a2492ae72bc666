# What the engine has learnt of cycles and start times.
# The C++ record of the same name explains each field; docs/history.md has the conventions.
@0xd6b1f3a7c25e4890;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("tidewater::stored");

using import "cluster.capnp".MaybeInt64;
using import "settings.capnp".MaybeFloat64;
using import "settings.capnp".Metric;

struct ProfileDay {
  number @0 :Int64;
  highest @1 :Int64;
  median @2 :Int64;
  bins @3 :Data;
}

struct CycleShift {
  day @0 :Int64;
  bins @1 :Int64;
}

struct Profile {
  days @0 :List(ProfileDay);
  shifts @1 :List(CycleShift);
}

struct Accuracy {
  ofCycle @0 :Float64;
  ofFlat @1 :Float64;
  bins @2 :Int64;
  ofCycleToday @3 :Float64;
  ofFlatToday @4 :Float64;
  lastDayRatio @5 :MaybeFloat64;
}

struct Punctuality {
  onTime @0 :Float64;
  early @1 :Float64;
  late @2 :Float64;
}

struct Forecast {
  metric @0 :Metric;
  minute @1 :Int64;
  minuteSum @2 :Float64;
  minuteSamples @3 :Int64;
  highestMinute @4 :MaybeFloat64;
  profile @5 :Profile;
  daily @6 :Accuracy;
  weekly @7 :Accuracy;
  punctuality @8 :Punctuality;
  cycle @9 :Text;
  trust @10 :Text;
  expected @11 :MaybeInt64;
  outlook @12 :List(Int64);
}

struct MetricForecast {
  forecast @0 :Forecast;
  perPod @1 :Float64;
}

struct LeadTime {
  recent @0 :List(Int64);
  usual @1 :MaybeInt64;
}

struct Foresight {
  metrics @0 :List(MetricForecast);
  podStart @1 :LeadTime;
  podsTimed @2 :Int64;
}

struct Reservation {
  planned @0 :MaybeInt64;
  unmet @1 :Bool;
  nodes @2 :List(Text);
}
