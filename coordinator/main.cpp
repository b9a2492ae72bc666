#include <CLI/CLI.hpp>
#include <cstring>
#include <iostream>

#include "common/log_option.h"
#include "common/stop_signal.h"
#include "common/version.h"
#include "coordinator/config/config.h"
#include "coordinator/runtime/coordinator.h"
#include "coordinator/runtime/key_maker.h"

// For jemalloc. A large cluster's tick mostly waits for address translation, and takes under half as long on huge
// pages. With one arena, what one thread frees serves the others. By default a large free extent is not split for a
// small buffer, so each second's samples would take fresh memory, and giving back the old would break up huge pages.
// Buffers of over 2 MiB, as at a checkpoint, are kept apart and given back at once.
extern "C" {
const char* malloc_conf =
    "narenas:1,thp:always,lg_extent_max_active_fit:63,oversize_threshold:2097152,dirty_decay_ms:30000";
}

namespace tidewater {
namespace {

Result<> check_config(const std::filesystem::path& path) {
  const auto config = config::load(path);
  if (!config) return fail(ErrorKind::Invalid, "{}", config.error().message);
  std::cout << path.string() << " is valid\n";
  return {};
}

Result<> coordinate(CoordinatorOptions options, const std::string& lease_duration) {
  const StopSignal stop;
  const auto lease = parse_duration(lease_duration);
  if (!lease || *lease < 3s || *lease > 10min) {
    return fail(ErrorKind::Invalid, "--lease-duration must be from 3s to 10m, not \"{}\"", lease_duration);
  }
  options.lease_duration = *lease;
  return run_coordinator(options, stop.token());
}

int run(int argc, char** argv) {
  CoordinatorOptions options;
  // Every address, since `kubectl port-forward` dials the pod's loopback.
  const char* pod_ip = std::getenv("POD_IP");
  if (pod_ip != nullptr && std::strchr(pod_ip, ':') != nullptr) options.bind_ip = "::";
  std::string lease_duration = format_duration(options.lease_duration);
  bool check_only = false;
  std::string key_secret;
  CLI::App app("Scales workloads and node pools, and records why.", "tidewater-coordinator");
  app.get_formatter()->column_width(40);
  app.set_version_flag("--version", fmt::format("tidewater-coordinator {}", version()));
  const auto add = [&app](const char* name, const char* type, auto& value, const char* help) {
    return app.add_option(name, value, help)->type_name(type)->capture_default_str();
  };
  const auto port = CLI::Range(1, 65535).description("");
  app.add_option("--config", options.config, "YAML or JSON; reloaded when it changes")->type_name("FILE");
  app.add_flag("--check-config", check_only, "Validate the configuration and exit");
  add("--create-keys", "SECRET", key_secret, "Create that Secret, unless it exists, and exit")->excludes("--config");
  add("--keys", "DIR", options.keys, "Holds coordinator.secret and agent.public; reloaded");
  add("--namespace", "NAME", options.ns, "Where the agents and the Lease are")->envname("POD_NAMESPACE");
  add("--identity", "NAME", options.identity, "This replica's name in the Lease")->envname("POD_NAME");
  add("--bind", "IP", options.bind_ip, "The address to listen on");
  add("--admin-port", "PORT", options.admin_port, "HTTPS, for the CLI")->check(port);
  add("--health-port", "PORT", options.health_port, "HTTP: /healthz, /readyz and /metrics")->check(port);
  add("--metrics-api-port", "PORT", options.metrics_api.port, "HTTPS: metrics.k8s.io, if it is enabled")->check(port);
  add("--metrics-api-tls", "DIR", options.metrics_api.certificate_directory, "May hold tls.crt and tls.key for it");
  add("--agent-port", "PORT", options.agent_port, "Where the agents listen")->check(port);
  add("--agent-daemonset", "NAME", options.agent_daemon_set, "Only its pods are dialled");
  add("--kubeconfig", "FILE", options.kubeconfig, "Instead of the pod's service account");
  add("--context", "NAME", options.context, "The kubeconfig's context");
  add("--lease-duration", "TIME", lease_duration, "How long a standby waits for a silent leader");
  log::add_format_option(app);
  try {
    app.parse(argc, argv);
    if (options.config.empty() && key_secret.empty()) throw CLI::RequiredError("--config");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const Result<> result = [&] {
    if (!key_secret.empty()) return create_keys(options, key_secret);
    return check_only ? check_config(options.config) : coordinate(options, lease_duration);
  }();
  if (result) return 0;
  log::write_last_words(result.error().message);
  return result.error().kind == ErrorKind::Unavailable ? 1 : 2;
}

}  // namespace
}  // namespace tidewater

int main(int argc, char** argv) {
  try {
    return tidewater::run(argc, argv);
  } catch (const std::exception& error) {
    tidewater::log::write_last_words(std::string("tidewater-coordinator: ") + error.what());
    return 1;
  }
}
