// A history as sorted rows, wherever it is: on this disk, or behind a coordinator's API. docs/history.md has the
// format.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <vector>

#include "coordinator/model/decision.h"

namespace tidewater::history {

inline constexpr int64_t kFormatVersion = 3;

enum class Table : uint8_t { Meta, Journal, Decisions, Checkpoints, Leadership, Subjects, Series };
inline constexpr std::array<std::string_view, 7> kTableNames{"default",    "journal",  "decisions", "checkpoints",
                                                             "leadership", "subjects", "series"};

// Both ends are part of it.
struct Span {
  WallTime from{};
  WallTime to = WallTime::max();
  bool operator==(const Span&) const = default;

  bool contains(WallTime time) const { return from <= time && time <= to; }
};

struct Row {
  std::string key;
  std::string value;
  bool operator==(const Row&) const = default;
};

struct RowRange {
  Table table = Table::Meta;
  std::string from;
  std::string before;  // Empty: to the end.
  bool backward = false;
  size_t most_rows = SIZE_MAX;
};

// Any number of threads may read one.
class Tables {
 public:
  virtual ~Tables() = default;

  // The first few megabytes of the range. Empty only if the range is.
  virtual Result<std::vector<Row>> page(const RowRange& range) const = 0;
  // On disk, by table name, and "log" for what has yet to reach a table.
  virtual Result<std::map<std::string, int64_t>> bytes() const = 0;

  // Visits the whole range, or until `visit` gives false or fails.
  Result<> scan(RowRange range, const std::function<Result<bool>(const Row&)>& visit) const;
  Result<std::optional<Row>> first(RowRange range) const;
  Result<std::optional<std::string>> get(Table table, const std::string& key) const;
};

// A page on the wire: each key and each value after its length.
std::string join_rows(const std::vector<Row>& rows);
Result<std::vector<Row>> split_rows(std::string_view bytes);

// Big-endian, so that keys sort as their numbers do.
std::string key_of(uint64_t number);
std::string key_of(WallTime time);
uint64_t number_in(std::string_view key, size_t position = 0);
WallTime time_in(std::string_view key);
// The first key after all that begin with this time.
std::string key_after(WallTime time);
// In the table Subjects, this precedes the keys of that subject's decisions on the day of `time`.
std::string subject_prefix(const Subject& subject, WallTime time);

}  // namespace tidewater::history
