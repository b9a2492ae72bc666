// Runs actions off the tick. Workloads, nodes, drains, status and each provider have their own threads, so that a slow
// cloud delays nothing but its own pools. Every action gets exactly one outcome. Thread-safe.
#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "coordinator/actuator/executor.h"

namespace tidewater {

class Actuator {
 public:
  // Called on a worker thread.
  using Observer = std::function<void(const Action&, const Outcome&)>;

  Actuator(Executor executor, Observer observer);

  void submit(const std::vector<Action>& actions);
  std::vector<Outcome> drain();
  // Waits until nothing is queued or running, for at most `patience`.
  bool wait_until_idle(Duration patience);

 private:
  struct Queued {
    uint64_t place = 0;
    Action action;
  };

  uint64_t place_of(const Action& action);
  void work(const std::stop_token& stop, std::deque<Queued>& queue);

  Executor executor_;
  Observer observer_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, std::deque<Queued>> queues_;  // By lane. A lane gets its threads with its first action.
  uint64_t last_place_ = 0;
  // A workload whose change waited too long keeps its place for the next, or the last in line would never be served.
  std::map<ObjectRef, uint64_t> kept_places_;
  size_t unfinished_ = 0;
  std::vector<Outcome> outcomes_;
  std::vector<std::jthread> workers_;
};

}  // namespace tidewater
