#include "coordinator/policy/nodes/scale_in.h"

#include <unordered_set>

#include "common/lookup.h"
#include "common/prefetch.h"
#include "coordinator/policy/nodes/cooldown.h"
#include "coordinator/policy/nodes/drain.h"
#include "coordinator/policy/nodes/node_state.h"
#include "coordinator/policy/nodes/replacements.h"

namespace tidewater {
namespace {

constexpr Duration kLongestWaitAfterFailures = 24h;
constexpr Duration kMarkRetry = 10s;
constexpr Duration kScanForNewNodes = 5s;
constexpr Duration kLongestWaitForDebtors = 1h;

struct PoolNode {
  const PoolView* pool = nullptr;
  const Node* node = nullptr;
  NodeMemory* memory = nullptr;
  bool going = false;
};

void follow_removal(const Node& node, NodeMemory& memory) {
  if (memory.uid != node.uid) memory = {.uid = node.uid};
  if (memory.removal == node.removal) return;
  if (!node.removal) {  // It was called off, so the node starts over.
    const bool had_objection = memory.finding && memory.finding->code != Code::Draining;
    memory = {.uid = node.uid,
              .finding = had_objection ? memory.finding : std::nullopt,
              .failed_drains = memory.failed_drains + (memory.drain.failed ? 1 : 0),
              .debtors = memory.debtors,
              .last_eviction = memory.last_eviction};
  }
  memory.removal = node.removal;
  memory.removal_seen_for = 0s;
}

// In two stages, since the second reads the addresses that the first has fetched.
void prefetch_after(const std::vector<const PoolNode*>& nodes, size_t place) {
  constexpr size_t kStride = 4;
  if (place + 2 * kStride >= nodes.size()) return;
  const PoolNode& later = *nodes[place + 2 * kStride];
  prefetch(later.node);
  prefetch(later.memory);
  const PoolNode& sooner = *nodes[place + kStride];
  prefetch_items(sooner.node->name);
  if (sooner.memory->finding) prefetch_items(sooner.memory->finding->detail);
}

class Shrinker {
 public:
  Shrinker(const World& world, const ClusterView& view, const ScaleInContext& context, NodeMemories& memories)
      : world_(world),
        settings_(world.settings.nodes),
        view_(view),
        context_(context),
        memories_(memories),
        cooldowns_(world, view),
        shortfalls_(world) {
    line_up_nodes();
    for (const PoolNode& each : nodes_) {
      follow_removal(*each.node, *each.memory);
      check_debts(*each.node, *each.memory);
      if (view.syncing || view.brake) each.memory->finding.reset();  // Time that we cannot judge never counts.
    }
    if (memories.size() == nodes_.size()) return;
    std::unordered_set<std::string_view> pooled;
    for (const PoolNode& each : nodes_) pooled.insert(each.node->name);
    std::erase_if(memories, [&pooled](const auto& entry) { return !pooled.contains(entry.first); });
  }

  // A removal never begins on the word of an earlier tick.
  void survey(std::optional<EngineTime>& last_scan) {
    if (view_.syncing || view_.brake || nodes_.empty()) {
      last_scan.reset();
      return;
    }
    const auto begins = [this](const PoolNode* next) { return world_.leading && next->pool->mode == Mode::Active; };
    bool whole = !last_scan || world_.now - *last_scan >= settings_.scan_interval ||
                 lacks_findings(world_.now - *last_scan) || std::ranges::any_of(next_to_go(), begins);
    if (!whole && std::ranges::none_of(nodes_, [this](const PoolNode& each) { return is_leaving(each); })) return;
    Placement& placement = context_.placement();
    const size_t before = placement.mark();
    survey_nodes(world_, view_, scope(whole), placement, memories_);
    // Only a whole survey packs as the one that chose the node did.
    const auto is_stuck = [this](const PoolNode& each) {
      return is_leaving(each) && each.memory->finding->code == Code::NoPlaceToMovePods;
    };
    if (!whole && std::ranges::any_of(nodes_, is_stuck)) {
      whole = true;
      placement.roll_back_to(before);
      survey_nodes(world_, view_, scope(whole), placement, memories_);
    }
    if (whole) last_scan = world_.now;
  }

