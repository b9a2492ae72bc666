#include <gmock/gmock.h>
#include <rocksdb/db.h>

#include "common/temp_dir.h"
#include "coordinator/history/codec.h"
#include "coordinator/history/database.h"
#include "coordinator/history/recorded_engine.h"
#include "coordinator/history/replay.h"
#include "tests/support/scene.h"
#include "tests/support/write_file.h"

namespace tidewater::history {
namespace {

using ::testing::HasSubstr;
using testing::Scene;

Archive archive_of(std::shared_ptr<const Store> store) { return Archive::open(std::move(store)).value(); }

// Feeds a recorded engine what the simulation's first replica gets, restarts included.
class HistoryTest : public ::testing::Test {
 protected:
  HistoryTest() {
    scene_.before_tick = [this](size_t, const Engine&, const TickInput& input) {
      if (input.restarted) {
        recorded_.reset();
        recorded_.emplace(options_, "replica-0");
      }
      output_ = recorded_->step(input);
      recorded_->flush();
    };
    scene_.after_tick = [this](size_t, const TickOutput& output) { EXPECT_TRUE(output == output_); };
  }

  void rise_and_fall() {
    scene_.load(3800);
    scene_.run_for(3min);
    scene_.load(400);
    scene_.run_for(18min);
  }

  Archive reader() const { return archive_of(Store::open_to_read(folder_.path()).value()); }

