// CURVE keys, as 40 characters of Z85 text. No error quotes a key. Usable from any thread.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/result.h"

namespace tidewater::wire {

inline constexpr std::string_view kDefaultKeySecret = "tidewater-keys";
inline constexpr std::string_view kDefaultKeyDirectory = "/etc/tidewater/keys";
inline constexpr std::string_view kAgentPublicFile = "agent.public";
inline constexpr std::string_view kAgentSecretFile = "agent.secret";
inline constexpr std::string_view kCoordinatorPublicFile = "coordinator.public";
inline constexpr std::string_view kCoordinatorSecretFile = "coordinator.secret";

struct KeyPair {
  std::string public_key;
  std::string secret_key;
};

KeyPair generate_key_pair();
// The four files of a new Secret, by name.
std::map<std::string, std::string> generate_key_files();

using KeyBytes = std::array<uint8_t, 32>;
// Of a text that `is_key`.
KeyBytes bytes_of_key(const std::string& key);

bool is_key(std::string_view text);
Result<std::string> public_key_of(const std::string& secret_key);

// A file of exactly one key. Space and line ends around it are ignored.
Result<std::string> read_key(const std::filesystem::path& path);
// A file of one key a line, and at least one.
Result<std::vector<std::string>> read_keys(const std::filesystem::path& path);

}  // namespace tidewater::wire
