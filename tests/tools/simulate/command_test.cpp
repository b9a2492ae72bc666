#include "tools/simulate/command.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "common/temp_dir.h"
#include "tests/support/write_file.h"

namespace tidewater::cli {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr std::string_view kFlat = "t,cores\n0,6\n1000,6\n";
constexpr std::string_view kStep = "t,cores\n0,6\n119,6\n120,12\n299,12\n300,6\n1000,6\n";

constexpr std::string_view kShop = R"(
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: api}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}, maxReplicas: 99,
       targetCPUUtilizationPercentage: 50}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  template:
    spec:
      containers:
        - {name: app, resources: {requests: {cpu: 400m}, limits: {cpu: 900m}}}
        - {name: proxy, resources: {limits: {cpu: 100m}}}
)";

class SimulateTest : public ::testing::Test {
 protected:
  Result<int> run(std::string_view csv, SimulateOptions options, bool json) {
    out_.str("");
    options.trace = testing::write_file(folder_.path() / "load.csv", csv);
    return simulate_trace({.out = out_, .err = err_, .json = json}, options);
  }
  nlohmann::json policies(std::string_view csv, const SimulateOptions& options = {}) {
    const Result<int> status = run(csv, options, true);
    EXPECT_TRUE(status) << status.error().message;
    return nlohmann::json::parse(out_.str())["policies"];
  }
  std::string refusal(const SimulateOptions& options, std::string_view csv = kFlat) {
    const Result<int> status = run(csv, options, true);
    return !status && status.error().kind == ErrorKind::Invalid ? status.error().message : "not refused";
  }
  std::string manifest(std::string_view yaml) { return testing::write_file(folder_.path() / "shop.yaml", yaml); }

  TempDir folder_;
  std::ostringstream out_;
  std::ostringstream err_;
};

TEST_F(SimulateTest, AFlatLoadCostsBothTheSame) {
  const nlohmann::json both = policies(kFlat, {.score_after = 400s});
  ASSERT_EQ(both.size(), 2);
  EXPECT_EQ(both[0]["name"], "tidewater");
  EXPECT_EQ(both[1]["name"], "stock");
  for (const auto& policy : both) {
    EXPECT_EQ(policy["replica_seconds"], 6000);
    EXPECT_EQ(policy["overloaded_seconds"], 0);
    EXPECT_EQ(policy["writes"], 0);
  }
  EXPECT_EQ(err_.str(), "");
}

