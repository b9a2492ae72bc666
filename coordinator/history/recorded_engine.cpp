#include "coordinator/history/recorded_engine.h"

#include <algorithm>

#include "common/log.h"
#include "common/version.h"
#include "coordinator/history/folder.h"
#include "coordinator/history/journal_index.h"
#include "coordinator/history/replay.h"

namespace tidewater::history {
namespace {

constexpr uint64_t kTicksPerRetry = 10;  // Recording can only resume at a checkpoint.
constexpr size_t kMostQueuedTicks = 60;
constexpr size_t kMostQueuedContainers = 6'000'000;  // Over all those ticks; about 130 MB.
constexpr size_t kMostUnwrittenSeries = 8;
constexpr Duration kLongestWaitForRecord = 100ms;

bool acts(const TickOutput& output) {
  return std::ranges::count(output.decisions, Disposition::Acted, &Decision::disposition) > 0;
}

Result<uint64_t> last_tick_in(const Store& store) {
  return store.first({.table = Table::Journal, .backward = true}).map([](const std::optional<Row>& last) {
    return last ? number_in(last->key) : 0;
  });
}

// No journal has come so far, since ticks count from 1, or from this, at one a second.
uint64_t tick_beyond_any(WallTime now) { return 2 * static_cast<uint64_t>(now.time_since_epoch() / kTickPeriod); }

Options within(Options limits, int64_t room_bytes) {
  limits.max_size_bytes = std::min(limits.max_size_bytes, room_bytes);
  return limits;
}

}  // namespace

RecordedEngine::RecordedEngine(Options options, std::string replica)
    : replica_(std::move(replica)), options_(std::move(options)) {
  resume();
  pruner_ = std::jthread([this](const std::stop_token& stop) { prune_when_due(stop); });
  writer_ = std::jthread([this](const std::stop_token& stop) { write_entries(stop); });
}

void RecordedEngine::resume() {
  if (auto store = Store::open(options_.path, replica_)) {
    readable_ = store_ = std::move(*store);
  } else {
    set_problem(store.error().message);
    keep_only_reading(options_.path);
  }
  if (!readable_) {
    std::error_code ignored;
    const auto type = std::filesystem::status(options_.path / kStoreFolder, ignored).type();
    past_unseen_ = type != std::filesystem::file_type::not_found;
    return;
  }
  const auto refill = [this](const Engine& engine) { series_.add(engine); };
  if (auto recovered = Archive::open(readable_).and_then([&](const Archive& past) { return recover(past, refill); })) {
    engine_ = std::move(*recovered);
  } else {
    log::error("starting with empty windows, because the journal cannot be replayed: {}", recovered.error().message);
    const Result<uint64_t> last = last_tick_in(*readable_);
    past_unseen_ = !last;
    engine_ = Engine({.memory = {.tick = last.value_or(0)}});
  }
}

TickOutput RecordedEngine::step(TickInput input) {
  gauge();
  Queued queued;
  JournalEntry& entry = queued.entry;
  const uint64_t interval = problem().empty() ? kTicksPerCheckpoint : kTicksPerRetry;
  {
    const std::scoped_lock ahead(turnstile_);
    const std::scoped_lock lock(engine_mutex_);
    // Ticks are the engine's time, so once it runs they cannot jump to where such a store turns out to end.
    if (std::exchange(past_unseen_, false)) engine_ = Engine({.memory = {.tick = tick_beyond_any(input.wall)}});
    const Memory& memory = engine_.memory();
    input.tick = memory.tick + 1;
    input.restarted = !std::exchange(started_, true);
    if (input.restarted && memory.wall != WallTime{})
      input.gap = std::max(input.wall - memory.wall - kTickPeriod, kTickPeriod);
    if (input.restarted || input.tick - checkpoint_tick_ >= interval) {
      entry = {Checkpoint{memory, engine_.cluster().unshared_objects()}, std::string(version())};
      queued.shared = engine_.cluster().shared_objects();
      checkpoint_tick_ = input.tick;
    }
    entry.output = engine_.step(input);
    if (entry.checkpoint) close_series(input.tick);
    gauged_ = false;
  }
  for (const NodeUsage& usage : input.usage) queued.containers += usage.pods.containers.size();
  entry.input = std::move(input);
  TickOutput output = entry.output;

  std::unique_lock lock(mutex_);
  if (is_backed_up()) {
    lock.unlock();
    set_problem("the disk does not keep up");
    return output;
  }
  queue_.push_back(std::move(queued));
  changed_.notify_all();
  if (acts(output)) changed_.wait_for(lock, kLongestWaitForRecord, [this] { return queue_.empty(); });
  return output;
}

void RecordedEngine::gauge() {
  if (std::exchange(gauged_, true)) return;
  series_.add(engine_);
  // Ahead of the checkpoint, which can then use their memory.
  const uint64_t next = engine_.memory().tick + 1;
  if (next - checkpoint_tick_ >= kTicksPerCheckpoint) close_series(next);
}

bool RecordedEngine::is_backed_up() const {
  size_t containers = 0;
  for (const Queued& queued : queue_) containers += queued.containers;
  return queue_.size() >= kMostQueuedTicks || containers >= kMostQueuedContainers;
}

// They wait for a checkpoint that can be written. The oldest is never given up, since it has the journal's last ticks.
void RecordedEngine::close_series(uint64_t tick) {
  if (std::exchange(closed_tick_, tick) == tick) return;
  std::vector<Row> rows = series_.close(tick);
  const std::scoped_lock lock(mutex_);
  if (unwritten_series_.size() >= kMostUnwrittenSeries) unwritten_series_.erase(std::next(unwritten_series_.begin()));
  unwritten_series_[tick] = std::move(rows);
}

void RecordedEngine::prune_when_due(const std::stop_token& stop) {
  std::string last_error;
  std::unique_lock lock(mutex_);
  while (prune_asked_.wait(lock, stop, [this] { return prune_due_.has_value(); })) {
    const WallTime now = *std::exchange(prune_due_, std::nullopt);
    const Options limits = options_;
    std::shared_ptr<Store> store = store_;
    pruning_ = true;
    lock.unlock();
    const int64_t room_bytes = room_for_store(limits.path);
    const Result<> pruned = store ? store->prune(within(limits, room_bytes), now) : Result<>{};
    const std::string error = pruned ? "" : pruned.error().message;
    if (std::exchange(last_error, error) != error && !pruned) log::error("old history cannot be dropped: {}", error);
    lock.lock();
    if (!pruned && pruned.error().kind == ErrorKind::Corrupt) damage_ = error;  // Or it would grow without end.
    room_bytes_ = room_bytes;
    lock.unlock();
    store.reset();  // Which may close it.
    lock.lock();
    pruning_ = false;
    changed_.notify_all();
  }
}

void RecordedEngine::write_entries(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !queue_.empty(); })) {  // After a stop, this empties the queue.
    Queued& queued = queue_.front();
    lock.unlock();
    JournalEntry& entry = queued.entry;
    const uint64_t tick = entry.input.tick;
    const bool has_checkpoint = entry.checkpoint.has_value();
    if (has_checkpoint || tick == written_tick_ + 1) {
      const Result<> written = write(std::move(entry), std::exchange(queued.shared, {}));
      written_tick_ = written ? tick : 0;
      if (!written || has_checkpoint) set_problem(written ? "" : written.error().message);
    } else if (problem().empty()) {
      set_problem("the disk did not keep up");  // Which also brings the next checkpoint forward.
    }
    lock.lock();
    queue_.pop_front();
    changed_.notify_all();
  }
}

