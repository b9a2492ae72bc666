#include "coordinator/history/journal_row.h"

#include <zstd.h>

#include "coordinator/history/codec.h"
#include "coordinator/history/varint.h"

namespace tidewater::history {
namespace {

constexpr size_t kObjectsPerPart = 1000;
constexpr size_t kLargeEntriesPerPart = 100;  // A node's samples, or a scaler's profile.
// Up to this many, the store's own compression does better, since it also sees the neighbouring ticks.
constexpr size_t kMostObjectsInOnePiece = 10'000;
constexpr size_t kMostPartBytes = size_t{1} << 30;

using Objects = std::vector<Object>;

Objects& given_objects(JournalEntry& entry) { return entry.input.cluster.upserted; }

Checkpoint& state_in(JournalEntry& entry) { return entry.checkpoint ? *entry.checkpoint : entry.checkpoint.emplace(); }

Objects& kept_objects(JournalEntry& entry) { return state_in(entry).cluster.upserted; }

void put_part(const JournalEntry& part, const RowSink& out) {
  const std::string plain = encode(part);
  std::string frame(ZSTD_compressBound(plain.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), plain.data(), plain.size(), ZSTD_CLEVEL_DEFAULT));
  std::string text;
  put_text(text, frame);
  out(text);
}

Object object_of(Object& object) { return std::move(object); }
template <typename T>
Object object_of(const Shared<T>& shared) {
  return *shared;
}

template <typename Items>
void put_objects(Items&& items, Objects& (*place)(JournalEntry&), const RowSink& out) {
  for (size_t next = 0; next < items.size();) {
    JournalEntry part;
    while (next < items.size() && place(part).size() < kObjectsPerPart) place(part).push_back(object_of(items[next++]));
    put_part(part, out);
  }
}

template <typename Map>
void put_entries(Memory& memory, Map Memory::* field, size_t per_part, const RowSink& out) {
  for (Map& all = memory.*field; !all.empty();) {
    JournalEntry part;
    Map& some = state_in(part).memory.*field;
    while (!all.empty() && some.size() < per_part) some.insert(some.end(), all.extract(all.begin()));
    put_part(part, out);
  }
}

// What goes into parts.
struct Bulk {
  Objects given;
  bool of_checkpoint = false;
  Memory memory;
  Objects kept;
};

Bulk take_bulk(JournalEntry& entry, const SharedObjects& shared) {
  Bulk bulk;
  if (given_objects(entry).size() > kMostObjectsInOnePiece) bulk.given.swap(given_objects(entry));
  if (!entry.checkpoint) return bulk;
  bulk.of_checkpoint = shared.size() + kept_objects(entry).size() > kMostObjectsInOnePiece;
  if (!bulk.of_checkpoint) {
    kept_objects(entry) = shared.copied_before(std::move(kept_objects(entry)));
    return bulk;
  }
  bulk.kept.swap(kept_objects(entry));
  Memory& memory = entry.checkpoint->memory;
  bulk.memory.usage.swap(memory.usage);
  bulk.memory.scalers.swap(memory.scalers);
  bulk.memory.reported.swap(memory.reported);
  bulk.memory.standings.swap(memory.standings);
  return bulk;
}

void put_bulk(Bulk bulk, const SharedObjects& shared, const RowSink& out) {
  put_objects(std::exchange(bulk.given, {}), given_objects, out);
  if (!bulk.of_checkpoint) return;
  put_entries(bulk.memory, &Memory::usage, kLargeEntriesPerPart, out);
  put_entries(bulk.memory, &Memory::scalers, kLargeEntriesPerPart, out);
  put_entries(bulk.memory, &Memory::reported, kObjectsPerPart, out);
  put_entries(bulk.memory, &Memory::standings, kObjectsPerPart, out);
  // The others are copies, so they are packed and freed first.
  std::string last_parts;
  put_objects(std::exchange(bulk.kept, {}), kept_objects, [&last_parts](std::string_view part) { last_parts += part; });
  put_objects(shared.pods, kept_objects, out);
  put_objects(shared.nodes, kept_objects, out);
  put_objects(shared.workloads, kept_objects, out);
  out(last_parts);
}

Result<> merge_part(std::string_view frame, JournalEntry& entry) {
  const auto damaged = [] { return fail(ErrorKind::Corrupt, "a part of a stored tick cannot be read"); };
  const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());  // An error is a vast size.
  if (size > kMostPartBytes || size / frame.size() > ZSTD_BLOCKSIZE_MAX) return damaged();
  std::string plain(size, '\0');
  if (ZSTD_decompress(plain.data(), plain.size(), frame.data(), frame.size()) != size) return damaged();
  std::string_view bytes = plain;
  Result<JournalEntry> part = take_entry(bytes);
  if (!part) return fail(part.error());
  std::ranges::move(given_objects(*part), std::back_inserter(given_objects(entry)));
  if (!part->checkpoint) return {};
  if (!entry.checkpoint) return damaged();
  std::ranges::move(kept_objects(*part), std::back_inserter(kept_objects(entry)));
  Memory& memory = entry.checkpoint->memory;
  memory.usage.merge(part->checkpoint->memory.usage);
  memory.scalers.merge(part->checkpoint->memory.scalers);
  memory.reported.merge(part->checkpoint->memory.reported);
  memory.standings.merge(part->checkpoint->memory.standings);
  return {};
}

}  // namespace

void RowCodec::pack(JournalEntry entry, const SharedObjects& shared, const RowSink& out) {
  if (entry.checkpoint) usage_codec_ = {};
  std::vector<NodeUsage> usage = std::exchange(entry.input.usage, {});
  Bulk bulk = take_bulk(entry, shared);
  out(encode(std::exchange(entry, {})));
  usage_codec_.pack(std::exchange(usage, {}), out);
  put_bulk(std::move(bulk), shared, out);
}

Result<JournalEntry> RowCodec::unpack(std::string_view row, bool follows) {
  Result<JournalEntry> entry = take_entry(row);
  if (entry && !entry->checkpoint && !follows) {
    return fail(ErrorKind::Corrupt, "the journal has neither a checkpoint at tick {} nor the tick before",
                entry->input.tick);
  }
  if (!entry || row.empty()) return entry;  // Format 1 has the samples in the entry.
  if (entry->checkpoint) usage_codec_ = {};
  auto usage = usage_codec_.take(row);
  if (!usage) return fail(usage.error());
  entry->input.usage = std::move(*usage);
  for (ByteReader parts(row); !parts.at_end();) {
    if (const Result<> merged = merge_part(parts.text(), *entry); !merged) return fail(merged.error());
  }
  return entry;
}

}  // namespace tidewater::history
