// A comparison in words, tables or JSON.
#pragma once

#include "tools/cli/commands.h"
#include "tools/whatif/comparison.h"

namespace tidewater::whatif {

// `remarks` come before those that the comparison calls for.
void print_comparison(const cli::Invocation& invocation, Comparison comparison, const Changes& changes,
                      std::vector<std::string> remarks);

// The rest serves that.
Sides total_of(const Comparison& comparison);
// Whether the model has Tidewater in place of another autoscaler, on a pool or on a workload that was asked about.
bool takes_over(const Comparison& comparison, const Changes& changes);
// What the what-if is set against. The unchanged model shares its errors, so that only the change's effect is left.
using Side = Figures Sides::*;
Side baseline_for(const Changes& changes, bool taken_over);
// "+4.1%". Empty if they are equal, or the first is 0.
std::string relative_change(double from, double to);
std::string headline(const Comparison& comparison, const Changes& changes);
// On a forecast that only the what-if has on.
TIDEWATER_ENUM(ForecastAdvice, TurnOn, NoGain, NoCycle, TooLittleHistory)
std::optional<ForecastAdvice> advice_on_forecast(const ComparedWorkload& workload);
std::vector<std::string> remarks_on(const Comparison& comparison, const Changes& changes);

}  // namespace tidewater::whatif
