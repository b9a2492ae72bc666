// The room that a pool keeps free, as a sum over its nodes for each resource. Scale-in reckons with the worst that the
// scheduler can do to that sum, so it never takes away what scale-out would then order again.
#pragma once

#include "coordinator/policy/nodes/placement.h"
#include "coordinator/policy/nodes/pool_view.h"

namespace tidewater {

class Room {
 public:
  struct Sum {
    std::string resource;
    double free = 0;
    double offered = 0;   // Less what the nodes' own pods take.
    double mean_pod = 0;  // Less than this on a node is of no use, and does not count.
  };

  // The mean pod moves as pods come and go, and in a uniform pool every node's scrap crosses it at once. So a node is
  // given up only for room that would still count at twice that size.
  enum class Purpose : uint8_t { Growing, Shrinking };

  // Of the nodes that take pods, or would if their removal were called off. The pool must have a headroom.
  Room(const World& world, const PoolView& pool, Purpose purpose = Purpose::Growing);

  bool counts(const Node& node) const;
  const std::vector<Sum>& sums() const { return sums_; }
  double wanted(const Sum& sum) const;
  double lack(const Sum& sum) const;

  // With pods that request `taken` on each.
  void add_nodes(const NewNode& fresh, int64_t count, const Resources& taken = {});
  // It may also leave a rest that is of no use.
  void add_pod(const PodShape& pod);
  // As if all its pods stayed in the pool, since the scheduler may well see to that.
  void remove_node(const Node& node);

  // Null if there is none.
  const Sum* first_short() const;
  const Sum* first_that_such_a_node_helps(const NewNode& fresh) const;
  const Sum* first_shorter_than_in(const Room& before) const;
  // Whether the pool's last new node lacks something that is short, and that its template promised.
  bool belies_template(const NewNode& fresh) const;
  // "2 cpu free, and is to keep 4".
  std::string describe(const Sum& sum) const;

 private:
  struct Share {
    double offered = 0;
    double taken = 0;
  };

  Share share_of(const Node& node, const std::string& resource) const;
  double usable_part(const Share& share, const Sum& sum) const;
  bool last_new_node_lacks(const std::string& resource) const;

  const World* world_;
  const PoolView* pool_;
  Purpose purpose_;
  std::vector<Sum> sums_;
};

// Whether the nodes that it has, and those on their way, leave it short.
bool lacks_headroom(const World& world, const PoolView& pool);

// Of that resource, as a user would write it.
std::string format_amount(const std::string& resource, double amount);

}  // namespace tidewater
