#include "agent/publisher.h"

#include <algorithm>
#include <array>
#include <bit>
#include <thread>
#include <zmq_addon.hpp>

#include "common/log.h"
#include "common/text.h"
#include "common/wire/keys.h"

namespace tidewater::agent {
namespace {

constexpr int kMaxQueuedSamples = 4;        // For each subscriber. Counters are cumulative, so a loss costs little.
constexpr int64_t kMaxInboundBytes = 4096;  // Subscribers send only a handshake and a subscription.
constexpr int kHandshakeTimeoutMs = 10'000;
constexpr int kUnacknowledgedTimeoutMs = 30'000;  // Frees the connection of a coordinator that vanished.

// Answers libzmq's questions on whom to admit (ZAP, ZeroMQ RFC 27), on its own thread.
class Doorkeeper {
 public:
  Doorkeeper(zmq::context_t& context, std::vector<std::string> admitted_keys, std::atomic<uint64_t>& refusals)
      : context_(context),
        socket_(context, zmq::socket_type::rep),
        admitted_keys_(std::move(admitted_keys)),
        refusals_(refusals) {
    socket_.set(zmq::sockopt::linger, 0);
    socket_.bind("inproc://zeromq.zap.01");
    thread_ = std::jthread([this] { run(); });
  }
  ~Doorkeeper() { context_.shutdown(); }  // Which ends the thread's wait.
  Doorkeeper(const Doorkeeper&) = delete;
  Doorkeeper& operator=(const Doorkeeper&) = delete;

 private:
  enum RequestPart { Version, RequestId, Domain, Address, RoutingId, Mechanism, ClientKey, PartCount };

  void run() {
    while (true) {
      try {
        answer(zmq::multipart_t(socket_));
      } catch (const zmq::error_t& error) {
        if (error.num() == ETERM) return;
        if (error.num() != EINTR) throw;
      }
    }
  }

  bool admits(const zmq::multipart_t& request) const {
    if (request.size() != PartCount || request[ClientKey].size() != 32) return false;
    std::array<char, 41> key{};
    zmq_z85_encode(key.data(), request[ClientKey].data<uint8_t>(), request[ClientKey].size());
    return std::ranges::find(admitted_keys_, std::string_view(key.data())) != admitted_keys_.end();
  }

  void answer(const zmq::multipart_t& request) {
    const bool admitted = admits(request);
    // The 1st, 2nd, 4th and so on are logged, so that a persistent caller cannot fill the log.
    if (!admitted && std::has_single_bit(++refusals_)) {
      log::warning("refused a connection from {}: its key is not in {} ({} so far)", request.peekstr(Address),
                   wire::kCoordinatorPublicFile, refusals_.load());
    }
    zmq::multipart_t reply;
    reply.addstr("1.0");
    reply.addstr(request.peekstr(RequestId));
    reply.addstr(admitted ? "200" : "400");
    for (int part = 0; part < 3; ++part) reply.addstr("");  // Status text, user and metadata.
    reply.send(socket_);
  }

  zmq::context_t& context_;
  zmq::socket_t socket_;
  std::vector<std::string> admitted_keys_;
  std::atomic<uint64_t>& refusals_;
  std::jthread thread_;
};

}  // namespace

Result<Keys> read_keys(const std::filesystem::path& directory) {
  const auto secret = wire::read_key(directory / wire::kAgentSecretFile);
  if (!secret) return fail(secret.error());
  const auto publics = wire::read_keys(directory / wire::kCoordinatorPublicFile);
  if (!publics) return fail(publics.error());
  return Keys{.agent_secret = *secret, .coordinator_publics = *publics};
}

// The order matters: with no doorkeeper, libzmq admits everybody.
struct Publisher::Sockets {
  Sockets(const Keys& keys, std::atomic<uint64_t>& refusals)
      : doorkeeper(context, keys.coordinator_publics, refusals), socket(context, zmq::socket_type::pub) {}

  zmq::context_t context;
  Doorkeeper doorkeeper;
  zmq::socket_t socket;
};

Result<std::unique_ptr<Publisher>> Publisher::bind(const wire::Endpoint& endpoint, const Keys& keys) {
  if (!wire::is_key(keys.agent_secret) || keys.coordinator_publics.empty() ||
      !std::ranges::all_of(keys.coordinator_publics, wire::is_key)) {
    return fail(ErrorKind::Invalid, "an agent needs its secret key and a coordinator's public key, as Z85 text");
  }
  std::unique_ptr<Publisher> publisher(new Publisher(endpoint));
  if (const Result<> listening = publisher->listen_with(keys); !listening) return fail(listening.error());
  const std::string bound = publisher->sockets_->socket.get(zmq::sockopt::last_endpoint);
  publisher->endpoint_.port = static_cast<uint16_t>(parse_integer(split(bound, ':').back()).value_or(0));
  return publisher;
}

Publisher::Publisher(wire::Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

Publisher::~Publisher() = default;

Result<> Publisher::listen_with(const Keys& keys) {
  sockets_.reset();  // Only the end of its context is sure to have freed the port.
  try {
    auto sockets = std::make_unique<Sockets>(keys, refusals_);
    zmq::socket_t& socket = sockets->socket;
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::curve_server, true);
    socket.set(zmq::sockopt::curve_secretkey, keys.agent_secret);
    socket.set(zmq::sockopt::zap_domain, "tidewater");
    socket.set(zmq::sockopt::sndhwm, kMaxQueuedSamples);
    socket.set(zmq::sockopt::sndbuf, wire::kSocketBufferBytes);
    socket.set(zmq::sockopt::maxmsgsize, kMaxInboundBytes);
    socket.set(zmq::sockopt::handshake_ivl, kHandshakeTimeoutMs);
    socket.set(zmq::sockopt::tcp_maxrt, kUnacknowledgedTimeoutMs);
    socket.set(zmq::sockopt::ipv6, endpoint_.is_ipv6());
    socket.bind(endpoint_.url());
    sockets_ = std::move(sockets);
  } catch (const zmq::error_t& error) {
    return fail(ErrorKind::Unavailable, "cannot listen on {}: {}; check --bind and --port", endpoint_.url(),
                error.what());
  }
  keys_ = keys;
  return {};
}

void Publisher::publish(std::string_view message) {
  if (sockets_) sockets_->socket.send(zmq::buffer(message), zmq::send_flags::dontwait);
}

}  // namespace tidewater::agent
