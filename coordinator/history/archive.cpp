#include "coordinator/history/archive.h"

#include "common/text.h"
#include "coordinator/history/codec.h"
#include "coordinator/history/journal_index.h"
#include "coordinator/history/journal_row.h"

namespace tidewater::history {
namespace {

constexpr size_t kDecisionsPerPage = 5000;

// Adds the subject's decisions in that range of Subjects, newest first.
Result<> add_indexed(const Tables& tables, const std::string& prefix, WallTime time, size_t most,
                     std::vector<Decision>& found) {
  const RowRange range{Table::Subjects, prefix, prefix + key_after(time), true, most - found.size()};
  return tables.scan(range, [&](const Row& row) -> Result<bool> {
    const auto stored = tables.get(Table::Decisions, row.key.substr(prefix.size()));
    if (!stored) return fail(stored.error());
    if (!*stored) return false;  // Decisions are dropped just before their index.
    return decode_decision(**stored).map([&found](Decision decision) {
      found.push_back(std::move(decision));
      return true;
    });
  });
}

}  // namespace

Result<int64_t> check_format(const std::string& version) {
  const int64_t number = parse_integer(version).value_or(0);
  if (number >= 1 && number <= kFormatVersion) return number;
  return fail(ErrorKind::Corrupt, "it has format version {}, and this build reads up to {}; use a newer Tidewater",
              version, kFormatVersion);
}

Result<Archive> Archive::open(std::shared_ptr<const Tables> tables) {
  std::map<std::string, std::string> meta;
  const Result<> scanned = tables->scan({Table::Meta}, [&meta](const Row& row) {
    meta[row.key] = row.value;
    return true;
  });
  return scanned.and_then([&meta] { return check_format(meta["format"]); }).map([&](int64_t format) {
    Archive archive;
    archive.tables_ = std::move(tables);
    archive.replica_ = meta["replica"];
    archive.format_ = format;
    return archive;
  });
}

Result<std::vector<Mark>> Archive::checkpoints() const {
  std::vector<Mark> marks;
  const Result<> scanned = tables_->scan({Table::Checkpoints}, [&marks](const Row& row) {
    marks.push_back({number_in(row.key), time_in(row.value)});
    return true;
  });
  return scanned.map([&marks] { return std::move(marks); });
}

Result<std::optional<Span>> Archive::journal_span() const { return JournalIndex::of(*this).map(&JournalIndex::span); }

Result<> Archive::read_journal(uint64_t from_tick, const std::function<Result<bool>(JournalEntry&)>& visit) const {
  RowCodec codec;
  uint64_t last_tick = 0;
  return tables_->scan({Table::Journal, key_of(from_tick)}, [&](const Row& row) -> Result<bool> {
    const bool follows = last_tick != 0 && number_in(row.key) == last_tick + 1;
    last_tick = number_in(row.key);
    auto entry = codec.unpack(row.value, follows);
    if (!entry) return fail(entry.error());
    return visit(*entry);
  });
}

Result<DecisionPage> Archive::decisions(const Span& span, std::string_view cursor) const {
  std::string first = key_of(span.from);
  if (!cursor.empty()) {
    first.clear();
    for (const std::string_view part : split(cursor, '-')) {
      const auto number = parse_integer(part);
      if (!number) return fail(ErrorKind::Invalid, "\"{}\" is not a cursor", cursor);
      first += key_of(*number);
    }
  }
  DecisionPage page;
  const RowRange range{Table::Decisions, first, key_after(span.to), false, kDecisionsPerPage + 1};
  const Result<> scanned = tables_->scan(range, [&page](const Row& row) -> Result<bool> {
    if (page.decisions.size() == kDecisionsPerPage) {
      page.next = fmt::format("{}-{}-{}", number_in(row.key, 0), number_in(row.key, 1), number_in(row.key, 2));
      return false;
    }
    return decode_decision(row.value).map([&page](Decision decision) {
      page.decisions.push_back(std::move(decision));
      return true;
    });
  });
  return scanned.map([&page] { return std::move(page); });
}

Result<> Archive::read_decisions(const Span& span, const std::function<void(Decision&)>& visit) const {
  return tables_->scan({Table::Decisions, key_of(span.from), key_after(span.to)}, [&visit](const Row& row) {
    return decode_decision(row.value).map([&visit](Decision decision) {
      visit(decision);
      return true;
    });
  });
}

Result<std::vector<Decision>> Archive::last_decisions(const Subject& subject, WallTime time, size_t most) const {
  std::vector<Decision> found;
  if (format_ == 1) {  // It has no index.
    const Result<> scanned = tables_->scan({Table::Decisions, "", key_after(time), true}, [&](const Row& row) {
      return decode_decision(row.value).map([&](Decision decision) {
        if (decision.verdict.subject == subject) found.push_back(std::move(decision));
        return found.size() < most;
      });
    });
    return scanned.map([&found] { return std::move(found); });
  }
  for (std::string before = key_after(time); found.size() < most;) {
    const auto latest = tables_->first({Table::Subjects, "", before, true});  // Which names the next day to look at.
    if (!latest) return fail(latest.error());
    if (!*latest) break;
    const WallTime day = time_in((*latest)->key);
    const Result<> added = add_indexed(*tables_, subject_prefix(subject, day), time, most, found);
    if (!added) return fail(added.error());
    before = key_of(day);
  }
  return found;
}

Result<std::vector<Span>> Archive::leading_spans() const {
  std::vector<Span> spans;
  const Result<> scanned = tables_->scan({Table::Leadership}, [&spans](const Row& row) {
    spans.push_back({time_in(row.key), time_in(row.value)});
    return true;
  });
  return scanned.map([&spans] { return std::move(spans); });
}

}  // namespace tidewater::history
