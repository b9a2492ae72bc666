// When nodes are ordered for pods that are only just being made.
#include "tests/support/pool_scene.h"

namespace tidewater::testing {
namespace {

using sim::Call;
using Sizes = std::vector<int64_t>;

// Two full nodes. The spike calls for 16 pods, and so for two more nodes.
class Spike : public ::testing::Test {
 protected:
  Spike() {
    scene_.after_tick = [this](size_t, const TickOutput& output) {
      for (const Action& action : output.actions)
        first_sent_.try_emplace(name_of(action.operation), scene_.cluster().now());
    };
  }

  void strike() {
    scene_.run_for(1min);
    scene_.load(8000);
    ASSERT_TRUE(scene_.run_until([this] { return first_sent_.contains("ScaleWorkload"); }, 10s));
  }

  Scene scene_{{.nodes = 2, .replicas = 8}};
  std::map<std::string_view, WallTime> first_sent_;
};

TEST_F(Spike, OrdersItsNodesInTheSameTickAsItsReplicasAndOrdersThemOnce) {
  strike();
  EXPECT_EQ(first_sent_["GrowPool"], first_sent_["ScaleWorkload"]);
  EXPECT_EQ(scene_.cluster().api().all<Pod>(Kind::Pod).size(), 8U) << "the new pods do not exist yet";
  scene_.run_for(3min);
  EXPECT_EQ(scene_.numbers(Call::PutScale), Sizes{16});
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{4});
  EXPECT_EQ(std::ranges::count(scene_.cluster().api().all<Pod>(Kind::Pod), Truth::True, &Pod::ready), 16);
}

TEST_F(Spike, OrdersOnceBehindALaggingWatch) {
  scene_.replica(0).lagging_until = scene_.cluster().now() + 1h;
  strike();
  scene_.run_for(3min);
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{4});
}

TEST_F(Spike, OrdersOnlyForThePodsThatTheQuotaAdmits) {
  scene_.cluster().add_quota({"shop", "pods"}, {{"pods", 100}});
  scene_.cluster().add_quota({"shop", "compute"}, {{"requests.cpu", 11'500}});
  strike();
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{3});
  scene_.run_for(3min);
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{3});
  EXPECT_EQ(scene_.cluster().api().all<Pod>(Kind::Pod).size(), 11U);
}

TEST_F(Spike, OrdersNothingForAScalerThatOnlyObserves) {
  scene_.edit<Scaler>({Kind::WorkloadScaler, web()}, [](Scaler& scaler) { scaler.spec.mode = Mode::Observe; });
  scene_.run_for(1min);
  scene_.load(8000);
  scene_.run_for(1min);
  EXPECT_EQ(scene_.reason().metrics.at(0).replicas, 16);
  EXPECT_EQ(scene_.count(Call::Grow), 0);
}

TEST_F(Spike, IsNotOrderedAgainAfterAFailover) {
  strike();
  scene_.crash(0, 1h);
  scene_.run_for(3min);
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{4});
}

TEST_F(Spike, IsOrderedByTheNextLeaderIfTheFirstDiesBetweenTheTwoWrites) {
  scene_.at_next(Call::PutPoolState, [this] {
    scene_.crash(0, 1h);
    return sim::Fate::RequestLost;
  });
  strike();
  scene_.run_for(3min);
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{4});
}

TEST_F(Spike, ThatOnlyAStandbySawIsNotOrderedWhenItTakesOver) {
  scene_.run_for(1min);
  scene_.cut_off(0, sim::Peer::Agents, 1h);
  scene_.load(8000);
  scene_.run_for(5s);
  ASSERT_FALSE(scene_.replica(1).engine.memory().expectations.empty());
  scene_.load(4000);
  scene_.cut_off(1, sim::Peer::Agents, 1h);
  scene_.crash(0, 1h);
  scene_.run_for(1min);
  EXPECT_EQ(scene_.replicas(), 8);
  EXPECT_EQ(scene_.numbers(Call::Grow), Sizes{});
}

TEST_F(Spike, WhoseWriteWaitedTooLongIsExpectedNoMore) {
  sim::Link& link = scene_.replica(0).link;
  link.fate = [usual = link.fate](Call call) { return call == Call::PutEvents ? sim::Fate::Refused : usual(call); };
  scene_.step_engine = [](size_t, Engine& engine, TickInput input) {
    for (Outcome& outcome : input.outcomes) {
      if (outcome.ending != Ending::Done) outcome = {outcome.action_id, Ending::Conflict, kWaitedTooLong};
    }
    return engine.step(input);
  };
  strike();
  ASSERT_FALSE(scene_.replica(0).engine.memory().expectations.empty());
  scene_.edit<Scaler>({Kind::WorkloadScaler, web()}, [](Scaler& scaler) { scaler.pin = {8}; });
  scene_.run_for(3s);
  EXPECT_EQ(scene_.replicas(), 8);
  EXPECT_TRUE(scene_.replica(0).engine.memory().expectations.empty());
}

TEST(EarlyOrder, AWorkloadWithNoPodsIsJudgedByItsTemplate) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.run_for(5s);
  scene.edit<Scaler>({Kind::WorkloadScaler, web()}, [](Scaler& scaler) { scaler.pin = {9}; });
  scene.step();
  EXPECT_EQ(scene.replicas(), 9);
  EXPECT_EQ(scene.deeds(), "grow asg to 3");
}

TEST(EarlyOrder, WaitsForAReplicaSetThatIsStillCreatingPods) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.cluster().deploy({"shop", "job"}, cpu_pod(250), 0).creations_per_second = 20;
  scene.run_for(5s);
  scene.resize("job", 135);
  scene.run_for(1min);
  EXPECT_EQ(scene.deeds(), "grow asg to 9");
  EXPECT_EQ(scene.pending_pods(), 0);
}

TEST(EarlyOrder, DoesNotWaitForEverForOneThatIsSlow) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.cluster().deploy({"shop", "job"}, cpu_pod(2000), 0).creations_per_second = 1;
  scene.resize("job", 1000);
  EXPECT_TRUE(scene.await(Call::Grow, 1, 33s));
}

}  // namespace
}  // namespace tidewater::testing
