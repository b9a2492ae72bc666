#include "tools/bench_scale/rig.h"

#include <sstream>

namespace tidewater::bench {

Rig::Rig(size_t nodes, const nlohmann::json& scaler_spec, const std::string& agent_secret_key)
    : blueprint_(nodes, wall_now()), templates_(blueprint_.apps.begin(), blueprint_.apps.end()) {
  store_fixtures(store_, blueprint_, templates_, scaler_spec);
  cluster_.emplace(blueprint_, templates_, store_, witness_);
  server_.emplace(blueprint_, store_, *cluster_, witness_);
  agents_.emplace(blueprint_, *cluster_, agent_secret_key);
}

nlohmann::json Rig::description() const {
  std::vector<std::string> groups;
  std::ranges::transform(blueprint_.groups, std::back_inserter(groups), &MachineGroup::name);
  return {{"api_port", server_->port()},
          {"agent_port", agents_->port()},
          {"groups", groups},
          {"a_node", blueprint_.machines.back().name}};
}

nlohmann::json Rig::obey(const std::string& command) {
  if (command == "report") {
    nlohmann::json report = witness_.report();
    report.update(cluster_->census());
    report.update(agents_->figures());
    return report;
  }
  if (command == "expire") {
    store_.expire("pods");
    return nlohmann::json::object();
  }
  if (command == "drop") {
    agents_->drop_links();
    return nlohmann::json::object();
  }
  std::istringstream words(command);
  std::string verb;
  size_t count = 0;
  double factor = 0;
  int64_t unix_ms = 0;
  int64_t seconds = 0;
  words >> verb >> count >> factor >> unix_ms >> seconds;
  if (words.fail() || verb != "step" || factor <= 0) return {{"error", kRigCommands}};
  const WallTime from{Duration{unix_ms}};
  return {{"workloads", cluster_->step_load(count, {factor, from, from + std::chrono::seconds{seconds}})}};
}

}  // namespace tidewater::bench
