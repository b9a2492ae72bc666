// Importing HPAs and cluster-proportional-autoscalers.
#include "tests/tools/offline/import_workbench.h"

namespace tidewater::cli {
namespace {

std::string cpa_deployment(std::string_view container) {
  return fmt::format(
      "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: cpa, namespace: kube-system}}\n"
      "spec:\n  template:\n    spec:\n      containers:\n      - {{image: cluster-proportional-autoscaler, {}}}\n",
      container);
}

TEST_F(Import, AnHpaBecomesCleanYaml) {
  as_json = false;
  const Printed printed = import_text(kLiveHpa);
  EXPECT_EQ(printed.out, R"(---
apiVersion: tidewater.dev/v1
kind: WorkloadScaler
metadata:
  name: api
  namespace: shop
  labels:
    version: "1.10"
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: api
  maxReplicas: 9
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
)");
  EXPECT_THAT(printed.err, AllOf(HasSubstr("in.yaml:3: "), HasSubstr("left out app.kubernetes.io/managed-by"),
                                 HasSubstr("in.yaml:13: ")));
}

TEST_F(Import, TheTargetIsSpeltAsClustersServeIt) {
  Json hpa = parsed(kLiveHpa);
  hpa["spec"]["scaleTargetRef"] = parsed("{kind: deployment, name: api}");
  expect_same(scalers_of(hpa.dump())[0]["spec"]["scaleTargetRef"],
              parsed("{apiVersion: apps/v1, kind: Deployment, name: api}"));
  hpa["spec"]["scaleTargetRef"] = parsed("{apiVersion: apps/v1, kind: DaemonSet, name: api}");
  expect_refusal(hpa.dump(), "spec.scaleTargetRef.kind: ");
}

TEST_F(Import, StringsStayStrings) {
  Json hpa = parsed(kLiveHpa);
  Json annotations;
  for (const char* text : {"true",    "no",          "y",    "null",       "~",     "",     "010", "0x1F",
                           "1e3",     "1_0",         "1:30", "2026-01-01", "a: b",  "a #b", "- a", "two\nlines\n",
                           "\x1b[0m", "caf\xc3\xa9", "a ",   "*a",         "200Mi", "a:"}) {
    annotations[fmt::format("{}", annotations.size())] = text;
  }
  hpa["metadata"]["annotations"] = annotations;
  EXPECT_EQ(scalers_of(hpa.dump())[0]["metadata"]["annotations"], annotations);
}

TEST_F(Import, AFractionBecomesAQuantityAndAnEmptyBehaviorStays) {
  const Json spec = scalers_of(R"(
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: api}, spec: {
 scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}, maxReplicas: 3, behavior: {},
 metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 0.25}}}]}})")[0]["spec"];
  EXPECT_EQ(spec.at("metrics")[0].at("resource").at("target").at("averageValue"), "0.25");
  EXPECT_EQ(spec.at("behavior"), Json::object());
}

TEST_F(Import, ACpaGivesAScalerForEachTarget) {
  const std::string cpa = cpa_deployment(R"(args: [--namespace, dns, --configmap=c, '--nodelabels=pool=web',
        '--target=Deployment/a, replicationcontroller/a', '--default-params={"linear":{"NodesPerReplica":2.5}}'])");
  const Json scalers = scalers_of(cpa);
  ASSERT_EQ(scalers.size(), 2);
  expect_same(scalers[0]["spec"],
              parsed("{scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, "
                     "proportional: {linear: {nodesPerReplica: 2.5}, nodeLabelSelector: pool=web}}"));
  expect_same(scalers[1]["metadata"], parsed("{name: a-2, namespace: dns}"));

  const Json from_map = scalers_of(cpa + R"(---
{kind: ConfigMap, metadata: {name: c, namespace: dns}, data: {ladder: '{"nodesToReplicas": [[3, 2], [0, 0]]}'}})");
  expect_same(from_map[0]["spec"]["proportional"]["ladder"], parsed("nodesToReplicas: [[0, 0], [3, 2]]"));
  EXPECT_EQ(from_map[0]["spec"]["minReplicas"], 0);
}

TEST_F(Import, ACpaWithoutItsConfigMapRefersToIt) {
  const Json scaler = scalers_of(cpa_deployment(R"(
        env: [{name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}, {name: APP, value: coredns}],
        command: [sh, -c, 'exec /cpa --namespace=$(NS) --configmap "c" --target=deployment/${APP}'])"))[0];
  expect_same(scaler["metadata"], parsed("{name: coredns, namespace: kube-system}"));
  expect_same(scaler["spec"]["proportional"], parsed("configMapRef: {name: c}"));
}

TEST_F(Import, RefusesWhatItCannotCarryOver) {
  expect_refusal(cpa_deployment("args: [--configmap=c]"), "has no --target");
  expect_refusal(cpa_deployment("args: [--configmap=c, --target=daemonset/a]"), "is not a target");
  expect_refusal(cpa_deployment("args: [--configmap=c, '--target=$(T)']"), "uses a variable");
  expect_refusal(cpa_deployment("args: [--configmap=c, --target=deployment/a, '--default-params={']"),
                 "ends too early");
  expect_refusal("{kind: ConfigMap, metadata: {name: c}, data: {linear: '{}'}}", "name no target");
  expect_refusal(kLiveHpa + "---\n" + kLiveHpa, "is also that of the HPA at");
  expect_refusal("kind: Service\n", "found no HorizontalPodAutoscaler");

  const Printed partial = import_text(kLiveHpa + "---\nspec: {}\n");
  EXPECT_EQ(partial.status, 1);
  EXPECT_EQ(partial.json().at("items").size(), 1);
}

TEST_F(Import, ChartValues) {
  expect_same(scalers_of(R"(
config:
  linear: {coresPerReplica: 256, min: 2, max: 9, includeUnschedulableNodes: true}
options: {namespace: kube-system, target: deployment/coredns, nodeLabels: {pool: web, spot: false}, logLevel: 6}
replicaCount: 1)")[0],
              parsed(R"(
apiVersion: tidewater.dev/v1
kind: WorkloadScaler
metadata: {name: coredns, namespace: kube-system}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: coredns}
  proportional:
    linear: {coresPerReplica: 256, min: 2, max: 9, includeUnschedulableNodes: true}
    nodeLabelSelector: pool=web,spot=false)"));
  expect_refusal("config: {linear: {min: 1}, ladder: {a: 1}}", "both ladder and linear");
  expect_refusal("config: {linear: {min: 1}}", "options.target");
  expect_refusal("options: {target: deployment/a}\nconfig:\n  ladder:\n    nodesToReplicas: [[1]]\n",
                 "in.yaml:4: config.ladder.nodesToReplicas[0]");
}

TEST_F(Import, BrokenChartValuesAreExplainedAtEachStage) {
  const std::string start =
      "config:\nladder:\n  nodesToReplicas: [[1, 1], [2, 2]]\noptions:\n  target: deployment/coredns\n  logLevel:\n";
  for (const std::string rest : {"", "  namespace: kube-system\n"}) {
    expect_refusal(fmt::format("{}  --v=6\n{}", start, rest), "on a line of its own");
    expect_refusal(fmt::format("{}  --v=6\n{}", start, rest), "in.yaml:7: ");
    expect_refusal(fmt::format("{}--v=6\n{}", start, rest), "in.yaml:7: ");
    expect_refusal(start + rest, "in.yaml:2: ladder: is beside config, not under it");
  }
}

}  // namespace
}  // namespace tidewater::cli
