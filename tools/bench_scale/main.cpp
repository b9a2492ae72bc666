// tidewater-bench-cluster: a generated cluster for a real coordinator to run against. tools/bench/scale.py drives it.
#include <malloc.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <fstream>
#include <iostream>

#include "common/clock.h"
#include "common/wire/descriptors.h"
#include "common/wire/keys.h"
#include "tools/bench_scale/preload.h"
#include "tools/bench_scale/rig.h"

namespace tidewater::bench {
namespace {

void prepare_process(size_t nodes) {
  std::signal(SIGPIPE, SIG_IGN);
  // Or each page of a list would be mapped and faulted in afresh.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  wire::raise_descriptor_limit();
  const size_t needed = 3 * nodes + 200;  // An agent has a mailbox, a listener and a link.
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
    throw std::runtime_error(
        fmt::format("{} nodes need {} descriptors; raise `ulimit -Hn`, which is {}", nodes, needed, limit.rlim_cur));
  }
}

// Gives the agents' secret key.
std::string write_keys(const std::filesystem::path& directory) {
  const auto files = wire::generate_key_files();
  for (const auto& [name, text] : files) {
    if (!(std::ofstream(directory / name) << text << std::flush)) {
      throw std::runtime_error("cannot write " + (directory / name).string());
    }
  }
  return files.at(std::string(wire::kAgentSecretFile)).substr(0, 40);
}

int run(int argc, char** argv) {
  CLI::App app("Stands in, on loopback, for a cluster's API server, cloud and agents.");
  app.footer(std::string(kRigCommands));
  size_t nodes = 5000;
  std::filesystem::path keys;
  std::string spec_text = "{}";
  app.add_option("--nodes", nodes, "All else grows with it")->check(CLI::Range(20, 50'000))->capture_default_str();
  app.add_option("--keys", keys, "Write new keys here, for the coordinator")->required()->check(CLI::ExistingDirectory);
  app.add_option("--scaler-spec", spec_text, "Merge this into every scaler's spec")->type_name("JSON");
  std::filesystem::path history;
  app.add_option("--preload", history, "Write a history with trusted forecasts here")->type_name("DIR");
  nlohmann::json spec;
  try {
    app.parse(argc, argv);
    spec = nlohmann::json::parse(spec_text, nullptr, false);
    if (!spec.is_object()) throw CLI::ValidationError("--scaler-spec", "must be a JSON object");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  prepare_process(nodes);
  if (!history.empty()) preload_forecasts(Blueprint(nodes, wall_now()), history);
  Rig rig(nodes, spec, write_keys(keys));
  std::cout << rig.description() << '\n' << std::flush;
  for (std::string line; std::getline(std::cin, line);) std::cout << rig.obey(line) << '\n' << std::flush;
  return 0;
}

}  // namespace
}  // namespace tidewater::bench

int main(int argc, char** argv) {
  try {
    return tidewater::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
