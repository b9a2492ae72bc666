// The room that a pool keeps free, as a sum over its nodes for each resource. Where the scheduler puts a pod within the
// pool does not change such a sum. So scale-out and scale-in always agree on it, and cannot undo each other.
#pragma once

#include "coordinator/policy/nodes/placement.h"
#include "coordinator/policy/nodes/pool_view.h"

namespace tidewater {

class Room {
 public:
  // Of the nodes that take pods, or would if their removal were called off. The pool must have a headroom.
  Room(const World& world, const PoolView& pool);

  void add_pods(const PodShape& pod, int64_t count);
  void add_nodes(const NewNode& fresh, int64_t count);
  // As if all its pods stayed in the pool, since the scheduler may well see to that.
  void remove_node(const Node& node);

  // "has 2 cpu free, and is to keep 4"; empty if nothing lacks.
  std::string shortage(std::string_view verb = "has") const;
  // Why such nodes would not make up for that, to follow "it"; empty if they would.
  std::string objection_to(const NewNode& fresh) const;

  struct Sum {
    std::string resource;
    double free = 0;
    double offered = 0;
    bool operator==(const Sum&) const = default;
  };
  const std::vector<Sum>& sums() const { return sums_; }
  double wanted(const Sum& sum) const;

 private:
  bool counts(const Node& node) const;
  bool is_short(const Sum& sum) const;
  void count_node(const Node& node, double times);

  const World* world_;
  const PoolView* pool_;
  std::vector<Sum> sums_;
};

// Whether the nodes that it has, and those on their way, leave it short.
bool lacks_headroom(const World& world, const PoolView& pool);

// Of that resource, as a user would write it.
std::string format_amount(const std::string& resource, double amount);

}  // namespace tidewater
