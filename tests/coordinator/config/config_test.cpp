#include "coordinator/config/config.h"

#include <gtest/gtest.h>

#include "common/file.h"
#include "common/temp_dir.h"
#include "common/text.h"
#include "coordinator/config/document.h"
#include "tests/coordinator/config/parsing.h"
#include "tests/support/write_file.h"

namespace tidewater::config {
namespace {

using testing::write_file;

constexpr std::string_view kEverything = R"(mode: active
replicas: {tolerance: 0.25, downscale_stabilization: 1h, cpu_initialization_period: 0, initial_readiness_delay: 3s,
           sync_period: 1s}
history: {path: /data, max_size: 1Gi, journal_retention: 1h30m, retention: 7d}
providers:
  aws: {region: eu-west-1, endpoint: "http://127.0.0.1:5000/"}
node_autoscaling:
  mode: active
  cluster_id: prod-1
  cool_down_duration: 1m
  unneeded_duration: 2m
  scan_interval: 4s
  node_delete_delay_after_taint: 6s
  scale_down_enabled: false
  max_nodes_per_scaleup: 7
  pools:
    - {name: general, provider: aws, id: My Group, max: 20}
    - name: gpu.a
      provider: aws
      id: gpu
      min: 1
      max: 2
      mode: observe
      template:
        allocatable: {cpu: 3920m, memory: 16Gi, nvidia.com/gpu: 1}
        labels: {topology.kubernetes.io/zone: a, spot: true, bare: ""}
        taints: [{key: nvidia.com/gpu, value: "yes", effect: noexecute}]
)";

// The first pool is on line 4.
std::string with_pools(const std::string& pools) {
  return "providers: {aws: {region: us-east-1}}\nnode_autoscaling:\n  pools:\n" + pools;
}
std::string with_pool(const std::string& more) {
  return with_pools("  - {name: a, provider: aws, id: g, max: 3, " + more + "}");
}

TEST(Config, NothingMeansTheDefaults) {
  for (const char* text : {"", "# only a remark\n", "{}", "---\n", "replicas:\nnode_autoscaling:\n  pools:\n"}) {
    EXPECT_EQ(parsed(text), Config{}) << text;
  }
}

TEST(Config, ReadsEveryKey) {
  const Config config = parsed(kEverything);
  EXPECT_EQ(config.settings.mode, Mode::Active);
  EXPECT_EQ(config.settings.replicas, (ReplicaSettings{0.25, 1h, 0s, 3s, 1s}));
  EXPECT_EQ(config.history, (history::Options{"/data", 1 << 30, 90min, 7 * 24h}));
  EXPECT_EQ(config.providers.aws, (cloud::RegionOptions{{.endpoint = "http://127.0.0.1:5000"}, "eu-west-1"}));
  const NodeTemplate gpu{{{"cpu", 3920}, {"memory", int64_t{16} << 30}, {"nvidia.com/gpu", 1}, {"pods", 110}},
                         {{"topology.kubernetes.io/zone", "a"}, {"spot", "true"}, {"bare", ""}},
                         {{"nvidia.com/gpu", "yes", TaintEffect::NoExecute}}};
  const std::vector<PoolSettings> pools{{{"general", "aws", "My Group"}, 0, 20, Mode::Active},
                                        {{"gpu.a", "aws", "gpu"}, 1, 2, Mode::Observe, gpu}};
  EXPECT_EQ(config.settings.nodes, (NodeSettings{"prod-1", 1min, 2min, 4s, 6s, false, 7, pools}));
}

TEST(Config, LimitsTheRateOfRequestsWithinARange) {
  EXPECT_EQ(parsed("").requests_per_second, 200);
  EXPECT_EQ(parsed("api_server: {requests_per_second: '50'}").requests_per_second, 50);
  expect_errors({{"api_server: {requests_per_second: 19}", "f:1: api_server.requests_per_second: "},
                 {"api_server: {qps: 50}", "f:1: api_server.qps: "}});
}

TEST(Config, GoingActiveForPodsLeavesPoolsObserved) {
  EXPECT_EQ(parsed("mode: active\n" + with_pool("min: 0")).settings.nodes.pools.at(0).mode, Mode::Observe);
}

TEST(Config, TakesLinesThatEndInACarriageReturnAlone) {
  EXPECT_EQ(parsed("# remark\rmode: active\rreplicas:\r  tolerance: 0.5\r"),
            parsed("mode: active\nreplicas:\n  tolerance: 0.5\n"));
}

TEST(Config, TakesJsonQuotesAnyCaseCrlfAndAByteOrderMark) {
  const Config expected = parsed(
      "mode: active\nreplicas: {tolerance: 0.5}\n"
      "node_autoscaling: {scale_down_enabled: false, max_nodes_per_scaleup: 3}");
  EXPECT_EQ(
      parsed(
          R"({"mode":"ACTIVE","replicas":{"tolerance":"0.5"},)"
          "\n\t\"node_autoscaling\": {\n\t\t\"scale_down_enabled\": \"False\",\"max_nodes_per_scaleup\":3\n\t}\n}\n"),
      expected);
  EXPECT_EQ(parsed("\xef\xbb\xbfmode: Active\r\nreplicas:\r\n  tolerance: '.5'\r\nnode_autoscaling:\r\n"
                   "  scale_down_enabled: FALSE # off\r\n  max_nodes_per_scaleup: \"3\"\r\n"),
            expected);
}

TEST(Config, PoolsMayShareSettingsThroughAnchors) {
  const auto pools = parsed(with_pools("  - &a {name: a, provider: AWS, id: g, max: 3}\n  - {name: b, <<: *a, id: h}"))
                         .settings.nodes.pools;
  EXPECT_EQ(pools.at(1), (PoolSettings{{"b", "aws", "h"}, 0, 3}));
}

TEST(Config, SuggestsTheNearestKey) {
  expect_errors({
      {"mode: active\nreplicas:\n  tolerence: 0.2",
       "f:3: replicas.tolerence: unknown key; did you mean \"tolerance\"?"},
      {"replicas: {syncPeriod: 1s}", "f:1: replicas.syncPeriod: unknown key; did you mean \"sync_period\"?"},
      {"history: {zzz: 1}", "f:1: history.zzz: unknown key; use one of: path, max_size, journal_retention, retention"},
      {with_pools("  - {nmae: a}"), "f:4: node_autoscaling.pools[0].nmae: unknown key; did you mean \"name\"?"},
      {R"("a\nb": 1)", "f:1: a\\x0ab: unknown key"},
  });
}

TEST(Config, RefusesWrongTypesAndRanges) {
  expect_errors({
      {"- mode", "f:1: (file): found a list; write a mapping"},
      {"mode:\n\n\nreplicas: {}", "f:1: mode: found no value; write one of: observe, active"},
      {"mode: on", "f:1: mode: \"on\" is not allowed; write one of: observe, active"},
      {"replicas: 3", "f:1: replicas: found a single value; write a mapping"},
      {"replicas: {tolerance: nan}", "f:1: replicas.tolerance: \"nan\" is not allowed; write a number from 0 to 1"},
      {"replicas: {tolerance: 10%}", "f:1: replicas.tolerance: "},
      {"replicas: {tolerance: -0.1}", "f:1: replicas.tolerance: "},
      {"replicas: {sync_period: 999ms}",
       "f:1: replicas.sync_period: 999ms is out of range; write a duration from 1s to 5m"},
      {"replicas: {sync_period: 301s}", "f:1: replicas.sync_period: 301s is out of range"},
      {"replicas: {sync_period: 15}", "f:1: replicas.sync_period: \"15\" is not a duration"},
      {"replicas: {downscale_stabilization: 61m}", "f:1: replicas.downscale_stabilization: 61m is out of range"},
      {"history: {max_size: 20}", "f:1: history.max_size: \"20\" is not allowed"},
      {"history: {path: ''}", "f:1: history.path: empty"},
      {R"(history: {path: "/a\0b"})", "f:1: history.path: holds a line break or another control character"},
      {"node_autoscaling: {scan_interval: 0}", "f:1: node_autoscaling.scan_interval: 0 is out of range"},
      {"node_autoscaling: {scale_down_enabled: 1}", "f:1: node_autoscaling.scale_down_enabled: \"1\" is not allowed"},
      {"node_autoscaling: {max_nodes_per_scaleup: 1.5}", "f:1: node_autoscaling.max_nodes_per_scaleup: \"1.5\""},
      {"node_autoscaling: {pools: {name: a}}", "f:1: node_autoscaling.pools: found a mapping; write a list"},
      {"providers:\n  aws:\n", "f:2: providers.aws.region: missing"},
      {"providers: {aws: {region: a.test/}}", "f:1: providers.aws.region: \"a.test/\" is not a region"},
  });
}

TEST(Config, ChecksTheEndpointWithoutRepeatingIt) {
  const auto with_endpoint = [](const std::string& url) {
    return "providers: {aws: {region: r, endpoint: '" + url + "'}}";
  };
  for (const char* url : {"https://aws.test", "http://[::1]", "http://[::1]:5000"}) {
    EXPECT_EQ(parsed(with_endpoint(url)).providers.aws.value().endpoint, url);
  }
  for (const char* url : {"hunter2.test", "ftp://hunter2.test", "https://me:hunter2@aws.test", "http://a.test/hunter2",
                          "http://a.test?hunter2", "http://a.test:70000", "https://"}) {
    const std::string message = error_of(with_endpoint(url));
    EXPECT_TRUE(message.starts_with("f:1: providers.aws.endpoint: ")) << url;
    EXPECT_EQ(message.find("hunter2"), std::string::npos);
  }
}

TEST(Config, ChecksPools) {
  const std::string first = "f:4: node_autoscaling.pools[0].";
  const std::string sized = "template: {allocatable: {cpu: 1, memory: 1Gi}, ";
  expect_errors({
      {with_pool("min: 4"), first + "min: 4 is more than max, which is 3"},
      {with_pool("min: -1"), first + "min: \"-1\" is not allowed"},
      {with_pools("  - {name: a, provider: aws, id: g}"), first + "max: missing"},
      {with_pools("  - {name: a, provider: aws, max: 1}"), first + "id: missing"},
      {with_pools("  - {name: a, provider: aws, id: 'arn:aws:x'}"), first + "id: not the name"},
      {with_pools("  -\n"), "f:4: node_autoscaling.pools[0].name: missing"},
      {with_pools("  - {name: Web}"), first + "name: \"Web\" cannot name a Kubernetes object"},
      {with_pools("  - {name: a..b}"), first + "name: \"a..b\" cannot name"},
      {with_pools("  - {name: a, provider: amazon}"),
       first + "provider: \"amazon\" is not allowed; write one of: alibaba, aws,"},
      {"node_autoscaling: {pools: [{name: a, provider: aws}]}",
       "f:1: node_autoscaling.pools[0].provider: aws is not configured"},
      {with_pool("min: 0") + "\n  - {name: a, provider: aws, id: h, max: 1}",
       "f:5: node_autoscaling.pools[1].name: an earlier"},
      {with_pool("min: 0") + "\n  - {name: b, provider: aws, id: g, max: 1}",
       "f:5: node_autoscaling.pools[1].id: pool a already"},
      {with_pool("template: {}"), first + "template.allocatable.cpu: missing"},
      {with_pool("template: {allocatable: {cpu: 1}}"), first + "template.allocatable.memory: missing"},
      {with_pool("template: {allocatable: {cpu: 0}}"), first + "template.allocatable.cpu: no pod would fit"},
      {with_pool("template: {allocatable: {memory: 16GB}}"), first + "template.allocatable.memory: \"16GB\""},
      {with_pool("template: {allocatable: {gpu: 1}}"), first + "template.allocatable.gpu: unknown resource"},
      {with_pool(sized + "labels: {a b: c}}"), first + "template.labels.a b: \"a b\" is not a Kubernetes key"},
      {with_pool(sized + "labels: {a: b=c}}"), first + "template.labels.a: \"b=c\" is not a label value"},
      {with_pool(sized + "taints: [{key: a}]}"), first + "template.taints[0].effect: missing"},
  });
  std::string many;
  for (int i = 0; i <= 1000; ++i) many += fmt::format("  - {{name: p{0}, provider: aws, id: g{0}, max: 1}}\n", i);
  expect_errors({{with_pools(many), "f:1004: node_autoscaling.pools[1000]: one pool too many"}});
}

NodeSettings nodes_of(std::string_view settings) {
  return parsed(fmt::format("node_autoscaling: {{{}}}", settings)).settings.nodes;
}

// Each key alone must change its own field and no other.
TEST(Config, ReadsEachNodeSettingIntoItsField) {
  using Words = std::vector<std::string>;
  const std::vector<std::pair<std::string_view, NodeSettings>> cases{
      {"utilization_threshold: '0.7'", {.utilization_threshold = 0.7}},
      {"gpu_utilization_threshold: 1", {.gpu_utilization_threshold = 1}},
      {"expander: Most-Pods", {.expander = {Expander::MostPods}}},
      {"skip_nodes_with_system_pods: false", {.skip_nodes_with_system_pods = false}},
      {"skip_nodes_with_local_storage: true", {.skip_nodes_with_local_storage = true}},
      {"daemonset_eviction_for_nodes: true", {.daemonset_eviction_for_nodes = true}},
      {"max_graceful_termination_sec: '600'", {.max_graceful_termination = 10min}},
      {"min_replica_count: 2", {.min_replica_count = 2}},
      {"recycle_node_deletion_enabled: true", {.recycle_node_deletion_enabled = true}},
      {"scale_up_from_zero: false", {.scale_up_from_zero = false}},
      {"expendable_pods_priority_cutoff: -1", {.expendable_pods_priority_cutoff = -1}},
      {"new_pod_scale_up_delay: 1m", {.new_pod_scale_up_delay = 1min}},
      {"bypassed_scheduler_names: 'a,b'", {.bypassed_scheduler_names = Words{"a", "b"}}},
      {"enforce_node_group_min_size: true", {.enforce_node_group_min_size = true}},
      {"force_ds: true", {.force_ds = true}},
      {"startup_taint: a.io/b", {.startup_taint = Words{"a.io/b"}}},
      {"status_taint: [a, b]", {.status_taint = Words{"a", "b"}}},
      {"balance_similar_node_groups: true", {.balance_similar_node_groups = true}},
      {"memory_difference_ratio: 0.1", {.memory_difference_ratio = 0.1}},
      {"max_allocatable_difference_ratio: 0.1", {.max_allocatable_difference_ratio = 0.1}},
      {"max_free_difference_ratio: 0.1", {.max_free_difference_ratio = 0.1}},
      {"balancing_ignore_label: [a]", {.balancing_ignore_label = Words{"a"}}},
      {"balancing_label: a", {.balancing_label = Words{"a"}}},
      {"max_nodes_total: 9", {.max_nodes_total = 9}},
      {"cores_total: 8:64", {.cores_total = {8, 64}}},
      {"memory_total: '0:512'", {.memory_total = {0, 512}}},
      {"gpu_total: ['t4:0:8', 'a100:1:2']", {.gpu_total = {{"a100", {1, 2}}, {"t4", {0, 8}}}}},
      {"max_node_provision_time: 1m", {.max_node_provision_time = 1min}},
      {"max_node_startup_time: 1m", {.max_node_startup_time = 1min}},
      {"ok_total_unready_count: 0", {.ok_total_unready_count = 0}},
      {"max_total_unready_percentage: 33.5", {.max_total_unready_percentage = 33.5}},
      {"initial_node_group_backoff_duration: 1m", {.backoff = {.initial = 1min}}},
      {"max_node_group_backoff_duration: 1h", {.backoff = {.longest = 1h}}},
      {"node_group_backoff_reset_timeout: 1h", {.backoff = {.reset_after = 1h}}},
      {"force_delete_unregistered_nodes: true", {.force_delete_unregistered_nodes = true}},
      {"scale_down_unready_enabled: false", {.scale_down_unready_enabled = false}},
      {"scale_down_unready_time: 1m", {.scale_down_unready_time = 1min}},
      {"scale_down_delay_after_delete: 1m", {.scale_down_delay_after_delete = 1min}},
      {"scale_down_delay_after_failure: 1m", {.scale_down_delay_after_failure = 1min}},
      {"scale_down_delay_type_local: true", {.scale_down_delay_type_local = true}},
      {"ignore_daemonsets_utilization: true", {.ignore_daemonsets_utilization = true}},
      {"ignore_mirror_pods_utilization: true", {.ignore_mirror_pods_utilization = true}},
      {"skip_nodes_with_custom_controller_pods: false", {.skip_nodes_with_custom_controller_pods = false}},
      {"max_scale_down_parallelism: 2", {.max_scale_down_parallelism = 2}},
      {"max_drain_parallelism: 2", {.max_drain_parallelism = 2}},
      {"max_bulk_soft_taint_count: 0", {.max_bulk_soft_taint_count = 0}},
      {"cordon_node_before_terminating: false", {.cordon_node_before_terminating = false}},
      {"max_pod_eviction_time: 1m", {.max_pod_eviction_time = 1min}},
      {"node_deletion_delay_timeout: 1m", {.node_deletion_delay_timeout = 1min}},
      {"drain_priority_config: '1000:20,-5:60'", {.drain_priority_config = {{-5, 60s}, {1000, 20s}}}},
      {"daemonset_eviction_for_empty_nodes: false", {.daemonset_eviction_for_empty_nodes = false}},
      {"daemonset_eviction_for_occupied_nodes: true", {.daemonset_eviction_for_occupied_nodes = true}},
      {"namespace: ops", {.config_map_namespace = "ops"}},
      {"status_config_map_name: status", {.status_config_map_name = "status"}},
      {"write_status_configmap: false", {.write_status_configmap = false}},
  };
  for (const auto& [setting, expected] : cases) EXPECT_TRUE(nodes_of(setting) == expected) << setting;
}

TEST(Config, AnExpanderChainIsATextOrAList) {
  const std::vector chain{Expander::Priority, Expander::LeastNodes, Expander::LeastWaste, Expander::Random};
  EXPECT_EQ(nodes_of("expander: 'priority, least-nodes,least-waste,random'").expander, chain);
  EXPECT_EQ(nodes_of("expander: [priority, least-nodes, least-waste, RANDOM]").expander, chain);
  EXPECT_EQ(parsed(with_pool("price_per_hour: 0.19") + "\n  expander: price").settings.nodes.expander,
            std::vector{Expander::Price});
  expect_errors({{with_pool("min: 0") + "\n  expander: priority,price",
                  "f:5: node_autoscaling.expander: price has nothing to compare"}});
}

TEST(Config, SaysWhatIsWrongWithANodeSetting) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"utilization_threshold: 50", "\"50\" is not allowed; write a number from 0 to 1"},
      {"max_total_unready_percentage: 101", "from 0 to 100"},
      {"max_graceful_termination_sec: 10m", "write a whole number from 0 to"},
      {"max_drain_parallelism: 0", "from 1 to"},
      {"max_node_provision_time: 0s", "out of range"},
      {"expander: grpc", "\"grpc\" is not allowed; write one or more of: least-waste,"},
      {"expander: random,random", "random is given twice"},
      {"expander: ''", "empty"},
      {"expander: {a: b}", "found a mapping"},
      {"cores_total: 64", "write \"MIN:MAX\""},
      {"cores_total: ''", "write \"MIN:MAX\""},
      {"cores_total: 9:8", "MIN at most MAX"},
      {"memory_total: 0:64Gi", "whole numbers"},
      {"gpu_total: 0:8", "write \"TYPE:MIN:MAX\""},
      {"gpu_total: t4", "write \"TYPE:MIN:MAX\""},
      {"gpu_total: t4:0:8,t4:0:9", "t4 is given twice"},
      {"drain_priority_config: 100", "write PRIORITY:SECONDS pairs"},
      {"drain_priority_config: 1:5,1:6", "priority 1 is given twice"},
      {"startup_taint: a=b:NoSchedule", "is not a Kubernetes key"},
      {"balancing_ignore_label: a\n  balancing_label: b", "has no effect beside balancing_label"},
      {"initial_node_group_backoff_duration: 1h", "more than the 30m of max_node_group_backoff_duration"},
      {"max_node_group_backoff_duration: 1m", "initial_node_group_backoff_duration is 5m"},
      {"namespace: Ops", "cannot name a Kubernetes object"},
      {"scale_down_delay_after_add: 1m", "write cool_down_duration"},
      {"scale-down-unneeded-time: 1m", "write unneeded_duration"},
      {"scale_down_utilization_threshold: 1", "write utilization_threshold"},
      {"scale_down_gpu_utilization_threshold: 1", "write gpu_utilization_threshold"},
      {"max-nodes-total: 1", "did you mean \"max_nodes_total\"?"},
      {"zzz: 1", "unknown key; remove it, or look it up"},
  };
  for (const auto& [setting, part] : cases) {
    const std::string message = error_of("node_autoscaling:\n  " + setting);
    EXPECT_TRUE(message.starts_with(fmt::format("f:2: node_autoscaling.{}: ", setting.substr(0, setting.find(':')))))
        << message;
    EXPECT_NE(message.find(part), std::string::npos) << message;
  }
}

