// A tick as one row of the journal. A large cluster's checkpoint is written in parts, so that it is never in memory a
// second time. docs/history.md has the format.
#pragma once

#include <functional>

#include "coordinator/history/journal_entry.h"
#include "coordinator/history/usage_codec.h"

namespace tidewater::history {

using RowSink = std::function<void(std::string_view)>;

// It must see the ticks in order, from a checkpoint on.
class RowCodec {
 public:
  // `shared` has the objects of the entry's checkpoint that it does not hold itself. They come before the others.
  // `out` gets the row, a piece at a time.
  void pack(JournalEntry entry, const SharedObjects& shared, const RowSink& out);
  // `follows`: the last call had the tick before.
  Result<JournalEntry> unpack(std::string_view row, bool follows);

 private:
  UsageCodec usage_codec_;
};

}  // namespace tidewater::history
