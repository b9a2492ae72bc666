#include "coordinator/policy/forecast/forecast.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace tidewater {
namespace {

constexpr int64_t kMinutesPerBin = kBin / 1min;
constexpr int64_t kBinsPerHour = 1h / kBin;
constexpr int64_t kDaysPerWeek = 7;
constexpr int64_t kFewestSamplesOfMinute = 20;

// The gap between the two keeps a forecast at the edge from coming and going.
constexpr double kErrorRatioToGainTrust = 0.65;
constexpr double kErrorRatioToLoseTrust = 0.7;
constexpr double kWeeklyAdvantage = 0.1;  // It rests on fewer days, so it must not win by luck.
constexpr double kFadePerBin = 0.9993;    // To a half in three and a half days.

constexpr double kLeastErrorOfShift = 0.5;
constexpr double kErrorLeftByShift = 0.3;

constexpr int64_t kBinsOfRecentLevel = 7;
constexpr double kHighestRecentLevel = 1.5;
constexpr double kQuietShareOfPeak = 0.1;
constexpr int64_t kBinsOfWander = 2;

// Of up to a week's days, lowest first.
class SortedLevels {
 public:
  void add(DemandLevel level) {
    size_t place = size_++;
    for (; place > 0 && levels_.at(place - 1) > level; --place) levels_.at(place) = levels_.at(place - 1);
    levels_.at(place) = level;
  }

  size_t size() const { return size_; }
  double lower_median() const { return size_ == 0 ? 0 : demand_at(levels_.at((size_ - 1) / 2)); }
  double upper_median() const { return size_ == 0 ? 0 : demand_at(levels_.at(size_ / 2)); }
  double from_top(size_t place) const { return place < size_ ? demand_at(levels_.at(size_ - 1 - place)) : 0; }

 private:
  std::array<DemandLevel, kDaysPerWeek> levels_{};
  size_t size_ = 0;
};

// What a profile says, as of one bin.
class Predictor {
 public:
  Predictor(const Profile& profile, int64_t bin) : profile_(profile) {
    SortedLevels peaks;
    SortedLevels medians;
    for (int64_t back = 1; back <= kDaysPerWeek; ++back) {
      const ProfileDay* day = profile.day(bin / kBinsPerDay - back);
      if (!day) continue;
      peaks.add(day->highest);
      medians.add(day->median);
    }
    usual_peak_ = peaks.lower_median();
    flat_ = medians.upper_median();
  }

  double flat() const { return flat_; }

  std::optional<double> usual(Cycle cycle, int64_t bin) const {
    const SortedLevels levels = past_levels(cycle, bin);
    if (levels.size() == 0) return std::nullopt;
    // What only one day has seen may have been a flash crowd.
    return std::min(levels.upper_median(), std::max(levels.from_top(1), 2 * usual_peak_));
  }

  // A rise that some day began early is expected that early.
  double to_be_ready_for(Cycle cycle, int64_t bin) const {
    const double own = usual(cycle, bin).value_or(0);
    const double highest = past_levels(Cycle::Daily, bin).from_top(0);
    double soon = own;
    for (int64_t ahead = 1; ahead <= kBinsOfWander; ++ahead)
      soon = std::max(soon, usual(cycle, bin + ahead).value_or(0));
    return std::clamp(highest, own, soon);
  }

  // At most 1, so that neither a flash crowd nor a time of far higher demand outweighs all that follows.
  double squared_error(double predicted, double actual) const {
    const double error = (predicted - actual) / std::max({usual_peak_, predicted, actual, 1.0});
    return error * error;
  }

  // How the last bins compared with the cycle. It is a median, so that a rise that is a little late changes nothing.
  double recent_level(Cycle cycle, int64_t bin) const {
    std::array<double, kBinsOfRecentLevel> ratios{};
    for (int64_t back = 1; double& ratio : ratios) {
      const int64_t then = bin - back++;
      const std::optional<DemandLevel> level = profile_.at(then);
      const std::optional<double> predicted = usual(cycle, then);
      const bool telling = level && predicted && *predicted > kQuietShareOfPeak * usual_peak_;
      ratio = telling ? demand_at(*level) / *predicted : 1;
    }
    std::ranges::sort(ratios);
    return std::min(ratios[ratios.size() / 2], kHighestRecentLevel);
  }

 private:
  SortedLevels past_levels(Cycle cycle, int64_t bin) const {
    const int64_t stride = cycle == Cycle::Daily ? 1 : kDaysPerWeek;
    const int64_t furthest = cycle == Cycle::Daily ? kDaysPerWeek : kProfileDays;
    SortedLevels levels;
    for (int64_t back = stride; back <= furthest; back += stride) {
      if (const auto level = profile_.before(bin, back)) levels.add(*level);
    }
    return levels;
  }

