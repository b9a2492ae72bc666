#include "coordinator/runtime/coordinator.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/clock.h"
#include "common/log.h"
#include "common/version.h"
#include "coordinator/actuator/actuator.h"
#include "coordinator/api/gate.h"
#include "coordinator/api/routes.h"
#include "coordinator/api/server.h"
#include "coordinator/cloud/fleet.h"
#include "coordinator/config/reloader.h"
#include "coordinator/history/recorded_engine.h"
#include "coordinator/ingest/pod_bindings.h"
#include "coordinator/kube/access.h"
#include "coordinator/kube/adapters.h"
#include "coordinator/kube/api_cluster.h"
#include "coordinator/kube/election.h"
#include "coordinator/kube/object_poller.h"
#include "coordinator/kube/watcher.h"
#include "coordinator/metrics_api/service.h"
#include "coordinator/runtime/agent_directory.h"
#include "coordinator/runtime/agent_survey.h"
#include "coordinator/runtime/decision_log.h"
#include "coordinator/runtime/disk_watch.h"
#include "coordinator/runtime/engine_facts.h"
#include "coordinator/runtime/metrics.h"
#include "coordinator/runtime/query_window.h"
#include "coordinator/runtime/rights_review.h"
#include "coordinator/runtime/settings_feed.h"

namespace tidewater {
namespace {

constexpr Duration kLateTick = 1900ms;  // Beyond this, a whole tick was missed.
constexpr Duration kLongestWaitForSamples = 500ms;
constexpr size_t kPodsAtOnce = 1000;
constexpr Duration kStuckAfter = 30s;
constexpr Duration kShutdownPatience = 5s;
constexpr Duration kCensusPeriod = 4500ms;  // Every fifth tick, whatever its jitter.

class Coordinator {
 public:
  Coordinator(const CoordinatorOptions& options, config::Reloader reloader, config::Config config, kube::Client& client,
              ingest::Receiver& receiver)
      : options_(options),
        reloader_(std::move(reloader)),
        history_path_(config.history.path),
        budget_(client.budget()),
        receiver_(receiver),
        agents_({options.ns, options.agent_daemon_set}, options.agent_port),
        engine_(config.history, options.identity),
        disk_(engine_, config.history),
        rights_(client, abort_.get_token()),
        gate_(
            [this, &client](const std::string& token) {
              return kube::review_token(client, token, api::kTokenAudience, abort_.get_token());
            },
            options.ns),
        metrics_api_(options.bind_ip, options.metrics_api, metrics_api_edges(client)),
        watcher_(client),
        poller_(client, {.own_namespace = options.ns}),
        adapters_(client),
        election_(client, {.ns = options.ns, .identity = options.identity, .lease_duration = options.lease_duration}),
        cluster_(client, abort_.get_token(), &election_),
        feed_(std::move(config), fleet_),
        actuator_({cluster_, fleet_, [this] { return election_.term(); }, wall_now,
                   [this](const Operation& operation) { pace(operation); }},
                  [this](const Action& action, const Outcome& outcome) { observe(action, outcome); }) {
    watch_for_pools();
    follow_metrics_api();
  }

  void run(const std::stop_token& stop) {
    tick({.settings = feed_.settings(), .own_pod = ObjectKey{options_.ns, options_.identity}});
    while (sleep_to_next_second(stop, kTickOffset)) {
      receiver_.wait_for_samples(kLongestWaitForSamples, stop);
      tick(follow_settings());
    }

    log::info("stopping");
    actuator_.wait_until_idle(kShutdownPatience);
    election_.resign();
    abort_.request_stop();
    fleet_.stop();
    actuator_.wait_until_idle(kShutdownPatience);
    tick({});  // Records the last outcomes, and the end of the term.
  }

