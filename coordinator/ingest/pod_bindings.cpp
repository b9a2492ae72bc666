#include "coordinator/ingest/pod_bindings.h"

#include <numeric>
#include <set>

#include "common/lookup.h"

namespace tidewater::ingest {
namespace {

size_t hash_of(const std::string& text) { return std::hash<std::string>{}(text); }
size_t hash_of(const ObjectKey& key) { return hash_of(key.ns + "/" + key.name); }

}  // namespace

void PodBindings::apply(const ClusterChanges& changes) {
  const std::scoped_lock lock(mutex_);
  for (const ObjectRef& ref : changes.removed) {
    if (ref.kind == Kind::Pod) forget(ref.key);
    if (ref.kind != Kind::Node) continue;
    foreign_pods_.erase(ref.key.name);
    screened_.erase(ref.key.name);
  }
  for (const Object& object : changes.upserted) {
    const Pod* pod = std::get_if<Pod>(&object);
    if (pod == nullptr) continue;
    forget(pod->key);
    // A static pod's cgroup is named by its hash, which its twins on other nodes may share.
    if (pod->node.empty() || !pod->static_hash.empty()) continue;
    uid_by_key_[hash_of(pod->key)] = hash_of(pod->uid);
    node_by_uid_[hash_of(pod->uid)] = hash_of(pod->node);
  }
}

void PodBindings::screen(std::vector<NodeUsage>& usages) {
  const std::scoped_lock lock(mutex_);
  for (NodeUsage& usage : usages) {
    const int64_t foreign = take_out_foreign(usage);
    if (foreign == 0) {
      foreign_pods_.erase(usage.node);
      continue;
    }
    foreign_pods_[usage.node] = foreign;
    ++screened_samples_;
  }
  // An agent may outlast its Node. A tick with few samples is no sign of that, but of overload.
  most_samples_ = std::max(most_samples_, usages.size());
  if (screened_.size() > 2 * most_samples_) screened_.clear();
}

int64_t PodBindings::take_out_foreign(NodeUsage& usage) {
  Screened& last = screened_[usage.node];
  if (&*last.layout != &*usage.pods.layout) {
    last = {usage.pods.layout, std::vector<size_t>(usage.pods.size())};
    std::iota(last.unproven.begin(), last.unproven.end(), size_t{0});
  }
  std::set<std::string> foreign;
  std::erase_if(last.unproven, [&](size_t pod) {
    const std::string& uid = last.layout->uids[pod];
    const size_t* node = lookup(node_by_uid_, hash_of(uid));
    if (node == nullptr) return false;
    if (*node == hash_of(usage.node)) return true;
    foreign.insert(uid);
    return false;
  });
  if (foreign.empty()) return 0;
  usage.pods.edit([&foreign](std::vector<PodUsage>& pods) {
    std::erase_if(pods, [&foreign](const PodUsage& pod) { return foreign.contains(pod.uid); });
  });
  return std::ssize(foreign);
}

uint64_t PodBindings::screened_samples() const {
  const std::scoped_lock lock(mutex_);
  return screened_samples_;
}

std::map<std::string, int64_t> PodBindings::foreign_pods() const {
  const std::scoped_lock lock(mutex_);
  return foreign_pods_;
}

void PodBindings::forget(const ObjectKey& pod) {
  const auto known = uid_by_key_.extract(hash_of(pod));
  if (!known.empty()) node_by_uid_.erase(known.mapped());
}

}  // namespace tidewater::ingest
