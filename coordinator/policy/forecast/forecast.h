// Learns the cycles of one metric's demand, keeps score of how well they have foretold it, and looks an hour ahead.
// docs/forecasts.md explains the method.
#pragma once

#include "coordinator/model/decision.h"
#include "coordinator/policy/forecast/profile.h"

namespace tidewater {

// Sums of squared errors, in which older ones fade.
struct Accuracy {
  double of_cycle = 0;
  double of_flat = 0;  // Of a forecast that is always the usual demand.
  int64_t bins = 0;
  double of_cycle_today = 0;
  double of_flat_today = 0;
  std::optional<double> last_day_ratio;  // Of the last on which either forecast was much wrong.
  TIDEWATER_RECORD(Accuracy, of_cycle, of_flat, bins, of_cycle_today, of_flat_today, last_day_ratio);

  // The cycle's error over the flat forecast's. Absent until a whole day has been scored.
  std::optional<double> lasting_ratio() const;
  // The same, unless the last day was much better: one good day makes up for a holiday, however long.
  std::optional<double> error_ratio() const;
};

// Today's squared errors, had the cycle come on time, an hour early or an hour late.
struct Punctuality {
  double on_time = 0;
  double early = 0;
  double late = 0;
  TIDEWATER_RECORD(Punctuality, on_time, early, late);
};

struct Forecast {
  Metric metric;

  int64_t minute = 0;  // The one under way, counted from the epoch.
  double minute_sum = 0;
  int64_t minute_samples = 0;
  std::optional<double> highest_minute;  // Of the bin under way.

  Profile profile;
  Accuracy daily;
  Accuracy weekly;
  Punctuality punctuality;

  Cycle cycle = Cycle::Daily;
  Trust trust = Trust::Learning;
  std::optional<int64_t> expected;  // For the bin under way, trusted or not.
  std::vector<int64_t> outlook;     // What to be ready for in each bin, from that one on. Empty unless it is trusted.
  TIDEWATER_RECORD(Forecast, metric, minute, minute_sum, minute_samples, highest_minute, profile, daily, weekly,
                   punctuality, cycle, trust, expected, outlook);

  // For each tick, with the metric's total in thousandths if that is known.
  void observe(WallTime now, std::optional<double> demand);
  // For a stretch of the past whose mean is known. They must come in order.
  void observe_past(WallTime from, Duration length, double demand);

  const Accuracy& accuracy() const { return cycle == Cycle::Daily ? daily : weekly; }
  int64_t most_within(WallTime now, Duration horizon) const;
};

}  // namespace tidewater
