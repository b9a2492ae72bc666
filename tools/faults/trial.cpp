#include "tools/faults/trial.h"

#include "coordinator/model/explain.h"
#include "tools/faults/injector.h"
#include "tools/faults/load.h"
#include "tools/faults/meddler.h"
#include "tools/faults/settling.h"

namespace tidewater::faults {
namespace {

constexpr uint64_t kSeedsPerSpareRoom = 7;
constexpr uint64_t kSeedsPerRealStore = 20;  // Such a seed takes several times as long.
// The longest waits, one after another: for a stamp from a clock that was ahead, for another writer to be forgotten,
// and for a termination that may have been sent.
constexpr Duration kLongestSettling = 100min;
constexpr Duration kSettledFor = 2min;

class Trial {
 public:
  Trial(uint64_t seed, bool traces)
      : rig_(pick_options(seed), traces),
        blueprint_(build_cluster(rig_, seed % kSeedsPerSpareRoom == kSeedsPerSpareRoom - 1)),
        histories_(rig_, seed % kSeedsPerRealStore == 1),
        load_(rig_, blueprint_),
        meddler_(rig_, blueprint_),
        injector_(rig_, histories_) {
    rig_.each_second = [this] { disturb(); };
    rig_.before_write = std::bind_front(&Trial::note_write, this);
    rig_.before_tick = [this](size_t, const Engine&, const TickInput& input) {
      rig_.tally.milestones[Milestone::FencedAction] +=
          std::ranges::count(input.outcomes, Ending::Fenced, &Outcome::ending);
    };
    if (traces) rig_.after_tick = std::bind_front(&Trial::trace_decisions, this);
  }

  TrialResult run() && {
    const WallTime start = rig_.now();
    rig_.run_until([this] { return has_findings(); }, kTrialLength);
    rig_.tally.with_faults = std::min<Duration>(rig_.now() - start, kTrialLength);
    if (!has_findings()) settle();
    histories_.finish();
    rig_.tally.milestones[Milestone::NewTerm] = static_cast<int64_t>(rig_.term());

    TrialResult result{rig_.tally, rig_.violations(), std::move(rig_.transcript)};
    std::ranges::copy(rig_.findings.all(), std::back_inserter(result.findings));
    if (!amiss_.empty() && result.findings.empty()) result.findings.push_back("it never settled: " + amiss_);
    return result;
  }

 private:
  bool has_findings() const { return !rig_.violations().empty() || !rig_.findings.all().empty(); }

  void disturb() {
    histories_.step();
    rig_.run_endings(rig_.now());
    load_.step();
    injector_.step();
    if (!calm_) meddler_.step();
  }

  void stop_faults() {
    rig_.trace("the faults stop");
    calm_ = true;
    injector_.stop();
    histories_.step();
    rig_.run_endings(WallTime::max());
    load_.level_off();
    // Nothing may delete a machine that it did not see appear, so those that were lost join at last.
    for (const PoolSettings& pool : rig_.settings().nodes.pools) {
      for (auto& [instance, machine] : rig_.cluster().group(pool.ref.id).machines) {
        if (machine.ready_at == WallTime::max()) machine.ready_at = machine.complete_at = rig_.now() + 10s;
      }
    }
  }

  // Bad objects and full disks must not keep the rest from settling. If only their end lets it, they are to blame.
  void settle() {
    stop_faults();
    const bool bad_objects = rig_.random().chance(0.5);
    const bool full_disks = rig_.random().chance(0.5);
    const auto set_disks = [&](bool full) {
      for (size_t replica = 0; full_disks && replica < rig_.replica_count(); ++replica)
        histories_.set_full(replica, full);
    };
    if (bad_objects) meddler_.spoil_objects();
    set_disks(true);
    if (await_settled()) {
      rig_.tally.milestones[Milestone::SettledWithBadObjects] += bad_objects ? 1 : 0;
      rig_.tally.milestones[Milestone::SettledWithFullDisk] += full_disks ? 1 : 0;
    } else if (!has_findings() && (bad_objects || full_disks)) {
      const std::string amiss = amiss_;
      meddler_.repair_objects();
      set_disks(false);
      rig_.findings.require(!await_settled(), 8, "until bad objects and full disks were gone, " + amiss);
    }
  }

  bool await_settled() {
    constexpr Duration kBetweenLooks = 5s;
    const WallTime start = rig_.now();
    WallTime last_amiss = start;
    while (!has_findings() && rig_.now() - last_amiss < kSettledFor) {
      rig_.run_for(kBetweenLooks);
      rig_.tally.settling += kBetweenLooks;
      amiss_ = unsettled(rig_.cluster(), rig_.settings(), blueprint_);
      if (amiss_.empty()) continue;
      last_amiss = rig_.now();
      if (last_amiss - start > kLongestSettling) return false;
    }
    rig_.tally.longest_settling = last_amiss - start;
    return !has_findings();
  }

  void note_write(const sim::Write& write, const sim::Origin& origin) {
    load_.judge(write, origin);
    ++rig_.tally.writes[write.call];
    if (write.time > origin.sent) {
      ++rig_.tally.milestones[Milestone::LateWriteLanded];
      if (origin.term != rig_.term()) ++rig_.tally.milestones[Milestone::LateWriteLandedInNewTerm];
    }
    constexpr std::array kOnlyInform{sim::Call::PutReport, sim::Call::PostEvent, sim::Call::PutStatus};
    if (!rig_.traces() || std::ranges::count(kOnlyInform, write.call) > 0) return;
    rig_.trace(fmt::format("{} {} {}{}, decided {} ago", name_of(write.call), write.object.name,
                           write.number != 0 ? std::to_string(write.number) : write.instance,
                           write.removal ? name_of(write.removal->phase) : "",
                           format_duration(write.time - origin.decided)));
  }

  void trace_decisions(size_t replica, const TickOutput& output) {
    for (const Decision& decision : output.decisions) {
      const Verdict& verdict = decision.verdict;
      rig_.trace(fmt::format("[{}] {} {} {} {} -> {}: {}", replica,
                             decision.ending ? name_of(*decision.ending) : name_of(decision.disposition),
                             to_string(verdict.subject), verdict.operation ? name_of(*verdict.operation) : "at",
                             verdict.from, verdict.to, explain(verdict.reason)));
    }
  }

  Rig rig_;
  Blueprint blueprint_;
  Histories histories_;
  Load load_;
  Meddler meddler_;
  Injector injector_;
  bool calm_ = false;
  std::string amiss_;
};

}  // namespace

TrialResult run_trial(uint64_t seed, bool traces) { return Trial(seed, traces).run(); }

}  // namespace tidewater::faults
