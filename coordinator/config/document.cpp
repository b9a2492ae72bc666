#include "coordinator/config/document.h"

#include <algorithm>
#include <map>
#include <optional>
#include <stdexcept>

#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/yaml/parse.h"
#include "coordinator/yaml/slips.h"

namespace tidewater::config {
namespace {

constexpr size_t kMaxDepth = 16;
// With aliases written out. Each value counts as one byte more than its text.
constexpr size_t kMaxExpandedBytes = 2 * kMaxFileBytes;
constexpr size_t kMaxMessageBytes = 1000;
constexpr std::string_view kMergeKey = "<<";

bool is_workload_scaler(const Value& document) {
  const auto kind = std::ranges::find(document.entries, "kind", &Entry::key);
  return kind != document.entries.end() && kind->value->text == "WorkloadScaler";
}

// Builds the tree from the parser's events, since yaml-cpp's own tree hides duplicate keys and allows cycles. The
// parser can only be stopped by an exception, so a refusal is one, and is caught in this file.
class TreeBuilder final : public YAML::EventHandler {
 public:
  struct Refusal : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  explicit TreeBuilder(std::string_view file_name) : file_name_(file_name) {}

  std::shared_ptr<const Value> root() const {
    if (root_ && root_->type != Value::Type::Null) return root_;
    return scaler_ ? scaler_ : std::make_shared<const Value>();  // Scalers alone must not pass for the defaults.
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (root_) refuse(mark.line + 1, "a second document starts here; keep all settings in one, and remove the rest");
  }
  void OnDocumentEnd() override {
    if (root_ && is_workload_scaler(*root_)) scaler_ = std::move(root_);
    anchors_.clear();
  }

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add_leaf(mark, anchor, Value{}); }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    check_tag(mark, tag);
    add_leaf(mark, anchor, Value{.type = Value::Type::Scalar, .text = text});
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse(mark.line + 1, "this alias is inside its own anchor; write the value out");
    spend(mark, found->second.expanded_bytes);
    attach(mark.line + 1, found->second.value);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, tag, anchor, Value::Type::List);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, tag, anchor, Value::Type::Mapping);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Anchored {
    std::shared_ptr<const Value> value;
    size_t expanded_bytes = 0;
  };

  // A list or mapping whose end has not come yet.
  struct Open {
    Value value;
    int line = 0;
    YAML::anchor_t anchor = YAML::NullAnchor;
    size_t expanded_bytes_before = 0;
    std::optional<Entry> key;  // It waits for its value.
    std::map<std::string, int> key_lines;
    std::vector<Entry> merged;  // What `<<` offers, for the keys that the mapping does not have itself.
  };

  [[noreturn]] void refuse(int line, std::string_view message) const {
    std::string path;
    for (const Open& level : open_) {
      if (level.value.type == Value::Type::List) path += fmt::format("[{}]", level.value.entries.size());
      if (level.key) path += (path.empty() ? "" : ".") + level.key->key;
    }
    throw Refusal(error_at(file_name_, line, path, message).message);
  }

  void check_tag(const YAML::Mark& mark, const std::string& tag) const {
    if (tag.empty() || tag == "?" || tag == "!" || tag == "tag:yaml.org,2002:str") return;
    refuse(mark.line + 1, "YAML tags are not supported; remove the tag, or quote a value that starts with !");
  }

  void spend(const YAML::Mark& mark, size_t bytes) {
    expanded_bytes_ += bytes;
    if (expanded_bytes_ > kMaxExpandedBytes) {
      refuse(mark.line + 1, fmt::format("with its aliases written out the file exceeds {}; use fewer of them",
                                        format_bytes(kMaxExpandedBytes)));
    }
  }

  void add_leaf(const YAML::Mark& mark, YAML::anchor_t anchor, Value value) {
    const size_t bytes = 1 + value.text.size();
    spend(mark, bytes);
    finish(mark.line + 1, anchor, std::move(value), bytes);
  }

  void open(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor, Value::Type type) {
    check_tag(mark, tag);
    if (open_.size() == kMaxDepth) {
      refuse(mark.line + 1, fmt::format("nested more than {} levels deep, which no setting is", kMaxDepth));
    }
    open_.push_back(
        {.value = {.type = type}, .line = mark.line + 1, .anchor = anchor, .expanded_bytes_before = expanded_bytes_});
    spend(mark, 1);
  }

  void close() {
    Open level = std::move(open_.back());
    open_.pop_back();
    for (const Entry& entry : level.merged) {
      if (level.key_lines.emplace(entry.key, entry.line).second) level.value.entries.push_back(entry);
    }
    finish(level.line, level.anchor, std::move(level.value), expanded_bytes_ - level.expanded_bytes_before);
  }

  void finish(int line, YAML::anchor_t anchor, Value value, size_t expanded_bytes) {
    const auto shared = std::make_shared<const Value>(std::move(value));
    if (anchor != YAML::NullAnchor) anchors_[anchor] = {shared, expanded_bytes};
    attach(line, shared);
  }

  void attach(int line, const std::shared_ptr<const Value>& value) {
    if (open_.empty()) {
      root_ = value;
      return;
    }
    Open& parent = open_.back();
    if (parent.value.type == Value::Type::List) {
      parent.value.entries.push_back({.line = line, .value = value});
    } else if (!parent.key) {
      start_entry(parent, line, *value);
    } else {
      if (parent.key->key == kMergeKey) {
        merge(parent, *value);
      } else {
        parent.value.entries.push_back({parent.key->key, parent.key->line, value});
      }
      parent.key.reset();
    }
  }

  void start_entry(Open& mapping, int line, const Value& key) const {
    if (key.type != Value::Type::Scalar) refuse(line, "a key must be plain text; is a {{ template }} left unfilled?");
    mapping.key = Entry{.key = key.text, .line = line};
    if (const auto [first, added] = mapping.key_lines.emplace(key.text, line); !added) {
      refuse(line, fmt::format("duplicate key, first given on line {}; keep only one", first->second));
    }
  }

  void merge(Open& mapping, const Value& source) const {
    const auto take = [&](const Value& value) {
      if (value.type != Value::Type::Mapping) refuse(mapping.key->line, "only mappings can be merged");
      mapping.merged.insert(mapping.merged.end(), value.entries.begin(), value.entries.end());
    };
    if (source.type == Value::Type::List) {
      for (const Entry& item : source.entries) take(*item.value);
    } else {
      take(source);
    }
  }

  std::string_view file_name_;
  std::shared_ptr<const Value> root_;
  std::shared_ptr<const Value> scaler_;  // The last document that was passed over.
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Anchored> anchors_;
  size_t expanded_bytes_ = 0;
};

