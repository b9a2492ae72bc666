#include "coordinator/config/config.h"

#include "common/file.h"
#include "common/text.h"
#include "coordinator/config/sections.h"

namespace tidewater::config {
namespace {

constexpr Duration kLongestRetention = 3650 * 24h;
constexpr int64_t kSmallestHistoryBytes = int64_t{1} << 20;

ReplicaSettings read_replicas(const Field& section) {
  section.allow_keys(
      {"tolerance", "downscale_stabilization", "cpu_initialization_period", "initial_readiness_delay", "sync_period"});
  const ReplicaSettings defaults;
  return {
      .tolerance = section["tolerance"].number(defaults.tolerance, 0, 1),
      .downscale_stabilization = section["downscale_stabilization"].duration(defaults.downscale_stabilization, 0s, 1h),
      .cpu_initialization_period =
          section["cpu_initialization_period"].duration(defaults.cpu_initialization_period, 0s, 24h),
      .initial_readiness_delay = section["initial_readiness_delay"].duration(defaults.initial_readiness_delay, 0s, 24h),
      .sync_period = section["sync_period"].duration(defaults.sync_period, 1s, 5min),
  };
}

history::Options read_history(const Field& section) {
  section.allow_keys({"path", "max_size", "journal_retention", "retention"});
  const history::Options defaults;
  history::Options options{
      .path = section["path"].text(defaults.path.string()),
      .max_size_bytes = section["max_size"].bytes(defaults.max_size_bytes, kSmallestHistoryBytes),
      .journal_retention = section["journal_retention"].duration(defaults.journal_retention, 1s, kLongestRetention),
      .retention = section["retention"].duration(defaults.retention, 1s, kLongestRetention),
  };
  if (options.path.empty()) section["path"].reject("empty; name a directory, such as /var/lib/tidewater");
  return options;
}

VolumeSettings read_volumes(const Field& section) {
  section.allow_keys({"mode", "cooldown", "resize_time"});
  VolumeSettings volumes;
  volumes.mode = read_mode(section["mode"], volumes.mode);
  if (section["cooldown"].present()) volumes.cooldown = section["cooldown"].duration(0s, 0s, 7 * 24h);
  volumes.resize_time = section["resize_time"].duration(volumes.resize_time, 5s, 24h);
  return volumes;
}

Config read_config(const Field& root, Purpose purpose) {
  root.allow_keys({"mode", "drive_hpas", "replicas", "history", "providers", "node_autoscaling", "volumes",
                   "metrics_api", "api_server"});
  Config config;
  config.settings.mode = read_mode(root["mode"], config.settings.mode);
  config.settings.drive_hpas = root["drive_hpas"].boolean(config.settings.drive_hpas);
  config.settings.replicas = read_replicas(root["replicas"]);
  config.settings.volumes = read_volumes(root["volumes"]);
  config.history = read_history(root["history"]);
  root["metrics_api"].allow_keys({"enabled"});
  config.metrics_api_enabled = root["metrics_api"]["enabled"].boolean(config.metrics_api_enabled);
  root["api_server"].allow_keys({"requests_per_second"});
  config.requests_per_second =
      root["api_server"]["requests_per_second"].integer(config.requests_per_second, 20, 10'000);
  config.providers = read_providers(root["providers"], root["node_autoscaling"]);
  config.settings.nodes = read_node_autoscaling(root["node_autoscaling"], config.providers, purpose);
  return config;
}

}  // namespace

Mode read_mode(const Field& field, Mode fallback) {
  const auto index = field.keyword({"observe", "active"});
  if (!index) return fallback;
  return *index == 0 ? Mode::Observe : Mode::Active;
}

Result<Config> parse(std::string_view text, std::string_view file_name, Purpose purpose) {
  const auto document = read_document(text, file_name);
  if (!document) return fail(document.error());
  Verdict verdict{.file_name = file_name};
  const Field root(**document, verdict);
  // Where `tidewater import -o json` puts it beside scalers.
  const bool in_list = root["configuration"].present() && root["kind"].text() == "List";
  Config config = read_config(in_list ? root["configuration"] : root, purpose);
  if (verdict.first_problem) return fail(*verdict.first_problem);
  return config;
}

Result<Config> load(const std::filesystem::path& path, Purpose purpose) {
  return read_file(path, kMaxFileBytes).and_then([&path, purpose](const std::string& text) {
    return parse(text, path.string(), purpose);
  });
}

}  // namespace tidewater::config
