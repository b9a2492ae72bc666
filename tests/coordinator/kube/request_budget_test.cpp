#include "coordinator/kube/request_budget.h"

#include <gtest/gtest.h>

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
