#include <algorithm>
#include <array>

#include "common/spelling.h"
#include "common/text.h"
#include "coordinator/config/names.h"
#include "coordinator/config/sections.h"

namespace tidewater::config {
namespace {

constexpr size_t kMaxPools = 1000;
constexpr double kHighestPricePerHour = 1'000'000;

// The cluster-autoscaler's names for settings that have another here.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kRenamedFlags{{
    {"cluster_name", "cluster_id"},
    {"scale_down_delay_after_add", "cool_down_duration"},
    {"scale_down_unneeded_time", "unneeded_duration"},
    {"scale_down_utilization_threshold", "utilization_threshold"},
    {"scale_down_gpu_utilization_threshold", "gpu_utilization_threshold"},
    {"ignore_taint", "startup_taint"},
}};

void check_node_keys(const Field& section, Names keys, const Names& settings) {
  keys.insert(keys.end(), settings.begin(), settings.end());
  for (const Field& field : section.entries()) {
    if (std::ranges::find(keys, field.key()) != keys.end()) continue;
    for (const auto& [theirs, ours] : kRenamedFlags) {
      if (letters_of(field.key()) != letters_of(theirs)) continue;
      field.reject(fmt::format("this is the cluster-autoscaler's name for the setting; write {}", ours));
    }
    if (std::ranges::find(node_setting_keys(), field.key()) != node_setting_keys().end()) {
      field.reject("holds for the whole cluster, so a pool cannot set it; move it up to node_autoscaling");
    }
  }
  section.allow_keys(keys);
}

PoolRef read_pool_ref(const Field& item, const cloud::Options& providers, Purpose purpose) {
  std::string name = read_object_name(item["name"].required("a name for the pool, such as general"));
  PoolRef ref = read_group(item, providers, purpose);
  ref.name = std::move(name);
  return ref;
}

PoolSettings read_pool(const Field& item, Mode default_mode, const cloud::Options& providers, Purpose purpose) {
  check_node_keys(
      item, {"name", "provider", "id", "min", "max", "mode", "template", "price_per_hour", "node_selector", "headroom"},
      pool_override_keys());
  PoolSettings pool{
      .ref = read_pool_ref(item, providers, purpose),
      .min = item["min"].integer(0, 0, kMaxNodes),
      .max = item["max"].required("the most nodes that the pool may have").integer(0, 0, kMaxNodes),
      .mode = read_mode(item["mode"], default_mode),
  };
  if (pool.min > pool.max) {
    item["min"].reject(fmt::format("{} is more than max, which is {}; lower min or raise max", pool.min, pool.max));
  }
  if (item["template"].present()) pool.node_template = read_template(item["template"]);
  if (const Field price = item["price_per_hour"]; price.present()) {
    pool.price_per_hour = price.number(0, 0, kHighestPricePerHour);
  }
  pool.node_selector = read_labels(item["node_selector"]);
  pool.overrides = read_pool_overrides(item);
  pool.headroom = read_headroom(item["headroom"]);
  return pool;
}

std::vector<PoolSettings> read_pools(const Field& list, Mode default_mode, const cloud::Options& providers,
                                     Purpose purpose) {
  std::vector<PoolSettings> pools;
  for (const Field& item : list.items()) {
    if (pools.size() == kMaxPools) {
      item.reject(fmt::format("one pool too many; the limit is {}", kMaxPools));
      break;
    }
    PoolSettings pool = read_pool(item, default_mode, providers, purpose);
    for (const PoolSettings& earlier : pools) {
      if (earlier.ref.name == pool.ref.name) {
        item["name"].reject(fmt::format("an earlier pool is also named {}; give each its own name", pool.ref.name));
        return pools;
      }
      if (!pool.ref.id.empty() && earlier.ref.provider == pool.ref.provider && earlier.ref.id == pool.ref.id) {
        item["id"].reject(fmt::format("pool {} already drives the group {}; keep only one of the two pools",
                                      earlier.ref.name, pool.ref.id));
        return pools;
      }
    }
    pools.push_back(std::move(pool));
  }
  return pools;
}

}  // namespace

NodeSettings read_node_autoscaling(const Field& section, const cloud::Options& providers, Purpose purpose) {
  check_node_keys(section, {"mode", "pools"}, node_setting_keys());
  NodeSettings settings = read_node_settings(section);
  settings.pools = read_pools(section["pools"], read_mode(section["mode"], Mode::Observe), providers, purpose);
  const auto is_priced = [](const PoolSettings& pool) { return pool.price_per_hour.has_value(); };
  settings.discovering = purpose == Purpose::Live && std::ranges::any_of(providers.by_name(), [](const auto& entry) {
                           return entry.second->discovery.has_value();
                         });
  if (std::ranges::count(settings.expander, Expander::Price) > 0 && std::ranges::none_of(settings.pools, is_priced)) {
    section["expander"].reject(
        "price has nothing to compare; give the pools a price_per_hour, or use another expander");
  }
  return settings;
}

}  // namespace tidewater::config
