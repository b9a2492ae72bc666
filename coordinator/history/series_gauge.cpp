#include "coordinator/history/series_gauge.h"

#include <cmath>

#include "common/lookup.h"
#include "coordinator/engine/container_use.h"
#include "coordinator/engine/gauges.h"
#include "coordinator/model/explain.h"
#include "coordinator/model/owners.h"
#include "coordinator/policy/replicas/arithmetic.h"

namespace tidewater::history {
namespace {

using Readings = std::vector<Reading>;

constexpr int64_t kBytesPerMib = int64_t{1} << 20;

// std::hash may differ between builds, and the turns may not.
uint64_t turn_of(std::string_view ns, std::string_view name) {
  uint64_t turn = 0;
  for (const std::string_view text : {ns, name}) {
    for (const char letter : text) turn = turn * 31 + static_cast<unsigned char>(letter);
  }
  return turn;
}

int64_t in_micros(double cost) { return std::llround(std::min(cost, 1e9) * 1e6); }

std::optional<int64_t> cpu_of_node(const NodeUsage& usage) {
  if (usage.cpu_millicores) return usage.cpu_millicores;
  std::optional<int64_t> total;
  for (const MaybeAmount& pod : usage.pods.pod_millicores) {
    if (pod.get()) total = saturating_add(total.value_or(0), *pod.get());
  }
  return total;
}

// Of the pools that have a price.
std::optional<double> cost_of_pools(const Engine& engine) {
  std::optional<double> total;
  for (const PoolSettings& pool : engine.memory().settings.nodes.pools) {
    if (!pool.price_per_hour) continue;
    const std::optional<PoolGauge> gauge = gauge_pool(engine, pool);
    if (!gauge) return std::nullopt;
    total = total.value_or(0) + *gauge->cost_per_hour;
  }
  return total;
}

Readings read_cluster(const Engine& engine) {
  const ClusterState& cluster = engine.cluster();
  int64_t allocatable = 0;
  int64_t requested = 0;
  for (const auto& [name, node] : cluster.nodes()) {
    allocatable = saturating_add(allocatable, amount_of(node.allocatable, "cpu"));
    requested = saturating_add(requested, amount_of(cluster.load_on(name).requested, "cpu"));
  }
  int64_t pending = 0;
  for (const auto& [shape, pods] : cluster.unschedulable_pods()) pending += std::ssize(pods);
  std::optional<int64_t> used;
  for (const auto& [name, heard] : engine.memory().usage) {
    if (const auto millicores = cpu_of_node(heard.usage)) used = saturating_add(used.value_or(0), *millicores);
  }

  Readings readings;
  if (!cluster.lacks({Kind::Node}))
    readings = {{Figure::Nodes, std::ssize(cluster.nodes())}, {Figure::CpuAllocatableMillicores, allocatable}};
  if (!cluster.lacks({Kind::Pod})) readings.push_back({Figure::PendingPods, pending});
  if (!cluster.lacks({Kind::Node, Kind::Pod})) readings.push_back({Figure::CpuRequestMillicores, requested});
  if (used) readings.push_back({Figure::CpuMillicores, *used});
  if (const auto cost = cost_of_pools(engine)) readings.push_back({Figure::CostMicrosPerHour, in_micros(*cost)});
  return readings;
}

Readings read_pool(const Engine& engine, const PoolSettings& pool) {
  const std::optional<PoolGauge> gauge = gauge_pool(engine, pool);
  if (!gauge) return {};
  Readings readings{{Figure::Nodes, gauge->machines}, {Figure::TargetNodes, gauge->target}};
  if (gauge->cost_per_hour) readings.push_back({Figure::CostMicrosPerHour, in_micros(*gauge->cost_per_hour)});
  return readings;
}

Readings read_workload(const Engine& engine, const Scaler& scaler) {
  const std::optional<WorkloadGauge> gauge = gauge_workload(engine, scaler);
  if (!gauge) return {};
  Readings readings{{Figure::Replicas, gauge->replicas}, {Figure::DesiredReplicas, gauge->desired}};
  if (engine.cluster().workload(target_of(scaler))->selector.empty()) return readings;
  readings.push_back({Figure::ReadyPods, gauge->ready_pods});
  readings.push_back({Figure::CpuRequestMillicores, gauge->cpu_request_millicores});
  if (gauge->cpu_millicores) {
    readings.push_back({Figure::CpuMillicores, *gauge->cpu_millicores});
    readings.push_back({Figure::AtLimitPermille, gauge->at_limit ? 1000 : 0});
    if (gauge->forecast_millicores) readings.push_back({Figure::ForecastMillicores, *gauge->forecast_millicores});
  }
  return readings;
}

Readings read_claim(const ClaimMemory& claim) {
  const FilesystemUsage& usage = claim.filling.latest;
  return {{Figure::UsedMib, usage.used_kib / 1024}, {Figure::CapacityMib, usage.capacity_kib / 1024}};
}

// One container name, over the pods of its owner.
class ContainerTally {
 public:
  void add(const Memory& memory, const Pod& pod, const Container& container, Duration kill_shows_for) {
    count(Figure::CpuRequestMillicores, container.requests, "cpu", 1);
    count(Figure::CpuLimitMillicores, container.limits, "cpu", 1);
    count(Figure::MemoryRequestMib, container.requests, "memory", kBytesPerMib);
    const ContainerUse use = use_of(memory, pod, container);
    count(Figure::CpuMillicores, use.cpu_millicores, 1);
    count(Figure::ThrottledPermille, use.throttled_permille, 1);
    count(Figure::MemoryMib, use.working_set_kib, 1024);
    if (const WallTime* killed = lookup(pod.oom_killed, container.name);
        killed != nullptr && memory.wall - *killed < kill_shows_for)
      count(Figure::OomKilledAtMib, amount_of(container.limits, "memory"), kBytesPerMib);
  }

