#include "coordinator/policy/nodes/headroom.h"

#include <cmath>

#include "common/quantity.h"
#include "coordinator/policy/nodes/node_state.h"
#include "coordinator/policy/nodes/node_template.h"

namespace tidewater {
namespace {

double real_amount(const Resources& resources, const std::string& name) {
  return static_cast<double>(amount_of(resources, name));
}

double taken_by(const PodShape& pod, const std::string& resource) {
  return resource == "pods" ? 1 : static_cast<double>(std::min(amount_of(pod.requests, resource), kLargestRequest));
}

double room_on(const NewNode& fresh, const std::string& resource) {
  double room = real_amount(fresh.node.allocatable, resource);
  for (const auto& [ns, daemon] : fresh.daemons) room -= taken_by(*daemon, resource);
  return std::max(room, 0.0);
}

std::vector<Room::Sum> sums_for(const PoolView& pool) {
  std::vector<Room::Sum> sums;
  for (const auto& [resource, amount] : pool.settings->headroom->resources) sums.push_back({resource});
  if (!sums.empty()) return sums;
  sums = {{"cpu"}, {"memory"}, {"pods"}};
  for (const Node* node : pool.nodes) {
    std::string gpu = gpu_resource(node->allocatable);
    if (gpu.empty()) continue;
    sums.push_back({std::move(gpu)});
    break;
  }
  return sums;
}

}  // namespace

Room::Room(const World& world, const PoolView& pool) : world_(&world), pool_(&pool), sums_(sums_for(pool)) {
  for (const Node* node : pool.nodes) {
    if (counts(*node)) count_node(*node, 1);
  }
}

bool Room::counts(const Node& node) const {
  if (pool_->is_starting(node) || pool_->is_going(node) || !in_service(node, world_->settings.nodes)) return false;
  if (node.removal) return node.removal->phase != RemovalPhase::Terminating && (!node.cordoned || node.removal->cordon);
  return !node.cordoned && !node.deleting && !node.has_removal_taint();
}

void Room::count_node(const Node& node, double times) {
  const NodeLoad& load = world_->cluster.load_on(node.name);
  const int64_t cutoff = world_->settings.nodes.expendable_pods_priority_cutoff;
  for (Sum& sum : sums_) {
    const double offered = real_amount(node.allocatable, sum.resource);
    double free = offered - real_amount(load.requested, sum.resource);
    // Expendable pods give way. Otherwise they would fill each node that came for headroom, and so call for the next.
    if (load.pods_of_negative_priority > 0 || cutoff > 0) {
      for (const Pod* pod : load.pods) free += pod->shape->priority < cutoff ? taken_by(*pod->shape, sum.resource) : 0;
    }
    sum.free += times * std::max(free, 0.0);
    sum.offered += times * offered;
  }
}

void Room::add_pods(const PodShape& pod, int64_t count) {
  for (Sum& sum : sums_) sum.free -= static_cast<double>(count) * taken_by(pod, sum.resource);
}

void Room::add_nodes(const NewNode& fresh, int64_t count) {
  for (Sum& sum : sums_) {
    sum.free += static_cast<double>(count) * room_on(fresh, sum.resource);
    sum.offered += static_cast<double>(count) * real_amount(fresh.node.allocatable, sum.resource);
  }
}

void Room::remove_node(const Node& node) {
  if (counts(node)) count_node(node, -1);
  const int64_t cutoff = world_->settings.nodes.expendable_pods_priority_cutoff;
  for (const Pod* pod : world_->cluster.load_on(node.name).pods) {
    if (!pod->belongs_to_node() && !pod->deleting && pod->shape->priority >= cutoff) add_pods(*pod->shape, 1);
  }
}

double Room::wanted(const Sum& sum) const {
  const Headroom& headroom = *pool_->settings->headroom;
  return std::max(real_amount(headroom.resources, sum.resource), std::round(headroom.share * sum.offered));
}

bool Room::is_short(const Sum& sum) const { return std::max(sum.free, 0.0) < wanted(sum); }

std::string Room::shortage(std::string_view verb) const {
  const auto sum = std::ranges::find_if(sums_, [this](const Sum& each) { return is_short(each); });
  if (sum == sums_.end()) return {};
  return fmt::format("{} {} {} free, and is to keep {}", verb, format_amount(sum->resource, sum->free), sum->resource,
                     format_amount(sum->resource, wanted(*sum)));
}

std::string Room::objection_to(const NewNode& fresh) const {
  const std::optional<Specimen>& last_new_node = pool_->memory->specimen;
  for (const Sum& sum : sums_) {
    if (!is_short(sum)) continue;
    const double offered = real_amount(fresh.node.allocatable, sum.resource);
    // A template may promise what no real node has.
    if (offered <= 0 || (last_new_node && amount_of(last_new_node->node.allocatable, sum.resource) <= 0))
      return fmt::format("has no {} on its new nodes", sum.resource);
    if (room_on(fresh, sum.resource) <= pool_->settings->headroom->share * offered)
      return fmt::format("has too little {} left on a new node, after its DaemonSets", sum.resource);
  }
  return {};
}

bool lacks_headroom(const World& world, const PoolView& pool) {
  if (!pool.settings->headroom || pool.hold || pool.pinned) return false;
  Room room(world, pool);
  if (pool.upcoming > 0 && !room.shortage().empty()) {
    if (const std::optional<NewNode> fresh = new_node_of(world, pool)) room.add_nodes(*fresh, pool.upcoming);
  }
  return !room.shortage().empty();
}

std::string format_amount(const std::string& resource, double amount) {
  amount = std::clamp(amount, 0.0, 0x1p62);
  if (resource == "cpu") return fmt::format("{}", amount / 1000);
  const bool in_bytes = resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  return in_bytes ? format_bytes(std::llround(amount)) : fmt::format("{}", amount);
}

}  // namespace tidewater
