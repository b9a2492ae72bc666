#include "tools/simulate/command.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "common/file.h"
#include "coordinator/config/config.h"
#include "tools/cli/table.h"
#include "tools/simulate/run.h"

namespace tidewater::cli {
namespace {

using simulate::Comparison;
using simulate::Score;

Result<> check_options(const SimulateOptions& options) {
  if (!std::isfinite(options.cores_per_unit) || options.cores_per_unit <= 0) {
    return fail(ErrorKind::Invalid, "--cores-per-unit must be a number above 0");
  }
  if (!options.decimal_mark.empty() && options.decimal_mark != "." && options.decimal_mark != ",") {
    return fail(ErrorKind::Invalid, "--decimal-mark must be . or ,");
  }
  if (options.count_rows && !options.value_column.empty()) {
    return fail(ErrorKind::Invalid, "--count-rows reads no value; give either it or --value-column");
  }
  return {};
}

Result<std::optional<Headroom>> parse_headroom(const std::string& text) {
  nlohmann::json pool{{"name", "simulated"}, {"max", 1}, {"headroom", text}};
  if (!text.ends_with('%') && !text.starts_with("0.") && !text.starts_with('.')) pool["headroom"] = {{"cpu", text}};
  nlohmann::json document;
  document["node_autoscaling"]["pools"].push_back(std::move(pool));
  const auto parsed = config::parse(document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace), "",
                                    config::Purpose::Offline);
  if (parsed) return parsed->settings.nodes.pools.front().headroom;
  return fail(ErrorKind::Invalid,
              "--headroom must be cores, such as 8, or a share of the pool up to 90%, such as 20% or 0.2");
}

Result<std::optional<simulate::NodeOptions>> node_options_of(const SimulateOptions& options) {
  constexpr double kUsualCores = 4;
  constexpr double kMostCores = 100'000;
  constexpr Duration kLongestStart = 14min;  // A pool gives up on a node after a quarter of an hour.
  if (!options.node_start) {
    if (!options.node_cores && options.headroom.empty()) return std::nullopt;
    return fail(ErrorKind::Invalid, "--node-cores and --headroom need --node-start, without which nodes never run out");
  }
  if (*options.node_start > kLongestStart)
    return fail(ErrorKind::Invalid, "--node-start may be {} at most", format_duration(kLongestStart));
  const double cores = options.node_cores.value_or(kUsualCores);
  if (std::isnan(cores) || cores < 0.001 || cores > kMostCores)
    return fail(ErrorKind::Invalid, "--node-cores must be a number from 0.001 to {}", kMostCores);
  const auto headroom = parse_headroom(options.headroom.empty() ? "0%" : options.headroom);
  if (!headroom) return fail(headroom.error());
  return simulate::NodeOptions{*options.node_start, std::llround(cores * 1000), *headroom};
}

Result<simulate::Trace> read_trace(const SimulateOptions& options) {
  Result<std::string> bytes = read_file(options.trace == "-" ? "/dev/stdin" : options.trace, simulate::kMostTraceBytes);
  if (!bytes) return fail(ErrorKind::Invalid, "{}", bytes.error().message);
  Result<simulate::Trace> trace = simulate::parse_trace(
      std::move(*bytes),
      {options.time_column, options.value_column, options.time_format, options.decimal_mark, options.count_rows});
  if (!trace) return fail(ErrorKind::Invalid, "{}: {}", options.trace, trace.error().message);
  return trace;
}

// Which of the figures that depend on the options there are.
struct Extras {
  bool nodes = false;
  bool forecast = false;
};

nlohmann::ordered_json policy_json(std::string_view name, const Score& score, Extras extras) {
  auto changes = nlohmann::ordered_json::array();
  for (const auto& [second, replicas] : score.changes) changes.push_back({{"second", second}, {"replicas", replicas}});
  return {{"name", name},
          {"overloaded_seconds", score.overloaded_seconds},
          {"replica_seconds", score.replica_seconds},
          {"writes", score.changes.size()},
          {"peak_replicas", score.peak_replicas},
          {"node_seconds", extras.nodes ? nlohmann::ordered_json(score.node_seconds) : nullptr},
          {"changes", std::move(changes)}};
}

void print_json(std::ostream& out, const Comparison& result, Extras extras) {
  nlohmann::ordered_json document;
  document["scored_seconds"] = result.scored_seconds;
  document["initial_replicas"] = result.initial_replicas;
  if (extras.forecast) document["forecast_trusted_seconds"] = result.trusted_seconds;
  document["policies"].push_back(policy_json("tidewater", result.tidewater, extras));
  document["policies"].push_back(policy_json("stock", result.stock, extras));
  out << document.dump(2) << '\n';
}

void print_scores(const Invocation& invocation, const Comparison& result, Extras extras) {
  std::vector<Row> rows{{"POLICY"}, {"tidewater"}, {"stock"}, {"ratio"}};
  const auto add_column = [&rows](const char* heading, int64_t ours, int64_t theirs) {
    rows[0].emplace_back(heading);
    rows[1].push_back(std::to_string(ours));
    rows[2].push_back(std::to_string(theirs));
    rows[3].push_back(theirs == 0 ? "-"
                                  : fmt::format("{:.2f}x", static_cast<double>(ours) / static_cast<double>(theirs)));
  };
  add_column("OVERLOADED SECONDS", result.tidewater.overloaded_seconds, result.stock.overloaded_seconds);
  add_column("REPLICA-SECONDS", result.tidewater.replica_seconds, result.stock.replica_seconds);
  add_column("WRITES", std::ssize(result.tidewater.changes), std::ssize(result.stock.changes));
  add_column("PEAK REPLICAS", result.tidewater.peak_replicas, result.stock.peak_replicas);
  if (extras.nodes) add_column("NODE-SECONDS", result.tidewater.node_seconds, result.stock.node_seconds);
  print_table(invocation.out, rows, invocation.colour);
  invocation.out << fmt::format("\nOver {}, starting from {}.\n", format_duration(result.scored_seconds * 1s),
                                counted(result.initial_replicas, "replica"));
  if (!extras.forecast) return;
  invocation.out << fmt::format("The forecast was trusted for {}% of that time.{}\n",
                                100 * result.trusted_seconds / result.scored_seconds,
                                result.trusted_seconds > 0 ? "" : " It takes two days, and a daily or weekly cycle.");
}

}  // namespace

