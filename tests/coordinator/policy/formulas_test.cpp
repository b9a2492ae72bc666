#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "coordinator/policy/replicas/arithmetic.h"
#include "coordinator/policy/replicas/formula.h"
#include "coordinator/policy/replicas/proportional.h"
#include "coordinator/policy/replicas/rate_limit.h"
#include "coordinator/policy/replicas/window.h"

namespace tidewater {
namespace {

// Pods of one core, against a target of 50%.
int64_t proposed(int64_t current, int64_t counted, int64_t millicores_each, size_t missing = 0, size_t unready = 0) {
  const PodGroups pods{counted, counted * millicores_each, counted * 1000, std::vector<int64_t>(missing, 1000),
                       std::vector<int64_t>(unready, 1000)};
  return propose_per_pod(pods, {.target = 50}, current, {}).replicas;
}

TEST(Utilization, GivesTheStockCounts) {
  EXPECT_EQ(proposed(1, 1, 559), 1);
  EXPECT_EQ(proposed(1, 1, 560), 2);
  EXPECT_EQ(proposed(1, 1, 1900), 4);
  EXPECT_EQ(proposed(20, 20, 450), 20);
  EXPECT_EQ(proposed(20, 20, 449), 18);
  EXPECT_EQ(proposed(4, 2, 900, 0, 2), 4);
  EXPECT_EQ(proposed(4, 2, 1500, 0, 2), 6);
  EXPECT_EQ(proposed(4, 3, 100, 1), 3);
  EXPECT_EQ(proposed(4, 2, 400, 2), 4);
  EXPECT_EQ(proposed(6, 2, 400, 0, 4), 2);
  EXPECT_EQ(proposed(25, 25, 560), 29) << "1.12 x 25 is just above 28 in doubles";
  EXPECT_EQ(proposed(25, 25, 140), 8);
}

TEST(Utilization, NeverMovesAgainstTheMetricOrOverflows) {
  EXPECT_EQ(proposed(10, 3, 800), 10);
  EXPECT_EQ(proposed(8, 11, 410), 8);
  EXPECT_EQ(proposed(1, 1, INT64_MAX), kMostReplicas);
  EXPECT_EQ(saturating_add(5, -1000), -995);
  EXPECT_EQ(saturating_add(INT64_MIN, -1), INT64_MIN);
}

TEST(Values, FollowTheirTargetTypeAndNeverMoveAgainstIt) {
  const auto replicas = [](TargetType type, int64_t value, int64_t current, int64_t existing, int64_t ready) {
    const Metric metric{.source = MetricSource::External, .target_type = type, .target = 100};
    return propose_for_value(value, metric, {.replicas = current, .status_replicas = existing}, ready, {}).replicas;
  };
  EXPECT_EQ(replicas(TargetType::Value, 300, 6, 6, 6), 18);
  EXPECT_EQ(replicas(TargetType::Value, 300, 6, 6, 1), 6);
  EXPECT_EQ(replicas(TargetType::Value, 50, 6, 6, 6), 3);
  EXPECT_EQ(replicas(TargetType::Value, 250, 0, 0, 0), 3);
  EXPECT_EQ(replicas(TargetType::AverageValue, 801, 4, 4, 4), 9);
  EXPECT_EQ(replicas(TargetType::AverageValue, 500, 4, 5, 5), 4) << "a surge does not become the new size";
  EXPECT_EQ(replicas(TargetType::AverageValue, 0, 4, 4, 4), 0);
  EXPECT_EQ(replicas(TargetType::AverageValue, INT64_MAX, 1, 1, 1), kMostReplicas);
}

std::map<std::string, Node> nodes_of(int count, int64_t millicores) {
  std::map<std::string, Node> nodes;
  for (int i = 0; i < count; ++i)
    nodes[std::to_string(i)] = {.allocatable = {{"cpu", millicores}}, .ready = Truth::True};
  return nodes;
}

SizeFacts size_for(const Proportional& settings, const std::map<std::string, Node>& nodes) {
  return size_replicas(settings, {nodes.begin(), nodes.end()});
}

TEST(ClusterSize, ALadderTakesTheHigherOfItsTwoRungs) {
  Proportional dns{.ladder = Ladder{.cores = {{1, 1}, {64, 3}, {512, 5}}, .nodes = {{1, 1}, {2, 2}}}};
  EXPECT_EQ(size_for(dns, {}), (SizeFacts{0, 0, 1}));
  EXPECT_EQ(size_for(dns, nodes_of(16, 3920)), (SizeFacts{16, 63, 2}));
  EXPECT_EQ(size_for(dns, nodes_of(16, 3950)), (SizeFacts{16, 64, 3}));

  auto nodes = nodes_of(3, 1000);
  nodes["0"].cordoned = true;
  nodes["1"].ready = Truth::Unknown;
  nodes["2"].labels = {{"pool", "web"}};
  EXPECT_EQ(size_for(dns, nodes).nodes, 1);
  dns.include_unschedulable_nodes = true;
  EXPECT_EQ(size_for(dns, nodes).nodes, 3);
  dns.node_selector = parse_selector("pool!=web").value();
  EXPECT_EQ(size_for(dns, nodes).nodes, 2);
}

TEST(ClusterSize, CordonedAndJoiningNodesCountOnlyIfAskedFor) {
  Proportional dns{.ladder = Ladder{.cores = {{1, 1}, {64, 3}, {512, 5}, {1024, 7}}, .nodes = {{1, 1}, {2, 2}}}};
  auto joining = nodes_of(2, 16'000);
  joining["1"].ready = Truth::False;
  EXPECT_EQ(size_for(dns, joining).replicas, 1);
  auto cordoned = nodes_of(40, 16'000);
  for (int i = 0; i < 37; ++i) cordoned[std::to_string(i)].cordoned = true;
  EXPECT_EQ(size_for(dns, cordoned).replicas, 2);
  dns.include_unschedulable_nodes = true;
  EXPECT_EQ(size_for(dns, cordoned).replicas, 5);
}

TEST(ClusterSize, LinearRoundsUpWithinItsBounds) {
  const auto replicas = [](const Linear& linear, int count) {
    return size_for({.linear = linear}, nodes_of(count, 4000)).replicas;
  };
  EXPECT_EQ(replicas({.cores_per_replica = 16, .nodes_per_replica = 8}, 9), 3);
  EXPECT_EQ(replicas({.nodes_per_replica = 0.7}, 21), 31);
  EXPECT_EQ(replicas({.nodes_per_replica = 1, .min = 3, .max = 5}, 1), 3);
  EXPECT_EQ(replicas({.nodes_per_replica = 1, .min = 3, .max = 5}, 9), 5);
  EXPECT_EQ(replicas({.nodes_per_replica = 16, .prevent_single_point_failure = true}, 1), 1);
  EXPECT_EQ(replicas({.nodes_per_replica = 16, .prevent_single_point_failure = true}, 2), 2);
  EXPECT_EQ(replicas({.nodes_per_replica = 1e-300}, 2), kMostReplicas);
}

std::pair<int64_t, int64_t> range_of(const Behavior& behavior, int64_t current,
                                     const std::vector<ScaleEvent>& events = {}) {
  const ReplicaRange range = rate_limit({.behavior = behavior}, events, current, WallTime{1h}, 15s);
  return {range.lowest, range.highest};
}

TEST(RateLimit, FollowsThePoliciesAsStockRoundsThem) {
  using Range = std::pair<int64_t, int64_t>;
  const auto percent = [](int64_t value) { return ScalingRules{.policies = {{PolicyType::Percent, value, 60s}}}; };
  EXPECT_EQ(range_of({}, 1), Range(0, 5));
  EXPECT_EQ(range_of({}, 10), Range(0, 20));
  EXPECT_EQ(range_of({.up = {.select = PolicySelect::Min}, .down = {.select = PolicySelect::Disabled}}, 10),
            Range(10, 14));
  EXPECT_EQ(range_of({percent(10), percent(10)}, 50), Range(45, 56));
  EXPECT_EQ(range_of({percent(10), percent(80)}, 10), Range(1, 11));
  EXPECT_EQ(range_of({percent(10), percent(10)}, 0), Range(0, 1));

  const Behavior one_pod{.down = {.policies = {{PolicyType::Pods, 1, 600s}}}};
  EXPECT_EQ(range_of(one_pod, 15, {{WallTime{1h - 60s}, 5, 15}}).first, 4) << "a policy bounds the net change";
  EXPECT_EQ(range_of(one_pod, 4, {{WallTime{1h - 599s}, 5, 4}}).first, 4);
  EXPECT_EQ(range_of(one_pod, 4, {{WallTime{1h - 600s}, 5, 4}}).first, 3);
}

TEST(Window, AgreesWithKeepingEveryRecommendation) {
  const bool held = rc::check([](bool highest) {
    const auto counts = *rc::gen::container<std::vector<int64_t>>(rc::gen::inRange<int64_t>(0, 12));
    const int length_s = *rc::gen::inRange(0, 30);
    Window window;
    for (auto end = counts.begin(); end != counts.end(); window.clock += 1s) {
      window.add(highest ? Extreme::Highest : Extreme::Lowest, *end++);
      const auto [low, high] =
          std::minmax_element(end - std::min<int64_t>(end - counts.begin(), std::max(length_s, 1)), end);
      RC_ASSERT(window.bound(std::chrono::seconds{length_s}).replicas == (highest ? *high : *low));
    }
  });
  EXPECT_TRUE(held);
}

}  // namespace
}  // namespace tidewater
