// Runs a trace under the real engine and under the stock model, each on a plant of its own, and keeps the score.
#pragma once

#include <functional>

#include "tools/simulate/scenario.h"
#include "tools/simulate/trace.h"

namespace tidewater::simulate {

inline constexpr int64_t kMostPods = 50'000;
inline constexpr int64_t kMostPodSeconds = 5'000'000'000;

inline constexpr int64_t kMostNodes = 5'000;

struct NodeOptions {
  Duration start{};
  int64_t millicores = 0;
  std::optional<Headroom> headroom;  // Only Tidewater keeps it.
};

struct RunOptions {
  double cores_per_unit = 1;
  Duration pod_start = 5s;
  Duration score_after{};
  std::optional<NodeOptions> nodes;                    // Without them, nodes never run out.
  std::function<void(int64_t seconds_done)> progress;  // May be empty.
};

struct Change {
  int64_t second = 0;
  int64_t replicas = 0;
};

struct Score {
  int64_t overloaded_seconds = 0;
  int64_t replica_seconds = 0;  // Pods that are starting count.
  int64_t peak_replicas = 0;
  int64_t node_seconds = 0;     // From the order on.
  std::vector<Change> changes;  // One for each write.
};

struct Comparison {
  int64_t scored_seconds = 0;
  int64_t initial_replicas = 0;  // Without spare ones.
  Score tidewater;
  Score stock;
  int64_t trusted_seconds = 0;  // Those of the scored ones in which a forecast was in use.
};

// A load that needs more than the limits above is refused before anything runs.
Result<Comparison> compare(const Trace& trace, const Scenario& scenario, const RunOptions& options);

}  // namespace tidewater::simulate