// The text as yaml-cpp reads it best. It takes some control characters for the end of the file, and it overlooks a
// quote that is never closed if a line break ends the file; either would drop settings in silence.
Result<std::string> normalize(std::string_view text, std::string_view file_name) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string result;
  int line = 1;
  const std::string lines = yaml::with_line_feeds(std::string(text));
  for (const std::string_view content : split(lines, '\n')) {
    if (std::ranges::any_of(content, [](unsigned char c) { return c < ' ' && c != '\t'; })) {
      return fail(error_at(file_name, line, "", "this line holds a control character; save the file as UTF-8 text"));
    }
    result.append(content).push_back('\n');
    ++line;
  }
  result.erase(result.find_last_not_of(" \t\n") + 1);
  return result;
}

}  // namespace

Result<std::shared_ptr<const Value>> read_document(std::string_view text, std::string_view file_name) {
  if (text.size() > kMaxFileBytes) {
    return fail(error_at(file_name, 1, "", fmt::format("larger than the limit of {}", format_bytes(kMaxFileBytes))));
  }
  const auto normalized = normalize(text, file_name);
  if (!normalized) return fail(normalized.error());
  TreeBuilder builder(file_name);
  try {
    yaml::parse(*normalized, builder);
  } catch (const TreeBuilder::Refusal& refusal) {
    return fail(ErrorKind::Invalid, "{}", refusal.what());
  } catch (const yaml::OverLimit& excess) {
    return fail(error_at(file_name, excess.mark.line + 1, "", excess.msg));
  } catch (const YAML::Exception& error) {
    if (const auto slip = yaml::find_slip(*normalized, error.mark.line + 1)) {
      return fail(error_at(file_name, slip->line, "", slip->advice));
    }
    return fail(error_at(
        file_name, std::max(error.mark.line + 1, 1), "",
        fmt::format("not valid YAML or JSON ({}); check the indentation, quotes and brackets up to here", error.msg)));
  }
  return builder.root();
}

Error error_at(std::string_view file_name, int line, std::string_view path, std::string_view message) {
  // Keys and values are the user's, so they may be of any length and hold any bytes.
  const auto tame = [](std::string_view text) {
    std::string result;
    for (const unsigned char c : text.substr(0, kMaxMessageBytes)) {
      result += c < ' ' || c > '~' ? fmt::format("\\x{:02x}", c) : std::string(1, static_cast<char>(c));
    }
    return text.size() > kMaxMessageBytes ? result + "..." : result;
  };
  return {ErrorKind::Invalid, fmt::format("{}:{}: {}: {}", printable(file_name), line,
                                          path.empty() ? "(file)" : tame(path), tame(message))};
}

}  // namespace tidewater::config
