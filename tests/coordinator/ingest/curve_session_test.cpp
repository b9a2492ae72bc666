// The other end is libzmq's own, on loopback.
#include "coordinator/ingest/curve_session.h"

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <zmq.hpp>

#include "common/wire/endpoint.h"
#include "tests/support/eventually.h"

namespace tidewater::ingest {
namespace {

using testing::eventually;
using Fault = CurveSession::Fault;
using Texts = std::vector<std::string>;

constexpr size_t kMostFrameBytes = 4000;

class Curve : public ::testing::Test {
 protected:
  Curve() {
    server_.set(zmq::sockopt::linger, 0);
    server_.set(zmq::sockopt::curve_server, true);
    server_.set(zmq::sockopt::curve_secretkey, agent_.secret_key);
    server_.bind("tcp://127.0.0.1:*");
    const sockaddr_in address{
        AF_INET, htons(wire::endpoint_of(server_.get(zmq::sockopt::last_endpoint)).port), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    write_out(CurveSession::greeting());
  }
  ~Curve() override { close(socket_); }

  void write_out(const std::string& bytes) const {
    EXPECT_EQ(send(socket_, bytes.data(), bytes.size(), 0), bytes.size());
  }

  std::string read_some() const {
    std::string bytes(1 << 16, '\0');
    bytes.resize(std::max<ssize_t>(0, recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT)));
    return bytes;
  }

  std::optional<Fault> feed(std::string_view bytes, CurveSession::Backlog backlog = CurveSession::Backlog::Open) {
    std::string reply;
    const auto fault = session_.receive(
        bytes, reply,
        [this](std::string_view part, bool has_more_parts) {
          heard_.push_back(std::string(part) + (has_more_parts ? "..." : ""));
        },
        backlog);
    write_out(reply);
    return fault;
  }

  void feed_bytewise() {
    for (const char byte : read_some()) EXPECT_EQ(feed({&byte, 1}), std::nullopt);
  }

  void subscribe() {
    zmq::message_t subscription;
    ASSERT_TRUE(eventually([&] {
      feed_bytewise();
      return server_.recv(subscription, zmq::recv_flags::dontwait).has_value();
    }));
    EXPECT_EQ(subscription.to_string(), "\x01");
  }

  // The frame of a short message, as it is on the wire.
  std::string published(std::string_view text) {
    server_.send(zmq::buffer(text));
    std::string frame;
    EXPECT_TRUE(eventually([&] { return (frame += read_some()).size() > 2 && frame.size() == size_t{2} + frame[1]; }));
    return frame;
  }

  wire::KeyPair agent_ = wire::generate_key_pair();
  wire::KeyPair own_ = wire::generate_key_pair();
  CurveSession session_{
      {wire::bytes_of_key(own_.public_key), wire::bytes_of_key(own_.secret_key), wire::bytes_of_key(agent_.public_key)},
      kMostFrameBytes};
  zmq::context_t context_;
  zmq::socket_t server_{context_, zmq::socket_type::xpub};
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
  Texts heard_;
};

TEST_F(Curve, HearsShortAndLongMessagesHoweverTheyAreSplitAndOnlyTheFirstOfSeveralParts) {
  subscribe();
  const std::string large(3000, 'x');
  server_.send(zmq::str_buffer("first"), zmq::send_flags::sndmore);
  server_.send(zmq::str_buffer("second"), zmq::send_flags::sndmore);
  for (const std::string& text : Texts{"last", "", large, "end"}) server_.send(zmq::buffer(text));
  EXPECT_TRUE(eventually([&] {
    feed_bytewise();
    return heard_.size() >= 4;
  }));
  EXPECT_EQ(heard_, (Texts{"first...", "", large, "end"}));
}

TEST_F(Curve, ShedsAllOfABacklogButTheLastMessageThatIsWhole) {
  subscribe();
  std::string frames;
  for (const char* text : {"a", "b", "c", "d"}) frames += published(text);
  EXPECT_EQ(feed(frames.substr(0, frames.size() - 1), CurveSession::Backlog::Shed), std::nullopt);
  EXPECT_EQ(heard_, Texts{"c"});
  EXPECT_EQ(session_.take_shed_count(), 2);

  EXPECT_EQ(feed(frames.substr(frames.size() - 1), CurveSession::Backlog::Shed), std::nullopt);
  EXPECT_EQ(heard_, (Texts{"c", "d"}));
  EXPECT_EQ(session_.take_shed_count(), 0);
}

TEST_F(Curve, RefusesAReplayedMessage) {
  subscribe();
  const std::string frame = published("once");
  EXPECT_EQ(feed(frame), std::nullopt);
  EXPECT_EQ(feed(frame), Fault::Garbled);
  EXPECT_EQ(heard_, Texts{"once"});
}

TEST_F(Curve, RefusesAnAlteredMessage) {
  subscribe();
  std::string frame = published("true");
  frame.back() ^= 1;
  EXPECT_EQ(feed(frame), Fault::Garbled);
  EXPECT_EQ(heard_, Texts{});
}

TEST_F(Curve, RefusesAnOversizedFrameByItsHeader) {
  subscribe();
  EXPECT_EQ(feed(std::string("\x02\0\0\0\0\0\0\x10\0", 9)), Fault::Oversized);
}

TEST_F(Curve, RefusesAWelcomeThatTheAgentsKeyDidNotSeal) {
  EXPECT_EQ(feed(CurveSession::greeting()), std::nullopt);
  EXPECT_EQ(feed("\x04\xa8\x07WELCOME" + std::string(160, 'x')), Fault::HandshakeFailed);
}

TEST_F(Curve, HoldsNoLargeFrameOfAPeerThatHasProvedNothing) {
  EXPECT_EQ(feed(CurveSession::greeting() + std::string("\x06\0\0\0\0\0\0\x08\0", 9)), Fault::HandshakeFailed);
}

TEST_F(Curve, RefusesAPeerWithoutCurve) {
  EXPECT_EQ(feed(CurveSession::greeting().replace(12, 5, std::string("NULL\0", 5))), Fault::HandshakeFailed);
}

}  // namespace
}  // namespace tidewater::ingest
