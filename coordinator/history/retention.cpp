// The part of Store that forgets.
#include <rocksdb/write_batch.h>

#include <set>

#include "common/log.h"
#include "coordinator/history/database.h"
#include "coordinator/history/series_block.h"

namespace tidewater::history {
namespace {

// Rows may outstay their retention by this share of it, so that the oldest file is seldom written again.
constexpr int64_t kSlackDivisor = 32;
constexpr Duration kLongestBelievedStep = 1h;
constexpr Duration kDoubtOfAStep = 24h;

// How the cap is shared out. From one pruning to the next the folder grows by the log, then by its flush, and then by
// the few files that are written again; the reserve has room for all that. A checkpoint comes on top, in the log and
// in its flush.
struct SizePlan {
  explicit SizePlan(const Options& limits, int64_t checkpoint_bytes = 0)
      : reserve_bytes(std::min(limits.max_size_bytes / 4, int64_t{1} << 30)),
        pruned_bytes(limits.max_size_bytes - reserve_bytes - std::min(2 * checkpoint_bytes, limits.max_size_bytes / 4)),
        log_bytes(std::clamp(reserve_bytes / 4, int64_t{64} << 10, int64_t{32} << 20)),
        file_bytes(std::clamp(reserve_bytes / 16, int64_t{16} << 10, int64_t{32} << 20)) {}

  int64_t reserve_bytes;
  int64_t pruned_bytes;
  int64_t log_bytes;
  int64_t file_bytes;
};

}  // namespace

class Store::Pruning {
 public:
  Pruning(Store& store, const Options& limits) : store_(store), database_(*store.database_), limits_(limits) {}

  // A step that fails does not hold up the others: least of all the cap.
  Result<> run(WallTime wall) {
    const Result<WallTime> believed = believed_time(wall);
    const WallTime now = believed.value_or(WallTime{});
    const std::array<Result<>, 8> steps{
        believed.map([](WallTime) {}), flush(), expire_journal(now), expire_records(now), roll_up(kTiers[2], now),
        roll_up(kTiers[1], now),       tidy(),  fit_cap(wall)};
    const auto* failed = std::ranges::find(steps, false, &Result<>::has_value);
    return failed == steps.end() ? Result<>{} : *failed;
  }

 private:
  TableFiles files(Table table) const {
    return {*database_.db, database_.table(table), database_.forgetting, plan_.file_bytes};
  }

  Result<> flush() const { return checked(database_.db->Flush({}, database_.tables)); }

  int64_t excess_bytes() const { return bytes_in_folder(database_.db->GetName()) - plan_.pruned_bytes; }

  // Not through the store, which would join the slices of a checkpoint only to give its key.
  Result<std::string> end_key(Table table, bool last) const {
    const std::unique_ptr<rocksdb::Iterator> row(database_.db->NewIterator({}, database_.table(table)));
    last ? row->SeekToLast() : row->SeekToFirst();
    return checked(row->status()).map([&row] { return row->Valid() ? row->key().ToString() : ""; });
  }

  // Until a step of the clock has lasted for a day, age is counted in ticks. A long stop looks the same, and only
  // delays the expiry by that day.
  Result<WallTime> believed_time(WallTime wall) {
    const auto last_key = end_key(Table::Journal, true);
    if (!last_key) return fail(last_key.error());
    const uint64_t tick = number_in(*last_key);
    return store_.get(Table::Meta, "clock").and_then([&](const std::optional<std::string>& agreed) -> Result<WallTime> {
      if (agreed && tick >= number_in(*agreed, 1)) {
        const Duration since = static_cast<int64_t>(tick - number_in(*agreed, 1)) * kTickPeriod;
        const WallTime counted = time_in(*agreed) + since;
        if (since < kDoubtOfAStep && std::chrono::abs(wall - counted) > kLongestBelievedStep)
          return std::min(wall, counted);
      }
      return checked(database_.db->Put({}, "clock", key_of(wall) + key_of(tick))).map([wall] { return wall; });
    });
  }

  // The index first: a journal that begins before it is still whole.
  Result<> cut_journal(const std::string& tick) {
    return flush()  // Ticks have been recorded meanwhile, and none before the cut may stay in the log.
        .and_then([&] { return files(Table::Checkpoints).drop(tick); })
        .and_then([&] { return files(Table::Journal).drop(tick); });
  }

  Result<> expire_journal(WallTime now) {
    const WallTime limit = now - limits_.journal_retention;
    std::string start;
    bool overdue = false;
    const Result<> scanned = store_.scan({Table::Checkpoints}, [&](const Row& mark) {
      const WallTime time = time_in(mark.value);
      if (time > now) return true;  // The clock was wrong then, so it goes with its neighbours.
      if (start.empty()) overdue = time <= limit - limits_.journal_retention / kSlackDivisor;
      if (!start.empty() && time > limit) return false;
      start = mark.key;
      return overdue;
    });
    return scanned.and_then([&] { return overdue ? cut_journal(start) : Result<>{}; });
  }

  // All that is kept by time. A spell as leader stays while it may speak for a block of series.
  Result<> cut_records(WallTime before, WallTime series_before) {
    std::string first_spell;
    const Result<> scanned = store_.scan({Table::Leadership}, [&](const Row& spell) {
      first_spell = spell.key;
      return time_in(spell.value) < series_before;
    });
    const WallTime day = round_down(before, 24h);
    const auto is_of_dropped = [before](std::string_view key) {
      constexpr size_t kDecisionKeyBytes = 24;
      return time_in(key.substr(key.size() - std::min(key.size(), kDecisionKeyBytes))) < before;
    };
    return scanned.and_then([&] { return files(Table::Decisions).drop(key_of(before)); })
        .and_then([&] { return files(Table::Subjects).drop(key_of(day), key_after(day), is_of_dropped); })
        .and_then([&] { return files(Table::Series).drop(key_of(series_before)); })
        .and_then([&] { return files(Table::Leadership).drop(first_spell); });
  }

