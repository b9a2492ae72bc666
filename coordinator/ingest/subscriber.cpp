#include "coordinator/ingest/subscriber.h"

#include <netdb.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <thread>

#include "common/wire/endpoint.h"
#include "common/wire/sample.h"

namespace tidewater::ingest {
namespace {

// Past this, the link is cut. The margin lets a message that is only somewhat too large be dropped by itself.
constexpr size_t kMaxFrameBytes = 2 * wire::kMaxSampleBytes;
constexpr size_t kReadBytes = size_t{2} * wire::kSocketBufferBytes;
constexpr int kLinksAtOnce = 64;
constexpr size_t kMostLinksHeardSingly = 200;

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

struct Subscriber::Connection {
  Connection(std::string own_url, std::string own_ip, const CurveKeys& keys)
      : url(std::move(own_url)), ip(std::move(own_ip)), session(keys, kMaxFrameBytes) {}
  ~Connection() {
    if (socket >= 0) close(socket);
  }
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // All that we ever send is a few hundred bytes, for which a new socket has room.
  bool send_all(std::string_view bytes) const {
    return bytes.empty() || std::cmp_equal(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL), bytes.size());
  }

  std::string url;
  std::string ip;
  CurveSession session;
  int socket = -1;
  bool connected = false;
};

Result<std::unique_ptr<Subscriber>> Subscriber::open(const Keys& keys) {
  const int poller = epoll_create1(EPOLL_CLOEXEC);
  if (poller < 0) return fail(ErrorKind::Unavailable, "cannot wait for samples: {}", std::strerror(errno));
  std::unique_ptr<Subscriber> subscriber(new Subscriber(poller));
  if (const Result<> used = subscriber->use(keys); !used) return fail(used.error());
  return subscriber;
}

Subscriber::Subscriber(int poller) : poller_(poller), buffer_(kReadBytes) {}

Subscriber::~Subscriber() { close(poller_); }

Result<> Subscriber::use(const Keys& keys) {
  if (keys_ == keys) return {};
  const auto own_public = wire::public_key_of(keys.coordinator_secret);
  if (!own_public) return fail(own_public.error());
  if (!wire::is_key(keys.agent_public)) return fail(ErrorKind::Invalid, "the agents' public key is not Z85 text");
  curve_keys_ = {wire::bytes_of_key(*own_public), wire::bytes_of_key(keys.coordinator_secret),
                 wire::bytes_of_key(keys.agent_public)};
  keys_ = keys;
  return {};
}

void Subscriber::dial(const std::string& url) {
  const wire::Endpoint endpoint = wire::endpoint_of(url);
  auto& connection = connections_[url] = std::make_unique<Connection>(url, endpoint.ip, curve_keys_);
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(endpoint.ip.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found) != 0) {
    fail_link(*connection, LinkEvent::Kind::NetworkFailed);
    return;
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
  const int socket = connection->socket = ::socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &wire::kSocketBufferBytes, sizeof wire::kSocketBufferBytes);
  epoll_event interest{.events = EPOLLOUT, .data = {.ptr = connection.get()}};
  if ((connect(socket, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS) ||
      epoll_ctl(poller_, EPOLL_CTL_ADD, socket, &interest) != 0) {
    fail_link(*connection, LinkEvent::Kind::NetworkFailed);
  }
}

// A child process may hold the socket for a moment, so closing it would not end its events.
void Subscriber::hang_up(const std::string& url) {
  const auto found = connections_.find(url);
  if (found == connections_.end()) return;
  epoll_ctl(poller_, EPOLL_CTL_DEL, found->second->socket, nullptr);
  connections_.erase(found);
}

void Subscriber::receive(Duration patience, const std::function<void(const Message&)>& accept) {
  std::array<epoll_event, kLinksAtOnce> ready{};
  const int count = epoll_wait(poller_, ready.data(), kLinksAtOnce, static_cast<int>(patience.count()));
  const auto backlog = count == kLinksAtOnce ? CurveSession::Backlog::Shed : CurveSession::Backlog::Open;
  for (const epoll_event& event : std::span(ready).first(std::max(count, 0))) {
    Connection& connection = *static_cast<Connection*>(event.data.ptr);
    if (const auto failure = connection.connected ? read(connection, backlog, accept) : greet(connection))
      fail_link(connection, *failure);
  }
  // Among thousands of links, waking for each sample would cost as much as reading it.
  if (count > 0 && count < kLinksAtOnce && connections_.size() > kMostLinksHeardSingly)
    std::this_thread::sleep_for(2ms);
}

// A dial that was refused shows here, as a send that fails.
std::optional<LinkEvent::Kind> Subscriber::greet(Connection& connection) const {
  epoll_event interest{.events = EPOLLIN, .data = {.ptr = &connection}};
  connection.connected = connection.send_all(CurveSession::greeting()) &&
                         epoll_ctl(poller_, EPOLL_CTL_MOD, connection.socket, &interest) == 0;
  return connection.connected ? std::nullopt : std::optional(LinkEvent::Kind::NetworkFailed);
}

// One read for each link in turn, so that none can starve the others.
std::optional<LinkEvent::Kind> Subscriber::read(Connection& connection, CurveSession::Backlog backlog,
                                                const std::function<void(const Message&)>& accept) {
  const ssize_t size = recv(connection.socket, buffer_.data(), buffer_.size(), 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return std::nullopt;
  // An agent answers a handshake for another key by hanging up.
  const LinkEvent::Kind cut =
      connection.session.is_established() ? LinkEvent::Kind::NetworkFailed : LinkEvent::Kind::HandshakeFailed;
  if (size <= 0) return cut;
  std::string reply;
  const auto fault = connection.session.receive(
      {buffer_.data(), static_cast<size_t>(size)}, reply,
      [&](std::string_view bytes, bool has_more_parts) { accept({connection.ip, bytes, has_more_parts}); }, backlog);
  shed_ += connection.session.take_shed_count();
  if (fault == CurveSession::Fault::Oversized) return LinkEvent::Kind::CutForSize;
  if (fault) return cut;
  return connection.send_all(reply) ? std::nullopt : std::optional(LinkEvent::Kind::NetworkFailed);
}

void Subscriber::fail_link(const Connection& connection, LinkEvent::Kind kind) {
  events_.push_back({connection.url, kind});
  hang_up(events_.back().url);
}

}  // namespace tidewater::ingest