TEST(Config, APoolOverridesOnlyWhatItNames) {
  const NodeSettings nodes =
      parsed(with_pool("cool_down_duration: 1m, unneeded_duration: 2m, utilization_threshold: 0.1, "
                       "gpu_utilization_threshold: 0.2, scale_down_enabled: false, skip_nodes_with_system_pods: true, "
                       "skip_nodes_with_local_storage: false, daemonset_eviction_for_nodes: true, "
                       "max_graceful_termination_sec: 3, min_replica_count: 4, recycle_node_deletion_enabled: false, "
                       "scale_up_from_zero: true, scale_down_unready_time: 5m, ignore_daemonsets_utilization: false, "
                       "max_node_provision_time: 6m") +
             "\n  - {name: b, provider: aws, id: h, max: 1}\n  unneeded_duration: 7m")
          .settings.nodes;
  EXPECT_EQ(nodes.pools.at(0).overrides,
            (PoolOverrides{1min, 2min, 0.1, 0.2, false, true, false, true, 3s, 4, false, true, 5min, false, 6min}));
  EXPECT_EQ(nodes.pools.at(1).overrides, PoolOverrides{});
  EXPECT_EQ(nodes, (NodeSettings{.unneeded_duration = 7min, .pools = nodes.pools}));

  const std::string first = "f:4: node_autoscaling.pools[0].";
  expect_errors({
      {with_pool("expander: random"), first + "expander: holds for the whole cluster"},
      {with_pool("scan_interval: 1s"), first + "scan_interval: holds for the whole cluster"},
      {with_pool("scale_down_unneeded_time: 1s"), first + "scale_down_unneeded_time: this is the cluster-autoscaler's"},
      {with_pool("utilization_threshold: 2"), first + "utilization_threshold: \"2\" is not allowed"},
      {with_pool("price_per_hour: -1"), first + "price_per_hour: \"-1\" is not allowed"},
      {with_pool("node_selector: pool=a"), first + "node_selector: found a single value"},
  });
}

