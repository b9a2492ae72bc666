#include "tools/bench_scale/live_cluster.h"

#include <algorithm>

namespace tidewater::bench {
namespace {

constexpr Duration kBeat = 50ms;
// How often, for each node. A replaced pod makes six watch events, so 5,000 nodes have 100 a second.
constexpr Duration kReplacementPeriod = 300s;
constexpr Duration kHeartbeatPeriod = 300s;
constexpr Duration kLoadStepPeriod = 1000min;
constexpr Duration kRestAfterStep = 6min;  // Longer than the scale-down window.
constexpr double kDaemonUtilization = 0.3;

// How long a pod stays in that stage. It is ready five seconds after it was created.
Duration time_in(Stage stage) {
  if (stage == Stage::Unbound) return 100ms;
  return stage == Stage::Bound ? 1900ms : 3s;
}

}  // namespace

LiveCluster::LiveCluster(const Blueprint& blueprint, const std::vector<PodTemplate>& templates, ObjectStore& store,
                         Witness& witness)
    : blueprint_(blueprint), templates_(templates), store_(store), witness_(witness), placer_(blueprint) {
  populate(wall_now());
  pod_events_ = 0;
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

Result<std::string> LiveCluster::read_scale(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto stored = store_.find("deployments", key);
  if (!stored) return fail(ErrorKind::NotFound, "there is no Deployment {}", key);
  const Deployment& deployment = *by_key_.at(key);
  return scale_text(*deployment.app, deployment.counts.replicas, stored->version);
}

Result<std::string> LiveCluster::write_scale(const std::string& key, std::optional<int64_t> version, int64_t replicas) {
  std::unique_lock lock(mutex_);
  const auto stored = store_.find("deployments", key);
  if (!stored) return fail(ErrorKind::NotFound, "there is no Deployment {}", key);
  if (version.value_or(stored->version) != stored->version) return fail(ErrorKind::Conflict, "{} has changed", key);
  Deployment& deployment = *by_key_.at(key);
  if (replicas != deployment.counts.replicas) {
    const WallTime now = wall_now();
    // A decision cannot know of a step that has only just begun.
    const double wanted = std::min(deployment.load.pods_wanted(now), deployment.load.pods_wanted(now - 5s));
    witness_.record("scale", key, {{"from", deployment.counts.replicas}, {"to", replicas}, {"pods_wanted", wanted}});
    deployment.counts.replicas = replicas;
    ++deployment.counts.generation;
    reconcile(deployment, now);
  }
  lock.unlock();
  return read_scale(key);
}

std::vector<std::string> LiveCluster::step_load(size_t count, const LoadStep& step) {
  const std::scoped_lock lock(mutex_);
  const WallTime now = wall_now();
  std::vector<std::string> keys;
  for (Deployment& deployment : deployments_) {
    const App& app = *deployment.app;
    const bool is_typical = app.replicas >= 4 && app.replicas <= 30 && !app.has_no_window;
    if (keys.size() == count || !is_typical || !is_at_rest(deployment, now)) continue;
    deployment.load.step = step;
    keys.push_back(app.key());
  }
  return keys;
}

Activity LiveCluster::activity_until(WallTime end) {
  const std::scoped_lock lock(mutex_);
  Activity activity{std::vector(blueprint_.apps.size(), kDaemonUtilization), std::exchange(changed_, {})};
  for (const Deployment& deployment : deployments_) {
    const auto ready = static_cast<double>(std::max<int64_t>(1, deployment.counts.ready));
    activity.utilization[deployment.app->index] = kTargetUtilization * deployment.load.pods_wanted(end) / ready;
  }
  return activity;
}

double LiveCluster::requested_share(const std::string& node) {
  const std::scoped_lock lock(mutex_);
  return placer_.requested_share(*std::ranges::find(blueprint_.machines, node, &Machine::name));
}

nlohmann::json LiveCluster::census() {
  const std::scoped_lock lock(mutex_);
  const auto is_light = [this](const Machine& machine) { return placer_.requested_share(machine) <= 0.5; };
  return {{"pods", pods_.size()},
          {"pod_events", pod_events_},
          {"failed_placements", failed_placements_},
          {"light_nodes", std::ranges::count_if(blueprint_.machines, is_light)}};
}

void LiveCluster::populate(WallTime now) {
  for (const App& app : blueprint_.apps) {
    if (!app.is_daemon) {
      deployments_.push_back({&app, TrueLoad(app, now), {.replicas = app.replicas, .ready = app.replicas}});
      continue;
    }
    for (const Machine& machine : blueprint_.machines) add_ready_pod(app, machine, now);
  }
  for (Deployment& deployment : deployments_) {
    const App& app = *deployment.app;
    by_key_[app.key()] = &deployment;
    for (int64_t i = 0; i < app.replicas; ++i) {
      const Machine* machine = placer_.choose(app);
      if (machine == nullptr) throw std::runtime_error("the nodes have no room for the pods of " + app.key());
      add_ready_pod(app, *machine, now);
      deployment.pods.push_back(last_serial_);
      by_first_pods_.push_back(&deployment);
    }
    publish(deployment);
  }
}

void LiveCluster::add_ready_pod(const App& app, const Machine& machine, WallTime now) {
  const WallTime created = now - 1h - std::chrono::seconds{dice_.below(10 * 24h / 1s)};
  const LivePod pod{++last_serial_, &app, &machine, Stage::Ready, created, created + 2s, created + 5s};
  placer_.add(app, machine);
  pods_.emplace(pod.serial, pod);
  publish(pod);
}

void LiveCluster::run(const std::stop_token& stop) {
  const Duration began = monotonic_now();
  const auto nodes = std::ssize(blueprint_.machines);
  int64_t replacements = 0;
  int64_t heartbeats = 0;
  int64_t steps = 0;
  while (sleep_for(stop, kBeat)) {
    const std::scoped_lock lock(mutex_);
    const WallTime now = wall_now();
    const Duration node_time = nodes * (monotonic_now() - began);
    for (; replacements < node_time / kReplacementPeriod; ++replacements) churn(now);
    for (; steps < node_time / kLoadStepPeriod; ++steps) step_some_load(now);
    for (; heartbeats < node_time / kHeartbeatPeriod; ++heartbeats) {
      store_.touch("nodes", blueprint_.machines[heartbeats % nodes].name);
    }
    while (!due_.empty() && due_.begin()->first <= now) {
      const auto [serial, stage] = due_.extract(due_.begin()).mapped();
      const auto pod = pods_.find(serial);
      if (pod != pods_.end() && pod->second.stage == stage) advance(pod->second, now);
    }
  }
}

// It spares workloads whose step is being timed, and those that lack a pod already.
void LiveCluster::churn(WallTime now) {
  constexpr int kAttempts = 100;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Deployment& deployment = *by_first_pods_[dice_.below(by_first_pods_.size())];
    const Counts& counts = deployment.counts;
    if (now < deployment.load.step.until || counts.ready < std::max<int64_t>(2, counts.replicas)) continue;
    terminate(deployment, dice_.below(deployment.pods.size()), now);
    reconcile(deployment, now);
    return;
  }
}

void LiveCluster::step_some_load(WallTime now) {
  constexpr int kAttempts = 100;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Deployment& deployment = deployments_[dice_.below(deployments_.size())];
    if (deployment.app->replicas > 100 || !is_at_rest(deployment, now)) continue;
    deployment.load.step = {dice_.between(1.5, 2.5), now + 1s, now + 90s};
    return;
  }
}

