// Gives a scene's coordinators a forecast, without the days that it takes to learn one.
#pragma once

#include "tests/support/scene.h"

namespace tidewater::testing {

// `millicores` gets the time from now, and must repeat daily.
inline void teach(Scene& scene, const std::function<double(Duration)>& millicores, const Metric& metric = plain_cpu()) {
  const WallTime now = scene.cluster().now();
  Forecast forecast{metric};
  for (WallTime time = now - 4 * 24h; time < now; time += 1min)
    forecast.observe_past(time, 1min, millicores((time - now + 4 * 24h) % 24h));
  for (size_t index = 0; index < scene.replica_count(); ++index) {
    Checkpoint state = scene.replica(index).engine.checkpoint();
    state.memory.scalers[{Kind::WorkloadScaler, web()}].recommender.foresight.of(metric).forecast = forecast;
    scene.replica(index).engine = Engine(state);
  }
}

// For four hours, from `start`.
inline std::function<double(Duration)> rise_at(Duration start, double from, double to) {
  return [=](Duration time) { return time >= start && time < start + 4h ? to : from; };
}

// Lives through two days whose busy hours are from 1:00 to 9:00, until 0:35 of the third. To be quick, the coordinator
// sees only half a minute in every five.
inline void live_two_days(Scene& scene, int64_t quiet_millicores, int64_t busy_millicores) {
  for (Duration time{}; time < 48h + 35min; time += kBin) {
    scene.load(time % 24h >= 1h && time % 24h < 9h ? busy_millicores : quiet_millicores);
    scene.run_for(30s);
    scene.pause(0, kBin - 30s);
    scene.run_for(kBin - 30s);
  }
}

}  // namespace tidewater::testing
