#include "coordinator/policy/nodes/growth.h"

#include "common/lookup.h"
#include "coordinator/model/explain.h"
#include "coordinator/policy/nodes/headroom.h"
#include "coordinator/policy/nodes/provisioning.h"
#include "coordinator/policy/nodes/similarity.h"

namespace tidewater {
namespace {

std::vector<const Node*> new_nodes_of(const std::vector<Supply>& supplies) {
  std::vector<const Node*> nodes;
  nodes.reserve(supplies.size());
  for (const Supply& supply : supplies) nodes.push_back(supply.fresh ? &supply.fresh->node : nullptr);
  return nodes;
}

bool spreads_over_zones(const PodShape& pod) {
  return std::ranges::any_of(pod.spread, [](const SpreadRule& rule) { return rule.topology_key != kHostnameLabel; });
}

// Without a template, only max_nodes_total can be applied to it.
const Node& new_node_or_blank(const Supply& supply) {
  static const Node kBlank;
  return supply.fresh ? supply.fresh->node : kBlank;
}

std::string zone_of(const Node& node) {
  const std::string* zone = lookup(node.labels, std::string(kZoneLabel));
  return zone ? *zone : "";
}

int64_t pods_for(const Supply& supply, const Packer& packer) {
  int64_t pods = 0;
  for (size_t load = 0; load < supply.takes.size(); ++load) pods += supply.takes[load] ? packer.left(load) : 0;
  return pods;
}

}  // namespace

std::string excuse_of(const World& world, const ClusterView& view, const PoolView& pool, bool has_template) {
  if (pool.hold) return "is on hold (" + explain(*pool.hold) + ")";
  if (freeze_on(world, pool, true)) return "is frozen";
  if (setback_of(world, pool)) return "is backed off after a failure";
  if (has_failed_leftovers(world, pool)) return "has yet to be rid of a failed order";
  if (pool.unhealthy) return "has too many nodes that are not ready";
  if (view.counts.ready == 0 && !pool.pinned &&
      !pool.own().scale_up_from_zero.value_or(world.settings.nodes.scale_up_from_zero)) {
    return "does not grow while the cluster has no ready node, because scale_up_from_zero is false";
  }
  if (!has_template) return "has no node to copy; give it a template in the configuration";
  return {};
}

bool must_be_raised(const World& world, const PoolView& pool) {
  return pool.target < pool.min && (pool.pinned || world.settings.nodes.enforce_node_group_min_size);
}

Growth::Growth(const World& world, const ClusterView& view, const std::vector<PendingGroup>& groups,
               Placement& placement, std::vector<Supply>& supplies)
    : world_(world),
      view_(view),
      groups_(groups),
      placement_(placement),
      supplies_(supplies),
      expanders_(world, view, new_nodes_of(supplies)),
      limits_(world.settings.nodes),
      nodes_allowed_(world.settings.nodes.max_nodes_per_scaleup) {
  for (const auto& [name, node] : world.cluster.nodes()) limits_.count(node, 1);
  for (const Supply& supply : supplies) {
    const PoolView& pool = *supply.pool;
    for (const Node* node : pool.going) limits_.count(*node, -1);
    // A starting node may not show its GPUs yet, so it counts as what it will be.
    for (const Node* node : pool.starting) limits_.count(*node, -1);
    // Overdue machines may yet come, and so may overdue slots until they are given back.
    const int64_t given_back = std::clamp<int64_t>(pool.target - pool.min, 0, pool.overdue.slots);
    const int64_t coming = pool.upcoming + pool.overdue.nodes - given_back;
    limits_.count(new_node_or_blank(supply), std::max(coming, std::ssize(pool.starting)));
  }
}

std::string Growth::limit_on(const Supply& supply) const {
  return supply.excuse.empty() ? size_limit_on(supply) : supply.excuse;
}

std::string Growth::size_limit_on(const Supply& supply) const {
  const PoolView& pool = *supply.pool;
  const int64_t size = std::max(pool.target, pool.arrived + pool.upcoming + pool.overdue.nodes);
  if (size + supply.ordered >= pool.max)
    return fmt::format("is {} {}", pool.pinned ? "pinned at" : "at its maximum of", pool.max);
  if (const std::string limit = limits_.stops_adding(new_node_or_blank(supply)); !limit.empty())
    return "would exceed " + limit;
  return nodes_allowed_ > 0 ? "" : "would exceed max_nodes_per_scaleup";
}

void Growth::count_order(Supply& supply, int64_t nodes) {
  supply.ordered += nodes;
  nodes_allowed_ -= nodes;
  limits_.count(new_node_or_blank(supply), nodes);
}

void Growth::raise_to_minimum(Supply& supply) {
  if (!must_be_raised(world_, *supply.pool)) return;
  // No pod has to fit, so no template is needed.
  supply.shortfall = excuse_of(world_, view_, *supply.pool, true);
  while (supply.shortfall.empty() && supply.pool->target + supply.ordered < supply.pool->min) {
    supply.shortfall = size_limit_on(supply);
    if (supply.shortfall.empty()) count_order(supply, 1);
  }
}

void Growth::keep_headroom(Supply& supply, const std::map<NodeId, Resources>& taken) {
  Room room(world_, *supply.pool);
  if (supply.fresh) {
    for (const NodeId node : supply.planned)
      room.add_nodes(*supply.fresh, 1, taken.contains(node) ? taken.at(node) : Resources{});
    room.add_nodes(*supply.fresh, supply.pool->upcoming + supply.ordered - std::ssize(supply.planned));
    supply.lacks_promised_room = room.belies_template(*supply.fresh);
    while (const Room::Sum* sum = room.first_that_such_a_node_helps(*supply.fresh)) {
      if (!limit_on(supply).empty()) break;
      if (!supply.headroom) supply.headroom = {Code::Headroom, room.describe(*sum)};
      count_order(supply, 1);
      room.add_nodes(*supply.fresh, 1);
    }
  }
  const Room::Sum* sum = room.first_short();
  if (supply.headroom || sum == nullptr) return;
  const std::string limit = limit_on(supply);
  supply.headroom = {
      Code::HeadroomShort,
      fmt::format("{}, but it {}", room.describe(*sum),
                  limit.empty() ? fmt::format("has no {} to spare on a new node", sum->resource) : limit)};
}

// As if pods need not spread over zones, or no pool of one zone could show its worth.
Option Growth::estimate(Supply& supply, std::vector<Load> loads, const Packer& packer) {
  Option option{supply.pool, &supply.fresh->node};
  for (size_t load = 0; load < loads.size(); ++load) loads[load].left = supply.takes[load] ? packer.left(load) : 0;
  const size_t before = placement_.mark();
  Packer trial(placement_, loads, false);
  while (!trial.done() && limit_on(supply).empty() && trial.open(supply.from, supply.takes, supply.takes)) {
    count_order(supply, 1);
    ++option.nodes;
  }
  count_order(supply, -option.nodes);
  placement_.roll_back_to(before);

  const auto& setback = supply.pool->state.setback;
  const bool recent = setback && world_.wall - setback->time < world_.settings.nodes.backoff.reset_after;
  for (size_t load = 0; load < loads.size(); ++load) {
    const int64_t pods = loads[load].left - trial.left(load);
    const Resources& requests = placement_.shape(loads[load].pods).requests;
    option.pods += pods;
    option.millicores += static_cast<double>(pods) * static_cast<double>(amount_of(requests, "cpu"));
    option.bytes += static_cast<double>(pods) * static_cast<double>(amount_of(requests, "memory"));
    if (pods > 0 && recent && groups_[load].oldest <= setback->time) option.failed = setback->time;
  }
  return option;
}

void Growth::order(Mode mode, const std::vector<Load>& loads, Packer& packer) {
  struct Bid {
    Supply* supply = nullptr;
    int64_t for_pods = 0;  // An estimate stands until another pool takes some of its pods.
    Option option;
  };
  std::vector<Bid> bids;
  for (Supply& supply : supplies_) {
    if (supply.pool->mode == mode) bids.push_back({&supply});
  }
  while (true) {
    std::erase_if(bids,
                  [&](const Bid& bid) { return pods_for(*bid.supply, packer) == 0 || !limit_on(*bid.supply).empty(); });
    std::vector<const Option*> options;
    for (Bid& bid : bids) {
      const int64_t pods = pods_for(*bid.supply, packer);
      if (bids.size() == 1) {
        bid.option = {bid.supply->pool, &bid.supply->fresh->node, 1};  // There is nothing to compare.
      } else if (std::exchange(bid.for_pods, pods) != pods) {
        bid.option = estimate(*bid.supply, loads, packer);
      }
      if (bid.option.nodes > 0) options.push_back(&bid.option);
    }
    if (options.empty()) return;
    std::vector<Mate> team = team_for(std::move(options), packer);
    const Supply* winner = team.front().supply;
    grow_together(std::move(team), packer);
    std::erase_if(bids, [winner](const Bid& bid) { return bid.supply == winner; });
  }
}

// The winner, the pools that are balanced with it, and those that its pods may need in order to spread.
std::vector<Growth::Mate> Growth::team_for(std::vector<const Option*> options, const Packer& packer) {
  const bool balances = world_.settings.nodes.balance_similar_node_groups;
  const Option* best = expanders_.choose(options);
  Supply& winner = supply_of(*best);
  std::vector<Mate> team{{&winner, 0, balances ? winner.pool->target + winner.ordered : 0, winner.takes}};
  bool spreads = false;
  for (size_t load = 0; load < groups_.size(); ++load) {
    spreads = spreads ||
              (winner.takes[load] && packer.left(load) > 0 && spreads_over_zones(placement_.shape(groups_[load].pods)));
  }
  if (!balances && !spreads) return team;
  std::erase(options, best);
  for (size_t place = 1; !options.empty(); ++place) {
    const Option* next = expanders_.choose(options);
    std::erase(options, next);
    if (auto mate = mate_of(*best, *next, place, packer)) team.push_back(std::move(*mate));
  }
  return team;
}

std::optional<Growth::Mate> Growth::mate_of(const Option& best, const Option& option, size_t place,
                                            const Packer& packer) {
  const NodeSettings& settings = world_.settings.nodes;
  const Supply& winner = supply_of(best);
  Supply& supply = supply_of(option);
  Mate mate{&supply, place, settings.balance_similar_node_groups ? supply.pool->target + supply.ordered : 0,
            LoadMask(groups_.size())};
  bool takes_all = true;
  for (size_t load = 0; load < groups_.size(); ++load) {
    if (!winner.takes[load] || packer.left(load) == 0) continue;
    takes_all = takes_all && supply.takes[load];
    mate.opens[load] = supply.takes[load] && spreads_over_zones(placement_.shape(groups_[load].pods));
  }
  const bool as_reliable = !option.failed || best.failed;
  if (settings.balance_similar_node_groups && takes_all && as_reliable &&
      are_similar(settings, *winner.fresh, *supply.fresh)) {
    return Mate{&supply, 0, mate.size, winner.takes};
  }
  if (std::ranges::count(mate.opens, true) == 0) return std::nullopt;
  // An equal in another zone takes its turn unasked, so that pods spread from the first node on. A pool with less room
  // does not: a zone, once it has a node, holds all others to its own count.
  const bool elsewhere = zone_of(*option.node) != zone_of(*best.node);
  const bool equal =
      option.node->allocatable == best.node->allocatable && expanders_.on_a_par(*option.pool, *best.pool);
  if (elsewhere && equal && as_reliable && option.nodes >= best.nodes) mate.tier = 0;
  return mate;
}

void Growth::grow_together(std::vector<Mate> team, Packer& packer) {
  const auto open = [&](Mate& mate) {
    Supply& supply = *mate.supply;
    const auto node = limit_on(supply).empty() ? packer.open(supply.from, mate.opens, supply.takes) : std::nullopt;
    if (!node) return false;
    supply.planned.push_back(*node);
    count_order(supply, 1);
    ++mate.size;
    return true;
  };
  std::vector<Mate*> turns;
  turns.reserve(team.size());
  for (Mate& mate : team) turns.push_back(&mate);
  do {
    std::ranges::sort(turns, {}, [](const Mate* mate) { return std::tuple(mate->tier, mate->size, mate); });
  } while (!packer.done() && std::ranges::any_of(turns, [&open](Mate* mate) { return open(*mate); }));
}

}  // namespace tidewater
