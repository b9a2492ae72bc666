// A scaler's spare replicas and a pool's headroom.
#include "tests/support/pool_scene.h"

namespace tidewater::testing {
namespace {

using sim::Call;
using ::testing::HasSubstr;
using Sizes = std::vector<int64_t>;

Headroom free_cores(int64_t cores) { return {{{"cpu", 1000 * cores}}}; }

Scene::Setup with_spares(int64_t spare, int64_t replicas) {
  Scene::Setup setup{.nodes = 8, .replicas = replicas};
  setup.options.settings.nodes.pools.clear();
  setup.spec.spare_replicas = spare;
  return setup;
}

TEST(SpareReplicas, AreAddedOnceKeptThroughAStepAndGivenBack) {
  Scene scene(with_spares(2, 4));
  scene.run_for(20min);
  scene.load(4000);
  scene.run_for(20min);
  scene.load(1000);
  scene.run_for(20min);
  EXPECT_THAT(scene.numbers(Call::PutScale), ::testing::AllOf(::testing::Contains(6), ::testing::Contains(10)));
  EXPECT_EQ(std::ranges::max(scene.numbers(Call::PutScale)), 10);
  EXPECT_EQ(scene.replicas(), 4);
  EXPECT_THAT(explain(scene.reason()), HasSubstr("2 spare"));
  scene.edit<Scaler>({Kind::WorkloadScaler, web()}, [](Scaler& scaler) { scaler.spec.spare_replicas = 0; });
  scene.run_for(6min);
  EXPECT_EQ(scene.replicas(), 2);
}

TEST(SpareReplicas, ComeToRestUnderAnySteadyLoad) {
  sim::Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t spare = random.between(1, 12);
    const int64_t millicores = random.between(1, 7000);
    Scene scene(with_spares(spare, random.between(1, 30)));
    scene.settings().replicas.downscale_stabilization = 20s;
    scene.load(millicores);
    scene.run_for(3min);
    const int64_t writes = scene.count(Call::PutScale);
    scene.run_for(3min);
    EXPECT_EQ(scene.count(Call::PutScale), writes) << spare << " spare under " << millicores;
    const double needed = static_cast<double>(millicores) / 500;
    EXPECT_NEAR(static_cast<double>(scene.replicas() - spare), needed, std::max(1.0, 0.12 * needed));
  }
}

TEST(SpareReplicas, StayWithinTheMaximum) {
  Scene scene(with_spares(INT32_MAX, 4));
  scene.run_for(3min);
  EXPECT_EQ(scene.replicas(), 30);
  EXPECT_EQ(scene.code(), "TooManyReplicas");
}

TEST(Headroom, IsKeptFreeAsPodsArriveAndGivenBackWhenTheSettingGoes) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.pool().headroom = free_cores(4);
  ASSERT_TRUE(scene.await(Call::Grow));
  EXPECT_EQ(scene.why(pool_subject()), "it lacks headroom: it has 0 cpu free, and is to keep 4");
  scene.run_for(5min);
  EXPECT_EQ(scene.deeds(), "grow asg to 2");
  EXPECT_EQ(scene.why(node_subject("node-2")), "without it, pool general could have only 0 cpu free, and is to keep 4");

  scene.launch("burst", cpu_pod(1000), 4);
  scene.step();
  EXPECT_EQ(scene.pending_pods(), 0);
  scene.run_for(5min);
  EXPECT_EQ(scene.deeds(), "grow asg to 2, grow asg to 3");

  scene.pool().headroom.reset();
  scene.run_for(2min);
  EXPECT_EQ(scene.deeds(), "grow asg to 2, grow asg to 3, remove node-3");
}

TEST(Headroom, ComesInTheSameOrderAsTheNodesForPendingPods) {
  PoolScene scene;
  scene.add_nodes(2);
  scene.pool().headroom = free_cores(4);
  scene.launch("burst", cpu_pod(2000), 6);
  scene.run_for(5min);
  EXPECT_EQ(scene.deeds(), "grow asg to 5");
}

TEST(Headroom, AsAShareFollowsThePoolsSizeDownToNothing) {
  PoolScene scene;
  scene.pool().min = 0;
  scene.pool().node_template = four_cores();
  scene.pool().headroom = {.share = 0.25};
  scene.run_for(1min);
  EXPECT_EQ(scene.pool_size(), 0);
  scene.launch("api", cpu_pod(2000), 12);
  scene.run_for(5min);
  EXPECT_EQ(scene.deeds(), "grow asg to 8");
  scene.resize("api", 0);
  scene.run_for(5min);
  EXPECT_EQ(scene.pool_size(), 0);
}

