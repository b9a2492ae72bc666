// The controllers, kubelets and users of the generated cluster: pods come and go, and load moves. Its thread runs for
// as long as it exists, and its methods may be called from any other.
#pragma once

#include <thread>
#include <unordered_map>

#include "common/result.h"
#include "tools/bench_scale/manifests.h"
#include "tools/bench_scale/placer.h"
#include "tools/bench_scale/true_load.h"
#include "tools/bench_scale/witness.h"

namespace tidewater::bench {

// What the agents need for one second.
struct Activity {
  std::vector<double> utilization;  // By app: the share of its request that a ready pod uses.
  std::vector<LivePod> changed;     // Pods with cgroups, since the last second.
};

class LiveCluster {
 public:
  LiveCluster(const Blueprint& blueprint, const std::vector<PodTemplate>& templates, ObjectStore& store,
              Witness& witness);

  // A Deployment's /scale. A write with no version is unconditional.
  Result<std::string> read_scale(const std::string& key);
  Result<std::string> write_scale(const std::string& key, std::optional<int64_t> version, int64_t replicas);

  // Steps the load of up to that many workloads, which are at rest and alike at every size of cluster. Gives their
  // keys.
  std::vector<std::string> step_load(size_t count, const LoadStep& step);

  Activity activity_until(WallTime end);
  double requested_share(const std::string& node);
  nlohmann::json census();

 private:
  struct Deployment {
    const App* app;
    TrueLoad load;
    Counts counts;
    std::vector<uint64_t> pods;  // Oldest first, without the terminating ones.
  };

  void populate(WallTime now);
  void add_ready_pod(const App& app, const Machine& machine, WallTime now);
  void run(const std::stop_token& stop);
  void churn(WallTime now);
  void step_some_load(WallTime now);
  void reconcile(Deployment& deployment, WallTime now);
  void terminate(Deployment& deployment, size_t position, WallTime now);
  void advance(LivePod& pod, WallTime now);
  void enter(LivePod& pod, Stage stage, WallTime now);
  void publish(const LivePod& pod);
  void publish(const Deployment& deployment);
  static bool is_at_rest(const Deployment& deployment, WallTime now);

  const Blueprint& blueprint_;
  const std::vector<PodTemplate>& templates_;
  ObjectStore& store_;
  Witness& witness_;
  std::mutex mutex_;
  Placer placer_;
  Dice dice_{3};
  std::vector<Deployment> deployments_;
  std::unordered_map<std::string, Deployment*> by_key_;
  std::vector<Deployment*> by_first_pods_;  // Each once for every pod that it began with, to draw from.
  std::unordered_map<uint64_t, LivePod> pods_;
  std::multimap<WallTime, std::pair<uint64_t, Stage>> due_;  // Pods, and the stage that each is then to leave.
  std::vector<LivePod> changed_;
  uint64_t last_serial_ = 0;
  int64_t pod_events_ = 0;
  int64_t failed_placements_ = 0;
  std::jthread thread_;
};

}  // namespace tidewater::bench
