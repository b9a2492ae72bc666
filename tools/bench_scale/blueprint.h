// What the generated cluster is made of. It follows from the number of nodes, and never changes, so threads share it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/time.h"

namespace tidewater::bench {

inline constexpr size_t kPodsPerNode = 30;
inline constexpr size_t kZones = 3;
inline constexpr double kTargetUtilization = 0.6;
inline constexpr int64_t kSidecarMillicores = 50;
inline constexpr int64_t kMebibytesPerMillicore = 3;  // Of requests. Nodes have four, so CPU runs out first.
inline constexpr int64_t kLimitOverRequest = 2;

struct MachineGroup {
  std::string name;
  std::string instance_type;
  int64_t cores = 0;
  std::vector<size_t> machines;
};

struct Machine {
  size_t index = 0;
  const MachineGroup* group = nullptr;
  std::string name;
  std::string ip;
  std::string agent_ip;  // On loopback.
  std::string instance;
  size_t zone = 0;
  bool lightly_used = false;

  int64_t allocatable_millicores() const { return 1000 * group->cores - 110; }
  std::string zone_name() const { return std::string("us-east-1") + static_cast<char>('a' + zone); }
};

enum class Spacing { None, OnePerHost, EvenOverZones };

// A Deployment with its scaler, or a DaemonSet.
struct App {
  size_t index = 0;
  std::string ns;
  std::string name;
  std::string template_hash;
  uint64_t seed = 0;
  int64_t replicas = 0;    // At the start.
  int64_t millicores = 0;  // The main container's request.
  bool is_daemon = false;
  bool is_agent = false;
  bool has_sidecar = false;
  bool has_limit = false;
  bool has_budget = false;
  bool has_no_window = false;  // Scales down at once, so that a moment of misread load shows as a write.
  Spacing spacing = Spacing::None;

  int64_t pod_millicores() const { return millicores + (has_sidecar ? kSidecarMillicores : 0); }
  std::string key() const { return ns + "/" + name; }
  std::string pod_owner() const { return is_daemon ? name : name + "-" + template_hash; }
};

struct Blueprint {
  Blueprint(size_t nodes, WallTime now);
  Blueprint(const Blueprint&) = delete;
  Blueprint& operator=(const Blueprint&) = delete;

  WallTime founded;  // When all but the pods were created.
  std::vector<MachineGroup> groups;
  std::vector<Machine> machines;
  std::vector<std::string> namespaces;
  std::vector<App> apps;  // One Deployment for each machine, and then the DaemonSets.

  size_t deployments() const { return machines.size(); }
};

}  // namespace tidewater::bench
