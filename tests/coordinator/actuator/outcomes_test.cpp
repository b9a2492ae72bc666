#include <gmock/gmock.h>

#include "coordinator/actuator/actuator.h"
#include "tests/support/eventually.h"
#include "tests/support/scene.h"

namespace tidewater::testing {
namespace {

using sim::Call;
using sim::Fate;

const PoolState& state_of(Scene& scene) {
  return *scene.cluster().api().find<PoolState>({Kind::NodePoolState, {"", "general"}});
}

// The leader's `nth` write from now meets that fate, and the leader may die of it.
void spoil_write(Scene& scene, int nth, Fate fate, bool crash) {
  sim::Link& link = scene.replica(0).link;
  link.fate = [&scene, nth, fate, crash, usual = link.fate](Call call) mutable {
    constexpr std::array kAsides{Call::Read, Call::PutReport, Call::PostEvent, Call::PutStatus, Call::PutCandidacy};
    if (std::ranges::count(kAsides, call) > 0 || --nth != 0) return usual(call);
    if (crash) scene.crash(0, 24h);
    return fate;
  };
}

void for_each_spoilt_write(int writes, const std::function<void(int nth, Fate fate, bool crash)>& run) {
  for (int nth = 1; nth <= writes; ++nth) {
    for (const Fate fate : {Fate::Refused, Fate::RequestLost, Fate::AnswerLost}) {
      for (const bool crash : {false, true}) {
        SCOPED_TRACE(fmt::format("write {}, fate {}, crash {}", nth, static_cast<int>(fate), crash));
        run(nth, fate, crash);
      }
    }
  }
}

TEST(ExactlyOnce, AScaleUpWhicheverOfItsWritesIsSpoilt) {
  for_each_spoilt_write(2, [](int nth, Fate fate, bool crash) {
    Scene scene({});
    spoil_write(scene, nth, fate, crash);
    scene.load(1900);
    scene.run_for(2min);
    EXPECT_EQ(scene.numbers(Call::PutScale), std::vector<int64_t>{4});
  });
}

TEST(ExactlyOnce, AnOrderWhicheverOfItsWritesIsSpoilt) {
  for_each_spoilt_write(3, [](int nth, Fate fate, bool crash) {
    Scene scene({});
    spoil_write(scene, nth, fate, crash);
    scene.cluster().add_app({"batch", "job"}, {"app", {{"cpu", 4000}}}, 1);
    scene.run_for(4min);
    EXPECT_EQ(scene.numbers(Call::Grow), std::vector<int64_t>{2});
    EXPECT_FALSE(state_of(scene).intent);
    EXPECT_TRUE(state_of(scene).last_scale_out);
  });
}

TEST(ExactlyOnce, ARemovalWhicheverOfItsWritesIsSpoilt) {
  for_each_spoilt_write(5, [](int nth, Fate fate, bool crash) {
    Scene::Setup setup{.nodes = 2};
    setup.options.settings.nodes.unneeded_duration = 10s;
    setup.options.settings.nodes.pools[0].min = 0;
    setup.options.settings.nodes.pools[0].node_template = four_cores();
    Scene scene(setup);
    spoil_write(scene, nth, fate, crash);
    ASSERT_TRUE(scene.run_until([&] { return !scene.node("node-2"); }, 20min));
    scene.run_for(2min);
    EXPECT_EQ(scene.count(Call::Remove), 1);
    EXPECT_EQ(scene.pool_size(), 1);
    EXPECT_FALSE(state_of(scene).intent);
  });
}

TEST(Termination, ThatMayHaveBeenSentKeepsTheNodeTaintedEvenIfItIsWanted) {
  Scene scene({.nodes = 2});
  scene.at_next(Call::Remove, [&] {
    scene.crash(0, 24h);
    return Fate::RequestLost;
  });
  scene.run_for(11min);
  scene.cluster().add_app({"batch", "job"}, {"app", {{"cpu", 4000}}}, 1);
  scene.run_for(10min);
  EXPECT_EQ(name_of(scene.node("node-2")->removal.value().phase), "Terminating");
  EXPECT_EQ(scene.count(Call::Remove), 0);
  EXPECT_EQ(scene.pool_size(), 3);
}

TEST(Growth, NeverOverwritesASizeThatSomebodyElseHasJustSet) {
  Scene scene({});
  scene.at_next(Call::PutPoolState, [&] {
    scene.cluster().set_target("asg", 7);
    return Fate::Answered;
  });
  scene.cluster().add_app({"batch", "job"}, {"app", {{"cpu", 4000}}}, 1);
  scene.run_for(2min);
  EXPECT_EQ(scene.pool_size(), 7);
  EXPECT_EQ(scene.count(Call::Grow), 0);
}

Action scale_to_two(Scene& scene, uint64_t id = 1) {
  return {id, 7,
          ScaleWorkload{
              scene.scaler().ref, scene.scaler().uid, 1, {}, {}, {Kind::Deployment, web()}, "uid-web", {{}, 1, 2, 1}}};
}

TEST(Fencing, TheLeaseIsCheckedBeforeEachWrite) {
  for (const int checks_passed : {0, 1}) {
    Scene scene({});
    sim::Link link(scene.cluster());
    int checks = 0;
    const Executor executor(link, link, [&] { return checks++ < checks_passed ? 7 : 8; });
    EXPECT_EQ(name_of(executor.execute(scale_to_two(scene)).ending), "Fenced");
    EXPECT_EQ(scene.replicas(), 1);
  }
}

TEST(Scaling, ALateWriteIsDatedByWhenItHappened) {
  Scene scene({});
  sim::Link link(scene.cluster());
  const Action action = scale_to_two(scene);
  const WallTime decided = std::get<ScaleWorkload>(action.operation).change.time;
  const Executor executor(link, link, [] { return 7; }, [decided] { return decided + 6500ms; });
  EXPECT_EQ(name_of(executor.execute(action).ending), "Done");
  EXPECT_EQ(scene.scaler().events.at(0).time, decided + 6s);
}

TEST(Scaling, AFallThatHasWaitedTooLongIsDecidedAfreshButARiseIsNot) {
  Scene scene({});
  sim::Link link(scene.cluster());
  const Action rise = scale_to_two(scene);
  Action fall = rise;
  ScaleEvent& change = std::get<ScaleWorkload>(fall.operation).change;
  change.to = 0;
  const Executor executor(link, link, [] { return 7; }, [&change] { return change.time + 11s; });
  EXPECT_EQ(name_of(executor.execute(fall).ending), "Conflict");
  EXPECT_EQ(scene.replicas(), 1);
  EXPECT_EQ(name_of(executor.execute(rise).ending), "Done");
}

TEST(Scaling, ARiseThatHasWaitedLongerStillIsDecidedAfreshToo) {
  Scene scene({});
  sim::Link link(scene.cluster());
  const Action rise = scale_to_two(scene);
  const WallTime decided = std::get<ScaleWorkload>(rise.operation).change.time;
  const Executor executor(link, link, [] { return 7; }, [decided] { return decided + 16s; });
  EXPECT_EQ(executor.execute(rise).detail, kWaitedTooLong);
  EXPECT_EQ(scene.replicas(), 1);
}

TEST(Scaling, ThatOnlyWaitedTooLongIsDecidedAgainWithNoPause) {
  Scene scene({});
  int attempts = 0;
  sim::Link& link = scene.replica(0).link;
  link.fate = [&attempts, usual = link.fate](Call call) {
    if (call != Call::PutEvents) return usual(call);
    ++attempts;
    return Fate::Refused;
  };
  scene.step_engine = [](size_t, Engine& engine, TickInput input) {
    for (Outcome& outcome : input.outcomes) {
      if (outcome.ending != Ending::Done) outcome = {outcome.action_id, Ending::Conflict, kWaitedTooLong};
    }
    return engine.step(input);
  };
  scene.load(1900);
  ASSERT_TRUE(scene.run_until([&] { return attempts == 1; }, 1min));
  scene.run_for(10s);
  EXPECT_EQ(attempts, 11);
  EXPECT_EQ(scene.replica(0).engine.memory().flights.at({SubjectKind::Workload, web()}).failures, 0);
}

TEST(Scaling, ARiseDoesNotWaitOutThePauseAfterFailedFalls) {
  Scene scene({});
  scene.load(1900);
  scene.run_for(2min);
  ASSERT_EQ(scene.replicas(), 4);
  constexpr int kFailuresToTheLongestPause = 7;
  int refusals = 0;
  sim::Link& link = scene.replica(0).link;
  link.fate = [&refusals, usual = link.fate](Call call) {
    if (call != Call::PutScale || refusals == kFailuresToTheLongestPause) return usual(call);
    ++refusals;
    return Fate::Refused;
  };
  scene.load(100);
  ASSERT_TRUE(scene.run_until([&] { return refusals == kFailuresToTheLongestPause; }, 20min));
  scene.load(3800);
  EXPECT_TRUE(scene.run_until([&] { return scene.replicas() > 4; }, 30s));
}

TEST(Scaling, IsRefusedIfTheWorkloadChangedAndLeavesNoEventBehind) {
  Scene scene({});
  sim::Link link(scene.cluster());
  link.fate = [&scene](Call call) {
    if (call == Call::PutEvents) scene.cluster().set_replicas({Kind::Deployment, web()}, 5);
    return Fate::Answered;
  };
  EXPECT_EQ(name_of(Executor(link, link, [] { return 7; }).execute(scale_to_two(scene)).ending), "Conflict");
  EXPECT_EQ(scene.replicas(), 5);
  EXPECT_TRUE(scene.scaler().events.empty());
}

TEST(Scaling, OnAStaleViewOfTheWorkloadLeavesItsEventsAlone) {
  Scene scene({});
  sim::Link link(scene.cluster());
  link.witness = [](const sim::Write& write) { ADD_FAILURE() << name_of(write.call); };
  scene.cluster().set_replicas({Kind::Deployment, web()}, 5);
  EXPECT_EQ(name_of(Executor(link, link, [] { return 7; }).execute(scale_to_two(scene)).ending), "Conflict");
}

// Its reads on AWS wait to be released, in the order in which they came.
struct StuckCloud final : Cloud {
  Result<Group> read(const PoolRef& pool) override {
    const int number = pool.provider == "aws" ? ++stuck : 0;
    for (int seen = released; seen < number; seen = released) released.wait(seen);
    return Group{.target = 1, .max = 2};
  }
  Result<> grow(const PoolRef& /*pool*/, int64_t /*target*/, const std::string& /*token*/) override { return {}; }
  Result<> shrink(const PoolRef& /*pool*/, int64_t /*target*/, const std::string& /*token*/) override { return {}; }
  Result<> remove(const PoolRef& /*pool*/, const std::string& /*instance*/, const std::string& /*token*/) override {
    return {};
  }

