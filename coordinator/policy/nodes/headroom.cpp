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

Room::Room(const World& world, const PoolView& pool, Purpose purpose)
    : world_(&world), pool_(&pool), purpose_(purpose), sums_(sums_for(pool)) {
  std::vector<const Node*> nodes;
  std::ranges::copy_if(pool.nodes, std::back_inserter(nodes), [this](const Node* node) { return counts(*node); });
  double pods = 0;
  for (const Node* node : nodes) pods += share_of(*node, "pods").taken;
  std::vector<Share> shares(nodes.size());
  for (Sum& sum : sums_) {
    std::ranges::transform(nodes, shares.begin(), [&](const Node* node) { return share_of(*node, sum.resource); });
    for (const Share& share : shares) sum.mean_pod += share.taken;
    sum.mean_pod = std::ceil(sum.mean_pod / std::max(pods, 1.0));
    for (const Share& share : shares) {
      sum.free += usable_part(share, sum);
      sum.offered += share.offered;
    }
  }
}

bool Room::counts(const Node& node) const {
  if (pool_->is_starting(node) || pool_->is_going(node) || !in_service(node, world_->settings.nodes)) return false;
  if (node.removal) return node.removal->phase != RemovalPhase::Terminating && (!node.cordoned || node.removal->cordon);
  return !node.cordoned && !node.deleting && !node.has_removal_taint();
}

Room::Share Room::share_of(const Node& node, const std::string& resource) const {
  const NodeLoad& load = world_->cluster.load_on(node.name);
  double own = real_amount(load.requested_by_own, resource);
  double others = real_amount(load.requested, resource) - own;
  // Expendable pods give way. Otherwise they would fill each node that came for headroom, and so call for the next.
  const int64_t cutoff = world_->settings.nodes.expendable_pods_priority_cutoff;
  if (load.pods_of_negative_priority > 0 || cutoff > 0) {
    for (const Pod* pod : load.pods) {
      if (pod->shape->priority < cutoff) (pod->belongs_to_node() ? own : others) -= taken_by(*pod->shape, resource);
    }
  }
  return {std::max(0.0, real_amount(node.allocatable, resource) - own), others};
}

double Room::usable_part(const Share& share, const Sum& sum) const {
  double least = sum.mean_pod;
  // Half a node is no scrap, and a pool of such nodes must be able to shrink.
  if (purpose_ == Purpose::Shrinking) least = std::clamp(share.offered / 2, least, 2 * least);
  const double free = share.offered - share.taken;
  return free >= std::min(least, share.offered) ? free : 0;
}

void Room::add_nodes(const NewNode& fresh, int64_t count, const Resources& taken) {
  for (Sum& sum : sums_) {
    const double offered = room_on(fresh, sum.resource);
    sum.free += static_cast<double>(count) * usable_part({offered, real_amount(taken, sum.resource)}, sum);
    sum.offered += static_cast<double>(count) * offered;
  }
}

void Room::add_pod(const PodShape& pod) {
  for (Sum& sum : sums_) {
    const double taken = taken_by(pod, sum.resource);
    if (taken > 0) sum.free -= taken + std::max(0.0, sum.mean_pod - 1);
  }
}

void Room::remove_node(const Node& node) {
  for (Sum& sum : sums_) {
    const Share share = counts(node) ? share_of(node, sum.resource) : Share{};
    sum.free -= usable_part(share, sum);
    sum.offered -= share.offered;
  }
  const int64_t cutoff = world_->settings.nodes.expendable_pods_priority_cutoff;
  for (const Pod* pod : world_->cluster.load_on(node.name).pods) {
    if (!pod->belongs_to_node() && !pod->deleting && pod->shape->priority >= cutoff) add_pod(*pod->shape);
  }
}

double Room::wanted(const Sum& sum) const {
  const Headroom& headroom = *pool_->settings->headroom;
  return std::max(real_amount(headroom.resources, sum.resource), std::round(headroom.share * sum.offered));
}

double Room::lack(const Sum& sum) const { return wanted(sum) == 0 ? 0 : std::max(0.0, wanted(sum) - sum.free); }

const Room::Sum* Room::first_short() const {
  const auto found = std::ranges::find_if(sums_, [this](const Sum& sum) { return lack(sum) > 0; });
  return found == sums_.end() ? nullptr : &*found;
}

const Room::Sum* Room::first_that_such_a_node_helps(const NewNode& fresh) const {
  const auto found = std::ranges::find_if(sums_, [&](const Sum& sum) {
    return lack(sum) > 0 && room_on(fresh, sum.resource) > 0 && !last_new_node_lacks(sum.resource);
  });
  return found == sums_.end() ? nullptr : &*found;
}

const Room::Sum* Room::first_shorter_than_in(const Room& before) const {
  for (size_t index = 0; index < sums_.size(); ++index) {
    if (lack(sums_[index]) > before.lack(before.sums_[index])) return &sums_[index];
  }
  return nullptr;
}

bool Room::last_new_node_lacks(const std::string& resource) const {
  const std::optional<Specimen>& specimen = pool_->memory->specimen;
  return specimen && amount_of(specimen->node.allocatable, resource) <= 0;
}

bool Room::belies_template(const NewNode& fresh) const {
  return std::ranges::any_of(sums_, [&](const Sum& sum) {
    return lack(sum) > 0 && room_on(fresh, sum.resource) > 0 && last_new_node_lacks(sum.resource);
  });
}

std::string Room::describe(const Sum& sum) const {
  return fmt::format("{} {} free, and is to keep {}", format_amount(sum.resource, sum.free), sum.resource,
                     format_amount(sum.resource, wanted(sum)));
}

bool lacks_headroom(const World& world, const PoolView& pool) {
  if (!pool.settings->headroom || pool.hold || pool.pinned) return false;
  Room room(world, pool);
  if (pool.upcoming > 0 && room.first_short() != nullptr) {
    if (const std::optional<NewNode> fresh = new_node_of(world, pool)) room.add_nodes(*fresh, pool.upcoming);
  }
  return room.first_short() != nullptr;
}

std::string format_amount(const std::string& resource, double amount) {
  amount = std::clamp(amount, 0.0, 0x1p62);
  if (resource == "cpu") return fmt::format("{}", amount / 1000);
  const bool in_bytes = resource == "memory" || resource == "ephemeral-storage" || resource.starts_with("hugepages-");
  return in_bytes ? format_bytes(std::llround(amount)) : fmt::format("{}", amount);
}

}  // namespace tidewater
