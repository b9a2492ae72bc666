#include "coordinator/ingest/curve_session.h"

#include <sodium.h>

#include <algorithm>
#include <utility>

namespace tidewater::ingest {
namespace {

using namespace std::string_view_literals;
using wire::KeyBytes;

constexpr size_t kGreetingBytes = 64;
constexpr size_t kMechanismAt = 12;
constexpr size_t kCountBytes = 8;
constexpr size_t kLongNonceBytes = 16;
constexpr size_t kCookieBytes = 96;
// So that a peer which has proved nothing yet can make us hold little.
constexpr size_t kMostHandshakeFrameBytes = 1024;

constexpr char kLongFrame = 2;
constexpr char kCommandFrame = 4;
// The flags inside a message's box.
constexpr char kMoreParts = 1;
constexpr char kIsCommand = 2;

const unsigned char* as_bytes(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }
unsigned char* room_in(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
std::string text_of(const KeyBytes& key) { return {key.begin(), key.end()}; }

std::string big_endian(uint64_t number) {
  std::string bytes(kCountBytes, '\0');
  for (size_t place = kCountBytes; place-- > 0; number >>= 8) bytes[place] = static_cast<char>(number);
  return bytes;
}

uint64_t from_big_endian(std::string_view bytes) {
  uint64_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

void put_frame(char flags, const std::string& body, std::string& out) {
  const bool is_long = body.size() > UINT8_MAX;
  out += static_cast<char>(flags | (is_long ? kLongFrame : 0));
  out += big_endian(body.size()).substr(is_long ? 0 : kCountBytes - 1) + body;
}

struct FrameHeader {
  size_t bytes = 0;
  uint64_t body_bytes = 0;
};

// Absent until all of it has come.
std::optional<FrameHeader> header_of(std::string_view frame) {
  if (frame.empty()) return std::nullopt;
  const size_t bytes = 1 + ((frame[0] & kLongFrame) != 0 ? kCountBytes : 1);
  if (frame.size() < bytes) return std::nullopt;
  return FrameHeader{bytes, from_big_endian(frame.substr(1, bytes - 1))};
}

bool begins_with_whole_frame(std::string_view bytes) {
  const auto header = header_of(bytes);
  return header && bytes.size() - header->bytes >= header->body_bytes;
}

// A command begins with its name, after that name's length.
std::string command_named(std::string_view name) { return static_cast<char>(name.size()) + std::string(name); }

bool take_name(std::string_view& command, std::string_view name) {
  if (!command.starts_with(command_named(name))) return false;
  command.remove_prefix(1 + name.size());
  return true;
}

// Prefix and suffix together have the length of a nonce.
std::array<unsigned char, crypto_box_NONCEBYTES> nonce_of(std::string_view prefix, std::string_view suffix) {
  std::array<unsigned char, crypto_box_NONCEBYTES> nonce{};
  std::ranges::copy(suffix, std::ranges::copy(prefix, nonce.begin()).out);
  return nonce;
}

std::string seal(const KeyBytes& key, std::string_view prefix, std::string_view suffix, std::string_view plain) {
  std::string box(crypto_box_MACBYTES + plain.size(), '\0');
  crypto_box_easy_afternm(room_in(box), as_bytes(plain), plain.size(), nonce_of(prefix, suffix).data(), key.data());
  return std::string(suffix) + box;
}

// `sealed` is the nonce's suffix, and then the box.
bool unseal(const KeyBytes& key, std::string_view prefix, std::string_view sealed, std::string& plain) {
  const size_t suffix_bytes = crypto_box_NONCEBYTES - prefix.size();
  if (sealed.size() < suffix_bytes + crypto_box_MACBYTES) return false;
  const std::string_view box = sealed.substr(suffix_bytes);
  plain.resize(box.size() - crypto_box_MACBYTES);
  return crypto_box_open_easy_afternm(room_in(plain), as_bytes(box), box.size(),
                                      nonce_of(prefix, sealed.substr(0, suffix_bytes)).data(), key.data()) == 0;
}

// False for a public key that would give a known result.
bool agree(const KeyBytes& their_public, const KeyBytes& own_secret, KeyBytes& key) {
  return crypto_box_beforenm(key.data(), their_public.data(), own_secret.data()) == 0;
}

void wipe(KeyBytes& key) { sodium_memzero(key.data(), key.size()); }

}  // namespace

CurveSession::CurveSession(const CurveKeys& keys, size_t most_frame_bytes)
    : keys_(keys), most_frame_bytes_(most_frame_bytes) {
  if (sodium_init() < 0) throw std::runtime_error("libsodium cannot start");
}

CurveSession::~CurveSession() {
  for (KeyBytes* key : {&keys_.own_secret, &transient_secret_, &box_key_}) wipe(*key);
}

std::string CurveSession::greeting() {
  std::string bytes("\xff\0\0\0\0\0\0\0\0\x7f\x03\0CURVE"sv);
  bytes.resize(kGreetingBytes);
  return bytes;
}

std::optional<CurveSession::Fault> CurveSession::receive(std::string_view bytes, std::string& reply,
                                                         const Deliver& deliver, Backlog backlog) {
  const bool continues = !incomplete_.empty();
  if (continues) bytes = incomplete_.append(bytes);
  if (const auto fault = take_units(bytes, reply, deliver, backlog)) return fault;
  if (!continues || bytes.size() != incomplete_.size()) std::string(bytes).swap(incomplete_);
  return std::nullopt;
}

// Leaves the beginning of a greeting or frame that is incomplete.
std::optional<CurveSession::Fault> CurveSession::take_units(std::string_view& bytes, std::string& reply,
                                                            const Deliver& deliver, Backlog backlog) {
  if (awaited_ == Awaited::Greeting) {
    if (bytes.size() < kGreetingBytes) return std::nullopt;
    if (!take_greeting(bytes.substr(0, kGreetingBytes), reply)) return Fault::HandshakeFailed;
    bytes.remove_prefix(kGreetingBytes);
  }
  while (const auto header = header_of(bytes)) {
    const auto [header_bytes, size] = *header;
    if (!is_established() && size > kMostHandshakeFrameBytes) return Fault::HandshakeFailed;
    if (size > most_frame_bytes_) return Fault::Oversized;
    if (bytes.size() - header_bytes < size) break;
    const std::string_view body = bytes.substr(header_bytes, size);
    bytes.remove_prefix(header_bytes + size);
    if (backlog == Backlog::Shed && is_established() && !within_message_ && begins_with_whole_frame(bytes)) {
      ++shed_;
    } else if (const auto fault = take_frame(body, reply, deliver)) {
      return fault;
    }
  }
  return std::nullopt;
}

std::optional<CurveSession::Fault> CurveSession::take_frame(std::string_view body, std::string& reply,
                                                            const Deliver& deliver) {
  if (is_established()) return take_message(body, deliver) ? std::nullopt : std::optional(Fault::Garbled);
  const bool taken = awaited_ == Awaited::Welcome ? take_welcome(body, reply) : take_ready(body, reply);
  return taken ? std::nullopt : std::optional(Fault::HandshakeFailed);
}

bool CurveSession::take_greeting(std::string_view greeting, std::string& reply) {
  const bool speaks_curve = greeting[0] == '\xff' && (greeting[9] & 1) != 0 && greeting[10] >= 3 &&
                            greeting.substr(kMechanismAt).starts_with("CURVE\0"sv);
  if (!speaks_curve) return false;
  crypto_box_keypair(transient_public_.data(), transient_secret_.data());
  if (!agree(keys_.server_public, transient_secret_, box_key_)) return false;
  // The padding makes the question longer than the answer, so that a server cannot be used as an amplifier.
  const std::string version_and_padding = std::string("\x01\0"sv) + std::string(72, '\0');
  put_frame(kCommandFrame,
            command_named("HELLO") + version_and_padding + text_of(transient_public_) +
                seal_counted("CurveZMQHELLO---", std::string(64, '\0')),
            reply);
  awaited_ = Awaited::Welcome;
  return true;
}

// Only the holder of the server's secret key can have sealed it.
bool CurveSession::take_welcome(std::string_view command, std::string& reply) {
  std::string plain;
  KeyBytes server_transient{};
  if (!take_name(command, "WELCOME") || !unseal(box_key_, "WELCOME-", command, plain) ||
      plain.size() != server_transient.size() + kCookieBytes) {
    return false;
  }
  std::copy_n(plain.begin(), server_transient.size(), server_transient.begin());
  KeyBytes vouch_key{};
  if (!agree(server_transient, transient_secret_, box_key_) || !agree(server_transient, keys_.own_secret, vouch_key))
    return false;

  std::string vouch_nonce(kLongNonceBytes, '\0');
  randombytes_buf(vouch_nonce.data(), vouch_nonce.size());
  const std::string vouch =
      seal(vouch_key, "VOUCH---", vouch_nonce, text_of(transient_public_) + text_of(keys_.server_public));
  for (KeyBytes* key : {&keys_.own_secret, &transient_secret_, &vouch_key}) wipe(*key);
  const std::string properties = command_named("Socket-Type") + std::string("\0\0\0\x03SUB"sv);
  put_frame(kCommandFrame,
            command_named("INITIATE") + plain.substr(server_transient.size()) +
                seal_counted("CurveZMQINITIATE", text_of(keys_.own_public) + vouch + properties),
            reply);
  awaited_ = Awaited::Ready;
  return true;
}

bool CurveSession::take_ready(std::string_view command, std::string& reply) {
  std::string properties;
  if (!take_name(command, "READY") || !open_counted("CurveZMQREADY---", command, properties)) return false;
  constexpr std::string_view kSubscribeToAll = "\0\x01"sv;  // No flags, and a subscription with an empty topic.
  put_frame(0, command_named("MESSAGE") + seal_counted("CurveZMQMESSAGEC", kSubscribeToAll), reply);
  awaited_ = Awaited::Message;
  return true;
}

bool CurveSession::take_message(std::string_view command, const Deliver& deliver) {
  thread_local std::string plain;  // One for all sessions, so that it stays in the processor's cache.
  if (!take_name(command, "MESSAGE") || !open_counted("CurveZMQMESSAGES", command, plain) || plain.empty())
    return false;
  if ((plain[0] & kIsCommand) != 0) return true;
  const bool has_more_parts = (plain[0] & kMoreParts) != 0;
  if (!std::exchange(within_message_, has_more_parts)) deliver(std::string_view(plain).substr(1), has_more_parts);
  return true;
}

std::string CurveSession::seal_counted(std::string_view nonce_prefix, std::string_view plain) {
  return seal(box_key_, nonce_prefix, big_endian(++sent_), plain);
}

// A count that does not rise is a replay.
bool CurveSession::open_counted(std::string_view nonce_prefix, std::string_view sealed, std::string& plain) {
  const uint64_t count = from_big_endian(sealed.substr(0, kCountBytes));
  if (count <= last_received_ || !unseal(box_key_, nonce_prefix, sealed, plain)) return false;
  last_received_ = count;
  return true;
}

}  // namespace tidewater::ingest