  std::atomic<int> stuck = 0;
  std::atomic<int> released = 0;
};

TEST(Actuator, AWorkloadThatWaitedTooLongKeepsItsPlace) {
  Scene scene({});
  sim::Link link(scene.cluster());
  constexpr uint64_t kFirstFreeId = 10;  // Each action below it holds one of the lane's two threads.
  std::atomic<uint64_t> held = 0;
  std::atomic<uint64_t> released = 0;
  const auto observe = [&](const Action& action, const Outcome&) {
    if (action.id >= kFirstFreeId) return;
    ++held;
    EXPECT_TRUE(eventually([&] { return released >= action.id; }));
  };
  Actuator actuator({link, link, [] { return 7; }, [] { return WallTime{} + 1h; }}, observe);
  const auto fall = [](uint64_t id, const std::string& name) {
    return Action{id, 7, ScaleWorkload{.target = {Kind::Deployment, {"shop", name}}, .change = {{}, 2, 1}}};
  };
  std::vector<uint64_t> ended;
  const auto await_outcomes = [&](size_t count) {
    EXPECT_TRUE(eventually([&] {
      for (const Outcome& outcome : actuator.drain()) ended.push_back(outcome.action_id);
      return ended.size() == count;
    }));
  };
  actuator.submit({fall(2, "slowest"), fall(10, "early")});
  await_outcomes(1);
  actuator.submit({fall(1, "slow")});
  EXPECT_TRUE(eventually([&] { return held == 2; }));
  actuator.submit({fall(11, "late"), fall(12, "early")});
  released = 1;
  await_outcomes(4);
  released = 2;
  EXPECT_EQ(ended, (std::vector<uint64_t>{10, 1, 12, 11}));
}

TEST(Actuator, ASlowCloudDelaysNoOtherCloudNodeOrWorkload) {
  Scene scene({});
  sim::Link cluster(scene.cluster());
  StuckCloud cloud;
  Actuator actuator({cluster, cloud, [] { return 7; }}, [](const Action&, const Outcome&) {});
  const auto grow = [](const std::string& pool, const std::string& provider) {
    return GrowPool{{pool, provider, pool}, 0, {.from = 1, .to = 2}};
  };
  // One at a time, since the simulated cluster is for one thread.
  for (const int id : {1, 2}) {
    actuator.submit({{static_cast<uint64_t>(id), 7, grow(fmt::format("stuck-{}", id), "aws")}});
    EXPECT_TRUE(eventually([&] { return cloud.stuck == id; }));
  }
  for (const Action& action : {scale_to_two(scene, 3), Action{4, 7, grow("other", "gce")},
                               Action{5, 7, TaintNode{.node = "gone"}}, Action{6, 7, DrainNode{.node = "gone"}}}) {
    actuator.submit({action});
    std::vector<Outcome> outcomes;
    EXPECT_TRUE(eventually([&] { return !(outcomes = actuator.drain()).empty(); }));
    EXPECT_THAT(outcomes, ::testing::ElementsAre(::testing::Field(&Outcome::action_id, action.id)));
  }
  for (const int released : {1, 2}) {
    cloud.released = released;
    cloud.released.notify_all();
    EXPECT_TRUE(eventually([&] { return actuator.drain().size() == 1; }));
  }
}

}  // namespace
}  // namespace tidewater::testing
