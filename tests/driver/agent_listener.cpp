// tidewater-agent-listener KEYS: a coordinator's end of the link to one agent on loopback, whose node is "node".
// Writes that agent's keys to KEYS, prints "ready", and reads its port from standard input. Then it prints what the
// engine would be given, a line of JSON a sample, until standard input closes.
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <thread>

#include "common/clock.h"
#include "common/wire/keys.h"
#include "coordinator/ingest/receiver.h"

namespace tidewater {
namespace {

using Json = nlohmann::json;

Json or_null(const std::optional<int64_t>& figure) { return figure ? Json(*figure) : Json(); }

Json json_of(const NodeUsage& usage, const SlowUsage& slow) {
  Json pods = Json::object();
  for (const PodUsage& pod : usage.pods.list()) {
    Json containers = Json::array();
    for (const ContainerUsage& container : pod.containers) {
      containers.push_back({{"millicores", or_null(container.cpu_millicores)},
                            {"throttled_permille", or_null(container.throttled_permille)},
                            {"working_set_kib", or_null(container.working_set_kib)}});
    }
    pods[pod.uid] = {{"millicores", or_null(pod.cpu_millicores)}, {"containers", containers}};
  }
  Json volumes = Json::object();
  for (const VolumeUsage& volume : slow.volumes)
    volumes[volume.volume] = volume.filesystem ? Json(volume.filesystem->used_kib) : Json();
  // Only a sample with gauges lists the volumes that have not changed.
  return {{"interval_ms", usage.interval.count()},
          {"millicores", or_null(usage.cpu_millicores)},
          {"pods", pods},
          {"has_gauges", !slow.nodes.empty()},
          {"volumes_used_kib", volumes}};
}

int run(const std::filesystem::path& key_directory) {
  const wire::KeyPair agent = wire::generate_key_pair();
  const wire::KeyPair coordinator = wire::generate_key_pair();
  std::ofstream(key_directory / wire::kAgentSecretFile) << agent.secret_key;
  std::ofstream(key_directory / wire::kCoordinatorPublicFile) << coordinator.public_key;
  const auto receiver = ingest::Receiver::start({.keys = {coordinator.secret_key, agent.public_key}}).value();
  std::cout << "ready\n" << std::flush;

  const std::jthread printer([&receiver](const std::stop_token& stop) {
    while (sleep_for(stop, 50ms)) {
      SlowUsage slow;
      for (const NodeUsage& usage : receiver->drain(&slow)) std::cout << json_of(usage, slow) << '\n' << std::flush;
    }
  });
  for (uint16_t port = 0; std::cin >> port;) receiver->set_agents({{"node", "127.0.0.1", port}});
  return 0;
}

}  // namespace
}  // namespace tidewater

int main(int argc, char** argv) {
  try {
    if (argc == 2) return tidewater::run(argv[1]);
    std::cerr << "usage: tidewater-agent-listener KEYS\n";
  } catch (const std::exception& error) {
    std::cerr << "tidewater-agent-listener: " << error.what() << '\n';
  }
  return 2;
}
