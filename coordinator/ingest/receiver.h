// Hears every agent, on its own thread until it is destroyed, and hands the tick their samples as rates.
// It holds at most two samples a node. Usable from any thread.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "common/result.h"
#include "common/wire/endpoint.h"
#include "coordinator/ingest/counters.h"
#include "coordinator/ingest/link_log.h"
#include "coordinator/ingest/links.h"
#include "coordinator/ingest/node_samples.h"
#include "coordinator/ingest/subscriber.h"
#include "coordinator/model/usage.h"

namespace tidewater::ingest {

struct AgentAddress {
  std::string node;
  std::string ip;
  uint16_t port = wire::kDefaultAgentPort;
  bool operator==(const AgentAddress&) const = default;
};

// How far a rotation of the keys has come here.
struct KeyProgress {
  std::vector<std::string> agent_publics;  // The newest first.
  std::vector<std::string> nodes_behind;   // Their agents may still need an older one.
};

class Receiver {
 public:
  struct Options {
    Keys keys;
    Duration silence_limit = 5s;          // A link that brings no good sample for this long is dialled afresh.
    size_t dials_per_second = 1'000;      // A handshake costs nearly a millisecond of CPU.
    std::filesystem::path key_directory;  // If set, its files replace `keys`, and are followed as they change.
  };

  static Result<std::unique_ptr<Receiver>> start(const Options& options);

  // The whole set; repeating it is cheap. A node may have two agents during a roll-out. An address that is not an IP
  // is skipped with a warning.
  void set_agents(std::vector<AgentAddress> agents);

  // For each node with a new sample, sorted by node, the rates since the sample that was drained before. The other
  // figures go to `slow`.
  std::vector<NodeUsage> drain(SlowUsage* slow = nullptr);

  // Thousands of samples take a while to decrypt. This waits while they keep coming, until every agent has been heard.
  void wait_for_samples(Duration patience, const std::stop_token& stop) const;

  Counters counters() const;
  // The samples that gave way to the next, before they were opened or before a tick had taken them.
  uint64_t superseded() const;
  KeyProgress key_progress() const;
  LinkLog link_log() const;

 private:
  struct Node {
    std::vector<wire::Endpoint> agents;
    NodeSamples samples;
  };

  Receiver(const Options& options, std::vector<Keys> keys, std::unique_ptr<Subscriber> subscriber);
  void run(const std::stop_token& stop);
  void accept(const Message& message);
  void follow_keys();
  void tend_links();
  void count_drop(uint64_t Counters::* reason, std::string_view peer, std::string_view why);

  // Only the thread uses these.
  std::unique_ptr<Subscriber> subscriber_;
  std::filesystem::path key_directory_;
  std::string key_problem_;
  wire::Sample sample_;  // The last, whose buffers serve the next.

  mutable std::mutex mutex_;
  Links links_;  // Only the thread changes it, and so may read it without the mutex.
  std::vector<AgentAddress> agents_;
  std::optional<std::set<std::string>> changed_urls_;
  std::map<std::string, Node> nodes_;
  size_t waiting_nodes_ = 0;
  Duration last_arrival_{};
  Counters counters_;
  uint64_t superseded_ = 0;
  LinkLog link_log_;

  std::jthread thread_;
};

}  // namespace tidewater::ingest
