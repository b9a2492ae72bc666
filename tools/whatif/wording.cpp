// The sentences of a what-if's report.
#include <cmath>

#include "common/lookup.h"
#include "tools/whatif/report.h"

namespace tidewater::whatif {
namespace {

constexpr size_t kMostNamed = 5;
constexpr double kFaithfulPercent = 2;

double percent_between(double from, double to) { return 100 * (to - from) / from; }

std::string percent_text(double percent) {
  return std::abs(percent) < 0.05 ? "<0.1%" : fmt::format("{:.1f}%", std::abs(percent));
}

// "12 fewer writes (31 -> 19)".
std::string count_phrase(int64_t from, int64_t to, std::string_view noun) {
  if (from == to) return fmt::format("as many {}s ({})", noun, to);
  return fmt::format("{} ({} -> {})",
                     counted(std::abs(to - from), fmt::format("{} {}", to < from ? "fewer" : "more", noun)), from, to);
}

// "4.1% more replica-seconds".
std::string share_phrase(int64_t from, int64_t to, std::string_view noun) {
  if (from == to) return fmt::format("the same {}", noun);
  if (from == 0) return fmt::format("some {} where there were none", noun);
  return fmt::format("{} {} {}", percent_text(percent_between(static_cast<double>(from), static_cast<double>(to))),
                     to < from ? "fewer" : "more", noun);
}

std::string difference(const Figures& from, const Figures& to) {
  std::string words = count_phrase(from.writes, to.writes, "write");
  if (from.overloaded_seconds != to.overloaded_seconds)
    words += " and " + count_phrase(from.overloaded_seconds, to.overloaded_seconds, "overloaded second");
  words += ", for " + share_phrase(from.replica_seconds, to.replica_seconds, "replica-seconds");
  if (from.node_seconds == to.node_seconds) return words;
  words += " and " + share_phrase(from.node_seconds, to.node_seconds, "node-hours");
  if (from.cost && to.cost) words += fmt::format(" (cost {:.2f} -> {:.2f})", *from.cost, *to.cost);
  return words;
}

std::string listed(std::vector<std::string> names) {
  const size_t more = names.size() - std::min(names.size(), kMostNamed);
  names.resize(names.size() - more);
  return join(names, ", ") + (more > 0 ? fmt::format(" and {} more", more) : "");
}

std::vector<std::string> taken_over(const Comparison& comparison) {
  std::vector<std::string> names;
  for (const auto& [target, workload] : comparison.workloads) {
    if (comparison.caveats.taken_over.contains(target)) names.push_back(workload.name);
  }
  for (const std::string& pool : comparison.caveats.pools_taken_over) names.push_back("pool/" + pool);
  return names;
}

bool is_asked_about(const ComparedWorkload& workload, const Changes& changes) {
  return changes.subjects.empty() || workload.named;
}

// The pools, and the workloads that were asked about.
Sides asked_total(const Comparison& comparison, const Changes& changes) {
  Sides total;
  for (const auto& [target, workload] : comparison.workloads) {
    if (is_asked_about(workload, changes)) total += workload.sides;
  }
  for (const auto& [name, sides] : comparison.pools) total += sides;
  return total;
}

std::string named_workloads(const Comparison& comparison) {
  std::vector<std::string> names;
  for (const auto& [target, workload] : comparison.workloads) {
    if (workload.named) names.push_back(workload.name);
  }
  return listed(names);
}

// "is 0.4% under the recorded node-hours".
std::string error_phrase(int64_t recorded, int64_t modelled, std::string_view noun) {
  if (recorded == 0 || recorded == modelled) return fmt::format("matches the recorded {}", noun);
  const double percent = percent_between(static_cast<double>(recorded), static_cast<double>(modelled));
  return fmt::format("is {} {} the recorded {}", percent_text(percent), percent < 0 ? "under" : "over", noun);
}

std::string model_error(const Comparison& comparison, const Sides& asked) {
  const std::string named = named_workloads(comparison);
  return error_phrase(asked.recorded.replica_seconds, asked.unchanged.replica_seconds,
                      named.empty() ? "replica-seconds" : "replica-seconds of " + named);
}

bool strays(const Sides& sides, int64_t Figures::* figure) {
  const auto recorded = static_cast<double>(sides.recorded.*figure);
  return 100 * std::abs(static_cast<double>(sides.unchanged.*figure) - recorded) > kFaithfulPercent * recorded;
}

// The workloads that have such seconds, the worst first.
std::string by_seconds(const Comparison& comparison, const std::function<int64_t(const ComparedWorkload&)>& seconds) {
  std::multimap<int64_t, std::string, std::greater<>> ranked;
  for (const auto& [target, workload] : comparison.workloads) {
    if (seconds(workload) > 0) ranked.emplace(seconds(workload), workload.name);
  }
  std::vector<std::string> names;
  names.reserve(ranked.size());
  for (const auto& [count, name] : ranked) names.push_back(fmt::format("{} for {} s", name, count));
  return listed(names);
}

std::string with_causes(const Comparison& comparison, const std::map<ObjectRef, std::string>& causes) {
  std::vector<std::string> names;
  for (const auto& [target, cause] : causes) {
    if (const ComparedWorkload* workload = lookup(comparison.workloads, target))
      names.push_back(fmt::format("{} ({})", workload->name, cause));
  }
  return listed(names);
}

class Remarks {
 public:
  // It says nothing if `names` is empty.
  void about(const std::string& names, fmt::format_string<const std::string&> sentence) {
    if (!names.empty()) lines.push_back(fmt::format(sentence, names));
  }

