#include "coordinator/policy/replicas/decide.h"

#include <algorithm>

#include "coordinator/policy/replicas/rate_limit.h"

namespace tidewater {
namespace {

// Each step may overrule the ones before it, and then gives the verdict its own reason.
class Decider {
 public:
  Decider(const World& world, const Scaler& scaler, const Roster& roster, ScalerMemory& memory)
      : world_(world),
        scaler_(scaler),
        spec_(scaler.spec),
        roster_(roster),
        target_(*roster.target),
        memory_(memory),
        current_(target_.replicas),
        verdict_{.subject = subject_of(scaler.ref), .from = current_, .to = current_} {}

  Verdict decide(std::set<MetricQuery>& queries) && {
    follow_events();
    const std::string& rival = roster_.rival;
    watch_writers(world_, scaler_, target_, rival.empty() && mode_of(world_.settings, scaler_) == Mode::Active,
                  memory_.writers);
    if (!scaler_.invalid.empty() || is_paused(scaler_, target_, memory_.writers)) {
      verdict_.reason = {scaler_.invalid.empty() ? Code::ScalingDisabled : Code::InvalidSpec, scaler_.invalid};
      memory_.unobserved += kTickPeriod;
    } else {
      follow_recommendation(recommend(world_, scaler_, roster_, memory_.recommender, queries));
      undo_cut();
    }
    obey_freeze(scaler_.freeze);
    obey_freeze(world_.cluster.freeze());
    obey_pin();
    avoid_fight();
    if (!rival.empty()) overrule(current_, Code::OtherAutoscaler, rival);
    if (verdict_.to != current_) verdict_.operation = write();
    return std::move(verdict_);
  }

 private:
  // A stamp may be from a clock that was wrong, so it does not say whether an event is new, nor that it is still young.
  void follow_events() {
    const std::span<const ScaleEvent> written = written_events(scaler_, target_);
    memory_.last_event_seen_for += kTickPeriod;
    if (!written.empty() && written.back().time != memory_.last_event_seen) {
      const ScaleEvent& event = written.back();
      memory_.last_event_seen = event.time;
      memory_.last_event_seen_for = 0s;
      // A standby may have recommended less than the leader did, or nothing, and must not undo its scale-up for that.
      if (event.to > event.from && !event.exempt) memory_.highs.add(Extreme::Highest, event.to, world_.wall, true);
      if (event.to < event.from && !event.exempt) note_scale_down(event);
    }
    events_ = recent_events(scaler_, target_, world_.wall, sync_period(), memory_.last_event_seen_for);
  }

  // What a leader took away is no part of another writer's cut, and it has found that no earlier cut needs undoing.
  void note_scale_down(const ScaleEvent& event) {
    WriterMemory& writers = memory_.writers;
    if (last_set_by_us(scaler_, target_)) writers.count_before_cut.reset();
    if (writers.last_replicas > std::max(current_, event.to)) writers.last_replicas = event.to;
  }

  void overrule(int64_t to, Code code, std::string detail = {}, Duration span = 0s) {
    if (verdict_.reason.code == Code::InvalidSpec || verdict_.reason.code == Code::InvalidProportional) {
      verdict_.reason.warnings.push_back({verdict_.reason.code, verdict_.reason.detail});  // It still needs repair.
    }
    verdict_.reason.count = verdict_.to = to;
    verdict_.reason.code = code;
    verdict_.reason.detail = std::move(detail);
    verdict_.reason.span = span;
  }

  void limit(ReplicaRange range, Code too_low, Code too_high) {
    const int64_t limited = std::clamp(verdict_.to, range.lowest, range.highest);
    if (limited != verdict_.to) overrule(limited, limited > verdict_.to ? too_low : too_high);
  }

  void limit_to_bounds() {
    limit({spec_.min_replicas, spec_.max_replicas}, Code::TooFewReplicas, Code::TooManyReplicas);
  }

  void follow_recommendation(Recommended wanted) {
    verdict_.reason = std::move(wanted.reason);
    if (wanted.replicas) {
      stabilize(*wanted.replicas, wanted.partial);
      limit_to_bounds();
      limit(rate_limit(spec_, events_, current_, world_.wall, sync_period()), Code::ScaleDownLimit, Code::ScaleUpLimit);
      if (const Duration wait = settling_time(wanted.mean_lacks); wait > 0s)
        overrule(current_, Code::Settling, {}, wait);
    } else {
      memory_.unobserved += kTickPeriod;
    }
    if (current_ < spec_.min_replicas || current_ > spec_.max_replicas) {  // At once, whatever windows and rates say.
      verdict_.to = current_;
      limit_to_bounds();
    }
  }

