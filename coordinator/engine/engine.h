// The deterministic state machine behind live operation, replay and the simulator. It reads no clock, socket, file or
// random number: the same checkpoint and inputs give the same outputs. For one thread.
#pragma once

#include "coordinator/engine/memory.h"
#include "coordinator/policy/nodes/inquiry.h"
#include "coordinator/policy/replicas/report.h"

namespace tidewater {

class Ledger;

class Engine {
 public:
  Engine() = default;
  explicit Engine(const Checkpoint& checkpoint);

  TickOutput step(const TickInput& input);

  // Plans for the present without changing anything. Absent if there is no such pod.
  std::optional<PodInquiry> inquire(const ObjectKey& pod) const;
  // Also of a claim that has not opted in to growth, and so has no standing.
  Verdict verdict_on(const Claim& claim) const;

  Checkpoint checkpoint() const { return {memory_, cluster_.snapshot()}; }
  const Memory& memory() const { return memory_; }
  const ClusterState& cluster() const { return cluster_; }
  World world() const;
  // Null if there is no such scaler. It lasts until the next step.
  const Roster* roster(const ObjectRef& scaler) const;

 private:
  // A scaler, with what saves searching for it each tick.
  struct Turn {
    const Scaler* scaler = nullptr;
    ScalerMemory* memory = nullptr;      // Null before its first tick.
    const Standing* standing = nullptr;  // Likewise.
    Roster roster;
    std::optional<ConditionsCheck> conditions;
  };

  void follow_process(const TickInput& input, Ledger& ledger);
  void follow_settings(const TickInput& input, Ledger& ledger);
  void take_samples(const TickInput& input);
  void take_slow_usage(const TickInput& input);
  void take_metrics(const TickInput& input);
  void take_pools(const TickInput& input);
  void line_up_scalers();
  void run_workloads(const World& world, Ledger& ledger);
  // Whether it sent one.
  bool report_status(const World& world, Turn& turn, const Verdict& verdict, Ledger& ledger);
  Expectations foreseen_pods(const World& world, const ClusterView& view) const;
  void run_pools(const World& world, Ledger& ledger);
  void run_volumes(const World& world, Ledger& ledger);

  Memory memory_;
  ClusterState cluster_;

  ChangeCounts sample_layouts_;  // By node.
  std::vector<Turn> turns_;      // In the order of the cluster's scalers.
  Stamp turns_stamp_;
  NodeCensus census_;
};

}  // namespace tidewater
