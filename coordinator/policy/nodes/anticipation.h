// The pods that a replica decision will create, or that a forecast will call for, count as pending before they exist.
#pragma once

#include "coordinator/policy/world.h"

namespace tidewater {

struct Expectation {
  Subject scaler;
  Shared<PodShape> shape;
  int64_t total = 0;  // The workload's pods, once all that its quota allows are there.
  int64_t added = 0;  // At most this many of them are new.
  EngineTime until{};
  TIDEWATER_RECORD(Expectation, scaler, shape, total, added, until);
};

using Expectations = std::map<ObjectRef, Expectation>;  // By workload.

void expect_pods(const World& world, const ScaleWorkload& scale, Expectations& expectations);

// The same for a count that is only foreseen.
void foresee_pods(const World& world, const Scaler& scaler, int64_t from, int64_t to, Expectations& foreseen);

// Those that the scheduler has neither placed nor turned down yet. From then on a pod speaks for itself.
int64_t pods_to_come(const World& world, const ObjectRef& workload, const Expectation& expectation);

}  // namespace tidewater
