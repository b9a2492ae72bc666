// Every build reads the stores of every earlier format. Nothing here asks that it would decide as they did.
#include <rocksdb/db.h>

#include "coordinator/history/codec.h"
#include "coordinator/history/series_block.h"
#include "tests/support/recording.h"
#include "tests/tools/keep/stores.h"

namespace tidewater::history {
namespace {

std::vector<JournalEntry> entries_of(const Archive& archive) {
  std::vector<JournalEntry> entries;
  const Result<> read = archive.read_journal(0, [&entries](JournalEntry& entry) {
    entries.push_back(std::move(entry));
    return true;
  });
  EXPECT_TRUE(read) << read.error().message;
  return entries;
}

// Its decisions, and their index, are those of these entries.
void expect_decisions_of(const std::vector<JournalEntry>& entries, const Archive& archive) {
  std::vector<Decision> all;
  std::map<Subject, std::vector<Decision>> newest_first;
  for (const JournalEntry& entry : entries) {
    for (const Decision& decision : entry.output.decisions) {
      all.push_back(decision);
      std::vector<Decision>& own = newest_first[decision.verdict.subject];
      own.insert(own.begin(), decision);
    }
  }
  EXPECT_GE(newest_first.size(), 3U);
  EXPECT_TRUE(archive.decisions({}, "").value().decisions == all);
  for (const auto& [subject, own] : newest_first)
    EXPECT_TRUE(archive.last_decisions(subject, entries.back().input.wall, 1000).value() == own);
}

// As the builds of that format did: five column families, and the samples inside each entry.
void write_format_1(const std::filesystem::path& folder, const std::vector<JournalEntry>& entries) {
  rocksdb::Options options;
  options.create_if_missing = options.create_missing_column_families = true;
  std::vector<rocksdb::ColumnFamilyDescriptor> names;
  for (const char* name : {"default", "journal", "decisions", "checkpoints", "leadership"})
    names.emplace_back(name, options);
  std::vector<rocksdb::ColumnFamilyHandle*> tables;
  rocksdb::DB* opened = nullptr;
  ASSERT_TRUE(rocksdb::DB::Open(options, folder / "store", names, &tables, &opened).ok());
  const std::unique_ptr<rocksdb::DB> db(opened);
  db->Put({}, "format", "1");
  db->Put({}, "replica", "old");
  for (const JournalEntry& entry : entries) {
    const TickInput& input = entry.input;
    db->Put({}, tables[1], key_of(input.tick), encode(entry));
    uint64_t position = 0;
    for (const Decision& decision : entry.output.decisions)
      db->Put({}, tables[2], key_of(input.wall) + key_of(input.tick) + key_of(position++), encode(decision));
    if (entry.checkpoint) db->Put({}, tables[3], key_of(input.tick), key_of(input.wall));
    db->Put({}, tables[4], key_of(entries.front().input.wall), key_of(input.wall));
    if (input.tick == entries.size() / 2) db->Flush({}, tables);
  }
  for (rocksdb::ColumnFamilyHandle* table : tables) db->DestroyColumnFamilyHandle(table);
}

TEST(Formats, Format1IsReadAndExportedAsItIsAndACoordinatorUpgradesItWithNothingLost) {
  testing::Scene scene{{.options = {.settings = testing::active_settings(), .coordinators = 1}}};
  testing::Recording recording(scene);
  scene.load(1900);
  scene.run_for(40s);
  recording.flush();
  const std::vector<JournalEntry> entries = entries_of(testing::archive_in(recording.folder(0)));
  const TempDir folder;
  write_format_1(folder.path(), entries);
  const auto expect_whole = [&entries](const std::filesystem::path& path, int64_t format) {
    const Archive archive = testing::archive_in(path);
    EXPECT_EQ(archive.format(), format);
    std::vector<JournalEntry> read = entries_of(archive);
    read.resize(entries.size());
    EXPECT_TRUE(read == entries);
    expect_decisions_of(entries, archive);
    EXPECT_EQ(archive.leading_spans().value().at(0), (Span{entries.front().input.wall, entries.back().input.wall}));
    EXPECT_EQ(read_series({archive}, {}).value().size(), 4U);
  };

  const auto files = testing::contents_of(folder.path());
  expect_whole(folder.path(), 1);
  testing::Terminal terminal;
  EXPECT_EQ(terminal.info(folder.path())["replicas"][0]["format"], 1);
  const TempDir bundle;
  ASSERT_TRUE(cli::export_history(terminal.on(folder.path()), {}, bundle.path()));
  expect_whole(bundle.path() / "old", kFormatVersion);
  EXPECT_TRUE(testing::contents_of(folder.path()) == files);

  RecordedEngine engine({.path = folder.path()}, "old");
  expect_whole(folder.path(), kFormatVersion);
  engine.step({.wall = scene.cluster().now() + 1s});
  engine.flush();
  const Replay replayed = replay(testing::archive_in(folder.path())).value();
  EXPECT_EQ(replayed.ticks, 41U);
  EXPECT_FALSE(replayed.difference);
}

// docs/keeping.md says how these are made. The figures are those of the driver's load.
TEST(Formats, TheKeptStoreOfEachFormatIsReadWhole) {
  const WallTime start{1'700'000'000s};
  for (int64_t format = 2; format <= kFormatVersion; ++format) {
    const auto kept = fmt::format("{}/tests/data/history/format-{}", TIDEWATER_SOURCE_DIR, format);
    const TempDir upgraded;
    std::filesystem::copy(kept, upgraded.path(), std::filesystem::copy_options::recursive);
    ASSERT_TRUE(Store::open(upgraded.path(), "driver"));
    EXPECT_EQ(testing::archive_in(kept).format(), format);
    for (const Archive& archive : {testing::archive_in(kept), testing::archive_in(upgraded.path())}) {
      EXPECT_EQ(dynamic_cast<const Store&>(archive.tables()).damage(), "");
      const std::vector<JournalEntry> entries = entries_of(archive);
      ASSERT_EQ(entries.size(), 310U);
      EXPECT_EQ(archive.leading_spans().value(), (std::vector<Span>{{start + 1s, start + 310s}}));
      const Checkpoint& state = entries[300].checkpoint.value();
      EXPECT_EQ(state.memory.settings.replicas.downscale_stabilization, 3s);
      EXPECT_EQ(state.memory.scalers.size(), 1U);
      for (const auto& [index, millicores] : {std::pair(25, 1900), {55, 500}, {309, 1900}}) {
        int64_t used = 0;
        for (const NodeUsage& node : entries.at(index).input.usage) {
          for (const PodUsage& pod : node.pods.list()) used += pod.containers.at(0).cpu_millicores.value();
        }
        EXPECT_EQ(used, millicores);
      }
      expect_decisions_of(entries, archive);

      const auto series = read_series({archive}, {{start + 40s, start + 54s}, 15s}).value();
      EXPECT_EQ(series.size(), 4U);
      EXPECT_EQ(series.at({SeriesKind::Workload, "workload/shop/web"}).at(Figure::CpuMillicores).at(0).mean, 500);
      const std::vector<Row> blocks = testing::rows_of(archive, Table::Series);
      EXPECT_FALSE(blocks.empty());
      for (const Row& block : blocks) EXPECT_TRUE(Block().add(block.value));
    }
  }
}

}  // namespace
}  // namespace tidewater::history