TEST(Config, CapacityIsWhatIsAllocatableUnlessItSaysMore) {
  const std::string sized = "template: {allocatable: {cpu: 3920m, memory: 1Gi}, capacity: ";
  EXPECT_EQ(parsed(with_pool(sized + "{cpu: 4}}")).settings.nodes.pools.at(0).node_template.value().capacity,
            (Resources{{"cpu", 4000}, {"memory", 1 << 30}, {"pods", 110}}));
  expect_errors({{with_pool(sized + "{cpu: 3}}"), "f:4: node_autoscaling.pools[0].template.capacity.cpu: less than"}});
}

TEST(Config, OfflineAPoolNeedsNoProvider) {
  constexpr std::string_view kText = R"(providers: {gce: {project: p}}
node_autoscaling:
  pools:
    - {name: a, max: 1, node_selector: {pool: a}, price_per_hour: "0.19"}
    - {name: b, max: 1}
    - {name: c, max: 1, provider: aws}
    - {name: d, max: 1, provider: GCE, id: "https://example.test/d"}
)";
  const TempDir folder;
  const auto config = load(write_file(folder.path() / "config.yaml", std::string(kText)), Purpose::Offline);
  ASSERT_TRUE(config) << config.error().message;
  const std::vector<PoolSettings> pools{
      {.ref = {"a"}, .max = 1, .price_per_hour = 0.19, .node_selector = {{"pool", "a"}}},
      {.ref = {"b"}, .max = 1},
      {.ref = {"c", "aws"}, .max = 1},
      {.ref = {"d", "gce", "https://example.test/d"}, .max = 1}};
  EXPECT_EQ(config->settings.nodes.pools, pools);
  EXPECT_FALSE(parse(kText, "f"));
  EXPECT_FALSE(parse(with_pools("  - {name: a, max: 1, provider: amazon}"), "f", Purpose::Offline));
  expect_errors({{with_pools("  - {name: a, max: 1}"), "f:4: node_autoscaling.pools[0].provider: missing"}});
}

