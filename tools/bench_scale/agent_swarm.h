// Every node's agent: a PUB socket with CURVE on the node's own loopback address, and a sample on each second. Its
// thread runs for as long as it exists, and its methods may be called from any other.
#pragma once

#include <atomic>
#include <zmq.hpp>

#include "tools/bench_scale/live_cluster.h"
#include "tools/bench_scale/node_meter.h"

namespace tidewater::bench {

class AgentSwarm {
 public:
  // Throws if a socket cannot be bound.
  AgentSwarm(const Blueprint& blueprint, LiveCluster& cluster, std::string secret_key);

  uint16_t port() const { return port_; }
  // After the next samples, cuts every link and listens afresh.
  void drop_links() { drop_wanted_ = true; }
  // Totals since the start.
  nlohmann::json figures() const;

 private:
  // One sample. ZeroMQ's thread holds it too, until it is encrypted.
  struct Parcel {
    std::shared_ptr<std::string> bytes;
    AgentSwarm* swarm;
  };

  void run(const std::stop_token& stop);
  void listen();
  void prepare(WallTime second);
  void send();

  const Blueprint& blueprint_;
  LiveCluster& cluster_;
  const std::string secret_key_;
  std::vector<NodeMeter> meters_;
  std::vector<std::shared_ptr<std::string>> messages_;
  uint16_t port_ = 0;
  std::atomic<bool> drop_wanted_ = false;
  std::atomic<WallTime> last_encrypted_;
  std::atomic<int64_t> rounds_ = 0;
  std::atomic<int64_t> sending_ms_ = 0;  // From each second until its last sample was encrypted.
  std::atomic<int64_t> sample_bytes_ = 0;
  std::atomic<int64_t> drops_ = 0;
  std::optional<zmq::context_t> context_;
  std::vector<zmq::socket_t> sockets_;
  std::jthread thread_;
};

}  // namespace tidewater::bench
