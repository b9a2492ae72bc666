// A what-if that changes nothing has to come within 2% of what happened.
#include "tests/support/edit_usage.h"
#include "tests/tools/whatif/recorded_scene.h"

namespace tidewater::testing {
namespace {

using ::testing::HasSubstr;

void expect_near(const Json& total, const char* figure) {
  ::testing::Test::RecordProperty(figure, fmt::format("{} -> {}", recorded(total, figure), modelled(total, figure)));
  EXPECT_NEAR(modelled(total, figure), recorded(total, figure), 0.02 * recorded(total, figure)) << figure;
}

// Two writes at least, or there would be nothing to get wrong.
Json expect_faithful(RecordedScene& scene, const cli::Period& period = {}) {
  Json answer = Json::parse(scene.text({period}, true));
  const Json& total = answer.at("total");
  EXPECT_GE(recorded(total, "writes"), 2);
  EXPECT_NEAR(modelled(total, "writes"), recorded(total, "writes"), 1);
  expect_near(total, "replica_seconds");
  expect_near(total, "node_hours");
  return answer;
}

TEST(Fidelity, OnNoisySteps) {
  RecordedScene scene(without_pools(4));
  scene.play({2000, 5000, 2500, 7000, 1500}, 50s, 0.15);
  const Json answer = expect_faithful(scene);
  EXPECT_EQ(recorded(answer.at("total"), "writes"), scene.count(sim::Call::PutScale));
  EXPECT_THAT(answer.at("summary").get<std::string>(), HasSubstr("With nothing changed, the model "));
}

TEST(Fidelity, WithPodsAtTheirLimit) {
  Scene::Setup setup = without_pools(2);
  setup.container.limits = {{"cpu", 1000}};
  RecordedScene scene(setup);
  scene.play({1000, 9000, 9000, 1000}, 40s, 0.05);
  const Json answer = expect_faithful(scene);
  const Json& web = answer.at("workloads").at(0);
  EXPECT_GT(recorded(web, "overloaded_seconds"), 10);
  EXPECT_EQ(web.at("at_limit_seconds"), recorded(web, "overloaded_seconds"));
  expect_near(web, "overloaded_seconds");
  EXPECT_THAT(scene.text({}),
              HasSubstr(fmt::format("lower bound where pods were at their CPU limit, so the what-if may need "
                                    "more than it shows: workload/shop/web for {} s.",
                                    web.at("at_limit_seconds").get<int>())));
}

TEST(Fidelity, WithPoolsThatGrowAndShrinkAmongOtherPods) {
  RecordedScene scene(brisk(2, 2));
  scene.cluster().add_daemon_set({"kube-system", "logs"}, {.requests = {{"cpu", 600}}});
  scene.cluster().add_app({"shop", "db"}, {"db", {{"cpu", 1200}}}, 2);
  scene.cluster().add_budget({"shop", "db"}, {{{"app", Operator::In, {"db"}}}, 1});
  scene.play({1000, 6000, 1000, 1000, 4000, 500, 500}, 45s, 0.05);
  ASSERT_GE(scene.count(sim::Call::Grow), 2);
  ASSERT_GE(scene.count(sim::Call::Remove), 2);
  const Json answer = expect_faithful(scene);
  expect_near(answer.at("total"), "resizes");
}

TEST(Fidelity, AcrossAFailover) {
  RecordedScene scene(brisk(3, 4, 2));
  scene.play({2000, 4000}, 30s, 0.05);
  scene.crash(0, 1h);
  scene.play({7000, 2000, 2000}, 45s, 0.05);
  EXPECT_EQ(expect_faithful(scene).at("seconds"), 195);
}

TEST(Fidelity, AcrossARestartWhoseGapIsNotScored) {
  RecordedScene scene(brisk(3, 4));
  scene.play({2000, 5000}, 30s, 0.05);
  scene.crash(0, 61s);
  scene.play({5000, 5000, 2000}, 50s, 0.05);
  EXPECT_EQ(expect_faithful(scene).at("seconds"), 150);
  EXPECT_THAT(scene.text({}), HasSubstr("Nothing was observed for 1m,"));
}

TEST(Fidelity, WhileARestartedCoordinatorListsTheCluster) {
  RecordedScene scene(brisk(3, 4));
  scene.play({2000, 5000}, 30s, 0.05);
  scene.crash(0, 1s);
  std::vector<Object> withheld;
  scene.adapters = [&, seconds = 0](const Engine&, TickInput& input) mutable {
    if (++seconds > 9) return;
    std::ranges::move(std::exchange(input.cluster.upserted, {}), std::back_inserter(withheld));
    if (seconds < 9) input.cluster.current_kinds.clear();
    if (seconds == 9) input.cluster.upserted = withheld;
  };
  scene.play({5000, 2000, 2000}, 40s, 0.05);
  EXPECT_EQ(expect_faithful(scene).at("seconds"), 172);
}

TEST(Fidelity, ThroughAStockOutAndALostNode) {
  Scene::Setup setup = brisk(2, 4);
  setup.options.settings.nodes.backoff.initial = 30s;
  RecordedScene scene(setup);
  scene.play({2000}, 10s);
  sim::MachineGroup& group = scene.cluster().group("asg");
  group.supply = sim::Supply::StockOut;
  scene.play({7000}, 40s);
  group.supply = sim::Supply::Delivers;
  scene.play({7000}, 70s);
  group.machines.begin()->second.gone_at = scene.cluster().now();
  scene.play({7000, 2000}, 50s);
  const Json answer = expect_faithful(scene);
  EXPECT_GT(recorded(answer.at("total"), "unplaced_pod_seconds"), 200);
  EXPECT_NEAR(
      modelled(answer.at("total"), "unplaced_pod_seconds") / recorded(answer.at("total"), "unplaced_pod_seconds"), 1,
      0.05);
}

TEST(Fidelity, FromAStandbysHistoryAlone) {
  RecordedScene scene(without_pools(4, 2));
  scene.play({2000, 5000, 2000, 2000}, 40s, 0.05);
  scene.only_replica = 1;
  expect_faithful(scene);
}

TEST(Fidelity, WhileAnAgentIsSilent) {
  RecordedScene scene(without_pools(10));
  scene.play({5000}, 20s);
  scene.silence("node-1", 60s);
  scene.play({2000, 2000, 6000}, 55s, 0.05);
  EXPECT_GT(expect_faithful(scene).at("workloads").at(0).at("unmeasured_seconds"), 50);
}

TEST(Fidelity, FromTheMiddleWithWarmWindows) {
  Scene::Setup setup = without_pools(4);
  setup.options.settings.replicas.downscale_stabilization = 70s;
  RecordedScene scene(setup);
  scene.play({6000, 1000}, 40s);
  const std::string since = format_rfc3339(scene.cluster().now());
  scene.play({1000, 3000}, 60s);
  EXPECT_EQ(expect_faithful(scene, {since}).at("seconds"), 121);
}

TEST(Fidelity, ThroughEditsPinsFreezesAndScalingByHand) {
  RecordedScene scene(without_pools(4));
  const ObjectRef scaler{Kind::WorkloadScaler, web()};
  scene.play({2000}, 20s);
  scene.edit<Scaler>(scaler, [](Scaler& each) { each.spec.metrics[0].target = 25; });
  scene.play({2000}, 25s);
  scene.edit<Scaler>(scaler, [&](Scaler& each) { each.pin = Pin{15, scene.cluster().now() + 20s}; });
  scene.play({2000}, 50s);
  scene.cluster().api().put(Freeze{scene.cluster().now() + 60s});
  scene.cluster().set_replicas({Kind::Deployment, web()}, 20);
  scene.play({500}, 50s);
  scene.settings().replicas.downscale_stabilization = 50s;
  scene.play({4000, 500}, 40s);
  expect_faithful(scene);
}

TEST(Fidelity, WithWorkloadsThatComeAndGo) {
  RecordedScene scene(brisk(1, 2));
  scene.play({1000}, 15s);
  const ObjectKey late{"shop", "late"};
  scene.cluster().add_app(late, {"app", {{"cpu", 1000}}}, 0);
  scene.cluster().set_replicas({Kind::Deployment, late}, 1);
  scene.cluster().add_scaler(late, half_busy());
  scene.cluster().set_demand(late, 3000);
  scene.cluster().add_app({"batch", "crunch"}, {"app", {{"cpu", 3000}}}, 2);
  scene.play({1000}, 60s);
  scene.cluster().api().erase({Kind::WorkloadScaler, late});
  for (const ObjectKey& app : {late, ObjectKey{"batch", "crunch"}})
    scene.cluster().set_replicas({Kind::Deployment, app}, 0);
  scene.play({2000}, 70s);
  ASSERT_GE(scene.count(sim::Call::Remove), 2);
  EXPECT_EQ(expect_faithful(scene).at("workloads").size(), 2);
}

TEST(Fidelity, ThroughARolloutThatChangesRequests) {
  RecordedScene scene(brisk(2, 0));
  sim::App& app = scene.cluster().deploy(web(), {.requests = {{"cpu", 1000}}}, 4);
  scene.play({2000}, 20s);
  PodShape smaller = *app.shape;
  smaller.requests = smaller.containers[0].requests = {{"cpu", 250}};
  app.shape = smaller;
  for (const ObjectKey& old : std::vector(app.pods)) {
    scene.cluster().evict({.pod = old, .grace = 30s});
    scene.play({2000}, 5s);
  }
  scene.play({2000, 2000, 500}, 45s);
  ASSERT_GE(std::ranges::max(scene.numbers(sim::Call::PutScale)), 15);
  expect_faithful(scene);
}

TEST(Fidelity, UnderAQuota) {
  RecordedScene scene(brisk(1, 2));
  scene.cluster().add_quota({"shop", "cap"}, {{"pods", 6}});
  scene.play({1000, 8000, 8000, 1000}, 35s);
  ASSERT_EQ(scene.numbers(sim::Call::Grow), std::vector<int64_t>{2});
  expect_faithful(scene);
}

TEST(Fidelity, WhenPodsOfLowPriorityGiveWay) {
  RecordedScene scene(without_pools(2));
  scene.cluster().deploy({"shop", "spare"}, {.requests = {{"cpu", 1000}}, .priority = -1}, 22);
  scene.play({1000}, 40s);
  // The simulated scheduler does not preempt, so only the what-if can show that the twin's does.
  EXPECT_EQ(modelled(scene.what_if({"minReplicas=6"}).at("total"), "unplaced_pod_seconds"), 0);
  EXPECT_GT(modelled(scene.what_if({"minReplicas=26"}).at("total"), "unplaced_pod_seconds"), 60);
}

// Among them are those of each kind of action, and those with pods and nodes half started or half stopped.
TEST(Fidelity, FromEverySecond) {
  RecordedScene scene(brisk(1, 2));
  const WallTime start = scene.cluster().now();
  scene.play({1000}, 5s);
  scene.play({3500}, 25s);
  scene.play({1000}, 80s);
  ASSERT_GE(scene.count(sim::Call::Grow), 1);
  ASSERT_GE(scene.count(sim::Call::Remove), 1);
  for (WallTime since = start + 1s; since < start + 100s; since += 1s) {
    SCOPED_TRACE(format_rfc3339(since));
    const Json total = Json::parse(scene.text({{format_rfc3339(since)}}, true)).at("total");
    EXPECT_EQ(modelled(total, "writes"), recorded(total, "writes"));
    for (const char* figure : {"replica_seconds", "node_hours"})
      EXPECT_NEAR(modelled(total, figure), recorded(total, figure), 0.02 * recorded(total, figure)) << figure;
  }
}

TEST(Fidelity, AtTheEdgeOfTheTolerance) {
  Scene::Setup setup = without_pools(4);
  setup.container.requests = {{"cpu", 20}};
  setup.spec.max_replicas = 5;
  RecordedScene scene(setup);
  scene.adapters = [seconds = 0](const Engine&, TickInput& input) mutable {
    if (++seconds < 10) return;
    int64_t place = 0;
    // 47m is 58% of 80m. Four times 11m would be 55%, and within tolerance.
    testing::edit_each_pod(input, [&](PodUsage& pod) {
      pod.cpu_millicores = pod.containers[0].cpu_millicores = std::array{11, 12, 12, 12, 0}.at(place++ % 5);
    });
  };
  scene.play({40}, 60s);
  const Json total = scene.what_if().at("total");
  ASSERT_EQ(recorded(total, "writes"), 1);
  EXPECT_EQ(modelled(total, "writes"), 1);
}

}  // namespace
}  // namespace tidewater::testing
