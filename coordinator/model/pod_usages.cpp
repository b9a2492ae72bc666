#include "coordinator/model/pod_usages.h"

namespace tidewater {
namespace {

uint32_t uid_hash(const std::string& uid) { return static_cast<uint32_t>(std::hash<std::string>{}(uid)); }

UsageLayout layout_of(const std::vector<PodUsage>& pods) {
  UsageLayout layout;
  layout.reserve(pods.size(), pods.size());
  for (const PodUsage& pod : pods) {
    layout.add_pod(pod.uid);
    for (const ContainerUsage& container : pod.containers) layout.add_container(container.id);
  }
  return layout;
}

}  // namespace

void UsageLayout::reserve(size_t pods, size_t containers) {
  uids.reserve(pods);
  uid_hashes.reserve(pods);
  container_ends.reserve(pods);
  container_ids.reserve(containers);
}

void UsageLayout::add_pod(std::string uid) {
  uid_hashes.push_back(uid_hash(uid));
  uids.push_back(std::move(uid));
  container_ends.push_back(static_cast<uint32_t>(container_ids.size()));
}

void UsageLayout::add_container(uint64_t id) {
  container_ids.push_back(id);
  ++container_ends.back();
}

std::optional<size_t> UsageLayout::find_pod(const std::string& uid) const {
  const uint32_t hash = uid_hash(uid);
  for (size_t pod = 0; pod < uid_hashes.size(); ++pod) {
    if (uid_hashes[pod] == hash && uids[pod] == uid) return pod;
  }
  return std::nullopt;
}

std::optional<size_t> UsageLayout::find_container(size_t pod, uint64_t id) const {
  for (size_t place = first_container(pod); place < container_ends[pod]; ++place) {
    if (container_ids[place] == id) return place;
  }
  return std::nullopt;
}

bool UsageLayout::is_sandboxed(size_t pod, const std::map<std::string, uint64_t>& own_ids) const {
  const std::span<const uint64_t> ids = containers_of(pod);
  if (ids.size() != 1 || own_ids.empty()) return ids.empty();
  return std::ranges::none_of(own_ids, [&ids](const auto& entry) { return entry.second == ids[0]; });
}

PodUsages::PodUsages(Shared<UsageLayout> of)
    : layout(std::move(of)), pod_millicores(layout->uids.size()), containers(layout->container_ids.size()) {}

PodUsages::PodUsages(const std::vector<PodUsage>& pods) : PodUsages(Shared(layout_of(pods))) {
  size_t place = 0;
  for (size_t pod = 0; pod < pods.size(); ++pod) {
    pod_millicores[pod] = pods[pod].cpu_millicores;
    for (const ContainerUsage& container : pods[pod].containers) {
      containers[place] = {container.cpu_millicores, container.throttled_permille};
      set_working_set_kib(place++, container.working_set_kib);
    }
  }
}

PodUsage PodUsages::at(size_t pod) const {
  PodUsage usage{layout->uids.at(pod), pod_millicores[pod].get()};
  for (size_t place = layout->first_container(pod); place < layout->container_ends[pod]; ++place) {
    usage.containers.push_back({layout->container_ids[place], containers[place].millicores.get(),
                                containers[place].throttled_permille.get(), working_set_kib(place)});
  }
  return usage;
}

std::vector<PodUsage> PodUsages::list() const {
  std::vector<PodUsage> pods;
  pods.reserve(size());
  for (size_t pod = 0; pod < size(); ++pod) pods.push_back(at(pod));
  return pods;
}

// An unknown one sets nothing, so that equal samples have equal columns.
void PodUsages::set_working_set_kib(size_t container, std::optional<int64_t> kib) {
  if (MaybeAmount(kib) == MaybeAmount()) return;
  working_sets_kib_.resize(containers.size());
  working_sets_kib_[container] = kib;
}

void PodUsages::take_figures(const PodUsages& fresh, bool keep_working_sets) {
  layout = fresh.layout;
  std::ranges::copy(fresh.pod_millicores, pod_millicores.begin());
  std::ranges::copy(fresh.containers, containers.begin());
  if (!keep_working_sets) working_sets_kib_ = fresh.working_sets_kib_;
}

Shared<UsageLayout> PodUsages::no_pods() {
  static const Shared<UsageLayout> kNone;
  return kNone;
}

}  // namespace tidewater
