// All that the engine carries from tick to tick, apart from the cluster's objects.
#pragma once

#include "coordinator/policy/nodes/anticipation.h"
#include "coordinator/policy/nodes/node_memory.h"
#include "coordinator/policy/nodes/pacing.h"
#include "coordinator/policy/nodes/reservation.h"
#include "coordinator/policy/replicas/decide.h"
#include "coordinator/policy/volumes/claim_memory.h"

namespace tidewater {

// An action, from the decision until its subject is free again.
struct Flight {
  uint64_t action_id = 0;
  Verdict verdict;
  std::optional<Outcome> outcome;
  EngineTime held_until{};
  int64_t failures = 0;  // In a row, this one included.
  TIDEWATER_RECORD(Flight, action_id, verdict, outcome, held_until, failures);
};

// The latest verdict on a subject.
struct Standing {
  Verdict verdict;
  Disposition disposition = Disposition::Noted;
  uint64_t tick = 0;
  TIDEWATER_RECORD(Standing, verdict, disposition, tick);
};

// The last write of a scaler's status.
struct Reported {
  EngineTime at{};
  ScalerReport replaced;
  int64_t repeats = 0;  // Of a write that never showed.
  TIDEWATER_RECORD(Reported, at, replaced, repeats);
};

struct Memory {
  uint64_t tick = 0;
  WallTime wall{};
  uint64_t term = 0;
  Settings settings;
  std::string settings_error;
  std::map<std::string, HeardUsage> usage;
  std::map<ObjectRef, ScalerMemory> scalers;
  std::map<std::string, PoolMemory> pools;
  std::map<std::string, NodeMemory> nodes;
  uint64_t last_action_id = 0;
  std::map<Subject, Flight> flights;
  std::map<Subject, Standing> standings;
  std::map<ObjectRef, Reported> reported;
  std::map<MetricQuery, HeardMetric> metrics;  // Its keys are what the adapters should be asked.
  std::map<ObjectKey, PodMetrics> pod_metrics;
  Expectations expectations;
  Pacing pacing;
  std::optional<EngineTime> last_scan;
  std::optional<PublishStatus> published;
  std::optional<ObjectKey> own_pod;
  bool offline = false;
  std::map<std::string, HeardGauges> gauges;  // By node; fresh ones only.
  std::map<ObjectKey, ClaimMemory> claims;
  Reservation reservation;
  TIDEWATER_RECORD(Memory, tick, wall, term, settings, settings_error, usage, scalers, pools, nodes, last_action_id,
                   flights, standings, reported, metrics, pod_metrics, expectations, pacing, last_scan, published,
                   own_pod, offline, gauges, claims, reservation);

  EngineTime now() const { return static_cast<int64_t>(tick) * kTickPeriod; }
};

// The engine's whole state after a tick.
struct Checkpoint {
  Memory memory;
  ClusterChanges cluster;
  TIDEWATER_RECORD(Checkpoint, memory, cluster);
};

}  // namespace tidewater
