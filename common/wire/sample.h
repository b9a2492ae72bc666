// One second's raw counters from one node, and their encoding as schemas/sample.capnp. Plain values and pure functions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.h"

namespace tidewater::wire {

inline constexpr uint16_t kDefaultAgentPort = 7400;

// A sample that is at all of the other limits still fits in kMaxSampleBytes.
inline constexpr size_t kMaxSampleBytes = size_t{1} << 20;
inline constexpr size_t kMaxPods = 1024;
inline constexpr size_t kMaxContainers = 4096;  // On the whole node.
inline constexpr size_t kMaxCores = 2048;
inline constexpr size_t kMaxVolumes = 320;
inline constexpr size_t kMaxNameLength = 253;

// Never negative. Absent means unknown, which is not zero.
using Figure = std::optional<int64_t>;

struct CgroupReading {
  uint64_t instance = 0;  // Differs when a cgroup is made again under the same name.
  int64_t monotonic_ns = 0;
  Figure cpu_usage_ns;
  Figure cpu_periods;
  Figure cpu_throttled_periods;
  Figure cpu_throttled_ns;
  Figure working_set_bytes;
  Figure oom_kills;
  bool operator==(const CgroupReading&) const = default;
};

// How long some task has waited for each resource. Samples may repeat a reading, with its stamp.
struct PressureReading {
  int64_t monotonic_ns = 0;
  Figure cpu_ns;
  Figure memory_ns;
  Figure io_ns;
  bool operator==(const PressureReading&) const = default;
};

struct ContainerSample {
  std::string id;
  CgroupReading cgroup;
  bool operator==(const ContainerSample&) const = default;
};

struct PodSample {
  std::string uid;
  CgroupReading cgroup;
  std::vector<ContainerSample> containers;
  PressureReading pressure;
  bool operator==(const PodSample&) const = default;
};

struct CoreReading {
  uint32_t number = 0;
  Figure busy_ns;
  Figure total_ns;
  bool operator==(const CoreReading&) const = default;
};

struct NodeCpuReading {
  Figure online_cores;
  Figure busy_ns;
  std::vector<CoreReading> cores;
  bool operator==(const NodeCpuReading&) const = default;
};

struct FilesystemReading {
  Figure capacity_bytes;
  Figure used_bytes;
  Figure available_bytes;
  Figure inodes;
  Figure inodes_used;
  bool operator==(const FilesystemReading&) const = default;
};

// One pod's mount of a volume. Samples may repeat a reading, with its stamp.
struct VolumeSample {
  std::string pod_uid;
  std::string name;  // Of its directory, which for a claim is that of the PersistentVolume.
  int64_t monotonic_ns = 0;
  FilesystemReading filesystem;  // All unknown if the mount does not answer.
  bool operator==(const VolumeSample&) const = default;
};

struct Sample {
  std::string node;
  std::string boot_id;
  int64_t monotonic_ns = 0;
  int64_t unix_ms = 0;
  std::string agent_version;
  NodeCpuReading cpu;
  FilesystemReading filesystem;
  std::vector<PodSample> pods;
  Figure working_set_bytes;
  PressureReading pressure;
  FilesystemReading kubelet_filesystem;  // Only if it is another than `filesystem`.
  std::vector<VolumeSample> volumes;
  Figure refused_clients;  // Callers that this run of the agent has turned away for their key.
  bool operator==(const Sample&) const = default;
};

// Up to 64 letters, digits and dashes: a UUID, or a static pod's hash.
bool is_pod_uid(std::string_view text);
// 64 hex digits in lower case.
bool is_container_id(std::string_view text);

std::string encode(const Sample& sample);

// Takes untrusted bytes at any alignment. Pods come back sorted by UID and containers by id, with none repeated.
Result<Sample> decode(std::string_view bytes);
// The same, into the buffers of an earlier sample. After an error its content means nothing.
Result<> decode_into(std::string_view bytes, Sample& sample);

}  // namespace tidewater::wire
