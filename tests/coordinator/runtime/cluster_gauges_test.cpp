// The real engine in the simulator, as the metrics and a checkup show it.
#include "coordinator/runtime/cluster_gauges.h"

#include "coordinator/runtime/engine_facts.h"
#include "tests/support/claim_scene.h"
#include "tests/support/foresight.h"
#include "tests/support/pool_scene.h"

namespace tidewater::testing {
namespace {

const Engine& leading_engine(Scene& scene) { return scene.replica(scene.leader().value()).engine; }

std::map<Labels, double> gauge(Scene& scene, const std::string& name) {
  const std::vector<GaugeFamily> families = cluster_gauges(leading_engine(scene), {}, {});
  return std::ranges::find(families, name, &GaugeFamily::name)->values;
}

double of_general(Scene& scene, const std::string& name) { return gauge(scene, name).at({{"pool", "general"}}); }

TEST(ClusterGauges, ShowAPoolAtItsLimitAndThePodsThatWait) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.pool().max = 2;
  scene.run_for(5s);
  EXPECT_EQ(of_general(scene, "pool_at_limit"), 0);
  scene.launch("api", cpu_pod(3000), 4);
  scene.run_for(1min);
  EXPECT_EQ(of_general(scene, "pool_at_limit"), 1);
  EXPECT_EQ(of_general(scene, "pool_target_nodes"), 2);
  EXPECT_EQ(of_general(scene, "pool_ready_nodes"), 2);
  EXPECT_EQ(gauge(scene, "pods_unschedulable").at({}), 3);
  EXPECT_EQ(gauge(scene, "pods_unplaced").at({{"code", "FitsNoPool"}}), 3);
  for (const GaugeFamily& family : cluster_gauges(leading_engine(scene), {{"node-1"}}, {})) {
    for (const auto& [labels, value] : family.values) {
      for (const auto& [name, text] : labels)
        EXPECT_THAT(text, ::testing::Not(::testing::ContainsRegex("node-|api|shop")));
    }
  }
}

TEST(ClusterGauges, ShowABackOffForAsLongAsItLasts) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.edit_state("general", [&scene](PoolState& state) { state.backoff_until = scene.now() + 30s; });
  scene.run_for(10s);
  EXPECT_EQ(of_general(scene, "pool_backoff"), 1);
  scene.run_for(30s);
  EXPECT_EQ(of_general(scene, "pool_backoff"), 0);
}

TEST(ClusterGauges, ShowAPoolThatCannotKeepItsHeadroom) {
  PoolScene scene;
  scene.add_nodes(1);
  scene.pool().max = 1;
  scene.run_for(5s);
  EXPECT_EQ(gauge(scene, "problems").at({{"subject", "pool"}, {"code", "HeadroomShort"}}), 0);
  scene.pool().headroom = Headroom{{{"cpu", 8000}}};
  scene.run_for(10s);
  EXPECT_EQ(gauge(scene, "problems").at({{"subject", "pool"}, {"code", "HeadroomShort"}}), 1);
  EXPECT_EQ(checkup_of(leading_engine(scene)).troubles.at(0).code, "HeadroomShort");
}

TEST(ClusterGauges, CountForecastsByTheirTrust) {
  ScalerSpec spec = half_busy();
  spec.forecast = true;
  Scene scene({.spec = spec});
  const auto count = [&scene](const char* state) { return gauge(scene, "forecasts").at({{"state", state}}); };
  scene.run_for(20s);
  EXPECT_EQ(count("Learning"), 1);
  EXPECT_EQ(count("Trusted"), 0);
  teach(scene, rise_at(1h, 500, 2000));
  scene.run_for(20s);
  EXPECT_EQ(count("Learning"), 0);
  EXPECT_EQ(count("Trusted"), 1);
}

TEST(ClusterGauges, ShowAClaimThatCannotGrow) {
  ClaimScene scene;
  scene.edit_claim([](Claim& claim) { claim.growth = GrowthRule{100 * kOneGib}; });
  scene.disk.used_bytes = 99 * kOneGib;
  scene.run_for(1min);
  EXPECT_EQ(gauge(scene, "problems").at({{"subject", "pvc"}, {"code", "CeilingReached"}}), 1);
  const api::Trouble trouble = checkup_of(leading_engine(scene)).troubles.at(0);
  EXPECT_EQ(trouble.subject + " " + trouble.code, "pvc/shop/data CeilingReached");
}

TEST(ClusterGauges, ShowAScalerWithNoWriter) {
  Scene scene({});
  scene.run_for(10s);
  EXPECT_EQ(gauge(scene, "workloads_without_writer").at({}), 0);
  scene.settings().mode = Mode::Observe;
  scene.run_for(10s);
  EXPECT_EQ(gauge(scene, "workloads_without_writer").at({}), 1);
  EXPECT_EQ(gauge(scene, "workloads").at({{"mode", "observe"}}), 1);
  EXPECT_EQ(checkup_of(leading_engine(scene)).without_writer,
            (std::vector<api::Trouble>{{"workload/shop/web", "ObserveMode"}}));
}

TEST(ClusterGauges, SumUpTheAgents) {
  const std::vector<GaugeFamily> families = cluster_gauges(
      Engine(), {{"a", api::AgentState::Reporting, "", "other", -7500}, {"b", api::AgentState::WrongKey}}, {});
  const auto values = [&](const char* name) { return std::ranges::find(families, name, &GaugeFamily::name)->values; };
  EXPECT_EQ(values("agents_silent").at({{"cause", "WrongKey"}}), 1);
  EXPECT_EQ(values("agents_other_version").at({}), 1);
  EXPECT_EQ(values("agent_clock_skew_seconds").at({}), 7.5);
  EXPECT_EQ(values("watch_current").at({{"kind", "Pod"}}), 0);
}

}  // namespace
}  // namespace tidewater::testing