  void stabilize(int64_t wanted, bool partial) {
    const bool first = memory_.lows.entries.empty();
    if (first) memory_.lows.add(Extreme::Lowest, current_, world_.wall, true);
    // A metric that fails for a moment must not restart the wait for a scale-up that it called for.
    const bool says_nothing = partial && wanted <= current_;
    if (!says_nothing) memory_.lows.add(Extreme::Lowest, wanted, world_.wall);
    const Window::Bound low = memory_.lows.bound(up_window());

    // The present count stands in for the recommendations that we were not there to make.
    const bool missed_some =
        memory_.unobserved > 0s && (memory_.unobserved >= down_window() || current_ > memory_.last_observed_replicas);
    if (first || missed_some) memory_.highs.add(Extreme::Highest, current_, world_.wall, true);
    memory_.highs.add(Extreme::Highest, wanted, world_.wall);
    high_ = memory_.highs.bound(down_window());

    verdict_.to = partial ? std::max(wanted, current_) : wanted;
    hold_within({std::min(current_, high_->replicas), std::max(current_, low.replicas)});

    if (!says_nothing) memory_.lows.clock += kTickPeriod;
    if (partial) {
      memory_.unobserved += kTickPeriod;
    } else {
      memory_.highs.clock += kTickPeriod;
      memory_.unobserved = 0s;
      memory_.last_observed_replicas = current_;
    }
  }

  void hold_within(ReplicaRange range) {
    const int64_t held = std::clamp(verdict_.to, range.lowest, range.highest);
    if (held == verdict_.to) return;
    const bool up = verdict_.to > held;
    const Window& window = up ? memory_.lows : memory_.highs;
    const Duration length = up ? up_window() : down_window();
    const Recommendation& holder = window.holder(up ? Extreme::Lowest : Extreme::Highest, held);
    const Duration lasts = holder.at + length - window.clock;
    overrule(held, up ? Code::ScaleUpStabilized : Code::ScaleDownStabilized, {}, lasts);
    verdict_.reason.window = {up, length, holder.replicas, holder.made, holder.stands_in, lasts};
  }

  // A move on metrics waits for a CPU mean of a full sync period, and that long after the last write. The first move
  // up after a burst does not, nor does leaving zero, nor a move up that does not rest on that mean.
  Duration settling_time(Duration mean_lacks) const {
    if (verdict_.to == current_ || spec_.metrics.empty() || world_.offline) return 0s;
    const auto& burst = memory_.recommender.last_burst;
    const bool after_burst = burst && *burst > last_write() && world_.wall - *burst < sync_period();
    const Reason& reason = verdict_.reason;
    const bool for_floor = std::max(reason.size ? reason.size->replicas : 0, reason.forecast_floor()) >= verdict_.to;
    if (verdict_.to > current_ && (after_burst || for_floor || current_ == 0)) return 0s;
    return std::max(mean_lacks, last_write() + sync_period() - world_.wall);
  }

  // As far as the scale-down window still calls for the count that was cut.
  void undo_cut() {
    std::optional<int64_t>& before = memory_.writers.count_before_cut;
    if (!before || memory_.highs.entries.empty()) return;
    const int64_t supported = (high_ ? *high_ : memory_.highs.bound(down_window())).replicas;
    const int64_t restored = std::min({*before, supported, spec_.max_replicas});
    if (restored <= current_) {
      before.reset();
    } else if (restored >= verdict_.to) {
      const std::string& manager = memory_.writers.manager;
      overrule(restored, Code::Restoring, manager.empty() ? "another writer" : manager);
    }
  }

  void obey_freeze(const Freeze& freeze) {
    if (verdict_.to == current_ || !freeze.stops(verdict_.to > current_, world_.wall)) return;
    overrule(current_, Code::Frozen, freeze.reason, freeze.until - world_.wall);
  }

  void obey_pin() {
    const std::optional<Pin>& pin = scaler_.pin;
    if (!pin || !pin->holds(world_.wall)) return;
    overrule(pin->replicas, Code::Pinned, pin->reason);
  }

