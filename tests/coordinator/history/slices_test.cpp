#include "coordinator/history/slices.h"

#include <gtest/gtest.h>

#include "common/temp_dir.h"
#include "coordinator/history/archive.h"
#include "coordinator/history/store.h"

namespace tidewater::history {
namespace {

using Ticks = std::vector<uint64_t>;

JournalEntry entry_of(uint64_t tick, size_t bytes) {
  return {.checkpoint = Checkpoint{},
          .input = {.tick = tick, .settings_error = std::string(bytes, static_cast<char>('a' + tick))}};
}

Ticks ticks_in(const Store& store, RowRange range) {
  Ticks ticks;
  range.table = Table::Journal;
  EXPECT_TRUE(store.scan(range, [&ticks](const Row& row) {
    EXPECT_EQ(row.key.size(), 8U);
    ticks.push_back(number_in(row.key));
    return true;
  }));
  return ticks;
}

TEST(Slices, ALargeRowReadsAsOneInEveryRangeAndDirection) {
  const TempDir folder;
  const std::shared_ptr<Store> store = Store::open(folder.path(), "a").value();
  const std::vector<size_t> sizes{2 * kSliceBytes + 5, 10, kSliceBytes, kSliceBytes + 1000, 10, 3 * kSliceBytes};
  for (uint64_t tick = 1; tick <= sizes.size(); ++tick)
    ASSERT_TRUE(store->append(entry_of(tick, sizes[tick - 1]), false));

  EXPECT_EQ(ticks_in(*store, {}), (Ticks{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(ticks_in(*store, {.backward = true}), (Ticks{6, 5, 4, 3, 2, 1}));
  EXPECT_EQ(ticks_in(*store, {.from = key_of(3), .before = key_of(6)}), (Ticks{3, 4, 5}));
  EXPECT_EQ(ticks_in(*store, {.from = key_of(3), .before = key_of(5), .backward = true}), (Ticks{4, 3}));
  EXPECT_GT(store->get(Table::Journal, key_of(4)).value().value().size(), kSliceBytes);
  uint64_t tick = 0;
  ASSERT_TRUE(Archive::open(store).value().read_journal(0, [&](const JournalEntry& entry) {
    ++tick;
    EXPECT_TRUE(entry == entry_of(tick, sizes[tick - 1])) << tick;
    return true;
  }));
  EXPECT_EQ(tick, 6U);
}

TEST(Slices, ARowThatWasCutShortIsNotThereAndItsTickCanBeWrittenAgain) {
  for (const size_t bytes : {size_t{10}, kSliceBytes + 10}) {
    const TempDir folder;
    const std::shared_ptr<Store> store = Store::open(folder.path(), "a").value();
    ASSERT_TRUE(store->append(entry_of(1, 10), false));
    for (uint64_t index = 0; index < 3; ++index)
      ASSERT_TRUE(store->put(Table::Journal, {{key_of(2) + key_of(index), std::string("x\0", 2)}}));
    EXPECT_EQ(ticks_in(*store, {}), Ticks{1});
    EXPECT_EQ(ticks_in(*store, {.backward = true}), Ticks{1});

    ASSERT_TRUE(store->append(entry_of(2, bytes), false));
    ASSERT_TRUE(store->append(entry_of(3, 10), false));
    EXPECT_EQ(ticks_in(*store, {.backward = true}), (Ticks{3, 2, 1}));
    std::vector<JournalEntry> entries;
    ASSERT_TRUE(Archive::open(store).value().read_journal(2, [&entries](const JournalEntry& entry) {
      entries.push_back(entry);
      return true;
    }));
    EXPECT_TRUE(entries == (std::vector{entry_of(2, bytes), entry_of(3, 10)}));
  }
}

}  // namespace
}  // namespace tidewater::history
