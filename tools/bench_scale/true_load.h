// What a workload's users ask of it, before any noise. A plain value.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "tools/bench_scale/blueprint.h"
#include "tools/bench_scale/dice.h"

namespace tidewater::bench {

struct LoadStep {
  double factor = 1;
  WallTime from;
  WallTime until;
};

class TrueLoad {
 public:
  TrueLoad(const App& app, WallTime start) : pods_(static_cast<double>(app.replicas)), start_(start) {
    Dice dice(app.seed + 5);
    drift_phase_ = dice.between(0, 1);
    drift_period_seconds_ = dice.between(600, 1800);
  }

  // In pods that run exactly at their target, as the mean of the second that ends then.
  double pods_wanted(WallTime end) const {
    constexpr double kDrift = 0.03;
    const double turns = drift_phase_ + std::chrono::duration<double>(end - start_).count() / drift_period_seconds_;
    const std::chrono::duration<double> stepped = std::min(end, step.until) - std::max<WallTime>(end - 1s, step.from);
    return pods_ * (1 + kDrift * std::sin(2 * std::numbers::pi * turns)) *
           (1 + (step.factor - 1) * std::max(0., stepped.count()));
  }

  LoadStep step;  // The latest.

 private:
  double pods_;
  WallTime start_;
  double drift_phase_ = 0;
  double drift_period_seconds_ = 0;
};

}  // namespace tidewater::bench
