#include "coordinator/policy/replicas/pod_usage.h"

#include "common/lookup.h"
#include "coordinator/policy/replicas/arithmetic.h"

namespace tidewater {
namespace {

constexpr int64_t kPinnedThrottledPermille = 500;

struct Sample {
  int64_t value = 0;
  WallTime time{};
  Duration window{};
  bool throttled = false;
  bool repeated = false;  // An earlier tick had this sample of an agent too.
};

std::optional<int64_t> memory_in(const PodUsages& usages, const ContainerCpu* container, const Metric& metric) {
  const std::optional<int64_t> kib = usages.working_set_kib(container - usages.containers.data());
  if (metric.name != "memory" || !kib) return std::nullopt;
  return scaled(*kib, int64_t{1024} * 1000, 1);
}

std::optional<Sample> from_agent(const World& world, const Roster& roster, const RosterPod& pod, const Metric& metric,
                                 bool cpu, const ShapeTerms& terms) {
  const HeardUsage& heard = *pod.node;
  Sample sample{
      .time = world.wall - (world.now - heard.at), .window = heard.usage.interval, .repeated = heard.at != world.now};
  if (pod.sandboxed) {
    if (metric.source != MetricSource::Resource || !cpu || !pod.sandboxed->get()) return std::nullopt;
    sample.value = *pod.sandboxed->get();
    return sample;
  }
  if (terms.covered.empty()) return std::nullopt;
  for (const auto& [container, near_limit] : terms.covered) {
    const ContainerCpu* used = roster.containers[pod.first_container + container];
    if (!used) return std::nullopt;
    const std::optional<int64_t> amount = cpu ? used->millicores.get() : memory_in(heard.usage.pods, used, metric);
    if (!amount) return std::nullopt;
    sample.value = saturating_add(sample.value, *amount);
    // A container is also throttled by short spikes, so it must be near its limit too.
    sample.throttled =
        sample.throttled || (used->throttled_permille.get() >= kPinnedThrottledPermille && *amount >= near_limit);
  }
  return sample;
}

std::optional<Sample> from_metrics_api(const PodMetrics& given, const Metric& metric) {
  std::optional<Sample> sample;
  for (const auto& [name, usage] : given.containers) {
    if (!covers(metric, name)) continue;
    const int64_t* amount = lookup(usage, metric.name);
    if (!amount) return std::nullopt;
    sample = {saturating_add(sample ? sample->value : 0, thousandths(metric, *amount)), given.time, given.window};
  }
  return sample;
}

std::optional<Sample> from_adapters(const Pod& pod, const Metric& metric, const MetricReading* reading,
                                    const World& world, PodGroups& groups) {
  if (reading) {
    const int64_t* value = lookup(reading->by_pod, pod.key.name);
    return value ? std::optional(Sample{*value}) : std::nullopt;
  }
  groups.lacks_agent = true;
  if (const PodMetrics* given = lookup(world.pod_metrics, pod.key)) return from_metrics_api(*given, metric);
  if (groups.silent_node.empty() && !world.offline) groups.silent_node = pod.node;
  return std::nullopt;
}

// If it turned ready in our future, a clock is wrong, and nothing says whether it has warmed up.
bool warming_up(const RosterPod& pod, const Sample& sample, const World& world, Duration warm_up) {
  if (pod.ready != Truth::True) return false;
  if (world.wall < pod.ready_changed && !world.offline) return true;
  return warm_up > 0s && sample.time - sample.window < pod.ready_changed + warm_up;
}

// Start-up CPU says nothing about load.
bool still_starting(const RosterPod& pod, const Sample& sample, const World& world) {
  if (pod.ready == Truth::Absent || !pod.started) return true;
  const WallTime sample_began = sample.time - sample.window;
  const ReplicaSettings& settings = world.settings.replicas;
  if (world.wall < *pod.started + settings.cpu_initialization_period) {
    return pod.ready == Truth::False || sample_began < pod.ready_changed;
  }
  return pod.ready == Truth::False && pod.ready_changed < *pod.started + settings.initial_readiness_delay;
}

void count_pod(PodGroups& groups, const Sample& sample, const ShapeTerms& terms) {
  ++groups.counted;
  groups.counted_usage = saturating_add(groups.counted_usage, sample.value);
  groups.counted_request = saturating_add(groups.counted_request, *terms.request);
  groups.counted_limit = saturating_add(groups.counted_limit, terms.limit);
  groups.repeated = groups.repeated && sample.repeated;
  groups.pinned += sample.throttled ? 1 : 0;
}

}  // namespace

bool covers(const Metric& metric, const std::string& container) {
  return metric.source == MetricSource::Resource || container == metric.container;
}

// The model has CPU in thousandths already.
int64_t thousandths(const Metric& metric, int64_t amount) { return metric.of_cpu() ? amount : scaled(amount, 1000, 1); }

PodGroups group_pods(const World& world, const Roster& roster, const Metric& metric, size_t place, Duration warm_up,
                     const MetricReading* reading) {
  const bool cpu = metric.of_cpu();
  PodGroups groups;
  size_t ahead = kPodsFetchedAhead;
  for (const RosterPod& pod : roster.pods) {
    roster.prefetch_samples(ahead++);
    const ShapeTerms& terms = roster.terms[pod.first_terms + place];
    if (!terms.request) {
      return {.without_request =
                  fmt::format("container {} of pod {}", terms.request.error().message, pod.object->key.name)};
    }
    if (pod.phase == PodPhase::Pending) {
      groups.unready_requests.push_back(*terms.request);
      continue;
    }
    std::optional<Sample> sample = reading == nullptr && pod.node != nullptr
                                       ? from_agent(world, roster, pod, metric, cpu, terms)
                                       : from_adapters(*pod.object, metric, reading, world, groups);
    // A pod that is warming up does serve, so unlike an unready one it must count on the way down.
    if (sample && cpu && warming_up(pod, *sample, world, warm_up)) sample.reset();
    if (!sample || (cpu && still_starting(pod, *sample, world))) {
      (sample ? groups.unready_requests : groups.missing_requests).push_back(*terms.request);
      groups.whole = groups.whole && pod.ready != Truth::True;
      continue;
    }
    count_pod(groups, *sample, terms);
  }
  if (metric.target_type == TargetType::Utilization && groups.counted > 0 && groups.counted_request == 0) {
    groups.without_request = "every measured pod";
  }
  return groups;
}

}  // namespace tidewater
