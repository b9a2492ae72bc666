#include "coordinator/policy/nodes/pool_view.h"

#include <unordered_map>
#include <unordered_set>

#include "common/lookup.h"
#include "coordinator/policy/nodes/node_state.h"
#include "coordinator/policy/nodes/provisioning.h"
#include "coordinator/policy/nodes/rivals.h"
#include "coordinator/policy/nodes/specimen.h"

namespace tidewater {
namespace {

std::optional<Reason> hold_of(const World& world, const ClusterView& view, const PoolView& pool) {
  const PoolMemory& memory = *pool.memory;
  if (view.syncing) return view.syncing;
  if (!memory.error.empty()) return Reason{.code = Code::PoolUnreadable, .detail = memory.error};
  if (world.now - memory.read_at > 2 * world.settings.nodes.scan_interval + 60s) {
    return Reason{.code = Code::PoolUnreadable, .detail = "the cloud has not answered for too long"};
  }
  if (pool.unknown()) return Reason{.code = Code::Syncing, .detail = "the pool's machines"};
  if (!memory.group->refusal.empty()) return Reason{.code = Code::PoolRefused, .detail = memory.group->refusal};
  if (auto rival = rival_of(world.cluster, pool); rival && pool.mode == Mode::Active) return rival;
  return view.brake;
}

bool is_young(const World& world, const NodeCensus::Entry& node) {
  return world.wall - node.created < world.settings.nodes.max_node_startup_time;
}

void count_node(const World& world, const NodeCensus::Entry& entry, bool going, NodeCounts& counts) {
  ++counts.registered;
  if (going) {
    ++counts.being_deleted;
  } else if (entry.in_service) {
    ++counts.ready;
  } else if (is_young(world, entry)) {
    ++counts.not_started;
  } else {
    ++counts.unready;
    if (entry.node->ready == Truth::True && awaits_gpus(*entry.node)) ++counts.resource_unready;
  }
}

bool too_many_unready(const NodeSettings& settings, int64_t unready, int64_t nodes) {
  return unready > settings.ok_total_unready_count &&
         static_cast<double>(unready) * 100 > settings.max_total_unready_percentage * static_cast<double>(nodes);
}

bool has_gpus(const Node* node) { return !gpu_resource(node->allocatable).empty(); }

// `young` is by name.
void find_starting_nodes(const std::vector<const NodeCensus::Entry*>& young, PoolView& pool) {
  if (young.empty()) return;
  const auto& promised =
      pool.settings->node_template ? pool.settings->node_template : pool.memory->group->node_template;
  const bool promises_gpus =
      promised ? !gpu_resource(promised->allocatable).empty() : std::ranges::any_of(pool.nodes, has_gpus);
  for (const NodeCensus::Entry* each : young) {
    if (!each->in_service || (promises_gpus && !has_gpus(each->node))) pool.starting.push_back(each->node);
  }
}

// Each place comes with whether its machine is going.
void take_nodes(const World& world, const NodeCensus& census, std::vector<std::pair<size_t, bool>> places,
                PoolView& pool) {
  std::ranges::sort(places, {}, [](const auto& each) { return std::pair(each.first, !each.second); });
  const auto repeats = std::ranges::unique(places, {}, &std::pair<size_t, bool>::first);  // A cloud may list one twice.
  places.erase(repeats.begin(), repeats.end());
  std::vector<const NodeCensus::Entry*> young;
  pool.nodes.reserve(places.size());
  for (const auto& [place, going] : places) {
    const NodeCensus::Entry& entry = census.entries()[place];
    pool.nodes.push_back(entry.node);
    pool.places.push_back(place);
    count_node(world, entry, going, pool.counts);
    if (going) pool.going.push_back(entry.node);
    if (!going && is_young(world, entry)) young.push_back(&entry);
  }
  find_starting_nodes(young, pool);
}

void gather_nodes(const World& world, NodeCensus& census, PoolView& pool, PoolMemory& memory) {
  std::vector<std::pair<size_t, bool>> places;
  auto next = census.nodes_of(pool.name(), *memory.group).begin();
  for (const Member& member : memory.group->members) {
    const bool going = member.state == MemberState::Deleting;
    const std::vector<size_t>* nodes = *next++;
    if (!nodes) {
      if (!going && pool.counts.unregistered++ == 0) pool.unregistered = &member;
      const bool never_ran = member.state == MemberState::Creating || memory.newcomers.contains(member.instance);
      if (!going && never_ran && !member.error.empty() && pool.failed == nullptr) pool.failed = &member;
      continue;
    }
    memory.newcomers.erase(member.instance);
    for (const size_t place : *nodes) {
      places.emplace_back(place, going);
      if (!member.protection.empty()) pool.protections[census.entries()[place].node->name] = member.protection;
    }
  }
  take_nodes(world, census, std::move(places), pool);
  pool.arrived = std::ssize(pool.nodes) - std::ssize(pool.starting) - std::ssize(pool.going);
}

void judge_health(const World& world, PoolView& pool) {
  const NodeCounts& counts = pool.counts;
  const int64_t missing = pool.target - counts.long_unregistered - pool.upcoming - counts.ready;
  if (!too_many_unready(world.settings.nodes, missing, counts.registered - counts.being_deleted)) return;
  pool.unhealthy = Reason{Code::PoolUnhealthy, fmt::format("{} of {}", missing, pool.target)};
}

PoolView view_pool(const World& world, const PoolSettings& settings, const Intent* in_flight, PoolMemory& memory,
                   NodeCensus& census) {
  PoolView pool{.settings = &settings,
                .memory = &memory,
                .state = world.cluster.pool_state(settings.ref.name),
                .mode = world.settings.limit(settings.mode),
                .min = settings.min,
                .max = settings.max};
  const std::optional<Intent>& open = pool.state.intent;
  const std::string attempt = open ? open->token + format_rfc3339(open->time, 3) : "";  // A token may be repeated.
  if (open && attempt != memory.intent_token) {
    memory.intent_token = attempt;
    memory.intent_seen = world.now;
  }
  const Intent* unsettled = pool.state.intent ? &*pool.state.intent : in_flight;
  const Intent* order = unsettled != nullptr && unsettled->kind == IntentKind::Grow ? unsettled : nullptr;
  pool.writing = unsettled != nullptr;
  if (order) pool.ordering = order->time;
  if (!memory.group) return pool;

  const Group& group = *memory.group;
  pool.min = std::max(pool.min, group.min);
  pool.max = std::min(pool.max, group.max);
  pool.target = group.target;
  pool.pinned = pool.state.pin && pool.state.pin->holds(world.wall) && pool.min <= pool.max;
  if (pool.pinned) pool.min = pool.max = std::clamp(pool.state.pin->replicas, pool.min, pool.max);
  if (world.cluster.lacks({Kind::Node})) return pool;
  gather_nodes(world, census, pool, memory);
  count_upcoming(world, order, pool, memory);
  judge_health(world, pool);
  follow_specimen(world, pool, memory);
  return pool;
}

// As when a Cluster API pool is also configured by the cloud's group behind it. Each would undo the other's work.
void hold_overlapping_pools(std::vector<PoolView>& pools) {
  std::unordered_map<const Node*, PoolView*> owners;
  const auto hold = [](PoolView& pool, const PoolView& other, const Node& node) {
    if (pool.hold) return;
    pool.hold = {Code::PoolRefused,
                 fmt::format("node {} is also in pool {}; keep only one of the two", node.name, other.name())};
  };
  for (PoolView& pool : pools) {
    for (const Node* node : pool.nodes) {
      const auto [owner, is_first] = owners.try_emplace(node, &pool);
      if (is_first) continue;
      hold(pool, *owner->second, *node);
      hold(*owner->second, pool, *node);
    }
    std::erase_if(pool.nodes, [&](const Node* node) { return owners.at(node) != &pool; });  // One verdict a node.
  }
}

// Each to the first pool that has it. Gives whether none is in two.
bool assign_nodes(size_t nodes, ClusterView& view) {
  bool disjoint = true;
  view.pool_of_node.resize(nodes);
  for (size_t pool = 0; pool < view.pools.size(); ++pool) {
    for (const size_t place : view.pools[pool].places) {
      disjoint = disjoint && !view.pool_of_node[place];
      view.pool_of_node[place] = view.pool_of_node[place].value_or(pool);
    }
  }
  return disjoint;
}

void find_strangers(const World& world, std::vector<PoolView>& pools) {
  const auto lacks_nodes = [](const PoolView& pool) { return pool.counts.unregistered > 0 || pool.overdue.slots > 0; };
  if (std::ranges::none_of(pools, lacks_nodes)) return;
  std::unordered_set<const Node*> pooled;
  for (const PoolView& pool : pools) pooled.insert(pool.nodes.begin(), pool.nodes.end());
  std::vector<const Node*> strangers;
  for (const auto& [name, node] : world.cluster.nodes()) {
    if (!pooled.contains(&node)) strangers.push_back(&node);
  }
  for (PoolView& pool : pools) {
    if (lacks_nodes(pool)) pool.strangers = strangers;
  }
}

}  // namespace

ClusterView view_cluster(const World& world, const std::map<std::string, Intent>& in_flight,
                         std::map<std::string, PoolMemory>& memories) {
  NodeCensus census;
  return view_cluster(world, in_flight, memories, census);
}

ClusterView view_cluster(const World& world, const std::map<std::string, Intent>& in_flight,
                         std::map<std::string, PoolMemory>& memories, NodeCensus& census) {
  ClusterView view;
  if (const auto kind = world.cluster.lacks({Kind::Pod, Kind::Node, Kind::NodePoolState, Kind::Freeze, Kind::ReplicaSet,
                                             Kind::StatefulSet, Kind::DaemonSet, Kind::Job, Kind::ReplicationController,
                                             Kind::PodDisruptionBudget, Kind::Namespace, Kind::PersistentVolumeClaim,
                                             Kind::PersistentVolume, Kind::StorageClass, Kind::CSINode})) {
    view.syncing = syncing(*kind);
  }
  if (world.settings.nodes.discovering) view.syncing = {Code::Syncing, "the providers' pools"};
  if (world.settings.nodes.pools.empty()) return view;
  view.has_rival_autoscaler = std::ranges::any_of(world.cluster.rival_pods(), [](const Pod* pod) {
    return pod->shape->rival->kind == RivalKind::ClusterAutoscaler;
  });

  census.refresh(world);
  for (const NodeCensus::Entry& entry : census.entries()) count_node(world, entry, entry.going, view.counts);
  if (too_many_unready(world.settings.nodes, view.counts.unready, view.counts.registered)) {
    view.brake = Reason{Code::ClusterUnhealthy, fmt::format("{} of {}", view.counts.unready, view.counts.registered)};
  }

  view.pools.reserve(world.settings.nodes.pools.size());
  for (const PoolSettings& settings : world.settings.nodes.pools) {
    const std::string& name = settings.ref.name;
    PoolView pool = view_pool(world, settings, lookup(in_flight, name), memories.at(name), census);
    pool.hold = hold_of(world, view, pool);
    view.counts.unregistered += pool.counts.unregistered;
    view.counts.long_unregistered += pool.counts.long_unregistered;
    view.pools.push_back(std::move(pool));
  }
  if (!assign_nodes(census.entries().size(), view)) hold_overlapping_pools(view.pools);
  find_strangers(world, view.pools);
  return view;
}

std::optional<Reason> freeze_on(const World& world, const PoolView& pool, bool growth) {
  for (const Freeze* freeze : {&world.cluster.freeze(), &pool.state.freeze}) {
    if (freeze->stops(growth, world.wall)) return frozen(*freeze, world.wall);
  }
  return std::nullopt;
}

Intent make_intent(const World& world, const PoolView& pool, IntentKind kind, int64_t to) {
  constexpr Duration kTokenLifetime = 15min;
  const std::optional<Intent>& lost = pool.state.lost_order;
  const bool repeats =
      kind == IntentKind::Grow && lost && lost->from == pool.target && world.wall - lost->time < kTokenLifetime;
  return {.token = repeats ? lost->token
                           : fmt::format("{}-{}-{}", world.wall.time_since_epoch().count(), pool.state.revision,
                                         pool.name()),
          .kind = kind,
          .from = pool.target,
          .to = to,
          .time = world.wall};
}

}  // namespace tidewater
