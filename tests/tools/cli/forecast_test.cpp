// A forecast that is learnt by a recorded coordinator, as the CLI shows it.
#include "coordinator/history/replay.h"
#include "coordinator/history/series.h"
#include "tests/support/foresight.h"
#include "tests/tools/cli/recorded_scene.h"
#include "tools/cli/archives.h"

namespace tidewater::cli {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(RecordedForecast, OutlastsARestartIsExplainedAndPlottedAndReplaysExactly) {
  RecordedScene scene({.options = {.settings = {.mode = Mode::Active}, .coordinators = 1},
                       .spec = {.max_replicas = 30, .metrics = {{.target = 50}}, .forecast = true, .spare_replicas = 1},
                       .nodes = 3},
                      {.journal_retention = 72h});
  const WallTime start = scene.now();
  testing::live_two_days(scene, 950, 3900);
  scene.crash(0, 10s);
  scene.run_for(23min);

  EXPECT_THAT(scene.why("shop/web", start + 25h + 20s), HasSubstr("not used yet"));
  EXPECT_THAT(
      scene.why("shop/web", scene.now()),
      AllOf(HasSubstr("stays at 9 replicas: a forecast sets that, since its daily cycle expects a total cpu of"),
            HasSubstr("which calls for at least 9 (pods start in "),
            HasSubstr("the load needs 1.89 pods on target, plus 1 spare, so 3")));
  const Json answer = scene.why_json("shop/web", scene.now());
  EXPECT_EQ(answer.at("code"), "Forecast");
  EXPECT_EQ(answer.at("inputs").at(0).at("forecast").at("state"), "Trusted");

  const auto archives = find_archives(scene.invocation()).value();
  const auto series = history::read_series(archives, {{start + 26h, start + 27h}, 1h}).value();
  const history::Curves& curves = series.at({history::SeriesKind::Workload, "workload/shop/web"});
  EXPECT_NEAR(curves.at(history::Figure::ForecastMillicores).at(0).mean, 3900, 60);

  const history::Replay replayed = history::replay(archives.front()).value();
  EXPECT_GT(replayed.ticks, 17'000U);
  EXPECT_FALSE(replayed.difference);
}

TEST(RecordedForecast, WhyGivesThePoolsHeadroomAndStartTime) {
  RecordedScene scene({.options = {.settings = testing::active_settings(), .coordinators = 1}});
  scene.settings().nodes.pools[0].headroom = {{{"cpu", 6500}}};
  scene.run_for(2min);
  EXPECT_THAT(scene.why("pool/general", scene.now()),
              AllOf(HasSubstr("cpu: 7 free, and 6.5 to keep"), ::testing::ContainsRegex("Nodes start in +1m")));
}

}  // namespace
}  // namespace tidewater::cli