TEST(Headroom, CountsWhatDaemonSetsTakeButNotExpendablePods) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.cluster().add_daemon_set({"kube-system", "logs"}, cpu_pod(1000));
  PodShape filler = cpu_pod(500);
  filler.priority = -100;
  scene.launch("filler", filler, 100);
  scene.pool().headroom = free_cores(8);
  scene.run_for(5min);
  EXPECT_EQ(scene.deeds(), "grow asg to 4");
}

TEST(Headroom, SaysWhyItCannotBeKeptAndOrdersNothingThatWouldNotHelp) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.pool().headroom = {{{"example.com/fpga", 1}}};
  scene.run_for(1min);
  EXPECT_EQ(scene.code(pool_subject()), "HeadroomShort");
  EXPECT_THAT(scene.why(pool_subject()), HasSubstr("but it has no example.com/fpga to spare on a new node"));
  EXPECT_EQ(scene.deeds(), "");
  scene.pool().headroom = free_cores(1000);
  scene.run_for(2min);
  EXPECT_EQ(scene.deeds(), "grow asg to 10");
  EXPECT_THAT(scene.why(pool_subject()), HasSubstr("but it is at its maximum of 10"));
}

TEST(Headroom, InAResourceThatCannotBeHadNeitherKeepsNodesNorStopsTheRest) {
  PoolScene scene;
  scene.add_nodes(6);
  scene.pool().headroom = {{{"cpu", 4000}, {"example.com/fpga", 1}}};
  scene.run_for(3min);
  EXPECT_EQ(scene.pool_size(), 2);
  scene.launch("api", cpu_pod(3000));
  scene.run_for(1min);
  EXPECT_EQ(scene.pool_size(), 3);
}

TEST(Headroom, AShareIsOfWhatDaemonSetsLeave) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.cluster().add_daemon_set({"kube-system", "logs"}, cpu_pod(1190));
  scene.pool().headroom = {.share = 0.7};
  scene.run_for(3min);
  EXPECT_EQ(scene.deeds(), "grow asg to 4");
}

TEST(Headroom, IsNotMetByScrapsThatHoldNoPod) {
  PoolScene scene;
  scene.cluster().add_group("asg", four_cores(), 5);
  scene.launch("api", cpu_pod(1500), 10);
  scene.pool().headroom = free_cores(4);
  scene.run_for(3min);
  EXPECT_EQ(scene.deeds(), "grow asg to 6");
}

TEST(Headroom, DoesNotComeAndGoWithSmallPodsThatMoveTheMean) {
  PoolScene scene;
  scene.cluster().add_group("asg", four_cores(), 5);
  scene.launch("api", cpu_pod(1020), 15);
  scene.pool().headroom = free_cores(4);
  scene.run_for(3min);
  ASSERT_EQ(scene.deeds(), "grow asg to 6");
  std::vector<std::string> busy_nodes(4, "node-1");
  scene.place("job", cpu_pod(10), busy_nodes);
  scene.run_for(10min);
  scene.resize("job", 0);
  scene.run_for(10min);
  EXPECT_EQ(scene.deeds(), "grow asg to 6");
}

TEST(Headroom, CountsThePodsOfACordonedNodeThatIsDrained) {
  PoolScene scene;
  scene.add_nodes(4);
  scene.place("small", cpu_pod(1950), {"node-2"});
  scene.edit_node("node-2", [](Node& node) { node.cordoned = true; });
  scene.pool().headroom = free_cores(4);
  scene.run_for(10min);
  EXPECT_EQ(scene.count(Call::Grow), 0) << scene.deeds();
  EXPECT_EQ(scene.pool_size(), 3);
}

TEST(Headroom, OrdersNothingForAPodThatTheSchedulerRefusesAlthoughItSeemsToFit) {
  PoolScene scene;
  scene.add_nodes(2);
  scene.pool().headroom = free_cores(4);
  PodShape shape = cpu_pod(3000);
  shape.scheduler = "fussy";
  scene.edit<Pod>(sim::pod_ref(scene.launch("stuck", shape)), [](Pod& pod) { pod.unschedulable = true; });
  scene.run_for(10min);
  EXPECT_EQ(scene.deeds(), "");
}

