// Turns two samples of a node's cumulative counters into quantised rates. Pure functions.
#pragma once

#include "common/time.h"
#include "common/wire/sample.h"
#include "coordinator/model/usage.h"

namespace tidewater::ingest {

// A mean over longer than this does not describe the present. The half allows for jitter around whole seconds.
inline constexpr Duration kMaxRateInterval = 5500ms;

// Whether to include the working sets and the filesystem, which change slowly.
enum class Gauges { Omit, Include };

// What later rates need of a sample, in a fifth of its room.
struct Baseline {
  struct Cgroup {
    uint64_t identity = 0;  // Of its instance, and of a container's whole id.
    int64_t monotonic_ns = 0;
    MaybeAmount usage_ns;
    MaybeAmount periods;
    MaybeAmount throttled_periods;
  };

  std::string boot_id;
  int64_t monotonic_ns = 0;
  wire::Figure online_cores;
  wire::Figure busy_ns;
  std::vector<uint32_t> core_numbers;
  Shared<UsageLayout> layout;
  std::vector<Cgroup> pods;
  std::vector<Cgroup> containers;
};

// The sample is sorted, as wire::decode leaves it. The result shares the layout of `like`, if it can; that may be null.
Baseline baseline_of(const wire::Sample& sample, const Baseline* like);

// `now` is the baseline of `sample`, and `before` may be null. Every pod and container of `now` is listed. If `before`
// is no baseline for `now`, there are no rates and the interval is zero.
NodeUsage usage_between(const Baseline* before, const Baseline& now, const wire::Sample& sample, Gauges gauges);

}  // namespace tidewater::ingest
