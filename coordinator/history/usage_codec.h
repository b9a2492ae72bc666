// The agents' samples, which are nearly all of a journal, as differences from each node's last. Both directions must
// see the same ticks, from a checkpoint on.
#pragma once

#include <functional>
#include <map>

#include "coordinator/model/usage.h"

namespace tidewater::history {

class UsageCodec {
 public:
  std::string pack(const std::vector<NodeUsage>& samples);
  // The same, a piece at a time. After a checkpoint they name every pod, which is too much to hold twice.
  void pack(const std::vector<NodeUsage>& samples, const std::function<void(std::string_view)>& out);
  Result<std::vector<NodeUsage>> unpack(std::string_view bytes) { return take(bytes); }
  // Leaves what follows them.
  Result<std::vector<NodeUsage>> take(std::string_view& bytes);

  // What was last stored of a node.
  struct Known {
    std::string node;
    Duration interval{};
    Shared<UsageLayout> layout;
    std::vector<int64_t> figures;  // The last value that each had, in their stored order.
  };

 private:
  std::map<std::string, size_t> places_;  // Only for packing.
  std::vector<Known> last_;
};

}  // namespace tidewater::history
