#include "coordinator/history/usage_codec.h"

#include <gtest/gtest.h>

#include <random>

namespace tidewater::history {
namespace {

// Nodes, pods and containers that come, go, repeat and change places, with any figure or none.
std::vector<NodeUsage> random_samples(std::mt19937_64& random) {
  const auto figure = [&random]() -> std::optional<int64_t> {
    const std::array<std::optional<int64_t>, 6> choices{std::nullopt,   0,       INT64_MIN + 1, INT64_MAX,
                                                        random() % 900, random()};
    return choices[random() % choices.size()];
  };
  std::vector<NodeUsage> samples(random() % 4);
  for (NodeUsage& node : samples) {
    node = {std::to_string(random() % 4), Duration{random() % 2000}, figure(), figure(), figure(), figure()};
    std::vector<PodUsage> pods(random() % 4);
    for (PodUsage& pod : pods) {
      pod = {std::to_string(random() % 3), figure()};
      pod.containers.resize(random() % 3);
      for (ContainerUsage& container : pod.containers) container = {0 - random() % 2, figure(), figure(), figure()};
    }
    node.pods = pods;
  }
  return samples;
}

TEST(UsageCodec, GivesTheNamesOfALargeClustersPodsInSmallPieces) {
  std::vector<NodeUsage> samples(300);
  for (size_t node = 0; node < samples.size(); ++node) {
    std::vector<PodUsage> pods(30);
    for (size_t pod = 0; pod < pods.size(); ++pod) pods[pod] = {fmt::format("{:018}{:018}", node, pod), 5};
    samples[node] = {.node = std::to_string(node)};
    samples[node].pods = pods;
  }
  std::string bytes;
  UsageCodec().pack(samples, [&bytes](std::string_view piece) {
    EXPECT_LT(piece.size(), 64U << 10);
    bytes += piece;
  });
  EXPECT_GT(bytes.size(), 300U << 10);
  EXPECT_EQ(UsageCodec().unpack(bytes), samples);
}

TEST(UsageCodec, GivesBackExactlyWhatItWasGivenAndRefusesWhatIsCutShort) {
  std::mt19937_64 random(1);
  UsageCodec writer;
  UsageCodec reader;
  for (int tick = 0; tick < 2000; ++tick) {
    const std::vector<NodeUsage> samples = random_samples(random);
    const std::string bytes = writer.pack(samples);
    EXPECT_FALSE(UsageCodec(reader).unpack(bytes.substr(0, random() % bytes.size())));
    std::string garbled = bytes;
    garbled[random() % bytes.size()] = static_cast<char>(random());
    std::ignore = UsageCodec(reader).unpack(garbled);  // It may read as other samples, but must end.
    ASSERT_TRUE(reader.unpack(bytes).value() == samples) << tick;
  }
}

TEST(UsageCodec, FollowsTheSamplesWhetherOrNotTheirPodsStay) {
  std::mt19937_64 random(2);
  UsageCodec writer;
  UsageCodec reader;
  std::vector<NodeUsage> samples;
  for (int tick = 0; tick < 2000; ++tick) {
    if (random() % 3 == 0) samples = random_samples(random);
    if (random() % 3 == 0) std::ranges::reverse(samples);
    for (NodeUsage& node : samples) {
      node.interval = Duration{random() % 2000};
      for (MaybeAmount& pod : node.pods.pod_millicores) pod = MaybeAmount(random() % 900);
    }
    ASSERT_TRUE(reader.unpack(writer.pack(samples)).value() == samples) << tick;
  }
}

TEST(UsageCodec, RefusesATickThatRepeatsANodeWithoutEnd) {
  const NodeUsage sample{.node = "a", .pods = {PodUsage{"pod"}}};
  EXPECT_TRUE(UsageCodec().unpack(UsageCodec().pack(std::vector(16, sample))));
  EXPECT_FALSE(UsageCodec().unpack(UsageCodec().pack(std::vector(17, sample))));
}

}  // namespace
}  // namespace tidewater::history