  Result<> expire_records(WallTime now) {
    const WallTime limit = std::max(now - limits_.retention, WallTime{});
    const Duration slack = limits_.retention / kSlackDivisor;
    WallTime series_limit = limit;
    for (const Tier& tier : kTiers) {
      if (tier.age < limits_.retention) series_limit = round_down(limit, tier.period);
    }
    for (const auto& [table, own_limit] : {std::pair(Table::Decisions, limit), {Table::Series, series_limit}}) {
      const auto first = end_key(table, false);
      if (!first) return fail(first.error());
      if (!first->empty() && time_in(*first) < own_limit - slack) return cut_records(limit, series_limit);
    }
    return {};
  }

  // Oldest first, so that those that are still to do always follow the last that is done.
  Result<> roll_up(const Tier& tier, WallTime now) {
    std::set<WallTime> periods;
    for (std::string before = key_of(round_down(now - tier.age, tier.period));;) {
      const auto last = store_.first({Table::Series, "", before, true});
      if (!last) return fail(last.error());
      if (!*last || block_key_in((*last)->key).step >= tier.step) break;
      before = key_of(*periods.insert(round_down(time_in((*last)->key), tier.period)).first);
    }
    Result<> done;
    for (const WallTime period : periods) done = done.and_then([&] { return roll_up_period(tier, period); });
    return done;
  }

  Result<> roll_up_period(const Tier& tier, WallTime period) {
    rocksdb::ColumnFamilyHandle* table = database_.table(Table::Series);
    Block block(tier.step);
    BlockKey key{period, tier.step};
    rocksdb::WriteBatch batch;
    const Result<> scanned =
        store_.scan({Table::Series, key_of(period), key_of(period + tier.period)}, [&](const Row& row) -> Result<bool> {
          if (block_key_in(row.key).step > tier.step) return true;  // The clock has been set back since.
          key.tick = std::max(key.tick, block_key_in(row.key).tick);
          batch.Delete(table, row.key);
          return block.add(row.value).map([] { return true; });
        });
    if (!scanned) return fail(scanned.error());
    batch.Put(table, key_of(key), block.pack());

    // Sunk together with a new block, it would overlap every file between the two.
    const auto settle = [this] { return flush().and_then([this] { return files(Table::Series).sink(); }); };
    const std::scoped_lock lock(database_.series_writes);
    return settle().and_then([&] { return checked(database_.db->Write({}, &batch)); }).and_then(settle);
  }

  Result<> tidy() {
    Result<> done;
    for (size_t table = 0; table < kTableNames.size(); ++table) {
      if (Result<> own = files(static_cast<Table>(table)).tidy(); !own) done = own;
    }
    return done;
  }

  // Each cut takes a file more than it must, so that the next is not due at once. Sizes of ranges are rough, so the
  // folder is measured again after it.
  Result<> fit_cap(WallTime wall) {
    int64_t excess = excess_bytes();
    if (excess <= 0) return {};
    std::vector<std::string> marks;
    Result<> done = store_.scan({Table::Checkpoints}, [&marks](const Row& mark) {
      marks.push_back(mark.key);
      return true;
    });
    for (size_t start = 1; done && excess > 0 && start < marks.size(); ++start) {
      const bool enough = files(Table::Journal).bytes_between("", marks[start]) >= excess + plan_.file_bytes;
      if (!enough && start + 1 < marks.size()) continue;
      done = cut_journal(marks[start]);
      excess = excess_bytes();
    }
    const WallTime latest = round_down(wall, kTiers[0].period) - kTiers[0].period;
    for (WallTime cut{}; done && excess > 0 && cut < latest; excess = excess_bytes()) {
      cut = time_that_frees(excess + plan_.file_bytes, cut + 1s, latest);
      done = cut_records(cut, cut);
    }
    if (done && excess > 0 && !std::exchange(database_.warned_of_cap, true)) {
      log::warning(
          "history.max_size leaves no room for more than the last few minutes, and may be exceeded; raise it "
          "well above {} MiB",
          ((excess + plan_.pruned_bytes) >> 20) + 1);
    }
    return done;
  }

  WallTime time_that_frees(int64_t bytes, WallTime earliest, WallTime latest) const {
    while (earliest < latest) {
      const WallTime middle = earliest + (latest - earliest) / 2;
      const int64_t freed = files(Table::Decisions).bytes_between("", key_of(middle)) +
                            files(Table::Series).bytes_between("", key_of(middle)) +
                            files(Table::Subjects).bytes_between("", key_of(round_down(middle, 24h)));
      if (freed >= bytes) {
        latest = middle;
      } else {
        earliest = middle + 1ms;
      }
    }
    return latest;
  }

  Store& store_;
  Database& database_;
  const Options& limits_;
  const SizePlan plan_{limits_, database_.largest_tick_bytes};
};

bool Store::needs_pruning(const Options& limits) const { return database_->logged_bytes >= SizePlan(limits).log_bytes; }

Result<> Store::prune(const Options& limits, WallTime now) {
  const std::scoped_lock lock(database_->pruning);
  database_->logged_bytes = 0;
  return Pruning(*this, limits).run(now);
}

}  // namespace tidewater::history
