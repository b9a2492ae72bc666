// Decides when to dial each agent and when to hang up. It reads no clock and touches no socket.
// Not shared between threads.
//
// Handshakes are paced. The samples are the heartbeat: a link that brings none is replaced.
//
// While keys rotate there are several sets. Each round of dials tries them in order, and fails only if all do.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/time.h"
#include "coordinator/ingest/subscriber.h"

namespace tidewater::ingest {

// To be carried out in this order.
struct LinkPlan {
  std::vector<std::string> hang_up;
  std::vector<std::string> dial;
  std::vector<std::string> failed_handshakes;
  std::vector<std::string> cut_for_size;
};

class Links {
 public:
  Links(Duration silence_limit, size_t max_dials_per_plan)
      : silence_limit_(silence_limit), max_dials_per_plan_(max_dials_per_plan) {}

  // At least one, the newest first. A link that rests on a set which has gone is hung up.
  void use_keys(std::vector<Keys> keys);
  void want(const std::set<std::string>& urls);
  void heard(const std::string& url, Duration now);
  void observe(const LinkEvent& event, Duration now);

  LinkPlan plan(Duration now);

  const std::vector<Keys>& keys() const { return keys_; }
  // For a dial of the latest plan.
  const Keys& keys_for(const std::string& url) const { return keys_[links_.at(url).key_index]; }
  // Whether that agent may still need an older set. One that has long been silent has nothing to lose.
  bool is_behind(const std::string& url, Duration now) const;

 private:
  struct Link {
    bool dialled = false;
    bool answered = false;
    Duration deadline{};  // To hang up if dialled, and else to dial.
    Duration backoff{};
    size_t key_index = 0;  // Of this dial, or else of the next.
    bool heard_with_newest = false;
    std::optional<Duration> quiet_since;  // The last sample, or else the first dial.
  };

  void hang_up(const std::string& url, Link& link, Duration now, size_t next_key_index = 0);

  Duration silence_limit_;
  size_t max_dials_per_plan_;
  std::vector<Keys> keys_{Keys{}};
  std::map<std::string, Link> links_;
  LinkPlan next_;
};

}  // namespace tidewater::ingest
