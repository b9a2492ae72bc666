#include "coordinator/engine/gauges.h"

#include "common/lookup.h"
#include "coordinator/policy/replicas/pod_usage.h"

namespace tidewater {

std::optional<WorkloadGauge> gauge_workload(const Engine& engine, const Scaler& scaler) {
  const Roster* roster = engine.roster(scaler.ref);
  const Workload* target = roster ? roster->target : nullptr;
  if (target == nullptr || !target->error.empty() || engine.cluster().lacks({Kind::Pod})) return std::nullopt;
  WorkloadGauge gauge{.replicas = target->replicas, .desired = target->replicas};
  if (const Standing* standing = lookup(engine.memory().standings, subject_of(scaler.ref)))
    gauge.desired = standing->verdict.to;
  gauge.ready_pods = roster->ready_pods;
  gauge.cpu_request_millicores = roster->ready_request_millicores;
  const PodGroups groups = group_pods(engine.world(), *roster, plain_cpu(), roster->plain_cpu_place, 0s, nullptr);
  if (groups.counted > 0) gauge.cpu_millicores = groups.counted_usage;
  gauge.whole = groups.whole;
  gauge.at_limit = 2 * groups.pinned > groups.counted;
  const ScalerMemory* memory = scaler.spec.forecast ? lookup(engine.memory().scalers, scaler.ref) : nullptr;
  if (const Forecast* forecast = memory ? memory->recommender.foresight.find(plain_cpu()) : nullptr)
    gauge.forecast_millicores = forecast->expected;
  return gauge;
}

std::optional<PoolGauge> gauge_pool(const Engine& engine, const PoolSettings& pool) {
  const PoolMemory* memory = lookup(engine.memory().pools, pool.ref.name);
  if (memory == nullptr || !memory->group) return std::nullopt;
  PoolGauge gauge{memory->group->target, std::ssize(memory->group->members)};
  if (pool.price_per_hour) gauge.cost_per_hour = *pool.price_per_hour * static_cast<double>(gauge.machines);
  return gauge;
}

}  // namespace tidewater
