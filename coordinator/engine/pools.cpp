// The part of Engine that grows and shrinks the pools.
#include "common/lookup.h"
#include "coordinator/engine/engine.h"
#include "coordinator/engine/ledger.h"
#include "coordinator/engine/pool_events.h"
#include "coordinator/policy/nodes/expander.h"
#include "coordinator/policy/nodes/provisioning.h"
#include "coordinator/policy/nodes/rivals.h"
#include "coordinator/policy/nodes/scale_in.h"
#include "coordinator/policy/nodes/scale_out.h"
#include "coordinator/policy/nodes/status_report.h"

namespace tidewater {
namespace {

// The API server is shared, and events only inform.
constexpr size_t kMostPoolEventsPerTick = 100;

// Submits verdicts, and sends the events that go with them.
class PoolClerk {
 public:
  PoolClerk(const World& world, const ClusterView& view, Ledger& ledger)
      : world_(world),
        ledger_(ledger),
        // The cluster-autoscaler's events and ConfigMap are its own for as long as it runs.
        speaks_(world.leading && !view.has_rival_autoscaler &&
                std::ranges::count(view.pools, Mode::Active, &PoolView::mode) > 0) {}

  bool speaks() const { return speaks_; }

  Disposition submit(const Verdict& verdict, Mode mode) {
    std::vector<PostEvent> events;
    if (speaks_ && sent_.size() < kMostPoolEventsPerTick) {
      const Standing* old = ledger_.standing(verdict.subject);
      if (old == nullptr || old->verdict.reason.code != verdict.reason.code) events = events_of_news(world_, verdict);
    }
    const bool acts = verdict.operation.has_value();
    const auto disposition = ledger_.submit(verdict, mode);
    if (disposition == (acts ? Disposition::Acted : Disposition::Noted)) send(events);
    return disposition.value_or(Disposition::Noted);
  }

 private:
  void send(const std::vector<PostEvent>& events) {
    for (const PostEvent& event : events) {
      if (speaks_ && sent_.size() < kMostPoolEventsPerTick && sent_.emplace(event.object, event.reason).second)
        ledger_.send(event);
    }
  }

  const World& world_;
  Ledger& ledger_;
  bool speaks_;
  std::set<std::pair<ObjectRef, std::string>> sent_;
};

void submit_pool(const World& world, PoolView& pool, ScaleOutPlan& growth, const std::optional<Warning>& warning,
                 bool in_flight, PoolClerk& clerk) {
  Verdict* order = lookup(growth.orders, pool.name());
  Verdict verdict = order ? std::move(*order) : tend_pool(world, pool);
  const Reason* stymied = lookup(growth.stymied, pool.name());
  const bool at_rest =
      !verdict.operation && (verdict.reason.code == Code::Steady || verdict.reason.code == Code::Pinned);
  if (stymied != nullptr && at_rest) verdict.reason = *stymied;
  if (warning) verdict.reason.warnings.push_back(*warning);
  if (auto rival = pool.mode == Mode::Observe ? rival_of(world.cluster, pool) : std::nullopt)
    verdict.reason.warnings.push_back({rival->code, std::move(rival->detail)});
  if (in_flight) verdict.operation.reset();  // The action that opened an intent will close it.
  // Closing an intent writes only our own state.
  const bool resolves = verdict.operation && std::holds_alternative<ResolveIntent>(*verdict.operation);
  pool.writing = pool.writing || verdict.operation;
  const Disposition disposition = clerk.submit(verdict, resolves ? Mode::Active : pool.mode);
  if (order != nullptr && disposition == Disposition::Acted) pool.ordering = world.wall;
}

}  // namespace

Expectations Engine::foreseen_pods(const World& world, const ClusterView& view) const {
  Lookout lookout(world, view);
  for (const Turn& turn : turns_) {
    if (!turn.scaler->spec.forecast || turn.standing == nullptr || turn.roster.target == nullptr) continue;
    const Verdict& verdict = turn.standing->verdict;
    if (verdict.reason.metrics.empty()) continue;  // It is paused, or cannot be decided.
    lookout.add(*turn.scaler, turn.roster, turn.memory->recommender.foresight,
                std::max(verdict.to, turn.roster.target->replicas));
  }
  return std::move(lookout).finish();
}

void Engine::run_pools(const World& world, Ledger& ledger) {
  std::erase_if(memory_.expectations, [&](const auto& entry) {
    return ledger.has_failed(entry.second.scaler) || pods_to_come(world, entry.first, entry.second) == 0;
  });
  const std::map<std::string, Intent> in_flight = intents_in_flight(memory_);
  ClusterView view = view_cluster(world, in_flight, memory_.pools, census_);
  std::optional<Placement> ground;
  const auto placement = [&]() -> Placement& {
    if (!ground) clear_the_ground(world, view, ground.emplace(cluster_));
    return *ground;
  };

  Reservation& reservation = memory_.reservation;
  const bool looks_ahead = (reservation.unmet || reservation.is_due(world)) && !unready_to_plan(world, view);
  const Expectations foreseen = looks_ahead ? foreseen_pods(world, view) : Expectations{};
  ScaleOutPlan growth;
  if (should_plan_scale_out(world, view, memory_.expectations, foreseen)) {
    growth = plan_scale_out(world, view, memory_.expectations, memory_.pacing, placement(), foreseen);
  } else {
    memory_.pacing = {};
  }
  if (looks_ahead) {
    // Only a survey of this tick sees the room that those pods will take.
    if (reservation.is_due(world) && !foreseen.empty()) memory_.last_scan.reset();
    reservation = {reservation.is_due(world) ? world.now : reservation.planned,
                   growth.orders_ahead,
                   {growth.reserved_nodes.begin(), growth.reserved_nodes.end()}};
  }
  for (const std::string& pool : growth.doubted) memory_.pools.at(pool).specimen->has_refused = true;
  PoolClerk clerk(world, view, ledger);
  std::optional<Warning> warning = priority_warning(world);
  for (PoolView& pool : view.pools) {
    submit_pool(world, pool, growth, std::exchange(warning, std::nullopt), in_flight.contains(pool.name()), clerk);
  }
  for (const Verdict& verdict : growth.unplaced) clerk.submit(verdict, Mode::Observe);

  const ScaleInContext context{
      std::move(growth.needed_nodes),
      ledger.nodes_being_tainted(),
      ledger.held_nodes(),
      placement,
      anything_pending(world, memory_.expectations) ? unready_to_plan(world, view) : std::nullopt,
      reservation.nodes};
  const auto submit = [&clerk](const Verdict& verdict, Mode mode) { clerk.submit(verdict, mode); };
  ScaleInPlan shrinkage = plan_scale_in(world, view, context, memory_.nodes, memory_.last_scan, submit);
  for (MarkCandidate& mark : shrinkage.marks) ledger.send(std::move(mark));

  if (!clerk.speaks()) return;
  if (auto status = status_to_publish(world, view, memory_.nodes, memory_.published)) {
    ledger.send(*status);
    memory_.published = std::move(status);
  }
}

std::optional<PodInquiry> Engine::inquire(const ObjectKey& pod) const {
  const Pod* subject = cluster_.pod(pod);
  if (!subject) return std::nullopt;
  const World present = world();
  std::map<std::string, PoolMemory> pools = memory_.pools;
  const ClusterView view = view_cluster(present, intents_in_flight(memory_), pools);
  return inquire_about(present, view, memory_.expectations, memory_.pacing, *subject);
}

}  // namespace tidewater