TEST_F(SimulateTest, AForecastMeetsTheThirdMorningWithItsNodes) {
  std::string csv = "t,cores\n0,2\n";
  for (const int64_t start : {3600, 90'000, 176'400})
    csv += fmt::format("{},2\n{},8\n{},8\n{},2\n", start, start + 60, start + 14'400, start + 14'460);
  const nlohmann::json both = policies(
      csv, {.assignments = {"forecast.enabled=true"}, .pod_start = 1min, .score_after = 48h, .node_start = 3min});
  EXPECT_EQ(both[0]["overloaded_seconds"], 0);
  EXPECT_GT(both[1]["overloaded_seconds"], 240);
  EXPECT_LT(both[0]["node_seconds"].get<double>(), 1.1 * both[1]["node_seconds"].get<double>());
  EXPECT_GT(nlohmann::json::parse(out_.str())["forecast_trusted_seconds"], 17'000);
}

TEST_F(SimulateTest, BothOrderNodesForAStepAndRemoveThemAfterwardsAndHeadroomSparesTheWait) {
  constexpr std::string_view kLongStep = "t,cores\n0,4.8\n600,4.8\n601,9\n1200,9\n1201,4.8\n4000,4.8\n";
  for (const auto& policy : policies(kLongStep, {.node_start = 3min})) {
    EXPECT_GT(policy["overloaded_seconds"], 180);
    EXPECT_LT(policy["overloaded_seconds"], 240);
  }
  for (const auto& policy : policies(kLongStep, {.score_after = 3000s, .node_start = 3min}))
    EXPECT_EQ(policy["node_seconds"], 2 * 1000);
  for (const char* headroom : {"4", "25%"}) {
    const nlohmann::json both = policies(kLongStep, {.node_start = 3min, .headroom = headroom});
    EXPECT_LT(both[0]["overloaded_seconds"], 15);
    EXPECT_GT(both[0]["node_seconds"], both[1]["node_seconds"]);
  }
}

TEST_F(SimulateTest, RefusesNodesThatMakeNoSense) {
  EXPECT_THAT(refusal({.headroom = "4"}), HasSubstr("need --node-start"));
  EXPECT_THAT(refusal({.node_start = 1h}), HasSubstr("--node-start may be 14m at most"));
  EXPECT_THAT(refusal({.node_start = 1min, .node_cores = 0.5}), HasSubstr("raise --node-cores"));
  EXPECT_THAT(refusal({.node_start = 1min, .node_cores = NAN}), HasSubstr("--node-cores must be"));
  EXPECT_THAT(refusal({.node_start = 1min, .headroom = "lots"}), HasSubstr("--headroom must be"));
  EXPECT_THAT(refusal({.cores_per_unit = 3000, .node_start = 1min}), HasSubstr("5000 nodes"));
}

TEST_F(SimulateTest, TidewaterMeetsAStepSoonerAndBothComeBackDown) {
  const nlohmann::json both = policies(kStep);
  EXPECT_EQ(both[0]["changes"][0]["second"], 122);
  EXPECT_EQ(both[0]["overloaded_seconds"], 7);
  EXPECT_EQ(both[1]["changes"][0]["second"], 134);
  EXPECT_EQ(both[1]["overloaded_seconds"], 19);
  for (const auto& policy : both) EXPECT_LE(policy["changes"].back()["replicas"], 11);
  EXPECT_EQ(policies(kStep, {.pod_start = 30s})[0]["overloaded_seconds"], 32);
}

TEST_F(SimulateTest, TakesTheScalerAndThePodsFromFiles) {
  SimulateOptions options{.files = {manifest(kShop)}};
  for (const auto& policy : policies(kFlat, options)) EXPECT_EQ(policy["replica_seconds"], 24'000);

  options.assignments = {"maxReplicas=5", "mode=Observe"};
  for (const auto& policy : policies(kFlat, options)) EXPECT_EQ(policy["overloaded_seconds"], 1000);

  options.assignments = {R"(metrics[0]={"type": "ContainerResource", "containerResource": {"name": "cpu",
      "container": "app", "target": {"type": "Utilization", "averageUtilization": 50}}})"};
  for (const auto& policy : policies(kFlat, options)) EXPECT_EQ(policy["replica_seconds"], 30'000);
}

TEST_F(SimulateTest, AssignmentsReachBothPolicies) {
  const SimulateOptions options{
      .assignments = {"behavior.scaleDown.selectPolicy=Disabled", "metrics.0.resource.target.averageUtilization=30"},
      .cores_per_unit = 0.5};
  for (const auto& policy : policies(kStep, options)) EXPECT_GE(policy["changes"].back()["replicas"], 19);
}

TEST_F(SimulateTest, RefusesByName) {
  EXPECT_THAT(refusal({.assignments = {"maxReplica=3"}}), HasSubstr("maxReplica"));
  EXPECT_THAT(refusal({.assignments = {"maxReplicas"}}), HasSubstr("PATH=VALUE"));
  EXPECT_THAT(refusal({.assignments = {"metrics[7].type=Pods"}}), HasSubstr("no item 7"));
  EXPECT_THAT(refusal({.assignments = {"metrics[0].resource.name=memory"}}),
              AllOf(HasSubstr("spec.metrics[0]"), HasSubstr("Resource metric memory")));
  EXPECT_THAT(refusal({.assignments = {"proportional.linear.nodesPerReplica=2"}}), HasSubstr("spec.proportional"));
  EXPECT_THAT(refusal({.files = {manifest(fmt::format("{}        - {{name: log}}\n", kShop))}}),
              HasSubstr("container log has no CPU request"));
  EXPECT_THAT(refusal({.files = {manifest(fmt::format("{0}---{0}", kShop))}}), HasSubstr("a second scaler"));
  EXPECT_THAT(refusal({.cores_per_unit = 0}), HasSubstr("--cores-per-unit"));
  EXPECT_THAT(refusal({.cores_per_unit = 1e300}), HasSubstr("50000 pods"));
  EXPECT_THAT(refusal({}, "0,1000\n30000000,1000\n"), HasSubstr("pod-seconds"));
  EXPECT_THAT(refusal({.score_after = 1h}), HasSubstr("--score-after 1h"));
  EXPECT_THAT(refusal({}, "t,v\n0,1\n1,x\n2,1\n"), HasSubstr("load.csv: line 3"));
}

TEST_F(SimulateTest, PrintsATableAndKeepsProgressApart) {
  ASSERT_EQ(run(kFlat, {.show_progress = true}, false), 0);
  EXPECT_THAT(out_.str(), AllOf(HasSubstr("REPLICA-SECONDS"), HasSubstr("1.00x"), HasSubstr("from 10 replicas")));
  EXPECT_THAT(err_.str(), HasSubstr("60%"));
}

}  // namespace
}  // namespace tidewater::cli
