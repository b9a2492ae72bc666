// Figures over time, which outlast the journal and grow coarser with age.
#pragma once

#include "coordinator/history/past.h"

namespace tidewater::history {

TIDEWATER_ENUM(SeriesKind, Cluster, Pool, Workload, Container, Volume)

struct SeriesId {
  SeriesKind kind = SeriesKind::Cluster;
  // Of a workload: its scaler, as "workload/shop/api" or "hpa/shop/api". Of a pool: "pool/general". Of a container:
  // "NAMESPACE/KIND/OWNER/CONTAINER". Of a volume: "pvc/shop/data". Of the cluster: empty.
  std::string subject;
  auto operator<=>(const SeriesId&) const = default;
};

// Those of a workload, a pool or the cluster are totals. Those of a container are for one pod: the mean over its pods,
// and the peak of the highest. docs/history.md says which kind has which.
TIDEWATER_ENUM(Figure, Replicas, DesiredReplicas, ReadyPods, Nodes, TargetNodes, PendingPods, CpuMillicores,
               CpuRequestMillicores, CpuLimitMillicores, CpuAllocatableMillicores, MemoryMib, MemoryRequestMib,
               ThrottledPermille, AtLimitPermille, CostMicrosPerHour, UsedMib, CapacityMib,
               // For a minute or two after a container was killed for lack of memory: its limit, or 0 if it had none.
               OomKilledAtMib,
               // What a workload's forecast expected of CpuMillicores, whether or not it was trusted.
               ForecastMillicores)

struct Point {
  WallTime from{};
  Duration length{};
  double mean = 0;
  int64_t peak = 0;
  Duration known{};  // How much of `length` the mean is over: a shorter gap does not split a point.
  bool operator==(const Point&) const = default;
};

// Oldest first. Time in which a figure was unknown has no point.
using Curves = std::map<Figure, std::vector<Point>>;

struct SeriesQuery {
  Span span;
  Duration step{};                              // Finer points are merged up to this length, or a little more.
  std::function<bool(const SeriesId&)> wanted;  // Empty: all.
};

// Up to the last recorded tick. Each moment is taken from the replica that led then. A step under 15 s is to be had for
// half an hour at most, and only from the journal.
Result<std::map<SeriesId, Curves>> read_series(const std::vector<Archive>& archives, const SeriesQuery& query,
                                               const Progress& progress = {});
// From the first moment that any of them holds, in its series or its journal, to the last. Nothing if they are empty.
Result<std::optional<Span>> series_span(const std::vector<Archive>& archives);

// The rows that a copy needs to give the series of that span, beside the journal of that span.
std::vector<RowRange> series_ranges(const Span& span);

}  // namespace tidewater::history