  api::Response serve_admin(const api::Request& request) {
    if (auto refusal = gate_.refusal(request.token, monotonic_now())) {
      metrics_.count_admin_refusal(refusal->reason);
      return refusal->response;
    }
    if (request.path == "/v1/keys") return key_progress();
    if (request.path == api::kCheckupRoute) return {200, api::write_checkup(checkup()), "application/json"};
    const auto inspect = [this](const std::function<void(const Engine&)>& read) {
      query(read);
      return Result<>();
    };
    return api::answer({[this] { return status(); }, [this] { return engine_.store(); }, inspect, kPodsAtOnce},
                       request);
  }

  api::Response serve_health(const api::Request& request) {
    if (election_.term() == 0) metrics_.note_not_leading();
    if (request.path == "/metrics") return {200, metrics_.text(), "text/plain; version=0.0.4"};
    if (request.path != "/healthz" && request.path != "/readyz") return {404, "there is no such route"};
    if (monotonic_now() - last_tick_.load() > kStuckAfter) return {503, "the engine has stopped ticking"};
    if (request.path == "/readyz" && !synced_) return {503, "the view of the cluster is incomplete"};
    if (request.path == "/readyz" && !metrics_api_.is_ready()) return {503, "metrics.k8s.io cannot be served yet"};
    return {200, "ok"};
  }

 private:
  metrics_api::Service::Edges metrics_api_edges(kube::Client& client) {
    return {[&client](const kube::Request& request) { return client.call(request); },
            [this](const auto& read) { engine_.inspect([&read](const Engine& engine) { read(engine.cluster()); }); },
            [this](metrics_api::Disposal disposal) { metrics_.count_metrics_api_request(disposal); }};
  }

  api::Response key_progress() const {
    const bool ready = synced_;  // First: once it is, the receiver knows of every agent.
    const ingest::KeyProgress progress = receiver_.key_progress();
    const api::Json json{
        {"ready", ready}, {"agent_keys", progress.agent_publics}, {"nodes_behind", progress.nodes_behind}};
    return {200, api::to_text(json), "application/json"};
  }

  TickInput follow_settings() {
    const auto change = reloader_.poll();
    if (change) metrics_.count_reload(change->has_value());
    if (change && *change) {
      const history::Options& history = (*change)->history;
      if (history.path != history_path_) log::warning("history.path takes effect at the next start");
      engine_.set_limits(history);
      budget_.set_rate((*change)->requests_per_second);
      disk_.set_max_size(history.max_size_bytes);
    }
    TickInput input = feed_.next(change);
    if (input.settings) watch_for_pools();
    follow_metrics_api();
    return input;
  }

  void follow_metrics_api() {
    serves_metrics_api_ = feed_.metrics_api_enabled();
    metrics_api_.set_enabled(serves_metrics_api_);
  }

  void watch_for_pools() {
    std::vector<Kind> kinds = kube::watched_kinds(may_have_pools(feed_.settings()));
    std::ranges::copy_if(all_values<Kind>(), std::back_inserter(kinds), is_always_followed);
    watcher_.follow(kinds);
    poller_.follow_priorities(feed_.settings().nodes);
  }

  bool is_complete(const std::vector<Kind>& current_kinds) const {
    return std::ranges::all_of(all_values<Kind>(), [&](Kind kind) {
      return std::ranges::count(current_kinds, kind) > 0 || (serves_pools(kind) && !may_have_pools(feed_.settings()));
    });
  }

