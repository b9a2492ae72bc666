// The planners' steps on generated clusters, judged by the naive model.
#include <gtest/gtest.h>

#include "common/lookup.h"
#include "coordinator/policy/nodes/scale_out.h"
#include "coordinator/policy/nodes/survey.h"
#include "tests/coordinator/policy/generated_cluster.h"

namespace tidewater::testing {
namespace {

using PlanTotals = std::map<std::string, int64_t>;  // How often something happened, to show that it was tested.

// A generated cluster with pools. `plain` follows a plan, step by step.
class PooledCluster {
 public:
  explicit PooledCluster(uint64_t seed) : generator(seed), plain(generator.cluster()) {
    for (int64_t left = between(1, 3); left > 0; --left) add_pool();
    for (Node& node : plain.nodes) {
      node.provider_id = std::string(kOfflineProvider) + node.name;
      if (chance(0.1)) continue;
      Group& group = group_of(generator.one_of(settings.nodes.pools));
      group.members.push_back({node.name});
      ++group.target;
    }
    for (Pod& pod : plain.pods) pod.deletion_due = kNow;
  }

  int64_t between(int64_t lowest, int64_t highest) { return generator.random().between(lowest, highest); }
  bool chance(double probability) { return generator.random().chance(probability); }
  Group& group_of(const PoolSettings& pool) { return *pools_.at(pool.ref.name).group; }

  int64_t total(const std::string& resource) const {
    int64_t sum = 0;
    for (const Node& node : plain.nodes) sum += node.allocatable.at(resource);
    return sum;
  }

  // Ends the setting up.
  Placement& begin_planning() {
    ClusterChanges changes = plain.changes();
    changes.upserted.insert(changes.upserted.end(), daemon_sets.begin(), daemon_sets.end());
    state_.apply(changes);
    changes.upserted.clear();
    for (const Pod& pod : plain.pods) {
      changes.upserted.emplace_back(Workload{.ref = {Kind::ReplicaSet, {pod.key.ns, pod.shape->owner.name}}});
    }
    state_.apply(changes);
    view = view_cluster(world, {}, pools_);
    clear_the_ground(world, view, placement_.emplace(state_));
    return *placement_;
  }

  // Some pod of that class must be waiting for a node, and fit.
  void follow_placing(ClassId pods, const std::string& node) {
    const PodClass& kind = placement_->layout().classes()[pods];
    const auto waiting = std::ranges::find_if(plain.pods, [&](const Pod& pod) {
      return pod.node.empty() && pod.key.ns == kind.ns && pod.shape == kind.shape;
    });
    ASSERT_TRUE(waiting != plain.pods.end()) << "no pod of " << kind.shape->owner.name << " waits";
    const Pod pod = std::move(*waiting);
    plain.pods.erase(waiting);
    for (const sim::FitRule rule : plain.broken_rules(pod, node)) {
      ADD_FAILURE() << pod.key.name << " on " << node << " breaks " << name_of(rule);
    }
    plain.place(pod, node);
  }

  static constexpr WallTime kNow = WallTime{} + 24h * 20'000;
  ClusterGenerator generator;
  PlainCluster plain;
  Settings settings{.mode = Mode::Active};
  std::vector<Controller> daemon_sets;
  ClusterView view;

 private:
  void add_pool() {
    const std::string name = fmt::format("pool-{}", pools_.size());
    Node like = generator.node(name);
    like.labels.erase(std::string(kHostnameLabel));
    settings.nodes.pools.push_back(
        {{name, "aws", name}, 0, 100, Mode::Active, NodeTemplate{like.allocatable, like.labels, like.taints}, 1.0});
    pools_[name] = {.group = Group{.max = 100}, .awaited = false};
  }

  std::map<std::string, PoolMemory> pools_;
  ClusterState state_;
  std::optional<Placement> placement_;
  std::map<std::string, HeardUsage> no_usage_;
  std::map<MetricQuery, HeardMetric> no_metrics_;
  std::map<ObjectKey, PodMetrics> no_pod_metrics_;

