#include "tools/bench_scale/blueprint.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tools/bench_scale/dice.h"

namespace tidewater::bench {
namespace {

constexpr size_t kNodesPerPool = 100;
constexpr size_t kNodesPerNamespace = 25;
constexpr size_t kNodesPerLightOne = 20;
constexpr double kRequestedShare = 0.66;  // Of all cores, by the Deployments.
constexpr std::array kDaemons{std::pair{"tidewater", "tidewater-agent"}, std::pair{"kube-system", "kube-proxy"},
                              std::pair{"kube-system", "log-shipper"}};
constexpr std::array kTeams{"payments", "search", "catalog", "identity", "media", "ads", "logistics", "support"};
constexpr std::array kSubjects{"checkout", "orders", "session", "ranking", "invoice", "profile", "inventory"};
constexpr std::array kRoles{"api", "worker", "gateway", "indexer", "frontend"};

void add_machines(Blueprint& blueprint, size_t nodes, Dice& dice) {
  for (size_t i = 0; i < std::max<size_t>(1, nodes / kNodesPerPool); ++i) {
    const bool large = i % 2 == 1;
    blueprint.groups.push_back(
        {fmt::format("general-{:02}", i), large ? "m6i.8xlarge" : "m6i.4xlarge", large ? 32 : 16});
  }
  for (size_t i = 0; i < nodes; ++i) {
    MachineGroup& group = blueprint.groups[i * blueprint.groups.size() / nodes];
    group.machines.push_back(i);
    const size_t high = i / 200;
    const size_t low = 10 + i % 200;
    blueprint.machines.push_back({.index = i,
                                  .group = &group,
                                  .name = fmt::format("ip-10-40-{}-{}.ec2.internal", high, low),
                                  .ip = fmt::format("10.40.{}.{}", high, low),
                                  .agent_ip = fmt::format("127.40.{}.{}", high, low),
                                  .instance = "i-0" + dice.hex(16),
                                  .zone = i % kZones,
                                  .lightly_used = i % kNodesPerLightOne == kNodesPerLightOne - 1});
  }
}

// The quantiles of a log-logistic distribution, so that clusters of all sizes have the same mix, in random order.
std::vector<int64_t> skewed_sizes(size_t count, int64_t total, Dice& dice) {
  constexpr double kMedian = 13;
  constexpr double kSkew = 0.66;
  std::vector<int64_t> sizes;
  for (size_t i = 0; i < count; ++i) {
    const double share = (static_cast<double>(i) + 0.5) / static_cast<double>(count);
    sizes.push_back(std::clamp<int64_t>(std::llround(kMedian * std::pow(share / (1 - share), kSkew)), 2, 600));
  }
  // The largest tenth make up the difference.
  int64_t missing = total - std::accumulate(sizes.begin(), sizes.end(), int64_t{0});
  for (size_t turn = 0; missing != 0; ++turn) {
    const int64_t change = missing > 0 ? 1 : -1;
    sizes[count - 1 - turn % (count / 10)] += change;
    missing -= change;
  }
  for (size_t i = count - 1; i > 0; --i) std::swap(sizes[i], sizes[dice.below(i + 1)]);
  return sizes;
}

Spacing spacing_of(size_t index, int64_t replicas, size_t nodes) {
  if (index % 10 != 3) return Spacing::None;
  const bool has_hosts_to_spare = 3 * static_cast<size_t>(replicas) <= nodes;
  return index % 20 == 3 && has_hosts_to_spare ? Spacing::OnePerHost : Spacing::EvenOverZones;
}

void add_deployments(Blueprint& blueprint, Dice& dice) {
  constexpr std::array<int64_t, 6> kRelativeRequests{200, 250, 400, 500, 750, 1000};
  const size_t nodes = blueprint.machines.size();
  const auto sizes = skewed_sizes(nodes, static_cast<int64_t>(nodes * (kPodsPerNode - kDaemons.size())), dice);
  int64_t requested = 0;
  for (size_t i = 0; i < nodes; ++i) {
    const App& app = blueprint.apps.emplace_back(
        App{.index = i,
            .ns = blueprint.namespaces[dice.below(blueprint.namespaces.size())],
            .name = fmt::format("{}-{}-{}", kSubjects.at(i % kSubjects.size()), kRoles.at(i % kRoles.size()), i),
            .template_hash = generated_suffix(dice.next(), 10),
            .seed = dice.next(),
            .replicas = sizes[i],
            .millicores = kRelativeRequests.at(dice.below(kRelativeRequests.size())),
            .has_sidecar = i % 3 == 0,
            .has_limit = i / 3 % 3 == 0,
            .has_budget = i % 5 == 1,
            .has_no_window = i % 10 == 7,
            .spacing = spacing_of(i, sizes[i], nodes)});
    requested += app.replicas * app.pod_millicores();
  }
  int64_t allocatable = 0;
  for (const Machine& machine : blueprint.machines) allocatable += machine.allocatable_millicores();
  const double scale = kRequestedShare * static_cast<double>(allocatable) / static_cast<double>(requested);
  for (App& app : blueprint.apps) app.millicores = 10 * std::llround(scale * static_cast<double>(app.millicores) / 10);
}

}  // namespace

Blueprint::Blueprint(size_t nodes, WallTime now) : founded(now - 30 * 24h) {
  Dice dice(1);
  add_machines(*this, nodes, dice);
  for (size_t i = 0; i < std::max<size_t>(1, nodes / kNodesPerNamespace); ++i) {
    namespaces.push_back(fmt::format("{}-{}", kTeams.at(i % kTeams.size()), i / kTeams.size()));
  }
  add_deployments(*this, dice);
  namespaces.insert(namespaces.end(), {"default", "kube-system", "tidewater"});
  for (const auto& [ns, name] : kDaemons) {
    apps.push_back({.index = apps.size(),
                    .ns = ns,
                    .name = name,
                    .template_hash = generated_suffix(dice.next(), 10),
                    .seed = dice.next(),
                    .replicas = static_cast<int64_t>(nodes),
                    .millicores = 50,
                    .is_daemon = true,
                    .is_agent = apps.size() == nodes});
  }
}

}  // namespace tidewater::bench
