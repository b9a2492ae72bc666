// What a container uses at this moment, by its node's agent or else by metrics.k8s.io.
#pragma once

#include "coordinator/engine/memory.h"

namespace tidewater {

struct ContainerUse {
  std::optional<int64_t> cpu_millicores;
  std::optional<int64_t> throttled_permille;
  std::optional<int64_t> working_set_kib;
};

// A sandboxed pod shows only its totals, which stand for its container if it has just one.
ContainerUse use_of(const Memory& memory, const Pod& pod, const Container& container);

// These are absent if the pod's agent has nothing on it.
std::optional<int64_t> cpu_of(const Memory& memory, const Pod& pod);
const PodGauges* gauges_of(const Memory& memory, const Pod& pod);

}  // namespace tidewater
