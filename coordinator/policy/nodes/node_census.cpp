#include "coordinator/policy/nodes/node_census.h"

#include "common/lookup.h"
#include "coordinator/policy/nodes/node_state.h"

namespace tidewater {

void NodeCensus::refresh(const World& world) {
  if (world.cluster.holds(stamp_)) return;
  clear();
  stamp_ = world.cluster.stamp_nodes();
  entries_.reserve(world.cluster.nodes().size());
  by_instance_.reserve(world.cluster.nodes().size());
  for (const auto& [name, node] : world.cluster.nodes()) {
    const bool terminating = node.removal && node.removal->phase == RemovalPhase::Terminating;
    by_instance_[instance_of(node.provider_id)].push_back(entries_.size());
    entries_.push_back({&node, node.created, in_service(node, world.settings.nodes), node.deleting || terminating});
  }
  by_instance_.erase("");
}

const std::vector<const std::vector<size_t>*>& NodeCensus::nodes_of(const std::string& pool, const Group& group) {
  const auto [entry, is_new] = by_pool_.try_emplace(pool);
  if (!is_new) return entry->second;
  for (const Member& member : group.members) entry->second.push_back(lookup(by_instance_, member.instance));
  return entry->second;
}

}  // namespace tidewater
