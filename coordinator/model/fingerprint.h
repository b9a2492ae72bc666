// 64 bits that stand for a record's whole content, so that a change can be told without keeping a copy. They are never
// stored, and may differ between builds.
#pragma once

#include <bit>
#include <chrono>
#include <cstdint>
#include <ranges>
#include <string>
#include <variant>

#include "coordinator/model/record.h"

namespace tidewater {

class Fingerprint {
 public:
  template <typename T>
  static uint64_t of(const T& value) {
    Fingerprint print;
    print.add(value);
    return print.state_;
  }

 private:
  // Each step is one-to-one, so records that differ in a single number never collide.
  void mix(uint64_t bits) {
    state_ = (state_ ^ bits) * 0x9e3779b97f4a7c15;
    state_ = (state_ ^ (state_ >> 32)) * 0xd6e8feb86659fd93;
    state_ ^= state_ >> 29;
  }

  template <typename T>
  void add(const T& value) {
    if constexpr (requires { T::kFieldNames; }) {
      std::apply([this](const auto&... fields) { (this->add(fields), ...); }, T::fields_of(value));
    } else if constexpr (std::ranges::range<T>) {
      mix(value.size());
      for (const auto& item : value) add(item);
    } else if constexpr (requires { value.time_since_epoch(); }) {
      add(value.time_since_epoch());
    } else if constexpr (requires { value.count(); }) {
      add(value.count());
    } else {
      mix(static_cast<uint64_t>(value));
    }
  }
  void add(double value) { mix(std::bit_cast<uint64_t>(value)); }
  void add(const std::string& text) { mix(std::hash<std::string>{}(text)); }
  template <typename T>
  void add(const Shared<T>& shared) {
    add(*shared);
  }
  template <typename T>
  void add(const std::optional<T>& value) {
    mix(value ? 1 : 0);
    if (value) add(*value);
  }
  template <typename Key, typename Value>
  void add(const std::pair<Key, Value>& entry) {
    add(entry.first);
    add(entry.second);
  }
  template <typename... Alternatives>
  void add(const std::variant<Alternatives...>& choice) {
    mix(choice.index());
    std::visit([this](const auto& chosen) { this->add(chosen); }, choice);
  }

  uint64_t state_ = 1;
};

}  // namespace tidewater
