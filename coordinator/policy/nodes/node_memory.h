// What scale-in carries from tick to tick about a node. A standby keeps its own, so its timers are warm.
#pragma once

#include "coordinator/policy/world.h"

namespace tidewater {

struct DrainMemory {
  int64_t unevicted = 0;
  Duration refused_for{};  // Since an eviction last went through.
  Duration awaited_for{};  // Since its pods have gone, while their replacements have not come.
  Duration drained_for{};
  std::optional<EngineTime> last_attempt;
  bool daemons_evicted = false;
  bool handed_over = false;
  bool failed = false;
  Duration unreadable_for{};  // Its pool.
  TIDEWATER_RECORD(DrainMemory, unevicted, refused_for, awaited_for, drained_for, last_attempt, daemons_evicted,
                   handed_over, failed, unreadable_for);
};

struct NodeMemory {
  std::string uid;
  Duration unneeded_for{};
  std::optional<Removal> removal;  // As last seen,
  Duration removal_seen_for{};     // and for how long.
  // The last survey's. Empty and Underutilized mean that the node can go, and Draining that it can go on leaving.
  std::optional<Reason> finding;
  DrainMemory drain;
  int64_t failed_drains = 0;
  std::optional<EngineTime> last_marked;
  std::vector<ObjectRef> debtors;  // The controllers that may still owe a replacement for one of its pods.
  EngineTime last_eviction{};
  int64_t surveys_missed = 0;  // In a row, because others had used up the steps.
  TIDEWATER_RECORD(NodeMemory, uid, unneeded_for, removal, removal_seen_for, finding, drain, failed_drains, last_marked,
                   debtors, last_eviction, surveys_missed);

  bool unneeded() const { return finding && (finding->code == Code::Empty || finding->code == Code::Underutilized); }
};

using NodeMemories = std::map<std::string, NodeMemory>;

}  // namespace tidewater