  std::vector<MarkCandidate> plan(const VerdictSink& sink) && {
    for (const PoolNode& each : nodes_) {
      const bool needed = context_.needed_nodes.contains(each.node->name);
      if (needed && each.memory->unneeded()) each.memory->finding = Reason{Code::NeededByPendingPod};
      if (!each.memory->unneeded() && !is_leaving(each)) each.memory->unneeded_for = 0s;
    }
    const std::vector<const PoolNode*> chosen = next_to_go();
    size_t place = 0;
    for (const PoolNode* each : by_name_) {
      prefetch_after(by_name_, place++);
      sink(judge(*each, std::ranges::count(chosen, each) > 0), each->pool->mode);
    }
    for (const bool marking : {false, true}) {
      for (const PoolNode& each : nodes_) {
        if (std::ranges::count(chosen, &each) == 0) mark(each, marking);
      }
    }
    for (const PoolNode& each : nodes_) {
      if (each.memory->unneeded()) each.memory->unneeded_for += kTickPeriod;
      each.memory->removal_seen_for += kTickPeriod;
    }
    release_strays(sink);
    return std::move(marks_);
  }

 private:
  SurveyScope scope(bool whole) const {
    return {.whole = whole,
            .needed_nodes = context_.needed_nodes,
            .tainting = context_.tainting,
            .reserved_nodes = context_.reserved_nodes};
  }

  // Memories and standings are in the order of names, so going by that spares a search for each node.
  void line_up_nodes() {
    std::vector<size_t> firsts;
    for (const PoolView& pool : view_.pools) {
      if (pool.writing) writing_.insert(pool.name());
      firsts.push_back(nodes_.size());
      for (const Node* node : pool.nodes) nodes_.push_back({&pool, node, nullptr, pool.is_going(*node)});
    }
    OrderedLookup known(memories_);
    for (const std::optional<size_t>& pool : view_.pool_of_node) {
      if (!pool) continue;
      PoolNode& each = nodes_[firsts[*pool]++];
      each.memory = known.find(each.node->name);
      if (each.memory == nullptr) each.memory = &memories_[each.node->name];
      by_name_.push_back(&each);
    }
  }

  bool is_leaving(const PoolNode& each) const {
    return !each.going && (each.node->removal || context_.tainting.contains(each.node->name));
  }

  // For a node that is leaving. A drain lasts until the machine is terminated.
  bool is_drain(const Node& node) const {
    if (node.removal) return node.removal->phase != RemovalPhase::Terminating && !node.removal->pods.empty();
    const PodSet& pods = world_.cluster.load_on(node.name).pods;
    return std::ranges::any_of(pods, [this](const Pod* pod) { return pod->needs_drain(world_.wall); });
  }

  // At once for a pool that has just become known, or a node whose removal was just called off; soon for a node that
  // has finished starting, since in a large scale-out some node does so every second.
  bool lacks_findings(Duration since_scan) const {
    return std::ranges::any_of(nodes_, [since_scan](const PoolNode& each) {
      const std::optional<Reason>& finding = each.memory->finding;
      if (each.pool->is_over_pin() && since_scan >= kScanForNewNodes) return true;
      if (each.going || (finding && finding->code != Code::NotReady) || each.pool->is_starting(*each.node))
        return false;
      return each.memory->removal_seen_for == 0s || since_scan >= kScanForNewNodes;
    });
  }

  // A drain that failed would mostly fail again, and each try costs evictions.
  Reason timer_of(const PoolNode& each) const {
    const PoolOverrides& own = each.pool->own();
    const bool ready = in_service(*each.node, settings_);
    const Duration usual = ready ? own.unneeded_duration.value_or(settings_.unneeded_duration)
                                 : own.scale_down_unready_time.value_or(settings_.scale_down_unready_time);
    const Duration doubled = usual * (int64_t{1} << std::min<int64_t>(each.memory->failed_drains, 16));
    return {.code = ready ? Code::NotUnneededLongEnough : Code::NotUnreadyLongEnough,
            .detail = each.memory->finding->code == Code::Empty ? "empty" : each.memory->finding->detail,
            .span = std::max(usual, std::min(doubled, kLongestWaitAfterFailures)) - each.memory->unneeded_for};
  }

  // For an unneeded node.
  std::optional<Reason> reason_to_wait(const PoolNode& each) const {
    if (auto stay = stay_of(world_, *each.pool, *each.node)) return stay;
    if (context_.unplanned) return context_.unplanned;
    if (each.pool->is_over_pin() && each.memory->failed_drains == 0) return std::nullopt;
    Reason timer = timer_of(each);
    std::optional<Reason> cooldown = cooldowns_.before_removal(*each.pool);
    if (cooldown && cooldown->span >= timer.span) return cooldown;
    return timer.span > 0s ? std::optional(std::move(timer)) : std::nullopt;
  }

