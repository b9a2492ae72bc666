#include "coordinator/ingest/subscriber.h"

#include <algorithm>
#include <cstring>
#include <zmq.hpp>

#include "common/wire/keys.h"
#include "common/wire/sample.h"

namespace tidewater::ingest {
namespace {

constexpr int kMaxQueuedMessages = 2;  // For each agent.
// Past this, libzmq cuts the link. The margin lets a message that is only somewhat too large be dropped by itself.
constexpr int64_t kMaxFrameBytes = 2 * wire::kMaxSampleBytes;
// In effect never. Turning redials off (-1) would also silence the event that we read as NetworkFailed.
constexpr int kLibraryRedialMs = 3'600'000;
constexpr const char* kMonitorUrl = "inproc://link-events";
constexpr int kMonitoredEvents = ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_CONNECT_RETRIED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                                 ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;

// False if nothing came in time, or a signal came first.
bool receive(zmq::socket_t& socket, zmq::message_t& part, int flags) {
  return zmq_msg_recv(part.handle(), socket.handle(), flags) >= 0;
}

// The later parts of a message are there as soon as the first is.
void receive_next_part(zmq::socket_t& socket, zmq::message_t& part) {
  while (!receive(socket, part, ZMQ_DONTWAIT) && zmq_errno() == EINTR) continue;
}

}  // namespace

Result<std::vector<Keys>> read_keys(const std::filesystem::path& directory) {
  const auto secrets = wire::read_keys(directory / wire::kCoordinatorSecretFile);
  if (!secrets) return fail(secrets.error());
  const auto agents = wire::read_keys(directory / wire::kAgentPublicFile);
  if (!agents) return fail(agents.error());
  std::vector<Keys> sets(std::max(secrets->size(), agents->size()));
  for (size_t line = 0; line < sets.size(); ++line) {
    sets[line] = {secrets->at(std::min(line, secrets->size() - 1)), agents->at(std::min(line, agents->size() - 1))};
  }
  return sets;
}

struct Subscriber::Sockets {
  zmq::context_t context;
  zmq::socket_t events{context, zmq::socket_type::pair};
  zmq::socket_t samples{context, zmq::socket_type::sub};
};

Result<std::unique_ptr<Subscriber>> Subscriber::open(const Keys& keys) {
  try {
    auto sockets = std::make_unique<Sockets>();
    zmq::socket_t& samples = sockets->samples;
    samples.set(zmq::sockopt::linger, 0);
    samples.set(zmq::sockopt::rcvhwm, kMaxQueuedMessages);
    samples.set(zmq::sockopt::maxmsgsize, kMaxFrameBytes);
    samples.set(zmq::sockopt::reconnect_ivl, kLibraryRedialMs);
    samples.set(zmq::sockopt::subscribe, "");
    if (zmq_socket_monitor(samples.handle(), kMonitorUrl, kMonitoredEvents) != 0) throw zmq::error_t();
    // A full queue of events would stall all of libzmq. Its length is bounded anyway, by a few events a dial.
    sockets->events.set(zmq::sockopt::rcvhwm, 0);
    sockets->events.connect(kMonitorUrl);
    std::unique_ptr<Subscriber> subscriber(new Subscriber(std::move(sockets)));
    if (const Result<> used = subscriber->use(keys); !used) return fail(used.error());
    return subscriber;
  } catch (const zmq::error_t& error) {
    return fail(ErrorKind::Unavailable, "cannot open the socket for samples: {}", error.what());
  }
}

Subscriber::Subscriber(std::unique_ptr<Sockets> sockets) : sockets_(std::move(sockets)) {}

// An event that is sent once its reader has closed would block libzmq's thread for ever.
Subscriber::~Subscriber() { zmq_socket_monitor(sockets_->samples.handle(), nullptr, 0); }

Result<> Subscriber::use(const Keys& keys) {
  if (keys_ == keys) return {};
  const auto own_public = wire::public_key_of(keys.coordinator_secret);
  if (!own_public) return fail(own_public.error());
  if (!wire::is_key(keys.agent_public)) return fail(ErrorKind::Invalid, "the agents' public key is not Z85 text");
  zmq::socket_t& samples = sockets_->samples;
  samples.set(zmq::sockopt::curve_serverkey, keys.agent_public);
  samples.set(zmq::sockopt::curve_publickey, *own_public);
  samples.set(zmq::sockopt::curve_secretkey, keys.coordinator_secret);
  keys_ = keys;
  return {};
}

void Subscriber::dial(const std::string& url) {
  // Set for each link, or else IPv4 peers would be reported in IPv6's spelling.
  sockets_->samples.set(zmq::sockopt::ipv6, url.find('[') != std::string::npos);
  zmq_connect(sockets_->samples.handle(), url.c_str());  // A failure shows as silence, and is then tried again.
}

void Subscriber::hang_up(const std::string& url) { zmq_disconnect(sockets_->samples.handle(), url.c_str()); }

// This waits in recv and takes all parts, rather than poll: polling a SUB socket reads a first part ahead, and libzmq
// aborts if that link is hung up before the rest is read.
std::optional<Message> Subscriber::next_message(Duration patience) {
  zmq::socket_t& samples = sockets_->samples;
  samples.set(zmq::sockopt::rcvtimeo, static_cast<int>(patience.count()));
  zmq::message_t part;
  if (!receive(samples, part, 0)) return std::nullopt;
  const char* peer_ip = zmq_msg_gets(part.handle(), "Peer-Address");
  Message message{.peer_ip = peer_ip ? peer_ip : "", .bytes = part.to_string(), .has_more_parts = part.more()};
  while (part.more()) receive_next_part(samples, part);
  return message;
}

std::optional<LinkEvent> Subscriber::next_event() {
  zmq::message_t part;
  if (!receive(sockets_->events, part, ZMQ_DONTWAIT)) return std::nullopt;
  uint16_t code = 0;
  std::memcpy(&code, part.data(), sizeof(code));
  receive_next_part(sockets_->events, part);

  LinkEvent event{.url = part.to_string(), .kind = LinkEvent::Kind::HandshakeFailed};
  if (code == ZMQ_EVENT_DISCONNECTED) event.kind = LinkEvent::Kind::Disconnected;
  if (code == ZMQ_EVENT_CONNECT_RETRIED) event.kind = LinkEvent::Kind::NetworkFailed;
  return event;
}

}  // namespace tidewater::ingest
