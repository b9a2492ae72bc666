#include "coordinator/ingest/subscriber.h"

#include <gtest/gtest.h>

#include <zmq.hpp>

#include "tests/support/eventually.h"

namespace tidewater::ingest {
namespace {

TEST(Subscriber, ThatIsBehindShedsTheOldestMessagesAndCountsThem) {
  constexpr int kLinks = 100;
  constexpr int kMostRounds = 200;
  const wire::KeyPair agent = wire::generate_key_pair();
  const auto subscriber = Subscriber::open({wire::generate_key_pair().secret_key, agent.public_key}).value();
  zmq::context_t context;
  zmq::socket_t agents(context, zmq::socket_type::xpub);
  agents.set(zmq::sockopt::linger, 0);
  agents.set(zmq::sockopt::curve_server, true);
  agents.set(zmq::sockopt::curve_secretkey, agent.secret_key);
  agents.set(zmq::sockopt::xpub_verbose, true);
  for (int link = 0; link < kLinks; ++link) {
    agents.bind("tcp://127.0.0.1:*");
    subscriber->dial(agents.get(zmq::sockopt::last_endpoint));
  }
  std::map<std::string, int> heard;
  const auto hear = [&] { subscriber->receive(0ms, [&](const Message& each) { ++heard[std::string(each.bytes)]; }); };
  int subscriptions = 0;
  ASSERT_TRUE(testing::eventually([&] {
    hear();
    for (zmq::message_t message; agents.recv(message, zmq::recv_flags::dontwait);) ++subscriptions;
    return subscriptions == kLinks;
  }));

  // How much has arrived by each read is up to the threads, so it may take more than one round.
  uint64_t shed = 0;
  for (int round = 0; round < kMostRounds && shed == 0; ++round) {
    heard.clear();
    for (const std::string_view text : {"old", "old", "old", "new"}) agents.send(zmq::buffer(text));
    ASSERT_TRUE(testing::eventually([&] {
      hear();
      return heard["new"] == kLinks;
    }));
    shed = subscriber->take_shed_count();
    EXPECT_EQ(heard["old"] + shed, 3 * kLinks);
  }
  EXPECT_GT(shed, 0);
}

}  // namespace
}  // namespace tidewater::ingest