  bool may_begin_drain(const PoolNode& each) {
    std::string shortfall = unpaid_debt_.empty() ? shortfalls_.among(controllers_on(world_, *each.node)) : unpaid_debt_;
    if (shortfall.empty()) return true;
    stalled_[&each] = std::move(shortfall);
    return false;
  }

  // The pods of an undone drain that never came back suggest that the next drain's would not either.
  void check_debts(const Node& node, NodeMemory& memory) {
    if (node.removal || memory.debtors.empty()) return;
    std::string debt =
        world_.now - memory.last_eviction < kLongestWaitForDebtors ? shortfalls_.among(memory.debtors) : "";
    if (debt.empty() && !view_.syncing) memory.debtors.clear();
    if (unpaid_debt_.empty()) unpaid_debt_ = std::move(debt);
  }

  // Observed pools have turns of their own, since theirs never end.
  std::vector<const PoolNode*> next_to_go() {
    struct Turns {
      int64_t removals = 0;
      int64_t drains = 0;
    };
    std::map<Mode, Turns> taken;
    std::vector<const PoolNode*> due;
    for (const PoolNode& each : nodes_) {
      if (is_leaving(each)) {
        ++taken[each.pool->mode].removals;
        taken[each.pool->mode].drains += is_drain(*each.node) ? 1 : 0;
      } else if (!each.going && each.memory->unneeded() && !context_.held_nodes.contains(each.node->name) &&
                 !reason_to_wait(each)) {
        due.push_back(&each);
      }
    }
    std::ranges::stable_sort(due, {}, [](const PoolNode* each) {
      return std::tuple(each->memory->finding->code != Code::Empty, -each->memory->unneeded_for);
    });
    std::vector<const PoolNode*> chosen;
    for (const PoolNode* each : due) {
      Turns& turns = taken[each->pool->mode];
      const bool drains = each->memory->finding->code != Code::Empty;
      if (turns.removals >= settings_.max_scale_down_parallelism ||
          (drains && turns.drains >= settings_.max_drain_parallelism))
        continue;
      if (drains && !may_begin_drain(*each)) continue;
      ++turns.removals;
      turns.drains += drains ? 1 : 0;
      chosen.push_back(each);
    }
    return chosen;
  }

  Verdict judge(const PoolNode& each, bool chosen) {
    const PoolView& pool = *each.pool;
    const NodeMemory& memory = *each.memory;
    Verdict verdict{.subject = {SubjectKind::Node, {"", each.node->name}}, .from = pool.target, .to = pool.target};
    if (each.going) {
      verdict.reason = {Code::CurrentlyBeingDeleted, "its machine is terminating"};
    } else if (each.node->removal) {
      const DrainContext context{objection_to_removal(each), !context_.held_nodes.contains(each.node->name),
                                 writing_.contains(pool.name())};
      continue_removal(world_, pool, *each.node, context, *each.memory, verdict);
      if (context.may_act && verdict.to != verdict.from) writing_.insert(pool.name());
    } else if (chosen) {
      verdict.reason = *memory.finding;
      verdict.reason.span = memory.unneeded_for;
      if (pool.is_over_pin()) verdict.reason = {Code::OverPin, "", pool.max};
      verdict.operation = taint_of(each);
    } else if (memory.unneeded()) {
      verdict.reason = reason_to_wait(each).value_or(Reason{Code::AwaitingTurn, stalled_[&each]});
    } else if (memory.finding && memory.finding->code != Code::Draining) {
      verdict.reason = *memory.finding;
    } else {
      verdict.reason = pool.hold.value_or(Reason{memory.finding ? Code::AwaitingTurn : Code::NotReady});
    }
    return verdict;
  }

  std::optional<Reason> objection_to_removal(const PoolNode& each) const {
    const Node& node = *each.node;
    const PoolView& pool = *each.pool;
    std::optional<Reason> stay = stay_of(world_, pool, node);
    const bool terminating = node.removal->phase == RemovalPhase::Terminating;
    if (stay && (terminating || !only_pauses(*stay) || !each.memory->finding)) return stay;
    if (terminating) {
      if (node.scale_down_disabled) return Reason{Code::ScaleDownDisabledAnnotation};
      return std::min(pool.target, pool.arrived) <= pool.min ? std::optional(Reason{Code::NodeGroupMinSizeReached})
                                                             : std::nullopt;
    }
    if (each.memory->finding->code != Code::Draining) return each.memory->finding;
    if (stay || context_.unplanned) return stay ? stay : context_.unplanned;
    return node.removal->phase == RemovalPhase::Tainted && !pool.pinned ? cooldowns_.after_growth(pool) : std::nullopt;
  }

