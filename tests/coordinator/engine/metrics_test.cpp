#include <gmock/gmock.h>

#include "tests/support/edit_usage.h"
#include "tests/support/scene.h"

namespace tidewater::testing {
namespace {

Metric queue_per_pod(int64_t messages, TargetType type = TargetType::AverageValue) {
  return {.source = MetricSource::External, .name = "queue", .target_type = type, .target = 1000 * messages};
}

// A scene whose adapter answers each query at once, with one value or one error.
class QueueScene : public Scene {
 public:
  QueueScene(const ScalerSpec& spec, int64_t replicas, int64_t messages)
      : Scene({.options = {.settings = {.mode = Mode::Active}}, .spec = spec, .nodes = 5, .replicas = replicas}),
        queued(messages) {
    adapters = [this](const Engine& engine, TickInput& input) {
      for (const auto& [query, heard] : engine.memory().metrics) {
        if (answering) input.metrics.push_back({query, error, 1000 * queued});
      }
    };
  }

  int64_t queued;
  std::string error;
  bool answering = true;
};

Container limited(int64_t millicores) { return {"app", {{"cpu", millicores}}, {{"cpu", millicores}}}; }

TEST(Metrics, SurgePodsDoNotRaiseTheCount) {
  const Metric memory{.name = "memory", .target = 80};
  Scene scene({.spec = {.max_replicas = 20, .metrics = {memory}},
               .nodes = 3,
               .replicas = 10,
               .container = {"app", {{"memory", 100 << 20}}}});
  scene.adapters = [](const Engine&, TickInput& input) {
    for (Object& object : input.cluster.upserted) {
      if (auto* workload = std::get_if<Workload>(&object)) workload->replicas = 8;  // The other two are the surge.
    }
    testing::edit_each_pod(input, [&](PodUsage& pod) {
      pod.containers[0].working_set_kib = input.tick % 15 == 1 ? std::optional(66 << 10) : std::nullopt;
    });
  };
  scene.run_for(70s);
  EXPECT_EQ(scene.reason().metrics.at(0).value, 66) << "the working sets are carried between their samples";
  EXPECT_EQ(scene.reason().metrics.at(0).replicas, 8);
  EXPECT_EQ(scene.count(sim::Call::PutEvents), 0);
}

TEST(Metrics, WarmUpIgnoresAStartingPodsCpuButNotTheOthers) {
  for (const bool warm_up : {true, false}) {
    Scene scene({.spec = {.max_replicas = 30, .metrics = {{.target = 60}}, .warm_up = warm_up ? 120s : 0s},
                 .replicas = 4,
                 .container = {"app", {{"cpu", 200}}}});
    scene.load(480);
    scene.edit<Pod>({Kind::Pod, {"shop", "web-4"}},
                    [&](Pod& pod) { pod.started = pod.ready_changed = scene.cluster().now() - 60s; });
    scene.adapters = [](const Engine&, TickInput& input) {
      input.usage[0].pods.edit([&](std::vector<PodUsage>& pods) { pods[3].containers[0].cpu_millicores = 1000; });
    };
    scene.run_for(10s);
    EXPECT_EQ(scene.replicas(), warm_up ? 4 : 8);
    if (!warm_up) continue;
    scene.load(1600);
    scene.run_for(5s);
    EXPECT_GT(scene.replicas(), 4);
  }
}

TEST(Metrics, PodsAtTheirLimitAreReportedAndSoIsATargetThatTheyCannotExceed) {
  Scene scene({.spec = {.max_replicas = 60, .metrics = {{.target = 92}}},
               .nodes = 6,
               .replicas = 10,
               .container = limited(500)});
  scene.load(15'000);
  scene.run_for(1min);
  EXPECT_EQ(scene.replicas(), 10);
  EXPECT_EQ(scene.reason().warnings, (std::vector<Warning>{{Code::Saturated}, {Code::UnreachableTarget}}));
  EXPECT_TRUE(scene.condition("Saturated").status);
}

TEST(Metrics, ThrottlingOpensTheBurstGateAndCanShortenTheClimb) {
  for (const bool opted_in : {false, true}) {
    Scene scene({.spec = {.max_replicas = 60, .metrics = {{.target = 80}}, .scale_on_throttling = opted_in},
                 .nodes = 8,
                 .replicas = 10,
                 .container = limited(500)});
    scene.load(4000);
    scene.run_for(1min);
    scene.load(15'000);
    scene.run_for(2s);
    EXPECT_EQ(scene.replicas(), opted_in ? 20 : 13) << "100% is under 1.3 times the target";
    scene.run_for(3min);
    // Each round finds a quarter more, but for the third, which meets the limit of doubling in a sync period.
    EXPECT_EQ(scene.numbers(sim::Call::PutScale),
              (opted_in ? std::vector<int64_t>{20, 40} : std::vector<int64_t>{13, 17, 20, 25, 32, 36}));
  }
}

TEST(Metrics, ASlowAdapterDelaysOnlyItsOwnScalerWhichSaysWhy) {
  QueueScene scene({.max_replicas = 10, .metrics = {queue_per_pod(20)}}, 2, 0);
  scene.answering = false;
  const ObjectKey other{"shop", "other"};
  scene.cluster().add_app(other, {"app", {{"cpu", 1000}}}, 1);
  scene.cluster().add_scaler(other, half_busy());
  scene.cluster().set_demand(other, 1900);
  scene.run_for(2s);
  EXPECT_EQ(scene.numbers(sim::Call::PutScale), std::vector<int64_t>{4});
  scene.run_for(10min);
  EXPECT_EQ(scene.replicas(), 2);
  EXPECT_THAT(scene.condition("ScalingActive").message,
              ::testing::HasSubstr("queue cannot be computed: its adapter has not answered"));
}

TEST(Metrics, AnEmptyQueueScalesToZeroAndBackUnderAnyPolicy) {
  QueueScene scene({.min_replicas = 0,
                    .max_replicas = 10,
                    .metrics = {queue_per_pod(20)},
                    .behavior = Behavior{.up = {.policies = {{PolicyType::Percent, 100, 15s}}}}},
                   2, 0);
  scene.run_for(6min);
  EXPECT_EQ(scene.replicas(), 0);
  scene.crash(0, 1h);
  scene.run_for(1min);
  scene.queued = 50;
  scene.run_for(1min);
  EXPECT_EQ(scene.numbers(sim::Call::PutScale), (std::vector<int64_t>{0, 1, 2, 3}));

  scene.error = "the adapter is down";
  scene.queued = 0;
  scene.run_for(10min);
  EXPECT_EQ(scene.replicas(), 3) << "a failed metric is not an empty queue";
}

TEST(Metrics, AZeroThatAPersonSetStays) {
  QueueScene scene({.min_replicas = 0, .max_replicas = 10, .metrics = {queue_per_pod(20)}}, 3, 60);
  scene.run_for(1min);
  scene.cluster().set_replicas({Kind::Deployment, web()}, 0);
  scene.run_for(1min);
  scene.crash(0, 1h);
  scene.crash(1, 1s);
  scene.replica(1).engine = {};
  scene.run_for(1min);
  EXPECT_EQ(scene.code(), "ScalingDisabled");
  scene.cluster().set_replicas({Kind::Deployment, web()}, 1);
  scene.run_for(1min);
  EXPECT_EQ(scene.replicas(), 3);
}

TEST(Metrics, OverloadedPodsThatTurnUnreadyDoNotShrinkTheWorkload) {
  QueueScene scene({.max_replicas = 6, .metrics = {queue_per_pod(100, TargetType::Value)}}, 6, 300);
  for (const Pod* pod : scene.cluster().pods_of(scene.cluster().apps().at(web()))) {
    scene.edit<Pod>({Kind::Pod, pod->key}, [](Pod& each) { each.ready = Truth::False; });
    scene.run_for(6min);
  }
  EXPECT_EQ(scene.count(sim::Call::PutScale), 0);
}

TEST(Metrics, OneBrokenMetricAllowsGrowthAndBlocksShrinking) {
  QueueScene scene({.max_replicas = 20, .metrics = {queue_per_pod(20), {.target = 50}}}, 9, 0);
  scene.error = "HTTP 500";
  scene.load(7000);
  scene.run_for(1min);
  EXPECT_EQ(scene.replicas(), 14);
  scene.load(1500);
  scene.run_for(20min);
  EXPECT_EQ(scene.replicas(), 14);
  EXPECT_EQ(scene.condition("ScalingActive").reason, "FailedGetExternalMetric");
  EXPECT_THAT(scene.condition("ScalingActive").message, ::testing::HasSubstr("queue"));
  EXPECT_EQ(scene.events(), (std::vector<std::string>{"FailedGetExternalMetric", "SuccessfulRescale"}));
}

TEST(Metrics, PodsOnANodeWithNoAgentTakeTheirUsageFromTheMetricsApi) {
  Scene scene({.replicas = 4});
  scene.silence("node-1", 24h);
  scene.adapters = [&scene](const Engine& engine, TickInput& input) {
    if (engine.memory().metrics.empty() || input.tick % 15 != 0) return;
    EXPECT_EQ(engine.memory().metrics.begin()->first, (MetricQuery{.ns = "shop", .pod_selector = "app=web"}));
    const auto pods = scene.cluster().pods_of(scene.cluster().apps().at(web()));
    for (const Pod* pod : pods)
      input.pod_metrics.push_back({pod->key, input.wall, 15s, {{"app", {{"cpu", 3000 / std::ssize(pods)}}}}});
  };
  scene.run_for(1min);
  EXPECT_EQ(scene.replicas(), 6);
}

TEST(Metrics, WarmingPodsCountOnTheWayDown) {
  Scene scene({.spec = {.max_replicas = 30,
                        .metrics = {{.target = 60}},
                        .behavior = Behavior{.down = {.window = 30s}},
                        .warm_up = 120s},
               .nodes = 3,
               .replicas = 4});
  scene.load(4800);
  scene.run_for(20s);
  scene.load(4000);
  scene.run_for(10min);
  EXPECT_EQ(scene.numbers(sim::Call::PutScale), (std::vector<int64_t>{8, 7}));
}

TEST(Metrics, AFailureNowAndThenDoesNotRestartTheScaleUpWindow) {
  QueueScene scene({.max_replicas = 20,
                    .metrics = {queue_per_pod(20), {.target = 50}},
                    .behavior = Behavior{.up = {.window = 300s}}},
                   9, 300);
  scene.load(1500);
  for (int round = 0; round < 2; ++round) {
    scene.run_for(4min);
    scene.error = "HTTP 500";
    scene.run_for(15s);
    scene.error.clear();
  }
  EXPECT_GT(scene.replicas(), 9);
}

TEST(Metrics, OneHighSampleAndALateAgentAreNoBurst) {
  Scene scene({.replicas = 3});
  scene.run_for(1min);
  scene.load(3000);
  scene.step();
  scene.load(1500);
  scene.silence("node-1", 1s);
  scene.run_for(2min);
  EXPECT_EQ(scene.replicas(), 3);
}

TEST(Metrics, AToolThatKeepsWakingAnIdleWorkloadIsNamed) {
  QueueScene scene({.min_replicas = 0,
                    .max_replicas = 10,
                    .metrics = {queue_per_pod(20)},
                    .behavior = Behavior{.down = {.window = 0s}}},
                   3, 0);
  for (int round = 0; round < 3; ++round) {
    scene.run_for(1min);
    scene.cluster().set_replicas({Kind::Deployment, web()}, 3, "argocd-controller");
  }
  scene.run_for(1min);
  EXPECT_EQ(scene.code(), "OtherWriter");
  EXPECT_EQ(scene.replicas(), 3);
}

TEST(Metrics, ARefusedStatusIsRetriedSlowlyAndRepeatsNoEvent) {
  QueueScene scene({.max_replicas = 10, .metrics = {queue_per_pod(20)}}, 3, 0);
  scene.error = "HTTP 500";
  int attempts = 0;
  scene.replica(0).link.fate = [&](sim::Call call) {
    attempts += call == sim::Call::PutReport ? 1 : 0;
    return call == sim::Call::PutReport ? sim::Fate::Refused : sim::Fate::Answered;
  };
  scene.run_for(10min);
  EXPECT_EQ(attempts, 14);
  EXPECT_EQ(scene.events().size(), 1U);
}

TEST(Metrics, ARestartedContainerIsMissingAndNotIdle) {
  Scene scene({.replicas = 4});
  scene.load(400);
  scene.adapters = [](const Engine&, TickInput& input) {
    input.usage[0].pods.edit([&](std::vector<PodUsage>& pods) { pods[0].containers[0].id = 999; });
  };
  scene.run_for(1min);
  EXPECT_EQ(scene.reason().metrics.at(0).missing_pods, 1);
  EXPECT_EQ(scene.reason().metrics.at(0).replicas, 3);
}

}  // namespace
}  // namespace tidewater::testing
