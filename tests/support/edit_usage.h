#pragma once

#include "coordinator/model/tick.h"

namespace tidewater::testing {

// Calls `change` for each pod of each sample, in order.
template <typename Change>
void edit_each_pod(TickInput& input, Change change) {
  for (NodeUsage& node : input.usage) {
    node.pods.edit([&change](std::vector<PodUsage>& pods) { std::ranges::for_each(pods, change); });
  }
}

}  // namespace tidewater::testing
