#include "coordinator/policy/forecast/predictor.h"

#include <algorithm>

namespace tidewater {
namespace {

constexpr int64_t kDaysPerWeek = 7;
constexpr size_t kFewestBusyDays = 4;
constexpr int64_t kBinsOfWander = 2;
constexpr Duration kLongestFlashCrowd = 3h;

constexpr int64_t kBinsOfRecentLevel = 7;
constexpr double kHighestRecentLevel = 1.5;
constexpr double kLevelOfAnomaly = 2;  // A flash crowd, or a rise that is early, says nothing about what follows.
constexpr double kQuietShareOfPeak = 0.1;

double peak_of_busy_days(const Profile& profile) {
  std::vector<DemandLevel> peaks(profile.days.size() + kFewestBusyDays);
  std::ranges::transform(profile.days, peaks.begin(), &ProfileDay::highest);
  const auto busy = peaks.begin() + kFewestBusyDays - 1;
  std::ranges::nth_element(peaks, busy, std::greater{});
  return demand_at(*busy);
}

}  // namespace

// Of up to a week's days.
class Predictor::SortedLevels {
 public:
  void add(DemandLevel level) {
    size_t place = size_++;
    for (; place > 0 && levels_.at(place - 1) > level; --place) levels_.at(place) = levels_.at(place - 1);
    levels_.at(place) = level;
  }

  bool empty() const { return size_ == 0; }
  double lower_median() const { return empty() ? 0 : demand_at(levels_.at((size_ - 1) / 2)); }
  double upper_median() const { return empty() ? 0 : demand_at(levels_.at(size_ / 2)); }
  double from_top(size_t place) const { return place < size_ ? demand_at(levels_.at(size_ - 1 - place)) : 0; }

 private:
  std::array<DemandLevel, kDaysPerWeek> levels_{};
  size_t size_ = 0;
};

Predictor::Predictor(const Profile& profile, int64_t bin) : profile_(profile), today_(bin / kBinsPerDay) {
  SortedLevels peaks;
  SortedLevels medians;
  SortedLevels weekday_peaks;
  for (int64_t back = 1; back <= kProfileDays; back += back < kDaysPerWeek ? 1 : kDaysPerWeek) {
    const ProfileDay* day = profile.day(today_ - back);
    if (!day) continue;
    if (back % kDaysPerWeek == 0) weekday_peaks.add(day->highest);
    if (back > kDaysPerWeek) continue;
    peaks.add(day->highest);
    medians.add(day->median);
  }
  usual_peak_ = peaks.lower_median();
  busy_peak_ = std::max(usual_peak_, peak_of_busy_days(profile));
  lowest_weekday_peak_ = level_of(std::min(weekday_peaks.from_top(0), busy_peak_) / 2);
  for (int64_t week = 1; week <= std::ssize(days_off_); ++week)
    days_off_.at(week - 1) = was_day_off(today_ - week * kDaysPerWeek);
  flat_ = medians.upper_median();
  has_days_ = !peaks.empty();
  has_weeks_ = !weekday_peaks.empty();
}

// Holidays must not outvote the day that had its peak, but nor may one flash crowd make a holiday of every Saturday.
bool Predictor::was_day_off(int64_t day) const {
  const auto had_peak = [this](int64_t each) {
    const ProfileDay* known = profile_.day(each);
    return known != nullptr && known->highest >= lowest_weekday_peak_;
  };
  if (profile_.day(day) == nullptr || had_peak(day)) return false;
  if (!had_peak(day + 1) && !had_peak(day + 2)) return true;  // Longer than a weekend.
  for (int64_t other = today_ - kDaysPerWeek; other >= today_ - kProfileDays; other -= kDaysPerWeek) {
    if (!had_peak(other)) continue;
    int64_t busy_bins = 0;
    for (int64_t time = 0; time < kBinsPerDay; ++time) {
      if (profile_.at(other * kBinsPerDay + time).value_or(0) < lowest_weekday_peak_) continue;
      const double on_most_days = past_levels(Cycle::Daily, today_ * kBinsPerDay + time).upper_median();
      busy_bins += on_most_days >= demand_at(lowest_weekday_peak_) ? 1 : 0;
    }
    if (busy_bins * kBin >= kLongestFlashCrowd) return true;
  }
  return false;
}

Predictor::SortedLevels Predictor::past_levels(Cycle cycle, int64_t bin) const {
  const bool weekly = cycle == Cycle::Weekly;
  const int64_t stride = weekly ? kDaysPerWeek : 1;
  SortedLevels levels;
  for (int64_t back = stride; back <= (weekly ? kProfileDays : kDaysPerWeek); back += stride) {
    if (weekly && bin / kBinsPerDay == today_ && days_off_.at(back / kDaysPerWeek - 1)) continue;
    if (const auto level = profile_.before(bin, back)) levels.add(*level);
  }
  return levels;
}

std::optional<double> Predictor::usual(Cycle cycle, int64_t bin) const {
  const SortedLevels levels = past_levels(cycle, bin);
  if (levels.empty()) return std::nullopt;
  // What only one day has seen may have been a flash crowd.
  return std::min(levels.upper_median(), std::max(levels.from_top(1), 2 * busy_peak_));
}

// A rise that some day began early is expected that early.
double Predictor::with_wander(Cycle cycle, int64_t bin) const {
  const double own = usual(cycle, bin).value_or(0);
  double soon = own;
  for (int64_t ahead = 1; ahead <= kBinsOfWander; ++ahead) soon = std::max(soon, usual(cycle, bin + ahead).value_or(0));
  return std::clamp(past_levels(Cycle::Daily, bin).from_top(0), own, soon);
}

// On the day after a shift, that may yet turn out to have been a single odd day.
double Predictor::to_be_ready_for(Cycle cycle, int64_t bin) const {
  const bool in_doubt = !profile_.shifts.empty() && profile_.shifts.back().day + 1 == today_;
  return std::max(with_wander(cycle, bin), in_doubt ? with_wander(cycle, bin - profile_.shifts.back().bins) : 0);
}

// It is a median, so that a rise that is a little late changes nothing.
double Predictor::recent_level(Cycle cycle, int64_t bin) const {
  std::array<double, kBinsOfRecentLevel> ratios{};
  for (double& ratio : ratios) {
    const std::optional<DemandLevel> level = profile_.at(--bin);
    const std::optional<double> predicted = usual(cycle, bin);
    const bool telling = level && predicted && *predicted > kQuietShareOfPeak * usual_peak_;
    ratio = telling ? demand_at(*level) / *predicted : 1;
  }
  std::ranges::sort(ratios);
  const double median = ratios[ratios.size() / 2];
  return median > kLevelOfAnomaly ? 1 : std::min(median, kHighestRecentLevel);
}

double Predictor::squared_error(double predicted, double actual) const {
  const double error = (predicted - actual) / std::max({usual_peak_, predicted, actual, 1.0});
  return error * error;
}

}  // namespace tidewater
