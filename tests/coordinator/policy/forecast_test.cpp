#include "coordinator/policy/forecast/forecast.h"

#include <gtest/gtest.h>

#include <functional>

#include "coordinator/policy/lead_time.h"
#include "tools/simulator/random.h"

namespace tidewater {
namespace {

constexpr WallTime kMonday = std::chrono::sys_days{std::chrono::January / 1 / 2024};
constexpr Duration kHorizon = 6min;
constexpr double kQuiet = 10'000;
constexpr double kBusy = 40'000;

using Load = std::function<std::optional<double>(int64_t day, Duration time_of_day)>;

double office_hours(Duration time) { return time >= 9h && time < 17h ? kBusy : kQuiet; }
double every_day(int64_t /*day*/, Duration time) { return office_hours(time); }
double weekdays(int64_t day, Duration time) { return day % 7 < 5 ? office_hours(time) : kQuiet; }

class Learner {
 public:
  explicit Learner(Load load) : load_(std::move(load)) {}

  // What it is ready for at that moment, which must be later than the last.
  double at(int64_t day, Duration time) {
    for (; now_ < kMonday + day * 24h + time; now_ += 1min) {
      const std::optional<double> demand = load_((now_ - kMonday) / 24h, (now_ - kMonday) % 24h);
      if (demand) forecast.observe_past(now_, 1min, *demand * (1 + 0.01 * random_.normal()));
    }
    forecast.observe(now_, std::nullopt);
    return static_cast<double>(forecast.most_within(now_, kHorizon));
  }

  Forecast forecast;