  std::vector<std::string> lines;
};

// Errors of single workloads vanish in a total, so those are named too.
void remark_on_error(const Comparison& comparison, const Changes& changes, Remarks& remarks) {
  const Sides asked = asked_total(comparison, changes);
  std::string words = model_error(comparison, asked);
  // A workload that was taken over moves the pools, and that is no error.
  const bool pools_differ =
      comparison.caveats.taken_over.empty() && asked.recorded.node_seconds != asked.unchanged.node_seconds;
  if (pools_differ)
    words += ", and " + error_phrase(asked.recorded.node_seconds, asked.unchanged.node_seconds, "node-hours");
  if (strays(asked, &Figures::replica_seconds) || (pools_differ && strays(asked, &Figures::node_seconds)))
    words += "; it strays, so take the change as a rough guide";
  remarks.about(words, "With nothing changed, the model {}.");

  std::vector<std::string> strayed;
  for (const auto& [target, workload] : comparison.workloads) {
    if (is_asked_about(workload, changes) && strays(workload.sides, &Figures::replica_seconds))
      strayed.push_back(workload.name);
  }
  if (!strays(asked, &Figures::replica_seconds))
    remarks.about(listed(strayed), "It strays on these, so take their changes as a rough guide: {}.");
}

void remark_on_workloads(const Comparison& comparison, const Changes& changes, Remarks& remarks) {
  remarks.about(by_seconds(comparison, &ComparedWorkload::at_limit_seconds),
                "Demand is only a lower bound where pods were at their CPU limit, so the what-if may need more than it "
                "shows: {}.");
  remarks.about(by_seconds(comparison, &ComparedWorkload::unmeasured_seconds),
                "Only a lower bound of demand is known where pods were unmeasured: {}.");
  remarks.about(with_causes(comparison, comparison.caveats.followers),
                "These keep their recorded counts, since their metrics under other counts are unknown: {}.");
  remarks.about(with_causes(comparison, comparison.caveats.unchanged),
                "The change does not fit these, and is not made: {}.");
  remarks.about(by_seconds(comparison,
                           [&changes](const ComparedWorkload& each) {
                             const auto& [recorded, unchanged, what_if] = each.sides;
                             return what_if.unplaced_pod_seconds -
                                    std::max(recorded.unplaced_pod_seconds,
                                             changes.empty() ? 0 : unchanged.unplaced_pod_seconds);
                           }),
                "Pods wait longer for a node than they did, in all: {}.");
  std::vector<std::string> unlimited;
  for (const auto& [target, workload] : comparison.workloads) {
    if (!workload.limited) unlimited.push_back(workload.name);
  }
  remarks.about(listed(unlimited), "Without a CPU limit, ready pods never count as overloaded: {}.");
  if (comparison.caveats.assumed_pod_start) {
    remarks.about(format_duration(kAssumedPodStart),
                  "Until the journal shows a pod starting, that is taken to last {}.");
  }
}

void remark_on_forecasts(const Comparison& comparison, const Changes& changes, Remarks& remarks) {
  std::map<ForecastAdvice, std::vector<std::string>> names;
  for (const auto& [target, workload] : comparison.workloads) {
    if (const auto advice = advice_on_forecast(workload)) names[*advice].push_back(workload.name);
  }
  remarks.about(listed(names[ForecastAdvice::TurnOn]),
                "Turn the forecast on for {}. A live one starts afresh, and is first used after two days.");
  if (changes.of_spec.size() + changes.of_settings.size() > 1 && !names[ForecastAdvice::TurnOn].empty()) {
    remarks.lines.emplace_back(
        "That gain is of all the changes together; run it without the forecast to see its part.");
  }
  remarks.about(
      listed(names[ForecastAdvice::NoGain]),
      "The forecast is trusted, but gains too little in this span, for {}. It may allow a higher target; try one "
      "with --set 'metrics[0].resource.target.averageUtilization=N'.");
  remarks.about(listed(names[ForecastAdvice::NoCycle]),
                "Leave the forecast off for {}: no daily or weekly cycle foretells the demand well enough. A weekly "
                "one shows only after eight days.");
  remarks.about(listed(names[ForecastAdvice::TooLittleHistory]),
                "It is too early to judge a forecast for {}. That takes two days of history, and only the CPU of whole "
                "pods is kept beyond the journal.");
}

void remark_on_pools(const Comparison& comparison, Remarks& remarks) {
  if (comparison.pools.empty()) {
    remarks.lines.emplace_back(
        "No pool is configured, so the nodes are the recorded ones, and have no hours or cost here.");
  }
  std::vector<std::string> unpriced;
  for (const auto& [name, sides] : comparison.pools) {
    if (!sides.recorded.cost) unpriced.push_back(name);
  }
  remarks.about(listed(unpriced),
                "No cost is known for a pool without price_per_hour: {}. Give one with --set "
                "node_autoscaling.pools.NAME.price_per_hour=X.");
  const std::set<std::string>& assumed = comparison.caveats.assumed_node_start;
  if (assumed.empty()) return;
  remarks.lines.push_back(fmt::format("Until the journal shows a node of {} starting, that is taken to last {}.",
                                      listed({assumed.begin(), assumed.end()}), format_duration(kAssumedNodeStart)));
}

}  // namespace

Sides total_of(const Comparison& comparison) {
  Sides total;
  for (const auto& [target, workload] : comparison.workloads) total += workload.sides;
  for (const auto& [name, sides] : comparison.pools) total += sides;
  return total;
}

std::string relative_change(double from, double to) {
  if (from == to || from == 0) return {};
  return fmt::format("{:+.1f}%", percent_between(from, to));
}

bool takes_over(const Comparison& comparison, const Changes& changes) {
  return !comparison.caveats.pools_taken_over.empty() ||
         std::ranges::any_of(comparison.workloads, [&](const auto& entry) {
           return is_asked_about(entry.second, changes) && comparison.caveats.taken_over.contains(entry.first);
         });
}

Side baseline_for(const Changes& changes, bool taken_over) {
  return changes.empty() || taken_over ? &Sides::recorded : &Sides::unchanged;
}

std::string headline(const Comparison& comparison, const Changes& changes) {
  const bool in_place_of_others = takes_over(comparison, changes);
  const Sides sides = asked_total(comparison, changes);
  if (changes.empty() && !in_place_of_others) {
    return fmt::format("With nothing changed, the model {}, with {}.", model_error(comparison, sides),
                       count_phrase(sides.recorded.writes, sides.what_if.writes, "write"));
  }
  std::string lead = named_workloads(comparison);
  if (in_place_of_others) lead += lead.empty() ? "With Tidewater active" : ", with Tidewater active";
  const Figures& baseline = sides.*baseline_for(changes, in_place_of_others);
  std::string sentence = (lead.empty() ? "" : lead + ": ") + difference(baseline, sides.what_if) + ".";
  if (lead.empty()) sentence.replace(0, 1, to_upper(sentence.substr(0, 1)));
  return sentence;
}

std::optional<ForecastAdvice> advice_on_forecast(const ComparedWorkload& workload) {
  if (!workload.new_forecast) return std::nullopt;
  if (workload.new_forecast == Trust::Learning) return ForecastAdvice::TooLittleHistory;
  if (workload.new_forecast == Trust::Untrusted) return ForecastAdvice::NoCycle;
  constexpr int64_t kFewestSecondsSaved = 5;
  const Figures& off = workload.sides.unchanged;
  const Figures& on = workload.sides.what_if;
  const int64_t saved = off.overloaded_seconds - on.overloaded_seconds;
  const bool safer = saved >= std::max(kFewestSecondsSaved, off.overloaded_seconds / 10);
  const bool cheaper = saved >= 0 && 100 * on.replica_seconds < 99 * off.replica_seconds;
  return safer || cheaper ? ForecastAdvice::TurnOn : ForecastAdvice::NoGain;
}

std::vector<std::string> remarks_on(const Comparison& comparison, const Changes& changes) {
  Remarks remarks;
  remark_on_forecasts(comparison, changes, remarks);
  remarks.about(listed(taken_over(comparison)),
                "The what-if has Tidewater in charge of what it only watched at the time: {}.");
  if (!changes.empty() && takes_over(comparison, changes)) {
    const Sides asked = asked_total(comparison, changes);
    remarks.about(difference(asked.unchanged, asked.what_if), "Against Tidewater with nothing changed: {}.");
  } else if (!changes.empty()) {
    remark_on_error(comparison, changes, remarks);
  }
  const int64_t unseen =
      std::chrono::round<std::chrono::seconds>(comparison.span.to - comparison.span.from) / 1s + 1 - comparison.seconds;
  if (unseen > 0)
    remarks.about(format_duration(unseen * 1s), "Nothing was observed for {}, which neither side counts.");
  remark_on_workloads(comparison, changes, remarks);
  remark_on_pools(comparison, remarks);
  return std::move(remarks.lines);
}

}  // namespace tidewater::whatif