  TempDir folder_;
  Options options_{.path = folder_.path()};
  std::optional<RecordedEngine> recorded_;
  TickOutput output_;
  Scene scene_{{.options = {.settings = testing::active_settings(), .coordinators = 1}}};
};

TEST_F(HistoryTest, ReplaysExactlyAcrossARestartWhileItIsStillBeingWritten) {
  scene_.load(3800);
  scene_.run_for(2min);
  scene_.crash(0, 30s);
  rise_and_fall();
  ASSERT_EQ(scene_.count(sim::Call::Remove), 1);

  const auto store = reader();
  const Replay replayed = replay(store).value();
  EXPECT_FALSE(replayed.difference);
  EXPECT_EQ(replayed.ticks, scene_.replica(0).engine.memory().tick);
  EXPECT_TRUE(replayed.engine.checkpoint() == scene_.replica(0).engine.checkpoint());
  EXPECT_EQ(store.decisions({}, "").value().decisions.size(), replayed.decisions);
  EXPECT_EQ(store.leading_spans().value().size(), 2U);
  EXPECT_EQ(store.replica(), "replica-0");
}

TEST_F(HistoryTest, AChangedInputIsFoundAtItsTickAndSubject) {
  scene_.run_for(1min);
  scene_.load(1900);
  scene_.run_for(1min);
  const TempDir other;
  const std::shared_ptr<Store> forged = Store::open(other.path(), "a").value();
  ASSERT_TRUE(reader().read_journal(0, [&forged](JournalEntry& entry) {
    if (entry.input.tick == 62) entry.input.usage[0].pods.containers[0].millicores = MaybeAmount(100);
    return forged->append(entry, false).has_value();
  }));

  const auto difference = replay(archive_of(forged)).value().difference;
  ASSERT_TRUE(difference);
  EXPECT_EQ(difference->tick, 62U);
  EXPECT_EQ(difference->subject, "workload/shop/web");
  EXPECT_THAT(difference->recorded, HasSubstr("AboveTarget 1 -> 4"));
}

TEST_F(HistoryTest, RetentionCutsTheJournalAtACheckpointAndKeepsDecisionsLonger) {
  options_.journal_retention = 5min;
  rise_and_fall();
  const auto store = reader();
  const Replay replayed = replay(store).value();
  EXPECT_FALSE(replayed.difference);
  EXPECT_EQ(replayed.ticks, 360U) << "the checkpoint before the retention began is at tick 901 of 1260";
  EXPECT_EQ(store.decisions({}, "").value().decisions.front().tick, 1U);
}

TEST_F(HistoryTest, OldDecisionsExpire) {
  options_.retention = 15min;
  rise_and_fall();
  EXPECT_GT(reader().decisions({}, "").value().decisions.front().tick, 300U);
}

TEST_F(HistoryTest, TheSizeCapOutranksRetention) {
  options_.max_size_bytes = 1000;
  rise_and_fall();
  EXPECT_EQ(replay(reader()).value().ticks, 60U);
}

TEST_F(HistoryTest, ABrokenDiskStopsRecordingButNotScalingAndRecordingResumes) {
  options_.path = folder_.path() / "history";
  testing::write_file(options_.path, "a file where the folder should be");
  scene_.load(1900);
  scene_.run_for(15s);
  EXPECT_EQ(scene_.replicas(), 4);
  EXPECT_THAT(recorded_->problem(), HasSubstr("cannot create"));

  std::filesystem::remove(options_.path);
  scene_.run_for(15s);
  EXPECT_EQ(recorded_->problem(), "");
  const Replay replayed = replay(archive_of(recorded_->store())).value();
  EXPECT_EQ(replayed.ticks, 10U);
  EXPECT_FALSE(replayed.difference);
}

size_t folders_in(const std::filesystem::path& path) {
  return std::ranges::distance(std::filesystem::directory_iterator(path));
}

TEST(Store, ADamagedOneIsSetAsideNotDeleted) {
  const TempDir folder;
  ASSERT_TRUE(Store::open(folder.path(), "a"));
  testing::write_file(folder.path() / "store/CURRENT", "garbage");
  EXPECT_THAT(Store::open_to_read(folder.path()).error().message, HasSubstr("cannot be opened"));
  EXPECT_TRUE(Store::open(folder.path(), "a"));
  EXPECT_EQ(folders_in(folder.path()), 2U);
}

TEST(Store, OneInUseIsLeftWhereItIs) {
  const TempDir folder;
  const auto first = Store::open(folder.path(), "a");
  EXPECT_FALSE(Store::open(folder.path(), "b"));
  EXPECT_EQ(folders_in(folder.path()), 1U);
}

TEST(Store, ANewerFormatIsRefusedByName) {
  const TempDir folder;
  rocksdb::Options options;
  options.create_if_missing = true;
  rocksdb::DB* opened = nullptr;
  ASSERT_TRUE(rocksdb::DB::Open(options, folder.path() / "store", &opened).ok());
  ASSERT_TRUE(std::unique_ptr<rocksdb::DB>(opened)->Put({}, "format", "99").ok());
  EXPECT_THAT(Store::open_to_read(folder.path()).error().message, HasSubstr("format version 99"));
  EXPECT_TRUE(Store::open(folder.path(), "a"));
  EXPECT_EQ(folders_in(folder.path()), 2U);
}

TEST(Store, DecisionsComeInPagesWithoutLossOrRepeat) {
  const TempDir folder;
  const std::shared_ptr<Store> store = Store::open(folder.path(), "a").value();
  JournalEntry entry{.input = {.tick = 1, .wall = WallTime{1h}}};
  for (uint64_t id = 0; id < 7000; ++id) entry.output.decisions.push_back({.action_id = id});
  ASSERT_TRUE(store->append(entry, false));

  const DecisionPage first = archive_of(store).decisions({}, "").value();
  const DecisionPage second = archive_of(store).decisions({}, first.next).value();
  EXPECT_EQ(second.decisions.front().action_id, first.decisions.back().action_id + 1);
  EXPECT_EQ(first.decisions.size() + second.decisions.size(), 7000U);
  EXPECT_EQ(second.next, "");
  EXPECT_TRUE(archive_of(store).decisions({WallTime{2h}}, "").value().decisions.empty());
  EXPECT_FALSE(archive_of(store).decisions({}, "nonsense"));
}

}  // namespace
}  // namespace tidewater::history