  const Profile& profile_;
  double usual_peak_ = 0;
  double flat_ = 0;
};

void score_bin(Forecast& forecast, int64_t bin, double actual) {
  const Predictor predictor(forecast.profile, bin);
  for (const auto& [cycle, accuracy] : {std::pair{Cycle::Daily, &forecast.daily}, {Cycle::Weekly, &forecast.weekly}}) {
    const std::optional<double> predicted = predictor.usual(cycle, bin);
    if (!predicted) continue;
    *accuracy = {kFadePerBin * accuracy->of_cycle + predictor.squared_error(*predicted, actual),
                 kFadePerBin * accuracy->of_flat + predictor.squared_error(predictor.flat(), actual),
                 accuracy->bins + 1};
  }
  const std::optional<double> on_time = predictor.usual(forecast.cycle, bin);
  const std::optional<double> early = predictor.usual(forecast.cycle, bin + kBinsPerHour);
  const std::optional<double> late = predictor.usual(forecast.cycle, bin - kBinsPerHour);
  if (!on_time || !early || !late) return;
  forecast.punctuality.on_time += predictor.squared_error(*on_time, actual);
  forecast.punctuality.early += predictor.squared_error(*early, actual);
  forecast.punctuality.late += predictor.squared_error(*late, actual);
}

// A median would take days, or weeks, to follow daylight saving. A day that only looked like it is undone by the next.
void follow_clock_change(Forecast& forecast, int64_t day) {
  const auto [on_time, early, late] = std::exchange(forecast.punctuality, {});
  if (on_time >= kLeastErrorOfShift && std::min(early, late) < kErrorLeftByShift * on_time)
    forecast.profile.shift({day, early < late ? kBinsPerHour : -kBinsPerHour});
}

void judge_cycles(Forecast& forecast) {
  const std::optional<double> daily = forecast.daily.error_ratio();
  const std::optional<double> weekly = forecast.weekly.error_ratio();
  forecast.cycle = weekly && (!daily || *weekly + kWeeklyAdvantage < *daily) ? Cycle::Weekly : Cycle::Daily;
  const std::optional<double> ratio = forecast.accuracy().error_ratio();
  const double bar = forecast.trust == Trust::Trusted ? kErrorRatioToLoseTrust : kErrorRatioToGainTrust;
  forecast.trust = Trust::Learning;
  if (ratio) forecast.trust = *ratio < bar ? Trust::Trusted : Trust::Untrusted;
}

int64_t in_thousandths(double demand) { return std::llround(std::min(demand, 0x1p62)); }

void look_ahead(Forecast& forecast, int64_t bin) {
  const Predictor predictor(forecast.profile, bin);
  const double level = predictor.recent_level(forecast.cycle, bin);
  const std::optional<double> usual = predictor.usual(forecast.cycle, bin);
  forecast.expected = usual ? std::optional(in_thousandths(level * *usual)) : std::nullopt;
  forecast.outlook.resize(forecast.trust == Trust::Trusted ? kBinsPerHour + 1 : 0);
  for (int64_t& demand : forecast.outlook)
    demand = in_thousandths(level * predictor.to_be_ready_for(forecast.cycle, bin++));
}

void close_bin(Forecast& forecast, int64_t bin, int64_t next) {
  if (const std::optional<double> highest = std::exchange(forecast.highest_minute, std::nullopt)) {
    const DemandLevel level = level_of(*highest);
    score_bin(forecast, bin, demand_at(level));
    forecast.profile.record(bin, level);
  }
  if (bin / kBinsPerDay != next / kBinsPerDay) follow_clock_change(forecast, bin / kBinsPerDay);
  judge_cycles(forecast);
  look_ahead(forecast, next);
}

void begin_minute(Forecast& forecast, int64_t minute) {
  const double sum = std::exchange(forecast.minute_sum, 0);
  const int64_t samples = std::exchange(forecast.minute_samples, 0);
  if (samples >= kFewestSamplesOfMinute)
    forecast.highest_minute = std::max(forecast.highest_minute.value_or(0), sum / static_cast<double>(samples));
  const int64_t bin = std::exchange(forecast.minute, minute) / kMinutesPerBin;
  if (bin != minute / kMinutesPerBin) close_bin(forecast, bin, minute / kMinutesPerBin);
}

int64_t minute_at(WallTime time) { return std::max<int64_t>(0, time.time_since_epoch() / 1min); }

}  // namespace

std::optional<double> Accuracy::error_ratio() const {
  // Both have this much, so that on flat demand they are alike, whatever rounding does.
  constexpr double kLeastError = 0.05;
  if (bins < kBinsPerDay) return std::nullopt;
  return std::sqrt((of_cycle + kLeastError) / (of_flat + kLeastError));
}

void Forecast::observe(WallTime now, std::optional<double> demand) {
  if (minute_at(now) != minute) begin_minute(*this, minute_at(now));
  minute_sum += demand.value_or(0);
  minute_samples += demand ? 1 : 0;
}

void Forecast::observe_past(WallTime from, Duration length, double demand) {
  for (const WallTime end = from + length; from < end;) {
    const WallTime until = std::min<WallTime>(end, std::chrono::floor<std::chrono::minutes>(from) + 1min);
    const int64_t seconds = (until - from) / 1s;
    observe(std::exchange(from, until), std::nullopt);
    minute_sum += demand * static_cast<double>(seconds);
    minute_samples += seconds;
  }
}

int64_t Forecast::most_within(WallTime now, Duration horizon) const {
  const auto bins = std::clamp<int64_t>(bin_at(now + horizon) - bin_at(now) + 1, 0, std::ssize(outlook));
  return bins == 0 ? 0 : std::ranges::max(std::span(outlook).first(bins));
}

}  // namespace tidewater
