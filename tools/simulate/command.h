// Runs a load trace under Tidewater and under a model of the stock HPA.
#pragma once

#include <vector>

#include "tools/cli/commands.h"

namespace tidewater::cli {

struct SimulateOptions {
  std::string trace;
  std::vector<std::string> files;
  std::vector<std::string> assignments;  // KEY=VALUE, under the scaler's spec.
  std::string time_column;               // A name, or a number from 1. Empty: found by itself.
  std::string value_column;
  std::string time_format;   // As for strptime, where the dates are ambiguous.
  std::string decimal_mark;  // --decimal-mark: "." or ",", where a number such as 1,234 is ambiguous.
  bool count_rows = false;   // Each row is an event, and the load is the events in each second.
  double cores_per_unit = 1;
  Duration pod_start = 5s;
  Duration score_after{};
  std::optional<Duration> node_start;  // Without it, nodes never run out.
  std::optional<double> node_cores;
  std::string headroom;  // As a pool's setting.
  bool show_progress = false;
};
Result<int> simulate_trace(const Invocation& invocation, const SimulateOptions& options);

}  // namespace tidewater::cli
