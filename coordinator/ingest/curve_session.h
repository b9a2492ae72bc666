// The subscriber's end of one connection to a PUB socket: ZMTP 3.0 with the CURVE mechanism (ZeroMQ's RFCs 23 and 26),
// on libsodium's boxes. It touches no socket. Not shared between threads.
//
// libzmq would do the same, but holds 75 KB for each peer, which at 5,000 is half of the coordinator's memory. It also
// puts no bound on the parts of a message. A session holds under 300 bytes, and a frame only while that is incomplete.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "common/wire/keys.h"

namespace tidewater::ingest {

struct CurveKeys {
  wire::KeyBytes own_public{};
  wire::KeyBytes own_secret{};
  wire::KeyBytes server_public{};
};

class CurveSession {
 public:
  enum class Fault : uint8_t { HandshakeFailed, Oversized, Garbled };
  // Whether a message is still opened when a later one has arrived with it.
  enum class Backlog : uint8_t { Open, Shed };
  // Given the first part of each message, which lasts until it returns, and whether there are more. Those are dropped.
  using Deliver = std::function<void(std::string_view bytes, bool has_more_parts)>;

  CurveSession(const CurveKeys& keys, size_t most_frame_bytes);
  ~CurveSession();
  CurveSession(const CurveSession&) = delete;
  CurveSession& operator=(const CurveSession&) = delete;

  // To be sent first.
  static std::string greeting();
  // Takes bytes as they arrive, and adds to `reply` what must be sent. After a fault it must be given no more.
  std::optional<Fault> receive(std::string_view bytes, std::string& reply, const Deliver& deliver,
                               Backlog backlog = Backlog::Open);
  bool is_established() const { return awaited_ == Awaited::Message; }
  uint64_t take_shed_count() { return std::exchange(shed_, 0); }

 private:
  enum class Awaited : uint8_t { Greeting, Welcome, Ready, Message };

  std::optional<Fault> take_units(std::string_view& bytes, std::string& reply, const Deliver& deliver, Backlog backlog);
  std::optional<Fault> take_frame(std::string_view body, std::string& reply, const Deliver& deliver);
  bool take_greeting(std::string_view greeting, std::string& reply);
  bool take_welcome(std::string_view command, std::string& reply);
  bool take_ready(std::string_view command, std::string& reply);
  bool take_message(std::string_view command, const Deliver& deliver);
  // Each of these has a counted nonce before its box.
  std::string seal_counted(std::string_view nonce_prefix, std::string_view plain);
  bool open_counted(std::string_view nonce_prefix, std::string_view sealed, std::string& plain);

  CurveKeys keys_;
  size_t most_frame_bytes_;
  wire::KeyBytes transient_public_{};
  wire::KeyBytes transient_secret_{};
  wire::KeyBytes box_key_{};  // With the server's lasting key until its welcome, and then with its transient one.
  uint64_t sent_ = 0;
  uint64_t last_received_ = 0;
  uint64_t shed_ = 0;
  Awaited awaited_ = Awaited::Greeting;
  bool within_message_ = false;
  std::string incomplete_;
};

}  // namespace tidewater::ingest
