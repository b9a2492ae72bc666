#include "coordinator/runtime/query_window.h"

#include <gtest/gtest.h>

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

}  // namespace
}  // namespace tidewater
