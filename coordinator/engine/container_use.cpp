#include "coordinator/engine/container_use.h"

#include "common/lookup.h"

namespace tidewater {
namespace {

template <typename T>
const T* entry_of(const std::vector<T>& by_uid, const Pod& pod) {
  const auto found = std::ranges::lower_bound(by_uid, pod.cgroup_uid(), {}, &T::uid);
  return found == by_uid.end() || found->uid != pod.cgroup_uid() ? nullptr : &*found;
}

ContainerUse use_in_metrics(const Memory& memory, const Pod& pod, const Container& container) {
  const PodMetrics* given = lookup(memory.pod_metrics, pod.key);
  const Resources* used = given != nullptr ? lookup(given->containers, container.name) : nullptr;
  ContainerUse use;
  if (used == nullptr) return use;
  if (used->contains("cpu")) use.cpu_millicores = used->at("cpu");
  if (used->contains("memory")) use.working_set_kib = used->at("memory") / 1024;
  return use;
}

}  // namespace

std::optional<int64_t> cpu_of(const Memory& memory, const Pod& pod) {
  const HeardUsage* heard = lookup(memory.usage, pod.node);
  const auto place = heard != nullptr ? heard->usage.pods.layout->find_pod(pod.cgroup_uid()) : std::nullopt;
  return place ? heard->usage.pods.pod_millicores[*place].get() : std::nullopt;
}

const PodGauges* gauges_of(const Memory& memory, const Pod& pod) {
  const HeardGauges* heard = lookup(memory.gauges, pod.node);
  return heard != nullptr ? entry_of(heard->gauges.pods, pod) : nullptr;
}

ContainerUse use_of(const Memory& memory, const Pod& pod, const Container& container) {
  const HeardUsage* heard = lookup(memory.usage, pod.node);
  if (heard == nullptr) return use_in_metrics(memory, pod, container);
  const PodUsages& usages = heard->usage.pods;
  const UsageLayout& layout = *usages.layout;
  const std::optional<size_t> place = layout.find_pod(pod.cgroup_uid());
  if (!place) return {};
  if (pod.shape->containers.size() == 1 && layout.is_sandboxed(*place, pod.container_ids)) {
    const std::optional<int64_t> cpu = usages.pod_millicores[*place].get();
    if (!layout.containers_of(*place).empty())
      return {cpu, std::nullopt, usages.working_set_kib(layout.first_container(*place))};
    const PodGauges* gauges = gauges_of(memory, pod);
    return {cpu, std::nullopt, gauges != nullptr ? gauges->working_set_kib : std::nullopt};
  }
  const uint64_t* id = lookup(pod.container_ids, container.name);
  const auto used = id != nullptr ? layout.find_container(*place, *id) : std::nullopt;
  if (!used) return {};
  const ContainerCpu& cpu = usages.containers[*used];
  return {cpu.millicores.get(), cpu.throttled_permille.get(), usages.working_set_kib(*used)};
}

}  // namespace tidewater
