#include "tools/whatif/report.h"

#include <nlohmann/json.hpp>

#include "common/lookup.h"
#include "coordinator/api/views.h"
#include "tools/cli/table.h"

namespace tidewater::whatif {
namespace {

using api::Json;
using cli::Row;

constexpr size_t kMostRows = 20;

double hours_of(const Figures& figures) { return static_cast<double>(figures.node_seconds) / 3600; }

Json workload_json(const Figures& figures) {
  return {{"writes", figures.writes},
          {"replica_seconds", figures.replica_seconds},
          {"overloaded_seconds", figures.overloaded_seconds},
          {"unplaced_pod_seconds", figures.unplaced_pod_seconds}};
}

Json pool_json(const Figures& figures) {
  return {{"resizes", figures.resizes},
          {"node_hours", hours_of(figures)},
          {"cost", figures.cost ? Json(*figures.cost) : Json()}};
}

Json with_sides(Json object, const Sides& sides, Json (*describe)(const Figures&)) {
  for (const auto& [name, figures] :
       {std::pair{"recorded", &sides.recorded}, {"unchanged", &sides.unchanged}, {"what_if", &sides.what_if}}) {
    if (!object.contains(name)) object[name] = Json::object();
    object[name].update(describe(*figures));
  }
  return object;
}

Json cause_json(const std::map<ObjectRef, std::string>& causes, const ObjectRef& target) {
  const std::string* cause = lookup(causes, target);
  return cause ? Json(*cause) : Json();
}

Json comparison_json(const Comparison& comparison, const std::string& summary, Side baseline,
                     const std::vector<std::string>& remarks) {
  const Caveats& caveats = comparison.caveats;
  Json workloads = Json::array();
  for (const auto& [target, each] : comparison.workloads) {
    const std::optional<ForecastAdvice> advice = advice_on_forecast(each);
    const Json facts{{"subject", each.name},
                     {"at_limit_seconds", each.at_limit_seconds},
                     {"unmeasured_seconds", each.unmeasured_seconds},
                     {"forecast_advice", advice ? Json(name_of(*advice)) : Json()},
                     {"taken_over", caveats.taken_over.contains(target)},
                     {"follows_record_because", cause_json(caveats.followers, target)},
                     {"unchanged_because", cause_json(caveats.unchanged, target)}};
    workloads.push_back(with_sides(facts, each.sides, workload_json));
  }
  Json pools = Json::array();
  for (const auto& [name, sides] : comparison.pools) {
    const Json facts{{"subject", "pool/" + name}, {"taken_over", caveats.pools_taken_over.contains(name)}};
    pools.push_back(with_sides(facts, sides, pool_json));
  }
  const Sides total = total_of(comparison);
  return {{"summary", summary},
          {"baseline", baseline == &Sides::recorded ? "recorded" : "unchanged"},
          {"from", format_rfc3339(comparison.span.from)},
          {"to", format_rfc3339(comparison.span.to)},
          {"seconds", comparison.seconds},
          {"total", with_sides(with_sides(Json::object(), total, workload_json), total, pool_json)},
          {"workloads", workloads},
          {"pools", pools},
          {"remarks", remarks}};
}

// One figure, as the tables show it.
struct Column {
  std::string_view name;
  double (*value)(const Figures&);
  int decimals = 0;
  bool relative = false;

