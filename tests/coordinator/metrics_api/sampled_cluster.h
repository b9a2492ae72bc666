// A small cluster whose agents speak when a test says so, and the window that hears them.
#pragma once

#include "coordinator/metrics_api/items.h"

namespace tidewater::metrics_api {

inline constexpr WallTime kEpoch{1'800'000'000s};
inline constexpr int64_t kNodeKib = 1 << 20;

inline Pod running_pod(const ObjectKey& key, const std::string& node, std::map<std::string, uint64_t> container_ids,
                       Labels labels = {}) {
  return {.key = key,
          .uid = "uid-" + key.name,
          .shape = PodShape{.labels = std::move(labels)},
          .node = node,
          .phase = PodPhase::Running,
          .container_ids = std::move(container_ids),
          .created = kEpoch};
}

inline ContainerUsage using_cpu(uint64_t id, std::optional<int64_t> millicores, std::optional<int64_t> kib = 100) {
  return {id, millicores, std::nullopt, kib};
}

inline NodeUsage sample_of(const std::string& node, const std::vector<PodUsage>& pods = {}, Duration interval = 1s) {
  return {.node = node, .interval = interval, .cpu_millicores = 500, .pods = pods};
}

// Every sample comes with its gauges.
inline TickInput input_with(std::vector<NodeUsage> samples) {
  TickInput input{.cluster = {.current_kinds = {Kind::Pod, Kind::Node}}, .usage = std::move(samples)};
  for (const NodeUsage& sample : input.usage) input.slow_usage.nodes.push_back({sample.node, kNodeKib});
  return input;
}

struct SampledCluster {
  Window window;
  ClusterState state;
  size_t agents = 1;
  Duration now = 1h;

  void tick(TickInput input, int times = 1, Duration period = 1s) {
    for (int i = 0; i < times; ++i) {
      now += period;
      input.wall = kEpoch + now;
      window.take(input, agents, now);
    }
  }

  void hear(const NodeUsage& sample, int times = 1) { tick(input_with({sample}), times, sample.interval); }
};

}  // namespace tidewater::metrics_api
