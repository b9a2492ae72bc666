// The part of Engine that runs the scalers, and keeps their status.
#include <span>

#include "common/lookup.h"
#include "common/prefetch.h"
#include "coordinator/engine/engine.h"
#include "coordinator/engine/ledger.h"

namespace tidewater {
namespace {

// The API server is shared, and status only informs.
constexpr int kMostReportsPerTick = 20;

void forget_scalers(const ClusterState& cluster, Memory& memory) {
  const auto deleted = [&cluster](const auto& entry) {
    return !cluster.scaler(entry.first) && !cluster.lacks({entry.first.kind});
  };
  std::erase_if(memory.scalers, deleted);
  std::erase_if(memory.reported, deleted);
  for (auto& [ref, scaler] : memory.scalers) {
    if (!cluster.scaler(ref)) scaler.unobserved += kTickPeriod;
  }
}

// In three stages, since each reads the addresses that the one before has fetched.
template <typename Turn>
void prefetch_turns(std::span<const Turn> coming) {
  if (coming.size() < 4 || coming[1].memory == nullptr || coming[2].standing == nullptr) return;
  const Turn& third = coming[3];
  prefetch(third.scaler);
  prefetch(third.memory);
  prefetch(third.standing);
  prefetch(third.roster.target);
  prefetch_items(third.roster.pods, third.roster.containers, third.roster.terms);

  const Scaler& scaler = *coming[2].scaler;
  const ScalerMemory& memory = *coming[2].memory;
  prefetch_items(scaler.ref.key.name, scaler.spec.metrics, scaler.events, scaler.report.metrics);
  prefetch_items(memory.target_uid, memory.highs.entries, memory.lows.entries, memory.recommender.foresight.metrics);
  prefetch_items(coming[2].standing->verdict.subject.key.name, coming[2].standing->verdict.reason.metrics);
  if (!memory.recommender.demands.empty()) prefetch(&*memory.recommender.demands.begin());
  for (const ShapeTerms& terms : coming[2].roster.terms) prefetch_items(terms.covered);
  for (size_t pod = 0; pod < kPodsFetchedAhead; ++pod) coming[2].roster.prefetch_samples(pod);

  for (const auto& [metric, demand] : coming[1].memory->recommender.demands) prefetch_items(demand.samples);
  for (const MetricForecast& each : coming[1].memory->recommender.foresight.metrics)
    prefetch_items(each.forecast.outlook);
}

}  // namespace

const Roster* Engine::roster(const ObjectRef& scaler) const {
  const auto turn = std::ranges::lower_bound(turns_, scaler, {},
                                             [](const Turn& each) -> const ObjectRef& { return each.scaler->ref; });
  return turn == turns_.end() || turn->scaler->ref != scaler ? nullptr : &turn->roster;
}

void Engine::line_up_scalers() {
  turns_stamp_ = cluster_.stamp_scalers();
  std::vector<Turn> old = std::exchange(turns_, {});
  // A new scaler may have the address of one that has gone, whose roster has then lapsed.
  std::unordered_map<const Scaler*, Roster*> rosters;
  for (Turn& turn : old) rosters[turn.scaler] = &turn.roster;
  turns_.reserve(cluster_.scalers().size());
  for (const auto& [ref, scaler] : cluster_.scalers()) {
    Roster** roster = lookup(rosters, &scaler);
    turns_.push_back({.scaler = &scaler, .roster = roster != nullptr ? std::move(**roster) : Roster{}});
  }
}

void Engine::run_workloads(const World& world, Ledger& ledger) {
  if (!cluster_.holds(turns_stamp_)) line_up_scalers();
  std::set<MetricQuery> queries;
  int reports = 0;
  for (Turn& turn : turns_) {
    prefetch_turns<Turn>({&turn, turns_.data() + turns_.size()});
    const Scaler& scaler = *turn.scaler;
    if (!turn.memory) turn.memory = &memory_.scalers[scaler.ref];
    if (turn.roster.refresh(world, sample_layouts_, scaler)) turn.conditions.reset();
    const Verdict verdict = decide_replicas(world, scaler, turn.roster, *turn.memory, queries);
    const auto disposition = ledger.submit(verdict, mode_of(world.settings, scaler));
    if (!turn.standing) turn.standing = ledger.standing(verdict.subject);
    const bool scales = disposition == Disposition::Acted || disposition == Disposition::Standby;
    if (scales && !memory_.pools.empty() && !ledger.has_failed(verdict.subject)) {
      expect_pods(world, std::get<ScaleWorkload>(*verdict.operation), memory_.expectations);
    }
    if (reports < kMostReportsPerTick && report_status(world, turn, verdict, ledger)) ++reports;
  }
  if (memory_.scalers.size() > turns_.size()) forget_scalers(cluster_, memory_);

  std::erase_if(memory_.metrics, [&queries](const auto& entry) { return !queries.contains(entry.first); });
  for (const MetricQuery& query : queries) memory_.metrics.try_emplace(query, world.now);
}

bool Engine::report_status(const World& world, Turn& turn, const Verdict& verdict, Ledger& ledger) {
  const Scaler& scaler = *turn.scaler;
  const bool ours = scaler.ref.kind == Kind::WorkloadScaler || mode_of(world.settings, scaler) == Mode::Active;
  if (!ours || memory_.term == 0 || verdict.reason.code == Code::Syncing || ledger.unsettled(verdict.subject))
    return false;
  const std::string failure = ledger.failure(verdict.subject);
  const auto patience = report_patience(world, scaler, *turn.memory, verdict, failure, turn.conditions);
  if (!patience) return false;
  const Reported* last = lookup(memory_.reported, scaler.ref);
  if (last != nullptr && world.now - last->at < *patience) return false;
  const int64_t repeats = last != nullptr && last->replaced == scaler.report ? last->repeats + 1 : 0;
  const Duration backoff = kTickPeriod * (int64_t{1} << std::min<int64_t>(repeats, 6));
  if (last != nullptr && world.now - last->at < backoff) return false;

  ScalerReport report = make_report(world, scaler, *turn.memory, verdict, failure);
  if (repeats == 0) {
    for (PostEvent& event : warning_events(scaler, report, world.wall)) ledger.send(std::move(event));
  }
  ledger.send(ReportStatus{scaler.ref, scaler.uid, std::move(report)});
  memory_.reported[scaler.ref] = {world.now, scaler.report, repeats};
  return true;
}

}  // namespace tidewater
