// The whole generated cluster, and the commands that steer it.
#pragma once

#include "tools/bench_scale/agent_swarm.h"
#include "tools/bench_scale/api_server.h"

namespace tidewater::bench {

inline constexpr std::string_view kRigCommands = R"(Each line of input is a command, and gets one line of JSON:
  step COUNT FACTOR UNIX_MS SECONDS   multiply the load of COUNT workloads, from a moment at least 0.5 s ahead
  expire                              end the watch of pods with 410, which forces a relist
  drop                                cut every agent's link, just after its next sample
  report                              counts of requests, and what was written since the last report
It prints its ports first, and exits at the end of its input.)";

class Rig {
 public:
  Rig(size_t nodes, const nlohmann::json& scaler_spec, const std::string& agent_secret_key);

  // What a coordinator must be told.
  nlohmann::json description() const;
  nlohmann::json obey(const std::string& command);

 private:
  const Blueprint blueprint_;
  const std::vector<PodTemplate> templates_;
  ObjectStore store_;
  Witness witness_;
  std::optional<LiveCluster> cluster_;
  std::optional<ApiServer> server_;
  std::optional<AgentSwarm> agents_;
};

}  // namespace tidewater::bench
