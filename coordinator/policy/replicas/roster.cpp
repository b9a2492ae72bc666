#include "coordinator/policy/replicas/roster.h"

#include "common/lookup.h"
#include "coordinator/policy/replicas/arithmetic.h"
#include "coordinator/policy/replicas/other_writers.h"
#include "coordinator/policy/replicas/pod_usage.h"

namespace tidewater {
namespace {

constexpr int64_t kPinnedPercentOfLimit = 90;

Result<int64_t> request_of(const PodShape& shape, const Metric& metric) {
  if (metric.target_type != TargetType::Utilization) return 0;
  if (metric.source == MetricSource::Resource && !shape.pod_level_requests.empty()) {
    if (const int64_t* request = lookup(shape.requests, metric.name)) return thousandths(metric, *request);
  }
  int64_t total = 0;
  for (const Container& container : shape.containers) {
    if (!covers(metric, container.name)) continue;
    const int64_t* request = lookup(container.requests, metric.name);
    if (!request) return fail(ErrorKind::Invalid, "{}", container.name);
    total = saturating_add(total, thousandths(metric, *request));
  }
  return total;
}

ShapeTerms terms_of(const PodShape& shape, const Metric& metric) {
  ShapeTerms terms{request_of(shape, metric)};
  for (size_t place = 0; place < shape.containers.size(); ++place) {
    const Container& container = shape.containers[place];
    if (!covers(metric, container.name)) continue;
    const int64_t* limit = lookup(container.limits, metric.name);
    terms.limit = saturating_add(terms.limit, limit ? *limit : INT64_MAX);
    terms.covered.push_back({place, scaled(limit ? *limit : 0, kPinnedPercentOfLimit, 100)});
  }
  return terms;
}

void enrol(const std::vector<const Pod*>& pods, const std::vector<Metric>& metrics, Roster& roster) {
  roster.plain_cpu_place = metrics.size();
  roster.has_pods = !pods.empty();
  roster.pods.reserve(pods.size());
  const PodShape* shape = nullptr;
  uint32_t first_terms = 0;
  uint32_t containers = 0;
  for (const Pod* pod : pods) {
    roster.running_ready += pod->phase == PodPhase::Running && pod->ready == Truth::True ? 1 : 0;
    if (pod->deleting || pod->finished()) continue;
    if (shape != &*pod->shape) {
      shape = &*pod->shape;
      first_terms = static_cast<uint32_t>(roster.terms.size());
      for (const Metric& metric : metrics) roster.terms.push_back(terms_of(*shape, metric));
      roster.terms.push_back(terms_of(*shape, plain_cpu()));
    }
    roster.pods.push_back({pod, pod->phase, pod->ready, pod->ready_changed, pod->started, first_terms, containers});
    containers += static_cast<uint32_t>(shape->containers.size());
    if (pod->ready != Truth::True) continue;
    ++roster.ready_pods;
    roster.ready_request_millicores =
        saturating_add(roster.ready_request_millicores, amount_of(shape->requests, "cpu"));
  }
  roster.containers.resize(containers);
}

// Only the node that the pod is bound to is asked, so an agent cannot speak for other nodes' pods.
void find_samples(const World& world, RosterPod& pod, std::vector<const ContainerCpu*>& containers) {
  const Pod& object = *pod.object;
  pod.node = lookup(world.usage, object.node);
  const PodUsages* usages = pod.node ? &pod.node->usage.pods : nullptr;
  const auto listed = usages ? usages->layout->find_pod(object.cgroup_uid()) : std::nullopt;
  // A lone cgroup of another id may be a container that has just restarted, which must not pass for idle.
  pod.sandboxed = listed && usages->layout->containers_of(*listed).empty() ? &usages->pod_millicores[*listed] : nullptr;
  size_t place = pod.first_container;
  for (const Container& container : object.shape->containers) {
    const uint64_t* id = listed ? lookup(object.container_ids, container.name) : nullptr;
    const auto used = id ? usages->layout->find_container(*listed, *id) : std::nullopt;
    containers[place++] = used ? &usages->containers[*used] : nullptr;
  }
}

// Of the pods that have not changed, which are in the same order as before. The others of `old` may be gone.
void keep_samples(const Roster& old, Roster& roster) {
  constexpr ptrdiff_t kMostSkipped = 16;
  auto next = old.pods.begin();
  for (RosterPod& pod : roster.pods) {
    const auto end = next + std::min(kMostSkipped, old.pods.end() - next);
    const auto same = std::ranges::find(next, end, pod.object, &RosterPod::object);
    if (same == end) continue;
    next = std::next(same);
    pod.samples = same->samples;
    pod.node = same->node;
    pod.sandboxed = same->sandboxed;
    std::copy_n(old.containers.begin() + same->first_container, pod.object->shape->containers.size(),
                roster.containers.begin() + pod.first_container);
  }
}

Roster roster_of(const ClusterState& cluster, const Scaler& scaler) {
  const ObjectRef ref = target_of(scaler);
  Roster roster{.of_target = cluster.stamp_workload(ref),
                .of_rivals = cluster.stamp_rivals(),
                .target = cluster.workload(ref),
                .rival = other_autoscaler(cluster, scaler, ref),
                .target_ref = ref};
  roster.of_pods = roster.of_target;
  if (roster.target == nullptr || roster.target->selector.empty()) return roster;
  roster.of_pods = cluster.stamp_pods(ref.key.ns, roster.target->selector);
  enrol(cluster.pods_matching(ref.key.ns, roster.target->selector), scaler.spec.metrics, roster);
  return roster;
}

}  // namespace

PodGroups group_pods(const World& world, const std::vector<const Pod*>& pods, const Metric& metric, Duration warm_up,
                     const MetricReading* reading) {
  Roster roster;
  enrol(pods, {metric}, roster);
  for (RosterPod& pod : roster.pods) find_samples(world, pod, roster.containers);
  return group_pods(world, roster, metric, 0, warm_up, reading);
}

bool Roster::refresh(const World& world, const ChangeCounts& sample_layouts, const Scaler& scaler) {
  const ClusterState& cluster = world.cluster;
  const bool lapsed = !cluster.holds(of_target) || !cluster.holds(of_rivals) || !cluster.holds(of_pods);
  if (lapsed) {
    const Roster old = std::exchange(*this, roster_of(cluster, scaler));
    keep_samples(old, *this);
  }
  for (RosterPod& pod : pods) {
    if (sample_layouts.holds(pod.samples)) continue;
    pod.samples = sample_layouts.stamp(pod.object->node);
    find_samples(world, pod, containers);
  }
  return lapsed;
}

}  // namespace tidewater
