#include "coordinator/history/slices.h"

#include "coordinator/history/database.h"

namespace tidewater::history {
namespace {

constexpr size_t kTickKeyBytes = 8;
// Each slice ends in one of these.
constexpr char kMoreSlices = 0;
constexpr char kLastSlice = 1;

}  // namespace

void SliceWriter::append(std::string_view bytes) {
  while (status_.ok() && unwritten_.size() + bytes.size() > kSliceBytes) {
    const size_t taken = kSliceBytes - unwritten_.size();
    unwritten_.reserve(kSliceBytes + 1);
    unwritten_.append(bytes.substr(0, taken)) += kMoreSlices;
    bytes.remove_prefix(taken);
    status_ = db_.Put({}, table_, next_key(), unwritten_);
    unwritten_.clear();
    ++slices_;
  }
  if (status_.ok()) unwritten_ += bytes;
}

Result<int64_t> SliceWriter::finish(rocksdb::WriteBatch& batch) {
  if (slices_ > 0) unwritten_ += kLastSlice;
  batch.Put(table_, slices_ > 0 ? next_key() : key_, unwritten_);
  return checked(status_).map([this] { return static_cast<int64_t>(slices_ * kSliceBytes); });
}

bool is_slice(const rocksdb::Slice& key) { return key.size() > kTickKeyBytes; }

std::optional<Row> join_slices(rocksdb::Iterator& slice, bool backward) {
  Row row{std::string(slice.key().data(), kTickKeyBytes)};
  const std::string first = row.key + key_of(uint64_t{0});
  bool whole = false;
  uint64_t index = 0;
  // Those after the last are left from an attempt that was cut short.
  for (slice.Seek(first); slice.Valid() && slice.key().starts_with(row.key); slice.Next()) {
    const std::string_view value = slice.value().ToStringView();
    if (whole || value.empty() || number_in(slice.key().ToStringView(), 1) != index) continue;
    row.value += value.substr(0, value.size() - 1);
    whole = value.back() == kLastSlice;
    ++index;
  }
  if (!slice.status().ok()) return std::nullopt;
  backward ? slice.Seek(first) : slice.SeekForPrev(row.key + key_of(UINT64_MAX));
  return whole ? std::optional(std::move(row)) : std::nullopt;
}

}  // namespace tidewater::history