 public:
  const World world{1s, kNow, settings, state_, no_usage_, no_metrics_, no_pod_metrics_};
};

class GrowthTrial : PooledCluster {
 public:
  GrowthTrial(uint64_t seed, PlanTotals& totals) : PooledCluster(seed), totals_(totals) {
    for (int64_t kinds = between(1, 8); kinds > 0; --kinds) add_pending_replicas();
    if (chance(0.4)) add_daemon_set();
    settings.nodes.expander = {generator.one_of(all_values<Expander>())};
    settings.nodes.balance_similar_node_groups = chance(0.3);
    set_limits();
  }

  void run() {
    Placement& placement = begin_planning();
    Pacing pacing;
    plan_ = plan_scale_out(world, view, {}, pacing, placement);
    for (const auto& [kind, move] : plan_.steps) {
      const std::string* pool = lookup(plan_.new_nodes, move.node);
      const std::string node = pool ? fmt::format("new-{}", move.node) : placement.layout().node(move.node).name;
      if (kind == Placement::StepKind::AddNode) add_node(*pool, node);
      if (kind != Placement::StepKind::Place) continue;
      follow_placing(move.pods, node);
      ++totals_[pool ? "pods on new nodes" : "pods on old nodes"];
    }
    check_leftovers();
    check_orders();
  }

 private:
  void add_pending_replicas() {
    Pod pod = generator.pod();
    for (int64_t left = pod.shape->claims.empty() ? between(1, 10) : between(1, 2); left > 0; --left) {
      pod.key.name = pod.uid = fmt::format("pending-{}", plain.pods.size());
      plain.pods.push_back(pod);
    }
  }

  void add_daemon_set() {
    PodShape daemon = *generator.pod().shape;
    daemon.owner = {"DaemonSet", "agent"};
    daemon.claims.clear();
    daemon_sets.push_back({.ref = {Kind::DaemonSet, {"shop", "agent"}}, .pod_template = daemon});
  }

  void set_limits() {
    NodeSettings& limits = settings.nodes;
    for (PoolSettings& pool : limits.pools) {
      Group& group = group_of(pool);
      upcoming_[pool.ref.name] = chance(0.25) ? between(1, 2) : 0;
      group.target += upcoming_[pool.ref.name];
      if (chance(0.25)) pool.max = group.target + between(0, 3);
      if (chance(0.15)) group.max = group.target + between(0, 3);
      expect_nodes(pool, upcoming_[pool.ref.name]);
    }
    promised_["nodes"] += std::ssize(plain.nodes);
    promised_["cpu"] += total("cpu");
    promised_["memory"] += total("memory");
    if (chance(0.15)) limits.max_nodes_per_scaleup = between(1, 4);
    if (chance(0.15)) limits.max_nodes_total = promised_["nodes"] + between(-1, 4);
    if (chance(0.15)) limits.cores_total.max = promised_["cpu"] / 1000 + between(-1, 15);
    if (chance(0.15)) limits.memory_total.max = (promised_["memory"] >> 30) + between(-1, 20);
  }

  void expect_nodes(const PoolSettings& pool, int64_t count) {
    promised_["nodes"] += count;
    for (const auto& [name, amount] : pool.node_template->allocatable) promised_[name] += amount * count;
  }

  void add_node(const std::string& pool, const std::string& name) {
    const auto is_it = [&pool](const PoolSettings& each) { return each.ref.name == pool; };
    const NodeTemplate& like = *std::ranges::find_if(settings.nodes.pools, is_it)->node_template;
    plain.add_node({.labels = like.labels, .taints = like.taints, .allocatable = like.allocatable}, name);
    ++used_[pool];
    const auto keeps_daemons_off = [](sim::FitRule rule) {
      return rule == sim::FitRule::Taint || rule == sim::FitRule::NodeSelector || rule == sim::FitRule::NodeAffinity;
    };
    for (const Controller& set : daemon_sets) {
      const Pod daemon{.key = set.ref.key, .shape = *set.pod_template};
      if (std::ranges::none_of(plain.broken_rules(daemon, name), keeps_daemons_off)) plain.place(daemon, name);
    }
  }

