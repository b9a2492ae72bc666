// Importing a cluster-autoscaler.
#include "tests/tools/offline/import_workbench.h"

namespace tidewater::cli {
namespace {

TEST_F(ImportOfNodes, AClusterAutoscalerBecomesAConfigurationThatObserves) {
  nodes_of(
      "env: [{name: AWS_REGION, value: eu-west-1}], command: [./cluster-autoscaler, --cloud-provider=aws, "
      "'--nodes=1:9:Web_A', '--cores-total=0:59', --scale-down-utilization-threshold=0.65]");
  EXPECT_EQ(printed.out, R"(---
mode: observe
providers:
  aws:
    region: eu-west-1
node_autoscaling:
  mode: observe
  scan_interval: "10s"
  skip_nodes_with_local_storage: true
  daemonset_eviction_for_occupied_nodes: true
  max_graceful_termination_sec: 600
  cores_total: "0:59"
  utilization_threshold: 0.65
  pools:
    - name: web-a
      provider: aws
      id: Web_A
      min: 1
      max: 9
)");
  EXPECT_THAT(printed.err, HasSubstr("Imported a configuration with 1 pool."));
}

TEST_F(ImportOfNodes, TheDefaultsAreThoseOfTheImagesRelease) {
  NodeSettings expected = their_defaults();
  EXPECT_EQ(nodes_of("args: []", "v1.34.0"), expected);
  EXPECT_THAT(printed.err, HasSubstr("will keep its node at any age"));
  EXPECT_EQ(nodes_of("args: []", "latest"), expected);
  EXPECT_THAT(printed.err, HasSubstr("image: its tag names no release"));
  expected.cordon_node_before_terminating = false;
  EXPECT_EQ(nodes_of("args: []", "1.33.1-eks"), expected);
  expected.expander = {Expander::Random};
  EXPECT_EQ(nodes_of("args: []", "v1.32.7@sha256:0f"), expected);
}

TEST_F(ImportOfNodes, ReadsEachWayOfWritingFlags) {
  NodeSettings expected = their_defaults();
  expected.unneeded_duration = 5min;
  expected.force_ds = true;
  expected.skip_nodes_with_local_storage = false;
  expected.expendable_pods_priority_cutoff = -5;
  for (const char* container : {
           "command: [/cluster-autoscaler, --scale-down-unneeded-time=1m, --force-ds=true], args: "
           "[--scale-down-unneeded-time=5m, --skip-nodes-with-local-storage=F, --expendable-pods-priority-cutoff=-5]",
           "args: [--profiling, --force-ds, --scale_down_unneeded_time, 5m0s, -v, '4', "
           "-skip-nodes-with-local-storage=0, -expendable-pods-priority-cutoff, '-5']",
           "env: [{name: T, value: 5m}, {name: B, value: 'false'}], args: ['--scale-down-unneeded-time=$(T)', "
           "--force-ds, '--skip-nodes-with-local-storage=$(B)', --expendable-pods-priority-cutoff=-5]",
           R"(env: [{name: MORE, value: --force-ds --skip-nodes-with-local-storage=false}], command: [sh, -euc,
              "set -x\n# --max-nodes-total=1\nexec cluster-autoscaler $MORE \\\n --scale-down-unneeded-time '5m'
               --expendable-pods-priority-cutoff=-5 2>&1 | filter --max-nodes-total=2"])",
       }) {
    EXPECT_EQ(nodes_of(container), expected) << container;
    EXPECT_THAT(printed.err, ::testing::Not(HasSubstr("not a flag")));
  }
}

TEST_F(ImportOfNodes, CarriesEveryFlagThatHasASetting) {
  const NodeSettings nodes = nodes_of(R"(command: [sh, -c, "./cluster-autoscaler --cluster-name=7
      --scale-down-delay-after-add=1m --scale-down-unneeded-time=2m --scan-interval=3s
      --node-delete-delay-after-taint=4s --scale-down-enabled=false --max-nodes-per-scaleup=5
      --scale-down-utilization-threshold=.6 --scale-down-gpu-utilization-threshold=0.7 --expander=most-pods,random
      --skip-nodes-with-system-pods=false --skip-nodes-with-local-storage=false --max-graceful-termination-sec=8
      --min-replica-count=9 --scale-up-from-zero=false --expendable-pods-priority-cutoff=10
      --new-pod-scale-up-delay=11s --bypassed-scheduler-names=a,b --enforce-node-group-min-size --force-ds
      --startup-taint=c --ignore-taint=d --status-taint=e --balance-similar-node-groups --memory-difference-ratio=0.1
      --max-allocatable-difference-ratio=0.2 --max-free-difference-ratio=0.3 --balancing-ignore-label=f
      --max-nodes-total=12 --cores-total=1:2 --memory-total=3:4 --gpu-total=g:5:6 --gpu-total=h:7:8
      --max-node-provision-time=13m --max-node-startup-time=14m --ok-total-unready-count=15
      --max-total-unready-percentage=16 --initial-node-group-backoff-duration=1h --max-node-group-backoff-duration=2h
      --node-group-backoff-reset-timeout=4h --force-delete-unregistered-nodes --scale-down-unready-enabled=false
      --scale-down-unready-time=17m --scale-down-delay-after-delete=18s --scale-down-delay-after-failure=19s
      --scale-down-delay-type-local --ignore-daemonsets-utilization --ignore-mirror-pods-utilization
      --skip-nodes-with-custom-controller-pods=false --max-scale-down-parallelism=20 --max-drain-parallelism=2
      --max-bulk-soft-taint-count=21 --cordon-node-before-terminating=false --max-pod-eviction-time=22s
      --node-deletion-delay-timeout=23s --drain-priority-config=9:1,0:2 --daemonset-eviction-for-empty-nodes
      --daemonset-eviction-for-occupied-nodes=false --namespace cluster-autoscaler --status-config-map-name=s
      --write-status-configmap=false"])");
  EXPECT_THAT(printed.err, ::testing::StartsWith("Imported"));  // With no remark before it.
  EXPECT_EQ(nodes.cluster_id, "7");
  EXPECT_EQ(nodes.cool_down_duration, 1min);
  EXPECT_EQ(nodes.gpu_utilization_threshold, 0.7);
  EXPECT_EQ(nodes.expander, (std::vector{Expander::MostPods, Expander::Random}));
  EXPECT_EQ(nodes.startup_taint, (std::vector<std::string>{"c", "d"}));
  EXPECT_EQ(nodes.gpu_total, (std::map<std::string, Bounds>{{"g", {5, 6}}, {"h", {7, 8}}}));
  EXPECT_EQ(nodes.backoff, (BackoffRules{1h, 2h, 4h}));
  EXPECT_EQ(nodes.config_map_namespace, "cluster-autoscaler");
  EXPECT_EQ(nodes_of("args: [--balancing-label=a]").balancing_label, std::vector<std::string>{"a"});
  EXPECT_EQ(nodes_of("args: [--max-empty-bulk-delete=3]").max_scale_down_parallelism, 3);
}

TEST_F(ImportOfNodes, SaysWhyAFlagIsLeftOut) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--cloud-provider=aws, '--node-group-auto-discovery=asg:tag=a/<YOUR CLUSTER>'", "discovery is not carried over"},
      {"--cloud-provider=oci", "--cloud-provider is not carried over: the provider is oci, and Tidewater has only"},
      {"'--nodes=1:2:a'", "--nodes is not carried over: the group is not a URL"},
      {"'--cloud-provider={{ .Cloud }}', '--nodes=1:2:a'", "--nodes is not carried over: the provider is a variable"},
      {"--cloud-provider=aws, '--nodes=1:2:{{ name }}'", "--nodes is not carried over: it holds a variable or place"},
      {"--cloud-provider=aws, '--nodes=1:2:<GROUP>'", "--nodes is not carried over: it holds a variable or place"},
      {"--cloud-provider=aws, '--nodes=1:a'", "\"1:a\" is not MIN:MAX:GROUP"},
      {"--cloud-provider=aws, '--nodes=3:2:a'", "3 is more than max"},
      {"'--scan-interval=$(UNSET)'", "in.yaml:8: Deployment kube-system/ca: spec.template.spec.containers[0].args[0]"},
      {"'$(UNSET)'", "any flags in it were left out"},
      {"--scale-down-utilization-threshold=50", "utilization_threshold: \"50\" is not allowed"},
      {"--scale-down-enabled=no", "--scale-down-enabled is not carried over"},
      {"--scale-down-enabled, 'false'", "this word is not a flag"},
      {"--scan-interval", "--scan-interval is not carried over"},
      {"--expander=price", "without price: give the pools a price_per_hour"},
      {"'--expander=grpc,least-waste'", "without grpc"},
      {"--leader-elect-lease-duration=1s", "its own election"},
      {"--made-up", "--made-up is not carried over: Tidewater has no such setting"},
  };
  for (const auto& [flags, remark] : cases) {
    EXPECT_EQ(nodes_of(fmt::format("args: [{}]", flags)), their_defaults()) << flags;
    EXPECT_THAT(printed.err, HasSubstr(remark));
  }
  EXPECT_EQ(nodes_of("env: [{name: T, value: '1'}], command: [sh, -c, 'cluster-autoscaler --cluster-name=${T:-a} "
                     "--status-taint {{ .Taint }}']"),
            their_defaults());
}

