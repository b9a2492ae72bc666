#include "coordinator/api/account.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/model/explain.h"

namespace tidewater::api {
namespace {

// Whether the span of such a reason is the time that it has left.
bool counts_down(Code code) {
  constexpr std::array kCodes{Code::NotUnneededLongEnough,
                              Code::NotUnreadyLongEnough,
                              Code::Cooldown,
                              Code::Frozen,
                              Code::Backoff,
                              Code::ScaleUpStabilized,
                              Code::ScaleDownStabilized,
                              Code::Settling,
                              Code::NoCountedNodes,
                              Code::ResizeCooldown};
  return std::ranges::count(kCodes, code) > 0;
}

std::string explain_without_facts(const Reason& reason) {
  return explain({reason.code, reason.detail, reason.count, reason.span});
}

// What the metrics, their forecasts and the cluster's size call for, before anything holds the count.
std::optional<int64_t> recommended_in(const Reason& reason) {
  std::optional<int64_t> most = reason.size ? std::optional(reason.size->replicas) : std::nullopt;
  for (const MetricFacts& facts : reason.metrics) {
    if (facts.error.empty()) most = std::max(most.value_or(0), facts.replicas);
  }
  return reason.forecast_floor() > most.value_or(0) ? reason.forecast_floor() : most;
}

std::string amount_in(Metric metric, int64_t thousandths) {
  metric.target_type = TargetType::Value;
  return format_value(metric, thousandths);
}

std::string reading_of(const MetricFacts& facts) {
  const Metric& metric = facts.metric;
  if (!facts.error.empty()) return facts.error;
  std::string text =
      format_value(metric, facts.value) + (metric.target_type == TargetType::AverageValue ? " a pod" : "");
  if (!metric.per_pod()) return text;
  if (facts.formula) text += ", from " + amount_in(metric, facts.formula->usage) + " in all";
  if (facts.formula && facts.formula->request > 0)
    text += " of " + amount_in(metric, facts.formula->request) + " requested";
  if (facts.averaged_over > 0s)
    text += fmt::format(" ({} {})", format_duration(facts.averaged_over), facts.burst ? "burst" : "mean");
  return fmt::format("{}; {} counted, {} missing, {} starting", text, counted(facts.counted_pods, "pod"),
                     facts.missing_pods, facts.unready_pods);
}

// Two decimals, unless they would hide why it is rounded up.
std::string format_product(double product) {
  const double shown = std::round(product * 100) / 100;
  return fmt::format("{}{}", std::ceil(shown) < std::ceil(product) ? "just over " : "", shown);
}

// How the formula's product became the count that the metric calls for.
std::string_view rounding_of(const MetricFacts& facts, double product, int64_t current) {
  const bool above = facts.value > facts.metric.target;
  const bool as_rounded = static_cast<double>(facts.replicas) == std::ceil(product);
  if (facts.replicas != current && (facts.formula->tolerated || !as_rounded))
    return "but the pods are throttled, which doubles them, so";
  if (facts.formula->tolerated) {
    const bool crossed = facts.metric.per_pod() && above != (facts.formula->value > facts.metric.target);
    return crossed ? "which argues the other way, so still" : "which is within tolerance, so still";
  }
  if (as_rounded) return "so";
  return above ? "but a metric over its target never lowers the count, so"
               : "but a metric under its target never raises the count, so";
}

bool assumes_pods(const MetricFacts& facts) {
  return facts.metric.per_pod() && facts.formula->pods != facts.counted_pods;
}

std::string_view assumption_in(const MetricFacts& facts) {
  return facts.value > facts.metric.target ? "missing and starting pods count as idle" : "missing pods count as busy";
}

// "the load needs 3.8 pods on target, plus 2 spare, so 6".
std::string arithmetic_with_spares(const MetricFacts& facts) {
  const FormulaFacts& formula = *facts.formula;
  const double needed = static_cast<double>(formula.needed) / 1000;
  const bool as_summed = facts.replicas == std::llround(std::ceil(needed)) + formula.spare;
  std::string_view link = "but missing, starting or throttled pods make it";
  if (as_summed || formula.tolerated) link = as_summed ? "so" : "which is within tolerance, so still";
  return fmt::format("the load needs {} pods on target, plus {} spare, {} {}", format_product(needed), formula.spare,
                     link, facts.replicas);
}

// "4 pods x 94% / 50% = 7.52, so 8".
std::string arithmetic_of(const MetricFacts& facts, int64_t current) {
  const FormulaFacts& formula = *facts.formula;
  if (formula.spare > 0) return arithmetic_with_spares(facts);
  const Metric& metric = facts.metric;
  const double product = static_cast<double>(formula.value) / static_cast<double>(metric.target) *
                         static_cast<double>(formula.pods.value_or(1));
  std::string text = fmt::format("{}{} / {} = {}, {} {}", formula.pods ? counted(*formula.pods, "pod") + " x " : "",
                                 format_value(metric, formula.value), format_value(metric, metric.target),
                                 format_product(product), rounding_of(facts, product, current), facts.replicas);
  return assumes_pods(facts) ? fmt::format("{} ({})", text, assumption_in(facts)) : text;
}

std::string expectation_in(const MetricFacts& facts) {
  const ForecastFacts& forecast = *facts.forecast;
  return fmt::format("its {} cycle expects a total {} of {} within {}", to_lower(name_of(forecast.cycle)),
                     to_string(facts.metric), amount_in(facts.metric, forecast.demand),
                     format_duration(forecast.horizon));
}

std::string forecast_in_words(const MetricFacts& facts) {
  const ForecastFacts& forecast = *facts.forecast;
  if (forecast.trust == Trust::Learning) {
    if (forecast.scored >= 24h) return "not used: it has seen nothing of the last week, and is learning again";
    return fmt::format("not used yet: it learns for a day, and is then tried for a day, of which {}",
                       forecast.scored == 0s ? "none has passed" : format_duration(forecast.scored) + " have passed");
  }
  if (forecast.trust == Trust::Untrusted) {
    return fmt::format(
        "not trusted: the error of its {} cycle is {}% of a flat forecast's, and must fall under 65%{}",
        to_lower(name_of(forecast.cycle)), forecast.error_percent,
        forecast.cycle == Cycle::Daily && forecast.scored < 7 * 24h ? "; a weekly one is judged after eight days" : "");
  }
  return fmt::format(
      "{}, which calls for at least {} ({}; its error is {}% of a flat forecast's)", expectation_in(facts),
      forecast.replicas,
      forecast.pod_start ? "pods start in " + format_duration(*forecast.pod_start) : "no pod's start is timed yet",
      forecast.error_percent);
}

Json forecast_view(const MetricFacts& facts) {
  const ForecastFacts& forecast = *facts.forecast;
  const bool trusted = forecast.trust == Trust::Trusted;
  return {{"state", name_of(forecast.trust)},
          {"cycle", name_of(forecast.cycle)},
          {"error_percent", forecast.trust == Trust::Learning ? Json() : Json(forecast.error_percent)},
          {"demand", trusted ? Json(static_cast<double>(forecast.demand) / 1000) : Json()},
          {"replicas", trusted ? Json(forecast.replicas) : Json()},
          {"horizon_seconds", forecast.horizon / 1s},
          {"pod_start_seconds", forecast.pod_start ? Json(*forecast.pod_start / 1s) : Json()},
          {"reason", forecast_in_words(facts)}};
}

Json input_view(const MetricFacts& facts, int64_t current) {
  const bool summed = facts.formula && facts.metric.per_pod();
  const auto units = [](int64_t thousandths) { return Json(static_cast<double>(thousandths) / 1000); };
  return {{"name", to_string(facts.metric)},
          {"reading", reading_of(facts)},
          {"arithmetic", facts.formula ? Json(arithmetic_of(facts, current)) : Json()},
          {"replicas", facts.error.empty() ? Json(facts.replicas) : Json()},
          {"usage", summed ? units(facts.formula->usage) : Json()},
          {"requests", summed && facts.formula->request > 0 ? units(facts.formula->request) : Json()},
          {"counted_pods", facts.counted_pods},
          {"missing_pods", facts.missing_pods},
          {"starting_pods", facts.unready_pods},
          {"averaged_seconds", facts.averaged_over / 1s},
          {"forecast", facts.forecast ? forecast_view(facts) : Json()}};
}

Json inputs_view(const Verdict& verdict) {
  Json inputs = Json::array();
  for (const MetricFacts& facts : verdict.reason.metrics) inputs.push_back(input_view(facts, verdict.from));
  if (const auto& size = verdict.reason.size) {
    inputs.push_back({{"name", "cluster size"},
                      {"reading", fmt::format("{} and {}, which call for {}", counted(size->nodes, "node"),
                                              counted(size->cores, "core"), size->replicas)},
                      {"arithmetic", nullptr},
                      {"replicas", size->replicas}});
  }
  return inputs;
}

std::string window_cause(const WindowFacts& window, WallTime now) {
  const std::string when = window.made == WallTime{} ? "earlier" : "at " + format_rfc3339(window.made);
  const std::string origin = window.stands_in
                                 ? fmt::format("the count of {} that this replica found {}", window.replicas, when)
                                 : fmt::format("the recommendation of {} made {}", window.replicas, when);
  return fmt::format("the {} scale-{} window keeps {}, until {}", format_duration(window.length),
                     window.scale_up ? "up" : "down", origin, format_rfc3339(now + window.lasts));
}

Json window_view(const WindowFacts& window, WallTime now) {
  return {{"direction", window.scale_up ? "up" : "down"},
          {"seconds", window.length / 1s},
          {"replicas", window.replicas},
          {"made", window.made == WallTime{} ? Json() : Json(format_rfc3339(window.made))},
          {"stands_in", window.stands_in},
          {"until", format_rfc3339(now + window.lasts)},
          {"reason", window_cause(window, now)}};
}

// Of the input that calls for the most.
std::string load_cause(const Verdict& verdict) {
  const Reason& reason = verdict.reason;
  for (const MetricFacts& facts : reason.metrics) {
    if (!facts.error.empty() || facts.replicas != recommended_in(reason)) continue;
    const Metric& metric = facts.metric;
    const std::string level = fmt::format("{} is at {}, against a target of {}", to_string(metric),
                                          format_value(metric, facts.value), format_value(metric, metric.target));
    if (facts.formula && facts.formula->spare > 0) return fmt::format("{}: {}", level, arithmetic_with_spares(facts));
    if (facts.formula && assumes_pods(facts)) {
      return fmt::format("{}, but at {} since {}", level, format_value(metric, facts.formula->value),
                         assumption_in(facts));
    }
    if (reason.code == Code::WithinTolerance) return level + ", which is within tolerance";
    return verdict.from == verdict.to ? fmt::format("{}, which still calls for {}", level, verdict.to) : level;
  }
  return explain(reason);
}

std::string forecast_cause(const Reason& reason) {
  for (const MetricFacts& facts : reason.metrics) {
    if (facts.forecast && facts.forecast->replicas == reason.count)
      return "a forecast sets that, since " + expectation_in(facts);
  }
  return explain(reason);
}

std::string workload_cause(const Decision& decision, const std::optional<WallTime>& until) {
  const Reason& reason = decision.verdict.reason;
  const std::string cause = explain_without_facts(reason);
  const std::string end = until ? ", until " + format_rfc3339(*until) : "";
  switch (reason.code) {
    case Code::AboveTarget:
    case Code::BelowTarget:
    case Code::WithinTolerance:
      return load_cause(decision.verdict);
    case Code::Forecast:
      return forecast_cause(reason);
    case Code::ClusterSize:
      return explain({.code = reason.code, .size = reason.size});
    case Code::ScaleUpStabilized:
    case Code::ScaleDownStabilized:
      return reason.window ? window_cause(*reason.window, decision.wall) : cause + end;
    case Code::TooManyReplicas:
      return cause + "; raise it to allow more";
    case Code::TooFewReplicas:
      return cause + "; lower it to allow fewer";
    case Code::Pinned:
      return cause + end + "; `tidewater unpin` ends that";
    case Code::Frozen:
      return cause + end + "; `tidewater unfreeze` ends that";
    default:
      return cause + end;
  }
}

std::string movement_of(const Decision& decision, std::string_view noun) {
  const Verdict& verdict = decision.verdict;
  const bool in_bytes = verdict.subject.kind == SubjectKind::Pvc;
  const std::string to = in_bytes ? format_bytes(verdict.to) : counted(verdict.to, noun);
  if (verdict.from == verdict.to) return "stays at " + to;
  const std::string move =
      fmt::format("from {} to {}", in_bytes ? format_bytes(verdict.from) : std::to_string(verdict.from), to);
  if (decision.disposition == Disposition::Observed) return "is only observed, but would go " + move;
  return (decision.disposition == Disposition::Acted ? "goes " : "should go ") + move;
}

std::string_view fate_of_node(const Decision& decision) {
  const Code code = decision.verdict.reason.code;
  if (!is_removable(code)) return "stays";
  if (counts_down(code) || code == Code::AwaitingTurn) return "stays for now";
  return decision.disposition == Disposition::Observed ? "is only observed, but would go" : "goes";
}

std::string summary_of(const Decision& decision, const std::optional<WallTime>& until) {
  const Verdict& verdict = decision.verdict;
  const Reason& reason = verdict.reason;
  const std::string subject = to_string(verdict.subject);
  const SubjectKind kind = verdict.subject.kind;
  // With these, the count may be unknown.
  const bool uncounted = reason.code == Code::Syncing || reason.code == Code::TargetNotFound ||
                         reason.code == Code::PoolUnreadable || !is_verdict(reason.code);
  if (kind == SubjectKind::Pod || uncounted) return fmt::format("{}: {}", subject, explain(reason));
  if (kind == SubjectKind::Node) return fmt::format("{} {}: {}", subject, fate_of_node(decision), explain(reason));
  if (kind == SubjectKind::Pool || kind == SubjectKind::Pvc)
    return fmt::format("{} {}: {}", subject, movement_of(decision, "node"), explain(reason));
  const int64_t wanted = recommended_in(reason).value_or(verdict.to);
  return fmt::format("{} {}{}: {}", subject, movement_of(decision, "replica"),
                     wanted == verdict.to ? "" : fmt::format(", though {} would suit its load", wanted),
                     workload_cause(decision, until));
}

}  // namespace

Json account_of(const Decision& decision, std::optional<WallTime> until) {
  const Verdict& verdict = decision.verdict;
  const Reason& reason = verdict.reason;
  if (counts_down(reason.code)) until = decision.wall + reason.span;
  Json account{{"subject", to_string(verdict.subject)},
               {"summary", summary_of(decision, until)},
               {"code", name_of(reason.code)},
               {"reason", explain(reason)}};
  if (verdict.subject.kind == SubjectKind::Pod) return account;
  account["disposition"] = name_of(decision.disposition);
  account["until"] = until ? Json(format_rfc3339(*until)) : Json();
  account["seconds_left"] =
      until ? Json(std::chrono::ceil<std::chrono::seconds>(*until - decision.wall).count()) : Json();
  account["warnings"] = warnings_view(reason);
  if (verdict.subject.kind == SubjectKind::Node) return account;
  account["current"] = verdict.from;
  account["desired"] = verdict.to;
  if (verdict.subject.kind == SubjectKind::Pool || verdict.subject.kind == SubjectKind::Pvc) return account;
  const std::optional<int64_t> recommended = recommended_in(reason);
  account["recommended"] = recommended ? Json(*recommended) : Json();
  account["inputs"] = inputs_view(verdict);
  account["window"] = reason.window ? window_view(*reason.window, decision.wall) : Json();
  return account;
}

}  // namespace tidewater::api
