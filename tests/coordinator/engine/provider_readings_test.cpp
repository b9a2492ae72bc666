// What the engine makes of the ways in which clouds differ.
#include "tests/support/pool_scene.h"

namespace tidewater::testing {
namespace {

using sim::Call;
using ::testing::HasSubstr;

void rewrite_readings(PoolScene& scene, const std::function<void(Group&)>& change) {
  scene.adapters = [change](const Engine&, TickInput& input) {
    for (PoolReading& reading : input.pools) {
      if (reading.group) change(*reading.group);
    }
  };
}

TEST(LaunchFailure, WithNoTimeStandsForAllUnfilledSlotsAndNamesItsCause) {
  PoolScene scene;
  scene.add_nodes(1).supply = sim::Supply::StockOut;
  rewrite_readings(scene, [](Group& group) {
    if (group.unfilled_slots() > 0) group.launch_failure = {{}, "CPUS", GrowthFault::Quota};
  });
  scene.launch("job", cpu_pod(3000), 2);
  scene.run_for(30s);
  EXPECT_EQ(scene.deeds(), "grow asg to 3, shrink asg to 1");
  EXPECT_EQ(scene.state().setback.value().fault, GrowthFault::Quota);
  EXPECT_THAT(scene.why(pool_subject()), HasSubstr("over quota: CPUS"));
}

TEST(LaunchFailure, IsNotReadIntoAnErrorOfAMachineThatIsANode) {
  PoolScene scene;
  scene.add_nodes(1);
  rewrite_readings(scene, [](Group& group) { group.members.front().error = "an extension failed"; });
  scene.launch("job", cpu_pod(3000));
  scene.run_for(1min);
  EXPECT_EQ(scene.deeds(), "grow asg to 2");
  EXPECT_FALSE(scene.state().setback);
}

TEST(ProtectedMachine, IsNotDrained) {
  PoolScene scene;
  scene.add_nodes(3);
  rewrite_readings(scene, [](Group& group) { group.members.at(1).protection = "it is on standby"; });
  scene.run_for(2min);
  EXPECT_EQ(scene.deeds(), "remove node-3");
  EXPECT_EQ(scene.why(node_subject("node-2")), "its machine cannot be removed now: it is on standby");
}

TEST(ProvidersTemplate, GainsWhatAYoungNodeShows) {
  PoolScene scene;
  NodeTemplate shape = four_cores();
  shape.labels = {{"team", "blue"}};
  scene.pool().min = 0;
  scene.pool().node_template.reset();
  scene.cluster().add_group("asg", shape, 0);
  rewrite_readings(scene, [](Group& group) { group.node_template = four_cores(); });
  scene.launch("first", cpu_pod(3000));
  scene.run_for(20s);
  scene.launch("second", {.requests = {{"cpu", 3000}}, .node_selector = shape.labels});
  scene.run_for(5s);
  EXPECT_EQ(scene.deeds(), "grow asg to 1, grow asg to 2");
}

TEST(LaunchFailure, OfSomeSlotsLeavesTheOthers) {
  PoolScene scene;
  scene.add_nodes(1).supply = sim::Supply::StockOut;
  rewrite_readings(scene, [](Group& group) {
    group.launch_failure.reset();
    if (group.target == 4) group.launch_failure = {.message = "CPUS", .slots = 1};
  });
  scene.launch("job", cpu_pod(3000), 3);
  scene.run_for(30s);
  EXPECT_EQ(scene.deeds(), "grow asg to 4, shrink asg to 3");
}

TEST(LaunchFailure, WithinTheMinimumDoesNotStopLaterGrowth) {
  PoolScene scene;
  scene.tuning().backoff = {20s, 20s, 3h};
  scene.tuning().max_node_provision_time = 1min;
  scene.pool().min = 2;
  scene.add_nodes(1).supply = sim::Supply::Nothing;
  scene.cluster().set_target("asg", 2);
  scene.run_for(2min);
  scene.launch("job", cpu_pod(3000));
  scene.run_for(50s);
  EXPECT_EQ(scene.deeds(), "grow asg to 3, shrink asg to 2");  // The new slot takes the failed one's place.
}

TEST(FailedOrder, IsKeptWhileANewNodeOfNoPoolCouldBeItsMachine) {
  for (const bool is_slot : {false, true}) {
    PoolScene scene;
    scene.tuning().max_node_provision_time = 40s;
    scene.add_nodes(1).supply = is_slot ? sim::Supply::Nothing : sim::Supply::Unregistered;
    rewrite_readings(scene, [](Group& group) { group.slots_may_run = true; });
    scene.launch("job", cpu_pod(3000));
    scene.run_for(10s);
    scene.cluster().api().put(
        Node{.name = "odd", .provider_id = is_slot ? "aws:///a/i-9" : "k3s://odd", .created = scene.now()});
    scene.run_for(12min);
    EXPECT_EQ(scene.deeds(), "grow asg to 2") << is_slot;
    EXPECT_THAT(scene.why(pool_subject()), HasSubstr(" odd,"));
  }
}

TEST(LostOrder, LendsItsTokenToTheNextWhichGetsItsOwnTimeToShow) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.replica(0).link.fate = [&scene](Call call) {
    return call == Call::Grow && scene.decided<GrowPool>().size() < 3 ? sim::Fate::RequestLost : sim::Fate::Answered;
  };
  scene.launch("job", cpu_pod(3000));
  scene.run_for(3min);
  scene.launch("later", cpu_pod(3000));
  scene.run_for(10s);
  std::vector<Intent> orders;
  for (const Decision& made : scene.decided<GrowPool>())
    orders.push_back(std::get<GrowPool>(*made.verdict.operation).intent);
  ASSERT_EQ(orders.size(), 4U);
  EXPECT_EQ(orders[2].token, orders[0].token);
  EXPECT_GE(orders[2].time - orders[1].time, 1min);
  EXPECT_NE(orders[3].token, orders[0].token);
}

TEST(StaleListing, DoesNotTurnGrowthIntoACut) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.edit_state("general", [&](PoolState& state) { state.orders = {{scene.now(), 7, 8}}; });
  scene.launch("job", cpu_pod(3000));
  scene.run_for(80s);
  EXPECT_EQ(scene.deeds(), "");
  EXPECT_TRUE(scene.await(Call::Grow));
}

