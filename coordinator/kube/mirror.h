// Which objects of one kind there are, with a fingerprint of each, and the changes that nobody has collected yet. Its
// size is bounded by the objects that exist now and those that existed at the last `drain`, however many changes came
// between.
//
// One thread updates it. `drain` and `problems` may be called from any thread, and never wait for a whole relist.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <stop_token>

#include "coordinator/kube/parse.h"

namespace tidewater::kube {

class Mirror {
 public:
  // Bounds what one tick has to apply of a list, and the memory that a list takes.
  static constexpr size_t kUsualBatch = 15'000;

  explicit Mirror(Kind kind, size_t batch = kUsualBatch) : kind_(kind), batch_(batch) {}

  // Lets the pods of one template share a shape.
  Result<Parsed> compact(Result<Parsed> parsed);
  void forget_unused_shapes();

  void update(const ObjectKey& key, Result<Parsed> parsed);
  void remove(const ObjectKey& key);

  // These turn a full list into differences. They are handed over at its end, or else in batches, each of which waits
  // until the last has been drained. A list that is never finished removes nothing.
  void begin_list();
  void add_listed(const ObjectKey& key, Result<Parsed> parsed, const std::stop_token& stop);
  void finish_list(const std::stop_token& stop);

  void drain(ClusterChanges& changes);
  std::vector<std::string> problems() const;

 private:
  struct Known {
    uint64_t fingerprint = 0;
    uint64_t list = 0;  // The last that had it.
  };
  struct Change {
    std::optional<uint64_t> before;  // As of the last drain.
    std::optional<Object> after;
  };

  void hand_over_listed(const std::stop_token& stop);
  void wait_for_drain(const std::stop_token& stop);
  void set(const ObjectKey& key, std::optional<Object> object);
  void note_fault(const ObjectKey& key, const std::string& fault);

  const Kind kind_;
  const size_t batch_;
  std::map<ObjectKey, Known> known_;
  std::set<Shared<PodShape>> shapes_;
  size_t shapes_in_use_ = 0;  // When they were last counted.
  uint64_t list_ = 0;
  std::map<ObjectKey, Result<Parsed>> listed_;  // Those that are news.
  std::set<ObjectKey> listed_with_faults_;

  mutable std::mutex mutex_;
  std::condition_variable_any drained_;
  std::map<ObjectKey, Change> pending_;
  std::map<ObjectKey, std::string> faults_;
};

}  // namespace tidewater::kube
