// Polls what is not watched: the /scale of targets of any kind, the ConfigMaps that scalers name, the freeze of
// everything, and the priority expander's ConfigMap. Its threads start with the object and stop promptly with it. Its
// methods may be called from any thread, and never wait for the network.
#pragma once

#include "coordinator/kube/discovery.h"
#include "coordinator/kube/rota.h"
#include "coordinator/model/tick.h"

namespace tidewater::kube {

struct PollOptions {
  std::string own_namespace;  // Where the freeze is.
  Duration scale_period = 2s;
  Duration config_map_period = 5s;
  Duration freeze_period = 2s;
  Duration freeze_lifetime = 30s;  // How long it stays current after it was last read.
  Duration timeout = 5s;
};

class ObjectPoller {
 public:
  ObjectPoller(Client& client, PollOptions options);

  // From now on it polls what these scalers name, and reports the rest as removed.
  void follow(const std::map<ObjectRef, Scaler>& scalers);
  // The same for the priority expander's ConfigMap, if these settings use it. If not, its kind is always current.
  void follow_priorities(const NodeSettings& settings);
  void poll_soon(const ObjectRef& ref) { rota_.poll_soon(ref); }

  // Adds what changed since the last call, and those of the polled kinds that are current.
  void drain(ClusterChanges& changes);
  // Why the freeze, or else the priorities, could not be read last time; empty if they could.
  std::string problem() const;

 private:
  struct Slot {
    std::optional<Object> latest;
    std::optional<Object> delivered;
    bool wanted = true;
    bool read = false;  // Only kept for the priorities.
  };

  void assign();
  void poll(const ObjectRef& ref);
  void poll_freeze();
  void poll_priorities(const ObjectRef& ref);
  Result<std::string> get(const std::string& path);
  Workload fetch_scale(const ObjectRef& ref);
  ProportionalMap fetch_config_map(const ObjectRef& ref);

  Client& client_;
  const PollOptions options_;
  std::stop_source stop_;
  Discovery discovery_;

  mutable std::mutex mutex_;
  std::map<ObjectRef, Slot> slots_;
  std::map<ObjectRef, Duration> periods_;  // Of what scalers name.
  std::optional<ObjectRef> priorities_;
  Duration freeze_current_until_{};
  std::string problem_;
  std::string priorities_problem_;

  Rota<ObjectRef> rota_;
  Rota<ObjectRef> unbudgeted_rota_;  // A freeze must not queue behind polls that wait for the budget.
};

}  // namespace tidewater::kube
