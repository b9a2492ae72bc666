// One replica's history in RocksDB. docs/history.md has the format. One thread may append while another prunes, and any
// number read.
#pragma once

#include <memory>

#include "coordinator/history/archive.h"
#include "coordinator/history/journal_row.h"
#include "coordinator/history/options.h"

namespace tidewater::history {

// In the table Meta: before a time, a remark on damage that was found then; and in a bundle, the span that was asked
// for.
inline constexpr std::string_view kNotePrefix = "note/";
inline constexpr const char* kSpanKey = "span";

class Store final : public Tables {
 public:
  // Creates the store if there is none. One that is damaged or too new is set aside, never deleted, and a new one
  // begun. `damage` is what the caller has found wrong with it, since not all of it shows on opening.
  static Result<std::unique_ptr<Store>> open(const std::filesystem::path& folder, const std::string& replica,
                                             const std::string& damage = {});
  // Changes nothing, so it is safe beside a running coordinator. It shows the store as it was when opened.
  static Result<std::unique_ptr<Store>> open_to_read(const std::filesystem::path& folder);
  // Those of a bundle's replicas, by name; or else only `folder` itself.
  static std::vector<std::filesystem::path> folders_in(const std::filesystem::path& folder);
  ~Store() override;

  // All or nothing. With `durable`, it returns only once the entry would survive a power cut. Unless it has a
  // checkpoint, it must follow the last that this object took. `series` is from OpenSeries::close, and
  // `shared` as for RowCodec::pack.
  Result<> append(JournalEntry entry, bool durable, const std::vector<Row>& series = {},
                  const SharedObjects& shared = {});
  // Drops what is past its retention or over the size cap, the journal first. The journal always begins at a
  // checkpoint, and keeps the last one. The cap holds if this is called at each checkpoint, and whenever it is needed.
  Result<> prune(const Options& limits, WallTime now);
  bool needs_pruning(const Options& limits) const;

  // Copies rows in, and indexes those that are decisions. They are safe only after `flush`.
  Result<> put(Table table, const std::vector<Row>& rows);
  Result<> flush();
  // Call it now and then during a long copy, in place of `prune`.
  Result<> tidy(Table table);

  // Of one that is open to read: why it ends early. Empty if it does not.
  const std::string& damage() const { return damage_; }

  Result<std::vector<Row>> page(const RowRange& range) const override;
  Result<std::map<std::string, int64_t>> bytes() const override;

 private:
  struct Database;
  class Opening;
  class Pruning;
  explicit Store(std::unique_ptr<Database> database);

  std::unique_ptr<Database> database_;
  std::string damage_;
  RowCodec row_codec_;
  uint64_t leading_term_ = 0;
  Span leading_;
};

}  // namespace tidewater::history
