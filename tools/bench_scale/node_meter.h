// One node's counters, as an agent reads them under containerd and cgroup v2: pods in order of UID, and containers, the
// sandbox among them, in order of id. Not shared between threads.
#pragma once

#include "common/wire/sample.h"
#include "tools/bench_scale/pod.h"

namespace tidewater::bench {

class NodeMeter {
 public:
  NodeMeter(const Machine& machine, WallTime now);

  // Adds, changes or drops that pod's cgroups.
  void follow(const LivePod& pod);
  // Runs the counters on to `end`. `utilization` is by app.
  const wire::Sample& sample_at(WallTime end, const std::vector<double>& utilization);

 private:
  struct Tenant {
    const App* app = nullptr;
    Stage stage = Stage::Running;
    uint8_t main = 0;  // Positions among the pod's containers.
    uint8_t sidecar = 0;
  };

  // Gives the CPU time that the pod used.
  int64_t run_pod(const Tenant& tenant, wire::PodSample& pod, double utilization, int64_t elapsed_ns);
  void read_slow_figures(const Tenant& tenant, wire::PodSample& pod);
  void run_node(int64_t pods_ns, int64_t elapsed_ns);
  wire::CgroupReading new_cgroup(int64_t working_set_bytes);

  Dice dice_;
  wire::Sample sample_;
  std::vector<Tenant> tenants_;  // Beside the sample's pods.
  uint64_t last_instance_;
};

}  // namespace tidewater::bench
