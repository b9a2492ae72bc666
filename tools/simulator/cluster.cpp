#include "tools/simulator/cluster.h"

#include <algorithm>

#include "common/lookup.h"
#include "tools/simulator/scheduler.h"

namespace tidewater::sim {

void SimCluster::add_scaler(const ObjectKey& key, ScalerSpec spec) {
  spec.target = {"apps", "Deployment", key.name};
  api_.put(Scaler{{Kind::WorkloadScaler, key}, "uid-scaler-" + key.name, 1, std::move(spec)});
}

void SimCluster::advance_to(WallTime now) {
  now_ = now;
  for (auto& [id, group] : groups_) run_group(group);
  for (auto& [key, disk] : disks_) run_disk(key, disk);
  stop_pods();
  start_pods(timing_.pod_start, std::chrono::floor<std::chrono::seconds>(now_ - kTickPeriod));

  // In most seconds nothing has happened that a controller or the scheduler would answer.
  const uint64_t revision =
      api_.revision_of({Kind::Pod, Kind::Node, Kind::Deployment, Kind::DaemonSet, Kind::ResourceQuota, Kind::Namespace,
                        Kind::PersistentVolumeClaim, Kind::PersistentVolume, Kind::StorageClass, Kind::CSINode});
  if (std::exchange(reconciled_revision_, revision) == revision) return;
  for (const Controller* daemon_set : api_.all<Controller>(Kind::DaemonSet)) run_daemon_set(*daemon_set);
  for (auto& [key, app] : apps_) run_app(key, app);
  schedule(api_, now_);
  start_pods(timing_.pod_start, std::chrono::floor<std::chrono::seconds>(now_ - kTickPeriod));
  update_statuses();
}

void SimCluster::settle_in() {
  schedule(api_, now_);
  start_pods(0s, now_ - kLongAgo);
  update_statuses();
}

// A pod that starts takes its share of the whole second that ends now, so it is stamped with that second's start.
void SimCluster::start_pods(Duration start_time, WallTime stamp) {
  for (const Pod* bound : api_.all<Pod>(Kind::Pod)) {
    if (bound->phase != PodPhase::Pending || bound->deleting || !bound->started || now_ < *bound->started + start_time)
      continue;
    Pod pod = *bound;
    pod.phase = PodPhase::Running;
    pod.ready = Truth::True;
    pod.ready_changed = stamp;
    pod.started = std::min(*pod.started, stamp);
    pod.created = std::min(pod.created, stamp);
    api_.put(pod);
  }
}

// Only a running kubelet confirms that a pod has ended.
void SimCluster::stop_pods() {
  std::erase_if(stopping_, [this](const auto& entry) { return api_.find<Pod>(pod_ref(entry.first)) == nullptr; });
  for (const auto& [key, ended] : stopping_) {
    const Node* node = api_.find<Node>(node_ref(api_.find<Pod>(pod_ref(key))->node));
    const bool confirmed = node == nullptr || node->ready == Truth::True;
    if (now_ >= ended && confirmed && !finalized_.contains(key)) api_.erase(pod_ref(key));
  }
}

std::vector<const Pod*> SimCluster::pods_of(const App& app) const {
  std::vector<const Pod*> pods;
  for (const ObjectKey& key : app.pods) {
    const Pod* pod = api_.find<Pod>(pod_ref(key));
    if (pod != nullptr && !pod->deleting) pods.push_back(pod);
  }
  return pods;
}

std::vector<NodeUsage> SimCluster::usage() const {
  std::map<std::string, std::vector<PodUsage>> by_node;
  for (const Node* node : api_.all<Node>(Kind::Node)) by_node.try_emplace(node->name);
  for (const auto& [key, app] : apps_) {
    std::vector<const Pod*> pods = pods_of(app);
    std::erase_if(pods, [](const Pod* pod) { return pod->ready != Truth::True; });
    const Resources& limits = app.shape->containers.front().limits;
    for (const Pod* pod : pods) {
      const int64_t share = app.demand_millicores / std::ssize(pods);
      const int64_t used = limits.contains("cpu") ? std::min(share, limits.at("cpu")) : share;
      const ContainerUsage container{pod->container_ids.begin()->second, used, used < share ? 1000 : 0};
      if (auto* on_node = lookup(by_node, pod->node)) on_node->push_back({pod->uid, used, {container}});
    }
  }
  std::vector<NodeUsage> result;
  result.reserve(by_node.size());
  for (auto& [name, pods] : by_node) {
    std::ranges::stable_sort(pods, {}, &PodUsage::uid);
    result.push_back({.node = name, .interval = kTickPeriod, .pods = pods});
  }
  return result;
}

}  // namespace tidewater::sim
