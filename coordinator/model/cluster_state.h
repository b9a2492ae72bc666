// The cluster as the watches have shown it, with the indexes that policies need. Everything iterates in an order
// that depends on the content alone, so a restored state behaves like the original. For one thread.
#pragma once

#include <initializer_list>
#include <set>
#include <unordered_map>

#include "coordinator/model/change_counts.h"
#include "coordinator/model/tick.h"

namespace tidewater {

struct PodOrder {
  bool operator()(const Pod* left, const Pod* right) const { return left->key < right->key; }
};
using PodSet = std::set<const Pod*, PodOrder>;
using PodsByShape = std::map<Shared<PodShape>, PodSet>;

// The unfinished pods that are bound to a node.
struct NodeLoad {
  PodSet pods;
  Resources requested;         // With "pods".
  Resources requested_by_own;  // The part of those that come and go with the node.
  int64_t pods_of_negative_priority = 0;
};

// Far above any real node (256 TiB), and low enough that the pods of a node cannot overflow a sum.
inline constexpr int64_t kLargestRequest = int64_t{1} << 48;

// Adds (or with a negative `times`, takes away) what that many pods of this shape occupy.
void add_requests(Resources& total, const PodShape& shape, int64_t times);
int64_t amount_of(const Resources& resources, const std::string& name);

using NodesByName = std::map<std::string, const Node&>;

// The most numerous objects, not copied. Another thread may read them.
struct SharedObjects {
  std::vector<Shared<Pod>> pods;
  std::vector<Shared<Node>> nodes;
  std::vector<Shared<Workload>> workloads;

  size_t size() const { return pods.size() + nodes.size() + workloads.size(); }
  // These, and then the others.
  std::vector<Object> copied_before(std::vector<Object> others) const;
};

class ClusterState {
 public:
  ClusterState() = default;
  ClusterState(ClusterState&&) = default;
  ClusterState& operator=(ClusterState&&) = default;

  // No pod that it adds has the address of one that it removes, so a cache can tell which pods are as they were.
  void apply(const ClusterChanges& changes);
  // The changes that would rebuild this state from nothing.
  ClusterChanges snapshot() const;
  // The same in two halves.
  SharedObjects shared_objects() const;
  ClusterChanges unshared_objects() const;

  // The first of `kinds` whose view is incomplete or stale, if any.
  std::optional<Kind> lacks(std::initializer_list<Kind> kinds) const;

  const NodesByName& nodes() const { return nodes_; }
  const std::map<ObjectRef, Scaler>& scalers() const { return scalers_; }
  const Node* node(const std::string& name) const;
  const Workload* workload(const ObjectRef& ref) const;
  const Scaler* scaler(const ObjectRef& ref) const;
  PoolState pool_state(const std::string& name) const;
  const ProportionalMap* config_map(const ObjectKey& key) const;
  const Freeze& freeze() const { return freeze_; }
  const Pod* pod(const ObjectKey& key) const;
  const std::map<ObjectRef, Shared<Workload>>& workloads() const { return workloads_; }

  // For the kinds that serve pools and volumes.
  template <typename T>
  const T* find(Kind kind, const ObjectKey& key) const {
    const auto found = pool_objects_.find({kind, key});
    return found == pool_objects_.end() ? nullptr : &std::get<T>(found->second);
  }
  // In one namespace, or with an empty `ns` in all.
  template <typename T>
  std::vector<const T*> all(Kind kind, const std::string& ns = {}) const {
    std::vector<const T*> objects;
    for (auto entry = pool_objects_.lower_bound({kind, {ns}}); entry != pool_objects_.end(); ++entry) {
      if (entry->first.kind != kind || (!ns.empty() && entry->first.key.ns != ns)) break;
      objects.push_back(&std::get<T>(entry->second));
    }
    return objects;
  }

  // By key, those that follow that one. Finished ones too.
  std::vector<const Pod*> pods_after(const ObjectKey& key, size_t most) const;
  // Finished pods too.
  const std::map<std::string, PodsByShape>& pods_by_namespace() const { return by_namespace_; }

  std::vector<const Pod*> pods_matching(const std::string& ns, const Selector& selector) const;
  const NodeLoad& load_on(const std::string& node) const;
  // Those that wait for a node, and that the scheduler has turned down.
  const PodsByShape& unschedulable_pods() const { return unschedulable_; }
  // Those that wait for a node, and that the scheduler has yet to look at.
  const PodsByShape& unjudged_pods() const { return unjudged_; }
  // The pods of other autoscalers that are on a node and unfinished.
  const PodSet& rival_pods() const { return rivals_; }
  // The scalers and HPAs that name this workload.
  const std::set<ObjectRef>& scalers_of(const ObjectRef& workload) const;

  // For caches. While a stamp holds, those objects are the same, and at the same addresses.
  Stamp stamp_pods(const std::string& ns, const Selector& selector) const;
  Stamp stamp_rivals() const;
  Stamp stamp_nodes() const;
  // With the scalers that name it.
  Stamp stamp_workload(const ObjectRef& workload) const;
  // Only which there are. A scaler that changes keeps its address.
  Stamp stamp_scalers() const;
  bool holds(Stamp stamp) const { return changes_.holds(stamp); }

 private:
  struct KeyOrder {
    using is_transparent = void;
    static const ObjectKey& key_of(const ObjectKey& key) { return key; }  // NOLINT(bugprone-return-const-ref-*)
    static const ObjectKey& key_of(const Shared<Pod>& pod) { return pod->key; }
    bool operator()(const auto& left, const auto& right) const { return key_of(left) < key_of(right); }
  };
  using ShapeEntry = PodsByShape::value_type;
  struct ShapeOrder {
    bool operator()(const ShapeEntry* left, const ShapeEntry* right) const { return left->first < right->first; }
  };
  using ShapeSet = std::set<const ShapeEntry*, ShapeOrder>;

  // The rarest of the labels that the selector demands, as a key of `by_label_`; empty if it demands none.
  std::string rarest_label(const std::string& ns, const Selector& selector) const;
  void note_change(const Pod& pod);
  void add(const Object& object);
  void add_pod(Pod pod);
  void put_scaler(const Scaler& scaler);
  void remove(const ObjectRef& ref);
  void remove_pod(const ObjectKey& key);
  void remove_from_shape(const Pod& pod);
  void unindex_scaler(const Scaler& scaler);
  void remove_scaler(const ObjectRef& ref);

  std::vector<Kind> current_kinds_;
  std::set<Shared<Pod>, KeyOrder> pods_;
  std::vector<Shared<Pod>> retired_pods_;
  std::map<std::string, Shared<Node>> shared_nodes_;
  NodesByName nodes_;  // The same ones.
  std::map<ObjectRef, Shared<Workload>> workloads_;
  std::map<ObjectRef, Scaler> scalers_;
  std::map<std::string, PoolState> pool_states_;
  std::map<ObjectKey, ProportionalMap> config_maps_;
  Freeze freeze_;
  std::map<ObjectRef, Object> pool_objects_;

  std::map<std::string, PodsByShape> by_namespace_;     // Its keys are the shapes that pods share.
  std::unordered_map<std::string, ShapeSet> by_label_;  // By namespace, key and value. It is never iterated.
  std::map<std::string, NodeLoad> by_node_;
  PodsByShape unschedulable_;
  PodsByShape unjudged_;
  PodSet rivals_;
  std::map<ObjectRef, std::set<ObjectRef>> by_target_;
  ChangeCounts changes_;
};

}  // namespace tidewater
