#include "coordinator/ingest/links.h"

#include <gtest/gtest.h>

namespace tidewater::ingest {
namespace {

using Urls = std::vector<std::string>;
using enum LinkEvent::Kind;

TEST(Links, DialsAtAPaceAndHangsUpOnlyTheDifference) {
  Links links(5s, 2);
  links.want({"a", "b", "c"});
  EXPECT_EQ(links.plan(1s).dial, (Urls{"a", "b"}));
  EXPECT_EQ(links.plan(1s).dial, Urls{"c"});
  links.want({"b", "c", "d"});
  const LinkPlan plan = links.plan(2s);
  EXPECT_EQ(plan.hang_up, Urls{"a"});
  EXPECT_EQ(plan.dial, Urls{"d"});
}

TEST(Links, ReplacesOnlyASilentLink) {
  Links links(5s, 10);
  links.want({"heard", "silent"});
  links.plan(0s);
  links.heard("heard", 4s);
  EXPECT_EQ(links.plan(5s).hang_up, Urls{"silent"});
  EXPECT_EQ(links.plan(6s).dial, Urls{"silent"});
}

TEST(Links, BacksOffUntilASampleIsHeard) {
  Links links(5s, 10);
  links.want({"a"});
  Duration now{};
  links.plan(now);
  const auto expect_redial_after = [&](Duration wait) {
    links.observe({"a", NetworkFailed}, now);
    EXPECT_TRUE(links.plan(now + wait - 1ms).dial.empty());
    EXPECT_EQ(links.plan(now += wait).dial, Urls{"a"});
  };
  for (const Duration wait : {500ms, 1000ms, 2000ms, 4000ms, 4000ms}) expect_redial_after(wait);
  links.heard("a", now);
  expect_redial_after(500ms);
}

TEST(Links, AHandshakeHasFailedOnlyOnceEverySetOfKeysHas) {
  Links links(5s, 10);
  links.use_keys({{"c2", "new"}, {"c1", "old"}});
  links.want({"a"});
  links.plan(0s);
  EXPECT_EQ(links.keys_for("a").agent_public, "new");
  links.observe({"a", HandshakeFailed}, 0s);
  const LinkPlan second = links.plan(100ms);
  EXPECT_EQ(second.dial, Urls{"a"});
  EXPECT_TRUE(second.failed_handshakes.empty());
  EXPECT_EQ(links.keys_for("a").agent_public, "old");
  links.observe({"a", HandshakeFailed}, 100ms);
  EXPECT_EQ(links.plan(1s).failed_handshakes, Urls{"a"});
  EXPECT_EQ(links.keys_for("a").agent_public, "new");
}

TEST(Links, ANewSetOfKeysDisturbsNoLinkAndOnlyLiveAgentsAreBehind) {
  Links links(1h, 10);
  links.use_keys({{"c1", "old"}});
  links.want({"alive", "dead"});
  links.plan(0s);
  links.use_keys({{"c2", "new"}, {"c1", "old"}});
  EXPECT_TRUE(links.plan(1s).hang_up.empty());
  EXPECT_TRUE(links.is_behind("dead", 29s));
  links.heard("alive", 29s);
  EXPECT_TRUE(links.is_behind("alive", 30s));
  EXPECT_FALSE(links.is_behind("dead", 30s));

  links.observe({"alive", NetworkFailed}, 30s);
  EXPECT_EQ(links.plan(30s + 100ms).dial, Urls{"alive"});
  links.heard("alive", 31s);
  EXPECT_FALSE(links.is_behind("alive", 31s));
  links.use_keys({{"c2", "new"}});
  EXPECT_EQ(links.plan(32s).hang_up, Urls{"dead"});
}

TEST(Links, AFailingAgentDoesNotStarveTheOthers) {
  Links links(5s, 1);
  links.want({"a", "b"});
  links.plan(1s);
  links.observe({"a", NetworkFailed}, 1s);
  EXPECT_EQ(links.plan(10s).dial, Urls{"b"});
}

TEST(Links, TellsTheCausesOfADisconnectionApart) {
  Links links(5s, 10);
  links.want({"key", "network", "size"});
  links.plan(0s);
  for (const LinkEvent& event : std::vector<LinkEvent>{{"key", HandshakeFailed},
                                                       {"key", CutForSize},
                                                       {"network", NetworkFailed},
                                                       {"size", CutForSize},
                                                       {"unwanted", CutForSize}}) {
    links.observe(event, 1s);
  }
  const LinkPlan plan = links.plan(2s);
  EXPECT_EQ(plan.failed_handshakes, Urls{"key"});
  EXPECT_EQ(plan.cut_for_size, Urls{"size"});
  EXPECT_EQ(plan.hang_up, (Urls{"key", "network", "size"}));
  EXPECT_EQ(plan.dial, plan.hang_up);
}

TEST(Links, DialsNoMoreWhileManyDialsAreUnanswered) {
  Links links(5s, 1);
  std::set<std::string> urls;
  for (int i = 100; i < 200; ++i) urls.insert(std::to_string(i));
  links.want(urls);
  size_t dials = 0;
  for (int plan = 0; plan < 50; ++plan) dials += links.plan(plan * 50ms).dial.size();
  EXPECT_EQ(dials, 30);
  links.heard("100", 3s);
  EXPECT_EQ(links.plan(3s).dial, Urls{"130"});
}

}  // namespace
}  // namespace tidewater::ingest
