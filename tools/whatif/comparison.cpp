#include "tools/whatif/comparison.h"

#include <future>

#include "common/lookup.h"
#include "common/text.h"
#include "coordinator/api/subjects.h"
#include "coordinator/model/explain.h"
#include "tools/whatif/twin.h"

namespace tidewater::whatif {
namespace {

Result<> check_work(const ClusterState& cluster, Duration length) {
  int64_t pods = 0;
  for (const auto& [ns, shapes] : cluster.pods_by_namespace()) {
    for (const auto& [shape, alike] : shapes) pods += std::ssize(alike);
  }
  if (pods * (length / 1s) <= kMostPodSeconds) return {};
  return fail(ErrorKind::Invalid, "a what-if on {} pods can cover at most {}; narrow it with --since and --until", pods,
              format_duration(std::chrono::floor<std::chrono::minutes>(kMostPodSeconds / pods * 1s)));
}

bool has_scaler(const ClusterState& cluster, const Changes& changes, const std::string& subject) {
  return std::ranges::any_of(cluster.scalers(),
                             [&](const auto& entry) { return changes.names(entry.second, subject); });
}

std::optional<Trust> most_trust_in(const Engine& engine, const ObjectRef& scaler) {
  const Standing* standing = lookup(engine.memory().standings, subject_of(scaler));
  if (!standing) return std::nullopt;
  std::optional<Trust> most;
  for (const MetricFacts& facts : standing->verdict.reason.metrics) {
    if (facts.forecast) most = std::max(most, std::optional(facts.forecast->trust));
  }
  return most;
}

class Comparer {
 public:
  Comparer(const std::vector<history::Archive>& archives, const history::Span& span, const Changes& changes)
      : archives_(archives), span_(span), changes_(changes) {}

  Result<> visit(const history::PastTick& tick) {
    recorded_.follow(tick);
    if (!what_if_) return recorded_.whole() && recorded_.now() >= span_.from ? start() : Result<>{};
    // The twins only read what they share.
    auto beside = unchanged_ ? std::async(std::launch::async, &Twin::step, &*unchanged_) : std::future<Result<>>();
    if (Result<> stepped = what_if_->step(); !stepped) return stepped;
    if (Result<> stepped = unchanged_ ? beside.get() : Result<>{}; !stepped) return stepped;
    if (recorded_.whole()) count((unchanged_ ? unchanged_ : what_if_)->engine(), what_if_->engine());
    return {};
  }

  Result<Comparison> finish() && {
    if (!what_if_) {
      return fail(ErrorKind::NotFound, "from {} to {} no coordinator had a whole view of the cluster; widen the span",
                  format_rfc3339(span_.from), format_rfc3339(span_.to));
    }
    if (Result<> fits = check_fit(); !fits) return fail(fits.error());
    if (!changes_.of_spec.empty() && !what_if_->caveats().changed_any) {
      return fail(ErrorKind::Invalid, "--set {}: the journal has no scaler{} to change", changes_.of_spec.front(),
                  changes_.only_namespace.empty() ? "" : " in the namespace " + changes_.only_namespace);
    }
    for (auto& [target, workload] : result_.workloads)
      workload.sides = {scores_[0].workload(target), scores_[1].workload(target), scores_[2].workload(target)};
    for (auto& [name, sides] : result_.pools)
      sides = {scores_[0].pool(name), scores_[1].pool(name), scores_[2].pool(name)};
    result_.caveats = what_if_->caveats();
    return std::move(result_);
  }

 private:
  // All that can be refused is refused here, before the long part.
  Result<> start() {
    if (Result<> bearable = check_work(recorded_.cluster(), span_.to - recorded_.now()); !bearable) return bearable;
    if (Result<> known = check_subjects(); !known) return known;
    recorded_.list_all();
    if (Result<> started = what_if_.emplace(recorded_, changes_).start(archives_); !started) return started;
    if (Result<> fits = check_fit(); !fits) return fits;
    if (!changes_.empty()) {
      if (Result<> started = unchanged_.emplace(recorded_, Changes{}).start(archives_); !started) return started;
    }
    result_.span.from = recorded_.now();
    count(recorded_.engine(), recorded_.engine());
    return {};
  }