TEST(Config, DrivesHpasOnlyWhenTold) {
  EXPECT_FALSE(parsed("{}").settings.drive_hpas);
  EXPECT_TRUE(parsed("drive_hpas: true").settings.drive_hpas);
  expect_errors({{"drive_hpas: often", "f:1: drive_hpas: "}});
}

TEST(Config, SpellingOutTheDefaultsChangesNothing) {
  EXPECT_EQ(
      parsed("drive_hpas: 'False'\nvolumes: {mode: Observe}\nnode_autoscaling: {expander: least-waste, "
             "scale_up_from_zero: true, recycle_node_deletion_enabled: false, daemonset_eviction_for_nodes: false}"),
      Config{});
}

TEST(Config, ReadsTheSettingsOfVolumes) {
  EXPECT_EQ(parsed("volumes: {mode: Active, cooldown: 0s, resize_time: 90s}").settings.volumes,
            (VolumeSettings{Mode::Active, 0s, 90s}));
  expect_errors({{"volumes: {cool_down: 1h}", "f:1: volumes.cool_down: unknown key"},
                 {"volumes: {resize_time: 1s}", "f:1: volumes.resize_time"}});
}

TEST(Config, TheMetricsApiIsOffUntilItIsEnabled) {
  EXPECT_FALSE(parsed("metrics_api: {}").metrics_api_enabled);
  EXPECT_TRUE(parsed("metrics_api: {enabled: true}").metrics_api_enabled);
  expect_errors({{"metrics_api: {enable: true}", "f:1: metrics_api.enable: unknown key"},
                 {"metrics_api: true", "f:1: metrics_api"}});
}

