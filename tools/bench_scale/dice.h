// Seeded randomness that is cheap enough for half a million draws a second, and the ids that follow from a seed.
#pragma once

#include <cstdint>
#include <string>

namespace tidewater::bench {

class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  // SplitMix64.
  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31U);
  }

  size_t below(size_t bound) { return next() % bound; }
  double between(double low, double high) { return low + (high - low) * static_cast<double>(next() >> 11U) * 0x1p-53; }

  // Close to a standard normal: the sum of four uniform draws.
  double normal() {
    const uint64_t bits = next();
    const uint64_t sum = (bits & 0xffffU) + ((bits >> 16U) & 0xffffU) + ((bits >> 32U) & 0xffffU) + (bits >> 48U);
    return (static_cast<double>(sum) - 131'070) / 37'837;
  }

  std::string hex(size_t digits) {
    std::string text(digits, '0');
    uint64_t bits = 0;
    for (size_t i = 0; i < digits; ++i, bits >>= 4U) {
      if (i % 16 == 0) bits = next();
      text[i] = "0123456789abcdef"[bits & 15U];
    }
    return text;
  }

  std::string uuid() {
    std::string text = hex(36);
    text[8] = text[13] = text[18] = text[23] = '-';
    text[14] = '4';
    text[19] = 'a';
    return text;
  }

 private:
  uint64_t state_;
};

// In the letters of Kubernetes' generated names. Numbers under 27 to the power of `length` give different names.
inline std::string generated_suffix(uint64_t number, size_t length) {
  constexpr std::string_view kLetters = "bcdfghjklmnpqrstvwxz2456789";
  std::string text;
  for (number *= 2'654'435'761; text.size() < length; number /= kLetters.size()) {
    text += kLetters[number % kLetters.size()];
  }
  return text;
}

}  // namespace tidewater::bench
