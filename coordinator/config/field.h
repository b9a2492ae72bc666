// Typed, checked reading of a document. A field that is wrong records the problem and yields a harmless value, so that
// the code that reads a section runs straight through, and the first problem is the one reported. For one thread.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/time.h"
#include "coordinator/config/document.h"

namespace tidewater::config {

using Names = std::vector<std::string_view>;

struct Verdict {
  std::string_view file_name;
  std::optional<Error> first_problem;
};

// A place in a document, which may be absent from it. The document and the verdict must outlive it.
class Field {
 public:
  Field(const Value& root, Verdict& verdict) : value_(&root), verdict_(&verdict) {}

  bool present() const { return value_ != nullptr; }
  bool is_scalar() const { return present() && value_->type == Value::Type::Scalar; }
  const std::string& key() const { return key_; }
  const std::string& path() const { return path_; }

  void reject(std::string_view message) const;
  // Rejects it if it is absent. `what` completes "set it to ...".
  Field required(std::string_view what) const;

  // A mapping or a list that has no value counts as an empty one.
  Field operator[](std::string_view key) const;
  std::vector<Field> entries() const;
  std::vector<Field> items() const;
  // Rejects all other keys. Call it first, so that a misspelt key is not reported as a missing one.
  // The `unlisted` ones are allowed too, but are named only to somebody who nearly wrote one.
  void allow_keys(const Names& keys, const Names& unlisted = {}) const;

  // These give `fallback` for an absent field. Quotes make no difference to a value.
  std::string text(std::string_view fallback = {}) const;
  bool boolean(bool fallback) const;
  int64_t integer(int64_t fallback, int64_t min, int64_t max) const;
  double number(double fallback, double min, double max) const;
  Duration duration(Duration fallback, Duration min, Duration max) const;
  int64_t bytes(int64_t fallback, int64_t min) const;
  // The words of a list, or of one text with commas between them.
  std::vector<std::string> words() const;
  // The index of the choice that it names, in any letter case.
  std::optional<size_t> keyword(const Names& choices) const;

 private:
  Field child(const Entry* entry, std::string path) const;
  Field member(const Entry* entry, std::string_view key) const;
  bool is(Value::Type type, std::string_view expected) const;
  std::optional<std::string> scalar(std::string_view expected) const;

  const Value* value_;
  Verdict* verdict_;
  std::string key_;
  std::string path_;
  int line_ = 1;  // Its parent's, if it is absent.
};

}  // namespace tidewater::config
