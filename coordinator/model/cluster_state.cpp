#include "coordinator/model/cluster_state.h"

#include <algorithm>

#include "common/lookup.h"
#include "common/overloaded.h"

namespace tidewater {
namespace {

constexpr std::string_view kRivalsTopic = "/rivals";
constexpr std::string_view kNodesTopic = "/nodes";
constexpr std::string_view kScalersTopic = "/scalers";

template <typename Index, typename Item>
void unindex(Index& index, const typename Index::key_type& key, const Item& item) {
  const auto found = index.find(key);
  if (found == index.end()) return;
  found->second.erase(item);
  if (found->second.empty()) index.erase(found);
}

std::string label_key(const std::string& ns, const std::string& key, const std::string& value) {
  std::string joined;
  joined.reserve(ns.size() + key.size() + value.size() + 2);
  joined.append(ns).append(1, '\0').append(key).append(1, '\0').append(value);
  return joined;
}

std::string topic_of(const ObjectRef& workload) { return label_key(workload.key.ns, "", workload.key.name); }

bool occupies_node(const Pod& pod) { return !pod.node.empty() && !pod.finished(); }

void count_in(NodeLoad& load, const Pod& pod, int64_t times) {
  add_requests(load.requested, *pod.shape, times);
  if (pod.belongs_to_node()) add_requests(load.requested_by_own, *pod.shape, times);
  if (pod.shape->priority < 0) load.pods_of_negative_priority += times;
}

}  // namespace

void add_requests(Resources& total, const PodShape& shape, int64_t times) {
  for (const auto& [name, amount] : shape.requests) total[name] += std::min(amount, kLargestRequest) * times;
  total["pods"] += times;
}

int64_t amount_of(const Resources& resources, const std::string& name) {
  const int64_t* amount = lookup(resources, name);
  return amount ? *amount : 0;
}

void ClusterState::apply(const ClusterChanges& changes) {
  current_kinds_ = changes.current_kinds;
  for (const ObjectRef& ref : changes.removed) remove(ref);
  for (const Object& object : changes.upserted) {
    if (!std::holds_alternative<Scaler>(object)) remove(ref_of(object));
    add(object);
  }
  retired_pods_.clear();
}

std::vector<Object> SharedObjects::copied_before(std::vector<Object> others) const {
  std::vector<Object> all;
  all.reserve(size() + others.size());
  for (const Shared<Pod>& pod : pods) all.emplace_back(*pod);
  for (const Shared<Node>& node : nodes) all.emplace_back(*node);
  for (const Shared<Workload>& workload : workloads) all.emplace_back(*workload);
  std::ranges::move(others, std::back_inserter(all));
  return all;
}

ClusterChanges ClusterState::snapshot() const {
  return {.upserted = shared_objects().copied_before(unshared_objects().upserted), .current_kinds = current_kinds_};
}

SharedObjects ClusterState::shared_objects() const {
  SharedObjects shared{{pods_.begin(), pods_.end()}};
  shared.nodes.reserve(shared_nodes_.size());
  for (const auto& [name, node] : shared_nodes_) shared.nodes.push_back(node);
  shared.workloads.reserve(workloads_.size());
  for (const auto& [ref, workload] : workloads_) shared.workloads.push_back(workload);
  return shared;
}

ClusterChanges ClusterState::unshared_objects() const {
  ClusterChanges all{.current_kinds = current_kinds_};
  all.upserted.reserve(scalers_.size() + pool_states_.size() + config_maps_.size() + pool_objects_.size() + 1);
  const auto append = [&all](const auto& objects) {
    for (const auto& entry : objects) all.upserted.emplace_back(entry.second);
  };
  append(scalers_);
  append(pool_states_);
  append(config_maps_);
  append(pool_objects_);
  if (freeze_ != Freeze{}) all.upserted.emplace_back(freeze_);
  return all;
}

std::optional<Kind> ClusterState::lacks(std::initializer_list<Kind> kinds) const {
  for (const Kind kind : kinds) {
    if (std::ranges::find(current_kinds_, kind) == current_kinds_.end()) return kind;
  }
  return std::nullopt;
}

const Node* ClusterState::node(const std::string& name) const { return lookup(nodes_, name); }

const Pod* ClusterState::pod(const ObjectKey& key) const {
  const auto found = pods_.find(key);
  return found == pods_.end() ? nullptr : &**found;
}

std::vector<const Pod*> ClusterState::pods_after(const ObjectKey& key, size_t most) const {
  std::vector<const Pod*> pods;
  for (auto pod = pods_.upper_bound(key); pod != pods_.end() && pods.size() < most; ++pod) pods.push_back(&**pod);
  return pods;
}

const Workload* ClusterState::workload(const ObjectRef& ref) const {
  const Shared<Workload>* workload = lookup(workloads_, ref);
  return workload ? &**workload : nullptr;
}

const Scaler* ClusterState::scaler(const ObjectRef& ref) const { return lookup(scalers_, ref); }

const ProportionalMap* ClusterState::config_map(const ObjectKey& key) const { return lookup(config_maps_, key); }

PoolState ClusterState::pool_state(const std::string& name) const {
  const PoolState* state = lookup(pool_states_, name);
  return state ? *state : PoolState{.name = name};
}

std::string ClusterState::rarest_label(const std::string& ns, const Selector& selector) const {
  std::string rarest;
  size_t fewest = SIZE_MAX;
  for (const Requirement& requirement : selector) {
    if (requirement.op != Operator::In || requirement.values.size() != 1) continue;
    std::string label = label_key(ns, requirement.key, requirement.values.front());
    const ShapeSet* shapes = lookup(by_label_, label);
    const size_t count = shapes ? shapes->size() : 0;
    if (count >= fewest) continue;
    fewest = count;
    rarest = std::move(label);
  }
  return rarest;
}

std::vector<const Pod*> ClusterState::pods_matching(const std::string& ns, const Selector& selector) const {
  std::vector<const Pod*> result;
  const auto take = [&](const ShapeEntry& entry) {
    if (matches(selector, entry.first->labels)) std::ranges::copy(entry.second, std::back_inserter(result));
  };
  const std::string label = rarest_label(ns, selector);
  if (label.empty()) {
    if (const PodsByShape* shapes = lookup(by_namespace_, ns)) std::ranges::for_each(*shapes, take);
  } else if (const ShapeSet* shapes = lookup(by_label_, label)) {
    for (const ShapeEntry* entry : *shapes) take(*entry);
  }
  return result;
}

Stamp ClusterState::stamp_pods(const std::string& ns, const Selector& selector) const {
  const std::string label = rarest_label(ns, selector);
  return changes_.stamp(label.empty() ? ns : label);
}

Stamp ClusterState::stamp_rivals() const { return changes_.stamp(kRivalsTopic); }

Stamp ClusterState::stamp_nodes() const { return changes_.stamp(kNodesTopic); }

Stamp ClusterState::stamp_workload(const ObjectRef& workload) const { return changes_.stamp(topic_of(workload)); }

Stamp ClusterState::stamp_scalers() const { return changes_.stamp(kScalersTopic); }

void ClusterState::note_change(const Pod& pod) {
  changes_.note(pod.key.ns);
  for (const auto& [name, value] : pod.shape->labels) changes_.note(label_key(pod.key.ns, name, value));
  if (pod.shape->rival) changes_.note(kRivalsTopic);
}

const NodeLoad& ClusterState::load_on(const std::string& node) const {
  static const NodeLoad kNone;
  const NodeLoad* load = lookup(by_node_, node);
  return load ? *load : kNone;
}

const std::set<ObjectRef>& ClusterState::scalers_of(const ObjectRef& workload) const {
  static const std::set<ObjectRef> kNone;
  const auto* scalers = lookup(by_target_, workload);
  return scalers ? *scalers : kNone;
}

void ClusterState::add(const Object& object) {
  std::visit(Overloaded{
                 [this](const Pod& pod) { add_pod(pod); },
                 [this](const Node& node) {
                   nodes_.emplace(node.name, *shared_nodes_.emplace(node.name, node).first->second);
                   changes_.note(kNodesTopic);
                 },
                 [this](const Workload& workload) {
                   workloads_.emplace(workload.ref, workload);
                   changes_.note(topic_of(workload.ref));
                 },
                 [this](const PoolState& state) { pool_states_.emplace(state.name, state); },
                 [this](const ProportionalMap& map) { config_maps_.emplace(map.key, map); },
                 [this](const Freeze& freeze) { freeze_ = freeze; },
                 [this](const Scaler& scaler) { put_scaler(scaler); },
                 [&](const auto&) { pool_objects_.emplace(ref_of(object), object); },
             },
             object);
}

void ClusterState::add_pod(Pod pod) {
  const auto [entry, is_new] = by_namespace_[pod.key.ns].try_emplace(pod.shape);
  auto& [shared_shape, siblings] = *entry;
  if (is_new) {
    for (const auto& [name, value] : shared_shape->labels)
      by_label_[label_key(pod.key.ns, name, value)].insert(&*entry);
  }
  pod.shape = shared_shape;
  note_change(pod);
  const Pod* stored = &**pods_.emplace(std::move(pod)).first;
  siblings.insert(stored);
  if (occupies_node(*stored)) {
    NodeLoad& load = by_node_[stored->node];
    load.pods.insert(stored);
    count_in(load, *stored, 1);
  }
  if (stored->finished()) return;
  if (stored->node.empty() && !stored->deleting && !stored->gated) {
    (stored->unschedulable ? unschedulable_ : unjudged_)[stored->shape].insert(stored);
  }
  if (stored->shape->rival && occupies_node(*stored)) rivals_.insert(stored);
}

void ClusterState::put_scaler(const Scaler& scaler) {
  const auto [entry, is_new] = scalers_.try_emplace(scaler.ref);
  if (is_new) {
    changes_.note(kScalersTopic);
  } else {
    unindex_scaler(entry->second);
  }
  entry->second = scaler;
  const ObjectRef target = target_of(scaler);
  by_target_[target].insert(scaler.ref);
  changes_.note(topic_of(target));
}

void ClusterState::remove(const ObjectRef& ref) {
  switch (ref.kind) {
    case Kind::Pod:
      remove_pod(ref.key);
      break;
    case Kind::Node:
      nodes_.erase(ref.key.name);
      shared_nodes_.erase(ref.key.name);
      changes_.note(kNodesTopic);
      break;
    case Kind::Deployment:
    case Kind::StatefulSet:
    case Kind::ReplicaSet:
    case Kind::Scale:
      workloads_.erase(ref);
      changes_.note(topic_of(ref));
      break;
    case Kind::WorkloadScaler:
    case Kind::HorizontalPodAutoscaler:
      remove_scaler(ref);
      break;
    case Kind::ConfigMap:
      config_maps_.erase(ref.key);
      break;
    case Kind::Freeze:
      freeze_ = {};
      break;
    case Kind::NodePoolState:
      pool_states_.erase(ref.key.name);
      break;
    default:
      pool_objects_.erase(ref);
  }
}

void ClusterState::remove_pod(const ObjectKey& key) {
  const auto found = pods_.find(key);
  if (found == pods_.end()) return;
  const Pod* pod = &**found;
  note_change(*pod);
  remove_from_shape(*pod);
  unindex(pod->unschedulable ? unschedulable_ : unjudged_, pod->shape, pod);
  rivals_.erase(pod);
  if (occupies_node(*pod)) {
    NodeLoad& load = by_node_[pod->node];
    load.pods.erase(pod);
    count_in(load, *pod, -1);
    if (load.pods.empty()) by_node_.erase(pod->node);
  }
  retired_pods_.push_back(std::move(pods_.extract(found).value()));
}

void ClusterState::remove_from_shape(const Pod& pod) {
  PodsByShape& shapes = by_namespace_.at(pod.key.ns);
  const auto entry = shapes.find(pod.shape);
  entry->second.erase(&pod);
  if (!entry->second.empty()) return;
  for (const auto& [name, value] : pod.shape->labels) unindex(by_label_, label_key(pod.key.ns, name, value), &*entry);
  shapes.erase(entry);
  if (shapes.empty()) by_namespace_.erase(pod.key.ns);
}

void ClusterState::unindex_scaler(const Scaler& scaler) {
  const ObjectRef target = target_of(scaler);
  unindex(by_target_, target, scaler.ref);
  changes_.note(topic_of(target));
}

void ClusterState::remove_scaler(const ObjectRef& ref) {
  const Scaler* old = scaler(ref);
  if (!old) return;
  unindex_scaler(*old);
  changes_.note(kScalersTopic);
  scalers_.erase(ref);
}

}  // namespace tidewater
