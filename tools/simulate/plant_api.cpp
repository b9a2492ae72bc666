#include "tools/simulate/plant_api.h"

#include <algorithm>

namespace tidewater::simulate {
namespace {

constexpr const char* kPlantName = "simulated";  // Of the namespace, the scaler, the workload and the one node.
constexpr WallTime kPlantEpoch = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);

WallTime wall_at(int64_t second) { return kPlantEpoch + std::chrono::seconds(second); }

// Also its UID. Of one width, so that the order of names is that of age.
std::string pod_name(const PlantPod& pod) { return fmt::format("{:012}", pod.id); }

PodShape shape_of(const PodSize& size) {
  Container container{.name = size.container};
  if (size.request_millicores > 0) container.requests["cpu"] = size.request_millicores;
  if (size.limit_millicores) container.limits["cpu"] = *size.limit_millicores;
  return {.labels = {{"app", kPlantName}},
          .owner = {"ReplicaSet", kPlantName},
          .containers = {container},
          .requests = container.requests};
}

}  // namespace

PlantApi::PlantApi(ScalerSpec spec, Plant& plant)
    : plant_(plant),
      scaler_{.ref = {Kind::WorkloadScaler, {kPlantName, kPlantName}},
              .uid = "scaler",
              .generation = 1,
              .spec = std::move(spec)},
      workload_{.ref = {Kind::Deployment, {kPlantName, kPlantName}},
                .uid = "workload",
                .generation = 1,
                .replicas = plant.replicas(),
                .selector = {{"app", Operator::In, {kPlantName}}},
                .status_replicas = plant.replicas()},
      shape_(shape_of(plant.size())) {
  scaler_.spec.target = {"apps", "Deployment", kPlantName};
  scaler_.spec.mode = Mode::Active;
}

void PlantApi::fill(TickInput& input) {
  input.wall = wall_at(plant_.now());
  fill_changes(input.cluster);
  input.usage.resize(1);
  fill_usage(input.usage.front());
}

Pod PlantApi::describe(const PlantPod& pod) const {
  Pod result{.key = {kPlantName, pod_name(pod)}, .uid = pod_name(pod), .shape = shape_, .node = kPlantName};
  if (!plant_.served(pod)) return result;
  result.phase = PodPhase::Running;
  result.ready = Truth::True;
  result.started = result.ready_changed = wall_at(pod.starts_at);
  result.container_ids = {{plant_.size().container, pod.id}};
  return result;
}

void PlantApi::fill_changes(ClusterChanges& changes) {
  changes.upserted.clear();
  changes.removed = std::exchange(removed_, {});
  if (listed_pods_ == 0) changes.upserted.emplace_back(Node{.name = kPlantName, .uid = "node", .ready = Truth::True});
  if (std::exchange(scaler_changed_, false)) changes.upserted.emplace_back(scaler_);
  if (std::exchange(workload_changed_, false)) changes.upserted.emplace_back(workload_);
  const std::vector<PlantPod>& pods = plant_.pods();
  for (size_t index = 0; index < pods.size(); ++index) {
    const bool just_started = pods[index].starts_at + 1 == plant_.now();
    if (index >= listed_pods_ || just_started) changes.upserted.emplace_back(describe(pods[index]));
  }
  listed_pods_ = pods.size();
}

// A rate takes two readings, so an agent has none for a pod's first second. The entries are kept from second to second.
void PlantApi::fill_usage(NodeUsage& usage) const {
  const std::vector<PlantPod>& pods = plant_.pods();
  const auto measured = [this](const PlantPod& pod) { return pod.starts_at + 1 < plant_.now(); };
  usage.node = kPlantName;
  usage.interval = kTickPeriod;
  const std::span running(pods.begin(), std::ranges::partition_point(pods, measured));
  if (!std::ranges::equal(usage.pods.layout->container_ids, running, {}, {}, &PlantPod::id)) {
    UsageLayout layout;
    for (const PlantPod& pod : running) {
      layout.add_pod(pod_name(pod));
      layout.add_container(pod.id);
    }
    usage.pods = PodUsages(Shared(std::move(layout)));
  }
  if (running.empty()) return;
  const MaybeAmount used(plant_.used_millicores());
  std::ranges::fill(usage.pods.pod_millicores, used);
  std::ranges::fill(usage.pods.containers, ContainerCpu{used, MaybeAmount(plant_.overloaded() ? 1000 : 0)});
}

Result<std::string> PlantApi::put_scale_events(const ObjectRef& /*scaler*/, const std::string& version,
                                               const std::vector<ScaleEvent>& events) {
  scaler_.events = events;
  scaler_changed_ = true;
  return version;
}

Result<> PlantApi::put_report(const ObjectRef& /*scaler*/, const std::string& /*uid*/, const ScalerReport& report) {
  scaler_.report = report;
  scaler_changed_ = true;
  return {};
}

Result<Versioned<Scale>> PlantApi::get_scale(const ObjectRef& /*workload*/) {
  return Versioned<Scale>{{workload_.uid, workload_.replicas}, "1"};
}

Result<> PlantApi::put_scale(const ObjectRef& /*workload*/, const std::string& /*version*/, int64_t replicas) {
  for (; listed_pods_ > static_cast<size_t>(replicas); --listed_pods_) {
    removed_.push_back({Kind::Pod, {kPlantName, pod_name(plant_.pods()[listed_pods_ - 1])}});
  }
  plant_.scale_to(replicas);
  workload_.replicas = workload_.status_replicas = replicas;
  workload_.replicas_manager = kOwnManager;
  ++workload_.generation;
  workload_changed_ = true;
  return {};
}

}  // namespace tidewater::simulate
