// What one scaler needs of the cluster: its target, its pods, and where their samples are. Finding all that anew would
// be most of a tick's work, so it is kept side by side in memory until one of those objects changes. It is only a
// cache: a new one has the same content, and no checkpoint holds it.
#pragma once

#include "common/prefetch.h"
#include "coordinator/policy/world.h"

namespace tidewater {

// A pod that is neither terminating nor finished.
struct RosterPod {
  const Pod* object = nullptr;
  PodPhase phase = PodPhase::Pending;
  Truth ready = Truth::Absent;
  WallTime ready_changed{};
  std::optional<WallTime> started;
  uint32_t first_terms = 0;      // In Roster::terms, for its shape.
  uint32_t first_container = 0;  // In Roster::containers.

  Stamp samples;
  const HeardUsage* node = nullptr;        // Null if its agent is silent.
  const MaybeAmount* sandboxed = nullptr;  // Its CPU, if it has only its own cgroup.
};

// What the pods of one shape have in common, for one metric. Amounts are in thousandths.
struct ShapeTerms {
  struct Covered {
    size_t container = 0;    // Its place in the shape.
    int64_t near_limit = 0;  // From here on, throttling shows that its limit holds it back.
  };

  Result<int64_t> request = 0;  // The error names the container that has none.
  int64_t limit = 0;
  std::vector<Covered> covered;
};

// What gauges measure, whatever the scaler's own metrics are.
inline Metric plain_cpu() { return {.target_type = TargetType::AverageValue}; }

inline constexpr size_t kPodsFetchedAhead = 12;

struct Roster {
  Stamp of_target;
  Stamp of_rivals;
  Stamp of_pods;
  const Workload* target = nullptr;
  std::vector<RosterPod> pods;
  std::vector<const ContainerCpu*> containers;  // For each pod, in its shape's order; null if it has no sample.
  std::vector<ShapeTerms> terms;                // For each shape: by the scaler's metrics, and then plain_cpu().
  std::string rival;                            // Another live autoscaler of the target.
  ObjectRef target_ref;

  size_t plain_cpu_place = 0;
  bool has_pods = false;  // This and the next count terminating pods too.
  int64_t running_ready = 0;
  int64_t ready_pods = 0;
  int64_t ready_request_millicores = 0;

  // Call it after every change to the cluster. `sample_layouts` must have noted each node whose samples came, went or
  // moved in memory. Gives whether the scaler may have changed.
  bool refresh(const World& world, const ChangeCounts& sample_layouts, const Scaler& scaler);

  // It reads no sample, so the roster may have lapsed.
  void prefetch_samples(size_t pod) const {
    if (pod >= pods.size()) return;
    constexpr size_t kBytesThroughInterval = sizeof(EngineTime) + sizeof(std::string) + sizeof(Duration);
    prefetch(reinterpret_cast<const char*>(pods[pod].node), kBytesThroughInterval);
    const size_t end = pod + 1 < pods.size() ? pods[pod + 1].first_container : containers.size();
    for (size_t place = pods[pod].first_container; place < end; ++place) prefetch(containers[place]);
  }
};

}  // namespace tidewater