TEST(Config, RefusesADocumentThatCouldHideSettings) {
  expect_errors({
      {"replicas:\n  tolerance: 0\n  tolerance: 1", "f:3: replicas.tolerance: duplicate key, first given on line 2"},
      {"mode: observe\n---\nmode: active", "f:2: (file): a second document"},
      {R"({"mode": "active"},)", "f:1: (file): a second document"},
      {"{\"mode\": \"active\"\n", "f:1: (file): not valid YAML or JSON"},
      {"history:\n  path: \"/data\nmode: active\n", "f:3: (file): not valid YAML or JSON"},
      {"mode: active\n\x04replicas: 3", "f:2: (file): this line holds a control character"},
      {"# remark\vmode: active", "f:1: (file): this line holds a control character"},
      {"```yaml\nmode: active\n```\n", "f:1: (file): this is a Markdown fence"},
      {"mode:\xc2\xa0observe\ndrive_hpas: true\n", "f:1: (file): this line holds a no-break space"},
      {"replicas:\n\ttolerance: 0\n\tsync_period: 5s\n", "f:2: (file): YAML cannot be indented with tabs"},
      {"// Ours\n{\n\"mode\": \"active\"\n}\n", "f:1: (file): neither JSON nor YAML has // comments"},
      {"mode: !env MODE", "f:1: mode: YAML tags are not supported"},
      {"mode: {{ mode }}", "f:1: mode: a key must be plain text"},
      {"replicas: {<<: 3}", "f:1: replicas.<<: only mappings can be merged"},
  });
}