  // Each pod that has no place is reported.
  void check_leftovers() {
    const int64_t waiting = std::ranges::count(plain.pods, std::string(), &Pod::node);
    const auto code = [](const Verdict& verdict) { return verdict.reason.code; };
    EXPECT_EQ(std::ranges::count(plan_.unplaced, Code::FitsNoPool, code), waiting);
    totals_["pods left"] += waiting;
    const sim::Scenery scenery = plain.scenery();
    for (const Pod& pod : plain.pods) {
      if (!pod.node.empty()) continue;
      for (const Node* node : sim::feasible_nodes(scenery, pod)) {
        EXPECT_TRUE(node->cordoned || node->name.starts_with("new"))
            << pod.key.name << " is left, but fits " << node->name;
      }
    }
  }

  void check_limit(const std::string& name, int64_t amount, int64_t most, int64_t near) {
    EXPECT_LE(amount, most) << name;
    if (amount + near > most) ++totals_["reached " + name];
  }

  void check_orders() {
    const NodeSettings& limits = settings.nodes;
    int64_t all_ordered = 0;
    for (const PoolSettings& pool : limits.pools) {
      const std::string& name = pool.ref.name;
      const Verdict* order = lookup(plan_.orders, name);
      const int64_t ordered = order ? order->to - group_of(pool).target : 0;
      EXPECT_GE(used_[name], ordered) << name << " gets a node that the plan does not use";
      EXPECT_LE(used_[name], upcoming_[name] + ordered) << name << " does not get a node that the plan uses";
      if (order) check_limit("a pool's max", order->to, std::min(pool.max, group_of(pool).max), 1);
      expect_nodes(pool, ordered);
      all_ordered += ordered;
    }
    if (plan_.orders.size() > 1) ++totals_["orders to several pools"];
    if (all_ordered == 0) return;
    check_limit("max_nodes_per_scaleup", all_ordered, limits.max_nodes_per_scaleup, 1);
    if (limits.max_nodes_total > 0) check_limit("max_nodes_total", promised_["nodes"], limits.max_nodes_total, 1);
    check_limit("cores_total", promised_["cpu"], limits.cores_total.max * 1000, 2000);
    check_limit("memory_total", promised_["memory"], limits.memory_total.max << 30, int64_t{4} << 30);
  }

  PlanTotals& totals_;
  ScaleOutPlan plan_;
  std::map<std::string, int64_t> upcoming_;  // This and the next count nodes by pool.
  std::map<std::string, int64_t> used_;
  Resources promised_;  // With "nodes": what is there, on its way or ordered.
};

class SurveyTrial : PooledCluster {
 public:
  SurveyTrial(uint64_t seed, PlanTotals& totals) : PooledCluster(seed), totals_(totals) {
    settings.nodes.utilization_threshold = settings.nodes.gpu_utilization_threshold = chance(0.5) ? 0.5 : 1;
    for (PoolSettings& pool : settings.nodes.pools) pool.min = chance(0.3) ? between(0, group_of(pool).target) : 0;
    if (chance(0.15)) settings.nodes.cores_total.min = between(0, total("cpu") / 1000);
  }

