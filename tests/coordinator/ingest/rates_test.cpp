#include "coordinator/ingest/rates.h"

#include <gtest/gtest.h>

#include "coordinator/ingest/node_samples.h"

namespace tidewater::ingest {
namespace {

constexpr int64_t kSecond = 1'000'000'000;

// A node that uses 1.5 cores, with a pod that uses 0.3, of which its container uses 0.25 and is throttled 40%.
wire::Sample sample_at(int64_t second) {
  const int64_t ns = second * kSecond;
  return {.node = "n1",
          .boot_id = "boot",
          .monotonic_ns = ns,
          .cpu = {.online_cores = 4, .busy_ns = ns / 2 * 3},
          .filesystem = {.used_bytes = 5 << 20, .available_bytes = 7 << 20},
          .pods = {{.uid = "pod",
                    .cgroup = {.instance = 1, .monotonic_ns = ns, .cpu_usage_ns = ns / 10 * 3},
                    .containers = {{"f123456789abcdef" + std::string(48, '0'),
                                    {2, ns, ns / 4, second * 10, second * 4, 0, 3 << 10}}}}}};
}

wire::CgroupReading& container_of(wire::Sample& sample) { return sample.pods[0].containers[0].cgroup; }

NodeUsage rates_between(const wire::Sample* before, const wire::Sample& now, Gauges gauges) {
  const std::optional<Baseline> earlier = before ? std::optional(baseline_of(*before, nullptr)) : std::nullopt;
  const Baseline* like = earlier ? &*earlier : nullptr;
  return usage_between(like, baseline_of(now, like), now, gauges);
}

constexpr uint64_t kShortId = 0xf123456789abcdef;

NodeUsage listed_without_rates() { return {.node = "n1", .cores = 4, .pods = {PodUsage{"pod", {}, {{kShortId}}}}}; }

TEST(Rates, FollowTheCounters) {
  const wire::Sample before = sample_at(10);
  EXPECT_EQ(rates_between(&before, sample_at(12), Gauges::Include),
            (NodeUsage{"n1", 2s, 4, 1500, 5, 7, {PodUsage{"pod", 300, {{kShortId, 250, 400, 3}}}}}));
  EXPECT_EQ(rates_between(&before, sample_at(15), Gauges::Omit),
            (NodeUsage{"n1", 5s, 4, 1500, {}, {}, {PodUsage{"pod", 300, {{kShortId, 250, 400}}}}}));
}

TEST(Rates, NeedARecentBaselineOfTheSameBoot) {
  wire::Sample before = sample_at(10);
  EXPECT_EQ(rates_between(nullptr, sample_at(11), Gauges::Omit), listed_without_rates());
  for (const int second : {9, 10, 16}) {
    EXPECT_EQ(rates_between(&before, sample_at(second), Gauges::Omit), listed_without_rates()) << second;
  }
  before.boot_id = "another";
  EXPECT_EQ(rates_between(&before, sample_at(11), Gauges::Omit), listed_without_rates());
}

TEST(Rates, AreAbsentForAContainerThatCannotBeCompared) {
  const wire::Sample before = sample_at(10);
  std::vector<wire::Sample> cases(5, sample_at(11));
  container_of(cases[0]).instance = 99;
  container_of(cases[1]).cpu_usage_ns = 1;
  container_of(cases[2]).cpu_usage_ns.reset();
  container_of(cases[3]).monotonic_ns = 10 * kSecond;
  container_of(cases[4]).cpu_usage_ns = std::numeric_limits<int64_t>::max();
  for (const wire::Sample& now : cases) {
    const PodUsage pod = rates_between(&before, now, Gauges::Omit).pods.at(0);
    EXPECT_EQ(pod.cpu_millicores, 300);
    EXPECT_EQ(pod.containers.at(0).cpu_millicores, std::nullopt);
  }
}

TEST(Rates, TheNodeHasNoneAcrossAChangeOfItsCores) {
  wire::Sample before = sample_at(10);
  before.cpu.cores = {{0}, {1}, {2}, {3}};
  std::vector<wire::Sample> cases(3, sample_at(11));
  cases[0].cpu.cores = {{0}, {1}, {2}};
  cases[1].cpu.cores = {{0}, {1}, {2}, {8}};
  cases[2].cpu.cores = before.cpu.cores;
  EXPECT_EQ(rates_between(&before, cases[2], Gauges::Omit).cpu_millicores, 1500);
  cases[2].cpu.online_cores = 5;
  for (const wire::Sample& now : cases) {
    const NodeUsage usage = rates_between(&before, now, Gauges::Omit);
    EXPECT_EQ(usage.cpu_millicores, std::nullopt);
    EXPECT_EQ(usage.pods.at(0).cpu_millicores, 300);
  }
}

TEST(Rates, TheNodeNeverUsesMoreThanItsCores) {
  const wire::Sample before = sample_at(10);
  const auto millicores_after = [&](int64_t busy_ms) {
    wire::Sample now = sample_at(11);
    now.cpu.busy_ns = *before.cpu.busy_ns + busy_ms * 1'000'000;
    return rates_between(&before, now, Gauges::Omit).cpu_millicores;
  };
  EXPECT_EQ(millicores_after(4040), 4000);
  EXPECT_EQ(millicores_after(5000), std::nullopt);
  EXPECT_EQ(millicores_after(-10), std::nullopt);
}

TEST(Rates, ARestartedContainerStartsAfreshWhileItsPodGoesOn) {
  const wire::Sample before = sample_at(10);
  wire::Sample now = sample_at(11);
  now.pods[0].containers[0].id.back() = '1';
  EXPECT_EQ(rates_between(&before, now, Gauges::Omit).pods.at(0), (PodUsage{"pod", 300, {{kShortId}}}));
}

TEST(Rates, AreAbsentForAPodThatWasMadeAgainOrReset) {
  const wire::Sample before = sample_at(10);
  std::vector<wire::Sample> cases(2, sample_at(11));
  cases[0].pods[0].cgroup.instance = 99;
  cases[1].pods[0].cgroup.cpu_usage_ns = 1;
  for (const wire::Sample& now : cases)
    EXPECT_EQ(rates_between(&before, now, Gauges::Omit).pods.at(0).cpu_millicores, std::nullopt);
}

TEST(Rates, AnIdleContainerUsesZeroButHasNoThrottledShare) {
  wire::Sample before = sample_at(10);
  wire::Sample now = sample_at(11);
  container_of(now) = container_of(before);
  container_of(now).monotonic_ns += kSecond;
  EXPECT_EQ(rates_between(&before, now, Gauges::Omit).pods.at(0).containers.at(0), (ContainerUsage{kShortId, 0}));
}

TEST(Rates, UseEachCgroupsOwnStamp) {
  const wire::Sample before = sample_at(10);
  wire::Sample late = sample_at(12);
  late.monotonic_ns = 11 * kSecond;
  EXPECT_EQ(rates_between(&before, late, Gauges::Omit).pods.at(0).cpu_millicores, 300);
}

TEST(Rates, PodsAreMatchedByUid) {
  wire::Sample before = sample_at(10);
  before.pods.push_back({.uid = "vanished"});
  wire::Sample now = sample_at(11);
  now.pods.insert(now.pods.begin(), {.uid = "new", .cgroup = now.pods[0].cgroup});
  const NodeUsage usage = rates_between(&before, now, Gauges::Omit);
  ASSERT_EQ(usage.pods.size(), 2);
  EXPECT_EQ(usage.pods.at(0), PodUsage{"new"});
  EXPECT_EQ(usage.pods.at(1).cpu_millicores, 300);
}

TEST(NodeSamples, ADrainCoversEverythingSinceTheLast) {
  NodeSamples samples;
  samples.add(sample_at(1), 1s);
  EXPECT_EQ(samples.drain(1s).value().interval, 0s);
  EXPECT_FALSE(samples.drain(2s));
  samples.add(sample_at(2), 2s);
  samples.add(sample_at(3), 3s);
  EXPECT_EQ(samples.drain(3s).value().interval, 2s);
}

TEST(NodeSamples, SamplesOfTheSamePodsShareTheirLayout) {
  NodeSamples samples;
  samples.add(sample_at(1), 1s);
  const NodeUsage first = samples.drain(1s).value();
  samples.add(sample_at(2), 2s);
  EXPECT_EQ(&*samples.drain(2s).value().pods.layout, &*first.pods.layout);
  wire::Sample restarted = sample_at(3);
  restarted.pods[0].containers[0].id.front() = '0';
  samples.add(restarted, 3s);
  EXPECT_EQ(samples.drain(3s).value().pods.at(0).containers.at(0), ContainerUsage{kShortId << 4 >> 4});
}

TEST(NodeSamples, GaugesThatAreDueOutlastTheSampleThatBroughtThem) {
  NodeSamples samples;
  for (int second = 1; second <= 40; ++second) samples.add(sample_at(second), second * 1s);
  SlowUsage slow;
  EXPECT_EQ(samples.drain(40s, &slow).value().pods.working_set_kib(0), 3);
  EXPECT_EQ(slow.nodes.size(), 1);
}

TEST(NodeSamples, GaugesComeEveryFifteenSeconds) {
  NodeSamples samples;
  std::vector<int> seconds;
  for (int second = 1; second <= 40; ++second) {
    samples.add(sample_at(second), second * 1s);
    if (samples.drain(second * 1s + second % 2 * 100ms).value().filesystem_used_mib) seconds.push_back(second);
  }
  EXPECT_EQ(seconds, (std::vector{1, 16, 31}));
}

TEST(NodeSamples, ASampleThatWaitedTooLongIsNotNews) {
  NodeSamples samples;
  samples.add(sample_at(1), 1s);
  EXPECT_FALSE(samples.drain(60s));
}

TEST(NodeSamples, OldStampsAreRefusedUnlessTheClockWasReset) {
  NodeSamples samples;
  EXPECT_TRUE(samples.add(sample_at(100), 1s));
  EXPECT_FALSE(samples.add(sample_at(100), 1s));
  samples.drain(1s);
  EXPECT_FALSE(samples.add(sample_at(50), 2s));
  EXPECT_TRUE(samples.add(sample_at(56), 8s));
  EXPECT_EQ(samples.drain(8s).value(), listed_without_rates());

  wire::Sample rebooted = sample_at(1);
  rebooted.boot_id = "another";
  EXPECT_TRUE(samples.add(rebooted, 9s));
}

}  // namespace
}  // namespace tidewater::ingest