 private:
  Load load_;
  WallTime now_ = kMonday;
  sim::Random random_{1};
};

void expect_about(double actual, double expected) { EXPECT_NEAR(actual, expected, 0.05 * expected); }

TEST(Forecast, LearnsForADayIsTriedForADayAndThenComesBeforeEachRise) {
  Learner learner(every_day);
  EXPECT_EQ(learner.at(1, 8h + 58min), 0);
  EXPECT_EQ(learner.forecast.trust, Trust::Learning);
  expect_about(static_cast<double>(learner.forecast.expected.value()), kQuiet);
  expect_about(learner.at(2, 8h + 53min), kQuiet);
  EXPECT_EQ(learner.forecast.trust, Trust::Trusted);
  expect_about(learner.at(2, 8h + 54min), kBusy);
  expect_about(learner.at(2, 16h + 59min), kBusy);
  expect_about(learner.at(2, 17h), kQuiet);
}

TEST(Forecast, NeverTrustsFlatDemandNoiseOrFlashCrowds) {
  sim::Random random(2);
  const std::vector<Load> loads{
      [](int64_t, Duration) { return kQuiet; }, [](int64_t, Duration) { return 0.0; },
      [&](int64_t, Duration) { return static_cast<double>(random.between(0, 20'000)); },
      [](int64_t day, Duration time) { return time / 1h == day * 7 % 24 ? 30 * kQuiet : kQuiet; }};
  for (const Load& load : loads) {
    Learner learner(load);
    for (int64_t day = 3; day < 23; ++day) {
      EXPECT_EQ(learner.at(day, 12h), 0) << day;
      EXPECT_EQ(learner.forecast.trust, Trust::Untrusted);
    }
  }
}

TEST(Forecast, LosesTrustWhenTheCycleEndsAndRegainsItWhenItReturns) {
  Learner learner([](int64_t day, Duration time) { return day < 10 || day >= 20 ? office_hours(time) : kQuiet; });
  expect_about(learner.at(9, 8h + 55min), kBusy);
  EXPECT_EQ(learner.at(13, 8h + 55min), 0);
  expect_about(learner.at(28, 8h + 55min), kBusy);
}

TEST(Forecast, LearnsWeekendsInTheSecondWeek) {
  Learner learner(weekdays);
  expect_about(learner.at(8, 8h + 55min), kBusy);
  expect_about(learner.at(12, 8h + 55min), kQuiet);
  EXPECT_EQ(learner.forecast.cycle, Cycle::Weekly);
  expect_about(learner.at(14, 8h + 55min), kBusy);
}

TEST(Forecast, AHolidayCostsTwentyMinutesAndLeavesNoTrace) {
  for (const Load& usual : {Load(every_day), Load(weekdays)}) {
    Learner learner([&](int64_t day, Duration time) { return day == 22 ? kQuiet : usual(day, time); });
    expect_about(learner.at(22, 9h + 19min), kBusy);
    expect_about(learner.at(22, 9h + 20min), kQuiet);
    expect_about(learner.at(23, 8h + 55min), kBusy);
    expect_about(learner.at(29, 8h + 55min), kBusy);
  }
}

TEST(Forecast, TwoHolidaysAWeekApartDoNotOutvoteTheWorkingDay) {
  Learner learner([](int64_t day, Duration time) { return day == 23 || day == 30 ? kQuiet : weekdays(day, time); });
  for (const int64_t day : {37, 44}) expect_about(learner.at(day, 8h + 55min), kBusy);
}

TEST(Forecast, ABreakOfUpToTwoWeeksCostsOnlyTheFirstMorningAfterIt) {
  for (const Load& usual : {Load(every_day), Load(weekdays)}) {
    for (const int64_t first_day_off : {38, 35, 28}) {
      Learner learner(
          [&](int64_t day, Duration time) { return day >= first_day_off && day < 42 ? kQuiet : usual(day, time); });
      for (int64_t day = 43; day < 64; ++day) {
        SCOPED_TRACE(::testing::Message() << "day " << day << ", off from " << first_day_off);
        if (day % 7 < 5) expect_about(learner.at(day, 8h + 55min), kBusy);
      }
    }
  }
}

TEST(Forecast, LearnsAfreshAfterAGapLongerThanItsProfile) {
  Learner learner([](int64_t day, Duration time) {
    return day >= 21 && day < 49 ? std::nullopt : std::optional(weekdays(day, time));
  });
  learner.at(49, 8h);
  EXPECT_EQ(learner.forecast.trust, Trust::Learning);
  expect_about(learner.at(51, 8h + 55min), kBusy);
}

TEST(Forecast, AFlashCrowdIsNeitherRepeatedNorHeldAgainstIt) {
  Learner learner(
      [](int64_t day, Duration time) { return day == 4 && time / 1h == 20 ? 50 * kBusy : office_hours(time); });
  expect_about(learner.at(5, 8h + 55min), kBusy);
  expect_about(learner.at(5, 20h), kQuiet);
  expect_about(learner.at(11, 20h), kQuiet);
}

TEST(Forecast, AFlashCrowdOnAQuietWeekdayIsNotExpectedOnTheNext) {
  for (const auto& [odd_day, length] : {std::pair{26, 1h}, {27, 1h}, {26, 4h}}) {
    Learner learner([crowded = odd_day, ends = 20h + length](int64_t day, Duration time) {
      return day == crowded && time >= 20h && time < ends ? 10 * kQuiet : weekdays(day, time);
    });
    for (const int64_t weeks : {1, 2, 3}) {
      expect_about(learner.at(odd_day + 7 * weeks, 20h + 10min), kQuiet);
      EXPECT_EQ(learner.forecast.cycle, Cycle::Weekly);
    }
  }
}

TEST(Forecast, FollowsDaylightSavingAfterTwoDaysIfTheClocksChangeBetweenAFallAndARise) {
  constexpr Duration kChange = 21 * 24h + 7h;
  Learner learner([=](int64_t day, Duration time) {
    const Duration local = (time + (day * 24h + time >= kChange ? 1h : 0h)) % 24h;
    return local >= 14h || local < 3h ? kBusy : kQuiet;
  });
  for (int64_t day = 23; day < 33; ++day) expect_about(learner.at(day, 12h + 55min), kBusy);
}

TEST(LeadTime, IsNotSetByOneFreakAmongFew) {
  LeadTime lead;
  lead.add(40s);
  lead.add(30s);
  for (const Duration taken : {Duration(25min), Duration(35s), Duration(38s)}) {
    lead.add(taken);
    EXPECT_EQ(lead.usual, 40s);
  }
}

TEST(Forecast, FollowsDaylightSavingEitherWayAfterOneDay) {
  for (const Load& usual : {Load(every_day), Load(weekdays)}) {
    for (const Duration change : {Duration(1h), Duration(-1h)}) {
      Learner learner([&](int64_t day, Duration time) { return usual(day, time + (day >= 21 ? change : 0s)); });
      for (int64_t day = 22; day < 33; ++day) {
        if (day % 7 >= 5) continue;
        if (day > 22) expect_about(learner.at(day, 8h + 35min - change), kQuiet);
        expect_about(learner.at(day, 8h + 55min - change), kBusy);
      }
    }
  }
}

TEST(Forecast, OneDayThatOnlyLooksLikeDaylightSavingSpoilsNoOther) {
  Learner learner([](int64_t day, Duration time) { return office_hours(time - (day == 8 ? 1h : 0h)); });
  for (const int64_t day : {9, 10, 11, 12}) expect_about(learner.at(day, 8h + 55min), kBusy);
}

TEST(Forecast, ExpectsARiseAsEarlyAsAnyDayBeganIt) {
  Learner learner([](int64_t day, Duration time) { return office_hours(time + (day == 2 ? 10min : 0min)); });
  expect_about(learner.at(5, 8h + 43min), kQuiet);
  expect_about(learner.at(5, 8h + 44min), kBusy);
}

TEST(Forecast, ScalesWithTheLastHalfHourByAHalfAtMostAndNotWithAnAnomaly) {
  for (const auto& [factor, expected] : {std::pair{0.5, 0.5}, {1.3, 1.3}, {1.9, 1.5}, {3.0, 1.0}}) {
    Learner learner([by = factor](int64_t day, Duration time) { return office_hours(time) * (day == 6 ? by : 1); });
    expect_about(learner.at(6, 8h + 55min), expected * kBusy);
  }
}

TEST(Forecast, NoiseInNightsThatAreNearlyIdleDoesNotScaleTheMorning) {
  Learner learner([](int64_t day, Duration time) {
    const double night = day == 6 ? 200 : 2000;
    return office_hours(time) == kBusy ? kBusy : night;
  });
  expect_about(learner.at(6, 8h + 55min), kBusy);
}

TEST(Forecast, RecoversWithinDaysFromDemandThatFallsToATenth) {
  Learner learner([](int64_t day, Duration time) { return office_hours(time) / (day < 10 ? 1 : 10); });
  expect_about(learner.at(19, 8h + 55min), kBusy / 10);
}

TEST(Forecast, AGapIsUnknownAndNotIdle) {
  Learner learner([](int64_t day, Duration time) {
    return day >= 4 && day < 9 ? std::nullopt : std::optional(office_hours(time));
  });
  expect_about(learner.at(9, 8h + 55min), kBusy);
}

TEST(Forecast, AClockThatIsBrieflyWrongCostsNoMoreThanADay) {
  for (const WallTime wrong : {WallTime{} - 1h, WallTime{}, kMonday + 3650 * 24h}) {
    Learner learner(every_day);
    learner.at(25, 3h);
    learner.forecast.observe_past(wrong, 20min, kQuiet);
    expect_about(learner.at(25, 8h + 55min), kBusy);
    EXPECT_EQ(std::ssize(learner.forecast.profile.days), kProfileDays + 1);
  }
}

TEST(Profile, KeepsEachBinWithinAPercentWhateverOrderTheyRiseIn) {
  sim::Random random(3);
  Profile profile;
  std::vector<double> demands;
  for (int64_t bin = 0; bin < kBinsPerDay; ++bin)
    profile.record(bin, level_of(demands.emplace_back(static_cast<double>(random.between(1000, 70'000)))));
  for (int64_t bin = 0; bin < kBinsPerDay; ++bin)
    EXPECT_NEAR(demand_at(profile.at(bin).value()), demands[bin], 0.01 * demands[bin]);
  EXPECT_FALSE(profile.at(kBinsPerDay));
  profile.record(0, level_of(1e18));
  EXPECT_EQ(profile.at(1), 0) << "it is too far under the day's highest";
}

}  // namespace
}  // namespace tidewater
