// Replicas from the size of the cluster, as the cluster-proportional-autoscaler computes them.
#pragma once

#include "coordinator/model/cluster_state.h"
#include "coordinator/model/decision.h"

namespace tidewater {

SizeFacts size_replicas(const Proportional& proportional, const NodesByName& nodes);

}  // namespace tidewater