  void run(const SurveyScope& scope = {}) {
    Placement& placement = begin_planning();
    NodeMemories memories;
    survey_nodes(world, view, scope, placement, memories);
    for (const auto& [kind, move] : placement.steps()) {
      const std::string& node = placement.layout().node(move.node).name;
      if (kind == Placement::StepKind::WithdrawNode) drain(node);
      if (kind != Placement::StepKind::Place) continue;
      follow_placing(move.pods, node);
      ++totals_["pods moved"];
    }
    expect_no_pod_waits();
    for (const auto& [name, memory] : memories) {
      EXPECT_EQ(memory.unneeded(), drained_.contains(name)) << name;
      if (memory.finding) ++totals_[std::string(name_of(memory.finding->code))];
    }
    if (drained_.size() > 1) ++totals_["several nodes"];
    EXPECT_GE(total("cpu"), settings.nodes.cores_total.min * 1000);
    for (const PoolSettings& pool : settings.nodes.pools) {
      const auto stays = [this](const Member& member) { return !drained_.contains(member.instance); };
      EXPECT_GE(std::ranges::count_if(group_of(pool).members, stays), pool.min) << pool.ref.name;
    }
  }

  // Those that no search has examined, after as many searches as there are nodes.
  std::set<std::string> never_reached(const SurveyScope& scope) {
    NodeMemories memories;
    std::set<std::string> missed;
    for (size_t search = 0; search == 0 || search < memories.size(); ++search) {
      Placement& placement = begin_planning();
      survey_nodes(world, view, scope, placement, memories);
      for (const auto& [name, memory] : memories) {
        if (search == 0) missed.insert(name);
        if (memory.surveys_missed == 0) missed.erase(name);
      }
    }
    return missed;
  }

 private:
  void drain(const std::string& node) {
    expect_no_pod_waits();
    for (Pod& pod : plain.pods) {
      if (pod.node == node && !pod.finished()) pod.node.clear();
    }
    plain.remove_node(node);
    drained_.insert(node);
  }

  void expect_no_pod_waits() const {
    for (const Pod& pod : plain.pods) EXPECT_NE(pod.node, "") << pod.key.name << " has no place";
  }

  PlanTotals& totals_;
  std::set<std::string> drained_;
};

TEST(ScaleOutPlans, AreValidStepByStepAndKeepTheLimits) {
  PlanTotals totals;
  for (uint64_t seed = 1; seed <= 500; ++seed) {
    GrowthTrial(seed, totals).run();
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
  }
  for (const char* pods : {"pods on new nodes", "pods on old nodes", "pods left"})
    EXPECT_GE(totals[pods], 1000) << pods;
  for (const char* event : {"orders to several pools", "reached a pool's max", "reached max_nodes_per_scaleup",
                            "reached max_nodes_total", "reached cores_total", "reached memory_total"}) {
    EXPECT_GE(totals[event], 5) << event;
  }
}

TEST(UnneededNodes, CanAllGoTogether) {
  PlanTotals totals;
  for (uint64_t seed = 1; seed <= 1000; ++seed) {
    SurveyTrial(seed, totals).run();
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
  }
  for (const char* event : {"pods moved", "several nodes", "Empty", "Underutilized", "NoPlaceToMovePods",
                            "NodeGroupMinSizeReached", "MinimalResourceLimitExceeded"}) {
    EXPECT_GE(totals[event], 50) << event;
  }
}

TEST(UnneededNodes, CanAllGoTogetherWhenTheSearchIsCutShortAndTheEmptyOnesAreStillFound) {
  PlanTotals whole;
  PlanTotals cut;
  for (uint64_t seed = 1; seed <= 200; ++seed) {
    SurveyTrial(seed, whole).run();
    SurveyTrial(seed, cut).run({.most_steps = 1});
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
  }
  EXPECT_EQ(whole["NotExamined"], 0);
  EXPECT_GE(cut["NotExamined"], 20);
  EXPECT_GE(cut["Underutilized"], 20);
  EXPECT_EQ(cut["Empty"], whole["Empty"]);
}

TEST(UnneededNodes, NeverKeepTheSearchFromTheOthers) {
  PlanTotals totals;
  for (uint64_t seed = 1; seed <= 200; ++seed)
    EXPECT_EQ(SurveyTrial(seed, totals).never_reached({.most_steps = 1}), std::set<std::string>{}) << "seed " << seed;
}

}  // namespace
}  // namespace tidewater::testing