TEST(Config, PassesOverImportedScalersButNeverTakesThemForSettings) {
  const std::string scaler = "---\nkind: WorkloadScaler\nspec: {mode: Observe}\n";
  EXPECT_EQ(parsed(scaler + scaler + "---\nmode: active").settings.mode, Mode::Active);
  EXPECT_EQ(parsed("{kind: List, items: [], configuration: {mode: active}}").settings.mode, Mode::Active);
  expect_errors({{scaler, "f:2: kind: unknown key"},
                 {scaler + "---\n", "f:2: kind: unknown key"},
                 {scaler + "---\n{}\n---\n{}", "f:6: (file): a second document"},
                 {"{kind: List, items: []}", "f:1: kind: unknown key"},
                 {"configuration: {}", "f:1: configuration: unknown key"}});
}

TEST(Config, BoundsSizeDepthAndAliases) {
  std::string growing = "k0: &k0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) growing += fmt::format("k{0}: &k{0} [*k{1}, *k{1}, *k{1}, *k{1}, *k{1}]\n", i, i - 1);
  EXPECT_NE(error_of(growing).find("with its aliases written out"), std::string::npos);
  EXPECT_NE(error_of(std::string(5000, '[') + std::string(5000, ']')).find("levels deep"), std::string::npos);
  expect_errors({{"replicas: &r {tolerance: *r}", "f:1: replicas.tolerance: this alias is inside its own anchor"},
                 {std::string(kMaxFileBytes + 1, '#'), "f:1: (file): larger than the limit"}});
  EXPECT_LT(error_of("mode: " + std::string(100'000, 'x')).size(), 2000);
}

TEST(Config, EveryTruncationIsReadOrRefusedOnOneLine) {
  for (size_t size = 0; size < kEverything.size(); ++size) {
    const std::string message = error_of(kEverything.substr(0, size));
    EXPECT_TRUE(message == "accepted" || (message.starts_with("f:") && message.find('\n') == std::string::npos))
        << message;
  }
}

TEST(Config, TheExamplesInTheManualAreValid) {
  constexpr std::string_view kFence = "```yaml\n";
  for (const char* page : {"configuration.md", "alibaba.md", "aws.md", "azure.md", "clusterapi.md", "gce.md"}) {
    const std::string text = read_file(std::filesystem::path(TIDEWATER_SOURCE_DIR) / "docs" / page, 1 << 20).value();
    ASSERT_NE(text.find(kFence), std::string::npos);
    for (size_t at = text.find(kFence); at != std::string::npos; at = text.find(kFence, at)) {
      at += kFence.size();
      EXPECT_EQ(error_of(text.substr(at, text.find("```", at) - at)), "accepted");
    }
  }
}

}  // namespace
}  // namespace tidewater::config
