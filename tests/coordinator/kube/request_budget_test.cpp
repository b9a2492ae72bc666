#include "coordinator/kube/request_budget.h"

#include <gtest/gtest.h>

#include "common/clock.h"

namespace tidewater::kube {
namespace {

// How many of each go in that time, if the urgencies ask in their order at each millisecond.
std::vector<int> granted(const std::vector<Urgency>& askers, Duration span) {
  RequestBudget budget;
  budget.set_rate(100);
  std::vector<int> counts(askers.size());
  for (Duration now = 1h; now < 1h + span; now += 1ms) {
    for (size_t asker = 0; asker < askers.size(); ++asker) {
      for (; budget.delay(askers[asker], now) == 0s; ++counts[asker]) budget.spend(now);
    }
  }
  return counts;
}

TEST(RequestBudget, AllowsItsRateAfterABurstOfTwoSeconds) {
  EXPECT_EQ(granted({Urgency::Scaling}, 1ms).at(0), 200);
  EXPECT_NEAR(granted({Urgency::Scaling}, 10s).at(0), 1200, 1);
  EXPECT_NEAR(granted({Urgency::Informing}, 10s).at(0), 1050, 1);
}

TEST(RequestBudget, ScalingGoesBeforeStatusEvenIfThatAsksFirst) {
  const std::vector<int> counts = granted({Urgency::Informing, Urgency::Polling, Urgency::Scaling}, 10s);
  EXPECT_EQ(counts.at(0), 50);
  EXPECT_EQ(counts.at(1), 100);
  EXPECT_NEAR(counts.at(2), 1050, 1);
}

TEST(RequestBudget, PollsKeepATenthOfTheRateBehindABacklogOfWrites) {
  RequestBudget budget;
  budget.set_rate(200);
  int writes = 0;
  int polls = 0;
  for (Duration now = 1h; now < 1h + 10s; now += 100ms) {
    for (; budget.delay(Urgency::Scaling, now) == 0s; ++writes) budget.spend(now);
    for (; budget.take_turn_to_poll(now); ++polls) budget.spend(now);
  }
  EXPECT_NEAR(polls, 200, 2);
  EXPECT_NEAR(writes + polls, 2380, 3);
}

TEST(RequestBudget, CountsTheRequestsThatHadToWait) {
  RequestBudget budget;
  budget.set_rate(20);
  const std::stop_source stopped;
  stopped.request_stop();
  budget.wait(Urgency::Scaling, stopped.get_token());
  EXPECT_EQ(budget.delayed_requests(), 0);
  for (int i = 0; i < 60; ++i) budget.spend(monotonic_now() + 1h);  // No time will have passed since.
  budget.wait(Urgency::Scaling, stopped.get_token());
  EXPECT_EQ(budget.delayed_requests(), 1);
}

TEST(RequestBudget, OnlyStatusRisesInRankAsItWaits) {
  EXPECT_EQ(rank_after(Urgency::Informing, 99ms), Urgency::Informing);
  EXPECT_EQ(rank_after(Urgency::Informing, 100ms), Urgency::Polling);
  EXPECT_EQ(rank_after(Urgency::Informing, 300ms), Urgency::Scaling);
  EXPECT_EQ(rank_after(Urgency::Polling, 1h), Urgency::Polling);
}

TEST(RequestBudget, RequestsThatDoNotWaitDelayScalingByAboutASecondAtMost) {
  RequestBudget budget;
  EXPECT_EQ(budget.delay(Urgency::Informing, 1h), 0s);
  budget.set_rate(100);
  for (int i = 0; i < 5000; ++i) budget.spend(1h);
  EXPECT_EQ(budget.delay(Urgency::Scaling, 1h), 1010ms);
}

}  // namespace
}  // namespace tidewater::kube
