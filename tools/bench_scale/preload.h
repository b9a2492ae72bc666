// A history from which a coordinator starts with a full and trusted forecast for every scaler.
#pragma once

#include <filesystem>

#include "tools/bench_scale/blueprint.h"

namespace tidewater::bench {

// Each workload has had eight busy hours a day, at its own time, and half as much demand again in those. The present
// demand is the generated one, so those whose busy hours are about to begin will be raised. It throws on failure.
void preload_forecasts(const Blueprint& blueprint, const std::filesystem::path& history);

}  // namespace tidewater::bench
