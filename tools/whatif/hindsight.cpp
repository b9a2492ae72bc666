#include "tools/whatif/hindsight.h"

#include "coordinator/history/series.h"
#include "coordinator/model/explain.h"

namespace tidewater::whatif {

Result<std::map<ObjectRef, Forecast>> learn_from_series(const std::vector<history::Archive>& archives,
                                                        const std::vector<ObjectRef>& scalers, WallTime until) {
  constexpr Duration kCoarsestPoint = 2 * kBin;  // Older ones last an hour, and would blur each rise.
  std::map<ObjectRef, Forecast> forecasts;
  std::map<std::string, Forecast*> by_subject;
  for (const ObjectRef& scaler : scalers)
    by_subject[to_string(subject_of(scaler))] = &(forecasts[scaler] = {plain_cpu()});
  if (scalers.empty()) return forecasts;
  const auto is_wanted = [&by_subject](const history::SeriesId& id) {
    return id.kind == history::SeriesKind::Workload && by_subject.contains(id.subject);
  };
  // A day at a time, which bounds the memory.
  for (WallTime from = std::chrono::floor<std::chrono::days>(until) - kProfileDays * 24h; from < until; from += 24h) {
    const WallTime to = std::min(from + 24h, until);
    auto series = history::read_series(archives, {{from, to - 1ms}, 1min, is_wanted});
    if (!series) return fail(series.error());
    for (auto& [id, curves] : *series) {
      for (const history::Point& point : curves[history::Figure::CpuMillicores]) {
        const WallTime begin = std::max(from, point.from);
        if (point.length <= kCoarsestPoint)
          by_subject.at(id.subject)->observe_past(begin, std::min(to, point.from + point.length) - begin, point.mean);
      }
    }
  }
  return forecasts;
}

}  // namespace tidewater::whatif
