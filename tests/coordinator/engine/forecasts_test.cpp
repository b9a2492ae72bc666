// Forecasts as a floor under the count, and the nodes for their pods.
#include "common/lookup.h"
#include "tests/support/foresight.h"
#include "tests/support/pool_scene.h"

namespace tidewater::testing {
namespace {

using sim::Call;
using Sizes = std::vector<int64_t>;

ScalerSpec foreseeing() {
  ScalerSpec spec = half_busy();
  spec.forecast = true;
  return spec;
}

// Four pods on one full node, and a forecast of twelve in half an hour.
class Morning : public ::testing::Test {
 protected:
  Morning()
      : scene_({.options = {.settings = active_settings(), .timing = {.pod_start = 40s, .node_start = 3min}},
                .spec = foreseeing(),
                .replicas = 4}) {
    teach(scene_, rise_at(30min, 2000, 6000));
  }

  Duration elapsed() { return scene_.cluster().now() - start_; }
  void run_to(Duration time) { scene_.run_for(time - elapsed()); }
  int64_t ready_pods() {
    return std::ranges::count(scene_.cluster().api().all<Pod>(Kind::Pod), Truth::True, &Pod::ready);
  }
  void change_scaler(const std::function<void(Scaler&)>& change) {
    scene_.edit<Scaler>({Kind::WorkloadScaler, web()}, change);
  }
  const Memory& memory() { return scene_.replica(scene_.leader().value()).engine.memory(); }

  Scene scene_;
  WallTime start_ = scene_.cluster().now();
};

TEST_F(Morning, NodesComeBeforeThePodsAndThePodsBeforeTheLoad) {
  run_to(19min);
  EXPECT_EQ(scene_.count(Call::Grow), 0);
  ASSERT_TRUE(scene_.run_until([&] { return scene_.count(Call::Grow) > 0; }, 2min));
  EXPECT_EQ(scene_.code(pool_subject()), "ForecastPods");
  EXPECT_EQ(scene_.reason(pool_subject()).count, 8);
  ASSERT_TRUE(scene_.run_until([&] { return scene_.replicas() > 4; }, 6min));
  EXPECT_EQ(scene_.cluster().api().all<Node>(Kind::Node).size(), 3U);
  run_to(27min);
  EXPECT_EQ(ready_pods(), 12);
  EXPECT_EQ(scene_.code(), "Forecast");

  run_to(30min);
  scene_.load(6000);
  run_to(50min);
  EXPECT_EQ(scene_.numbers(Call::PutScale), (Sizes{8, 12})) << "it at most doubles in a step";
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{3});
  EXPECT_EQ(scene_.count(Call::Remove), 0);
}

TEST_F(Morning, StartTimesAreMeasured) {
  run_to(31min);
  const auto pod_start = memory().scalers.begin()->second.recommender.foresight.pod_start.usual;
  EXPECT_NEAR(pod_start.value() / 1s, 40, 2);
  EXPECT_NEAR(memory().pools.at("general").node_start.usual.value() / 1s, 180, 3);
  EXPECT_EQ(scene_.reason().metrics.at(0).forecast.value().horizon, *pod_start + 5min);
}

TEST_F(Morning, TheWarmUpOfThePodsThatItStartedIsNotLearntAsDemand) {
  ASSERT_TRUE(scene_.run_until([&] { return ready_pods() == 12; }, 28min));
  scene_.load(6000);
  scene_.run_for(90s);
  scene_.load(2000);
  run_to(36min);
  const Profile& profile = memory().scalers.begin()->second.recommender.foresight.metrics.at(0).forecast.profile;
  for (const Duration time : {20min, 25min})
    EXPECT_NEAR(demand_at(profile.at(bin_at(start_ + time)).value()), 2000, 100);
}

TEST_F(Morning, PodsThatCannotStartDoNotStopTheLearning) {
  sim::Link& link = scene_.replica(0).link;
  link.fate = [usual = link.fate](Call call) { return call == Call::Grow ? sim::Fate::Refused : usual(call); };
  run_to(26min);
  ASSERT_GT(scene_.replicas(), ready_pods() + 1);
  scene_.load(3000);
  run_to(29min);
  scene_.load(2000);
  run_to(31min);
  const Profile& profile = memory().scalers.begin()->second.recommender.foresight.metrics.at(0).forecast.profile;
  EXPECT_NEAR(demand_at(profile.at(bin_at(start_ + 27min)).value()), 3000, 100);
}

TEST_F(Morning, ARiseThatNeverComesIsGivenUpAndItsNodesGo) {
  run_to(80min);
  EXPECT_EQ(scene_.replicas(), 4);
  EXPECT_EQ(scene_.pool_size(), 1);
  EXPECT_EQ(scene_.count(Call::Grow), 1);
}

TEST_F(Morning, SurvivesARestartAFailoverAndANewTarget) {
  run_to(5min);
  scene_.crash(scene_.leader().value(), 2min);
  run_to(10min);
  scene_.crash(scene_.leader().value(), 1h);
  scene_.edit<Workload>({Kind::Deployment, web()}, [](Workload& workload) { workload.uid = "another"; });
  run_to(28min);
  EXPECT_EQ(ready_pods(), 12);
}

TEST_F(Morning, ANewTargetOrRequestTakesEffectAtOnce) {
  change_scaler([](Scaler& scaler) { scaler.spec.metrics[0].target = 75; });
  run_to(28min);
  EXPECT_EQ(scene_.replicas(), 8);
  for (const Pod* pod : scene_.cluster().api().all<Pod>(Kind::Pod)) {
    scene_.edit<Pod>(sim::pod_ref(pod->key), [](Pod& each) {
      PodShape shape = *each.shape;
      shape.containers[0].requests = shape.requests = {{"cpu", 400}};
      each.shape = shape;
    });
  }
  scene_.step();
  EXPECT_EQ(scene_.reason().forecast_floor(), 20);
}

TEST_F(Morning, NodesAreOrderedOnlyForPodsThatMayExist) {
  change_scaler([](Scaler& scaler) { scaler.spec.max_replicas = 8; });
  run_to(29min);
  EXPECT_EQ(scene_.code(), "TooManyReplicas");
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{2});
}

