// Nodes for the pods that forecasts expect. Those are minutes away, so they are planned for once in a `scan_interval`,
// and the nodes that they got stay reserved in between.
#pragma once

#include "coordinator/policy/nodes/anticipation.h"
#include "coordinator/policy/nodes/pool_view.h"
#include "coordinator/policy/replicas/foresight.h"

namespace tidewater {

struct Reservation {
  std::optional<EngineTime> planned;
  bool unmet = false;              // The last plan called for an order, so it is repeated until that shows.
  std::vector<std::string> nodes;  // By name.
  TIDEWATER_RECORD(Reservation, planned, unmet, nodes);

  bool is_due(const World& world) const {
    return !planned || world.now - *planned >= world.settings.nodes.scan_interval;
  }
};

// Collects the pods that will be called for before a node could start. For one tick.
class Lookout {
 public:
  Lookout(const World& world, const ClusterView& view) : world_(world), view_(view) {}

  // `replicas` is the count that it has, or is just being given.
  void add(const Scaler& scaler, const Roster& roster, const Foresight& foresight, int64_t replicas);
  Expectations finish() && { return std::move(foreseen_); }

 private:
  struct Source {
    Node fresh;
    Duration start{};
  };

  const std::vector<Source>& sources();

  const World& world_;
  const ClusterView& view_;
  std::optional<std::vector<Source>> sources_;  // Slowest first.
  Expectations foreseen_;
};

}  // namespace tidewater
