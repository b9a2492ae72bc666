// What a profile says about the bins around one. The profile must outlive it, and not change.
#pragma once

#include <array>

#include "coordinator/model/decision.h"
#include "coordinator/policy/forecast/profile.h"

namespace tidewater {

class Predictor {
 public:
  Predictor(const Profile& profile, int64_t bin);

  bool knows(Cycle cycle) const { return cycle == Cycle::Daily ? has_days_ : has_weeks_; }
  double flat() const { return flat_; }
  std::optional<double> usual(Cycle cycle, int64_t bin) const;
  // At least the usual demand.
  double to_be_ready_for(Cycle cycle, int64_t bin) const;
  // How the half hour before `bin` compared with the cycle.
  double recent_level(Cycle cycle, int64_t bin) const;
  // At most 1, so that neither a flash crowd nor a time of far higher demand outweighs all that follows.
  double squared_error(double predicted, double actual) const;

 private:
  class SortedLevels;

  bool was_day_off(int64_t day) const;
  SortedLevels past_levels(Cycle cycle, int64_t bin) const;
  double with_wander(Cycle cycle, int64_t bin) const;

  const Profile& profile_;
  int64_t today_;
  double usual_peak_ = 0;  // Of the last week.
  double busy_peak_ = 0;   // What several days of the whole profile reached.
  DemandLevel lowest_weekday_peak_ = 0;
  std::array<bool, kProfileDays / 7> days_off_{};  // Of this weekday, the latest first.
  double flat_ = 0;
  bool has_days_ = false;
  bool has_weeks_ = false;
};

}  // namespace tidewater
