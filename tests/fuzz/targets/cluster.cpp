// What a coordinator reads. All that a reader accepts goes through a step of the engine, the status and the journal.
#include <map>
#include <nlohmann/json.hpp>

#include "coordinator/api/routes.h"
#include "coordinator/config/config.h"
#include "coordinator/history/codec.h"
#include "coordinator/ingest/curve_session.h"
#include "coordinator/ingest/node_samples.h"
#include "coordinator/kube/json.h"
#include "coordinator/kube/parse.h"
#include "coordinator/metrics_api/documents.h"
#include "tests/coordinator/metrics_api/sampled_cluster.h"
#include "tests/fuzz/targets/targets.h"
#include "tools/offline/membership.h"

namespace tidewater::fuzz {
namespace {

// An adapter gives the same answer to every query.
void add_adapter_answer(const std::string& json, const std::map<ObjectRef, Object>& objects, TickInput& input) {
  for (const auto& [ref, object] : objects) {
    const auto* scaler = std::get_if<Scaler>(&object);
    const auto target = scaler != nullptr ? objects.find(target_of(*scaler)) : objects.end();
    if (target == objects.end() || !std::holds_alternative<Workload>(target->second)) continue;
    for (const Metric& metric : scaler->spec.metrics) {
      if (metric.of_resource()) continue;
      input.metrics.push_back(kube::parse_metric_list(query_for(metric, std::get<Workload>(target->second)), json));
    }
  }
}

// From one object a line, each of the `kind` that we know it by.
TickInput input_of(std::string_view lines) {
  TickInput input{.tick = 1, .wall = parse_rfc3339("2026-01-01T12:00:00Z").value(), .restarted = true, .term = 1};
  std::map<ObjectRef, Object> objects;
  kube::Document document;
  for (const std::string_view line : split(lines, '\n')) {
    const std::string name = document.parse(line).value_or(kube::Field{})["kind"].text();
    if (name == "MetricValueList") {
      add_adapter_answer(std::string(line), objects, input);
    } else if (name == "PodMetrics") {
      if (const auto metrics = kube::parse_pod_metrics(line)) input.pod_metrics.push_back(*metrics);
    } else if (const auto kind = enum_named<Kind>(name)) {
      if (const auto parsed = kube::parse_object(*kind, line)) objects[ref_of(parsed->object)] = parsed->object;
    }
  }
  for (auto& [ref, object] : objects) input.cluster.upserted.push_back(std::move(object));
  input.cluster.current_kinds = all_values<Kind>();
  return input;
}

const Settings& seed_settings() {
  static const Settings kSettings = config::parse(seeds_in("configuration").front(), "seed").value().settings;
  return kSettings;
}

const TickInput& seed_input() {
  static const TickInput kInput = input_of(join(seeds_in("objects"), ""));
  return kInput;
}

Engine stepped(TickInput input, const Settings& settings) {
  input.settings = settings;
  if (auto pools = offline::read_pools(settings.nodes.pools, input.cluster.upserted)) input.pools = pools->readings;
  Engine engine;
  const TickOutput output = engine.step(input);
  require(!api::to_text(api::status_view(engine, {})).empty());
  const history::JournalEntry entry{.input = std::move(input), .output = output};
  require(history::decode_entries(history::encode(entry)) == std::vector{entry});
  return engine;
}

// Offline nothing is waited for, so that one step reaches the most; a live one also writes statuses.
void step_either_way(TickInput input, const Settings& settings, std::string_view bytes) {
  input.offline = bytes.size() % 3 != 0;
  stepped(std::move(input), settings);
}

bool accepts_objects(std::string_view bytes) {
  const TickInput input = input_of(bytes);
  step_either_way(input, seed_settings(), bytes);
  return std::cmp_equal(input.cluster.upserted.size() + input.pod_metrics.size() + (input.metrics.empty() ? 0 : 1),
                        std::ranges::count(bytes, '\n'));
}

bool accepts_configuration(std::string_view text) {
  std::ignore = config::parse(text, "live");
  const auto config = config::parse(text, "offline", config::Purpose::Offline);
  if (config) step_either_way(seed_input(), config->settings, text);
  return config.has_value();
}

wire::Sample sample_at(int64_t second) {
  const int64_t ns = second * 1'000'000'000;
  const wire::CgroupReading cgroup{1, ns, ns / 2, 10 * second, second, ns / 10, 1 << 20, 0};
  const wire::PressureReading pressure{ns, ns / 4, ns / 5, 0};
  const wire::FilesystemReading disk{int64_t{10} << 30, int64_t{9} << 30, 1 << 30, 1000, 950};
  return {.node = "n1",
          .boot_id = "boot",
          .monotonic_ns = ns,
          .cpu = {4, ns, {{0, ns, ns}}},
          .filesystem = disk,
          .pods = {{"u1", cgroup, {{std::string(64, 'a'), cgroup}}, pressure}, {"u2", cgroup}},
          .working_set_bytes = 1 << 30,
          .pressure = pressure,
          .volumes = {{"u2", "pv-1", ns, disk}}};
}

// What a peer can send before it has proved its key. No such bytes may pass for a message.
bool accepts_handshake(std::string_view bytes) {
  ingest::CurveSession session({.server_public = {9}}, wire::kMaxSampleBytes);
  std::string reply;
  for (const std::string_view part : {bytes.substr(0, bytes.size() / 2), bytes.substr(bytes.size() / 2)}) {
    if (session.receive(part, reply, [](std::string_view, bool) { require(false); })) return false;
  }
  require(!session.is_established());
  return true;
}

bool accepts_sample(std::string_view bytes) {
  const auto sample = wire::decode(bytes);
  if (!sample) return false;
  require(wire::decode(wire::encode(*sample)) == *sample);
  ingest::NodeSamples samples;
  TickInput input = seed_input();
  samples.add(sample_at(1), 1h);
  samples.drain(1h, &input.slow_usage);
  samples.add(*sample, 2h);  // So late that the slow figures are due again.
  if (auto usage = samples.drain(2h, &input.slow_usage)) input.usage.push_back(std::move(*usage));
  stepped(std::move(input), seed_settings());
  return true;
}

// The path, the Accept header, and then the parameters as NAME=VALUE, each on a line.
api::Call call_in(std::string_view bytes) {
  std::vector<std::string_view> lines = split(bytes, '\n');
  lines.resize(std::max<size_t>(2, lines.size()));
  api::Call call{.path = std::string(lines[0]), .headers = {{"accept", std::string(lines[1])}}};
  for (size_t i = 2; i < lines.size(); ++i) {
    const size_t equals = lines[i].find('=');
    call.query.emplace(lines[i].substr(0, equals), lines[i].substr(equals + 1));
  }
  return call;
}

bool accepts_metrics_request(std::string_view bytes) {
  using namespace metrics_api;
  static const auto kCluster = [] {
    auto cluster = std::make_unique<SampledCluster>();
    cluster->state.apply({{Node{.name = "a"}, running_pod({"shop", "web"}, "a", {{"app", 1}}, {{"app", "web"}})}});
    cluster->hear(sample_of("a", {{"x", 0, {using_cpu(1, 250)}}}), 20);
    return cluster;
  }();
  const api::Call call = call_in(bytes);
  if (render_description(call.path)) return true;
  const auto query = parse_query(call);
  std::map<ObjectKey, std::string> items;
  if (query) {
    visit_items(
        *query, [](const auto& read) { read(kCluster->state); }, kCluster->window, kCluster->now,
        [&](const Item& item) { items[item.key] = render_item(*query, item); });
  }
  const bool found = query && (query->name.empty() || !items.empty());
  const api::Response response = found ? render_answer(*query, items)
                                       : render_failure(400, "BadRequest", query ? query->name : query.error().message);
  require(api::Json::accept(response.body));
  return found;
}

bool accepts_admin_request(std::string_view bytes) {
  static const Engine kEngine = stepped(seed_input(), seed_settings());
  const api::Backend backend{[] { return api::status_view(kEngine, {}); }, [] { return nullptr; },
                             [](const auto& read) {
                               read(kEngine);
                               return Result<>{};
                             }};
  const api::Call call = call_in(bytes);
  const api::Response response = api::answer(backend, {call.path, call.query});
  return response.status == 200 && api::Json::parse(response.body).contains("answer");
}

}  // namespace

Targets cluster_targets() {
  const std::string root(metrics_api::kRoot);
  return {{"objects", accepts_objects, seeds_in("objects")},
          {"configuration", accepts_configuration, seeds_in("configuration")},
          {"handshake",
           accepts_handshake,
           {ingest::CurveSession::greeting() + "\x04\xa8\x07WELCOME" + std::string(159, 'x')}},
          {"sample", accepts_sample, {wire::encode(sample_at(2))}},
          {"metrics_request",
           accepts_metrics_request,
           {root, root + "/nodes/a", root + "/namespaces/shop/pods/web",
            root + "/pods\napplication/json;as=Table;v=v1;g=meta.k8s.io,*/*\nincludeObject=Object\n"
                   "labelSelector=app in (web)\nfieldSelector=metadata.name==web,metadata.namespace!=blog"}},
          {"admin_request",
           accepts_admin_request,
           {"/v1/why\n\nsubject=deployment/api\nnamespace=shop", "/v1/why\n\nsubject=pod/shop/db-1",
            "/v1/why\n\nsubject=node/n1", "/v1/top\n\nof=pods", "/v1/containers"}}};
}

}  // namespace tidewater::fuzz
