#include "tools/simulator/pool_checker.h"

#include <algorithm>
#include <cmath>

#include "common/lookup.h"

namespace tidewater::sim {
namespace {

constexpr Duration kPromiseLifetime = 30s;
constexpr Duration kMomentsKept = 3min;  // Longer than from the oldest view to the latest arrival of a write.

// What a node counts for against the cluster's limits. GPUs count under each label value, one of which is their type.
Resources size_of(const Resources& capacity, const Resources& allocatable, const Labels& labels) {
  Resources size = capacity.empty() ? allocatable : capacity;
  size["nodes"] = 1;
  for (const auto& [key, value] : labels) size["gpus of " + value] = size[std::string(kGpu)];
  return size;
}

Resources size_of(const NodeTemplate& shape) { return size_of(shape.capacity, shape.allocatable, shape.labels); }

void add_size(Resources& total, const Resources& size, int64_t times) {
  for (const auto& [name, amount] : size) total[name] += amount * times;
}

bool may_die_with_node(const Pod& pod, WallTime now) {
  const bool abandoned = pod.deleting && now > pod.deletion_due + pod.shape->termination_grace + 30s;
  return pod.shape->owner.kind == "DaemonSet" || pod.shape->daemonset_pod || !pod.static_hash.empty() ||
         pod.finished() || abandoned;
}

}  // namespace

void PoolChecker::observe() {
  std::erase_if(promises_, [this](const auto& entry) { return cluster_.now() > entry.second.time + kPromiseLifetime; });
  follow_slots();
  Moment& moment = recent_.emplace_front(Moment{cluster_.now(), pods_without_node()});
  for (const auto& [id, slots] : slots_) {
    if (!slots.empty()) moment.failed_slots[id] = failed_slots(id);
  }
  while (recent_.back().time < cluster_.now() - kMomentsKept) recent_.pop_back();
}

void PoolChecker::foresee(const std::vector<Action>& actions) {
  for (const Action& action : actions) {
    const auto* scale = std::get_if<ScaleWorkload>(&action.operation);
    if (!scale) continue;
    promises_[scale->target.key] = {cluster_.now(), scale->change.to};
    recent_.push_front({cluster_.now(), pods_without_node()});
  }
}

void PoolChecker::judge(const Write& write, const Origin& origin) {
  origin_ = origin;
  if (write.call == Call::Grow) judge_grow(write);
  if (write.call == Call::Shrink) judge_shrink(write);
  if (write.call == Call::Remove) judge_remove(write);
  if (write.call == Call::Evict) judge_eviction(write);
  if (write.call == Call::PutRemoval || write.call == Call::PutCandidacy) judge_mark(write);
  if (write.call == Call::DeleteNode) judge_node_deletion(write);
}

void PoolChecker::follow_slots() {
  for (const auto& [id, group] : cluster_.groups()) {
    const int64_t serving = std::ranges::count_if(group.machines, [this](const auto& entry) {
      return !entry.second.gone_at && entry.second.complete_at <= cluster_.now();
    });
    const size_t awaited = std::max<int64_t>(0, group.target - serving);
    std::deque<WallTime>& slots = slots_[id];
    // A machine that never joins keeps its slot while later ones are filled.
    const auto stuck = std::ranges::count_if(group.machines, [](const auto& entry) {
      return !entry.second.gone_at && entry.second.complete_at == WallTime::max();
    });
    while (slots.size() > awaited) slots.erase(slots.begin() + std::min(stuck, std::ssize(slots) - 1));
    const WallTime* ordered = lookup(ordered_at_, id);
    slots.resize(awaited, ordered ? *ordered : cluster_.now());
  }
  ordered_at_.clear();
}

int64_t PoolChecker::pods_without_node() const {
  const std::vector<std::string>& bypassed = settings_.nodes.bypassed_scheduler_names;
  int64_t pods = std::ranges::count_if(cluster_.api().all<Pod>(Kind::Pod), [&](const Pod* pod) {
    return pod->node.empty() && (pod->unschedulable || std::ranges::count(bypassed, pod->shape->scheduler) > 0);
  });
  for (const auto& [key, promise] : promises_) {
    const App* app = lookup(cluster_.apps(), key);
    if (!app) continue;
    pods += std::clamp<int64_t>(promise.replicas - std::ssize(app->pods), 0, cluster_.quota_room(key.ns, *app->shape));
  }
  return pods;
}

// Those that may be ordered again, because they are overdue or the cloud has said that it cannot fill them.
int64_t PoolChecker::failed_slots(const std::string& id) const {
  const PoolSettings* pool = pool_of(id);
  if (!pool) return 0;
  const MachineGroup& group = cluster_.groups().at(id);
  const WallTime ordered_by = cluster_.now() - provision_time(*pool) + kStaleness;
  const int64_t overdue = std::ranges::count_if(
      slots_.at(id), [&](WallTime since) { return since - chronicle_.clock_error(since) <= ordered_by; });
  return std::max(overdue, group.launch_failure ? group.target - group.live_machines() : 0);
}

int64_t PoolChecker::failed_slots_since_poll(const std::string& id) const {
  int64_t most = failed_slots(id);
  for (const Moment& moment : recent_) {
    const int64_t* failed = lookup(moment.failed_slots, id);
    if (failed != nullptr && moment.time >= origin_.polled) most = std::max(most, *failed);
  }
  return most;
}

Resources PoolChecker::cluster_size(bool with_orders) const {
  Resources total;
  for (const auto& [id, group] : cluster_.groups()) {
    add_size(total, size_of(group.shape),
             with_orders ? group.target - failed_slots_since_poll(id) : group.live_machines());
  }
  for (const Node* node : cluster_.api().all<Node>(Kind::Node)) {
    if (node->provider_id.empty()) add_size(total, size_of(node->capacity, node->allocatable, node->labels), 1);
  }
  return total;
}

std::map<std::string, Bounds> PoolChecker::cluster_limits() const {
  const NodeSettings& nodes = settings_.nodes;
  std::map<std::string, Bounds> limits{{"cpu", {nodes.cores_total.min * 1000, nodes.cores_total.max * 1000}},
                                       {"memory", {nodes.memory_total.min << 30, nodes.memory_total.max << 30}}};
  if (nodes.max_nodes_total > 0) limits["nodes"] = {0, nodes.max_nodes_total};
  for (const auto& [type, bounds] : nodes.gpu_total) limits["gpus of " + type] = bounds;
  return limits;
}

// What holds for every step by which a pool grows or shrinks.
void PoolChecker::judge_scaling(const std::string& id, bool growth, const std::string& node) {
  const PoolSettings* pool = pool_of(id);
  if (!pool) return;
  const ObjectRef state = state_of(*pool);
  violations_.require(!chronicle_.stood(Fact::Rival, state, origin_.seen(Kind::Pod), origin_.decided), 2,
                      "a pool that a cluster-autoscaler drives was scaled");
  violations_.require(origin_.had({Kind::Pod, Kind::Node, Kind::NodePoolState, Kind::PodDisruptionBudget}), 3,
                      "a pool was scaled without a current list");
  const bool frozen = chronicle_.was_frozen(everything(), growth, origin_) ||
                      chronicle_.was_frozen(state, growth, origin_) ||
                      chronicle_.was_frozen(node_ref(node), growth, origin_);
  violations_.require(!frozen, 4, "a pool was scaled during a freeze");
}

bool PoolChecker::follows_pin(const PoolSettings& pool, int64_t target) const {
  return std::ranges::any_of(chronicle_.pins(state_of(pool), origin_),
                             [&](int64_t pin) { return target <= std::max(pin, pool.min); });
}

void PoolChecker::judge_grow(const Write& write) {
  judge_scaling(write.object.name, true);
  const MachineGroup& group = cluster_.groups().at(write.object.name);
  const PoolSettings& pool = active_pool(write.object.name);
  const int64_t added = write.number - group.target;
  violations_.require(write.number <= pool.max, 4, "a pool grew past its maximum");
  violations_.require(added > 0, 6, "an order was sent twice, or lowered a pool's target");

  follow_slots();
  Resources total = cluster_size(true);
  Resources node = size_of(group.shape);
  for (const auto& [name, bounds] : cluster_limits()) {
    violations_.require(node[name] == 0 || total[name] + added * node[name] <= bounds.max, 4,
                        "the cluster grew past a limit");
  }

  ordered_at_[write.object.name] = origin_.decided;
  if (settings_.nodes.enforce_node_group_min_size && write.number <= pool.min) return;
  if (follows_pin(pool, write.number)) return;
  int64_t on_order = added;
  for (const auto& [id, slots] : slots_) on_order += std::ssize(slots) - failed_slots_since_poll(id);
  int64_t pods = pods_without_node();
  const WallTime oldest = std::min(origin_.seen(Kind::Pod), origin_.decided - kStaleness + kTickPeriod);
  for (const Moment& moment : recent_) {
    if (moment.time >= oldest) pods = std::max(pods, moment.pods_without_node);
  }
  violations_.require(on_order <= pods + most_foreseen_pods() + most_nodes_for_headroom(added), 6,
                      "more nodes are on order than there are pods without one");
}

int64_t PoolChecker::most_foreseen_pods() const {
  int64_t pods = 0;
  for (const Scaler* scaler : cluster_.api().all<Scaler>(Kind::WorkloadScaler)) {
    const auto* target = scaler->spec.forecast ? cluster_.api().find<Workload>(target_of(*scaler)) : nullptr;
    if (target) pods += std::max<int64_t>(0, scaler->spec.max_replicas - target->replicas);
  }
  return pods;
}

// As if no node had any room.
int64_t PoolChecker::most_nodes_for_headroom(int64_t added) const {
  Resources daemons;
  for (const Controller* set : cluster_.api().all<Controller>(Kind::DaemonSet)) {
    if (!set->pod_template) continue;
    for (const auto& [name, amount] : (*set->pod_template)->requests) daemons[name] += amount;
  }
  int64_t total = 0;
  for (const PoolSettings& pool : settings_.nodes.pools) {
    if (!pool.headroom) continue;
    const MachineGroup& group = cluster_.groups().at(pool.ref.id);
    auto nodes = static_cast<int64_t>(std::ceil(pool.headroom->share * static_cast<double>(group.target + added)));
    Resources offered = pool.node_template.value_or(group.shape).allocatable;
    for (const auto& [name, amount] : pool.headroom->resources) {
      const int64_t room = offered[name] - daemons[name];
      if (room > 0) nodes = std::max(nodes, (amount + room - 1) / room);
    }
    total += nodes;
  }
  return total;
}

void PoolChecker::judge_shrink(const Write& write) {
  const MachineGroup& group = cluster_.groups().at(write.object.name);
  violations_.require(write.number >= active_pool(write.object.name).min, 4, "a pool shrank below its minimum");
  violations_.require(write.number < group.target, 6, "slots were given up twice");
  // A cloud has no precondition with which to spare a machine that it launched after our reading.
  const int64_t machines = std::ranges::count_if(group.machines, [this](const auto& entry) {
    return !entry.second.gone_at && entry.second.launched_at <= origin_.begun;
  });
  violations_.require(write.number >= machines, 5, "a lowered target cost a live machine");
  judge_scaling(write.object.name, false);
}

void PoolChecker::judge_remove(const Write& write) {
  const MachineGroup& group = cluster_.groups().at(write.object.name);
  const PoolSettings& pool = active_pool(write.object.name);
  const Machine& machine = group.machines.at(write.instance);
  const bool forced = !machine.registered && settings_.nodes.force_delete_unregistered_nodes;
  violations_.require(forced || group.target > pool.min, 4, "a pool shrank below its minimum");
  violations_.require(terminated_nodes_.emplace(machine.node, write.object.name).second, 6,
                      "a machine was terminated twice");
  judge_scaling(write.object.name, false, machine.node);
  if (!machine.registered || machine.ready_at - kTickPeriod > origin_.begun) {
    judge_discard(pool, machine);
    return;
  }

  const Node* node = cluster_.api().find<Node>(node_ref(machine.node));
  violations_.require(node != nullptr && node->has_removal_taint(), 5,
                      "a machine was terminated while pods could still land on it");
  const WallTime latest_clock = cluster_.now() + chronicle_.clock_error(origin_.decided);
  for (const Pod* pod : cluster_.api().all<Pod>(Kind::Pod)) {
    violations_.require(pod->node != machine.node || may_die_with_node(*pod, latest_clock), 5,
                        "a machine was terminated under a pod");
  }
  Resources total = cluster_size(false);
  Resources lost = size_of(group.shape);
  for (const auto& [name, bounds] : cluster_limits()) {
    violations_.require(lost[name] == 0 || total[name] - lost[name] >= bounds.min, 4,
                        "the cluster shrank below a limit");
  }
}

void PoolChecker::judge_discard(const PoolSettings& pool, const Machine& machine) {
  const Duration age = cluster_.now() - machine.launched_at + chronicle_.clock_error(machine.launched_at);
  violations_.require(age >= provision_time(pool) - kStaleness, 5,
                      "a machine was discarded while it could still register");
}

void PoolChecker::judge_eviction(const Write& write) {
  const Pod& pod = *cluster_.api().find<Pod>(pod_ref(write.object));
  // An eviction can name its pod as a precondition, but not its node's taint.
  violations_.require(chronicle_.held_since(Fact::Tainted, node_ref(pod.node), origin_.begun), 5,
                      "a pod was evicted from a node that is not tainted");
  active_pool(cluster_.group_of(pod.node));
  judge_scaling(cluster_.group_of(pod.node), false, pod.node);
  const bool unowned = pod.shape->owner.kind.empty() && !pod.shape->daemonset_pod;
  const bool expendable = pod.shape->priority < settings_.nodes.expendable_pods_priority_cutoff;
  const bool movable = pod.shape->is_daemon() || expendable || pod.shape->safe_to_evict.value_or(!unowned);
  violations_.require(pod.static_hash.empty() && movable, 5, "a pod was evicted that must stay");
  if (pod.ready == Truth::True && !pod.deleting) judge_budgets(pod);
}

// By the pods themselves, and not by the budget's status.
void PoolChecker::judge_budgets(const Pod& pod) {
  for (const auto& [key, rule] : cluster_.budgets()) {
    if (key.ns != pod.key.ns || !matches(rule.selector, pod.shape->labels)) continue;
    const int64_t others = std::ranges::count_if(cluster_.api().all<Pod>(Kind::Pod), [&](const Pod* other) {
      return other != &pod && other->key.ns == pod.key.ns && other->ready == Truth::True && !other->deleting &&
             matches(rule.selector, other->shape->labels);
    });
    violations_.require(others >= rule.min_available, 5, "an eviction broke a disruption budget");
  }
}

void PoolChecker::judge_mark(const Write& write) {
  const std::string id = cluster_.group_of(write.object.name);
  const Node& node = *cluster_.api().find<Node>(node_ref(write.object.name));
  const bool clears = write.call == Call::PutRemoval ? !write.removal : node.unneeded_since.has_value();
  if (!clears || pool_of(id) != nullptr) active_pool(id);  // Our marks may come off a node that has left every pool.
  if (write.removal && !node.removal) judge_scaling(id, false, node.name);
  violations_.require(write.call != Call::PutRemoval || write.removal || !terminated_nodes_.contains(node.name), 6,
                      "a terminated node was untainted");
}

void PoolChecker::judge_node_deletion(const Write& write) {
  const std::string* id = lookup(terminated_nodes_, write.object.name);
  violations_.require(id != nullptr && cluster_.group_of(write.object.name).empty(), 5,
                      "a Node was deleted whose machine we had not seen off");
  if (id) active_pool(*id);
}

const PoolSettings* PoolChecker::pool_of(const std::string& id) const {
  const std::vector<PoolSettings>& pools = settings_.nodes.pools;
  const auto found = std::ranges::find_if(pools, [&](const PoolSettings& pool) { return pool.ref.id == id; });
  return found == pools.end() ? nullptr : &*found;
}

const PoolSettings& PoolChecker::active_pool(const std::string& id) {
  static const PoolSettings kNone;
  const PoolSettings* pool = pool_of(id);
  violations_.require(pool != nullptr, 1, "a machine of no pool was changed");
  if (!pool) return kNone;
  violations_.require(!chronicle_.stood(Fact::Observing, state_of(*pool), origin_.decided, origin_.decided), 1,
                      "a pool was changed in observe mode");
  return *pool;
}

Duration PoolChecker::provision_time(const PoolSettings& pool) const {
  return pool.overrides.max_node_provision_time.value_or(settings_.nodes.max_node_provision_time);
}

}  // namespace tidewater::sim
