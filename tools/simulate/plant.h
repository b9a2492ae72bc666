// One workload's pods under load, and their nodes, stepped a second at a time. Each policy gets a plant of its own, so
// both face the same physics. For one thread.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "coordinator/model/scaler.h"

namespace tidewater::simulate {

// A pod, as far as CPU goes.
struct PodSize {
  std::string container = "app";
  int64_t request_millicores = 1000;  // 0 if it has none.
  std::optional<int64_t> limit_millicores = 1000;
};

// By default one node holds everything.
struct NodeSize {
  int64_t pods = INT64_MAX;
  int64_t start_seconds = 0;
};

struct PlantPod {
  uint64_t id = 0;  // Rises with each pod made.
  int64_t created_at = 0;
  uint64_t node = 0;              // 0 while it has none.
  int64_t starts_at = INT64_MAX;  // Until this second it is pending. From then on it is ready and takes its share.
  int64_t used_total = 0;         // Millicore-seconds, like a cgroup's counter.
};

// What an autoscaler's taint tells the scheduler.
enum class Welcome { Open, LastResort, Closed };

struct PlantNode {
  int64_t ready_at = 0;
  int64_t pods = 0;
  Welcome welcome = Welcome::Open;
};

class Plant {
 public:
  // The first pods have been running for long, on as few nodes as hold them.
  Plant(PodSize size, int64_t start_seconds, int64_t replicas, NodeSize node_size = {});

  // Shares the demand evenly between the ready pods for one second. What exceeds their limits is lost.
  void serve(int64_t demand_millicores);
  // The newest pods go first, and at once.
  void scale_to(int64_t replicas);
  // It goes at once, and a new one takes its place.
  void evict(uint64_t pod);

  void order_nodes(int64_t count);
  void set_welcome(uint64_t node, Welcome welcome);
  // With the eviction of its pods.
  void remove_node(uint64_t node);

  int64_t now() const { return now_; }
  const PodSize& size() const { return size_; }
  const NodeSize& node_size() const { return node_size_; }
  const std::vector<PlantPod>& pods() const { return pods_; }  // Oldest first, which is also the order of their starts.
  int64_t replicas() const { return std::ssize(pods_); }
  const std::map<uint64_t, PlantNode>& nodes() const { return nodes_; }  // By ids that rise from 1.
  bool is_ready(const PlantNode& node) const { return node.ready_at <= now_; }

  // These three describe the second that has just ended.
  bool served(const PlantPod& pod) const { return pod.starts_at < now_; }
  int64_t used_millicores() const { return used_millicores_; }  // By each pod that served.
  bool overloaded() const { return overloaded_; }

 private:
  void schedule();
  void unbind(const PlantPod& pod);

  PodSize size_;
  int64_t start_seconds_;
  NodeSize node_size_;
  int64_t now_ = 0;
  std::vector<PlantPod> pods_;
  std::map<uint64_t, PlantNode> nodes_;
  uint64_t pods_made_ = 0;
  uint64_t nodes_made_ = 0;
  int64_t used_millicores_ = 0;
  bool overloaded_ = false;
};

}  // namespace tidewater::simulate
