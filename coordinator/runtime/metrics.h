// The coordinator's Prometheus metrics. No label names a pod, a node or a workload. Thread-safe.
#pragma once

#include <memory>

#include "coordinator/api/gate.h"
#include "coordinator/ingest/counters.h"
#include "coordinator/metrics_api/disposal.h"
#include "coordinator/model/action.h"
#include "coordinator/runtime/cluster_gauges.h"

namespace tidewater {

struct TickFigures {
  Duration took{};    // Until its actions were on their way.
  Duration upkeep{};  // After that.
  bool leader = false;
  bool ready = false;
  bool recording = false;
  bool config_valid = false;
  size_t agents_reporting = 0;
  ingest::Counters samples;
  uint64_t samples_with_foreign_pods = 0;
  uint64_t superseded_samples = 0;
  uint64_t delayed_requests = 0;
};

class Metrics {
 public:
  Metrics();
  ~Metrics();

  // These two from one thread only.
  void count_tick(const TickFigures& figures);
  void take_census(const std::vector<GaugeFamily>& gauges, uint64_t agent_refusals);

  // Without waiting for a tick, which may never come.
  void note_not_leading();
  void count_action(const Action& action, const Outcome& outcome);
  void count_reload(bool accepted);
  void count_admin_refusal(api::RefusalReason reason);
  void count_metrics_api_request(metrics_api::Disposal disposal);

  std::string text() const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace tidewater
