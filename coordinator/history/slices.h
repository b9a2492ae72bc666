// RocksDB holds a row up to three times over on its way to the disk. So a row of the journal that is too large for that
// is stored in slices, which only the store itself sees. docs/history.md has the format.
#pragma once

#include <rocksdb/db.h>

#include "coordinator/history/tables.h"

namespace tidewater::history {

inline constexpr size_t kSliceBytes = size_t{1} << 20;

// For one row.
class SliceWriter {
 public:
  SliceWriter(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* table, std::string key)
      : db_(db), table_(table), key_(std::move(key)) {}

  void append(std::string_view bytes);
  // The row exists once that batch is written. Gives the bytes that were written before it.
  Result<int64_t> finish(rocksdb::WriteBatch& batch);

 private:
  std::string next_key() const { return key_ + key_of(slices_); }

  rocksdb::DB& db_;
  rocksdb::ColumnFamilyHandle* table_;
  std::string key_;
  std::string unwritten_;
  uint64_t slices_ = 0;
  rocksdb::Status status_;
};

bool is_slice(const rocksdb::Slice& key);
// The row to which the iterator's slice belongs; absent if its writing was cut short. It leaves the iterator on that
// row's last slice, or going backward on its first, unless it fails.
std::optional<Row> join_slices(rocksdb::Iterator& slice, bool backward);

}  // namespace tidewater::history