Result<> RecordedEngine::write(JournalEntry entry, const SharedObjects& shared) {
  std::unique_lock lock(mutex_);
  const Options options = options_;
  std::vector<Row> series;
  for (const auto& [tick, rows] : unwritten_series_) {
    if (tick <= entry.input.tick) series.insert(series.end(), rows.begin(), rows.end());
  }
  Result<> written;
  if (store_ && !damage_.empty()) written = fail(ErrorKind::Corrupt, "{}", damage_);
  lock.unlock();

  const Mark mark{entry.input.tick, entry.input.wall};
  const bool has_checkpoint = entry.checkpoint.has_value();
  const bool durable = acts(entry.output);
  if (!store_) written = reopen(entry, options);  // Only this thread changes store_.
  if (written) written = store_->append(std::move(entry), durable, series, shared);

  lock.lock();
  if (written) {
    unwritten_series_.erase(unwritten_series_.begin(), unwritten_series_.upper_bound(mark.tick));
    if (has_checkpoint || store_->needs_pruning(within(options, room_bytes_))) prune_due_ = mark.wall;
    if (prune_due_) prune_asked_.notify_one();
    return written;
  }
  if (written.error().kind == ErrorKind::Corrupt) damage_ = written.error().message;
  lock.unlock();
  keep_only_reading(options.path);  // RocksDB refuses all writes after a failed one, until it is opened again.
  return written;
}

