// The parts of a pool that name resources: its template and its headroom.
#include <array>
#include <charconv>

#include "common/quantity.h"
#include "common/text.h"
#include "coordinator/config/names.h"
#include "coordinator/config/sections.h"

namespace tidewater::config {
namespace {

constexpr int64_t kDefaultPodsPerNode = 110;
constexpr int64_t kSmallestMemoryBytes = int64_t{1} << 20;

int64_t read_amount(const Field& field) {
  const std::string& name = field.key();
  if (name == "memory") return field.bytes(0, kSmallestMemoryBytes);
  if (name == "pods") return field.integer(0, 1, kMaxNodes);
  const auto amount = name == "cpu" ? parse_milli_quantity(field.text()) : parse_quantity(field.text());
  if (!amount) field.reject(amount.error().message);
  if (amount == 0 && name == "cpu") field.reject("no pod would fit; write the cores that a node offers, such as 4");
  return amount.value_or(0);
}

// `resources` with those that the section names put in.
Resources read_resources(const Field& section, Resources resources, int64_t (*read)(const Field&) = read_amount) {
  for (const Field& field : section.entries()) {
    const std::string& name = field.key();
    const bool standard = name == "cpu" || name == "memory" || name == "pods" || name == "ephemeral-storage" ||
                          name.starts_with("hugepages-") || name.starts_with("attachable-volumes-");
    if (!standard && name.find('/') == std::string::npos) {
      field.reject(
          "unknown resource; use cpu, memory, pods, ephemeral-storage, hugepages-SIZE, or a name with a domain such as "
          "nvidia.com/gpu");
    }
    check_qualified_name(field, name);
    resources[name] = read(field);
  }
  return resources;
}

Resources read_allocatable(const Field& section) {
  Resources resources = read_resources(section, {{"pods", kDefaultPodsPerNode}});
  section["cpu"].required("the cores that a node offers to pods, such as 4 or 3920m");
  section["memory"].required("the memory that a node offers to pods, such as 16Gi");
  return resources;
}

Resources read_capacity(const Field& section, const Resources& allocatable) {
  if (section.entries().empty()) return {};
  Resources capacity = read_resources(section, allocatable);
  for (const auto& [name, amount] : allocatable) {
    if (capacity.at(name) < amount) section[name].reject("less than is allocatable; write all that the machine has");
  }
  return capacity;
}

Taint read_taint(const Field& item) {
  constexpr std::array kEffects{TaintEffect::NoSchedule, TaintEffect::PreferNoSchedule, TaintEffect::NoExecute};
  item.allow_keys({"key", "value", "effect"});
  Taint taint{.key = item["key"].required("the taint's key").text(), .value = read_label_value(item["value"])};
  check_qualified_name(item["key"], taint.key);
  const Field effect = item["effect"].required("NoSchedule, PreferNoSchedule or NoExecute");
  taint.effect = kEffects.at(effect.keyword({"NoSchedule", "PreferNoSchedule", "NoExecute"}).value_or(0));
  return taint;
}

int64_t read_amount_or_zero(const Field& field) {
  return parse_milli_quantity(field.text()) == 0 ? 0 : read_amount(field);
}

double read_share(const Field& field) {
  constexpr double kLargestShare = 0.9;
  const std::string written = field.text();
  const bool in_percent = written.ends_with('%');
  const std::string_view digits = trim(std::string_view(written).substr(0, written.size() - (in_percent ? 1 : 0)));
  double share = -1;
  const char* end = std::from_chars(digits.begin(), digits.end(), share).ptr;
  share /= in_percent ? 100 : 1;
  if (end == digits.end() && share >= 0 && share <= kLargestShare) return share;
  field.reject("write a share of the pool up to 90%, such as 20% or 0.2, or resources, such as {cpu: 8, memory: 32Gi}");
  return 0;
}

}  // namespace

std::optional<Headroom> read_headroom(const Field& field) {
  Headroom headroom = field.is_scalar() ? Headroom{.share = read_share(field)}
                                        : Headroom{read_resources(field, {}, read_amount_or_zero)};
  std::erase_if(headroom.resources, [](const auto& entry) { return entry.second == 0; });
  return headroom == Headroom{} ? std::nullopt : std::optional(headroom);
}

NodeTemplate read_template(const Field& section) {
  section.allow_keys({"allocatable", "capacity", "labels", "taints"});
  NodeTemplate node{.allocatable = read_allocatable(section["allocatable"]), .labels = read_labels(section["labels"])};
  for (const Field& taint : section["taints"].items()) node.taints.push_back(read_taint(taint));
  node.capacity = read_capacity(section["capacity"], node.allocatable);
  return node;
}

}  // namespace tidewater::config
