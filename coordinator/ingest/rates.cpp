#include "coordinator/ingest/rates.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace tidewater::ingest {
namespace {

using wire::Figure;

// No machine is this large, and later sums of such figures cannot overflow.
constexpr int64_t kMaxCores = 100'000;
constexpr int64_t kKib = 1024;
constexpr int64_t kMib = kKib * kKib;

// A counter that fell was reset.
Figure growth(Figure before, Figure now) {
  return before && now && *now >= *before ? Figure(*now - *before) : std::nullopt;
}

Figure thousandths(Figure part, Figure whole, int64_t max_ratio) {
  if (!part || !whole || *whole <= 0) return std::nullopt;
  const double ratio = static_cast<double>(*part) / static_cast<double>(*whole);
  return ratio <= static_cast<double>(max_ratio) ? Figure(std::llround(1000 * ratio)) : std::nullopt;
}

Figure in_units(Figure bytes, int64_t unit_bytes) { return bytes ? Figure(*bytes / unit_bytes) : std::nullopt; }

using Cgroup = Baseline::Cgroup;

Figure growth(MaybeAmount Cgroup::* counter, const Cgroup& before, const Cgroup& now) {
  return growth((before.*counter).get(), (now.*counter).get());
}

bool follows(const Cgroup& before, const Cgroup& now) {
  return now.identity == before.identity && now.monotonic_ns > before.monotonic_ns;
}

Figure cpu_millicores(const Cgroup& before, const Cgroup& now) {
  return thousandths(growth(&Cgroup::usage_ns, before, now), now.monotonic_ns - before.monotonic_ns, kMaxCores);
}

Figure throttled_permille(const Cgroup& before, const Cgroup& now) {
  const Figure periods = growth(&Cgroup::periods, before, now);
  const Figure throttled = growth(&Cgroup::throttled_periods, before, now);
  if (!periods || !throttled) return std::nullopt;
  return thousandths(std::min(*throttled, *periods), periods, 1);  // The kernel does not update the two at once.
}

// The machine's total can jump when a core goes or comes, even one that is back by the next sample.
Figure node_millicores(const Baseline& before, const Baseline& now) {
  if (before.online_cores != now.online_cores || before.core_numbers != now.core_numbers) return std::nullopt;
  const int64_t cores = std::min(now.online_cores.value_or(kMaxCores), kMaxCores);
  // Use is counted in ticks, so a full machine can read a little over its cores.
  const Figure millicores =
      thousandths(growth(before.busy_ns, now.busy_ns), now.monotonic_ns - before.monotonic_ns, kMaxCores);
  if (!millicores || *millicores > 1100 * cores) return std::nullopt;
  return std::min(*millicores, 1000 * cores);
}

uint64_t short_id(std::string_view container_id) {
  const std::string_view digits = container_id.substr(0, 16);
  uint64_t id = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), id, 16);
  return id;
}

Cgroup counters_of(const wire::CgroupReading& reading, uint64_t name) {
  return {reading.instance ^ name, reading.monotonic_ns, reading.cpu_usage_ns, reading.cpu_periods,
          reading.cpu_throttled_periods};
}

UsageLayout layout_in(const wire::Sample& sample, size_t containers) {
  UsageLayout layout;
  layout.reserve(sample.pods.size(), containers);
  for (const wire::PodSample& pod : sample.pods) {
    layout.add_pod(pod.uid);
    for (const wire::ContainerSample& container : pod.containers) layout.add_container(short_id(container.id));
  }
  return layout;
}

bool has_layout_of(const Baseline& like, const wire::Sample& sample, const std::vector<Cgroup>& containers) {
  const UsageLayout& layout = *like.layout;
  if (!std::ranges::equal(layout.uids, sample.pods, {}, {}, &wire::PodSample::uid)) return false;
  for (size_t pod = 0; pod < sample.pods.size(); ++pod) {
    if (layout.containers_of(pod).size() != sample.pods[pod].containers.size()) return false;
  }
  return std::ranges::equal(like.containers, containers, {}, &Cgroup::identity, &Cgroup::identity);
}

