// Which node each pod is bound to, so that an agent cannot speak for another node's pods. Thread-safe.
#pragma once

#include <map>
#include <mutex>
#include <unordered_map>

#include "coordinator/model/tick.h"

namespace tidewater::ingest {

class PodBindings {
 public:
  void apply(const ClusterChanges& changes);

  // Takes out the pods that are bound to another node. Those that are unknown stay, since the watch may lag.
  void screen(std::vector<NodeUsage>& usages);

  // The samples that had such pods.
  uint64_t screened_samples() const;
  // How many the last sample of a node had, for the nodes where that is any.
  std::map<std::string, int64_t> foreign_pods() const;

 private:
  // A pod never changes its node, so of a layout that was screened before, only these need another look.
  struct Screened {
    Shared<UsageLayout> layout;
    std::vector<size_t> unproven;  // The places of the pods that were not known to be the node's.
  };

  int64_t take_out_foreign(NodeUsage& usage);
  void forget(const ObjectKey& pod);

  mutable std::mutex mutex_;
  // All are hashes, since a large cluster's names would take tens of megabytes.
  std::unordered_map<size_t, size_t> node_by_uid_;
  std::unordered_map<size_t, size_t> uid_by_key_;
  std::unordered_map<std::string, Screened> screened_;  // By node.
  std::map<std::string, int64_t> foreign_pods_;
  size_t most_samples_ = 0;  // Of one tick.
  uint64_t screened_samples_ = 0;
};

}  // namespace tidewater::ingest
