// The real engine and executor in charge of a TwinCluster, under the recorded demand. For one thread.
#pragma once

#include "tools/simulator/link.h"
#include "tools/whatif/twin_cluster.h"

namespace tidewater::whatif {

class Twin {
 public:
  // With the recorded engine's memory, so its windows and timers are warm. `recorded` must be listed and whole.
  Twin(const Recorded& recorded, Changes changes);
  Twin(const Twin&) = delete;
  Twin& operator=(const Twin&) = delete;

  // Either call follows one of `Recorded::follow`. They fail with Invalid if the changes cannot be made. A forecast
  // that the changes turn on learns from `archives`.
  Result<> start(const std::vector<history::Archive>& archives);
  Result<> step();

  // After a step.
  const Engine& engine() const { return engine_; }
  const Settings& settings() const { return settings_; }
  const Caveats& caveats() const { return cluster_.caveats(); }

 private:
  Result<> teach_forecasts(const std::vector<history::Archive>& archives, Memory& memory) const;
  void carry_out_flights(Memory& memory);
  Result<> follow_settings(bool strict);
  uint64_t term();
  std::vector<NodeUsage> usage() const;
  std::vector<MetricReading> metrics() const;

  const Recorded& recorded_;
  const Changes changes_;
  TwinCluster cluster_;
  sim::Link link_{cluster_};
  Engine engine_;
  Settings recorded_settings_;
  Settings settings_;
  std::optional<WallTime> last_led_;
  std::vector<Outcome> outcomes_;
};

}  // namespace tidewater::whatif
