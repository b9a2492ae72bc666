#include "coordinator/ingest/pod_bindings.h"

#include <gtest/gtest.h>

namespace tidewater::ingest {
namespace {

std::vector<std::string> screened(PodBindings& bindings, const std::vector<std::string>& uids) {
  std::vector<PodUsage> pods(uids.size());
  for (size_t place = 0; place < uids.size(); ++place) pods[place].uid = uids[place];
  std::vector<NodeUsage> usages{{.node = "n1", .pods = pods}};
  bindings.screen(usages);
  return usages[0].pods.layout->uids;
}

TEST(PodBindings, TakesOutAndCountsOnlyPodsThatAreBoundElsewhere) {
  PodBindings bindings;
  bindings.apply({.upserted = {Pod{.key = {"a", "own"}, .uid = "own", .node = "n1"},
                               Pod{.key = {"a", "other"}, .uid = "other", .node = "n2"},
                               Pod{.key = {"a", "pending"}, .uid = "pending"},
                               Pod{.key = {"a", "static"}, .uid = "mirror", .static_hash = "hash", .node = "n2"}}});
  const std::vector<std::string> innocent{"hash", "own", "pending", "unknown"};
  EXPECT_EQ(screened(bindings, {"hash", "other", "own", "pending", "unknown"}), innocent);
  EXPECT_EQ(bindings.foreign_pods(), (std::map<std::string, int64_t>{{"n1", 1}}));
  EXPECT_EQ(screened(bindings, innocent), innocent);
  EXPECT_TRUE(bindings.foreign_pods().empty());
  EXPECT_EQ(bindings.screened_samples(), 1);
}

TEST(PodBindings, FindsOutAboutAPodThatIsBoundElsewhereOnlyLaterThoughTheSamplesKeepTheirLayout) {
  PodBindings bindings;
  const NodeUsage sample{.node = "n1", .pods = {PodUsage{"late"}, PodUsage{"own"}}};
  const auto kept = [&] {
    std::vector usages{sample};
    bindings.screen(usages);
    return usages[0].pods.size();
  };
  bindings.apply({.upserted = {Pod{.key = {"a", "own"}, .uid = "own", .node = "n1"}}});
  EXPECT_EQ(kept(), 2);
  bindings.apply({.upserted = {Pod{.key = {"a", "late"}, .uid = "late", .node = "n2"}}});
  EXPECT_EQ(kept(), 1);
  EXPECT_EQ(kept(), 1);
}

TEST(PodBindings, ForgetsAPodThatIsReplacedOrRemoved) {
  PodBindings bindings;
  for (const char* uid : {"first", "second"})
    bindings.apply({.upserted = {Pod{.key = {"a", "db-0"}, .uid = uid, .node = "n2"}}});
  EXPECT_EQ(screened(bindings, {"first", "second"}), std::vector<std::string>{"first"});
  bindings.apply({.removed = {{Kind::Pod, {"a", "db-0"}}}});
  EXPECT_EQ(screened(bindings, {"second"}), std::vector<std::string>{"second"});
}

}  // namespace
}  // namespace tidewater::ingest