TEST_F(ImportOfNodes, EachGroupGetsOnePoolWithAValidName) {
  const config::Config config = config_of(ca_deployment(
      "args: [--cloud-provider=aws, '--nodes=0:1:A b', '--nodes=1:2:a_b', '--nodes=1:3:a_b', '--nodes=1:4:_x.y-.z']"));
  const std::vector<PoolSettings> pools{
      {{"a-b", "aws", "A b"}, 0, 1}, {{"a-b-2", "aws", "a_b"}, 1, 2}, {{"x.y-z", "aws", "_x.y-.z"}, 1, 4}};
  EXPECT_EQ(config.settings.nodes.pools, pools);
  EXPECT_THAT(printed.err, AllOf(HasSubstr("already drives the group a_b"), HasSubstr("fill in providers.aws.region")));
}

TEST_F(ImportOfNodes, TagsOfAwsBecomeDiscoveryAndNameTheCluster) {
  const config::Config config = config_of(ca_deployment(
      "env: [{name: AWS_DEFAULT_REGION, value: eu-west-1}, {name: AWS_SECRET_ACCESS_KEY, value: hunter2}], args: ["
      "--cloud-provider=aws, '--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled,"
      "k8s.io/cluster-autoscaler/prod-1', '--node-group-auto-discovery=asg:tag=aws:team=true']"));
  const Labels tags{
      {"k8s.io/cluster-autoscaler/enabled", ""}, {"k8s.io/cluster-autoscaler/prod-1", ""}, {"aws:team", "true"}};
  EXPECT_EQ(config.providers.aws.value().region, "eu-west-1");
  EXPECT_EQ(config.providers.aws.value().discovery, (cloud::DiscoveryOptions{.cluster_id = "prod-1", .tags = tags}));
  EXPECT_THAT(printed.err, AllOf(HasSubstr("the Secret tidewater-aws"), HasSubstr("a configuration with discovery.")));
  EXPECT_THAT(printed.out + printed.err, ::testing::Not(HasSubstr("hunter2")));

  nodes_of("args: [--cloud-provider=aws, '--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled']");
  EXPECT_THAT(printed.err, AllOf(HasSubstr("fill in node_autoscaling.cluster_id"), HasSubstr("no other cluster's")));
}

