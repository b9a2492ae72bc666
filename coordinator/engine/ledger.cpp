#include "coordinator/engine/ledger.h"

#include <algorithm>

#include "common/lookup.h"
#include "common/overloaded.h"
#include "coordinator/engine/pool_events.h"
#include "coordinator/model/explain.h"

namespace tidewater {
namespace {

// Both bound a hold whose end we would otherwise never see. The actuator's fresh reads make a second attempt safe.
constexpr Duration kOutcomeWait = 5min;
constexpr Duration kWatchWait = 30s;

constexpr Duration kFirstRetry = 2s;
constexpr Duration kSlowestRetry = 1min;
// A failure stays on the books for this long after its hold, for the next retry's delay and for `status`.
constexpr Duration kFailureMemory = 30s;

bool may_have_landed(const Flight& flight) {
  return !flight.outcome || flight.outcome->ending == Ending::Done || flight.outcome->ending == Ending::Unknown;
}

bool is_rise_after_fall(const Flight& flight, const Verdict& verdict) {
  const auto* before = flight.verdict.operation ? std::get_if<ScaleWorkload>(&*flight.verdict.operation) : nullptr;
  const auto* now = std::get_if<ScaleWorkload>(&*verdict.operation);
  return before != nullptr && now != nullptr && !before->rises() && now->rises();
}

bool is_news(const Standing& old, const Verdict& verdict, Disposition disposition) {
  const Reason& reason = verdict.reason;
  if (old.disposition != disposition || old.verdict.reason.code != reason.code) return true;
  if (old.verdict.reason.warnings != reason.warnings) return true;
  const bool names_a_field = reason.code == Code::InvalidSpec || reason.code == Code::InvalidProportional;
  if (names_a_field && old.verdict.reason.detail != reason.detail) return true;
  // The size that a claim would get follows its fill rate.
  if (verdict.subject.kind == SubjectKind::Pvc) return old.verdict.from != verdict.from;
  // For a node those figures are its pool's, which has records of its own.
  return verdict.subject.kind != SubjectKind::Node &&
         (old.verdict.from != verdict.from || old.verdict.to != verdict.to);
}

}  // namespace

void Ledger::settle(const std::vector<Outcome>& outcomes) {
  for (auto& [subject, flight] : memory_.flights) {
    const auto outcome = std::ranges::find(outcomes, flight.action_id, &Outcome::action_id);
    if (outcome != outcomes.end()) conclude(flight, *outcome);
  }
  const EngineTime now = memory_.now();
  std::erase_if(memory_.flights, [&](const auto& entry) {
    const Flight& flight = entry.second;
    if (!may_have_landed(flight)) return now >= flight.held_until + kFailureMemory;
    return now >= flight.held_until || (flight.outcome && shows(*flight.verdict.operation));
  });
}

void Ledger::conclude(Flight& flight, const Outcome& outcome) {
  flight.outcome = outcome;
  if (may_have_landed(flight)) {
    flight.held_until = memory_.now() + kWatchWait;
  } else if (outcome.detail == kWaitedTooLong) {
    flight.held_until = memory_.now();
    if (const auto* unwritten = std::get_if<ScaleWorkload>(&*flight.verdict.operation))
      memory_.expectations.erase(unwritten->target);
  } else {
    const Duration delay = kFirstRetry * (int64_t{1} << std::min<int64_t>(flight.failures++, 10));
    flight.held_until = memory_.now() + std::min(delay, kSlowestRetry);
  }
  const Verdict& verdict = flight.verdict;
  record({verdict.subject, {Code::ActionEnded, outcome.detail}, verdict.from, verdict.to}, Disposition::Noted,
         outcome.action_id)
      .ending = outcome.ending;
  if (memory_.term == 0) return;
  const bool done = outcome.ending == Ending::Done;
  if (const auto* scale = std::get_if<ScaleWorkload>(&*verdict.operation); scale != nullptr && done) {
    send(PostEvent{scale->scaler, scale->scaler_uid, false, "SuccessfulRescale",
                   fmt::format("New size: {}; reason: {}", verdict.to, explain(verdict.reason)), memory_.wall});
  }
  const auto* grow = std::get_if<GrowClaim>(&*verdict.operation);
  if (grow != nullptr && (done || (outcome.ending == Ending::Failed && flight.failures == 1))) {
    send(PostEvent{ref_of(grow->claim), grow->claim.uid, !done, done ? "ResizeRequested" : "ResizeRefused",
                   fmt::format("{}: {}", format_change(verdict), done ? explain(verdict.reason) : outcome.detail),
                   memory_.wall});
  }
  for (PostEvent& event : events_of_outcome(memory_, verdict, outcome)) send(std::move(event));
}

bool Ledger::shows(const Operation& operation) const {
  const auto node_shows = [this](const std::string& name, const std::string& uid, bool removal) {
    const Node* node = cluster_.node(name);
    return !node || node->uid != uid || node->removal.has_value() == removal;
  };
  // With an unknown outcome the intent stays open, and takes over from the flight in holding the pool.
  const auto pool_shows = [this](const PoolRef& pool, int64_t revision, const Intent& intent) {
    const PoolState state = cluster_.pool_state(pool.name);
    const PoolMemory* read = lookup(memory_.pools, pool.name);
    if (state.revision == revision) return false;
    return state.intent || !read || (read->group && intent.shows_in(*read->group));
  };
  return std::visit(
      Overloaded{
          [&](const ScaleWorkload& scale) {
            const Workload* target = cluster_.workload(scale.target);
            const Scaler* scaler = cluster_.scaler(scale.scaler);
            if (!target || !scaler) return true;
            const bool moved =
                target->generation != scale.change.target_generation || target->replicas != scale.change.from;
            return moved && scaler->events != scale.events_seen;
          },

          [&](const TaintNode& taint) { return node_shows(taint.node, taint.node_uid, true); },
          [&](const UntaintNode& untaint) { return node_shows(untaint.node, untaint.node_uid, false); },
          [&](const GrowPool& grow) { return pool_shows(grow.pool, grow.state_revision, grow.intent); },
          [&](const TerminateNode& remove) { return pool_shows(remove.pool, remove.state_revision, remove.intent); },
          [&](const ResolveIntent& resolve) {
            return cluster_.pool_state(resolve.pool.name).revision != resolve.state_revision;
          },
          [&](const AbandonOrder& abandon) { return pool_shows(abandon.pool, abandon.state_revision, abandon.intent); },
          [&](const DiscardMachine& discard) {
            return pool_shows(discard.pool, discard.state_revision, discard.intent);
          },
          [&](const DeleteNode& deletion) {
            const Node* node = cluster_.node(deletion.node);
            return node == nullptr || node->deleting;
          },
          [&](const MarkCandidate& mark) {
            const Node* node = cluster_.node(mark.node);
            return node == nullptr || node->unneeded_since.has_value() == mark.since.has_value();
          },
          [&](const GrowClaim& grow) {
            const auto* claim = cluster_.find<Claim>(Kind::PersistentVolumeClaim, grow.claim.key);
            return claim == nullptr || *claim != grow.claim;
          },
          [](const auto&) { return true; },  // Repeating any other does no harm.
      },
      operation);
}

std::optional<Disposition> Ledger::submit(const Verdict& verdict, Mode mode) {
  const Subject& subject = verdict.subject;
  Standing* standing = this->standing(subject);
  if (standing && (unsettled(subject) || holds_back(verdict))) {
    standing->tick = memory_.tick;  // The view is about to change, so this verdict means little.
    return std::nullopt;
  }

  Disposition disposition = Disposition::Noted;
  if (verdict.operation && !holds_back(verdict)) {
    disposition = memory_.term == 0 ? Disposition::Standby : Disposition::Acted;
    if (mode == Mode::Observe) disposition = Disposition::Observed;
  }
  if (disposition == Disposition::Acted) {
    const uint64_t id = ++memory_.last_action_id;
    output_.actions.push_back({id, memory_.term, *verdict.operation});
    Flight& flight = memory_.flights[subject];
    if (is_rise_after_fall(flight, verdict)) flight.failures = 0;
    flight = {id, verdict, std::nullopt, memory_.now() + kOutcomeWait, flight.failures};
    record(verdict, disposition, id);
  } else if (!standing || is_news(*standing, verdict, disposition)) {
    record(verdict, disposition, 0);
  }
  if (!standing) standing = &memory_.standings[subject];
  standing->verdict = verdict;  // Into the buffers of the last one.
  standing->disposition = disposition;
  standing->tick = memory_.tick;
  return disposition;
}

Standing* Ledger::standing(const Subject& subject) {
  const auto end = memory_.standings.end();
  if (last_asked_ != end && last_asked_->first != subject) ++last_asked_;
  if (last_asked_ == end || last_asked_->first != subject) last_asked_ = memory_.standings.find(subject);
  return last_asked_ == end ? nullptr : &last_asked_->second;
}

void Ledger::announce(Reason reason) { record({.reason = std::move(reason)}, Disposition::Noted, 0); }

void Ledger::send(Operation operation) {
  output_.actions.push_back({++memory_.last_action_id, memory_.term, std::move(operation)});
}

// The pause after a failure is for that kind of action: a drain that fails must not delay its own undoing, nor
// a fall a rise.
bool Ledger::holds_back(const Verdict& verdict) const {
  const Flight* flight = lookup(memory_.flights, verdict.subject);
  if (!verdict.operation || flight == nullptr || memory_.now() >= flight->held_until) return false;
  if (may_have_landed(*flight)) return true;
  return flight->verdict.operation->index() == verdict.operation->index() && !is_rise_after_fall(*flight, verdict);
}

bool Ledger::has_failed(const Subject& subject) const {
  const Flight* flight = lookup(memory_.flights, subject);
  return flight != nullptr && flight->failures > 0;
}

std::set<std::string> Ledger::held_nodes() const {
  std::set<std::string> nodes;
  for (const auto& [subject, flight] : memory_.flights) {
    if (subject.kind == SubjectKind::Node && memory_.now() < flight.held_until) nodes.insert(subject.key.name);
  }
  return nodes;
}

std::set<std::string> Ledger::nodes_being_tainted() const {
  std::set<std::string> nodes;
  for (const auto& [subject, flight] : memory_.flights) {
    if (may_have_landed(flight) && std::holds_alternative<TaintNode>(*flight.verdict.operation))
      nodes.insert(subject.key.name);
  }
  return nodes;
}

bool Ledger::unsettled(const Subject& subject) const {
  const Flight* flight = lookup(memory_.flights, subject);
  return flight != nullptr && may_have_landed(*flight);
}

std::string Ledger::failure(const Subject& subject) const {
  const Flight* flight = lookup(memory_.flights, subject);
  return flight != nullptr && flight->outcome && flight->outcome->ending == Ending::Failed ? flight->outcome->detail
                                                                                           : "";
}

std::map<std::string, Intent> intents_in_flight(const Memory& memory) {
  std::map<std::string, Intent> intents;
  const auto note = [&intents]<typename T>(const T& write) {
    if constexpr (requires { write.intent; } && !std::same_as<T, ResolveIntent>)
      intents[write.pool.name] = write.intent;
  };
  for (const auto& [subject, flight] : memory.flights) {
    if (may_have_landed(flight)) std::visit(note, *flight.verdict.operation);
  }
  return intents;
}

TickOutput Ledger::finish() && {
  std::erase_if(memory_.standings, [this](const auto& entry) { return entry.second.tick != memory_.tick; });
  return std::move(output_);
}

Decision& Ledger::record(const Verdict& verdict, Disposition disposition, uint64_t action_id) {
  output_.decisions.push_back({memory_.tick, memory_.wall, verdict, disposition, action_id});
  return output_.decisions.back();
}

}  // namespace tidewater
