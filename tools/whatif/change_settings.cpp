// The journal holds settings as parsed. The assignments are parsed as a configuration of their own, and the fields that
// they name are copied over.
#include <nlohmann/json.hpp>

#include "common/text.h"
#include "coordinator/api/subjects.h"
#include "coordinator/config/config.h"
#include "tools/simulate/assignment.h"
#include "tools/whatif/changes.h"

namespace tidewater::whatif {
namespace {

constexpr std::string_view kPoolsPath = "node_autoscaling.pools";

struct Setting {
  std::string assignment;  // With a pool's index for its name.
  std::string key;
  std::optional<size_t> pool;
};

// False if the record has no such field.
template <typename Record>
bool copy_field(std::string_view name, const Record& from, Record& to) {
  return [&]<size_t... Index>(std::index_sequence<Index...>) {
    const auto copy = [name](size_t index, const auto& source, auto& target) {
      if (listed_name(Record::kFieldNames, index) != name) return false;
      target = source;
      return true;
    };
    return (copy(Index, std::get<Index>(Record::fields_of(from)), std::get<Index>(Record::fields_of(to))) || ...);
  }(std::make_index_sequence<std::tuple_size_v<decltype(Record::fields_of(to))>>());
}

bool copy_setting(const Setting& setting, const Settings& from, Settings& to) {
  static const std::map<std::string, std::string> kFields{{"max_graceful_termination_sec", "max_graceful_termination"},
                                                          {"namespace", "config_map_namespace"},
                                                          {"initial_node_group_backoff_duration", "initial"},
                                                          {"max_node_group_backoff_duration", "longest"},
                                                          {"node_group_backoff_reset_timeout", "reset_after"}};
  const std::string& field = kFields.contains(setting.key) ? kFields.at(setting.key) : setting.key;
  if (setting.pool) {
    const PoolSettings& source = from.nodes.pools.at(*setting.pool);
    PoolSettings& target = to.nodes.pools.at(*setting.pool);
    return copy_field(field, source.overrides, target.overrides) || copy_field(field, source, target);
  }
  return copy_field(field, from.replicas, to.replicas) || copy_field(field, from.nodes, to.nodes) ||
         copy_field(field, from.nodes.backoff, to.nodes.backoff);
}

// A pool goes by its name, or by its place in the list. Fails with NotFound if there is no such pool.
Result<Setting> locate(const std::string& assignment, const std::vector<PoolSettings>& pools) {
  const std::vector<std::string> steps = steps_of(assignment);
  if (steps.at(1) != "pools") return Setting{assignment, steps[1]};
  const std::set<std::string> fixed{"name", "provider", "id", "node_selector", "template"};
  if (steps.size() < 4 || fixed.contains(steps.back()) || fixed.contains(steps[3])) {
    return fail(ErrorKind::Invalid,
                "--set {}: a what-if keeps the pools and their machines; change a bound, a price, a timer or the "
                "headroom, as in "
                "{}.NAME.max=20",
                assignment, kPoolsPath);
  }
  // The name of a pool may have dots in it. Only `headroom` has keys under it.
  const auto key = std::find(steps.begin() + 3, steps.end() - 1, "headroom");
  const std::string name = join({steps.begin() + 2, key}, ".");
  std::vector<std::string> names;
  names.reserve(pools.size());
  for (const PoolSettings& pool : pools) names.push_back(pool.ref.name);
  int64_t index = std::ranges::find(names, name) - names.begin();
  if (index == std::ssize(names)) index = parse_integer(name).value_or(index);
  if (index < 0 || index >= std::ssize(names)) return fail(api::no_such_pool(name, names));
  const std::string value = assignment.substr(assignment.find('='));
  return Setting{fmt::format("{}[{}].{}{}", kPoolsPath, index, join({key, steps.end()}, "."), value), *key, index};
}

// With what the parser checks one setting against another for.
api::Json bare_configuration(const NodeSettings& nodes) {
  api::Json section{{"initial_node_group_backoff_duration", format_duration(nodes.backoff.initial)},
                    {"max_node_group_backoff_duration", format_duration(nodes.backoff.longest)},
                    {"pools", api::Json::array()}};
  for (const PoolSettings& pool : nodes.pools) {
    api::Json item{{"name", pool.ref.name}, {"min", pool.min}, {"max", pool.max}};
    if (pool.price_per_hour) item["price_per_hour"] = *pool.price_per_hour;
    section["pools"].push_back(std::move(item));
  }
  return {{"node_autoscaling", section}};
}

}  // namespace

Result<Settings> change_settings(Settings settings, const Assignments& assignments, bool strict) {
  if (assignments.empty()) return settings;
  api::Json document = bare_configuration(settings.nodes);
  std::vector<Setting> named;
  for (const std::string& assignment : assignments) {
    Result<Setting> setting = locate(assignment, settings.nodes.pools);
    if (!setting && setting.error().kind == ErrorKind::NotFound) {
      if (strict) return fail(ErrorKind::Invalid, "--set {}: {}", assignment, setting.error().message);
      continue;
    }
    if (!setting) return fail(setting.error());
    if (const Result<> done = simulate::assign(document, setting->assignment); !done) return fail(done.error());
    named.push_back(std::move(*setting));
  }
  const Result<config::Config> parsed = config::parse(api::to_text(document), "", config::Purpose::Offline);
  if (!parsed) {  // It begins with a file and a line.
    const std::string& message = parsed.error().message;
    return fail(ErrorKind::Invalid, "--set{}", message.substr(message.find(' ')));
  }
  for (const Setting& setting : named) {
    if (!copy_setting(setting, parsed->settings, settings))
      return fail(ErrorKind::Invalid, "--set {}: unknown key; look it up in docs/configuration.md", setting.assignment);
  }
  return settings;
}

}  // namespace tidewater::whatif
