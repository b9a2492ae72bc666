// How long something has lately taken to start.
#pragma once

#include <algorithm>

#include "common/time.h"
#include "coordinator/model/record.h"

namespace tidewater {

// Being early costs less than being late, but among three or more, one freak counts for nothing.
inline Duration upper_quartile(std::vector<Duration> times) {
  const ptrdiff_t last = std::ssize(times) - 1;
  const auto quartile = times.begin() + (last < 2 ? last : last * 3 / 4);
  std::ranges::nth_element(times, quartile);
  return *quartile;
}

struct LeadTime {
  std::vector<Duration> recent;
  std::optional<Duration> usual;
  TIDEWATER_RECORD(LeadTime, recent, usual);

  void add(Duration taken) {
    constexpr size_t kMostKept = 5;
    if (recent.size() >= kMostKept) recent.erase(recent.begin());
    recent.push_back(taken);
    usual = upper_quartile(recent);
  }
};

}  // namespace tidewater
