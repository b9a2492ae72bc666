#include "coordinator/policy/replicas/formula.h"

#include <cmath>

#include "coordinator/policy/replicas/arithmetic.h"

namespace tidewater {
namespace {

Proposal tolerate(int64_t value, int64_t current, FormulaFacts formula) {
  formula.tolerated = true;
  return {value, current, Code::WithinTolerance, formula};
}

Proposal follow(int64_t value, double ratio, double replicas, int64_t current, Tolerance tolerance,
                const FormulaFacts& formula) {
  if (1 - tolerance.down <= ratio && ratio <= 1 + tolerance.up) return tolerate(value, current, formula);
  const int64_t rounded = to_replicas(std::ceil(replicas) + static_cast<double>(formula.spare));
  if (ratio > 1) return {value, std::max(rounded, current), Code::AboveTarget, formula};
  return {value, std::min(rounded, current), Code::BelowTarget, formula};
}

int64_t in_thousandths_of_pod(double pods) { return std::llround(std::ceil(1000 * std::clamp(pods, 0.0, 0x1p40))); }

// What a ratio over all the pods comes to over those that are not spare.
double without_spares(double ratio, int64_t pods, int64_t spare) {
  if (spare == 0) return ratio;
  return pods > spare ? ratio * static_cast<double>(pods) / static_cast<double>(pods - spare) : HUGE_VAL;
}

}  // namespace

Tolerance tolerance_of(const ScalerSpec& spec, const ReplicaSettings& settings) {
  if (!spec.behavior) return {settings.tolerance, settings.tolerance};
  return {spec.behavior->down.tolerance.value_or(settings.tolerance),
          spec.behavior->up.tolerance.value_or(settings.tolerance)};
}

Proposal propose_per_pod(const PodGroups& pods, const Metric& metric, int64_t current, Tolerance tolerance,
                         int64_t spare) {
  const bool utilization = metric.target_type == TargetType::Utilization;
  int64_t usage = pods.counted_usage;
  int64_t request = pods.counted_request;
  int64_t count = pods.counted;
  const auto level = [&] { return utilization ? scaled(usage, 100, request) : usage / count; };
  const int64_t value = level();
  const auto real = [](int64_t amount) { return static_cast<double>(amount); };
  // Among many spare pods a whole percent is too coarse, and the result would depend on the count.
  const auto pods_needed = [&] {
    if (spare == 0) return real(level()) / real(metric.target) * real(count);
    return utilization ? real(usage) * 100 * real(count) / (real(request) * real(metric.target))
                       : real(usage) / real(metric.target);
  };
  const int64_t all = pods.counted + std::ssize(pods.missing_requests) + std::ssize(pods.unready_requests);
  const auto ratio = [&] {
    return spare == 0 ? real(level()) / real(metric.target) : without_spares(pods_needed() / real(count), all, spare);
  };
  const bool above = spare == 0 ? value > metric.target : ratio() > 1;

  // Pods that we know nothing about are assumed to argue against the move: idle on the way up, busy on the way down.
  const auto assume = [&](const std::vector<int64_t>& requests, bool busy) {
    for (const int64_t pod_request : requests) {
      const int64_t full =
          utilization ? scaled(pod_request, std::max<int64_t>(100, metric.target), 100) : metric.target;
      usage = saturating_add(usage, busy ? full : 0);
      request = saturating_add(request, pod_request);
      ++count;
    }
  };
  if (value != metric.target || spare > 0) assume(pods.missing_requests, !above);
  if (above) assume(pods.unready_requests, false);

  FormulaFacts formula{count, level(), false, pods.counted_usage, pods.counted_request, spare};
  if (spare > 0) formula.needed = in_thousandths_of_pod(pods_needed());
  if (above != (ratio() > 1)) return tolerate(value, current, formula);
  return follow(value, ratio(), pods_needed(), current, tolerance, formula);
}

Proposal propose_for_value(int64_t value, const Metric& metric, const Workload& target, int64_t ready_pods,
                           Tolerance tolerance, int64_t spare) {
  const double share = static_cast<double>(value) / static_cast<double>(metric.target);
  const FormulaFacts total{.value = value, .spare = spare, .needed = spare > 0 ? in_thousandths_of_pod(share) : 0};
  if (target.replicas == 0) {
    const int64_t replicas = to_replicas(std::ceil(share)) + spare;
    return {value, replicas, value > 0 || spare > 0 ? Code::AboveTarget : Code::BelowTarget, total};
  }
  if (metric.target_type == TargetType::Value) {
    return follow(value, share, share * static_cast<double>(ready_pods), target.replicas, tolerance,
                  {ready_pods, value});
  }
  const int64_t count = target.status_replicas > 0 ? target.status_replicas : target.replicas;
  const auto pods = static_cast<double>(count);
  const double ratio = static_cast<double>(value) / (static_cast<double>(metric.target) * pods);
  const double average = std::clamp(std::ceil(static_cast<double>(value) / pods), -0x1p62, 0x1p62);
  return follow(static_cast<int64_t>(average), without_spares(ratio, count, spare), share, target.replicas, tolerance,
                total);
}

}  // namespace tidewater
