#include "coordinator/policy/nodes/anticipation.h"

#include "common/lookup.h"
#include "coordinator/policy/nodes/pending.h"

namespace tidewater {
namespace {

// Pods that have not come by then are being refused by something that we cannot see.
constexpr Duration kExpectationLifetime = 30s;

std::vector<const Pod*> live_pods_of(const ClusterState& cluster, const ObjectRef& ref) {
  const Workload* workload = cluster.workload(ref);
  if (workload == nullptr || workload->selector.empty()) return {};
  std::vector<const Pod*> pods = cluster.pods_matching(ref.key.ns, workload->selector);
  std::erase_if(pods, [](const Pod* pod) { return pod->finished() || pod->deleting; });
  return pods;
}

// A pod shows what admission adds to the template: sidecars, default requests, a priority.
std::optional<Shared<PodShape>> next_shape(const Workload& workload, const std::vector<const Pod*>& pods) {
  const auto newest = std::ranges::max_element(pods, {}, &Pod::created);
  if (newest == pods.end()) return workload.pod_template;
  // A claim that the template does not name is that pod's own, and says nothing about the next one's.
  const std::vector<std::string> shared =
      workload.pod_template ? (*workload.pod_template)->claims : std::vector<std::string>{};
  if ((*newest)->gated || (*newest)->shape->claims != shared) return std::nullopt;
  return (*newest)->shape;
}

int64_t charge(const PodShape& pod, const std::string& resource) {
  constexpr std::string_view kRequests = "requests.";
  constexpr std::string_view kLimits = "limits.";
  if (resource == "pods") return 1;
  if (resource.starts_with(kRequests))
    return std::min(kLargestRequest, amount_of(pod.requests, resource.substr(kRequests.size())));
  if (!resource.starts_with(kLimits)) return 0;
  int64_t limit = 0;
  for (const Container& container : pod.containers) {
    limit += std::min(kLargestRequest, amount_of(container.limits, resource.substr(kLimits.size())));
  }
  return limit;
}

// Less what the other workloads of the namespace are about to take.
int64_t room_in_quota(const World& world, const ObjectRef& ref, const PodShape& pod, const Expectations& expectations) {
  int64_t room = kMostReplicas;
  for (const Quota* quota : world.cluster.all<Quota>(Kind::ResourceQuota, ref.key.ns)) {
    Resources left = quota->left;
    for (const auto& [other, expected] : expectations) {
      if (other == ref || other.key.ns != ref.key.ns) continue;
      const int64_t unmade =
          std::clamp<int64_t>(expected.total - std::ssize(live_pods_of(world.cluster, other)), 0, expected.added);
      for (auto& [resource, amount] : left) {
        const int64_t each = charge(*expected.shape, resource);
        if (each > 0 && amount > 0) amount = unmade > amount / each ? 0 : amount - unmade * each;
      }
    }
    for (const auto& [resource, amount] : left) {
      if (const int64_t each = charge(pod, resource); each > 0) room = std::min(room, amount / each);
    }
  }
  return std::max<int64_t>(0, room);
}

void expect_growth(const World& world, const ObjectRef& scaler, const ObjectRef& target, int64_t from, int64_t to,
                   Expectations& expectations) {
  const Workload* workload = world.cluster.workload(target);
  const std::vector<const Pod*> pods = live_pods_of(world.cluster, target);
  const auto shape = workload != nullptr && !workload->selector.empty() ? next_shape(*workload, pods) : std::nullopt;
  if (to <= from || !shape || !(*shape)->unmodelled.empty() || world.cluster.lacks({Kind::ResourceQuota})) {
    expectations.erase(target);
    return;
  }
  const int64_t room = room_in_quota(world, target, **shape, expectations);
  const Expectation* earlier = lookup(expectations, target);
  const int64_t added = std::min(to - from, room) + (earlier ? pods_to_come(world, target, *earlier) : 0);
  expectations[target] = {subject_of(scaler), *shape, std::min(to, std::ssize(pods) + room), added,
                          world.now + kExpectationLifetime};
}

}  // namespace

void expect_pods(const World& world, const ScaleWorkload& scale, Expectations& expectations) {
  expect_growth(world, scale.scaler, scale.target, scale.change.from, scale.change.to, expectations);
}

void foresee_pods(const World& world, const Scaler& scaler, int64_t from, int64_t to, Expectations& foreseen) {
  expect_growth(world, scaler.ref, target_of(scaler), from, to, foreseen);
}

int64_t pods_to_come(const World& world, const ObjectRef& workload, const Expectation& expectation) {
  if (world.now >= expectation.until || world.cluster.workload(workload) == nullptr) return 0;
  const int64_t judged = std::ranges::count_if(live_pods_of(world.cluster, workload), [&world](const Pod* pod) {
    return !pod->node.empty() || pod->unschedulable || pod->gated ||
           bypasses_scheduler(world.settings.nodes, *pod->shape);
  });
  return std::clamp<int64_t>(expectation.total - judged, 0, expectation.added);
}

}  // namespace tidewater