  // Giving up altogether would leave the workload starved.
  void avoid_fight() {
    std::optional<Warning> conflict = conflict_of(world_, target_, memory_.writers);
    if (!conflict) return;
    const Duration wait = last_write() + sync_period() - world_.wall;
    if (verdict_.to < current_ && current_ <= spec_.max_replicas && verdict_.reason.code != Code::Pinned) {
      overrule(current_, Code::OtherWriter, std::move(conflict->detail));
      return;
    }
    if (verdict_.to != current_ && wait > 0s) overrule(current_, Code::Settling, {}, wait);
    verdict_.reason.warnings.push_back(std::move(*conflict));
  }

  ScaleWorkload write() {
    const bool exempt = verdict_.reason.code == Code::Pinned || verdict_.reason.code == Code::Restoring;
    return {.scaler = scaler_.ref,
            .scaler_uid = scaler_.uid,
            .scaler_generation = scaler_.generation,
            .events_seen = scaler_.events,
            .events_kept = std::move(events_),
            .target = target_.ref,
            .target_uid = target_.uid,
            .change = {world_.wall, current_, verdict_.to, target_.generation, exempt}};
  }

  Duration sync_period() const { return world_.settings.replicas.sync_period; }
  WallTime last_write() const { return events_.empty() ? WallTime{} : events_.back().time; }

  Duration up_window() const { return spec_.behavior ? spec_.behavior->up.window.value_or(0s) : 0s; }

  Duration down_window() const {
    const Duration usual = world_.settings.replicas.downscale_stabilization;
    if (spec_.behavior) return spec_.behavior->down.window.value_or(usual);
    return spec_.metrics.empty() ? 0s : usual;
  }

  const World& world_;
  const Scaler& scaler_;
  const ScalerSpec& spec_;
  const Roster& roster_;
  const Workload& target_;
  ScalerMemory& memory_;
  const int64_t current_;
  std::vector<ScaleEvent> events_;
  std::optional<Window::Bound> high_;
  Verdict verdict_;
};

std::optional<Reason> cannot_decide(const World& world, const Scaler& scaler, const ObjectRef& ref,
                                    const Workload* target) {
  // Pods and HPAs show whether another autoscaler has the same target.
  const auto lacking =
      world.cluster.lacks({Kind::WorkloadScaler, Kind::HorizontalPodAutoscaler, Kind::Pod, Kind::Freeze, ref.kind});
  if (!lacking && target && target->error.empty()) return std::nullopt;
  if (!scaler.invalid.empty()) return Reason{Code::InvalidSpec, scaler.invalid};
  if (lacking) return syncing(*lacking);
  const std::string name = scaler.spec.target.kind + "/" + ref.key.name;
  if (target) return Reason{Code::TargetNotFound, fmt::format("{} cannot be read: {}", name, target->error)};
  if (ref.kind == Kind::Scale && !world.offline) return syncing(Kind::Scale);
  return Reason{Code::TargetNotFound,
                name + (world.offline ? " is not given" : " does not exist; correct spec.scaleTargetRef")};
}

}  // namespace

void ScalerMemory::note_gap(Duration gap) {
  unobserved += gap;
  if (gap < kSampleLifetime) return;
  recommender.demands.clear();
  recommender.last_good.reset();  // Another leader may have seen later ones, and has put them in the status.
}

Mode mode_of(const Settings& settings, const Scaler& scaler) {
  if (scaler.ref.kind == Kind::WorkloadScaler) return settings.limit(scaler.spec.mode);
  return settings.drive_hpas ? settings.mode : Mode::Observe;
}

Verdict decide_replicas(const World& world, const Scaler& scaler, const Roster& roster, ScalerMemory& memory,
                        std::set<MetricQuery>& queries) {
  const Workload* target = roster.target;
  if (auto reason = cannot_decide(world, scaler, roster.target_ref, target)) {
    memory.unobserved += kTickPeriod;
    const int64_t current = target ? target->replicas : 0;
    return {subject_of(scaler.ref), std::move(*reason), current, current};
  }
  if (memory.target_uid != target->uid) {  // Its demand comes from outside, and has the same cycles.
    memory = {.target_uid = target->uid, .recommender = {.foresight = std::move(memory.recommender.foresight)}};
  }
  return Decider(world, scaler, roster, memory).decide(queries);
}

}  // namespace tidewater
