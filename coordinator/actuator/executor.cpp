#include "coordinator/actuator/executor.h"

#include "coordinator/actuator/fenced.h"

namespace tidewater {
namespace {

// By then the load may have changed, or somebody may have set a freeze or a pin.
constexpr Duration kLatestFall = 10s;
constexpr Duration kLatestRise = 15s;

}  // namespace

Outcome Executor::execute(const Action& action) const {
  Fenced edges(
      cluster_, cloud_, [&] { return action.term != 0 && current_term_() == action.term; },
      [&] {
        if (pace_) pace_(action.operation);
      });
  Operation operation = action.operation;
  // A rate policy's period or a cooldown runs from the write, which a queue or a stalled process may have delayed.
  if (auto* scale = std::get_if<ScaleWorkload>(&operation); scale != nullptr && clock_) {
    const auto late = std::max(0s, std::chrono::floor<std::chrono::seconds>(clock_() - scale->change.time));
    if (late > (scale->rises() ? kLatestRise : kLatestFall)) return {action.id, Ending::Conflict, kWaitedTooLong};
    scale->change.time += late;
  }
  if (auto* grow = std::get_if<GrowClaim>(&operation); grow != nullptr && clock_) grow->time = clock_();
  const Result<> result = std::visit([&edges](const auto& each) { return perform(edges, each); }, operation);
  if (result) return {action.id, Ending::Done};

  const Error& error = result.error();
  if (error.kind == ErrorKind::OutcomeUnknown) return {action.id, Ending::Unknown, error.message};
  if (edges.lost_lease()) return {action.id, Ending::Fenced, error.message};
  return {action.id, error.kind == ErrorKind::Conflict ? Ending::Conflict : Ending::Failed, error.message};
}

}  // namespace tidewater