  void tick(TickInput input) {
    const Duration began = monotonic_now();
    const Duration elapsed = began - last_tick_.exchange(began);
    input.wall = wall_now();
    input.gap = elapsed > kLateTick ? elapsed - kTickPeriod : 0s;
    input.term = election_.term();
    // What was read of the pools before a takeover or a gap may predate another leader's writes.
    if (input.term != std::exchange(term_, input.term) || input.gap > 0s) fleet_.refresh();
    input.outcomes = actuator_.drain();
    input.cluster = watcher_.drain();
    poller_.drain(input.cluster);
    adapters_.drain(input);
    input.pools = fleet_.drain();
    input.usage = receiver_.drain(&input.slow_usage);
    bindings_.apply(input.cluster);
    bindings_.screen(input.usage);
    if (agents_.apply(input.cluster)) receiver_.set_agents(agents_.addresses());
    metrics_api_.take(input, agents_.size());
    const bool synced = is_complete(input.cluster.current_kinds);

    const TickOutput output = engine_.step(std::move(input));
    actuator_.submit(output.actions);
    const Engine& engine = engine_.own_view();
    const Duration took = monotonic_now() - began;

    // No decision waits for the rest.
    direct_pollers(engine);
    for (const Decision& decision : output.decisions) log_decision(decision);
    engine_.gauge();
    // At once on becoming ready, so that a ready replica never shows the gauges of its start.
    if (began >= census_due_ || synced != synced_) take_census(began);

    metrics_.count_tick({.took = took,
                         .upkeep = monotonic_now() - began - took,
                         .leader = term_ != 0,
                         .ready = synced,
                         .recording = engine_.problem().empty(),
                         .config_valid = engine.memory().settings_error.empty(),
                         .agents_reporting = engine.memory().usage.size(),
                         .samples = receiver_.counters(),
                         .samples_with_foreign_pods = bindings_.screened_samples(),
                         .superseded_samples = receiver_.superseded(),
                         .delayed_requests = budget_.delayed_requests()});
    synced_ = synced;
    const Duration into_period = (wall_now().time_since_epoch() - kTickOffset) % kTickPeriod;
    queries_.open(engine.cluster().nodes().size(), monotonic_now(), kTickPeriod - into_period);
  }

  AgentEvidence agent_evidence() const {
    return {{options_.ns, options_.agent_daemon_set}, receiver_.link_log(), bindings_.foreign_pods(), monotonic_now()};
  }

  void take_census(Duration now) {
    census_due_ = now + kCensusPeriod;
    const AgentEvidence evidence = agent_evidence();
    const Engine& engine = engine_.own_view();
    const auto agents = survey_agents(engine, evidence).value_or(std::vector<api::AgentFacts>{});
    metrics_.take_census(cluster_gauges(engine, agents, disk_.latest()), evidence.links.refused_clients());
  }

  void direct_pollers(const Engine& engine) {
    poller_.follow(engine.cluster().scalers());
    const Memory& memory = engine.memory();
    std::vector<MetricQuery> queries;
    queries.reserve(memory.metrics.size());
    for (const auto& [query, heard] : memory.metrics) queries.push_back(query);
    adapters_.ask(queries, memory.settings.replicas.sync_period);
  }

  void pace(const Operation& operation) {
    budget_.wait(only_informs(operation) ? kube::Urgency::Informing : kube::Urgency::Scaling, abort_.get_token());
  }

  void observe(const Action& action, const Outcome& outcome) {
    metrics_.count_action(action, outcome);
    if (const auto* scale = std::get_if<ScaleWorkload>(&action.operation)) poller_.poll_soon(scale->target);
    log_outcome(action, outcome);
  }

  void query(const std::function<void(const Engine&)>& read) {
    queries_.run([&] { engine_.inspect(read); });
  }

  api::Json status() {
    const std::string unrecorded = engine_.problem();
    api::ReplicaFacts facts{options_.identity, synced_, unrecorded.empty()};
    std::vector<std::string> messages = watcher_.problems();
    std::ranges::move(fleet_.problems(), std::back_inserter(messages));
    std::ranges::move(metrics_api_.problems(), std::back_inserter(messages));
    messages.push_back(poller_.problem());
    messages.push_back(election_.problem());
    if (!unrecorded.empty()) messages.push_back("history is not being recorded: " + unrecorded);
    for (std::string& message : messages) {
      if (!message.empty()) facts.problems.push_back({"coordinator/" + options_.identity, std::move(message)});
    }
    api::Json view;
    query([&](const Engine& engine) { view = api::status_view(engine, facts); });
    return view;
  }