  TaintNode taint_of(const PoolNode& each) const {
    TaintNode taint{
        each.node->name, each.node->uid, world_.wall, each.pool->name(), {}, settings_.cordon_node_before_terminating};
    for (const Pod* pod : world_.cluster.load_on(each.node->name).pods) {
      if (pod->needs_drain(world_.wall)) taint.pods.push_back(pod->uid);
    }
    return taint;
  }

  bool may_mark() const {
    return world_.leading && std::ssize(marks_) < std::max<int64_t>(1, settings_.max_bulk_soft_taint_count);
  }

  void mark(const PoolNode& each, bool marking) {
    const Node& node = *each.node;
    NodeMemory& memory = *each.memory;
    if (node.has_taint(kCandidateTaint) == marking || !may_mark() || each.going || is_leaving(each)) return;
    const bool judged =
        (memory.finding && !each.pool->hold) || (each.pool->hold && each.pool->hold->code == Code::ClusterUnhealthy);
    if (!judged || each.pool->mode != Mode::Active ||
        (memory.last_marked && world_.now - *memory.last_marked < kMarkRetry))
      return;
    const bool wanted =
        memory.unneeded() && settings_.max_bulk_soft_taint_count > 0 && !stay_of(world_, *each.pool, node);
    if (wanted != marking) return;
    memory.last_marked = world_.now;
    marks_.push_back({node.name, node.uid, marking ? std::optional(world_.wall - memory.unneeded_for) : std::nullopt});
  }

  // Nodes that bear our marks, and are in no pool any more.
  void release_strays(const VerdictSink& sink) const {
    if (nodes_.size() == world_.cluster.nodes().size()) return;
    if (settings_.discovering || world_.cluster.lacks({Kind::Node}) ||
        std::ranges::any_of(view_.pools, &PoolView::unknown))
      return;
    for (const auto& [name, node] : world_.cluster.nodes()) {
      if ((!node.removal && !node.unneeded_since) || memories_.contains(name)) continue;
      Verdict verdict{.subject = {SubjectKind::Node, {"", name}}, .reason = {Code::NotAutoscaled}};
      Mode mode = world_.settings.mode;
      if (!node.removal) {
        verdict.operation = MarkCandidate{name, node.uid};
      } else if (node.removal->phase != RemovalPhase::Terminating) {
        verdict.operation = UntaintNode{name, node.uid};
      } else {
        verdict.reason = {Code::CurrentlyBeingDeleted, "its machine has left the pool"};
        const auto pool = std::ranges::find(view_.pools, node.removal->pool, &PoolView::name);
        if (pool != view_.pools.end() && !pool->hold && !node.deleting &&
            pool->own().recycle_node_deletion_enabled.value_or(settings_.recycle_node_deletion_enabled)) {
          verdict.operation = DeleteNode{name, node.uid};
          mode = pool->mode;
        }
      }
      sink(verdict, mode);
    }
  }

  const World& world_;
  const NodeSettings& settings_;
  const ClusterView& view_;
  const ScaleInContext& context_;
  NodeMemories& memories_;
  Cooldowns cooldowns_;
  Shortfalls shortfalls_;
  std::string unpaid_debt_;
  std::map<const PoolNode*, std::string> stalled_;  // Why these, though due, are not drained.
  std::vector<PoolNode> nodes_;                     // By pool.
  std::vector<const PoolNode*> by_name_;
  std::set<std::string> writing_;  // Pools: each has one cloud write at a time.
  std::vector<MarkCandidate> marks_;
};

}  // namespace

ScaleInPlan plan_scale_in(const World& world, const ClusterView& view, const ScaleInContext& context,
                          NodeMemories& memories, std::optional<EngineTime>& last_scan, const VerdictSink& sink) {
  Shrinker shrinker(world, view, context, memories);
  shrinker.survey(last_scan);
  ScaleInPlan plan;
  const VerdictSink keep = [&plan](const Verdict& verdict, Mode mode) { plan.verdicts.emplace_back(verdict, mode); };
  plan.marks = std::move(shrinker).plan(sink ? sink : keep);
  return plan;
}

}  // namespace tidewater