TEST_F(Morning, NorBeyondWhatItsRatePolicyAllows) {
  change_scaler(
      [](Scaler& scaler) { scaler.spec.behavior = Behavior{.up = {.policies = {{PolicyType::Pods, 1, 10min}}}}; });
  run_to(40min);
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{2});
}

TEST_F(Morning, NorWhileItsRatePolicyIsSpent) {
  change_scaler(
      [](Scaler& scaler) { scaler.spec.behavior = Behavior{.up = {.policies = {{PolicyType::Pods, 4, 30min}}}}; });
  run_to(40min);
  EXPECT_EQ(scene_.replicas(), 8);
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{2});
}

TEST_F(Morning, NorBeyondTheQuota) {
  scene_.cluster().add_quota({"shop", "pods"}, {{"pods", 7}});
  run_to(29min);
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{2});
}

TEST(Forecasts, OrderNothingForAScalerThatWillNotGrow) {
  const std::vector<std::function<void(Scaler&)>> changes{
      [](Scaler& scaler) { scaler.spec.mode = Mode::Observe; }, [](Scaler& scaler) { scaler.spec.forecast = false; },
      [](Scaler& scaler) { scaler.pin = Pin{.replicas = 4, .until = WallTime::max()}; },
      [](Scaler& scaler) { scaler.spec.behavior = Behavior{.up = {.select = PolicySelect::Disabled}}; },
      [](Scaler& scaler) { scaler.invalid = "spec.metrics: no"; }};
  for (const auto& change : changes) {
    Scene scene({.spec = foreseeing(), .replicas = 4});
    teach(scene, rise_at(15min, 2000, 6000));
    scene.step();
    scene.edit<Scaler>({Kind::WorkloadScaler, web()}, change);
    scene.run_for(14min);
    EXPECT_EQ(scene.count(Call::Grow) + scene.count(Call::PutScale), 0) << &change - changes.data();
  }
}

TEST(Forecasts, KeepANodeThatIsNeededWithinItsOwnStartTimeAndNoOther) {
  Scene scene({.spec = foreseeing(), .nodes = 4, .replicas = 4});
  teach(scene, rise_at(15min, 2000, 4000));
  scene.run_for(7min);
  EXPECT_EQ(scene.code(node_subject("node-2")), "NeededByForecast");
  scene.run_for(7min);
  EXPECT_EQ(scene.pool_size(), 2);
  EXPECT_EQ(scene.replicas(), 8);
  EXPECT_EQ(scene.count(Call::Grow), 0);
}

TEST(Forecasts, PendingPodsGetTheLastNodeOfAPoolBeforeForeseenOnes) {
  Scene scene({.spec = foreseeing(), .replicas = 4});
  scene.settings().nodes.pools[0].max = 2;
  teach(scene, rise_at(10min, 2000, 6000));
  const ObjectKey big = scene.cluster().deploy({"shop", "big"}, cpu_pod(3500), 1).pods.front();
  ASSERT_TRUE(scene.run_until([&] { return scene.count(Call::Grow) > 0; }, 1min));
  EXPECT_EQ(scene.code(pool_subject()), "PendingPods");
  scene.run_for(2min);
  EXPECT_NE(scene.cluster().api().find<Pod>(sim::pod_ref(big))->node, "");
}

