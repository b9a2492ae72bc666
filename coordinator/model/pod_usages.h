// What one agent measured of its pods. A large cluster has a million such figures a second, and the same pods in most
// seconds, so the figures lie in columns, and successive samples share the list of whose they are.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coordinator/model/record.h"

namespace tidewater {

struct ContainerUsage {
  uint64_t id = 0;  // The first 16 hex digits of the runtime's container id.
  std::optional<int64_t> cpu_millicores;
  std::optional<int64_t> throttled_permille;  // Of the CFS periods that passed.
  std::optional<int64_t> working_set_kib;     // Only every 15 s.
  TIDEWATER_RECORD(ContainerUsage, id, cpu_millicores, throttled_permille, working_set_kib);
};

struct PodUsage {
  std::string uid;                        // As in the cgroup's name, which for a static pod is its hash.
  std::optional<int64_t> cpu_millicores;  // Of the whole pod cgroup.
  std::vector<ContainerUsage> containers;
  TIDEWATER_RECORD(PodUsage, uid, cpu_millicores, containers);
};

// An optional number in half the room. The lowest number stands for none.
class MaybeAmount {
 public:
  MaybeAmount() = default;
  MaybeAmount(std::optional<int64_t> amount) : amount_(amount.value_or(kNone)) {}

  std::optional<int64_t> get() const { return amount_ == kNone ? std::nullopt : std::optional(amount_); }
  auto operator<=>(const MaybeAmount&) const = default;

 private:
  static constexpr int64_t kNone = INT64_MIN;
  int64_t amount_ = kNone;
};

struct ContainerCpu {
  MaybeAmount millicores;
  MaybeAmount throttled_permille;
  auto operator<=>(const ContainerCpu&) const = default;
};

struct UsageLayout {
  std::vector<std::string> uids;
  std::vector<uint32_t> uid_hashes;      // They spare a search most of its waits for memory.
  std::vector<uint32_t> container_ends;  // For each pod, the place after its last container.
  std::vector<uint64_t> container_ids;
  auto operator<=>(const UsageLayout&) const = default;

  void reserve(size_t pods, size_t containers);
  void add_pod(std::string uid);
  // To the last pod.
  void add_container(uint64_t id);

  size_t first_container(size_t pod) const { return pod == 0 ? 0 : container_ends[pod - 1]; }
  std::span<const uint64_t> containers_of(size_t pod) const {
    return {container_ids.data() + first_container(pod), container_ids.data() + container_ends[pod]};
  }
  std::optional<size_t> find_pod(const std::string& uid) const;
  std::optional<size_t> find_container(size_t pod, uint64_t id) const;
  // Under gVisor and Kata a pod has no cgroup inside its own, or just one, which is none of its containers'.
  bool is_sandboxed(size_t pod, const std::map<std::string, uint64_t>& own_ids) const;
};

// It is stored as its `list`.
class PodUsages {
 public:
  PodUsages() : PodUsages(no_pods()) {}
  // With every figure unknown.
  explicit PodUsages(Shared<UsageLayout> of);
  PodUsages(const std::vector<PodUsage>& pods);
  PodUsages(std::initializer_list<PodUsage> pods) : PodUsages(std::vector(pods)) {}

  size_t size() const { return pod_millicores.size(); }
  PodUsage at(size_t pod) const;
  std::vector<PodUsage> list() const;
  // Slow, since it builds all anew from what `change` makes of the list.
  template <typename Change>
  void edit(Change change) {
    std::vector<PodUsage> pods = list();
    change(pods);
    *this = pods;
  }

  std::optional<int64_t> working_set_kib(size_t container) const {
    return working_sets_kib_.empty() ? std::nullopt : working_sets_kib_[container].get();
  }
  void set_working_set_kib(size_t container, std::optional<int64_t> kib);
  bool has_working_sets() const { return !working_sets_kib_.empty(); }
  // Takes the figures of a sample with an equal layout. Its own stay at their addresses.
  void take_figures(const PodUsages& fresh, bool keep_working_sets);

  auto operator<=>(const PodUsages&) const = default;

  Shared<UsageLayout> layout;
  std::vector<MaybeAmount> pod_millicores;
  std::vector<ContainerCpu> containers;

 private:
  static Shared<UsageLayout> no_pods();

  std::vector<MaybeAmount> working_sets_kib_;  // By container, or empty if none is known.
};

}  // namespace tidewater
