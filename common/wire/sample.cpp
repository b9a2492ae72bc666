#include "common/wire/sample.h"

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "schemas/sample.capnp.h"

namespace tidewater::wire {
namespace {

constexpr int64_t kUnknown = -1;

Figure figure(int64_t value) { return value < 0 ? std::nullopt : Figure(value); }

std::string text_of(capnp::Text::Reader text) { return {text.cStr(), text.size()}; }

capnp::Text::Reader as_text(const std::string& text) { return {text.c_str(), text.size()}; }

template <typename T>
unsigned length_of(const std::vector<T>& items) {
  return static_cast<unsigned>(items.size());
}

void write(const CgroupReading& from, schema::Cgroup::Builder to) {
  to.setInstance(from.instance);
  to.setMonotonicNs(from.monotonic_ns);
  to.setCpuUsageNs(from.cpu_usage_ns.value_or(kUnknown));
  to.setCpuPeriods(from.cpu_periods.value_or(kUnknown));
  to.setCpuThrottledPeriods(from.cpu_throttled_periods.value_or(kUnknown));
  to.setCpuThrottledNs(from.cpu_throttled_ns.value_or(kUnknown));
  to.setWorkingSetBytes(from.working_set_bytes.value_or(kUnknown));
  to.setOomKills(from.oom_kills.value_or(kUnknown));
}

void write(const PressureReading& from, schema::Pressure::Builder to) {
  to.setMonotonicNs(from.monotonic_ns);
  to.setCpuNs(from.cpu_ns.value_or(kUnknown));
  to.setMemoryNs(from.memory_ns.value_or(kUnknown));
  to.setIoNs(from.io_ns.value_or(kUnknown));
}

void write(const PodSample& from, schema::Pod::Builder to) {
  to.setUid(as_text(from.uid));
  write(from.cgroup, to.initCgroup());
  if (from.pressure != PressureReading{}) write(from.pressure, to.initPressure());
  auto containers = to.initContainers(length_of(from.containers));
  for (unsigned i = 0; i < containers.size(); ++i) {
    containers[i].setId(as_text(from.containers[i].id));
    write(from.containers[i].cgroup, containers[i].initCgroup());
  }
}

void write(const NodeCpuReading& from, schema::NodeCpu::Builder to) {
  to.setOnlineCores(from.online_cores.value_or(kUnknown));
  to.setBusyNs(from.busy_ns.value_or(kUnknown));
  auto cores = to.initCores(length_of(from.cores));
  for (unsigned i = 0; i < cores.size(); ++i) {
    cores[i].setNumber(from.cores[i].number);
    cores[i].setBusyNs(from.cores[i].busy_ns.value_or(kUnknown));
    cores[i].setTotalNs(from.cores[i].total_ns.value_or(kUnknown));
  }
}

void write(const FilesystemReading& from, schema::Filesystem::Builder to) {
  to.setCapacityBytes(from.capacity_bytes.value_or(kUnknown));
  to.setUsedBytes(from.used_bytes.value_or(kUnknown));
  to.setAvailableBytes(from.available_bytes.value_or(kUnknown));
  to.setInodes(from.inodes.value_or(kUnknown));
  to.setInodesUsed(from.inodes_used.value_or(kUnknown));
}

void write(const VolumeSample& from, schema::Volume::Builder to) {
  to.setPodUid(as_text(from.pod_uid));
  to.setName(as_text(from.name));
  to.setMonotonicNs(from.monotonic_ns);
  write(from.filesystem, to.initFilesystem());
}

PressureReading read(schema::Pressure::Reader from) {
  return {.monotonic_ns = figure(from.getMonotonicNs()).value_or(0),
          .cpu_ns = figure(from.getCpuNs()),
          .memory_ns = figure(from.getMemoryNs()),
          .io_ns = figure(from.getIoNs())};
}

CgroupReading read(schema::Cgroup::Reader from) {
  return {.instance = from.getInstance(),
          .monotonic_ns = figure(from.getMonotonicNs()).value_or(0),
          .cpu_usage_ns = figure(from.getCpuUsageNs()),
          .cpu_periods = figure(from.getCpuPeriods()),
          .cpu_throttled_periods = figure(from.getCpuThrottledPeriods()),
          .cpu_throttled_ns = figure(from.getCpuThrottledNs()),
          .working_set_bytes = figure(from.getWorkingSetBytes()),
          .oom_kills = figure(from.getOomKills())};
}

FilesystemReading read(schema::Filesystem::Reader from) {
  return {.capacity_bytes = figure(from.getCapacityBytes()),
          .used_bytes = figure(from.getUsedBytes()),
          .available_bytes = figure(from.getAvailableBytes()),
          .inodes = figure(from.getInodes()),
          .inodes_used = figure(from.getInodesUsed())};
}

Result<NodeCpuReading> read(schema::NodeCpu::Reader from) {
  const auto cores = from.getCores();
  if (cores.size() > kMaxCores) return fail(ErrorKind::Corrupt, "more than {} cores", kMaxCores);
  NodeCpuReading cpu{.online_cores = figure(from.getOnlineCores()), .busy_ns = figure(from.getBusyNs())};
  cpu.cores.reserve(cores.size());
  for (const auto core : cores) {
    cpu.cores.push_back({core.getNumber(), figure(core.getBusyNs()), figure(core.getTotalNs())});
  }
  return cpu;
}

// False if two items have the same key.
template <typename T>
bool sort_by_unique(std::vector<T>& items, std::string T::* key) {
  if (!std::ranges::is_sorted(items, {}, key)) std::ranges::sort(items, {}, key);
  return std::ranges::adjacent_find(items, {}, key) == items.end();
}

void assign(std::string& to, capnp::Text::Reader text) { to.assign(text.cStr(), text.size()); }

Result<> read(schema::Pod::Reader from, size_t max_containers, PodSample& pod) {
  assign(pod.uid, from.getUid());
  pod.cgroup = read(from.getCgroup());
  pod.pressure = read(from.getPressure());
  if (!is_pod_uid(pod.uid)) return fail(ErrorKind::Corrupt, "a pod's UID is not valid");
  const auto containers = from.getContainers();
  if (containers.size() > max_containers) return fail(ErrorKind::Corrupt, "more than {} containers", kMaxContainers);
  pod.containers.resize(containers.size());
  auto next = pod.containers.begin();
  for (const auto container : containers) {
    assign(next->id, container.getId());
    next->cgroup = read(container.getCgroup());
    if (!is_container_id((next++)->id)) return fail(ErrorKind::Corrupt, "a container's id is not valid");
  }
  if (!sort_by_unique(pod.containers, &ContainerSample::id)) return fail(ErrorKind::Corrupt, "a container is repeated");
  return {};
}

Result<std::vector<VolumeSample>> read(capnp::List<schema::Volume>::Reader from) {
  if (from.size() > kMaxVolumes) return fail(ErrorKind::Corrupt, "more than {} volumes", kMaxVolumes);
  std::vector<VolumeSample> volumes;
  volumes.reserve(from.size());
  for (const auto volume : from) {
    volumes.push_back({text_of(volume.getPodUid()), text_of(volume.getName()),
                       figure(volume.getMonotonicNs()).value_or(0), read(volume.getFilesystem())});
    if (!is_pod_uid(volumes.back().pod_uid) || volumes.back().name.size() > kMaxNameLength)
      return fail(ErrorKind::Corrupt, "a volume's pod or name is not valid");
  }
  return volumes;
}

Result<> read(schema::Sample::Reader from, Sample& sample) {
  sample = {.node = text_of(from.getNode()),
            .boot_id = text_of(from.getBootId()),
            .monotonic_ns = from.getMonotonicNs(),
            .unix_ms = from.getUnixMs(),
            .agent_version = text_of(from.getAgentVersion()),
            .filesystem = read(from.getFilesystem()),
            .pods = std::move(sample.pods),
            .working_set_bytes = figure(from.getWorkingSetBytes()),
            .pressure = read(from.getPressure()),
            .kubelet_filesystem = read(from.getKubeletFilesystem()),
            .refused_clients = figure(from.getRefusedClients())};
  if (sample.node.empty() || sample.boot_id.empty() || sample.monotonic_ns < 0) {
    return fail(ErrorKind::Corrupt, "the node, boot id or time is missing");
  }
  if (std::max({sample.node.size(), sample.boot_id.size(), sample.agent_version.size()}) > kMaxNameLength) {
    return fail(ErrorKind::Corrupt, "a name is longer than {} characters", kMaxNameLength);
  }
  auto cpu = read(from.getCpu());
  if (!cpu) return fail(cpu.error());
  sample.cpu = std::move(*cpu);
  auto volumes = read(from.getVolumes());
  if (!volumes) return fail(volumes.error());
  sample.volumes = std::move(*volumes);

  const auto pods = from.getPods();
  if (pods.size() > kMaxPods) return fail(ErrorKind::Corrupt, "more than {} pods", kMaxPods);
  sample.pods.resize(pods.size());
  size_t containers_left = kMaxContainers;
  auto next = sample.pods.begin();
  for (const auto item : pods) {
    if (Result<> pod = read(item, containers_left, *next); !pod) return pod;
    containers_left -= (next++)->containers.size();
  }
  if (!sort_by_unique(sample.pods, &PodSample::uid)) return fail(ErrorKind::Corrupt, "a pod is repeated");
  return {};
}

// A little too many. A message in one segment is smaller, and much quicker to read.
unsigned likely_words(const Sample& sample) {
  size_t words = 256 + 3 * sample.cpu.cores.size() + 28 * sample.volumes.size();
  for (const PodSample& pod : sample.pods) words += 24 + 20 * pod.containers.size();
  return static_cast<unsigned>(words);
}

using Alphabet = std::array<uint8_t, 256>;

constexpr Alphabet alphabet_of(std::string_view letters) {
  Alphabet alphabet{};
  for (const unsigned char letter : letters) alphabet.at(letter) = 1;
  return alphabet;
}

// Without a branch for each letter, since no processor can foresee those of a random id.
bool is_written_in(const Alphabet& alphabet, std::string_view text) {
  uint8_t all = 1;
  for (const unsigned char letter : text) all &= alphabet[letter];
  return all != 0;
}

}  // namespace

bool is_pod_uid(std::string_view text) {
  static constexpr Alphabet kAlphabet = alphabet_of("-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
  return !text.empty() && text.size() <= 64 && is_written_in(kAlphabet, text);
}

bool is_container_id(std::string_view text) {
  constexpr size_t kDigits = 64;
  if (text.size() != kDigits) return false;
  uint8_t all = 1;
  for (size_t place = 0; place < kDigits; ++place) {  // In this form the compiler checks sixteen at once.
    const auto is_among = [letter = text[place]](char first, uint8_t count) {
      return static_cast<uint8_t>(static_cast<uint8_t>(letter - first) < count);
    };
    all &= static_cast<uint8_t>(is_among('0', 10) | is_among('a', 6));
  }
  return all != 0;
}

std::string encode(const Sample& sample) {
  capnp::MallocMessageBuilder message(likely_words(sample));
  auto root = message.initRoot<schema::Sample>();
  root.setNode(as_text(sample.node));
  root.setBootId(as_text(sample.boot_id));
  root.setMonotonicNs(sample.monotonic_ns);
  root.setUnixMs(sample.unix_ms);
  root.setAgentVersion(as_text(sample.agent_version));
  write(sample.cpu, root.initCpu());
  write(sample.filesystem, root.initFilesystem());
  auto pods = root.initPods(length_of(sample.pods));
  for (unsigned i = 0; i < pods.size(); ++i) write(sample.pods[i], pods[i]);
  root.setWorkingSetBytes(sample.working_set_bytes.value_or(kUnknown));
  root.setRefusedClients(sample.refused_clients.value_or(kUnknown));
  write(sample.pressure, root.initPressure());
  write(sample.kubelet_filesystem, root.initKubeletFilesystem());
  auto volumes = root.initVolumes(length_of(sample.volumes));
  for (unsigned i = 0; i < volumes.size(); ++i) write(sample.volumes[i], volumes[i]);

  const auto words = capnp::messageToFlatArray(message);
  return {words.asChars().begin(), words.asChars().size()};
}

Result<Sample> decode(std::string_view bytes) {
  Sample sample;
  return decode_into(bytes, sample).map([&sample] { return std::move(sample); });
}

Result<> decode_into(std::string_view bytes, Sample& sample) {
  if (bytes.size() > kMaxSampleBytes) return fail(ErrorKind::Corrupt, "more than {} bytes", kMaxSampleBytes);
  if (bytes.empty() || bytes.size() % sizeof(capnp::word) != 0) {
    return fail(ErrorKind::Corrupt, "{} bytes are not a whole message", bytes.size());
  }
  auto words = kj::heapArray<capnp::word>(bytes.size() / sizeof(capnp::word));  // The reader needs aligned memory.
  std::memcpy(words.asBytes().begin(), bytes.data(), bytes.size());
  try {
    // Each word is visited once, so only pointers that share a target can reach this traversal limit.
    capnp::FlatArrayMessageReader message(words, {.traversalLimitInWords = 2 * words.size(), .nestingLimit = 16});
    if (message.getEnd() != words.end()) return fail(ErrorKind::Corrupt, "bytes follow the end of the message");
    return read(message.getRoot<schema::Sample>(), sample);
  } catch (const kj::Exception& error) {
    return fail(ErrorKind::Corrupt, "not a valid Cap'n Proto message ({})", error.getDescription().cStr());
  }
}

}  // namespace tidewater::wire
