#include "tools/whatif/changes.h"

#include "common/spelling.h"
#include "coordinator/api/subjects.h"
#include "coordinator/config/sections.h"

namespace tidewater::whatif {
namespace {

bool is_among(std::string_view word, const config::Names& names) { return std::ranges::count(names, word) > 0; }

const config::Names& spec_keys() {
  static const config::Names keys{"minReplicas",   "maxReplicas",       "metrics",  "behavior",     "proportional",
                                  "warmUpSeconds", "scaleOnThrottling", "forecast", "spareReplicas"};
  return keys;
}

// A key that is right but for its section is the commonest slip.
std::string advice_on(const std::string& key) {
  std::map<std::string, std::string> paths{{"stabilizationWindowSeconds", "behavior.scaleDown."},
                                           {"scaleDown", "behavior."},
                                           {"scaleUp", "behavior."},
                                           {"averageUtilization", "metrics[0].resource.target."},
                                           {"replicas", ""},
                                           {"node_autoscaling", ""},
                                           {"pools", "node_autoscaling."},
                                           {"headroom", "node_autoscaling.pools.NAME."}};
  for (const std::string_view name : spec_keys()) paths.emplace(name, "");
  for (const std::string_view name : config::node_setting_keys()) paths.emplace(name, "node_autoscaling.");
  for (const std::string_view name : split(ReplicaSettings::kFieldNames, ',')) paths.emplace(trim(name), "replicas.");
  config::Names names;
  for (const auto& [name, section] : paths) names.push_back(name);
  if (const auto nearest = nearest_name(key, names))
    return fmt::format("did you mean {}{}?", paths.at(std::string(*nearest)), *nearest);
  return fmt::format("begin with replicas, node_autoscaling, or one of a scaler's {}",
                     join({spec_keys().begin(), spec_keys().end()}, ", "));
}

// Empty if there is none.
std::string objection_to(const std::vector<std::string>& steps) {
  const std::string& first = steps.front();
  if (steps.back() == "mode" || first == "drive_hpas") return "a what-if always has Tidewater active; leave this out";
  if (is_among(first, {"scaleTargetRef", "history", "providers", "volumes"}))
    return fmt::format("a what-if cannot change {}; leave this out", first);
  if (is_among(first, spec_keys())) return {};
  if (!is_among(first, {"replicas", "node_autoscaling"})) return "unknown key; " + advice_on(first);
  if (steps.size() > 1) return {};
  return first == "replicas" ? "name one setting, as in replicas.tolerance=0.2; for a count, set minReplicas"
                             : "name one setting, as in node_autoscaling.unneeded_duration=2m";
}

}  // namespace

std::vector<std::string> steps_of(std::string_view assignment) {
  std::string path(trim(assignment.substr(0, assignment.find('='))));
  std::erase(path, ']');
  std::ranges::replace(path, '[', '.');
  const std::vector<std::string_view> steps = split(path, '.');
  return {steps.begin(), steps.end()};
}

bool Changes::names(const Scaler& scaler, const std::string& subject) const {
  const ObjectKey& key = scaler.ref.key;
  const auto fits = [&](const api::Reading& reading) {
    if (reading.key.ns != key.ns) return false;
    if (!reading.target_kind.empty()) return reading.names_target(scaler.spec.target.kind, scaler.spec.target.name);
    return reading.key.name == key.name && std::ranges::count(reading.kinds, scaler.ref.kind) > 0;
  };
  return std::ranges::any_of(api::readings_of(subject, only_namespace.empty() ? key.ns : only_namespace).value(), fits);
}

bool Changes::selects(const Scaler& scaler) const {
  if (subjects.empty()) return only_namespace.empty() || scaler.ref.key.ns == only_namespace;
  return std::ranges::any_of(subjects, [&](const std::string& subject) { return names(scaler, subject); });
}

Result<Changes> sort_changes(const Assignments& assignments, const std::vector<std::string>& subjects,
                             const std::string& only_namespace) {
  Changes changes{.subjects = subjects, .only_namespace = only_namespace};
  for (const std::string& assignment : assignments) {
    std::vector<std::string> steps = steps_of(assignment);
    if (assignment.find('=') == std::string::npos || steps.empty() || std::ranges::count(steps, "") > 0) {
      return fail(ErrorKind::Invalid, "--set {}: write it as KEY=VALUE, such as minReplicas=3", assignment);
    }
    if (steps.size() > 1 && steps.front() == "spec") steps.erase(steps.begin());
    if (const std::string objection = objection_to(steps); !objection.empty())
      return fail(ErrorKind::Invalid, "--set {}: {}", assignment, objection);
    (is_among(steps.front(), spec_keys()) ? changes.of_spec : changes.of_settings).push_back(assignment);
  }
  for (const std::string& subject : subjects) {
    if (subject.find('=') != std::string::npos) return fail(ErrorKind::Invalid, "write --set before {}", subject);
    const auto readings = api::readings_of(subject, "default");
    if (!readings) return fail(readings.error());
    if (!readings->front().is_workload()) {
      return fail(ErrorKind::Invalid,
                  "{} is not a workload; a pool's setting is written --set node_autoscaling.pools.NAME.KEY=VALUE",
                  subject);
    }
  }
  return changes;
}

}  // namespace tidewater::whatif
