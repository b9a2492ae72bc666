// Turns one tick's verdicts into decisions and actions. A decision is not yet a fact: a subject has one action in
// flight, and is held until the outcome is known and the watch shows the write, so a stale view cannot cause a second.
#pragma once

#include "coordinator/engine/memory.h"

namespace tidewater {

class Ledger {
 public:
  Ledger(Memory& memory, const ClusterState& cluster) : memory_(memory), cluster_(cluster) {}

  // Takes in outcomes, and frees the subjects whose writes now show.
  void settle(const std::vector<Outcome>& outcomes);

  // Records the verdict if it is news, and carries its operation out if the mode, the lease and the subject allow.
  // Absent if it was dropped, because the subject is held.
  std::optional<Disposition> submit(const Verdict& verdict, Mode mode);
  // Records something that happened to the coordinator itself.
  void announce(Reason reason);
  // Records something that happened to a subject. It leaves the verdict on it as it stands.
  void note(const Verdict& event) { record(event, Disposition::Noted, 0); }
  // Sends a write that only informs. It holds no subject and leaves no decision.
  void send(Operation operation);

  // Null if it had no verdict in the last tick. Fastest if subjects are asked about in their order.
  Standing* standing(const Subject& subject);
  // Whether its last action may yet change what we see of it.
  bool unsettled(const Subject& subject) const;
  // Why its last action failed, if it did so recently.
  std::string failure(const Subject& subject) const;
  // Whether its last action was turned down, or follows one that was.
  bool has_failed(const Subject& subject) const;
  std::set<std::string> held_nodes() const;
  std::set<std::string> nodes_being_tainted() const;

  // Forgets the subjects that had no verdict in this tick.
  TickOutput finish() &&;

 private:
  void conclude(Flight& flight, const Outcome& outcome);
  bool holds_back(const Verdict& verdict) const;
  bool shows(const Operation& operation) const;
  Decision& record(const Verdict& verdict, Disposition disposition, uint64_t action_id);

  Memory& memory_;
  const ClusterState& cluster_;
  std::map<Subject, Standing>::iterator last_asked_ = memory_.standings.end();
  TickOutput output_;
};

// The unsettled cloud writes, by pool.
std::map<std::string, Intent> intents_in_flight(const Memory& memory);

}  // namespace tidewater
