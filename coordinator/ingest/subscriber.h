// The links on which every agent is heard, as by one SUB socket. It never redials by itself: see links.h. Not shared
// between threads.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/result.h"
#include "common/time.h"
#include "coordinator/ingest/curve_session.h"

namespace tidewater::ingest {

struct Keys {
  std::string coordinator_secret;
  std::string agent_public;
  bool operator==(const Keys&) const = default;
};

// From coordinator.secret and agent.public, paired line by line, the newest first. The shorter file's last line
// repeats.
Result<std::vector<Keys>> read_keys(const std::filesystem::path& directory);

struct Message {
  const std::string& peer_ip;
  std::string_view bytes;  // Of the first part.
  bool has_more_parts = false;
};

struct LinkEvent {
  enum class Kind { HandshakeFailed, CutForSize, NetworkFailed };
  std::string url;
  Kind kind = Kind::NetworkFailed;
};

class Subscriber {
 public:
  static Result<std::unique_ptr<Subscriber>> open(const Keys& keys);
  ~Subscriber();
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;

  // For the dials from now on. Links that exist keep theirs.
  Result<> use(const Keys& keys);
  void dial(const std::string& url);
  void hang_up(const std::string& url);

  // Waits up to `patience` for something to arrive. A message lasts until `accept` returns. While many links wait
  // at once, one that has several messages gives only its newest, so that overload does not become delay.
  void receive(Duration patience, const std::function<void(const Message&)>& accept);
  // The messages that gave way like that since the last call.
  uint64_t take_shed_count() { return std::exchange(shed_, 0); }
  // One for each link that has failed since the last call.
  std::vector<LinkEvent> take_events() { return std::exchange(events_, {}); }

 private:
  struct Connection;
  explicit Subscriber(int poller);
  // These two give why the link has failed, if it has.
  std::optional<LinkEvent::Kind> greet(Connection& connection) const;
  std::optional<LinkEvent::Kind> read(Connection& connection, CurveSession::Backlog backlog,
                                      const std::function<void(const Message&)>& accept);
  void fail_link(const Connection& connection, LinkEvent::Kind kind);

  const int poller_;
  std::optional<Keys> keys_;
  CurveKeys curve_keys_;
  std::map<std::string, std::unique_ptr<Connection>> connections_;  // By URL.
  std::vector<LinkEvent> events_;
  uint64_t shed_ = 0;
  std::vector<char> buffer_;
};

}  // namespace tidewater::ingest
