#include "tools/simulate/plant_api.h"

#include <algorithm>

#include "common/text.h"

namespace tidewater::simulate {
namespace {

constexpr const char* kPlantName = "simulated";  // Of the namespace, the scaler, the workload and the pool.
constexpr WallTime kPlantEpoch = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);

WallTime wall_at(int64_t second) { return kPlantEpoch + std::chrono::seconds(second); }

// Of a pod, a node or a machine, and also its UID. Of one width, so that the order of names is that of age.
std::string name_for(uint64_t id) { return fmt::format("{:012}", id); }
uint64_t id_named(const std::string& name) { return static_cast<uint64_t>(parse_integer(name).value_or(0)); }

ObjectRef plant_ref(Kind kind) { return {kind, {kPlantName, kPlantName}}; }

Welcome welcome_of(const Node& node) {
  if (node.cordoned || node.has_removal_taint()) return Welcome::Closed;
  return node.has_taint(kCandidateTaint) ? Welcome::LastResort : Welcome::Open;
}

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

PlantApi::PlantApi(ScalerSpec spec, Plant& plant, std::optional<NodeTemplate> node)
    : plant_(plant), node_(std::move(node)), shape_(shape_of(plant.size())) {
  spec.target = {"apps", "Deployment", kPlantName};
  spec.mode = Mode::Active;
  store_.put(Scaler{plant_ref(Kind::WorkloadScaler), "scaler", 1, std::move(spec)});
  store_.put(Workload{.ref = plant_ref(Kind::Deployment),
                      .uid = "workload",
                      .generation = 1,
                      .replicas = plant.replicas(),
                      .selector = {{"app", Operator::In, {kPlantName}}}});
  follow_writes();
}

PoolRef PlantApi::pool() { return {.name = kPlantName, .id = kPlantName}; }

WallTime PlantApi::now() const { return wall_at(plant_.now()); }

void PlantApi::fill(TickInput& input) {
  constexpr int64_t kSecondsPerPoolReading = 30;
  input.wall = now();
  const bool nodes_changed = show_nodes();
  if (show_pods() || nodes_changed) lay_out_usage(input.usage);
  const ContainerCpu used{MaybeAmount(plant_.used_millicores()), MaybeAmount(plant_.overloaded() ? 1000 : 0)};
  for (NodeUsage& usage : input.usage) {
    std::ranges::fill(usage.pods.pod_millicores, used.millicores);
    std::ranges::fill(usage.pods.containers, used);
  }
  input.pools.clear();
  if (node_ && (nodes_changed || plant_.now() % kSecondsPerPoolReading == 0))
    input.pools.push_back({kPlantName, describe(kPlantName)});

  ClusterChanges changes = store_.changes(delivered_, store_.revision());
  delivered_ = store_.revision();
  store_.forget_up_to(delivered_);
  input.cluster.upserted = std::move(changes.upserted);
  input.cluster.removed = std::move(changes.removed);
}

void PlantApi::follow_writes() {
  for (const Node* node : store_.all<Node>(Kind::Node)) {
    if (plant_.nodes().contains(id_named(node->name))) plant_.set_welcome(id_named(node->name), welcome_of(*node));
  }
  Workload workload = *store_.find<Workload>(plant_ref(Kind::Deployment));
  plant_.scale_to(workload.replicas);
  workload.status_replicas = workload.replicas;
  put_if_changed(workload);
  workload.ref.kind = Kind::ReplicaSet;
  put_if_changed(workload);
}

// A rate takes two readings, so an agent has none for a pod's first second.
PlantApi::Stage PlantApi::stage_of(const PlantPod& pod) const {
  if (!plant_.served(pod)) return pod.node == 0 ? Stage::Unbound : Stage::Starting;
  return pod.starts_at + 1 < plant_.now() ? Stage::Measured : Stage::Serving;
}

Pod PlantApi::describe(const PlantPod& pod) const {
  Pod result{.key = {kPlantName, name_for(pod.id)},
             .uid = name_for(pod.id),
             .shape = shape_,
             .node = pod.node == 0 ? "" : name_for(pod.node),
             .unschedulable = pod.node == 0,
             .created = wall_at(pod.created_at)};
  if (!plant_.served(pod)) return result;
  result.phase = PodPhase::Running;
  result.ready = Truth::True;
  result.started = result.ready_changed = wall_at(pod.starts_at);
  result.container_ids = {{plant_.size().container, pod.id}};
  return result;
}

bool PlantApi::show_pods() {
  const auto state_of = [this](const PlantPod& pod) { return std::pair(pod.id, stage_of(pod)); };
  if (std::ranges::equal(pods_, plant_.pods(), {}, {}, state_of)) return false;
  const Shown before = std::exchange(pods_, {});
  for (const PlantPod& pod : plant_.pods()) {
    if (!std::ranges::binary_search(before, pods_.emplace_back(state_of(pod)))) put_if_changed(describe(pod));
  }
  for (const auto& [id, stage] : before) {
    if (!std::ranges::binary_search(plant_.pods(), id, {}, &PlantPod::id))
      store_.erase(sim::pod_ref({kPlantName, name_for(id)}));
  }
  return true;
}

// A node registers as it turns ready.
bool PlantApi::show_nodes() {
  const auto state_of = [this](const auto& entry) { return std::pair(entry.first, plant_.is_ready(entry.second)); };
  if (std::ranges::equal(nodes_, plant_.nodes(), {}, {}, state_of)) return false;
  for (const auto& [id, registered] : std::exchange(nodes_, {})) {
    if (registered && !plant_.nodes().contains(id)) store_.erase(sim::node_ref(name_for(id)));
  }
  for (const auto& entry : plant_.nodes()) {
    const auto [id, ready] = nodes_.emplace_back(state_of(entry));
    if (!ready || store_.find<Node>(sim::node_ref(name_for(id))) != nullptr) continue;
    store_.put(Node{.name = name_for(id),
                    .uid = name_for(id),
                    .provider_id = name_for(id),
                    .allocatable = node_ ? node_->allocatable : Resources{},
                    .ready = Truth::True,
                    .created = wall_at(entry.second.ready_at)});
  }
  return true;
}

void PlantApi::lay_out_usage(std::vector<NodeUsage>& usage) const {
  std::map<uint64_t, UsageLayout> layouts;
  for (const auto& [id, registered] : nodes_) {
    if (registered) layouts.try_emplace(id);
  }
  for (const PlantPod& pod : plant_.pods()) {
    if (stage_of(pod) != Stage::Measured) break;
    layouts.at(pod.node).add_pod(name_for(pod.id));
    layouts.at(pod.node).add_container(pod.id);
  }
  usage.clear();
  for (auto& [id, layout] : layouts)
    usage.push_back({.node = name_for(id), .interval = kTickPeriod, .pods = PodUsages(Shared(std::move(layout)))});
}

void PlantApi::evict(const Eviction& eviction) { plant_.evict(id_named(eviction.pod.name)); }

Group PlantApi::describe(const std::string& /*id*/) const {
  Group group{.target = std::ssize(plant_.nodes()), .max = kMostReplicas, .node_template = node_};
  for (const auto& [id, node] : plant_.nodes())
    group.members.push_back({name_for(id), plant_.is_ready(node) ? MemberState::Present : MemberState::Creating});
  return group;
}

void PlantApi::set_target(const std::string& /*id*/, int64_t target) {
  plant_.order_nodes(target - std::ssize(plant_.nodes()));
}

void PlantApi::terminate(const std::string& /*id*/, const std::string& instance) {
  plant_.remove_node(id_named(instance));
}

}  // namespace tidewater::simulate
