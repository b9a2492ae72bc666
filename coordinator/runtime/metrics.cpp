#include "coordinator/runtime/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <mutex>

#include "common/version.h"

namespace tidewater {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;

namespace {

Family<Gauge>& add_gauges(prometheus::Registry& registry, const std::string& name, const std::string& help) {
  return prometheus::BuildGauge().Name("tidewater_" + name).Help(help).Register(registry);
}

void raise_to(Counter& counter, uint64_t total) { counter.Increment(static_cast<double>(total) - counter.Value()); }

template <typename... Operations>
std::vector<std::string_view> names_of(std::type_identity<std::variant<Operations...>> /*type*/) {
  return {Operations::kRecordName...};
}

}  // namespace

struct Metrics::Series {
  prometheus::Registry registry;
  std::mutex census_mutex;
  std::vector<prometheus::MetricFamily> census;

  Family<Counter>& counters(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name("tidewater_" + name).Help(help).Register(registry);
  }
  Gauge& gauge(const std::string& name, const std::string& help) { return add_gauges(registry, name, help).Add({}); }
  Counter& action(std::string_view name, Ending ending) {
    return actions.Add({{"action", std::string(name)}, {"result", std::string(name_of(ending))}});
  }
  Counter& refusal(api::RefusalReason reason) { return refusals.Add({{"reason", std::string(name_of(reason))}}); }

  Gauge& leader = gauge("leader", "1 while this replica holds the Lease.");
  Gauge& ready = gauge("ready", "1 while the view of the cluster is complete.");
  Gauge& recording = gauge("history_recording", "1 while ticks are being recorded.");
  Gauge& config_valid = gauge("config_valid", "0 while the configuration file is refused.");
  Gauge& agents = gauge("agents_reporting", "Agents with a fresh sample.");
  Counter& upkeep = counters("upkeep_seconds_total", "Time spent after ticks on series, gauges and the log.").Add({});
  Counter& ticks = counters("ticks_total", "Steps of the engine.").Add({});
  Counter& received = counters("samples_received_total", "Agents' samples that were accepted.").Add({});
  Counter& superseded =
      counters("samples_superseded_total", "Samples that gave way to the next before a tick took them.").Add({});
  Counter& delayed =
      counters("requests_delayed_total", "Polls and writes that had to wait for api_server.requests_per_second.")
          .Add({});
  Counter& refused = counters("admin_refused_total", "Admin requests that were turned away.").Add({});
  Counter& agent_refusals = counters("agent_refusals_total", "Callers that agents turned away for their key.").Add({});
  Family<Counter>& refusals = counters("admin_refusals_total", "Admin requests that were turned away, by reason.");
  Family<Counter>& dropped =
      counters("samples_dropped_total", "Agents' messages that were dropped, or a part of which was.");
  Family<Counter>& actions = counters("actions_total", "Actions that have ended.");
  Family<Counter>& reloads = counters("config_reloads_total", "Changes to the configuration file.");
  Family<Counter>& metrics_api_requests = counters("metrics_api_requests_total", "Requests to metrics.k8s.io.");
  prometheus::Histogram& tick_seconds =
      prometheus::BuildHistogram()
          .Name("tidewater_tick_seconds")
          .Help("How long a tick takes.")
          .Register(registry)
          .Add({}, prometheus::Histogram::BucketBoundaries{0.005, 0.025, 0.1, 0.25, 0.5, 1, 5});
};

// Each counter starts at 0, since Prometheus sees no increase in one that first appears as 1.
Metrics::Metrics() : series_(std::make_unique<Series>()) {
  add_gauges(series_->registry, "build_info", "Always 1.").Add({{"version", std::string(version())}}).Set(1);
  for (const std::string_view name : names_of(std::type_identity<Operation>{})) {
    for (const Ending ending : all_values<Ending>()) series_->action(name, ending);
  }
  for (const auto reason : all_values<api::RefusalReason>()) series_->refusal(reason);
  series_->reloads.Add({{"result", "ok"}});
  series_->reloads.Add({{"result", "error"}});
  for (const auto disposal : all_values<metrics_api::Disposal>()) {
    series_->metrics_api_requests.Add({{"result", std::string(name_of(disposal))}});
  }
}

Metrics::~Metrics() = default;

void Metrics::count_tick(const TickFigures& figures) {
  series_->tick_seconds.Observe(std::chrono::duration<double>(figures.took).count());
  series_->upkeep.Increment(std::chrono::duration<double>(figures.upkeep).count());
  series_->leader.Set(figures.leader ? 1 : 0);
  series_->ready.Set(figures.ready ? 1 : 0);
  series_->recording.Set(figures.recording ? 1 : 0);
  series_->config_valid.Set(figures.config_valid ? 1 : 0);
  series_->agents.Set(static_cast<double>(figures.agents_reporting));

  const ingest::Counters& samples = figures.samples;
  raise_to(series_->received, samples.received);
  raise_to(series_->superseded, figures.superseded_samples);
  raise_to(series_->delayed, figures.delayed_requests);
  for (const auto& [reason, total] : {std::pair{"malformed", samples.malformed},
                                      {"oversized", samples.oversized},
                                      {"wrong_key", samples.wrong_key},
                                      {"wrong_peer", samples.wrong_peer},
                                      {"out_of_order", samples.out_of_order},
                                      {"foreign_pods", figures.samples_with_foreign_pods}}) {
    raise_to(series_->dropped.Add({{"reason", reason}}), total);
  }
  series_->ticks.Increment();
}

void Metrics::take_census(const std::vector<GaugeFamily>& gauges, uint64_t agent_refusals) {
  raise_to(series_->agent_refusals, agent_refusals);
  prometheus::Registry registry;
  for (const GaugeFamily& each : gauges) {
    Family<Gauge>& family = add_gauges(registry, each.name, each.help);
    for (const auto& [labels, value] : each.values) family.Add(labels).Set(value);
  }
  const std::scoped_lock lock(series_->census_mutex);
  series_->census = registry.Collect();
}

void Metrics::note_not_leading() { series_->leader.Set(0); }

void Metrics::count_action(const Action& action, const Outcome& outcome) {
  series_->action(name_of(action.operation), outcome.ending).Increment();
}

void Metrics::count_reload(bool accepted) { series_->reloads.Add({{"result", accepted ? "ok" : "error"}}).Increment(); }

void Metrics::count_admin_refusal(api::RefusalReason reason) {
  series_->refused.Increment();
  series_->refusal(reason).Increment();
}

void Metrics::count_metrics_api_request(metrics_api::Disposal disposal) {
  series_->metrics_api_requests.Add({{"result", std::string(name_of(disposal))}}).Increment();
}

std::string Metrics::text() const {
  std::vector<prometheus::MetricFamily> families = series_->registry.Collect();
  const std::scoped_lock lock(series_->census_mutex);
  families.insert(families.end(), series_->census.begin(), series_->census.end());
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace tidewater