  Result<> check_subjects() const {
    for (const std::string& subject : changes_.subjects) {
      if (has_scaler(recorded_.cluster(), changes_, subject)) continue;
      const Result<history::Moment> last = history::moment_at(archives_, span_.to);
      if (!last) return fail(last.error());
      if (has_scaler(last->engine.cluster(), changes_, subject)) continue;
      std::map<std::string_view, std::string> subjects;
      std::vector<std::string_view> names;
      for (const auto& [ref, scaler] : last->engine.cluster().scalers()) {
        subjects.emplace(names.emplace_back(ref.key.name), to_string(subject_of(ref)));
      }
      const auto nearest = api::likeliest_name(split(subject, '/').back(), names);
      return fail(ErrorKind::Invalid, "{} has no scaler at either end of the span; {}", subject,
                  nearest ? fmt::format("did you mean {}?", subjects.at(*nearest)) : "`tidewater status` lists them");
    }
    return {};
  }

  // A change that fits no scaler is a mistake.
  Result<> check_fit() const {
    const Caveats& caveats = what_if_->caveats();
    if (caveats.changed_any || caveats.unchanged.empty()) return {};
    const auto& [target, fault] = *caveats.unchanged.begin();
    return fail(ErrorKind::Invalid, "the scaler of {}/{}, with --set: {}", target.key.ns, target.key.name, fault);
  }

  void count(const Engine& unchanged, const Engine& what_if) {
    const Settings& priced = what_if_->settings();  // So that a price can be given after the fact.
    scores_[0].count(recorded_.engine(), recorded_, priced);
    scores_[1].count(unchanged, recorded_, priced);
    scores_[2].count(what_if, recorded_, priced);
    ++result_.seconds;
    result_.span.to = recorded_.now();
    for (const PoolSettings& pool : priced.nodes.pools) result_.pools.try_emplace(pool.ref.name);
    for (const auto& [target, recorded] : recorded_.workloads()) {
      const auto [entry, is_new] = result_.workloads.try_emplace(target);
      ComparedWorkload& workload = entry->second;
      if (is_new) {
        workload.name = to_string(subject_of(recorded.scaler));
        workload.named = !changes_.subjects.empty() &&
                         std::ranges::any_of(recorded_.cluster().scalers_of(target), [this](const ObjectRef& ref) {
                           return changes_.selects(*recorded_.cluster().scaler(ref));
                         });
      }
      workload.at_limit_seconds += recorded.load.at_limit ? 1 : 0;
      workload.unmeasured_seconds += recorded.load.unmeasured && !recorded.load.at_limit ? 1 : 0;
      workload.limited = workload.limited || recorded.load.limited;
      if (!recorded_.cluster().scaler(recorded.scaler)->spec.forecast)
        workload.new_forecast = std::max(workload.new_forecast, most_trust_in(what_if, recorded.scaler));
    }
  }

  const std::vector<history::Archive>& archives_;
  const history::Span span_;
  const Changes& changes_;
  Recorded recorded_;
  std::optional<Twin> unchanged_;  // Only beside a what-if that changes something.
  std::optional<Twin> what_if_;
  std::array<Score, 3> scores_;  // In the order of Sides.
  Comparison result_;
};

}  // namespace

Sides& Sides::operator+=(const Sides& other) {
  recorded += other.recorded;
  unchanged += other.unchanged;
  what_if += other.what_if;
  return *this;
}

Result<Comparison> compare(const std::vector<history::Archive>& archives, const history::Span& span,
                           const Changes& changes, const history::Progress& progress) {
  Comparer comparer(archives, span, changes);
  Result<> visited;
  const auto visit = [&](const history::PastTick& tick) { return (visited = comparer.visit(tick)).has_value(); };
  // What is starting or stopping as the span begins can only be timed from before it.
  const history::Span read{span.from - kLongestLag, span.to};
  if (const Result<> walked = history::walk(archives, read, visit, progress); !walked) return fail(walked.error());
  if (!visited) return fail(visited.error());
  return std::move(comparer).finish();
}

}  // namespace tidewater::whatif