bool LiveCluster::is_at_rest(const Deployment& deployment, WallTime now) {
  const App& app = *deployment.app;
  return app.spacing == Spacing::None && deployment.counts.replicas == app.replicas &&
         deployment.counts.ready == app.replicas && now > deployment.load.step.until + kRestAfterStep;
}

void LiveCluster::reconcile(Deployment& deployment, WallTime now) {
  const App& app = *deployment.app;
  while (std::ssize(deployment.pods) < deployment.counts.replicas) {
    deployment.pods.push_back(++last_serial_);
    LivePod& pod = pods_[last_serial_] = {.serial = last_serial_, .app = &app, .created = now};
    enter(pod, Stage::Unbound, now);
  }
  const auto may_go = [&](uint64_t serial) {
    const Machine* machine = pods_.at(serial).machine;
    return app.spacing != Spacing::EvenOverZones || machine == nullptr || placer_.is_in_fullest_zone(app, *machine);
  };
  while (std::ssize(deployment.pods) > deployment.counts.replicas) {
    const auto newest = std::ranges::find_if(deployment.pods.rbegin(), deployment.pods.rend(), may_go);
    terminate(deployment, deployment.pods.rend() - newest - 1, now);
  }
  publish(deployment);
}

void LiveCluster::terminate(Deployment& deployment, size_t position, WallTime now) {
  LivePod& pod = pods_.at(deployment.pods[position]);
  deployment.pods.erase(deployment.pods.begin() + static_cast<ptrdiff_t>(position));
  if (pod.stage == Stage::Ready) --deployment.counts.ready;
  if (pod.machine != nullptr) placer_.retire(*pod.app, *pod.machine);
  enter(pod, pod.machine == nullptr ? Stage::Gone : Stage::Terminating, now);
}

void LiveCluster::advance(LivePod& pod, WallTime now) {
  if (pod.stage == Stage::Unbound) {
    pod.machine = placer_.choose(*pod.app);
    if (pod.machine == nullptr) {
      ++failed_placements_;
      due_.emplace(now + 1s, std::pair(pod.serial, pod.stage));
      return;
    }
    placer_.add(*pod.app, *pod.machine);
    enter(pod, Stage::Bound, now);
  } else if (pod.stage == Stage::Bound) {
    pod.started = now;
    enter(pod, Stage::Running, now);
  } else if (pod.stage == Stage::Running) {
    Deployment& deployment = deployments_[pod.app->index];
    ++deployment.counts.ready;
    enter(pod, Stage::Ready, now);
    publish(deployment);
  } else {
    placer_.remove(*pod.app, *pod.machine);
    enter(pod, Stage::Gone, now);
  }
}

void LiveCluster::enter(LivePod& pod, Stage stage, WallTime now) {
  const uint64_t serial = pod.serial;
  pod.stage = stage;
  pod.changed = now;
  publish(pod);
  if (stage == Stage::Gone) {
    pods_.erase(serial);
  } else if (stage != Stage::Ready) {
    due_.emplace(now + time_in(stage), std::pair(serial, stage));
  }
}

void LiveCluster::publish(const LivePod& pod) {
  ++pod_events_;
  if (pod.has_started()) changed_.push_back(pod);
  if (pod.stage == Stage::Gone) {
    store_.erase("pods", pod.key());
    return;
  }
  store_.put("pods", pod.key(), [pod, &shared = templates_[pod.app->index]](std::string& out, int64_t version) {
    append_pod(out, pod, shared, version);
  });
}

void LiveCluster::publish(const Deployment& deployment) {
  const App& app = *deployment.app;
  const PodTemplate& pods = templates_[app.index];
  store_.put("deployments", app.key(), deployment_renderer(app, pods, blueprint_.founded, deployment.counts));
  store_.put("replicasets", app.ns + "/" + app.pod_owner(),
             replica_set_renderer(app, pods, blueprint_.founded, deployment.counts));
}

}  // namespace tidewater::bench
