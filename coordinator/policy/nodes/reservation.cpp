#include "coordinator/policy/nodes/reservation.h"

#include "coordinator/policy/nodes/fit/node_rules.h"
#include "coordinator/policy/nodes/node_template.h"
#include "coordinator/policy/replicas/decide.h"
#include "coordinator/policy/replicas/rate_limit.h"

namespace tidewater {
namespace {

constexpr Duration kUnmeasuredNodeStart = 5min;

bool is_free_to_grow(const World& world, const Scaler& scaler, const Roster& roster) {
  const bool held = (scaler.pin && scaler.pin->holds(world.wall)) || scaler.freeze.stops(true, world.wall);
  return mode_of(world.settings, scaler) == Mode::Active && roster.rival.empty() && !held;
}

}  // namespace

const std::vector<Lookout::Source>& Lookout::sources() {
  if (sources_) return *sources_;
  std::vector<Source>& sources = sources_.emplace();
  for (const PoolView& pool : view_.pools) {
    if (std::optional<NewNode> fresh = new_node_of(world_, pool))
      sources.push_back({std::move(fresh->node), pool.memory->node_start.usual.value_or(kUnmeasuredNodeStart)});
  }
  std::ranges::stable_sort(sources, std::greater{}, &Source::start);
  return sources;
}

void Lookout::add(const Scaler& scaler, const Roster& roster, const Foresight& foresight, int64_t replicas) {
  if (!is_free_to_grow(world_, scaler, roster) || sources().empty()) return;
  const auto count_by = [&](const Source& source) {
    const Duration time = source.start + world_.settings.nodes.scan_interval;
    const int64_t floor =
        std::min(scaler.spec.max_replicas, floor_within(world_, scaler.spec, foresight, replicas, time));
    return floor > replicas ? std::min(floor, reach_within(scaler.spec, replicas, time, scaler.events, world_.wall))
                            : floor;
  };
  if (count_by(sources().front()) <= replicas) return;

  // Which pool will grow is for the plan to say, so it is the slowest that could take such a pod.
  const auto& stated = roster.target->pod_template;
  const PodShape* pod = stated ? &**stated : nullptr;
  if (!roster.pods.empty()) pod = &*roster.pods.front().object->shape;
  if (!pod) return;
  const auto source =
      std::ranges::find_if(sources(), [pod](const Source& each) { return suits_node(*pod, each.fresh); });
  if (source != sources().end()) foresee_pods(world_, scaler, replicas, count_by(*source), foreseen_);
}

}  // namespace tidewater
