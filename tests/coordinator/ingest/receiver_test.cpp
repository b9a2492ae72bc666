// Real ZeroMQ on loopback, between the receiver and both real and scripted agents.
#include "coordinator/ingest/receiver.h"

#include <gtest/gtest.h>

#include <zmq.hpp>

#include "agent/agent.h"
#include "common/temp_dir.h"
#include "common/text.h"
#include "common/wire/keys.h"
#include "tests/support/eventually.h"
#include "tests/support/write_file.h"

namespace tidewater::ingest {
namespace {

using testing::eventually;
using testing::write_file;

// Sends whatever a test tells it to. Being an XPUB socket, it sees each new subscription.
class ScriptedAgent {
 public:
  ScriptedAgent(const std::string& secret_key, AgentAddress address) : address_(std::move(address)) {
    socket_.set(zmq::sockopt::linger, 0);
    socket_.set(zmq::sockopt::curve_server, true);
    socket_.set(zmq::sockopt::curve_secretkey, secret_key);
    socket_.set(zmq::sockopt::xpub_verbose, true);
    socket_.bind(wire::Endpoint{address_.ip, address_.port}.url());
    const std::string bound = socket_.get(zmq::sockopt::last_endpoint);
    address_.port = static_cast<uint16_t>(parse_integer(split(bound, ':').back()).value());
  }

  const AgentAddress& address() const { return address_; }
  bool await_dial() { return await_subscription("\x01"); }
  bool await_hang_up() { return await_subscription(std::string(1, '\0')); }