Result<> RecordedEngine::reopen(const JournalEntry& entry, const Options& options) {
  std::unique_lock lock(mutex_);
  const std::string damage = damage_;
  lock.unlock();
  auto opened = Store::open(options.path, replica_, damage);
  if (!opened) return fail(ErrorKind::Unavailable, "{}", opened.error().message);
  const std::shared_ptr<Store> store = std::move(*opened);
  lock.lock();
  damage_.clear();
  lock.unlock();

  const uint64_t tick = entry.input.tick;
  const Result<uint64_t> last = last_tick_in(*store);
  if (!last) return fail(last.error());
  if (*last > tick + kTicksPerCheckpoint)
    return fail(ErrorKind::Corrupt, "it is ahead of this coordinator, at tick {} and not {}", *last, tick);
  // As after another process held it. A tick that follows its last would seem to follow from it.
  if (*last != 0 && *last + (entry.input.restarted ? 0 : 1) >= tick)
    return fail(ErrorKind::Conflict, "the store is a few ticks ahead of this coordinator");
  // If the store is what filled the disk, this makes the room. If it fails, so will the next, which is reported.
  std::ignore = store->prune(within(options, room_for_store(options.path)), entry.input.wall);
  lock.lock();
  readable_ = store_ = store;
  return {};
}

// Afresh each time, since an open store keeps the room of files that have been deleted.
void RecordedEngine::keep_only_reading(const std::filesystem::path& folder) {
  auto opened = Store::open_to_read(folder);
  std::shared_ptr<const Store> readable = opened ? std::move(*opened) : nullptr;
  std::shared_ptr<Store> closing;
  const std::scoped_lock lock(mutex_);
  closing.swap(store_);
  readable.swap(readable_);
}

void RecordedEngine::set_problem(std::string problem) {
  const std::scoped_lock lock(mutex_);
  if (problem.empty() && !problem_.empty()) log::info("history is being recorded again");
  if (!problem.empty() && problem_.empty()) log::error("history is not being recorded; scaling goes on: {}", problem);
  problem_ = std::move(problem);
}

void RecordedEngine::inspect(const std::function<void(const Engine&)>& read) const {
  const std::scoped_lock alone(readers_mutex_);
  std::unique_lock turn(turnstile_);
  const std::scoped_lock lock(engine_mutex_);
  turn.unlock();
  read(engine_);
}

void RecordedEngine::set_limits(const Options& options) {
  const std::scoped_lock lock(mutex_);
  const std::filesystem::path path = options_.path;
  options_ = options;
  options_.path = path;
}

std::shared_ptr<const Store> RecordedEngine::store() const {
  const std::scoped_lock lock(mutex_);
  return readable_;
}

bool RecordedEngine::is_pruning() const {
  const std::scoped_lock lock(mutex_);
  return pruning_;
}

std::string RecordedEngine::problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

void RecordedEngine::flush() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return queue_.empty() && !prune_due_ && !pruning_; });
}

}  // namespace tidewater::history