  api::Checkup checkup() {
    const WallTime received = wall_now();
    const AgentEvidence evidence = agent_evidence();
    api::Checkup checkup;
    Duties duties{.ns = options_.ns, .serves_metrics_api = serves_metrics_api_};
    std::set<std::string> target_types;
    query([&](const Engine& engine) {
      checkup = checkup_of(engine);
      checkup.agents = survey_agents(engine, evidence);
      duties.settings = engine.memory().settings;
      for (const auto& [ref, scaler] : engine.cluster().scalers()) {
        if (const ObjectRef target = target_of(scaler); target.kind == Kind::Scale) target_types.insert(target.type);
      }
    });
    checkup.name = options_.identity;
    checkup.version = version();
    checkup.since_tick_ms = (monotonic_now() - last_tick_.load()).count();
    checkup.leader = election_.term() != 0;
    checkup.lease_problem = election_.problem();
    checkup.watch_problems = watcher_.problems();
    if (std::string problem = poller_.problem(); !problem.empty()) checkup.watch_problems.push_back(std::move(problem));
    checkup.metrics_api_problems = metrics_api_.problems();
    checkup.provider_problems = fleet_.problems();
    checkup.history_problem = engine_.problem();
    checkup.disk = disk_.latest();
    checkup.rights = rights_.review(std::move(duties), target_types);
    checkup.received_unix_ms = received.time_since_epoch().count();
    checkup.answered_unix_ms = wall_now().time_since_epoch().count();
    return checkup;
  }

  const CoordinatorOptions& options_;
  config::Reloader reloader_;
  const std::filesystem::path history_path_;
  kube::RequestBudget& budget_;
  ingest::Receiver& receiver_;
  AgentDirectory agents_;
  ingest::PodBindings bindings_;
  Metrics metrics_;
  QueryWindow queries_;
  std::stop_source abort_;
  history::RecordedEngine engine_;  // Before the election: recovery takes time, and a leader should be ticking.
  DiskWatch disk_;
  RightsReview rights_;
  api::Gate gate_;
  metrics_api::Service metrics_api_;
  kube::Watcher watcher_;
  kube::ObjectPoller poller_;
  kube::Adapters adapters_;
  kube::Election election_;
  kube::ApiCluster cluster_;
  cloud::Fleet fleet_;
  SettingsFeed feed_;
  Actuator actuator_;
  uint64_t term_ = 0;
  Duration census_due_{};
  std::atomic<bool> serves_metrics_api_ = false;
  std::atomic<Duration> last_tick_ = monotonic_now();
  std::atomic<bool> synced_ = false;
};

}  // namespace

Result<> run_coordinator(const CoordinatorOptions& options, const std::stop_token& stop) {
  config::Reloader reloader(options.config);
  auto config = reloader.load();
  if (!config) return fail(ErrorKind::Invalid, "{}", config.error().message);
  if (options.identity.empty()) return fail(ErrorKind::Invalid, "name this replica with --identity or POD_NAME");
  const auto receiver = ingest::Receiver::start({.key_directory = options.keys});
  if (!receiver) return fail(receiver.error());
  const auto client = kube::connect({options.kubeconfig, options.context, true, stop});
  if (!client) return fail(client.error());

  log::info("tidewater-coordinator {} runs as {}, against {}", version(), options.identity, (*client)->server());
  (*client)->budget().set_rate(config->requests_per_second);
  Coordinator coordinator(options, std::move(reloader), std::move(*config), **client, **receiver);
  const auto health = api::Server::start({options.bind_ip, options.health_port}, [&](const api::Request& request) {
    return coordinator.serve_health(request);
  });
  if (!health) return fail(health.error());
  const auto admin = api::Server::start({options.bind_ip, options.admin_port, true},
                                        [&](const api::Request& request) { return coordinator.serve_admin(request); });
  if (!admin) return fail(admin.error());
  coordinator.run(stop);
  return {};
}

}  // namespace tidewater