void add_rates(const Baseline& before, const Baseline& now, PodUsages& usages) {
  const UsageLayout& layout = *now.layout;
  const bool same_places = &layout == &*before.layout;
  for (size_t pod = 0; pod < layout.uids.size(); ++pod) {
    const std::optional<size_t> old = same_places ? pod : before.layout->find_pod(layout.uids[pod]);
    if (!old) continue;
    if (follows(before.pods[*old], now.pods[pod]))
      usages.pod_millicores[pod] = cpu_millicores(before.pods[*old], now.pods[pod]);
    const auto earlier = std::span(before.containers)
                             .subspan(before.layout->first_container(*old), before.layout->containers_of(*old).size());
    for (size_t place = layout.first_container(pod); place < layout.container_ends[pod]; ++place) {
      const Cgroup& cgroup = now.containers[place];
      const auto same = std::ranges::find(earlier, cgroup.identity, &Cgroup::identity);
      if (same != earlier.end() && follows(*same, cgroup))
        usages.containers[place] = {cpu_millicores(*same, cgroup), throttled_permille(*same, cgroup)};
    }
  }
}

void add_gauges(const wire::Sample& sample, NodeUsage& usage) {
  usage.filesystem_used_mib = in_units(sample.filesystem.used_bytes, kMib);
  usage.filesystem_available_mib = in_units(sample.filesystem.available_bytes, kMib);
  size_t place = 0;
  for (const wire::PodSample& pod : sample.pods) {
    for (const wire::ContainerSample& container : pod.containers)
      usage.pods.set_working_set_kib(place++, in_units(container.cgroup.working_set_bytes, kKib));
  }
}

}  // namespace

Baseline baseline_of(const wire::Sample& sample, const Baseline* like) {
  size_t count = 0;
  for (const wire::PodSample& pod : sample.pods) count += pod.containers.size();
  std::vector<Cgroup> pods;
  std::vector<Cgroup> containers;
  pods.reserve(sample.pods.size());
  containers.reserve(count);
  for (const wire::PodSample& pod : sample.pods) {
    pods.push_back(counters_of(pod.cgroup, 0));
    for (const auto& [id, cgroup] : pod.containers)
      containers.push_back(counters_of(cgroup, std::hash<std::string>{}(id)));
  }
  std::vector<uint32_t> core_numbers(sample.cpu.cores.size());
  std::ranges::transform(sample.cpu.cores, core_numbers.begin(), &wire::CoreReading::number);
  Shared<UsageLayout> layout =
      like != nullptr && has_layout_of(*like, sample, containers) ? like->layout : Shared(layout_in(sample, count));
  return {sample.boot_id,          sample.monotonic_ns, sample.cpu.online_cores, sample.cpu.busy_ns,
          std::move(core_numbers), std::move(layout),   std::move(pods),         std::move(containers)};
}

NodeUsage usage_between(const Baseline* before, const Baseline& now, const wire::Sample& sample, Gauges gauges) {
  const std::chrono::nanoseconds elapsed(before ? now.monotonic_ns - before->monotonic_ns : 0);
  if (before != nullptr && (before->boot_id != now.boot_id || elapsed <= 0s || elapsed > kMaxRateInterval))
    before = nullptr;

  NodeUsage usage{.node = sample.node, .pods = PodUsages(now.layout)};
  if (now.online_cores <= kMaxCores) usage.cores = now.online_cores;
  if (before) {
    usage.interval = std::chrono::round<Duration>(elapsed);
    usage.cpu_millicores = node_millicores(*before, now);
    add_rates(*before, now, usage.pods);
  }
  if (gauges == Gauges::Include) add_gauges(sample, usage);
  return usage;
}

}  // namespace tidewater::ingest
