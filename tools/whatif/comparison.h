// Runs a what-if beside the journal, a tick at a time.
#pragma once

#include "tools/whatif/score.h"
#include "tools/whatif/twin_cluster.h"

namespace tidewater::whatif {

// The work grows with the pods times the seconds. This is a day of 11,500 pods.
inline constexpr int64_t kMostPodSeconds = 1'000'000'000;

struct Sides {
  Figures recorded;
  Figures unchanged;  // The model with no setting changed.
  Figures what_if;

  Sides& operator+=(const Sides& other);
};

struct ComparedWorkload {
  std::string name;    // Its scaler's, as a subject.
  bool named = false;  // By a SUBJECT.
  Sides sides;
  // In these seconds its demand may have been higher.
  int64_t at_limit_seconds = 0;
  int64_t unmeasured_seconds = 0;
  bool limited = false;               // Its pods have a CPU limit.
  std::optional<Trust> new_forecast;  // The most that one earned which only the what-if has on.
};

struct Comparison {
  history::Span span;
  int64_t seconds = 0;  // That were scored. The rest of the span was not observed.
  std::map<ObjectRef, ComparedWorkload> workloads;
  std::map<std::string, Sides> pools;
  Caveats caveats;
};

// `span` must be within the journal.
Result<Comparison> compare(const std::vector<history::Archive>& archives, const history::Span& span,
                           const Changes& changes, const history::Progress& progress);

}  // namespace tidewater::whatif
