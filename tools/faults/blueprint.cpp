#include "tools/faults/blueprint.h"

namespace tidewater::faults {
namespace {

constexpr int64_t kGibibyte = int64_t{1} << 30;

Selector pods_of_app(const ObjectKey& app) { return {{"app", Operator::In, {app.name}}}; }
PodShape requesting(int64_t millicores) { return {.requests = {{"cpu", millicores}}}; }

// Minutes where the defaults have tens of them, so that more happens in an hour.
void pick_settings(Rig& rig) {
  Settings& settings = rig.settings();
  settings.replicas.downscale_stabilization = rig.span(45s, 3min);
  settings.volumes = {.mode = Mode::Active, .resize_time = 2min};
  NodeSettings& nodes = settings.nodes;
  nodes.unneeded_duration = rig.span(20s, 2min);
  nodes.cool_down_duration = rig.span(20s, 2min);
  nodes.scale_down_delay_after_failure = 1min;
  nodes.scan_interval = 10s;
  nodes.max_node_provision_time = rig.span(2min, 4min);
  nodes.backoff = {30s, 2min, 10min};
  nodes.utilization_threshold = rig.pick(std::array{0.5, 0.7});
  nodes.max_nodes_total = rig.pick(std::array{0, 6, 7});
  nodes.max_drain_parallelism = rig.random().between(1, 2);
  nodes.daemonset_eviction_for_nodes = rig.random().chance(0.5);
  nodes.recycle_node_deletion_enabled = rig.random().chance(0.5);
  nodes.balance_similar_node_groups = rig.random().chance(0.3);
}

void add_pool(Rig& rig, const std::string& name, int64_t cores, Bounds bounds, int64_t size) {
  const NodeTemplate shape{.allocatable = {{"cpu", cores * 1000}, {"memory", 16 * kGibibyte}, {"pods", 110}}};
  NodeSettings& nodes = rig.settings().nodes;
  nodes.pools.push_back({{name, "aws", name}, bounds.min, bounds.max, Mode::Active, shape});
  rig.cluster().add_group(name, shape, size).leaves_nodes_behind = nodes.recycle_node_deletion_enabled;
}

void add_nodes(Rig& rig) {
  rig.api().put(Node{.name = kControlPlane,
                     .uid = "uid-control-plane",
                     .taints = {{"node-role.kubernetes.io/control-plane"}},
                     .ready = Truth::True,
                     .created = rig.now() - 24h});
  add_pool(rig, "general", 4, {1, rig.random().between(5, 6)}, 2);
  if (rig.random().chance(0.6)) add_pool(rig, "spare", 4, {0, 3}, rig.random().between(0, 1));
  if (rig.random().chance(0.3)) add_pool(rig, "large", 8, {0, 2}, 0);
  if (rig.random().chance(0.5)) rig.cluster().add_daemon_set({"kube-system", "logs"}, requesting(100));
}

ScalingRules pick_rules(Rig& rig, std::optional<Duration> window) {
  ScalingRules rules{window, rig.pick(std::array{PolicySelect::Max, PolicySelect::Min})};
  rules.policies.push_back({PolicyType::Pods, rig.random().between(1, 4), rig.span(15s, 2min)});
  if (rig.random().chance(0.5)) rules.policies.push_back({PolicyType::Percent, 50, rig.span(15s, 2min)});
  return rules;
}

Blueprint::Service add_service(Rig& rig, const ObjectKey& app, int64_t most_replicas, int64_t spare = 0) {
  const int64_t request = rig.pick(std::array{700, 1000});
  const int64_t target = rig.pick(std::array{50, 70});
  ScalerSpec spec{.target = {"apps", "Deployment", app.name},
                  .min_replicas = rig.random().between(1, 2),
                  .max_replicas = most_replicas + spare,
                  .metrics = {{.target = target}},
                  .spare_replicas = spare};
  if (rig.random().chance(0.7))
    spec.behavior = {pick_rules(rig, rig.pick(std::array{0s, 20s})), pick_rules(rig, rig.span(45s, 3min))};
  rig.cluster().deploy(app, requesting(request), 2);
  rig.cluster().add_scaler(app, spec);
  if (rig.random().chance(0.5)) rig.cluster().add_budget(app, {pods_of_app(app), rig.random().between(1, 2)});
  return {app, std::move(spec), request * target / 100};
}

Proportional add_dns(Rig& rig) {
  Proportional proportional{.linear = Linear{.nodes_per_replica = 2}};
  PodShape shape = requesting(50);
  if (rig.random().chance(0.5)) shape.pod_anti_affinity = {{pods_of_app(dns()), {}, {}, std::string(kHostnameLabel)}};
  rig.cluster().deploy(dns(), shape, 2);
  rig.cluster().add_budget(dns(), {pods_of_app(dns()), 1});
  rig.cluster().add_scaler(dns(), {.proportional = proportional});
  return proportional;
}

void add_database(Rig& rig) {
  rig.cluster().add_disk({.key = data_claim(),
                          .storage_class = "fast",
                          .access_modes = {"ReadWriteMany"},
                          .growth = GrowthRule{.limit_bytes = rig.random().between(200, 600) * kGibibyte,
                                               .cooldown = rig.span(2min, 10min)},
                          .autoresizer_annotated = true},
                         {.capacity_bytes = 50 * kGibibyte,
                          .used_bytes = 40 * kGibibyte,
                          .bytes_per_second = rig.random().between(5, 40) << 20,
                          .resize_time = rig.span(10s, 90s)});
  rig.api().put(StorageClass{.name = "fast", .provisioner = "disks.test", .expandable = true});
  rig.api().put(Volume{.name = "pv-data", .claim = data_claim()});
  rig.cluster().deploy({"shop", "db"}, {.containers = {{"db"}}, .claims = {data_claim().name}}, 1, {"node-2"});
}

// They ask for no room, and their budget keeps one running. With none, nothing could order a node for them.
void host_coordinators(Rig& rig) {
  const ObjectKey app{"tidewater", "coordinator"};
  rig.cluster().deploy(app, {.containers = {{"coordinator"}}}, 2, {"node-2", "node-1"});
  rig.cluster().add_budget(app, {pods_of_app(app), 1});
  rig.host_coordinators(app);
}

}  // namespace

sim::Simulation::Options pick_options(uint64_t seed) {
  sim::Random random(~seed);  // The simulation's own dice start from the seed itself.
  const auto seconds = [&random](int64_t least, int64_t most) { return random.between(least, most) * 1s; };
  return {.settings = {.mode = Mode::Active},
          .timing = {seconds(2, 10), seconds(10, 70), seconds(3, 20), seconds(2, 25)},
          .seed = seed,
          .coordinators = random.chance(0.8) ? 2U : 1U,
          .poll_period = 10s};
}

Blueprint build_cluster(Rig& rig, bool spare_room) {
  pick_settings(rig);
  add_nodes(rig);
  if (spare_room) rig.settings().nodes.pools.front().headroom = Headroom{{{"cpu", 2000}}};
  if (rig.replica_count() == 2 && rig.random().chance(0.3)) host_coordinators(rig);
  add_database(rig);
  return {{add_service(rig, web(), rig.random().between(8, 18)), add_service(rig, orders(), 6, spare_room ? 1 : 0)},
          add_dns(rig)};
}

}  // namespace tidewater::faults
