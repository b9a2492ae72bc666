// The configuration file, parsed and validated into typed settings. Any thread may call these.
#pragma once

#include <filesystem>
#include <string_view>

#include "common/result.h"
#include "coordinator/cloud/options.h"
#include "coordinator/history/options.h"
#include "coordinator/model/settings.h"

namespace tidewater::config {

struct Config {
  Settings settings;
  history::Options history;
  cloud::Options providers;
  bool metrics_api_enabled = false;
  int64_t requests_per_second = 200;  // To the API server.

  bool operator==(const Config&) const = default;
};

// Offline no provider is asked, so a pool needs none, and may name one that is not configured.
enum class Purpose : uint8_t { Live, Offline };

// YAML or JSON; an empty text gives the defaults. An error is one line: "FILE:LINE: KEY.PATH: what is wrong; the fix".
Result<Config> parse(std::string_view text, std::string_view file_name, Purpose purpose = Purpose::Live);
Result<Config> load(const std::filesystem::path& path, Purpose purpose = Purpose::Live);

}  // namespace tidewater::config
