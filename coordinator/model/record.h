// What lets a plain struct be stored in history. A record lists its fields once, and history/codec.cpp matches them
// by name to the Cap'n Proto schema, so the core needs no serialization code or headers.
#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

// Lists every field of `Type`, in order; leaving one out does not compile. Also gives the type comparisons.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define TIDEWATER_RECORD(Type, ...)                             \
  static constexpr std::string_view kRecordName = #Type;        \
  static constexpr std::string_view kFieldNames = #__VA_ARGS__; \
  template <typename Self>                                      \
  static auto fields_of(Self& record) {                         \
    auto& [__VA_ARGS__] = record;                               \
    return std::tie(__VA_ARGS__);                               \
  }                                                             \
  auto operator<=>(const Type&) const = default

// An enum that is stored and shown by name, so its values may be reordered but never renamed.
#define TIDEWATER_ENUM(Type, ...)  \
  enum class Type { __VA_ARGS__ }; \
  constexpr std::string_view enum_names(Type) { return #__VA_ARGS__; }
// NOLINTEND(bugprone-macro-parentheses)

namespace tidewater {

// Item `index` of "a, b, c"; empty past the end.
constexpr std::string_view listed_name(std::string_view list, size_t index) {
  for (; index > 0; --index) {
    const size_t comma = list.find(',');
    if (comma == std::string_view::npos) return {};
    list.remove_prefix(comma + 1);
  }
  list = list.substr(0, list.find(','));
  return list.substr(list.starts_with(' ') ? 1 : 0);
}

template <typename T>
concept NamedEnum = requires(T value) { enum_names(value); };

template <NamedEnum T>
constexpr std::string_view name_of(T value) {
  return listed_name(enum_names(value), static_cast<size_t>(value));
}

template <NamedEnum T>
std::vector<T> all_values() {
  std::vector<T> values;
  while (!name_of(static_cast<T>(values.size())).empty()) values.push_back(static_cast<T>(values.size()));
  return values;
}

template <NamedEnum T>
constexpr std::optional<T> enum_named(std::string_view name) {
  for (size_t index = 0; !name_of(static_cast<T>(index)).empty(); ++index) {
    if (name_of(static_cast<T>(index)) == name) return static_cast<T>(index);
  }
  return std::nullopt;
}

// An immutable value that many owners share. It compares, and is stored, as the value itself.
template <typename T>
class Shared {
 public:
  Shared() : Shared(T{}) {}
  Shared(T value) : value_(std::make_shared<const T>(std::move(value))) {}

  const T& operator*() const { return *value_; }
  const T* operator->() const { return value_.get(); }

  bool has_other_owners() const { return value_.use_count() > 1; }

  bool operator==(const Shared& other) const { return value_ == other.value_ || *value_ == *other.value_; }
  std::strong_ordering operator<=>(const Shared& other) const {
    return value_ == other.value_ ? std::strong_ordering::equal : *value_ <=> *other.value_;
  }

 private:
  std::shared_ptr<const T> value_;
};

}  // namespace tidewater
