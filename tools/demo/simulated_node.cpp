#include "tools/demo/simulated_node.h"

#include <algorithm>
#include <fstream>

namespace tidewater::demo {
namespace {

// In place and without truncating, because the agent keeps the file open and may read it at any moment.
void rewrite(const std::filesystem::path& file, const std::string& text) {
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::app).flush();
  std::ofstream(file, std::ios::in | std::ios::out) << text;
}

void write_counters(const std::filesystem::path& cgroup, int64_t used_us) {
  rewrite(cgroup / "cpu.stat", fmt::format("usage_usec {}\n", used_us));
}

void write_node_use(const std::filesystem::path& root, int64_t used_us) {
  rewrite(root / "proc/stat", fmt::format("cpu  {0} 0 0 0 0 0 0 0\ncpu0 {0} 0 0 0 0 0 0 0\n", used_us / 10'000));
}

}  // namespace

Result<SimulatedNode> SimulatedNode::start(const std::string& name, const std::filesystem::path& root,
                                           const agent::Keys& keys) {
  const std::filesystem::path pods_root = root / "kubepods.slice";
  std::filesystem::create_directories(pods_root);
  std::ofstream(root / "cgroup.controllers") << "cpu\n";
  write_node_use(root, 0);
  rewrite(root / "proc/sys/kernel/random/boot_id", name);
  auto agent =
      agent::Agent::start({name, std::string(kAddress), 0, keys, {.cgroup_root = root, .proc_root = root / "proc"}});
  if (!agent) return fail(agent.error());
  return SimulatedNode(pods_root, std::move(*agent));
}

void SimulatedNode::consume(const NodeUsage& usage) {
  std::map<std::filesystem::path, int64_t> used_us;
  for (const PodUsage& pod : usage.pods.list()) {
    std::string uid = pod.uid;
    std::ranges::replace(uid, '-', '_');
    const std::filesystem::path cgroup = pods_root_ / fmt::format("kubepods-pod{}.slice", uid);
    const int64_t total_us = used_us[cgroup] = used_us_[cgroup] + *pod.cpu_millicores * usage.interval.count();
    node_used_us_ += *pod.cpu_millicores * usage.interval.count();
    write_counters(cgroup, total_us);
    write_counters(cgroup / fmt::format("cri-containerd-{:016x}{:048}.scope", pod.containers.front().id, 0), total_us);
  }
  for (const auto& [cgroup, total_us] : used_us_) {
    if (!used_us.contains(cgroup)) std::filesystem::remove_all(cgroup);
  }
  write_node_use(pods_root_.parent_path(), node_used_us_);
  used_us_ = std::move(used_us);
}

}  // namespace tidewater::demo
