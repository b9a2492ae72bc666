// Reads the figures of the series off an engine.
#pragma once

#include "coordinator/history/series.h"

namespace tidewater::history {

struct Reading {
  Figure figure = Figure::Replicas;
  int64_t value = 0;
  int64_t peak = value;
};

// For how many ticks a reading stands. In a large cluster the series take turns, so that no tick gauges every pod.
int64_t ticks_between_readings(const Engine& engine, SeriesKind kind);

// Visits the series whose turn it is, after a tick.
void gauge_series(const Engine& engine, const std::function<bool(const SeriesId&)>& wanted,
                  const std::function<void(const SeriesId&, const std::vector<Reading>&)>& visit);

}  // namespace tidewater::history