TEST(DeniedOrder, BacksThePoolOffAndSaysWhy) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.at_next(Call::Grow, [] { return sim::Fate::Denied; });
  scene.launch("job", cpu_pod(3000));
  scene.run_for(1min);
  EXPECT_EQ(scene.deeds(), "");
  EXPECT_EQ(scene.state().setback.value().fault, GrowthFault::Denied);
}

TEST(Discovery, ThatHasYetToAnswerLeavesARemovalAsItIs) {
  PoolScene scene;
  scene.add_nodes(2);
  ASSERT_TRUE(scene.await_phase("node-2", RemovalPhase::Tainted));
  const std::vector<PoolSettings> pools = std::exchange(scene.tuning().pools, {});
  scene.tuning().discovering = true;
  scene.run_for(20s);
  EXPECT_FALSE(scene.in_service("node-2"));
  scene.tuning().pools = pools;
  scene.run_for(20s);
  EXPECT_EQ(scene.deeds(), "");
  scene.tuning().discovering = false;
  scene.run_for(20s);
  EXPECT_EQ(scene.deeds(), "remove node-2");
}

TEST(OverlappingPools, AreBothLeftAlone) {
  PoolScene scene;
  scene.add_nodes(2);
  scene.tuning().pools.push_back({{"twin", "clusterapi", "asg"}, 0, 20, Mode::Active});
  scene.launch("job", cpu_pod(3000), 2);
  scene.run_for(2min);
  EXPECT_EQ(scene.deeds(), "");
  EXPECT_THAT(scene.why(pool_subject()), HasSubstr("node node-1 is also in pool twin"));
  EXPECT_THAT(scene.why({SubjectKind::Pool, {"", "twin"}}), HasSubstr("is also in pool general"));
}

TEST(RivalAutoscaler, IsRecognisedByAGroupsUrlOrInAnotherCase) {
  for (const char* group : {"https://compute.test/zones/a/instanceGroups/asg", "ASG", "other"}) {
    PoolScene scene;
    scene.add_nodes(1);
    scene.bind("rival", {.rival = Rival{.kind = RivalKind::ClusterAutoscaler, .groups = {group}}}, "node-1");
    scene.run_for(5s);
    EXPECT_EQ(scene.code(pool_subject()), std::string_view(group) == "other" ? "Steady" : "OtherAutoscaler");
  }
}

TEST(ProviderReadings, AMachineThatIsListedTwiceCountsOnce) {
  PoolScene scene;
  scene.add_nodes(2);
  scene.adapters = [](const Engine&, TickInput& input) {
    for (PoolReading& reading : input.pools) reading.group->members.push_back(reading.group->members.back());
  };
  scene.run_for(1min);
  EXPECT_EQ(scene.deeds(), "remove node-2");
}

}  // namespace
}  // namespace tidewater::testing
