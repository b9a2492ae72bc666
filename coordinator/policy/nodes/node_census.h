// What each tick needs to know of every node, side by side in memory, and kept until a node changes. It is only a
// cache: a new one has the same content, and no checkpoint holds it.
#pragma once

#include <unordered_map>

#include "coordinator/policy/world.h"

namespace tidewater {

class NodeCensus {
 public:
  struct Entry {
    const Node* node = nullptr;
    WallTime created{};
    bool in_service = false;
    bool going = false;  // It is being deleted, or its machine may be.
  };

  void refresh(const World& world);

  // By name.
  const std::vector<Entry>& entries() const { return entries_; }
  // The places in `entries` of the Nodes of each member, in the members' order. Null for one that has none.
  const std::vector<const std::vector<size_t>*>& nodes_of(const std::string& pool, const Group& group);
  // Call it whenever a pool's members may have changed.
  void forget_members(const std::string& pool) { by_pool_.erase(pool); }
  void clear() { *this = {}; }

 private:
  Stamp stamp_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string, std::vector<size_t>> by_instance_;
  std::map<std::string, std::vector<const std::vector<size_t>*>> by_pool_;
};

}  // namespace tidewater
