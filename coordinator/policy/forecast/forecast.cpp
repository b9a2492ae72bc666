#include "coordinator/policy/forecast/forecast.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "coordinator/policy/forecast/predictor.h"

namespace tidewater {
namespace {

constexpr int64_t kMinutesPerBin = kBin / 1min;
constexpr int64_t kBinsPerHour = 1h / kBin;
constexpr int64_t kFewestSamplesOfMinute = 20;

// The gap between the two keeps a forecast at the edge from coming and going.
constexpr double kErrorRatioToGainTrust = 0.65;
constexpr double kErrorRatioToLoseTrust = 0.7;
constexpr double kWeeklyAdvantage = 0.1;  // It rests on fewer days, so it must not win by luck.
constexpr double kFadePerBin = 0.9993;    // To a half in three and a half days.

constexpr double kDoubtOfOneDay = 0.15;
constexpr double kLeastTellingError = 0.5;  // Of a day, in which each bin adds up to 1.

constexpr double kErrorLeftByShift = 0.3;

void score_bin(Forecast& forecast, int64_t bin, double actual) {
  const Predictor predictor(forecast.profile, bin);
  for (const auto& [cycle, accuracy] : {std::pair{Cycle::Daily, &forecast.daily}, {Cycle::Weekly, &forecast.weekly}}) {
    const std::optional<double> predicted = predictor.usual(cycle, bin);
    if (!predicted) continue;
    const double of_cycle = predictor.squared_error(*predicted, actual);
    const double of_flat = predictor.squared_error(predictor.flat(), actual);
    accuracy->of_cycle = kFadePerBin * accuracy->of_cycle + of_cycle;
    accuracy->of_flat = kFadePerBin * accuracy->of_flat + of_flat;
    accuracy->of_cycle_today += of_cycle;
    accuracy->of_flat_today += of_flat;
    ++accuracy->bins;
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
  if (on_time >= kLeastTellingError && std::min(early, late) < kErrorLeftByShift * on_time)
    forecast.profile.shift({day, early < late ? kBinsPerHour : -kBinsPerHour});
}

// Both have a little, so that on flat demand they are alike, whatever rounding does.
double ratio_of(double of_cycle, double of_flat) {
  constexpr double kLeastError = 0.05;
  return std::sqrt((of_cycle + kLeastError) / (of_flat + kLeastError));
}

void close_day(Accuracy& accuracy) {
  const double of_cycle = std::exchange(accuracy.of_cycle_today, 0);
  const double of_flat = std::exchange(accuracy.of_flat_today, 0);
  if (std::max(of_cycle, of_flat) >= kLeastTellingError) accuracy.last_day_ratio = ratio_of(of_cycle, of_flat);
}

void judge_cycles(Forecast& forecast, const Predictor& predictor) {
  const double bar = forecast.trust == Trust::Trusted ? kErrorRatioToLoseTrust : kErrorRatioToGainTrust;
  const auto merit = [&](Cycle cycle, const Accuracy& accuracy, double handicap) {
    const std::optional<double> ratio = predictor.knows(cycle) ? accuracy.error_ratio() : std::nullopt;
    Trust trust = Trust::Learning;
    if (ratio) trust = *ratio < bar ? Trust::Trusted : Trust::Untrusted;
    return std::pair(trust, ratio ? -(*accuracy.lasting_ratio() + handicap) : 0);
  };
  const auto daily = merit(Cycle::Daily, forecast.daily, 0);
  const auto weekly = merit(Cycle::Weekly, forecast.weekly, kWeeklyAdvantage);
  forecast.cycle = weekly > daily ? Cycle::Weekly : Cycle::Daily;
  forecast.trust = std::max(daily, weekly).first;
}

int64_t in_thousandths(double demand) { return std::llround(std::min(demand, 0x1p62)); }

void look_ahead(Forecast& forecast, int64_t bin) {
  const Predictor predictor(forecast.profile, bin);
  judge_cycles(forecast, predictor);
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
  if (bin / kBinsPerDay != next / kBinsPerDay) {
    follow_clock_change(forecast, bin / kBinsPerDay);
    close_day(forecast.daily);
    close_day(forecast.weekly);
  }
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

std::optional<double> Accuracy::lasting_ratio() const {
  return bins < kBinsPerDay ? std::nullopt : std::optional(ratio_of(of_cycle, of_flat));
}

std::optional<double> Accuracy::error_ratio() const {
  const std::optional<double> lasting = lasting_ratio();
  return lasting && last_day_ratio ? std::min(*lasting, *last_day_ratio + kDoubtOfOneDay) : lasting;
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
