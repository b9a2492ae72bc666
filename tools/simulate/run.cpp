#include "tools/simulate/run.h"

#include <algorithm>
#include <cmath>

#include "coordinator/actuator/executor.h"
#include "coordinator/engine/engine.h"
#include "tools/simulate/plant_api.h"
#include "tools/simulate/stock.h"
#include "tools/simulate/stock_nodes.h"
#include "tools/simulator/link.h"

namespace tidewater::simulate {
namespace {

constexpr double kMostCores = 1e7;  // Keeps a year of any pod's counter within 64 bits.

constexpr int64_t kPodsPerNode = 110;

std::optional<NodeTemplate> template_of(const std::optional<NodeOptions>& nodes) {
  if (!nodes) return std::nullopt;
  return NodeTemplate{.allocatable = {{"cpu", nodes->millicores}, {"pods", kPodsPerNode}}};
}

// One coordinator that always leads, with the default settings.
class EngineLoop {
 public:
  EngineLoop(const ScalerSpec& spec, Plant& plant, const std::optional<NodeOptions>& nodes)
      : api_(spec, plant, template_of(nodes)) {
    input_.cluster.current_kinds = all_values<Kind>();
    if (!nodes) return;
    NodeSettings& settings = input_.settings->nodes;
    settings.write_status_configmap = false;
    settings.pools = {{.ref = PlantApi::pool(), .max = kMostNodes, .mode = Mode::Active, .headroom = nodes->headroom}};
  }

  bool trusts_forecast() const {
    const auto& metrics = engine_.memory().scalers.begin()->second.recommender.foresight.metrics;
    return std::ranges::any_of(metrics,
                               [](const MetricForecast& each) { return each.forecast.trust == Trust::Trusted; });
  }

  void step() {
    ++input_.tick;
    api_.fill(input_);
    const TickOutput output = engine_.step(input_);
    input_.restarted = false;
    input_.settings.reset();
    input_.outcomes.clear();
    for (const Action& action : output.actions) input_.outcomes.push_back(executor_.execute(action));
    if (!output.actions.empty()) api_.follow_writes();
  }

 private:
  PlantApi api_;
  sim::Link link_{api_};
  Executor executor_{link_, link_, [] { return uint64_t{1}; }};
  Engine engine_;
  TickInput input_{.restarted = true, .term = 1, .settings = Settings{.mode = Mode::Active}};
};

// The HPA, and where nodes run out the cluster-autoscaler.
class StockLoops {
 public:
  StockLoops(const ScalerSpec& spec, Plant& plant, const std::optional<NodeOptions>& nodes) : pods_(spec, plant) {
    if (nodes) nodes_.emplace(plant, nodes->millicores);
  }

  void step() {
    pods_.step();
    if (nodes_) nodes_->step();
  }

