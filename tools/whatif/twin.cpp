#include "tools/whatif/twin.h"

#include <cmath>

#include "common/lookup.h"
#include "coordinator/actuator/executor.h"
#include "tools/whatif/hindsight.h"

namespace tidewater::whatif {
namespace {

// A recorded replica that has not led for longer is a standby whose leader's journal is missing.
constexpr Duration kLongestElection = 30s;
constexpr uint64_t kOwnTerm = 1;

Engine warm_engine(Memory memory, const Settings& settings) {
  memory.settings = settings;  // As an input they would restart the scans of nodes.
  memory.own_pod.reset();
  return Engine({.memory = std::move(memory)});
}

// The twin has no lease to hand over, and only the pools that are configured and have been read.
bool can_carry_out(const Operation& operation, const Memory& memory) {
  const auto has_its_pool = [&memory]<typename T>(const T& write) {
    if constexpr (requires { write.pool.id; }) {
      const PoolMemory* pool = lookup(memory.pools, write.pool.name);
      return pool != nullptr && pool->ref == write.pool && pool->group.has_value();
    } else {
      return true;
    }
  };
  return !std::holds_alternative<HandOver>(operation) && std::visit(has_its_pool, operation);
}

// The twin's engine takes the place of other autoscalers, so it must not wait for them.
void retire_rivals(ClusterChanges& changes) {
  for (Object& object : changes.upserted) {
    auto* pod = std::get_if<Pod>(&object);
    if (pod == nullptr || !pod->shape->rival) continue;
    PodShape shape = *pod->shape;
    shape.rival.reset();
    pod->shape = std::move(shape);
  }
}

using WorkingSets = std::map<std::string, std::optional<int64_t>>;  // In KiB, by container name.

// An even share, as far as the limits allow. The shares of the places from 0 add up to the total: rounding each down
// would keep a workload at the edge of its tolerance from scaling.
PodUsage share_of(const Pod& pod, int64_t place, int64_t pods, const Load& load, const WorkingSets& working_sets) {
  PodUsage usage{.uid = pod.uid};
  for (const Container& container : pod.shape->containers) {
    const uint64_t* id = lookup(pod.container_ids, container.name);
    if (!id) continue;
    const int64_t total = amount_of(load.millicores, container.name);
    const int64_t* limit = lookup(container.limits, "cpu");
    const bool throttled = limit != nullptr && (total + pods - 1) / pods > *limit;
    usage.containers.push_back({*id, throttled ? *limit : (total + place) / pods, throttled ? 1000 : 0});
    if (const auto* kib = lookup(working_sets, container.name); kib != nullptr && *kib)
      usage.containers.back().working_set_kib = **kib / pods;
  }
  return usage;
}

bool has_memory_metric(const Scaler& scaler) {
  return std::ranges::any_of(scaler.spec.metrics,
                             [](const Metric& metric) { return metric.of_resource() && metric.name == "memory"; });
}

}  // namespace

Twin::Twin(const Recorded& recorded, Changes changes)
    : recorded_(recorded), changes_(std::move(changes)), cluster_(recorded, changes_) {}

Result<> Twin::start(const std::vector<history::Archive>& archives) {
  if (recorded_.input().term != 0 || recorded_.input().restarted) last_led_ = recorded_.now();
  const bool knows_pools = !recorded_.engine().memory().settings.nodes.discovering;
  if (Result<> followed = follow_settings(knows_pools); !followed) return followed;
  if (Result<> advanced = cluster_.advance(); !advanced) return advanced;
  Memory memory = recorded_.engine().memory();
  if (Result<> taught = teach_forecasts(archives, memory); !taught) return taught;
  carry_out_flights(memory);
  engine_ = warm_engine(std::move(memory), settings_);
  return {};
}

Result<> Twin::teach_forecasts(const std::vector<history::Archive>& archives, Memory& memory) const {
  std::vector<ObjectRef> scalers;
  for (const auto& [ref, scaler] : cluster_.view().scalers()) {
    const Scaler* recorded = recorded_.cluster().scaler(ref);
    if (scaler.spec.forecast && recorded != nullptr && !recorded->spec.forecast) scalers.push_back(ref);
  }
  auto forecasts = learn_from_series(archives, scalers, recorded_.now());
  if (!forecasts) return fail(forecasts.error());
  for (auto& [ref, forecast] : *forecasts)
    memory.scalers[ref].recommender.foresight.of(plain_cpu()).forecast = std::move(forecast);
  return {};
}

// The memory counts on the actions that were under way, but the cluster does not show them yet. One that it does show
// is refused, since each names the state that it was decided on.
void Twin::carry_out_flights(Memory& memory) {
  const Executor executor(link_, link_, [] { return kOwnTerm; });
  for (auto& [subject, flight] : std::exchange(memory.flights, {})) {
    const bool failed = flight.outcome && flight.outcome->ending != Ending::Done;
    if (failed || !can_carry_out(*flight.verdict.operation, memory)) continue;
    Outcome outcome = executor.execute({flight.action_id, kOwnTerm, *flight.verdict.operation});
    if (outcome.ending != Ending::Done) continue;
    outcomes_.push_back(std::move(outcome));
    flight.outcome.reset();
    memory.flights.emplace(subject, std::move(flight));
  }
}

Result<> Twin::step() {
  if (recorded_settings_ != recorded_.engine().memory().settings) {
    if (Result<> followed = follow_settings(false); !followed) return followed;
  }
  if (Result<> advanced = cluster_.advance(); !advanced) return advanced;

  const Memory& memory = engine_.memory();
  const Duration unseen = std::chrono::round<std::chrono::seconds>(recorded_.now() - memory.wall) - kTickPeriod;
  TickInput input{.tick = memory.tick + 1,
                  .wall = recorded_.now(),
                  .gap = std::max<Duration>(0s, unseen),
                  .term = term(),
                  .cluster = cluster_.take_changes(),
                  .pools = cluster_.read_pools(),
                  .outcomes = std::exchange(outcomes_, {})};
  if (settings_ != memory.settings) input.settings = settings_;
  retire_rivals(input.cluster);
  if (recorded_.whole()) {
    input.cluster.current_kinds = recorded_.input().cluster.current_kinds;
    input.usage = usage();
    input.metrics = metrics();
  }
  const Executor executor(link_, link_, [&input] { return input.term; });
  for (const Action& action : engine_.step(input).actions) outcomes_.push_back(executor.execute(action));
  return {};
}

Result<> Twin::follow_settings(bool strict) {
  recorded_settings_ = recorded_.engine().memory().settings;
  Result<Settings> changed = change_settings(recorded_settings_, changes_.of_settings, strict);
  if (!changed) return fail(changed.error());
  settings_ = std::move(*changed);
  settings_.mode = Mode::Active;
  settings_.drive_hpas = true;
  for (PoolSettings& pool : settings_.nodes.pools) pool.mode = Mode::Active;
  return {};
}

// While no recorded replica could act, nor can the twin.
uint64_t Twin::term() {
  if (recorded_.input().term != 0) last_led_ = recorded_.now();
  const bool electing = recorded_.input().term == 0 && last_led_ && recorded_.now() - *last_led_ < kLongestElection;
  return electing ? 0 : kOwnTerm;
}

// What was not measured in the journal is not measured here either, so the engine holds and never sees idleness.
std::vector<NodeUsage> Twin::usage() const {
  const ClusterState& view = cluster_.view();
  std::map<std::string_view, std::vector<PodUsage>> by_node;
  for (const auto& [name, node] : view.nodes()) {
    if (const std::string other = cluster_.counterpart(name); !other.empty() && recorded_.silent(other)) continue;
    by_node.try_emplace(name);
  }
  for (const auto& [target, scaler] : cluster_.drivers()) {
    const RecordedWorkload* recorded = lookup(recorded_.workloads(), target);
    const Workload* workload = view.workload(target);
    if (recorded == nullptr || workload == nullptr || recorded->load.millicores.empty()) continue;
    WorkingSets working_sets;
    if (has_memory_metric(*view.scaler(scaler))) {
      for (const auto& [container, millicores] : recorded->load.millicores)
        working_sets[container] = recover_working_set_kib(recorded_.engine().world(), *workload, container);
    }
    const Pods pods = ready_pods(view, *workload);
    for (int64_t place = 0; place < std::ssize(pods); ++place) {
      if (auto* on_node = lookup(by_node, pods[place]->node))
        on_node->push_back(share_of(*pods[place], place, std::ssize(pods), recorded->load, working_sets));
    }
  }
  std::vector<NodeUsage> usage;
  usage.reserve(by_node.size());
  for (auto& [name, pods] : by_node) {
    std::ranges::stable_sort(pods, {}, &PodUsage::uid);
    usage.push_back({.node = std::string(name), .interval = kTickPeriod, .pods = pods});
  }
  return usage;
}

// The total of a Pods metric is shared out anew. Any other is a total as it is.
std::vector<MetricReading> Twin::metrics() const {
  std::vector<MetricReading> readings = recorded_.input().metrics;
  for (MetricReading& reading : readings) {
    if (reading.query.source != MetricSource::Pods || reading.by_pod.empty()) continue;
    const Workload selected{.ref = {.key = {reading.query.ns}},
                            .selector = parse_selector(reading.query.pod_selector).value_or(Selector{})};
    const Pods recorded = ready_pods(recorded_.cluster(), selected);
    double total = 0;
    double measured = 0;
    for (const Pod* pod : recorded) {
      const int64_t* value = lookup(reading.by_pod, pod->key.name);
      total += value ? static_cast<double>(*value) : 0;
      measured += value ? 1 : 0;
    }
    reading.by_pod.clear();
    if (measured == 0) continue;
    const Pods pods = ready_pods(cluster_.view(), selected);
    const double share = total / measured * static_cast<double>(recorded.size()) / static_cast<double>(pods.size());
    for (const Pod* pod : pods) reading.by_pod[pod->key.name] = std::llround(std::clamp(share, -0x1p62, 0x1p62));
  }
  return readings;
}

}  // namespace tidewater::whatif
