// The engine of a running process, with its history. It resumes from the store, and records each tick on a thread of
// its own: a slow, full or broken disk stops the recording, loudly, but never the ticks.
//
// One thread steps it; any may use the rest.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "coordinator/engine/engine.h"
#include "coordinator/history/series_block.h"
#include "coordinator/history/store.h"

namespace tidewater::history {

class RecordedEngine {
 public:
  RecordedEngine(Options options, std::string replica);

  // Fills in `tick` and `restarted`, and the first tick's `gap`. If the tick acts, this waits for its record, but for
  // 100 ms at most.
  TickOutput step(TickInput input);

  // Adds the last tick to the series. The next step would, but this lets it be done while no decision waits.
  void gauge();
  // Only for the thread that steps it, which so never waits for a reader.
  const Engine& own_view() const { return engine_; }
  // Calls `read` between two ticks. A tick that is waiting goes first.
  void inspect(const std::function<void(const Engine&)>& read) const;
  // The path is fixed at the start; the limits are not.
  void set_limits(const Options& options);

  // Null while it cannot even be read.
  std::shared_ptr<const Store> store() const;
  // Why ticks are not being recorded; empty if they are.
  std::string problem() const;
  // Waits until every tick so far is recorded or given up, and the store is pruned.
  void flush();
  bool is_pruning() const;

 private:
  // A tick on its way to the disk.
  struct Queued {
    JournalEntry entry;
    SharedObjects shared;  // Of its checkpoint.
    size_t containers = 0;
  };

  void resume();
  bool is_backed_up() const;
  void write_entries(const std::stop_token& stop);
  Result<> write(JournalEntry entry, const SharedObjects& shared);
  Result<> reopen(const JournalEntry& entry, const Options& options);
  void keep_only_reading(const std::filesystem::path& folder);
  void close_series(uint64_t tick);
  void prune_when_due(const std::stop_token& stop);
  void set_problem(std::string problem);

  const std::string replica_;

  mutable std::mutex readers_mutex_;  // Only one reader at a time competes with a tick,
  mutable std::mutex turnstile_;      // and it cannot pass one that waits.
  mutable std::mutex engine_mutex_;
  Engine engine_;
  bool started_ = false;
  bool past_unseen_ = false;  // There may be a store, whose last tick is unknown.
  uint64_t checkpoint_tick_ = 0;
  OpenSeries series_;
  bool gauged_ = true;
  uint64_t closed_tick_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  Options options_;
  std::shared_ptr<Store> store_;           // Null while it cannot be written.
  std::shared_ptr<const Store> readable_;  // The same, or else one that is open to read.
  std::string damage_;                     // That showed after it was opened.
  int64_t room_bytes_ = INT64_MAX;         // On the disk, at the last pruning.
  std::deque<Queued> queue_;               // The front stays until it is written.
  std::string problem_;
  std::map<uint64_t, std::vector<Row>> unwritten_series_;  // By the checkpoint that closed them.
  std::condition_variable_any prune_asked_;
  std::optional<WallTime> prune_due_;
  bool pruning_ = false;

  uint64_t written_tick_ = 0;  // The writer's own.
  std::jthread pruner_;        // Rewriting a file takes longer than a record may wait.
  std::jthread writer_;
};

}  // namespace tidewater::history