  std::string next_sample() {
    return wire::encode({.node = address_.node, .boot_id = "boot", .monotonic_ns = stamp_ns_ += 1'000'000'000});
  }
  void send(std::string_view bytes, zmq::send_flags flags = zmq::send_flags::none) {
    socket_.send(zmq::buffer(bytes), flags);
  }

 private:
  bool await_subscription(const std::string& change) {
    zmq::message_t message;
    return eventually(
        [&] { return socket_.recv(message, zmq::recv_flags::dontwait) && message.to_string() == change; });
  }

  zmq::context_t context_;
  zmq::socket_t socket_{context_, zmq::socket_type::xpub};
  AgentAddress address_;
  int64_t stamp_ns_ = 0;
};

class ReceiverTest : public ::testing::Test {
 protected:
  // So long that only a test of silence can come to depend on it.
  static constexpr Duration kNever = 1h;

  std::unique_ptr<Receiver> start_receiver(const wire::KeyPair& own, Duration silence_limit = kNever) const {
    return Receiver::start({.keys = {own.secret_key, agent_keys_.public_key}, .silence_limit = silence_limit}).value();
  }

  agent::Agent::Options agent_options(const std::string& node, const std::string& ip) const {
    return {.node_name = node,
            .bind_ip = ip,
            .port = 0,
            .keys = {agent_keys_.secret_key, {coordinator_keys_.public_key}},
            .sources = {dir_.path(), dir_.path(), dir_.path(), dir_.path()}};
  }

  std::unique_ptr<ScriptedAgent> dial_scripted_agent() {
    auto agent = std::make_unique<ScriptedAgent>(agent_keys_.secret_key, AgentAddress{"n1", "127.0.0.2", 0});
    receiver_->set_agents({agent->address()});
    EXPECT_TRUE(agent->await_dial());
    return agent;
  }

  // Sends a good sample, and returns the counters once it has been heard.
  Counters counters_after_good_sample(ScriptedAgent& agent) {
    const uint64_t before = receiver_->counters().received;
    agent.send(agent.next_sample());
    EXPECT_TRUE(eventually([&] { return receiver_->counters().received > before; }));
    return receiver_->counters();
  }

  TempDir dir_;
  wire::KeyPair agent_keys_ = wire::generate_key_pair();
  wire::KeyPair coordinator_keys_ = wire::generate_key_pair();
  std::unique_ptr<Receiver> receiver_ = start_receiver(coordinator_keys_);
};

TEST_F(ReceiverTest, CarriesACgroupCounterAllTheWayToARate) {
  const auto cpu_stat = write_file(dir_.path() / "kubepods/poda-1/cpu.stat", "usage_usec 0\n");
  const auto first = agent::Agent::start(agent_options("n2", "127.0.0.2")).value();
  const auto second = agent::Agent::start(agent_options("n1", "127.0.0.3")).value();
  receiver_->set_agents({{"n2", "127.0.0.2", first->port()}, {"n1", "127.0.0.3", second->port()}, {"n3", "no-ip"}});

  std::set<std::string> busy_nodes;
  int usage_us = 0;
  EXPECT_TRUE(eventually([&] {
    // Without truncating, so that no read finds the file empty.
    std::fstream(cpu_stat) << fmt::format("usage_usec {}\n", usage_us += 1000);
    const std::vector<NodeUsage> usages = receiver_->drain();
    for (const NodeUsage& usage : usages) {
      if (usage.pods.at(0).uid == "a-1" && usage.pods.at(0).cpu_millicores > 0) busy_nodes.insert(usage.node);
    }
    return busy_nodes.size() == 2;
  }));
  EXPECT_EQ(receiver_->counters(), Counters{.received = receiver_->counters().received});
}

TEST_F(ReceiverTest, HearsIpv6InAnySpelling) {
  const auto agent = agent::Agent::start(agent_options("n1", "::1"));
  if (!agent) GTEST_SKIP() << "this machine has no IPv6 loopback: " << agent.error().message;
  receiver_->set_agents({{"n1", "0:0::0001", (*agent)->port()}});
  EXPECT_TRUE(eventually([&] { return !receiver_->drain().empty(); }));
}

TEST_F(ReceiverTest, DrainsOneEntryANodeInOrder) {
  ScriptedAgent b(agent_keys_.secret_key, {"b", "127.0.0.2", 0});
  ScriptedAgent a(agent_keys_.secret_key, {"a", "127.0.0.3", 0});
  receiver_->set_agents({b.address(), a.address()});
  ASSERT_TRUE(a.await_dial() && b.await_dial());
  for (ScriptedAgent* agent : {&b, &b, &a}) counters_after_good_sample(*agent);
  EXPECT_EQ(receiver_->drain(), (std::vector<NodeUsage>{{.node = "a"}, {.node = "b"}}));
  EXPECT_TRUE(receiver_->drain().empty());
}

TEST_F(ReceiverTest, CountsBadMessagesAndHearsTheNextGoodOne) {
  const auto agent = dial_scripted_agent();
  const std::string good = agent->next_sample();
  agent->send(good);
  ASSERT_TRUE(eventually([&] { return receiver_->counters().received == 1; }));
  agent->send(good);
  agent->send(good.substr(0, good.size() - 8));
  agent->send("");
  agent->send(std::string(64, '\xff'));
  agent->send(agent->next_sample(), zmq::send_flags::sndmore);
  agent->send(agent->next_sample());
  agent->send(std::string(wire::kMaxSampleBytes + 8, '\0'));
  EXPECT_EQ(counters_after_good_sample(*agent),
            (Counters{.received = 2, .malformed = 4, .oversized = 1, .out_of_order = 1}));
}

TEST_F(ReceiverTest, CountsAMessageThatMakesTheLibraryCutTheLinkAndRedials) {
  const auto agent = dial_scripted_agent();
  agent->send(std::string(3 * wire::kMaxSampleBytes, '\0'));
  ASSERT_TRUE(agent->await_dial());
  EXPECT_EQ(counters_after_good_sample(*agent), (Counters{.received = 1, .oversized = 1}));
}

TEST_F(ReceiverTest, AnAgentSpeaksOnlyForItsOwnNode) {
  ScriptedAgent agent(agent_keys_.secret_key, {"n1", "127.0.0.2", 0});
  ScriptedAgent other(agent_keys_.secret_key, {"n2", "127.0.0.3", 0});
  receiver_->set_agents({agent.address(), other.address()});
  ASSERT_TRUE(agent.await_dial());
  agent.send(other.next_sample());
  agent.send(wire::encode({.node = "unknown", .boot_id = "boot"}));
  EXPECT_EQ(counters_after_good_sample(agent), (Counters{.received = 1, .wrong_peer = 2}));
  EXPECT_EQ(receiver_->drain(), std::vector<NodeUsage>{{.node = "n1"}});
}

TEST_F(ReceiverTest, AnAgentAdmitsOnlyListedCoordinatorsAndIsRedialledUntilItDoes) {
  const wire::KeyPair next_keys = wire::generate_key_pair();
  const auto next = start_receiver(next_keys);
  agent::Agent::Options options = agent_options("n1", "127.0.0.2");
  auto agent = agent::Agent::start(options).value();
  options.port = agent->port();
  for (Receiver* receiver : {receiver_.get(), next.get()}) receiver->set_agents({{"n1", "127.0.0.2", options.port}});
  EXPECT_TRUE(eventually([&] { return next->counters().wrong_key >= 2 && receiver_->counters().received > 0; }));
  EXPECT_GE(agent->refusals(), 2);
  EXPECT_EQ(next->counters(), Counters{.wrong_key = next->counters().wrong_key});

  agent.reset();
  const uint64_t before = receiver_->counters().received;
  options.keys.coordinator_publics.push_back(next_keys.public_key);
  agent = agent::Agent::start(options).value();
  EXPECT_TRUE(eventually([&] { return next->counters().received > 0 && receiver_->counters().received > before + 1; }));
}

TEST_F(ReceiverTest, AnAgentWithTheWrongKeyIsCountedUntilItIsRepaired) {
  auto agent =
      std::make_unique<ScriptedAgent>(wire::generate_key_pair().secret_key, AgentAddress{"n1", "127.0.0.2", 0});
  const AgentAddress address = agent->address();
  receiver_->set_agents({address});
  EXPECT_TRUE(eventually([&] { return receiver_->counters().wrong_key > 0; }));
  agent.reset();
  agent = std::make_unique<ScriptedAgent>(agent_keys_.secret_key, address);
  ASSERT_TRUE(agent->await_dial());
  EXPECT_EQ(counters_after_good_sample(*agent).oversized, 0);
}

TEST_F(ReceiverTest, SamplesThatNoTickTakesGiveWayToTheNewestAndAreCounted) {
  const auto agent = dial_scripted_agent();
  for (int i = 0; i < 5; ++i) agent->send(agent->next_sample());
  ASSERT_TRUE(eventually([&] { return receiver_->counters().received == 5; }));
  EXPECT_EQ(receiver_->superseded(), 4);
  EXPECT_EQ(receiver_->drain().size(), 1);
}

TEST_F(ReceiverTest, AnAgentsRestartIsNoDrop) {
  auto agent = dial_scripted_agent();
  const AgentAddress address = agent->address();
  agent.reset();
  agent = std::make_unique<ScriptedAgent>(agent_keys_.secret_key, address);
  ASSERT_TRUE(agent->await_dial());
  EXPECT_EQ(counters_after_good_sample(*agent), Counters{.received = 1});
}

// To the receiver, this is what a dead machine looks like: an open connection on which nothing comes.
TEST_F(ReceiverTest, ASilentLinkIsReplaced) {
  receiver_ = start_receiver(coordinator_keys_, 1s);
  const auto agent = dial_scripted_agent();
  ASSERT_TRUE(agent->await_dial());
  EXPECT_TRUE(eventually([&] {
    agent->send(agent->next_sample());
    return receiver_->counters().received > 0;
  }));
}

TEST_F(ReceiverTest, HangsUpOnAnAgentThatIsNoLongerWantedAndForgetsIt) {
  const auto agent = dial_scripted_agent();
  counters_after_good_sample(*agent);
  receiver_->set_agents({});
  EXPECT_TRUE(receiver_->drain().empty());
  EXPECT_TRUE(agent->await_hang_up());
}

TEST_F(ReceiverTest, SurvivesLinksThatGoWithTheirQueuesFull) {
  for (int round = 0; round < 10; ++round) {
    const auto agent = dial_scripted_agent();
    for (int i = 0; i < 900; ++i) agent->send("part", i % 3 == 2 ? zmq::send_flags::none : zmq::send_flags::sndmore);
    if (round % 2 == 0) receiver_->set_agents({});
  }
  EXPECT_EQ(counters_after_good_sample(*dial_scripted_agent()).received, 1);
}

TEST_F(ReceiverTest, AnAgentGivesNothingToASubscriberWithoutCurve) {
  const auto agent = agent::Agent::start(agent_options("n1", "127.0.0.2")).value();
  zmq::context_t context;
  zmq::socket_t plain(context, zmq::socket_type::sub);
  plain.set(zmq::sockopt::linger, 0);
  plain.set(zmq::sockopt::subscribe, "");
  plain.connect(wire::Endpoint{"127.0.0.2", agent->port()}.url());
  receiver_->set_agents({{"n1", "127.0.0.2", agent->port()}});
  ASSERT_TRUE(eventually([&] { return receiver_->counters().received >= 2; }));
  zmq::message_t message;
  EXPECT_FALSE(plain.recv(message, zmq::recv_flags::dontwait));
}

TEST_F(ReceiverTest, BadOptionsAreErrorsAtTheStart) {
  const auto running = agent::Agent::start(agent_options("n1", "127.0.0.2")).value();
  std::vector<agent::Agent::Options> bad(5, agent_options("n1", "127.0.0.2"));
  bad[0].port = running->port();
  bad[1].bind_ip = "not-an-ip";
  bad[2].node_name.clear();
  bad[3].keys.coordinator_publics.clear();
  bad[4].keys.agent_secret = "short";
  for (const auto& options : bad) EXPECT_FALSE(agent::Agent::start(options));
  EXPECT_FALSE(Receiver::start({.keys = {"short", agent_keys_.public_key}}));
  EXPECT_FALSE(Receiver::start({.keys = {coordinator_keys_.secret_key, ""}}));
}

TEST_F(ReceiverTest, EachSideReadsOnlyItsOwnTwoKeyFiles) {
  write_file(dir_.path() / "agent/agent.secret", agent_keys_.secret_key);
  write_file(dir_.path() / "agent/coordinator.public", coordinator_keys_.public_key);
  write_file(dir_.path() / "coordinator/coordinator.secret", coordinator_keys_.secret_key);
  write_file(dir_.path() / "coordinator/agent.public", agent_keys_.public_key);
  agent::Agent::Options options = agent_options("n1", "127.0.0.2");
  options.key_directory = dir_.path() / "agent";
  const auto agent = agent::Agent::start(options).value();
  receiver_ = Receiver::start({.key_directory = dir_.path() / "coordinator"}).value();
  receiver_->set_agents({{"n1", "127.0.0.2", agent->port()}});
  EXPECT_TRUE(eventually([&] { return receiver_->counters().received > 0; }));
}

}  // namespace
}  // namespace tidewater::ingest
