#include "coordinator/history/store.h"

#include <rocksdb/table.h>
#include <rocksdb/write_batch.h>

#include "coordinator/history/codec.h"
#include "coordinator/history/database.h"
#include "coordinator/history/slices.h"

namespace tidewater::history {
namespace {

constexpr size_t kPageBytes = size_t{2} << 20;
constexpr int64_t kCopiedFileBytes = int64_t{32} << 20;

}  // namespace

rocksdb::Options database_options() {
  rocksdb::BlockBasedTableOptions table;
  table.block_size = size_t{256} << 10;  // Ticks repeat each other, and compression only sees within a block.
  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.compression = rocksdb::kZSTD;
  options.write_buffer_size = size_t{16} << 20;
  options.max_total_wal_size = uint64_t{64} << 20;
  options.disable_auto_compactions = true;  // See table_files.h.
  options.max_manifest_file_size = size_t{32} << 10;
  options.allow_fallocate = false;
  options.stats_dump_period_sec = 0;
  options.create_missing_column_families = true;
  return options;
}

Result<> checked(const rocksdb::Status& status) {
  if (status.ok()) return {};
  if (status.IsCorruption()) return fail(ErrorKind::Corrupt, "a file is damaged ({})", status.ToString());
  if (status.IsPathNotFound()) return fail(ErrorKind::Corrupt, "a file is missing ({})", status.ToString());
  if (status.IsNoSpace()) return fail(ErrorKind::Unavailable, "the disk is full ({})", status.ToString());
  return fail(ErrorKind::Unavailable, "{}", status.ToString());
}

Store::Database::~Database() {
  for (rocksdb::ColumnFamilyHandle* handle : tables) {
    if (handle) db->DestroyColumnFamilyHandle(handle);
  }
}

Store::Store(std::unique_ptr<Database> database) : database_(std::move(database)) {}

Store::~Store() = default;

Result<> Store::append(JournalEntry entry, bool durable, const std::vector<Row>& series, const SharedObjects& shared) {
  const TickInput& input = entry.input;
  rocksdb::WriteBatch batch;
  if (entry.checkpoint) batch.Put(database_->table(Table::Checkpoints), key_of(input.tick), key_of(input.wall));
  uint64_t position = 0;
  for (const Decision& decision : entry.output.decisions) {
    const std::string key = key_of(input.wall) + key_of(input.tick) + key_of(position++);
    batch.Put(database_->table(Table::Decisions), key, encode(decision));
    batch.Put(database_->table(Table::Subjects), subject_prefix(decision.verdict.subject, input.wall) + key, "");
  }
  if (input.term != 0) {
    const bool continues = input.term == leading_term_ && input.wall >= leading_.to;
    leading_ = {continues ? leading_.from : input.wall, input.wall};
    batch.Put(database_->table(Table::Leadership), key_of(leading_.from), key_of(leading_.to));
  }
  leading_term_ = input.term;
  for (const Row& row : series) batch.Put(database_->table(Table::Series), row.key, row.value);
  SliceWriter row(*database_->db, database_->table(Table::Journal), key_of(input.tick));
  row_codec_.pack(std::move(entry), shared, [&row](std::string_view piece) { row.append(piece); });
  const Result<int64_t> sliced_bytes = row.finish(batch);
  if (!sliced_bytes) return fail(sliced_bytes.error());
  const int64_t bytes = *sliced_bytes + static_cast<int64_t>(batch.GetDataSize());
  database_->logged_bytes += bytes;
  if (bytes > database_->largest_tick_bytes) database_->largest_tick_bytes = bytes;
  const auto lock = series.empty() ? std::unique_lock<std::mutex>() : std::unique_lock(database_->series_writes);
  rocksdb::WriteOptions options;
  options.sync = durable;
  return checked(database_->db->Write(options, &batch));
}

Result<> Store::put(Table table, const std::vector<Row>& rows) {
  rocksdb::WriteBatch batch;
  for (const Row& row : rows) {
    batch.Put(database_->table(table), row.key, row.value);
    if (table != Table::Decisions) continue;
    const Result<Decision> decision = decode_decision(row.value);
    if (!decision) return fail(decision.error());
    batch.Put(database_->table(Table::Subjects), subject_prefix(decision->verdict.subject, time_in(row.key)) + row.key,
              "");
  }
  rocksdb::WriteOptions options;
  options.disableWAL = true;
  return checked(database_->db->Write(options, &batch));
}

Result<> Store::flush() { return checked(database_->db->Flush({}, database_->tables)); }

Result<> Store::tidy(Table table) {
  return TableFiles(*database_->db, database_->table(table), database_->forgetting, kCopiedFileBytes).tidy();
}

Result<std::vector<Row>> Store::page(const RowRange& range) const {
  std::vector<Row> rows;
  rocksdb::ColumnFamilyHandle* table = database_->table(range.table);
  if (!table) return rows;
  // A bound that is just after a row's key must be after its slices too.
  const bool sliced = range.table == Table::Journal;
  const auto bound = [sliced](const std::string& key) {
    return sliced && is_slice(key) ? key_of(number_in(key) + 1) : key;
  };
  const std::string lower = bound(range.from);
  const std::string upper = bound(range.before);
  const rocksdb::Slice from(lower);
  const rocksdb::Slice before(upper);
  rocksdb::ReadOptions options;
  options.iterate_lower_bound = &from;
  if (!before.empty()) options.iterate_upper_bound = &before;
  if (!before.empty() && before.compare(from) <= 0) return rows;
  const std::unique_ptr<rocksdb::Iterator> row(database_->db->NewIterator(options, table));
  range.backward ? row->SeekToLast() : row->SeekToFirst();
  for (size_t bytes = 0; row->Valid(); range.backward ? row->Prev() : row->Next()) {
    std::optional<Row> next = sliced && is_slice(row->key()) ? join_slices(*row, range.backward)
                                                             : Row{row->key().ToString(), row->value().ToString()};
    if (next) {
      bytes += next->key.size() + next->value.size();
      rows.push_back(std::move(*next));
    }
    if (bytes >= kPageBytes || rows.size() >= range.most_rows || !row->Valid()) break;
  }
  return checked(row->status()).map([&rows] { return std::move(rows); });
}

Result<std::map<std::string, int64_t>> Store::bytes() const {
  std::map<std::string, int64_t> sizes{{"log", 0}};
  for (rocksdb::ColumnFamilyHandle* table : database_->tables) {
    uint64_t size = 0;
    if (table != nullptr && database_->db->GetIntProperty(table, rocksdb::DB::Properties::kTotalSstFilesSize, &size))
      sizes[table->GetName()] = static_cast<int64_t>(size);
  }
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(database_->db->GetName(), error)) {
    const uintmax_t size = file.path().extension() == ".log" ? file.file_size(error) : 0;
    sizes["log"] += error ? 0 : static_cast<int64_t>(size);  // It may just have gone.
  }
  return sizes;
}

}  // namespace tidewater::history