TEST_F(ImportOfNodes, AlibabaCloudHasItsRegionAndGroups) {
  const config::Config config =
      config_of(ca_deployment("env: [{name: REGION_ID, value: cn-beijing}, {name: ACCESS_KEY_SECRET, value: hunter2}], "
                              "args: [--cloud-provider=alicloud, '--nodes=0:4:asg-2ze1']"));
  EXPECT_EQ(config.providers.alibaba.value().region, "cn-beijing");
  EXPECT_EQ(config.settings.nodes.pools, (std::vector<PoolSettings>{{{"asg-2ze1", "alibaba", "asg-2ze1"}, 0, 4}}));
  EXPECT_THAT(printed.out + printed.err, ::testing::Not(HasSubstr("hunter2")));
}

TEST_F(ImportOfNodes, AzureHasItsPlaceUnlessASecretHoldsIt) {
  const std::string secret = "---\nkind: Secret\nmetadata: {name: s, namespace: kube-system}\nstringData: {k: hunter2}";
  const config::Config config = config_of(
      ca_deployment("env: [{name: ARM_SUBSCRIPTION_ID, valueFrom: {secretKeyRef: {name: s, key: k}}}, "
                    "{name: ARM_RESOURCE_GROUP, value: MC_shop}, {name: ARM_CLIENT_SECRET, value: hunter2}, "
                    "{name: ARM_CLOUD, value: AzureChinaCloud}], args: [--cloud-provider=azure, '--nodes=1:5:Aks-Web', "
                    "'--node-group-auto-discovery=label:cluster-autoscaler-name=prod-1,max=9']") +
      secret);
  const cloud::AzureOptions azure = config.providers.azure.value();
  EXPECT_EQ(azure.resource_group, "mc_shop");
  EXPECT_EQ(azure.discovery,
            (cloud::DiscoveryOptions{.cluster_id = "prod-1", .tags = {{"cluster-autoscaler-name", "prod-1"}}}));
  EXPECT_EQ(config.settings.nodes.pools, (std::vector<PoolSettings>{{{"aks-web", "azure", "aks-web"}, 1, 5}}));
  EXPECT_THAT(printed.err, AllOf(HasSubstr("fill in providers.azure.subscription"), HasSubstr("ARM_CLOUD is not"),
                                 HasSubstr("the tags min and max"), HasSubstr("with 1 pool and discovery")));
  EXPECT_THAT(printed.out + printed.err, ::testing::Not(HasSubstr("hunter2")));

  EXPECT_EQ(nodes_of("env: [{name: ARM_VM_TYPE, value: standard}], args: [--cloud-provider=azure, '--nodes=1:5:a']"),
            their_defaults());
  EXPECT_THAT(printed.err, HasSubstr("only scale sets"));
}