TEST(Forecasts, WakeAWorkloadFromZeroOnAnExternalMetric) {
  const Metric requests{MetricSource::External, "requests", TargetType::AverageValue, 100'000};
  Scene scene({.spec = {.min_replicas = 0, .max_replicas = 9, .metrics = {requests}, .forecast = true}});
  scene.adapters = [](const Engine& engine, TickInput& input) {
    for (const auto& [query, heard] : engine.memory().metrics) input.metrics.push_back({query, "", 0});
  };
  teach(scene, rise_at(20min, 0, 280'000), requests);
  scene.run_for(16min);
  EXPECT_EQ(scene.numbers(Call::PutScale), (Sizes{0, 3}));
}

TEST(Forecasts, RaiseTheCountEvenWhileNoAgentIsHeard) {
  Scene scene({.spec = foreseeing(), .nodes = 2, .replicas = 4});
  teach(scene, rise_at(10min, 2000, 4000));
  for (const char* node : {"node-1", "node-2"}) scene.silence(node, 1h);
  scene.run_for(9min);
  EXPECT_EQ(scene.replicas(), 8);
  EXPECT_EQ(scene.code(), "AgentSilent");
}

TEST(Forecasts, SayThatTheyDoNothingWithoutAMetricOfDemand) {
  Scene scene({.spec = {.max_replicas = 9, .metrics = {{.name = "memory"}}, .forecast = true, .spare_replicas = 2}});
  scene.run_for(5s);
  ASSERT_EQ(scene.reason().warnings.size(), 2U);
  EXPECT_THAT(scene.reason().warnings[0].detail, ::testing::StartsWith("spec.forecast does nothing"));
  EXPECT_THAT(scene.reason().warnings[1].detail, ::testing::StartsWith("spec.spareReplicas does nothing"));
}

ScalerSpec random_spec(sim::Random& random) {
  ScalerSpec spec = foreseeing();
  spec.min_replicas = random.between(1, 4);
  spec.max_replicas = random.between(4, 16);
  spec.spare_replicas = random.chance(0.3) ? random.between(1, 3) : 0;
  const auto rules = [&random] {
    const PolicyType type = random.chance(0.5) ? PolicyType::Pods : PolicyType::Percent;
    return ScalingRules{.window = random.between(0, 3) * 20s,
                        .policies = {{type, type == PolicyType::Pods ? random.between(1, 6) : random.between(20, 100),
                                      random.between(1, 4) * 15s}}};
  };
  if (random.chance(0.7)) spec.behavior = Behavior{rules(), rules()};
  if (random.chance(0.2)) spec.proportional = Proportional{.linear = Linear{.nodes_per_replica = 0.5}};
  return spec;
}

void turn_forecasts_off(ClusterChanges& changes) {
  for (Object& object : changes.upserted) {
    if (auto* scaler = std::get_if<Scaler>(&object)) scaler->spec.forecast = false;
  }
}

// Each tick is also run from a checkpoint: as it is, and with no forecast. The scene's checker holds every write
// against the bounds, the windows and the rate policies.
TEST(Forecasts, NeverLowerACountOrBreakABoundAndReplayExactly) {
  int64_t raised = 0;
  for (uint64_t seed = 1; seed <= 12; ++seed) {
    SCOPED_TRACE(seed);
    sim::Random random(seed);
    const ScalerSpec spec = random_spec(random);
    const sim::Faults faults{.failed_call = 0.02, .crash = 0.001, .silent_agent = 0.002, .lagging_watch = 0.005};
    Scene scene(
        {.options = {.settings = active_settings(), .faults = faults, .seed = seed}, .spec = spec, .replicas = 4});
    std::vector<double> levels(kBinsPerDay);
    for (double& level : levels) level = static_cast<double>(random.between(100, 10'000));
    teach(scene, [&levels](Duration time) { return levels.at(time / kBin); });

    scene.step_engine = [&](size_t, Engine& engine, const TickInput& input) {
      Checkpoint state = engine.checkpoint();
      Engine restored(state);
      TickInput plain_input = input;
      turn_forecasts_off(state.cluster);
      turn_forecasts_off(plain_input.cluster);
      Engine plain(state);
      plain.step(plain_input);
      TickOutput output = engine.step(input);
      EXPECT_TRUE(restored.step(input) == output && restored.memory() == engine.memory()) << input.tick;

      const auto count_in = [](const Engine& each) {
        const Standing* standing = lookup(each.memory().standings, {SubjectKind::Workload, web()});
        return standing ? standing->verdict.to : 0;
      };
      EXPECT_GE(count_in(engine), count_in(plain)) << input.tick;
      EXPECT_LE(count_in(engine), spec.max_replicas) << input.tick;
      raised += count_in(engine) > count_in(plain) ? 1 : 0;
      return output;
    };
    for (int64_t stretch = 0; stretch < 14 && !::testing::Test::HasFailure(); ++stretch) {
      scene.load(random.between(100, 8000));
      scene.run_for(random.between(10, 120) * 1s);
    }
  }
  EXPECT_GT(raised, 500);
}

}  // namespace
}  // namespace tidewater::testing
