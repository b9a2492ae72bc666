// What-ifs on forecasts and spare room.
#include "tests/support/foresight.h"

#include "tests/tools/whatif/recorded_scene.h"

namespace tidewater::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr const char* kForecastOn = "forecast.enabled=true";

Scene::Setup limited(Scene::Setup setup) {
  setup.container.limits = setup.container.requests;
  setup.options.timing.pod_start = 20s;
  return setup;
}

TEST(WhatIfForecast, LearnsFromTheSeriesAndSaysWhereToTurnItOn) {
  RecordedScene scene(limited(without_pools(2)));
  const ObjectKey flat{"shop", "flat"};
  scene.cluster().add_app(flat, {"app", {{"cpu", 100}}}, 1);
  scene.cluster().add_scaler(flat, half_busy());
  scene.cluster().set_demand(flat, 50);
  live_two_days(scene, 1000, 4000);
  const std::string since = format_rfc3339(scene.cluster().now() + 5s);
  scene.play({1000}, 25min);
  scene.play({4000}, 5min);

  const cli::WhatIfOptions options{.period = {.since = since}, .assignments = {kForecastOn}};
  const Json answer = Json::parse(scene.text(options, true));
  const Json& web = workload_in(answer, "workload/shop/web");
  EXPECT_GT(recorded(web, "overloaded_seconds"), 15);
  EXPECT_EQ(modelled(web, "overloaded_seconds"), 0);
  EXPECT_GT(modelled(web, "replica_seconds"), recorded(web, "replica_seconds"));
  EXPECT_EQ(web.at("forecast_advice"), "TurnOn");
  EXPECT_THAT(scene.text(options), AllOf(HasSubstr("Turn the forecast on for workload/shop/web."),
                                         HasSubstr("Leave the forecast off for workload/shop/flat:")));

  const cli::WhatIfOptions later{.period = {.since = format_rfc3339(scene.cluster().now() - 1min)},
                                 .assignments = {kForecastOn}};
  EXPECT_EQ(workload_in(Json::parse(scene.text(later, true)), "workload/shop/web").at("forecast_advice"), "NoGain");
}

TEST(WhatIfForecast, SaysWhenThereIsTooLittleHistory) {
  RecordedScene scene(without_pools(2));
  scene.play({1000}, 1min);
  EXPECT_THAT(scene.text({.assignments = {kForecastOn}}),
              HasSubstr("too early to judge a forecast for workload/shop/web"));
  EXPECT_TRUE(workload_in(scene.what_if({"minReplicas=3"}), "workload/shop/web").at("forecast_advice").is_null());
}

TEST(WhatIfSpareRoom, ShowsWhatSpareReplicasCostAndSave) {
  RecordedScene scene(limited(without_pools(2)));
  scene.play({1000, 1000, 2500, 2500}, 40s);
  const Json total = scene.what_if({"spareReplicas=2"}).at("total");
  EXPECT_GT(recorded(total, "overloaded_seconds"), 15);
  EXPECT_EQ(modelled(total, "overloaded_seconds"), 0);
  EXPECT_GT(modelled(total, "replica_seconds"), 1.2 * recorded(total, "replica_seconds"));
}

TEST(WhatIfSpareRoom, ShowsWhatHeadroomCostsAndSavesHoweverItIsWritten) {
  RecordedScene scene(limited(brisk(1, 4)));
  scene.play({2000, 2000, 2000, 4500, 4500, 4500}, 40s);
  for (const char* value : {".cpu=4", R"(={"cpu":4})", "=50%"}) {
    const Json total = scene.what_if({std::string("node_autoscaling.pools.general.headroom") + value}).at("total");
    EXPECT_LT(modelled(total, "overloaded_seconds"), recorded(total, "overloaded_seconds") - 5) << value;
    EXPECT_GT(modelled(total, "cost"), 1.2 * recorded(total, "cost")) << value;
  }
}

}  // namespace
}  // namespace tidewater::testing
