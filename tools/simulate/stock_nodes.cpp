#include "tools/simulate/stock_nodes.h"

#include <algorithm>

namespace tidewater::simulate {
namespace {

constexpr int64_t kScanSeconds = 10;
constexpr int64_t kYoungestPodSeconds = 2;
constexpr int64_t kUnneededSeconds = 600;
constexpr int64_t kDelayAfterAddSeconds = 600;
constexpr int64_t kMostRemovalsAtOnce = 10;

}  // namespace

void StockNodeLoop::step() {
  if (plant_.now() % kScanSeconds != 0 || scale_up()) return;
  find_unneeded();
  if (!last_order_ || plant_.now() - *last_order_ >= kDelayAfterAddSeconds) scale_down();
}

bool StockNodeLoop::scale_up() {
  const int64_t pods_a_node = plant_.node_size().pods;
  int64_t homeless = std::ranges::count_if(plant_.pods(), [this](const PlantPod& pod) {
    return pod.node == 0 && plant_.now() - pod.created_at >= kYoungestPodSeconds;
  });
  for (const auto& [id, node] : plant_.nodes()) homeless -= pods_a_node - node.pods;
  if (homeless <= 0) return false;
  plant_.order_nodes((homeless + pods_a_node - 1) / pods_a_node);
  last_order_ = plant_.now();
  return true;
}

// A node takes all its places with it, so the pods fit on the rest for as long as there is a node's worth to spare.
void StockNodeLoop::find_unneeded() {
  const int64_t pods_a_node = plant_.node_size().pods;
  int64_t spare = -plant_.replicas();
  std::vector<std::tuple<int64_t, bool, uint64_t>> candidates;
  for (const auto& [id, node] : plant_.nodes()) {
    if (!plant_.is_ready(node)) continue;
    spare += pods_a_node;
    if (2 * node.pods * plant_.size().request_millicores < node_millicores_)
      candidates.emplace_back(node.pods, !unneeded_since_.contains(id), id);
  }
  std::ranges::sort(candidates);
  const std::map<uint64_t, int64_t> before = std::exchange(unneeded_since_, {});
  for (const auto& [pods, is_new, id] : candidates) {
    spare -= pods_a_node;
    if (spare >= 0) unneeded_since_[id] = is_new ? plant_.now() : before.at(id);
  }
  for (const auto& [id, node] : plant_.nodes())
    plant_.set_welcome(id, unneeded_since_.contains(id) ? Welcome::LastResort : Welcome::Open);
}

void StockNodeLoop::scale_down() {
  std::vector<uint64_t> going;
  bool drains = false;
  for (const auto& [id, since] : unneeded_since_) {
    if (plant_.now() - since < kUnneededSeconds || std::ssize(going) == kMostRemovalsAtOnce) continue;
    if (plant_.nodes().at(id).pods > 0 && std::exchange(drains, true)) continue;
    plant_.set_welcome(going.emplace_back(id), Welcome::Closed);
  }
  for (const uint64_t id : going) {
    plant_.remove_node(id);
    unneeded_since_.erase(id);
  }
}

}  // namespace tidewater::simulate
