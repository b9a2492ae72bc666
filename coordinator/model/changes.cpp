#include "coordinator/model/changes.h"

#include <fmt/format.h>

#include <array>
#include <cctype>

#include "common/text.h"
#include "coordinator/model/explain.h"

namespace tidewater {
namespace {

using KeyValues = std::map<std::string, std::string>;

// The fields whose key is not their name. Those of a field with an empty key stand beside it.
constexpr auto kKeysOfFields = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Settings.nodes", "node_autoscaling"},
    {"NodeSettings.max_graceful_termination", "max_graceful_termination_sec"},
    {"NodeSettings.config_map_namespace", "namespace"},
    {"NodeSettings.backoff", ""},
    {"BackoffRules.initial", "initial_node_group_backoff_duration"},
    {"BackoffRules.longest", "max_node_group_backoff_duration"},
    {"BackoffRules.reset_after", "node_group_backoff_reset_timeout"},
    {"PoolSettings.ref", ""},
    {"PoolSettings.overrides", ""},
    {"PoolSettings.node_template", "template"},
    {"PoolOverrides.max_graceful_termination", "max_graceful_termination_sec"},
    {"ScalerSpec.target", "scaleTargetRef"},
    {"ScalerSpec.warm_up", "warmUpSeconds"},
    {"ScalerSpec.forecast", "forecast.enabled"},
    {"Headroom.resources", ""},
    {"Headroom.share", ""},
    {"Behavior.up", "scaleUp"},
    {"Behavior.down", "scaleDown"},
    {"ScalingRules.window", "stabilizationWindowSeconds"},
    {"ScalingRules.select", "selectPolicy"},
    {"Proportional.node_selector", "nodeLabelSelector"},
    {"Proportional.config_map", "configMapRef"},
    {"Ladder.cores", "coresToReplicas"},
    {"Ladder.nodes", "nodesToReplicas"},
});

std::string camel_case(std::string_view name) {
  std::string result;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] != '_') result += static_cast<char>(i > 0 && name[i - 1] == '_' ? std::toupper(name[i]) : name[i]);
  }
  return result;
}

// Lists a record's values by their keys.
class KeyLister {
 public:
  // A scaler's keys are in camel case, and the configuration's keywords in lower case.
  explicit KeyLister(bool of_scaler) : of_scaler_(of_scaler) {}

  KeyValues values;

  template <typename T>
  void add(const std::string& key, const T& value) {
    if constexpr (requires { T::kFieldNames; }) {
      size_t index = 0;
      std::apply(
          [&](const auto&... fields) {
            (add(key_under(key, T::kRecordName, listed_name(T::kFieldNames, index++)), fields), ...);
          },
          T::fields_of(value));
    } else {
      values[key] = text_of(value);
    }
  }
  template <typename T>
  void add(const std::string& key, const std::optional<T>& value) {
    if (value) add(key, *value);
  }
  template <typename T>
  void add(const std::string& key, const std::map<std::string, T>& entries) {
    for (const auto& [name, value] : entries) add(fmt::format("{}.{}", key, name), value);
  }
  void add(const std::string& key, const std::vector<PoolSettings>& pools) {
    for (const PoolSettings& pool : pools) add(fmt::format("{}[{}]", key, pool.ref.name), pool);
  }
  void add(const std::string& key, Duration value) {
    const bool in_seconds = key.ends_with("Seconds") || key.ends_with("_sec");
    values[key] = in_seconds ? std::to_string(value / 1s) : format_duration(value);
  }

 private:
  std::string key_under(const std::string& parent, std::string_view record, std::string_view field) const {
    std::string key = of_scaler_ ? camel_case(field) : std::string(field);
    const std::string full_name = fmt::format("{}.{}", record, field);
    for (const auto& [name, written] : kKeysOfFields) {
      if (name == full_name) key = written;
    }
    return parent.empty() || key.empty() ? parent + key : parent + "." + key;
  }

  template <typename T>
  std::string text_of(const T& value) const {
    if constexpr (NamedEnum<T>) {
      return of_scaler_ ? std::string(name_of(value)) : keyword(name_of(value));
    } else {
      return fmt::format("{}", value);
    }
  }
  template <typename T>
  std::string text_of(const std::vector<T>& items) const {
    std::vector<std::string> texts;
    texts.reserve(items.size());
    for (const T& item : items) texts.push_back(text_of(item));
    return texts.empty() ? "" : "[" + join(texts, ", ") + "]";
  }
  static std::string text_of(const Selector& selector) { return to_string(selector); }
  static std::string text_of(const RatePolicy& policy) { return to_string(policy); }
  static std::string text_of(const Rung& rung) { return fmt::format("[{}, {}]", rung.threshold, rung.replicas); }
  static std::string text_of(const DrainBand& band) { return fmt::format("{}:{}", band.priority, band.grace / 1s); }
  static std::string text_of(const Taint& taint) {
    return fmt::format("{}={}:{}", taint.key, taint.value, name_of(taint.effect));
  }
  static std::string text_of(const Metric& metric) {
    return fmt::format("{}{} at {}{}", to_string(metric), metric.selector.empty() ? "" : "{" + metric.selector + "}",
                       format_value(metric, metric.target),
                       metric.target_type == TargetType::AverageValue ? " a pod" : "");
  }

  // "least-waste" of "LeastWaste".
  static std::string keyword(std::string_view name) {
    std::string result;
    for (const char letter : name) {
      if (!result.empty() && std::isupper(letter) != 0) result += '-';
      result += letter;
    }
    return to_lower(result);
  }

  bool of_scaler_;
};

template <typename T>
std::vector<KeyChange> changed_keys(const T& before, const T& after) {
  std::map<std::string, KeyChange> by_key;
  for (const auto& [record, side] : {std::pair{&before, &KeyChange::from}, {&after, &KeyChange::to}}) {
    KeyLister lister(std::same_as<T, ScalerSpec>);
    lister.add("", *record);
    for (auto& [key, value] : lister.values) by_key.try_emplace(key, KeyChange{key}).first->second.*side = value;
  }
  by_key.erase("node_autoscaling.discovering");  // Nobody sets it.
  std::vector<KeyChange> changes;
  for (auto& [key, change] : by_key) {
    if (change.from != change.to) changes.push_back(std::move(change));
  }
  return changes;
}

}  // namespace

std::vector<KeyChange> changes_between(const Settings& before, const Settings& after) {
  return changed_keys(before, after);
}

std::vector<KeyChange> changes_between(const ScalerSpec& before, const ScalerSpec& after) {
  return changed_keys(before, after);
}

std::string to_string(const RatePolicy& policy) {
  const std::string step =
      policy.type == PolicyType::Pods ? counted(policy.value, "pod") : fmt::format("{}%", policy.value);
  return fmt::format("{} in {}", step, format_duration(policy.period));
}

}  // namespace tidewater