  std::string text(const Figures& figures) const {
    const double number = value(figures);
    return fmt::format("{:.{}f}", number, decimals > 0 && number < 1 ? decimals + 1 : decimals);
  }
  std::string change(const Sides& sides, Side baseline) const {
    const double from = value(sides.*baseline);
    const double to = value(sides.what_if);
    if (relative && from != 0) return relative_change(from, to);
    return from == to ? "" : fmt::format("{:+.{}f}", to - from, decimals);
  }
  // "3655 -> 3900 (+6.7%) [recorded 4231]".
  std::string cell(const Sides& sides, Side baseline) const {
    std::string words = text(sides.*baseline);
    if (const std::string by = change(sides, baseline); !by.empty())
      words += fmt::format(" -> {}{}", text(sides.what_if), relative ? " (" + by + ")" : "");
    if (text(sides.recorded) != text(sides.*baseline)) words += fmt::format(" [recorded {}]", text(sides.recorded));
    return words;
  }
};

template <int64_t Figures::* Figure>
double figure_of(const Figures& figures) {
  return static_cast<double>(figures.*Figure);
}

constexpr std::array kWorkloadColumns{Column{"Writes", figure_of<&Figures::writes>},
                                      Column{"Replica-seconds", figure_of<&Figures::replica_seconds>, 0, true},
                                      Column{"Overloaded seconds", figure_of<&Figures::overloaded_seconds>}};
constexpr std::array kPoolColumns{Column{"Pool resizes", figure_of<&Figures::resizes>},
                                  Column{"Node-hours", hours_of, 2, true},
                                  Column{"Cost", [](const Figures& each) { return each.cost.value_or(0); }, 2, true}};

void print_total(const cli::Invocation& invocation, const Comparison& comparison, bool changed, Side baseline) {
  const Sides total = total_of(comparison);
  std::vector<Column> columns(kWorkloadColumns.begin(), kWorkloadColumns.end());
  if (!comparison.pools.empty())
    columns.insert(columns.end(), kPoolColumns.begin(), kPoolColumns.end() - (total.recorded.cost ? 0 : 1));
  std::vector<Row> rows{{"TOTAL", "RECORDED", "UNCHANGED", "WHAT-IF", "CHANGE"}};
  for (const Column& each : columns) {
    const std::string change = each.change(total, baseline);
    rows.push_back({std::string(each.name), each.text(total.recorded), each.text(total.unchanged),
                    each.text(total.what_if), change.empty() ? "none" : change});
  }
  for (Row& row : rows) {
    if (!changed) row.erase(row.begin() + 2);
  }
  cli::print_table(invocation.out << '\n', rows, invocation.colour);
}

struct Listed {
  std::string name;
  Sides sides;
  Side baseline = &Sides::recorded;
  bool named = false;
};

// Those that were named, and then those that differ, by how much they do in the second column.
void print_differing(const cli::Invocation& invocation, const std::string& heading,
                     const std::array<Column, 3>& columns, const std::vector<Listed>& subjects) {
  std::multimap<std::pair<bool, double>, Row, std::greater<>> ranked;
  for (const auto& [name, sides, baseline, named] : subjects) {
    Row row{name};
    bool differs = false;
    for (const Column& each : columns) {
      differs = differs || !each.change(sides, baseline).empty();
      row.push_back(each.name == "Cost" && !sides.recorded.cost ? "-" : each.cell(sides, baseline));
    }
    const double distance = std::abs(columns[1].value(sides.what_if) - columns[1].value(sides.*baseline));
    if (differs || named) ranked.emplace(std::pair(named, distance), row);
  }
  if (ranked.empty()) return;
  std::vector<Row> rows{{heading}};
  for (const Column& each : columns) rows.front().push_back(to_upper(each.name));
  for (auto entry = ranked.begin(); entry != ranked.end() && rows.size() <= kMostRows; ++entry)
    rows.push_back(entry->second);
  cli::print_table(invocation.out << '\n', rows, invocation.colour);
  if (ranked.size() > kMostRows)
    invocation.out << fmt::format("{} more differ; see -o json.\n", ranked.size() - kMostRows);
}

}  // namespace

void print_comparison(const cli::Invocation& invocation, Comparison comparison, const Changes& changes,
                      std::vector<std::string> remarks) {
  std::erase_if(comparison.workloads,
                [&](const auto& entry) { return !entry.second.named && !invocation.shows(entry.second.name); });
  const std::string summary = headline(comparison, changes);
  std::ranges::move(remarks_on(comparison, changes), std::back_inserter(remarks));
  const bool in_place_of_others = takes_over(comparison, changes);
  const Side baseline = baseline_for(changes, in_place_of_others);
  if (invocation.json) {
    invocation.out << api::to_text(comparison_json(comparison, summary, baseline, remarks), 2) << '\n';
    return;
  }
  invocation.out << printable(summary) << '\n';
  print_total(invocation, comparison, !changes.empty(), baseline);
  std::vector<Listed> workloads;
  for (const auto& [target, workload] : comparison.workloads) {
    const bool taken = in_place_of_others && comparison.caveats.taken_over.contains(target);
    workloads.push_back({workload.name, workload.sides, baseline_for(changes, taken), workload.named});
  }
  print_differing(invocation, "WORKLOAD", kWorkloadColumns, workloads);
  std::vector<Listed> pools;
  pools.reserve(comparison.pools.size());
  for (const auto& [name, sides] : comparison.pools) pools.push_back({name, sides, baseline});
  print_differing(invocation, "POOL", kPoolColumns, pools);
  invocation.out << fmt::format("\nOver {}, from {} to {}.\n", format_duration(comparison.seconds * 1s),
                                format_rfc3339(comparison.span.from), format_rfc3339(comparison.span.to));
  for (const std::string& remark : remarks) invocation.out << printable(remark) << '\n';
}

}  // namespace tidewater::whatif
