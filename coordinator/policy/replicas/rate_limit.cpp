#include "coordinator/policy/replicas/rate_limit.h"

#include <array>
#include <cmath>

#include "coordinator/policy/replicas/arithmetic.h"

namespace tidewater {
namespace {

constexpr Duration kDefaultPeriod = 15s;
constexpr std::array<RatePolicy, 2> kDefaultUp{
    {{PolicyType::Pods, 4, kDefaultPeriod}, {PolicyType::Percent, 100, kDefaultPeriod}}};
constexpr std::array<RatePolicy, 1> kDefaultDown{{{PolicyType::Percent, 100, kDefaultPeriod}}};

// The count when the period began, had only we changed it.
int64_t count_before(const std::vector<ScaleEvent>& events, int64_t current, WallTime now, Duration period) {
  for (const ScaleEvent& event : events) {
    if (now - event.time < period && !event.exempt) current -= event.to - event.from;
  }
  return current;
}

// `direction` is 1 or -1.
int64_t policy_reach(const RatePolicy& policy, int64_t base, int64_t direction) {
  if (policy.type == PolicyType::Pods) return base + direction * policy.value;
  const double reach = static_cast<double>(base) * (1 + static_cast<double>(direction * policy.value) / 100);
  // Any percentage of zero is zero, which would trap a workload there.
  return direction > 0 ? std::max<int64_t>(1, to_replicas(std::ceil(reach))) : to_replicas(std::trunc(reach));
}

int64_t rules_reach(const ScalingRules& rules, int64_t direction, const std::vector<ScaleEvent>& events,
                    int64_t current, WallTime now) {
  if (rules.select == PolicySelect::Disabled) return current;
  std::span<const RatePolicy> policies = rules.policies;
  if (policies.empty()) policies = direction > 0 ? std::span<const RatePolicy>(kDefaultUp) : kDefaultDown;

  std::vector<int64_t> moves;
  moves.reserve(policies.size());
  for (const RatePolicy& policy : policies) {
    const int64_t reach = policy_reach(policy, count_before(events, current, now, policy.period), direction);
    moves.push_back(std::max<int64_t>(0, direction * (reach - current)));
  }
  return current + direction * (rules.select == PolicySelect::Max ? std::ranges::max(moves) : std::ranges::min(moves));
}

}  // namespace

std::span<const ScaleEvent> written_events(const Scaler& scaler, const Workload& target) {
  const std::span<const ScaleEvent> events = scaler.events;
  // Only the last can be in doubt. With no generation, a write that was reset looks like none, so it counts.
  const bool unwritten =
      !events.empty() && events.back().target_generation == target.generation && target.generation != 0;
  return events.first(events.size() - (unwritten ? 1 : 0));
}

std::vector<ScaleEvent> recent_events(const Scaler& scaler, const Workload& target, WallTime now, Duration sync_period,
                                      Duration least_age) {
  Duration longest = std::max(sync_period, kDefaultPeriod);
  if (const auto& behavior = scaler.spec.behavior) {
    for (const RatePolicy& policy : behavior->up.policies) longest = std::max(longest, policy.period);
    for (const RatePolicy& policy : behavior->down.policies) longest = std::max(longest, policy.period);
  }
  std::vector<ScaleEvent> events;
  for (ScaleEvent event : written_events(scaler, target)) {
    event.time = std::min(event.time, now - least_age);
    if (now - event.time < longest) events.push_back(event);
  }
  return events;
}

ReplicaRange rate_limit(const ScalerSpec& spec, const std::vector<ScaleEvent>& events, int64_t current, WallTime now,
                        Duration sync_period) {
  if (spec.behavior) {
    return {rules_reach(spec.behavior->down, -1, events, current, now),
            rules_reach(spec.behavior->up, 1, events, current, now)};
  }
  if (spec.metrics.empty()) return {};
  // Stock doubles at most once a pass. Our ticks are shorter, so the limit applies to a pass's worth of them.
  return {.highest = std::max({current, 2 * count_before(events, current, now, sync_period), int64_t{4}})};
}

int64_t reach_within(const ScalerSpec& spec, int64_t current, Duration time, const std::vector<ScaleEvent>& events,
                     WallTime now) {
  if (!spec.behavior) return kMostReplicas;
  const ScalingRules& rules = spec.behavior->up;
  if (rules.select == PolicySelect::Disabled) return current;
  if (rules.policies.empty()) return kMostReplicas;
  std::vector<int64_t> reaches;
  for (const RatePolicy& policy : rules.policies) {
    // The first step is taken as late as the others allow, when least of its period is spent.
    const int64_t base = count_before(events, current, now + time % policy.period, policy.period);
    int64_t& reach = reaches.emplace_back(std::max(current, policy_reach(policy, base, 1)));
    for (Duration spent = policy.period; spent <= time && reach < spec.max_replicas; spent += policy.period)
      reach = policy_reach(policy, reach, 1);
  }
  return rules.select == PolicySelect::Max ? std::ranges::max(reaches) : std::ranges::min(reaches);
}

}  // namespace tidewater
