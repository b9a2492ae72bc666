#include "coordinator/policy/nodes/provisioning.h"

#include <ranges>

#include "common/lookup.h"
#include "common/text.h"
#include "coordinator/model/explain.h"

namespace tidewater {
namespace {

// Several times the longest that a cloud call can take. A write that does not show by then is taken as lost.
constexpr Duration kIntentSettleTime = 60s;

Duration provision_time(const World& world, const PoolView& pool) {
  return pool.own().max_node_provision_time.value_or(world.settings.nodes.max_node_provision_time);
}

int64_t nodes_up_to(const std::vector<Order>& waits, WallTime time) {
  int64_t nodes = 0;
  for (const Order& wait : waits) nodes += wait.time <= time ? wait.nodes : 0;
  return nodes;
}

// Returns how many of `nodes` are left.
template <typename Waits>
int64_t strike(Waits&& waits, int64_t nodes) {
  for (Order& wait : std::forward<Waits>(waits)) {
    const int64_t struck = std::min(nodes, wait.nodes);
    wait.nodes -= struck;
    nodes -= struck;
  }
  return nodes;
}

// Each order keeps its own deadline, whoever leads. What no order explains is somebody else's growth, timed from now.
void add_waits(const World& world, const Intent* unsettled, const PoolView& pool, int64_t nodes, PoolMemory& memory) {
  std::vector<Order> orders = pool.state.orders;
  if (unsettled) orders.push_back({unsettled->time, unsettled->to - unsettled->from});
  const WallTime counted = std::max(memory.last_order_counted, world.wall - 2 * provision_time(world, pool));
  for (const Order& order : std::views::reverse(orders)) {
    if (order.time <= counted || nodes == 0) break;
    memory.waits.push_back({order.time, std::clamp<int64_t>(order.nodes, 0, nodes)});
    memory.last_order_counted = std::max(memory.last_order_counted, order.time);
    nodes -= memory.waits.back().nodes;
  }
  memory.waits.push_back({world.wall, nodes});
  std::ranges::stable_sort(memory.waits, {}, &Order::time);
}

WallTime latest_failed_order(const Group& group) {
  if (!group.launch_failure) return {};
  const WallTime stamp = group.launch_failure->time;
  return stamp == WallTime{} ? WallTime::max() : stamp + 999ms;  // A cloud stamps its failures to the second.
}

Overdue overdue_of(const World& world, const PoolView& pool, int64_t outstanding) {
  const std::vector<Order>& waits = pool.memory->waits;
  const Group& group = *pool.memory->group;
  const Duration patience = provision_time(world, pool);
  const int64_t late = nodes_up_to(waits, world.wall - patience);
  const int64_t machines = std::min(outstanding, pool.counts.unregistered + std::ssize(pool.starting));
  Overdue overdue{.nodes = late, .slots = std::clamp<int64_t>(late - machines, 0, group.unfilled_slots())};
  for (const Order& wait : waits) {
    if (wait.time + patience <= world.wall) overdue.since = wait.time + patience;
  }

  const WallTime failed_by = latest_failed_order(group);
  int64_t failed_slots = std::min(group.unfilled_slots(), nodes_up_to(waits, failed_by) - machines);
  if (group.launch_failure && group.launch_failure->slots > 0)
    failed_slots = std::min(failed_slots, group.launch_failure->slots);
  const Member* failed = waits.empty() ? nullptr : pool.failed;
  if (failed_slots <= overdue.slots && failed == nullptr) return overdue;
  overdue.slots = std::max(overdue.slots, failed_slots);
  overdue.nodes = std::min(outstanding, overdue.slots + std::max<int64_t>(std::min(late, machines), failed ? 1 : 0));
  overdue.fault = group.launch_failure ? group.launch_failure->fault : GrowthFault::LaunchFailed;
  overdue.cloud_error = with_cause(overdue.fault, failed ? failed->error : group.launch_failure->message);
  for (const Order& wait : waits) {
    if (failed != nullptr || wait.time <= failed_by) overdue.since = std::max(overdue.since, wait.time);
  }
  return overdue;
}

Reason overdue_reason(const World& world, const PoolView& pool) {
  const Overdue& overdue = pool.overdue;
  if (overdue.fault != GrowthFault::Timeout) return {Code::LaunchFailed, overdue.cloud_error, overdue.nodes};
  const std::string example =
      pool.unregistered ? fmt::format("the machine {} has no Node", pool.unregistered->instance) : "";
  return {Code::ProvisionTimeout, example, overdue.nodes, provision_time(world, pool)};
}

bool has_unrecorded_failure(const PoolView& pool) {
  return pool.overdue.nodes > 0 && (!pool.state.setback || pool.state.setback->time < pool.overdue.since);
}

// Only a machine that failed, or came of our own order, is certain to have run nothing. Any other may be a node that we
// cannot recognise, or one of another cluster.
const Member* stillborn_machine(const World& world, const PoolView& pool) {
  const Group& group = *pool.memory->group;
  if (pool.failed) return pool.failed;
  const Duration patience = provision_time(world, pool);
  for (const auto& [instance, appeared] : pool.memory->newcomers) {
    const auto caused_it = [patience, seen = appeared](const Order& order) {
      return order.time <= seen && seen < order.time + patience;
    };
    if (world.wall - appeared >= patience && group.keeps(instance) &&
        std::ranges::any_of(pool.state.orders, caused_it)) {
      return group.member(instance);
    }
  }
  return nullptr;
}

// One that has had its time, and whose loss the pool's minimum allows.
const Member* machine_to_discard(const World& world, const PoolView& pool) {
  if (pool.counts.unregistered == 0) return nullptr;
  const int64_t floor = world.settings.nodes.force_delete_unregistered_nodes ? pool.memory->group->min : pool.min;
  return pool.target > floor ? stillborn_machine(world, pool) : nullptr;
}

// A Node without a providerID, or with one of a form that we do not know, could be any machine that was there before
// it.
const Node* possible_node_of(const World& world, const PoolView& pool, const Member& machine) {
  const WallTime* appeared = lookup(pool.memory->newcomers, machine.instance);
  const WallTime earliest = appeared ? *appeared - 2 * world.settings.nodes.scan_interval - 1min : WallTime{};
  for (const Node* node : pool.strangers) {
    if (instance_of(node->provider_id) == node->provider_id && node->created >= earliest) return node;
  }
  return nullptr;
}

bool discard_machine(const World& world, const PoolView& pool, Verdict& verdict) {
  const Member* machine = machine_to_discard(world, pool);
  if (machine == nullptr) return false;
  if (const Node* node = possible_node_of(world, pool, *machine)) {
    verdict.reason = {Code::Unregistered, fmt::format("{} has no Node, unless it is {}, whose providerID names no "
                                                      "machine; give that Node the cloud's, or delete the machine",
                                                      machine->instance, node->name)};
    return true;
  }
  verdict.reason = {Code::Unregistered, fmt::format("{} never became a node, so it is deleted", machine->instance)};
  verdict.to = pool.target - 1;
  Intent intent = make_intent(world, pool, IntentKind::Remove, verdict.to);
  intent.instance = machine->instance;
  verdict.operation = DiscardMachine{pool.settings->ref, pool.state.revision, std::move(intent)};
  return true;
}

int64_t slots_to_give_up(const PoolView& pool) {
  return std::clamp<int64_t>(pool.target - pool.min, 0, pool.overdue.slots);
}

const Node* possible_node_of_slot(const PoolView& pool) {
  if (!pool.memory->group->slots_may_run || slots_to_give_up(pool) == 0) return nullptr;
  const WallTime earliest = pool.memory->waits.front().time - 1min;
  const auto found =
      std::ranges::find_if(pool.strangers, [earliest](const Node* node) { return node->created >= earliest; });
  return found == pool.strangers.end() ? nullptr : *found;
}

bool abandon_order(const World& world, const PoolView& pool, bool may_shrink, Verdict& verdict) {
  const Node* stranger = possible_node_of_slot(pool);
  const int64_t slots = may_shrink && stranger == nullptr ? slots_to_give_up(pool) : 0;
  const bool unrecorded = has_unrecorded_failure(pool);
  if (stranger != nullptr && !unrecorded) {
    verdict.reason = {
        Code::Unregistered,
        fmt::format("of a failed order may be node {}, which is in no pool, so it is kept", stranger->name)};
    return true;
  }
  if (slots == 0 && !unrecorded) return false;
  verdict.reason = overdue_reason(world, pool);
  verdict.to = pool.target - slots;
  verdict.operation = AbandonOrder{
      pool.settings->ref,           pool.state.revision, make_intent(world, pool, IntentKind::Shrink, verdict.to),
      world.settings.nodes.backoff, pool.overdue.fault,  unrecorded ? explain(verdict.reason) : ""};
  return true;
}

void resolve_intent(const World& world, const PoolView& pool, Verdict& verdict) {
  const Intent& intent = *pool.state.intent;
  verdict.reason = {Code::IntentOpen, intent.kind == IntentKind::Remove
                                          ? "terminate " + intent.instance
                                          : fmt::format("{} to {}", to_lower(name_of(intent.kind)), intent.to)};
  const bool overdue = world.now - pool.memory->intent_seen >= kIntentSettleTime;
  if (overdue || intent.shows_in(*pool.memory->group)) {
    verdict.operation = ResolveIntent{pool.settings->ref, pool.state.revision, intent, overdue};
  }
}

Reason pin_of(const PoolView& pool) {
  std::vector<std::string> notes;
  if (!pool.state.pin->reason.empty()) notes.push_back(pool.state.pin->reason);
  if (pool.state.pin->replicas != pool.max)
    notes.push_back(fmt::format("{} is outside its bounds", pool.state.pin->replicas));
  if (pool.is_over_pin()) notes.push_back(counted(pool.target - pool.max, "node") + " still to go");
  return {Code::Pinned, join(notes, "; "), pool.max};
}

Reason state_at_rest(const World& world, const PoolView& pool) {
  if (auto setback = setback_of(world, pool)) return *setback;
  if (pool.unhealthy) return *pool.unhealthy;
  if (pool.overdue.nodes > 0) return overdue_reason(world, pool);
  if (auto freeze = freeze_on(world, pool, true)) return *freeze;
  if (pool.pinned && pool.upcoming == 0) return pin_of(pool);
  return {.code = pool.upcoming > 0 ? Code::NodesUpcoming : Code::Steady, .count = pool.upcoming};
}

}  // namespace

void take_group(const Group& group, WallTime now, PoolMemory& memory) {
  std::erase_if(memory.newcomers, [&group](const auto& entry) { return group.member(entry.first) == nullptr; });
  for (const Member& member : group.members) {
    if (memory.group && memory.group->member(member.instance) == nullptr)
      memory.newcomers.emplace(member.instance, now);
  }
  memory.group = group;
}

void count_upcoming(const World& world, const Intent* unsettled_order, PoolView& pool, PoolMemory& memory) {
  const int64_t outstanding =
      std::max<int64_t>(0, std::max(pool.target, unsettled_order ? unsettled_order->to : 0) - pool.arrived);
  const int64_t arrivals = std::max<int64_t>(0, pool.arrived - std::exchange(memory.arrived, pool.arrived));
  if (arrivals > 0) memory.last_arrival = world.wall;

  // An overdue node is the least likely to be the one that has come.
  const auto is_awaited = [&](const Order& wait) { return wait.time > world.wall - provision_time(world, pool); };
  if (const auto filled = std::ranges::find_if(memory.waits, is_awaited); arrivals > 0 && filled != memory.waits.end())
    memory.node_start.add(std::max<Duration>(0s, world.wall - filled->time));
  strike(memory.waits, strike(std::views::filter(memory.waits, is_awaited), arrivals));
  const int64_t surplus = nodes_up_to(memory.waits, WallTime::max()) - outstanding;
  if (surplus < 0) add_waits(world, unsettled_order, pool, -surplus, memory);
  if (surplus > 0) {  // The overdue ones were given up, or the newest order did not go through.
    const int64_t given_up = std::min(surplus, nodes_up_to(memory.waits, world.wall - provision_time(world, pool)));
    strike(memory.waits, given_up);
    strike(std::views::reverse(memory.waits), surplus - given_up);
  }
  std::erase_if(memory.waits, [](const Order& wait) { return wait.nodes == 0; });
  // An order that this reading must show, and that left no wait, has been filled. It explains no later growth.
  const WallTime shown_by = world.wall - (world.now - memory.read_at) - kIntentSettleTime;
  for (const Order& order : pool.state.orders) {
    if (order.time < shown_by && !memory.awaited)
      memory.last_order_counted = std::max(memory.last_order_counted, order.time);
  }

  pool.overdue = overdue_of(world, pool, outstanding);
  pool.upcoming = outstanding - pool.overdue.nodes;
  pool.counts.long_unregistered = std::min(pool.counts.unregistered, pool.overdue.nodes - pool.overdue.slots);
}

std::optional<Reason> setback_of(const World& world, const PoolView& pool) {
  if (has_unrecorded_failure(pool)) return overdue_reason(world, pool);
  const Duration left = pool.state.backoff_until.value_or(world.wall) - world.wall;
  if (left > 0s) return Reason{.code = Code::Backoff, .detail = pool.state.last_error, .span = left};
  return std::nullopt;
}

bool has_failed_leftovers(const World& world, const PoolView& pool) {
  return slots_to_give_up(pool) > 0 || machine_to_discard(world, pool) != nullptr;
}

Verdict tend_pool(const World& world, const PoolView& pool) {
  Verdict verdict{.subject = {SubjectKind::Pool, {"", pool.name()}}, .from = pool.target, .to = pool.target};
  const bool only_braked = pool.hold && pool.hold->code == Code::ClusterUnhealthy;
  if (pool.state.intent && (!pool.hold || only_braked)) {
    resolve_intent(world, pool, verdict);
  } else if (pool.hold) {
    verdict.reason = *pool.hold;
  } else {
    const bool may_shrink = !freeze_on(world, pool, false);
    const bool acts = !pool.writing && (abandon_order(world, pool, may_shrink, verdict) ||
                                        (may_shrink && discard_machine(world, pool, verdict)));
    if (!acts) verdict.reason = state_at_rest(world, pool);
  }
  return verdict;
}

}  // namespace tidewater
