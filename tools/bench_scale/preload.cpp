#include "tools/bench_scale/preload.h"

#include "common/clock.h"
#include "common/version.h"
#include "coordinator/engine/engine.h"
#include "coordinator/history/store.h"
#include "tools/bench_scale/dice.h"

namespace tidewater::bench {
namespace {

constexpr double kBusyFactor = 1.5;
constexpr double kPatternMillicores = 10'000;
constexpr size_t kPatterns = 144;  // Learning each workload's own would take minutes.

// Whose demand is now kPatternMillicores.
Forecast learn_pattern(size_t pattern, WallTime now) {
  constexpr double kBinNoise = 0.02;
  const Duration offset = static_cast<int64_t>(pattern) * Duration(24h) / static_cast<int64_t>(kPatterns);
  const auto factor_at = [offset](WallTime time) {
    return (time.time_since_epoch() + offset) % 24h < 8h ? kBusyFactor : 1;
  };
  Dice dice(pattern);
  Forecast forecast{plain_cpu()};
  for (WallTime time = std::chrono::floor<std::chrono::days>(now) - kProfileDays * 24h; time < now; time += kBin) {
    const double demand = kPatternMillicores * factor_at(time) / factor_at(now) * (1 + kBinNoise * dice.normal());
    forecast.observe_past(time, std::min(kBin, now - time), demand);
  }
  return forecast;
}

Forecast scaled_to(Forecast forecast, double millicores) {
  const DemandLevel steps = level_of(millicores) - level_of(kPatternMillicores);
  const double factor = millicores / kPatternMillicores;
  for (ProfileDay& day : forecast.profile.days) {
    day.highest += steps;
    day.median += steps;
  }
  for (int64_t& demand : forecast.outlook) demand = std::llround(static_cast<double>(demand) * factor);
  forecast.minute_sum *= factor;
  forecast.highest_minute.reset();
  forecast.expected.reset();
  return forecast;
}

}  // namespace

void preload_forecasts(const Blueprint& blueprint, const std::filesystem::path& history) {
  const WallTime now = wall_now();
  std::vector<Forecast> patterns;
  Checkpoint checkpoint{.memory = {.wall = now - kTickPeriod}};
  for (const App& app : std::span(blueprint.apps).first(blueprint.deployments())) {
    if (patterns.size() < kPatterns) patterns.push_back(learn_pattern(patterns.size(), now));
    const double millicores = kTargetUtilization * static_cast<double>(app.replicas * app.pod_millicores());
    checkpoint.memory.scalers[{Kind::WorkloadScaler, {app.ns, app.name}}].recommender.foresight.metrics = {
        {scaled_to(patterns[app.index % kPatterns], millicores)}};
  }
  const TickInput input{.tick = 1, .wall = now, .restarted = true};
  const TickOutput output = Engine(checkpoint).step(input);
  const Result<> written = history::Store::open(history, "bench").and_then([&](const auto& store) {
    return store->append({std::move(checkpoint), std::string(version()), input, output}, true);
  });
  if (!written) throw std::runtime_error(written.error().message);
}

}  // namespace tidewater::bench
