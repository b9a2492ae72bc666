#include "tools/bench_scale/agent_swarm.h"

#include "common/text.h"

namespace tidewater::bench {
namespace {

// Late enough to leave the coordinator's tick alone, and early enough for 5,000 samples.
constexpr Duration kPreparationLead = 300ms;

}  // namespace

AgentSwarm::AgentSwarm(const Blueprint& blueprint, LiveCluster& cluster, std::string secret_key)
    : blueprint_(blueprint),
      cluster_(cluster),
      secret_key_(std::move(secret_key)),
      messages_(blueprint.machines.size()) {
  for (const Machine& machine : blueprint.machines) meters_.emplace_back(machine, wall_now());
  prepare(wall_now());  // The first time takes longest, since every pod is new.
  listen();
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

nlohmann::json AgentSwarm::figures() const {
  return {{"rounds", rounds_.load()},
          {"sending_ms", sending_ms_.load()},
          {"sample_bytes", sample_bytes_.load()},
          {"drops", drops_.load()}};
}

void AgentSwarm::run(const std::stop_token& stop) {
  WallTime second = std::chrono::ceil<std::chrono::seconds>(wall_now());
  while (sleep_for(stop, second - kPreparationLead - wall_now())) {
    sending_ms_ += std::max<int64_t>(0, (last_encrypted_.load() - (second - 1s)).count());
    prepare(second);
    if (!sleep_for(stop, second - wall_now())) return;
    send();
    if (drop_wanted_.exchange(false)) {
      listen();
      ++drops_;
    }
    second = std::max<WallTime>(second + 1s, std::chrono::floor<std::chrono::seconds>(wall_now()));
  }
}

// The options are the real agent's, but any key is admitted: whom an agent admits costs a coordinator nothing.
void AgentSwarm::listen() {
  sockets_.clear();
  context_.emplace(1, static_cast<int>(meters_.size()) + 1);  // Only the end of the old one surely frees the ports.
  for (const Machine& machine : blueprint_.machines) {
    try {
      zmq::socket_t& socket = sockets_.emplace_back(*context_, zmq::socket_type::pub);
      socket.set(zmq::sockopt::linger, 0);
      socket.set(zmq::sockopt::curve_server, true);
      socket.set(zmq::sockopt::curve_secretkey, secret_key_);
      socket.set(zmq::sockopt::sndhwm, 4);
      socket.set(zmq::sockopt::handshake_ivl, 10'000);
      socket.bind(fmt::format("tcp://{}:{}", machine.agent_ip, port_));
      if (port_ != 0) continue;
      const std::string bound = socket.get(zmq::sockopt::last_endpoint);
      port_ = static_cast<uint16_t>(parse_integer(split(bound, ':').back()).value_or(0));
    } catch (const zmq::error_t& error) {
      throw std::runtime_error(fmt::format("the agent at {} cannot listen: {}", machine.agent_ip, error.what()));
    }
  }
}

void AgentSwarm::prepare(WallTime second) {
  const Activity activity = cluster_.activity_until(second);
  for (const LivePod& pod : activity.changed) meters_[pod.machine->index].follow(pod);
  for (size_t i = 0; i < meters_.size(); ++i) {
    messages_[i] = std::make_shared<std::string>(wire::encode(meters_[i].sample_at(second, activity.utilization)));
  }
}

void AgentSwarm::send() {
  const auto release = [](void* /*data*/, void* hint) {
    const std::unique_ptr<Parcel> parcel(static_cast<Parcel*>(hint));
    parcel->swarm->last_encrypted_ = wall_now();
  };
  for (size_t i = 0; i < sockets_.size(); ++i) {
    std::string& bytes = *messages_[i];
    sample_bytes_ += std::ssize(bytes);
    sockets_[i].send(zmq::message_t(bytes.data(), bytes.size(), release, new Parcel{messages_[i], this}),
                     zmq::send_flags::dontwait);
  }
  ++rounds_;
}

}  // namespace tidewater::bench
