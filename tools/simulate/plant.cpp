#include "tools/simulate/plant.h"

#include <algorithm>

namespace tidewater::simulate {

Plant::Plant(PodSize size, int64_t start_seconds, int64_t replicas, NodeSize node_size)
    : size_(std::move(size)), start_seconds_(start_seconds), node_size_(node_size) {
  constexpr int64_t kLongAgo = 86'400;
  now_ = -kLongAgo - start_seconds - node_size.start_seconds;
  order_nodes(1 + std::max<int64_t>(0, replicas - 1) / node_size.pods);
  now_ += node_size.start_seconds;
  scale_to(replicas);
  now_ = 0;
}

void Plant::serve(int64_t demand_millicores) {
  schedule();
  ++now_;
  const auto end = std::ranges::partition_point(pods_, [this](const PlantPod& pod) { return served(pod); });
  const int64_t ready = end - pods_.begin();
  overloaded_ = size_.limit_millicores && demand_millicores > ready * *size_.limit_millicores;
  used_millicores_ = overloaded_ ? *size_.limit_millicores : demand_millicores / std::max<int64_t>(ready, 1);
  for (auto pod = pods_.begin(); pod != end; ++pod) pod->used_total += used_millicores_;
}

void Plant::scale_to(int64_t replicas) {
  while (std::ssize(pods_) < replicas) pods_.push_back({++pods_made_, now_});
  for (; std::ssize(pods_) > replicas; pods_.pop_back()) unbind(pods_.back());
  schedule();
}

void Plant::evict(uint64_t pod) {
  const int64_t replicas = std::ssize(pods_);
  const auto evicted = std::ranges::find(pods_, pod, &PlantPod::id);
  if (evicted == pods_.end()) return;
  unbind(*evicted);
  pods_.erase(evicted);
  scale_to(replicas);
}

void Plant::order_nodes(int64_t count) {
  for (; count > 0; --count) nodes_[++nodes_made_] = {now_ + node_size_.start_seconds};
}

void Plant::set_welcome(uint64_t node, Welcome welcome) { nodes_.at(node).welcome = welcome; }

void Plant::remove_node(uint64_t node) {
  const int64_t replicas = std::ssize(pods_);
  std::erase_if(pods_, [node](const PlantPod& pod) { return pod.node == node; });
  nodes_.erase(node);
  scale_to(replicas);
}

// To the emptiest node, as the default scheduler does.
void Plant::schedule() {
  const auto is_bound = [](const PlantPod& pod) { return pod.node != 0; };
  const auto rank = [this](const auto& entry) {
    const PlantNode& node = entry.second;
    return std::pair(is_ready(node) && node.pods < node_size_.pods ? node.welcome : Welcome::Closed, node.pods);
  };
  for (auto pod = std::ranges::partition_point(pods_, is_bound); pod != pods_.end(); ++pod) {
    const auto best = std::ranges::min_element(nodes_, {}, rank);
    if (best == nodes_.end() || rank(*best).first == Welcome::Closed) return;
    ++best->second.pods;
    pod->node = best->first;
    pod->starts_at = now_ + start_seconds_;
  }
}

void Plant::unbind(const PlantPod& pod) {
  if (pod.node != 0) --nodes_.at(pod.node).pods;
}

}  // namespace tidewater::simulate
