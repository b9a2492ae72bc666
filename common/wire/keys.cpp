#include "common/wire/keys.h"

#include <array>
#include <zmq.hpp>

#include "common/file.h"
#include "common/text.h"

namespace tidewater::wire {
namespace {

constexpr size_t kKeyLength = 40;
constexpr size_t kMaxKeyFileBytes = 4096;
constexpr std::string_view kRemedy = "`tidewater keys` prints a Secret with fresh keys";

using KeyText = std::array<char, kKeyLength + 1>;

}  // namespace

KeyPair generate_key_pair() {
  KeyText public_key{};
  KeyText secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) throw zmq::error_t();  // A libzmq without CURVE.
  return {.public_key = public_key.data(), .secret_key = secret_key.data()};
}

std::map<std::string, std::string> generate_key_files() {
  const KeyPair agent = generate_key_pair();
  const KeyPair coordinator = generate_key_pair();
  return {{std::string(kAgentPublicFile), agent.public_key},
          {std::string(kAgentSecretFile), agent.secret_key},
          {std::string(kCoordinatorPublicFile), coordinator.public_key},
          {std::string(kCoordinatorSecretFile), coordinator.secret_key}};
}

KeyBytes bytes_of_key(const std::string& key) {
  KeyBytes bytes{};
  if (is_key(key)) zmq_z85_decode(bytes.data(), key.c_str());
  return bytes;
}

bool is_key(std::string_view text) {
  std::array<uint8_t, 32> bytes{};
  return text.size() == kKeyLength && text.find('\0') == std::string_view::npos &&
         zmq_z85_decode(bytes.data(), std::string(text).c_str()) != nullptr;
}

Result<std::string> public_key_of(const std::string& secret_key) {
  KeyText public_key{};
  if (!is_key(secret_key) || zmq_curve_public(public_key.data(), secret_key.c_str()) != 0) {
    return fail(ErrorKind::Invalid, "the secret key is not {} characters of Z85 text; {}", kKeyLength, kRemedy);
  }
  return public_key.data();
}

Result<std::vector<std::string>> read_keys(const std::filesystem::path& path) {
  const auto content = read_file(path, kMaxKeyFileBytes);
  if (!content) return fail(content.error().kind, "{}; check --keys ({})", content.error().message, kRemedy);

  std::vector<std::string> keys;
  int line_number = 0;
  for (const std::string_view line : split(*content, '\n')) {
    ++line_number;
    const std::string_view key = trim(line);
    if (key.empty()) continue;
    if (!is_key(key)) {
      return fail(ErrorKind::Invalid, "{}:{}: a key is {} characters of Z85 text, but this line has {}; {}",
                  path.string(), line_number, kKeyLength,
                  key.size() == kKeyLength ? "other characters" : std::to_string(key.size()), kRemedy);
    }
    keys.emplace_back(key);
  }
  if (keys.empty()) return fail(ErrorKind::Invalid, "{} is empty; {}", path.string(), kRemedy);
  return keys;
}

Result<std::string> read_key(const std::filesystem::path& path) {
  const auto keys = read_keys(path);
  if (!keys) return fail(keys.error());
  if (keys->size() > 1) return fail(ErrorKind::Invalid, "{} holds {} keys; leave one", path.string(), keys->size());
  return keys->front();
}

}  // namespace tidewater::wire
