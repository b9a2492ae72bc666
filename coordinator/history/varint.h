// Numbers in seven bits a byte, lowest first, so that small ones are short.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tidewater::history {

inline void put_number(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

// As 0, -1, 1, -2, ... from what was expected. It wraps around, so any two values will do.
inline void put_difference(std::string& out, int64_t value, int64_t expected) {
  const uint64_t difference = static_cast<uint64_t>(value) - static_cast<uint64_t>(expected);
  put_number(out, (difference << 1) ^ (0 - (difference >> 63)));
}

inline void put_text(std::string& out, std::string_view text) {
  put_number(out, text.size());
  out += text;
}

// Past the end it gives zeros, and remembers that it overran.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes = {}) : bytes_(bytes) {}

  bool at_end() const { return bytes_.empty(); }
  std::string_view rest() const { return bytes_; }
  bool overran() const { return overran_; }

  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && !bytes_.empty(); shift += 7) {
      const auto byte = static_cast<unsigned char>(bytes_.front());
      bytes_.remove_prefix(1);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    return overrun();
  }

  int64_t differing_from(int64_t expected) {
    const uint64_t folded = number();
    return static_cast<int64_t>(static_cast<uint64_t>(expected) + ((folded >> 1) ^ (0 - (folded & 1))));
  }

  // Of things that follow, each in at least one byte.
  size_t count() {
    const uint64_t value = number();
    return value <= bytes_.size() ? value : overrun();
  }

  std::string_view text() {
    const size_t size = count();
    const std::string_view taken = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
    return taken;
  }

  // For a value that cannot be right.
  uint64_t overrun() {
    overran_ = true;
    bytes_ = {};
    return 0;
  }

 private:
  std::string_view bytes_;
  bool overran_ = false;
};

}  // namespace tidewater::history