TEST_F(ImportOfNodes, GoogleCloudIsTheDefaultAndItsUrlsGiveTheProject) {
  const config::Config config = config_of(
      ca_deployment(fmt::format("args: ['--nodes=0:3:{0}shop/zones/us-east1-b/instanceGroups/web', "
                                "'--nodes=1:2:{0}bank/zones/us-east1-b/instanceGroups/db', --cluster-name=prod-1, "
                                "'--node-group-auto-discovery=mig:namePrefix=spot-,min=0,max=9', "
                                "'--node-group-auto-discovery=mig:namePrefix=gpu-,min=0,max=2']",
                                "https://compute.test/compute/v1/projects/")));
  EXPECT_EQ(config.providers.gce.value().project, "shop");
  EXPECT_EQ(config.providers.gce.value().discovery,
            (cloud::DiscoveryOptions{.cluster_id = "prod-1", .prefix = "spot-", .size = Bounds{0, 9}}));
  EXPECT_EQ(config.settings.nodes.pools, (std::vector<PoolSettings>{{{"web", "gce", "us-east1-b/web"}, 0, 3}}));
  EXPECT_THAT(printed.err, AllOf(HasSubstr("it is in project bank"), HasSubstr("a provider has one discovery")));
}

TEST_F(ImportOfNodes, ClusterApiAlwaysDiscoversAndMayNeedAKubeconfig) {
  const auto options = [this](std::string_view flags) {
    return config_of(ca_deployment(fmt::format("args: [--cloud-provider=clusterapi, {}]", flags)))
        .providers.clusterapi.value();
  };
  const cloud::ClusterApiOptions scoped =
      options("--cluster-name=other, '--node-group-auto-discovery=clusterapi:namespace=ops,clusterName=prod-1'");
  EXPECT_EQ(scoped.discovery, (cloud::DiscoveryOptions{.cluster_id = "prod-1", .ns = "ops"}));
  EXPECT_EQ(scoped.kubeconfig, "");
  EXPECT_EQ(options("--kubeconfig=/w").kubeconfig, "");
  for (const char* flags : {"--cloud-config=/m", "--kubeconfig=/w, --clusterapi-cloud-config-authoritative"}) {
    const cloud::ClusterApiOptions remote = options(flags);
    EXPECT_EQ(remote.kubeconfig, "/etc/tidewater/clusterapi/kubeconfig");
    EXPECT_EQ(remote.discovery.value().cluster_id, "replace-me");
    EXPECT_THAT(printed.err, HasSubstr("the Secret tidewater-clusterapi"));
  }
}

