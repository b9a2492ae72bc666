// The part of NoisyCluster that is its load, and the agents that measure it.
#include "tools/bench_history/noisy_cluster.h"

namespace tidewater::bench {
namespace {

constexpr int64_t kPageKib = 4;
constexpr double kCpuNoise = 0.12;
constexpr double kMemoryNoise = 0.01;
constexpr double kStepsPerSecond = 6.0 / 86'400;  // For each app.
constexpr double kSkewMillicores = 1.5;           // A pod's cgroup is not read at the same instant as its containers'.
constexpr int64_t kFilesystemMib = 102'000;

int64_t rounded_amount(double amount) { return std::max<int64_t>(0, std::llrint(amount)); }

}  // namespace

double NoisyCluster::noise() { return normals_[random_.between(0, kNormals - 1)]; }

double NoisyCluster::demand_of(const Load& load) const {
  const double days = std::chrono::duration<double>(now_.time_since_epoch() % 24h - load.peak) / 24h;
  return load.mean_millicores * (1 + load.daily_swing * std::cos(2 * std::numbers::pi * days) + load.drift) * load.step;
}

void NoisyCluster::vary_load(App& app) {
  Load& load = app.load;
  load.drift = 0.998 * load.drift + 0.002 * noise();  // About 3%, over some minutes.
  if (now_ >= load.step_ends) load.step = 1;
  if (random_.chance(kStepsPerSecond)) {
    load.step = 1.5 + random_.uniform();
    load.step_ends = now_ + random_.between(120, 600) * 1s;
  }
  const auto serves = [](const LivePod& pod) { return pod.object.ready == Truth::True && !pod.object.deleting; };
  const int64_t serving = app.settled ? std::ssize(app.pods) : std::ranges::count_if(app.pods, serves);
  app.millicores_each = demand_of(load) / static_cast<double>(std::max<int64_t>(1, serving));
}

ContainerUsage NoisyCluster::measure(const Process& process, bool with_memory) {
  constexpr int64_t kPermillePerPeriod = 100;
  const int64_t wanted = rounded_amount(*process.millicores_each * process.share * (1 + kCpuNoise * noise()));
  ContainerUsage usage{process.id, wanted};
  if (with_memory)
    usage.working_set_kib = kPageKib * rounded_amount(process.usual_kib * (1 + kMemoryNoise * noise()) / kPageKib);
  if (!process.limit_millicores) return usage;
  const int64_t limit = *process.limit_millicores;
  // Work comes in bursts, so some periods are throttled well under the limit.
  const int64_t periods =
      rounded_amount(20 * (static_cast<double>(wanted) / static_cast<double>(limit) - 0.7) + noise());
  usage.throttled_permille = kPermillePerPeriod * std::min<int64_t>(periods, 10);
  if (wanted > limit) usage.cpu_millicores = rounded_amount(static_cast<double>(limit) * (1 + 0.005 * noise()));
  return usage;
}

NodeUsage NoisyCluster::measure(Host& host, bool with_memory) {
  NodeUsage usage{host.node.name, kTickPeriod + std::llround(0.5 * noise()) * 1ms, 32,
                  rounded_amount(400 + 50 * noise())};
  if (with_memory) {
    host.filesystem_mib += std::llround(3 * noise());
    usage.filesystem_used_mib = host.filesystem_mib;
    usage.filesystem_available_mib = kFilesystemMib - host.filesystem_mib;
  }
  if (host.blanks.empty()) {
    host.processes.clear();
    for (const LivePod* pod : host.running) {
      host.blanks.push_back({pod->object.uid, std::nullopt, std::vector<ContainerUsage>(pod->processes.size())});
      std::ranges::copy(pod->processes, std::back_inserter(host.processes));
    }
  }
  std::vector<PodUsage> pods = host.blanks;
  auto process = host.processes.begin();
  for (PodUsage& entry : pods) {
    int64_t millicores = 0;
    for (ContainerUsage& container : entry.containers) {
      container = measure(*process++, with_memory);
      millicores += *container.cpu_millicores;
    }
    entry.cpu_millicores = rounded_amount(static_cast<double>(millicores) + kSkewMillicores * noise());
    *usage.cpu_millicores += millicores;
  }
  usage.pods = pods;
  return usage;
}

// One pod on each node is under notable pressure.
void NoisyCluster::add_slow_usage(const NodeUsage& usage, SlowUsage& slow) {
  constexpr int64_t kInodes = 6'553'600;
  const auto pressure = [this](double cpu_percent) {
    return Pressure{rounded_amount(cpu_percent + 2 * noise()), 0, rounded_amount(noise())};
  };
  const int64_t used_kib = 1024 * *usage.filesystem_used_mib + kPageKib * random_.between(0, 255);
  NodeGauges node{
      usage.node,
      kPageKib * rounded_amount(1e7 * (1 + kMemoryNoise * noise())),
      pressure(5),
      FilesystemUsage{1024 * kFilesystemMib, used_kib, 1024 * kFilesystemMib - used_kib, kInodes, used_kib / 64},
      std::nullopt,
      true};
  if (usage.pods.size() > 0) node.pods.push_back({usage.pods.layout->uids.front(), pressure(20)});
  slow.nodes.push_back(std::move(node));
}

}  // namespace tidewater::bench
