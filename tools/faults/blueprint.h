// The small cluster that a seed picks.
#pragma once

#include "tools/faults/rig.h"

namespace tidewater::faults {

// Each is a Deployment, with a scaler of the same name. The first two follow CPU, and the last the cluster's size.
inline ObjectKey web() { return {"shop", "web"}; }
inline ObjectKey orders() { return {"shop", "orders"}; }
inline ObjectKey dns() { return {"kube-system", "dns"}; }
inline ObjectRef scaler_of(const ObjectKey& app) { return {Kind::WorkloadScaler, app}; }
inline ObjectRef deployment_of(const ObjectKey& app) { return {Kind::Deployment, app}; }

inline ObjectKey data_claim() { return {"shop", "data"}; }
// It is in no pool, and runs only the rivals.
inline constexpr const char* kControlPlane = "control-plane";

// What does not change, even while a scaler is invalid.
struct Blueprint {
  struct Service {
    ObjectKey app;
    ScalerSpec spec;
    int64_t millicores_on_target = 0;  // Of one pod.
  };

  std::vector<Service> services;
  Proportional proportional;
};

sim::Simulation::Options pick_options(uint64_t seed);
// With `spare_room`, one workload has spare replicas and one pool a headroom of less than a node.
Blueprint build_cluster(Rig& rig, bool spare_room = false);

}  // namespace tidewater::faults
