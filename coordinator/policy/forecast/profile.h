// Three weeks of one metric's demand, in five-minute bins of a byte each.
#pragma once

#include <array>
#include <cstdint>

#include "common/time.h"
#include "coordinator/model/record.h"

namespace tidewater {

inline constexpr Duration kBin = 5min;
inline constexpr int64_t kBinsPerDay = 24h / kBin;
inline constexpr int64_t kProfileDays = 21;

// Bins and days are counted from the epoch, in UTC.
inline int64_t bin_at(WallTime time) { return time.time_since_epoch() / kBin; }

// Demand on a logarithmic scale, in steps of 1.7%.
using DemandLevel = int64_t;
DemandLevel level_of(double demand);
double demand_at(DemandLevel level);

// For each bin: 0 if it is unknown, and else 1 more than its steps under the day's highest. 255 is as good as nothing.
using DayBins = std::array<uint8_t, kBinsPerDay>;

struct ProfileDay {
  int64_t number = 0;
  DemandLevel highest = 0;
  DemandLevel median = 0;
  Shared<DayBins> bins;  // So that a checkpoint need not copy them.
  TIDEWATER_RECORD(ProfileDay, number, highest, median, bins);
};

// From this day on, the cycle comes so many bins earlier.
struct CycleShift {
  int64_t day = 0;
  int64_t bins = 0;
  TIDEWATER_RECORD(CycleShift, day, bins);
};

struct Profile {
  // In the order in which they began. They leave by that, and not by age, so a clock that is briefly wrong costs one.
  std::vector<ProfileDay> days;
  std::vector<CycleShift> shifts;
  TIDEWATER_RECORD(Profile, days, shifts);

  void record(int64_t bin, DemandLevel level);
  void shift(CycleShift change);

  const ProfileDay* day(int64_t number) const;
  std::optional<DemandLevel> at(int64_t bin) const;
  // At the same point of the cycle as `bin`, that many days before it.
  std::optional<DemandLevel> before(int64_t bin, int64_t days_back) const;
};

}  // namespace tidewater