  Readings readings() const {
    Readings all;
    for (const auto& [figure, sum] : sums_)
      all.push_back({figure, saturating_add(sum.total, sum.pods / 2) / sum.pods, sum.peak});
    return all;
  }

 private:
  struct Sum {
    int64_t pods = 0;
    int64_t total = 0;
    int64_t peak = 0;
  };

  void count(Figure figure, const Resources& resources, const std::string& name, int64_t unit) {
    if (const int64_t* amount = lookup(resources, name)) count(figure, *amount, unit);
  }

  void count(Figure figure, std::optional<int64_t> amount, int64_t unit) {
    if (!amount) return;
    const int64_t value = saturating_add(*amount, unit - 1) / unit;
    Sum& sum = sums_[figure];
    sum = {sum.pods + 1, saturating_add(sum.total, value), std::max(sum.peak, value)};
  }

  std::map<Figure, Sum> sums_;
};

class Gauging {
 public:
  Gauging(const Engine& engine, const std::function<bool(const SeriesId&)>& wanted,
          const std::function<void(const SeriesId&, const Readings&)>& visit)
      : engine_(engine),
        wanted_(wanted),
        visit_(visit),
        stride_(ticks_between_readings(engine, SeriesKind::Workload)),
        container_stride_(ticks_between_readings(engine, SeriesKind::Container)) {}

  void run() const {
    if (is_due({}, {})) {
      offer({SeriesKind::Cluster}, [this] { return read_cluster(engine_); });
      for (const PoolSettings& pool : engine_.memory().settings.nodes.pools)
        offer({SeriesKind::Pool, "pool/" + pool.ref.name}, [&] { return read_pool(engine_, pool); });
    }
    for (const auto& entry : engine_.cluster().scalers()) {
      if (!is_due(entry.first.key.ns, entry.first.key.name)) continue;
      offer({SeriesKind::Workload, to_string(subject_of(entry.first))},
            [&] { return read_workload(engine_, entry.second); });
    }
    for (const auto& entry : engine_.memory().claims) {
      if (!is_due(entry.first.ns, entry.first.name) || !entry.second.is_fresh(engine_.world())) continue;
      offer({SeriesKind::Volume, to_string(Subject{SubjectKind::Pvc, entry.first})},
            [&] { return read_claim(entry.second); });
    }
    if (engine_.cluster().lacks({Kind::Pod})) return;
    for (const auto& [ns, shapes] : engine_.cluster().pods_by_namespace()) {
      Tallies tallies;
      for (const auto& [shape, pods] : shapes) tally_shape(ns, *shape, pods, tallies);
      for (const auto& [id, tally] : tallies) visit_(id, tally.readings());
    }
  }

 private:
  using Tallies = std::map<SeriesId, ContainerTally>;

  bool is_due(std::string_view ns, std::string_view name) const {
    return engine_.memory().tick % stride_ == turn_of(ns, name) % stride_;
  }

  bool are_containers_due(std::string_view ns, std::string_view owner) const {
    return engine_.memory().tick % container_stride_ == turn_of(ns, owner) % container_stride_;
  }

  template <typename Read>
  void offer(const SeriesId& id, const Read& read) const {
    if (!wanted_ || wanted_(id)) visit_(id, read());
  }

  void tally_shape(const std::string& ns, const PodShape& shape, const PodSet& pods, Tallies& tallies) const {
    if (!shape.owner.kind.empty()) {
      const auto [kind, name] = top_owner_of(shape);
      if (are_containers_due(ns, name)) tally_pods(fmt::format("{}/{}/{}/", ns, kind, name), shape, pods, tallies);
      return;
    }
    for (const Pod* pod : pods) {
      if (are_containers_due(ns, pod->key.name))
        tally_pods(fmt::format("{}/Pod/{}/", ns, pod->key.name), shape, {pod}, tallies);
    }
  }

  void tally_pods(const std::string& owner, const PodShape& shape, const PodSet& pods, Tallies& tallies) const {
    // News of a kill may come just after one reading, and must last until the next.
    const Duration kill_shows_for = std::max<Duration>(1min, 2 * static_cast<int64_t>(container_stride_) * kTickPeriod);
    for (const Container& container : shape.containers) {
      SeriesId id{SeriesKind::Container, owner + container.name};
      if (wanted_ && !wanted_(id)) continue;
      ContainerTally& tally = tallies[std::move(id)];
      for (const Pod* pod : pods) {
        if (pod->phase == PodPhase::Running && !pod->deleting)
          tally.add(engine_.memory(), *pod, container, kill_shows_for);
      }
    }
  }

  const Engine& engine_;
  const std::function<bool(const SeriesId&)>& wanted_;
  const std::function<void(const SeriesId&, const Readings&)>& visit_;
  uint64_t stride_;
  uint64_t container_stride_;
};

}  // namespace

int64_t ticks_between_readings(const Engine& engine, SeriesKind kind) {
  const size_t nodes = engine.cluster().nodes().size();
  if (nodes <= 30) return 1;
  if (nodes <= 300) return 5;
  return nodes > 1000 && kind == SeriesKind::Container ? 60 : 15;
}

void gauge_series(const Engine& engine, const std::function<bool(const SeriesId&)>& wanted,
                  const std::function<void(const SeriesId&, const std::vector<Reading>&)>& visit) {
  Gauging(engine, wanted, visit).run();
}

}  // namespace tidewater::history