Result<int> simulate_trace(const Invocation& invocation, const SimulateOptions& options) {
  if (const Result<> usable = check_options(options); !usable) return fail(usable.error());
  const auto nodes = node_options_of(options);
  if (!nodes) return fail(nodes.error());
  const auto scenario = simulate::load_scenario(options.files, options.assignments, invocation.only_namespace);
  if (!scenario) return fail(scenario.error());
  const Result<simulate::Trace> trace = read_trace(options);
  if (!trace) return fail(trace.error());
  for (const std::string& remark : scenario->remarks) invocation.err << printable(remark) << '\n';
  for (const std::string& remark : trace->remarks) invocation.err << printable(options.trace) << ": " << remark << '\n';

  simulate::RunOptions run{options.cores_per_unit, options.pod_start, options.score_after, *nodes};
  std::string shown;
  if (options.show_progress) {
    run.progress = [&](int64_t done) {
      std::string line =
          fmt::format("Simulating {}: {}%", format_duration(trace->seconds * 1s), done * 100 / trace->seconds);
      if (line != shown) invocation.err << '\r' << line << std::flush;
      shown = std::move(line);
    };
  }
  const Result<Comparison> result = simulate::compare(*trace, *scenario, run);
  if (!shown.empty()) invocation.err << '\r' << std::string(shown.size(), ' ') << '\r' << std::flush;
  if (!result) return fail(result.error());
  const Extras extras{nodes->has_value(), scenario->spec.forecast};
  if (invocation.json) {
    print_json(invocation.out, *result, extras);
  } else {
    print_scores(invocation, *result, extras);
  }
  return 0;
}

}  // namespace tidewater::cli
