// An engine that has just been restored has no caches, so it shows what one with caches should do.
#include <gtest/gtest.h>

#include "coordinator/engine/gauges.h"
#include "tools/simulator/random.h"

namespace tidewater {
namespace {

// Any object may come, change or go in any tick, and any agent may claim any pod.
class RestlessCluster {
 public:
  TickInput next(const TickOutput& last) {
    ++tick_;
    TickInput input{.tick = tick_,
                    .wall = WallTime{24h + tick_ * kTickPeriod},
                    .gap = random_.chance(0.005) ? 5s : 0s,
                    .restarted = random_.chance(0.003),
                    .term = 1,
                    .cluster = {.current_kinds = all_values<Kind>()}};
    if (tick_ == 1 || random_.chance(0.01))
      input.settings = {.mode = random_.chance(0.7) ? Mode::Active : Mode::Observe};
    std::map<ObjectRef, Object> changed;
    for (const Action& action : last.actions) {
      input.outcomes.push_back({action.id, random_.chance(0.5) ? Ending::Failed : Ending::Conflict, "refused"});
      const auto* status = std::get_if<ReportStatus>(&action.operation);
      if (status == nullptr) continue;
      scalers_.at(status->scaler).report = status->report;
      changed[status->scaler] = scalers_.at(status->scaler);
    }
    if (random_.chance(0.5)) change_object(changed, input.cluster.removed);
    for (auto& [ref, object] : changed) input.cluster.upserted.push_back(std::move(object));
    for (const char* node : {"0", "1"}) {
      input.cluster.upserted.emplace_back(Node{node});
      if (random_.chance(0.7)) input.usage.push_back(any_usage(node));
    }
    return input;
  }

 private:
  std::string any_name(int64_t count) { return std::to_string(random_.between(0, count - 1)); }
  ObjectRef any_workload() { return {Kind::Deployment, {"shop", any_name(2)}}; }

  void change_object(std::map<ObjectRef, Object>& changed, std::vector<ObjectRef>& removed) {
    const double kind = random_.uniform();
    Object object = any_pod();
    if (kind < 0.2) object = kind < 0.1 ? Object(any_target()) : Object(any_scaler());
    const ObjectRef ref = ref_of(object);
    if (random_.chance(0.1)) {
      changed.erase(ref);
      removed.push_back(ref);
      return;
    }
    if (const auto* scaler = std::get_if<Scaler>(&object)) scalers_[ref] = *scaler;
    changed[ref] = std::move(object);
  }

  Pod any_pod() {
    const Resources requests{{"cpu", 100 * random_.between(4, 6)}, {"memory", 1 << 20}};
    PodShape shape{.labels = {{"app", any_name(2)}}, .containers = {{"app", requests, requests}}, .requests = requests};
    if (random_.chance(0.02)) shape.rival = {RivalKind::ProportionalAutoscaler, {any_workload()}};
    const std::string name = any_name(kPods);
    return {.key = {"shop", name},
            .uid = name,
            .shape = shape,
            .node = any_name(2),
            .phase = random_.chance(0.9) ? PodPhase::Running : PodPhase::Pending,
            .ready = random_.chance(0.9) ? Truth::True : Truth::False,
            .started = WallTime{},
            .deleting = random_.chance(0.1),
            .container_ids = {{"app", 1}}};
  }

  Workload any_target() {
    const Operator op = random_.chance(0.7) ? Operator::In : Operator::NotIn;
    return {any_workload(), "uid", 1, random_.between(1, 5), {{"app", op, {any_name(2)}}}};
  }

  Scaler any_scaler() {
    ScalerSpec spec{.target = {"apps", "Deployment", any_name(2)},
                    .max_replicas = random_.between(2, 6),
                    .metrics = {{.target = 10 * random_.between(4, 9)}},
                    .mode = random_.chance(0.4) ? Mode::Active : Mode::Observe};
    if (random_.chance(0.5)) spec.metrics.insert(spec.metrics.begin(), {.name = "memory"});
    return {{Kind::WorkloadScaler, {"shop", any_name(3)}}, "uid", 1, spec};
  }

  NodeUsage any_usage(const std::string& node) {
    const auto figure = [this] { return random_.between(0, 700); };
    NodeUsage usage{node, Duration(1000 + figure()), figure(), figure(), figure(), figure()};
    std::vector<PodUsage> pods;
    for (int64_t pod = 0; pod < kPods; ++pod) {
      if (random_.chance(0.02)) continue;
      pods.push_back({std::to_string(pod), figure()});
      if (random_.chance(0.98))
        pods.back().containers = {{random_.chance(0.98) ? 1U : 2U, figure(), figure(), figure()}};
    }
    usage.pods = pods;
    return usage;
  }

  static constexpr int64_t kPods = 8;
  sim::Random random_{1};
  uint64_t tick_ = 0;
  std::map<ObjectRef, Scaler> scalers_;
};

void expect_same_gauges(const Engine& engine, const Engine& restored, int64_t& measured) {
  for (const auto& [ref, scaler] : engine.cluster().scalers()) {
    const auto figures = [](const WorkloadGauge& gauge) {
      return std::tuple(gauge.ready_pods, gauge.cpu_millicores, gauge.whole, gauge.cpu_request_millicores);
    };
    const WorkloadGauge gauge = gauge_workload(engine, scaler).value_or(WorkloadGauge{});
    EXPECT_EQ(figures(gauge), figures(gauge_workload(restored, scaler).value_or(WorkloadGauge{})));
    measured += gauge.cpu_millicores ? 1 : 0;
  }
}

TEST(Caches, ChangeNoDecisionWhateverComesAndGoes) {
  RestlessCluster cluster;
  Engine engine;
  Engine restored;
  TickOutput output;
  int64_t measured = 0;
  while (engine.memory().tick < 3000 && !HasFailure()) {
    const TickInput input = cluster.next(output);
    SCOPED_TRACE(input.tick);
    output = engine.step(input);
    EXPECT_TRUE(restored.step(input) == output);
    EXPECT_TRUE(restored.memory() == engine.memory());
    for (const NodeUsage& given : input.usage) EXPECT_TRUE(engine.memory().usage.at(given.node).usage == given);
    restored = Engine(engine.checkpoint());
    expect_same_gauges(engine, restored, measured);
  }
  EXPECT_GT(measured, 1000);
}

}  // namespace
}  // namespace tidewater
