#include "coordinator/history/series.h"

#include <gmock/gmock.h>

#include "coordinator/history/series_gauge.h"
#include "tests/support/recording.h"

namespace tidewater::history {
namespace {

using SeriesMap = std::map<SeriesId, Curves>;

Duration known_in(const std::vector<Point>& points) {
  Duration known{};
  for (const Point& point : points) known += point.known;
  return known;
}

testing::Scene::Setup priced(size_t coordinators, int64_t nodes) {
  testing::Scene::Setup setup{.nodes = nodes};
  setup.options.coordinators = coordinators;
  setup.options.settings.nodes.pools[0].max = 50;
  setup.options.settings.nodes.pools[0].price_per_hour = 0.25;
  return setup;
}

class SeriesTest : public ::testing::Test {
 protected:
  void begin(size_t coordinators, int64_t nodes = 3) {
    scene_.emplace(priced(coordinators, nodes));
    recording_.emplace(*scene_);
    start_ = scene_->cluster().now();
  }

  std::vector<Archive> archives() {
    recording_->flush();
    std::vector<Archive> all;
    for (const auto& folder : Store::folders_in(recording_->folder()))
      all.push_back(Archive::open(Store::open_to_read(folder).value()).value());
    return all;
  }

  const SeriesId web_{SeriesKind::Workload, "workload/shop/web"};
  std::optional<testing::Scene> scene_;
  std::optional<testing::Recording> recording_;
  WallTime start_;
};

TEST_F(SeriesTest, AShortRunHasAPointForEachSecondOfEachKind) {
  begin(1);
  scene_->run_for(10s);
  scene_->load(1900);
  scene_->run_for(30s);
  const auto all = archives();
  EXPECT_EQ(series_span(all).value(), (Span{start_ + 1s, start_ + 40s}));
  SeriesMap series = read_series(all, {}).value();
  const auto last = [&series](const SeriesId& id, Figure figure) { return series.at(id).at(figure).back().mean; };
  EXPECT_EQ(series[web_][Figure::Replicas].size(), 40U);
  EXPECT_EQ(series[web_][Figure::Replicas].front(), (Point{start_ + 1s, 1s, 1, 1, 1s}));
  EXPECT_EQ(last(web_, Figure::Replicas), 4);
  EXPECT_EQ(last(web_, Figure::CpuMillicores), 1900);
  EXPECT_EQ(last({}, Figure::CpuMillicores), 1900);
  EXPECT_EQ(last({}, Figure::CpuRequestMillicores), 4000);
  EXPECT_EQ(last({}, Figure::CpuAllocatableMillicores), 12000);
  EXPECT_EQ(last({}, Figure::CostMicrosPerHour), 750'000);
  EXPECT_EQ(last({SeriesKind::Pool, "pool/general"}, Figure::Nodes), 3);
  const SeriesId container{SeriesKind::Container, "shop/ReplicaSet/web/app"};
  EXPECT_EQ(last(container, Figure::CpuMillicores), 475);
  EXPECT_FALSE(series[container].contains(Figure::CpuLimitMillicores)) << "it has none";
  EXPECT_FALSE(series[container].contains(Figure::MemoryMib)) << "nothing measures it";

  series =
      read_series(all, {{start_ + 5s, start_ + 9s}, 0s, [this](const SeriesId& id) { return id == web_; }}).value();
  EXPECT_EQ(series.size(), 1U);
  EXPECT_EQ(series[web_][Figure::Replicas].size(), 5U);
  EXPECT_TRUE(read_series(all, {{start_ + 1h}}).value().empty());
}

TEST_F(SeriesTest, SilentAgentsLeaveAHoleAndNotAZero) {
  begin(1, 1);
  scene_->run_for(10s);
  scene_->silence(scene_->replica(0).engine.cluster().nodes().begin()->first, 20s);
  scene_->run_for(30s);
  const SeriesMap series = read_series(archives(), {}).value();
  for (const SeriesId& id : {web_, SeriesId{}}) {
    const std::vector<Point>& used = series.at(id).at(Figure::CpuMillicores);
    EXPECT_THAT(used, ::testing::Each(::testing::Field(&Point::mean, 500)));
    EXPECT_LT(known_in(used), 25s);
  }
}

TEST_F(SeriesTest, AFailoverCountsEachSecondOnce) {
  begin(2);
  scene_->run_for(320s);
  scene_->crash(0, 30s);
  scene_->run_for(50s);
  const SeriesMap series = read_series(archives(), {.step = 1min}).value();
  EXPECT_EQ(known_in(series.at(web_).at(Figure::Replicas)), 370s);
  EXPECT_LE(series.at(web_).at(Figure::Replicas).size(), 8U);
}

TEST_F(SeriesTest, AJournalWithoutBlocksGivesTheSamePoints) {
  begin(1);
  for (const int64_t millicores : {700, 1900, 900}) {
    scene_->load(millicores);
    scene_->run_for(25s);
    scene_->crash(0, 3s);
  }
  const auto recorded = archives();
  ASSERT_GE(recorded[0].tables().page({Table::Series}).value().size(), 2U);
  const TempDir folder;
  const std::shared_ptr<Store> bare = Store::open(folder.path(), "a").value();
  ASSERT_TRUE(recorded[0].read_journal(
      0, [&bare](const JournalEntry& entry) { return bare->append(entry, false).has_value(); }));
  EXPECT_EQ(read_series({Archive::open(bare).value()}, {.step = 15s}).value(),
            read_series(recorded, {.step = 15s}).value());
}

TEST_F(SeriesTest, InALargerClusterTheyTakeTurnsAndLeaveNoHoles) {
  begin(1, 31);
  scene_->run_for(30s);
  scene_->crash(0, 0s);  // For a stored block.
  scene_->run_for(20s);
  EXPECT_EQ(ticks_between_readings(scene_->replica(0).engine, SeriesKind::Container), 5);
  const auto all = archives();
  for (const Duration step : {1s, 15s}) {
    const SeriesMap series = read_series(all, {{start_ + 11s, start_ + 45s}, step}).value();
    EXPECT_EQ(series.size(), 4U);
    for (const auto& [id, curves] : series) EXPECT_EQ(known_in(curves.begin()->second), 35s) << id.subject;
  }
}

TEST(SeriesGauge, ContainersGoByTheirTopLevelOwner) {
  TickInput input{.tick = 1, .cluster = {.upserted = {Node{"n"}}, .current_kinds = {Kind::Pod}}, .usage = {{"n"}}};
  const auto add = [&input](const Owner& owner, const std::string& hash, int64_t millicores) {
    const std::string name = fmt::format("pod-{}", input.usage[0].pods.size());
    const Container app{"app", {{"cpu", 100}, {"memory", 64 << 20}}, {{"cpu", 3000}}};
    input.cluster.upserted.emplace_back(Pod{.key = {"ns", name},
                                            .uid = name,
                                            .shape = PodShape{{{"pod-template-hash", hash}}, owner, {app}},
                                            .node = "n",
                                            .phase = PodPhase::Running,
                                            .container_ids = {{"app", 7}}});
    input.usage[0].pods.edit(
        [&](std::vector<PodUsage>& pods) { pods.push_back({name, millicores, {{7, millicores, 20, 2048}}}); });
  };
  add({"ReplicaSet", "my-api-5d8f"}, "5d8f", 100);
  add({"ReplicaSet", "my-api-77c4"}, "77c4", 300);
  add({"ReplicaSet", "bare-set"}, "", 1);
  add({"Job", "backup-29012345"}, "", 1);
  add({"Job", "migrate-2"}, "", 1);
  add({}, "", 1);
  Engine engine;
  engine.step(input);

  std::map<std::string, std::map<Figure, std::pair<int64_t, int64_t>>> seen;
  gauge_series(
      engine, [](const SeriesId& id) { return id.kind == SeriesKind::Container; },
      [&seen](const SeriesId& id, const std::vector<Reading>& readings) {
        for (const Reading& each : readings) seen[id.subject][each.figure] = {each.value, each.peak};
      });
  using ::testing::Key;
  EXPECT_THAT(seen, ::testing::ElementsAre(Key("ns/CronJob/backup/app"), Key("ns/Deployment/my-api/app"),
                                           Key("ns/Job/migrate-2/app"), Key("ns/Pod/pod-5/app"),
                                           Key("ns/ReplicaSet/bare-set/app")));
  const std::map<Figure, std::pair<int64_t, int64_t>> expected{
      {Figure::CpuMillicores, {200, 300}},        {Figure::CpuRequestMillicores, {100, 100}},
      {Figure::CpuLimitMillicores, {3000, 3000}}, {Figure::MemoryMib, {2, 2}},
      {Figure::MemoryRequestMib, {64, 64}},       {Figure::ThrottledPermille, {20, 20}}};
  EXPECT_EQ(seen["ns/Deployment/my-api/app"], expected);
}

}  // namespace
}  // namespace tidewater::history
