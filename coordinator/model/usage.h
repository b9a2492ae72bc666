// What the agents measured, as quantised rates. An absent figure is unknown, never zero.
#pragma once

#include "common/time.h"
#include "coordinator/model/pod_usages.h"

namespace tidewater {

struct NodeUsage {
  std::string node;
  Duration interval{};  // What the rates cover; normally a second.
  std::optional<int64_t> cores;
  std::optional<int64_t> cpu_millicores;
  std::optional<int64_t> filesystem_used_mib;  // This and the next only every 15 s.
  std::optional<int64_t> filesystem_available_mib;
  PodUsages pods;
  TIDEWATER_RECORD(NodeUsage, node, interval, cores, cpu_millicores, filesystem_used_mib, filesystem_available_mib,
                   pods);
};

}  // namespace tidewater