TEST(Headroom, DoesNotKeepACordonedNode) {
  PoolScene scene;
  scene.add_nodes(2);
  scene.place("small", cpu_pod(100), {"node-2"});
  scene.edit_node("node-2", [](Node& node) { node.cordoned = true; });
  scene.pool().max = 2;
  scene.pool().headroom = free_cores(4);
  scene.run_for(3min);
  EXPECT_EQ(scene.deeds(), "evict small, remove node-2, grow asg to 2");
}

TEST(Headroom, StopsAtOneOrderIfTheTemplatePromisesWhatNodesLack) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.pool().node_template = four_cores();
  scene.pool().node_template->allocatable["example.com/fpga"] = 1;
  scene.pool().headroom = {{{"example.com/fpga", 1}}};
  scene.run_for(25min);
  EXPECT_EQ(scene.count(Call::Grow), 1);
}

TEST(Headroom, CallsOffARemovalInPlaceOfOrdering) {
  PoolScene scene;
  scene.add_nodes(2);
  scene.tuning().node_delete_delay_after_taint = 30s;
  ASSERT_TRUE(scene.await_phase("node-2", RemovalPhase::Tainted));
  scene.pool().headroom = free_cores(4);
  scene.run_for(3min);
  EXPECT_EQ(scene.deeds(), "");
  EXPECT_TRUE(scene.in_service("node-2"));
}

TEST(Headroom, IsNoHomeForTheDrainOfAnotherPool) {
  PoolScene scene;
  scene.add_nodes(2);
  scene.pool().headroom = free_cores(4);
  scene.add_pool("other", four_cores(), 1);
  scene.place("small", cpu_pod(1500), {"node-3"});
  scene.run_for(5min);
  EXPECT_EQ(scene.deeds(), "");
  EXPECT_THAT(scene.why(node_subject("node-3")), HasSubstr("without it, pool general could have only"));
}

TEST(Headroom, GivesWayToAPinAndWritesNothingInObserveMode) {
  PoolScene scene;
  scene.add_nodes(3);
  scene.pool().headroom = free_cores(20);
  scene.pool().mode = Mode::Observe;
  scene.run_for(1min);
  EXPECT_EQ(scene.code(pool_subject()), "Headroom");
  EXPECT_EQ(scene.deeds(), "");
  scene.edit_state("general", [](PoolState& state) { state.pin = Pin{.replicas = 1, .until = WallTime::max()}; });
  scene.step();
  scene.pool().mode = Mode::Active;
  scene.run_for(3min);
  EXPECT_EQ(scene.pool_size(), 1);
}

TEST(Headroom, NeverCausesACycleOfAddingAndRemoving) {
  for (uint64_t seed = 1; seed <= 30; ++seed) {
    SCOPED_TRACE(seed);
    sim::Random random(seed);
    PoolScene scene(kQuickTiming, 1);
    scene.add_nodes(random.between(1, 8));
    scene.pool().max = 60;
    scene.pool().node_template = four_cores();
    scene.add_pool("other", with_cores(random.between(2, 8)), random.between(0, 3));
    for (PoolSettings& pool : scene.tuning().pools) {
      const Resources amounts{{"cpu", random.between(1, 9000)}, {"memory", random.between(1, 30) << 30}};
      pool.headroom =
          random.chance(0.5) ? Headroom{amounts} : Headroom{.share = 0.05 * static_cast<double>(random.between(1, 10))};
    }
    if (random.chance(0.5)) scene.pool("other").headroom.reset();
    for (int app = 0; app < 4; ++app) {
      const Resources requests{{"cpu", random.between(100, 1900)}, {"memory", random.between(1, 6) << 30}};
      scene.launch(fmt::format("app{}", app), {.requests = requests}, random.between(3, 6));
    }
    scene.run_for(2min);
    scene.resize("app0", 1);
    scene.resize("app1", 1);
    scene.run_for(15min);
    const std::string deeds = scene.deeds();
    scene.run_for(10min);
    EXPECT_EQ(scene.deeds(), deeds);
    EXPECT_EQ(scene.code(pool_subject()), "Steady");
  }
}

}  // namespace
}  // namespace tidewater::testing