 private:
  StockLoop pods_;
  std::optional<StockNodeLoop> nodes_;
};

int64_t whole_seconds_in(Duration time) { return std::chrono::ceil<std::chrono::seconds>(time).count(); }

Result<NodeSize> node_size_of(const PodSize& pod, const std::optional<NodeOptions>& nodes) {
  if (!nodes) return NodeSize{};
  if (pod.request_millicores > nodes->millicores) {
    return fail(ErrorKind::Invalid, "a pod requests {}m of CPU, and a node has only {}m; raise --node-cores",
                pod.request_millicores, nodes->millicores);
  }
  const int64_t by_cpu = pod.request_millicores == 0 ? kPodsPerNode : nodes->millicores / pod.request_millicores;
  return NodeSize{std::min(by_cpu, kPodsPerNode), whole_seconds_in(nodes->start)};
}

// The count that puts a steady load on target.
int64_t pods_for(const Scenario& scenario, double cores, int64_t spare) {
  double pods = 0;
  for (const Metric& metric : scenario.spec.metrics) {
    auto millicores = static_cast<double>(metric.target);
    if (metric.target_type == TargetType::Utilization) {
      millicores = millicores * static_cast<double>(scenario.pod.request_millicores) / 100;
    }
    pods = std::max(pods, std::ceil(std::round(cores * 1000) / millicores));
  }
  return std::clamp(static_cast<int64_t>(pods) + spare, scenario.spec.min_replicas, scenario.spec.max_replicas);
}

Result<> check_size(const Trace& trace, const Scenario& scenario, double cores_per_unit, int64_t pods_a_node) {
  const int64_t spare = scenario.spec.spare_replicas;
  constexpr int64_t kSampledSeconds = 100'000;
  constexpr std::string_view kFix = "say what one unit of the trace costs with --cores-per-unit";
  double peak = 0;
  for (const TracePoint& point : trace.points) peak = std::max(peak, point.value);
  int64_t counted_to = 0;
  for (const TracePoint& point : trace.points) {
    if (!trace.events || point.second < static_cast<double>(counted_to)) continue;
    counted_to = static_cast<int64_t>(point.second) + 1;
    peak = std::max(peak, trace.load_at(counted_to - 1));
  }
  peak *= cores_per_unit;
  if (peak > kMostCores || pods_for(scenario, peak, spare) > kMostPods) {
    return fail(ErrorKind::Invalid, "the peak of {:.6g} cores needs more than the {} pods that can be simulated; {}",
                peak, kMostPods, kFix);
  }
  if (pods_for(scenario, peak, spare) / pods_a_node >= kMostNodes) {
    return fail(ErrorKind::Invalid,
                "the peak of {:.6g} cores needs more than the {} nodes that can be simulated; raise --node-cores", peak,
                kMostNodes);
  }
  const int64_t stride = trace.seconds / kSampledSeconds + 1;
  int64_t pod_seconds = 0;
  for (int64_t second = 0; second < trace.seconds; second += stride) {
    pod_seconds += stride * pods_for(scenario, trace.load_at(second) * cores_per_unit, spare);
  }
  if (pod_seconds <= kMostPodSeconds) return {};
  return fail(ErrorKind::Invalid, "the trace needs about {} pod-seconds, and the limit is {}; shorten it, or {}",
              pod_seconds, kMostPodSeconds, kFix);
}

// Starting wrong would charge both policies for a move that the trace does not contain.
double opening_load(const Trace& trace) {
  const int64_t seconds = std::min<int64_t>(trace.seconds, 15);
  double sum = 0;
  for (int64_t second = 0; second < seconds; ++second) sum += trace.load_at(second);
  return sum / static_cast<double>(seconds);
}

template <typename Loop>
void run_second(Plant& plant, Loop& loop, int64_t demand_millicores, Score* score) {
  plant.serve(demand_millicores);
  const int64_t replicas = plant.replicas();
  loop.step();
  if (!score) return;
  score->overloaded_seconds += plant.overloaded() ? 1 : 0;
  score->replica_seconds += replicas;
  score->node_seconds += std::ssize(plant.nodes());
  score->peak_replicas = std::max(score->peak_replicas, replicas);
  if (plant.replicas() != replicas) score->changes.push_back({plant.now(), plant.replicas()});
}

}  // namespace

Result<Comparison> compare(const Trace& trace, const Scenario& scenario, const RunOptions& options) {
  constexpr int64_t kSecondsPerProgress = 600;
  const int64_t unscored = whole_seconds_in(options.score_after);
  if (unscored >= trace.seconds) {
    return fail(ErrorKind::Invalid, "--score-after {} leaves nothing of the trace's {}",
                format_duration(options.score_after), format_duration(trace.seconds * 1s));
  }
  const Result<NodeSize> node = node_size_of(scenario.pod, options.nodes);
  if (!node) return fail(node.error());
  if (const Result<> fits = check_size(trace, scenario, options.cores_per_unit, node->pods); !fits)
    return fail(fits.error());

  const double opening_cores = opening_load(trace) * options.cores_per_unit;
  const int64_t pod_start = whole_seconds_in(options.pod_start);
  Comparison result{trace.seconds - unscored, pods_for(scenario, opening_cores, 0)};
  Plant ours(scenario.pod, pod_start, pods_for(scenario, opening_cores, scenario.spec.spare_replicas), *node);
  Plant theirs(scenario.pod, pod_start, result.initial_replicas, *node);
  EngineLoop engine(scenario.spec, ours, options.nodes);
  StockLoops stock(scenario.spec, theirs, options.nodes);
  for (int64_t second = 0; second < trace.seconds; ++second) {
    const int64_t demand_millicores = std::llround(trace.load_at(second) * options.cores_per_unit * 1000);
    const bool scored = second >= unscored;
    run_second(ours, engine, demand_millicores, scored ? &result.tidewater : nullptr);
    run_second(theirs, stock, demand_millicores, scored ? &result.stock : nullptr);
    result.trusted_seconds += scored && engine.trusts_forecast() ? 1 : 0;
    if (options.progress && second % kSecondsPerProgress == 0) options.progress(second);
  }
  return result;
}

}  // namespace tidewater::simulate