TEST_F(ImportOfNodes, DiscoveryIsLeftOutWhereItWouldFindMoreThanItDid) {
  const std::vector<std::array<const char*, 3>> cases{
      {"aws", "asg:tag=a', '--node-group-auto-discovery=asg:tag=$(UNSET)", "a variable or placeholder"},
      {"aws", "asg:tag=", "reads asg:tag=KEY=VALUE"},
      {"aws", "mig:namePrefix=a", "reads asg:tag=KEY=VALUE"},
      {"azure", "label:min=1,max=2", "names no tag"},
      {"gce", "mig:namePrefix=(a|b),min=0,max=2", "a regular expression"},
      {"gce", "mig:namePrefix=a", "discovery.max"},
      {"clusterapi", "clusterapi:clusterName=a,owner=jim", "the label owner"},
      {"alicloud", "asg:tag=a", "no effect on Alibaba Cloud"},
  };
  for (const auto& [provider, spec, remark] : cases) {
    EXPECT_EQ(nodes_of(fmt::format("args: [--cloud-provider={}, '--node-group-auto-discovery={}']", provider, spec)),
              their_defaults());
    EXPECT_THAT(printed.err, AllOf(HasSubstr("--node-group-auto-discovery is not carried over"), HasSubstr(remark)));
  }
}

TEST_F(ImportOfNodes, TheConfigurationLoadsBesideScalers) {
  const std::string both = ca_deployment("args: [--expander=priority, --namespace=ops]") + "---\n" + kLiveHpa;
  EXPECT_EQ(config_of(both).settings.nodes.expander, std::vector{Expander::Priority});
  EXPECT_THAT(printed.err,
              AllOf(HasSubstr("ops/cluster-autoscaler-priority-expander is read as it is"),
                    HasSubstr("change the Role tidewater-status"), HasSubstr("Imported 1 scaler and a configuration")));
  EXPECT_EQ(parsed(printed.out).at("kind"), "WorkloadScaler");
  as_json = true;
  EXPECT_EQ(import_text(both).json().at("items").size(), 1);
}

TEST_F(ImportOfNodes, TakesOneClusterAutoscalerAndNothingThatOnlyNamesIt) {
  expect_refusal(ca_deployment("args: []") + "---\n" + ca_deployment("args: []"), "a second cluster-autoscaler");
  const auto deployment = [](std::string_view container) {
    return fmt::format("kind: Deployment\nspec: {{template: {{spec: {{containers: [{{{}}}]}}}}}}", container);
  };
  for (const char* container : {"image: cluster-autoscaler-operator", "args: [--watch, cluster-autoscaler]",
                                "command: [kubectl, logs, deployment/cluster-autoscaler]"}) {
    expect_refusal(deployment(container), "found no ");
  }
  const std::string mirrored = deployment("image: mirror, args: [--cloud-provider=aws, '--nodes=1:2:a']");
  EXPECT_EQ(config_of(mirrored).settings.nodes.pools.size(), 1);
  only_namespace = "shop";
  expect_refusal(ca_deployment("args: []"), "found no ");
}

}  // namespace
}  // namespace tidewater::cli
