#include "coordinator/runtime/query_window.h"

#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "common/clock.h"

namespace tidewater {
namespace {

TEST(QueryWindow, ClosesOnlyInALargeClusterAndOnlyWhileTicksKeepComing) {
  QueryWindow window;
  EXPECT_TRUE(window.is_open(1h));
  window.open(500, 1h, 900ms);
  EXPECT_TRUE(window.is_open(1h + 900ms));
  window.open(5000, 1h, 900ms);
  EXPECT_TRUE(window.is_open(1h + 100ms));
  EXPECT_FALSE(window.is_open(1h + 900ms));
  EXPECT_TRUE(window.is_open(1h + 5s));
}

TEST(QueryWindow, ClosesSoonerAfterALateTick) {
  QueryWindow window;
  window.open(5000, 1h, 400ms);
  EXPECT_TRUE(window.is_open(1h + 50ms));
  EXPECT_FALSE(window.is_open(1h + 150ms));
}

TEST(QueryWindow, RunsQueriesOneAtATimeWhileTicksOpenAndCloseIt) {
  constexpr int kAskers = 4;
  constexpr int kQueriesEach = 50;
  QueryWindow window;
  int answered = 0;  // Only the window guards it.
  {
    const std::jthread ticks([&window](const std::stop_token& stop) {
      do window.open(5000, monotonic_now(), 0s);
      while (sleep_for(stop, 25ms));
    });
    const auto query = [&answered] {
      const int before = answered;
      std::this_thread::yield();
      answered = before + 1;
    };
    std::array<std::jthread, kAskers> askers;
    for (std::jthread& asker : askers) {
      asker = std::jthread([&] {
        for (int i = 0; i < kQueriesEach; ++i) window.run(query);
      });
    }
  }
  EXPECT_EQ(answered, kAskers * kQueriesEach);
}

}  // namespace
}  // namespace tidewater
