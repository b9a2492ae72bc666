#include "tools/intervene/original.h"

#include <set>

#include "coordinator/kube/json_tree.h"
#include "tools/intervene/holds.h"

namespace tidewater::intervene {
namespace {

constexpr std::string_view kScaleEventsKey = "tidewater.dev/scale-events";

Json hpa_manifest(const ObjectKey& key, const Json& source) {
  Json metadata{{"name", key.name}, {"namespace", key.ns}};
  if (const Json& labels = dig(source, {"metadata", "labels"}); !labels.empty()) metadata["labels"] = labels;
  for (const auto& item : dig(source, {"metadata", "annotations"}).items()) {
    const bool passing = item.key() == kScaleEventsKey || std::ranges::count(kHoldAnnotations, item.key()) > 0;
    if (!passing) metadata["annotations"][item.key()] = item.value();
  }
  return {{"apiVersion", "autoscaling/v2"},
          {"kind", "HorizontalPodAutoscaler"},
          {"metadata", metadata},
          {"spec", dig(source, {"spec"})}};
}

// Whether a field that only a WorkloadScaler has says no more than its absence would.
bool is_default_setting(const std::string& field, const Json& value) {
  static const Json defaults{{"mode", "Active"},
                             {"warmUpSeconds", 0},
                             {"scaleOnThrottling", false},
                             {"spareReplicas", 0},
                             {"forecast", {{"enabled", false}}}};
  return dig(defaults, {field}) == value;
}

}  // namespace

Json manifest_of(const Stored& hpa) { return hpa_manifest(hpa.ref.key, hpa.json); }

Json scaler_for(const Stored& hpa) {
  Json scaler = manifest_of(hpa);
  const std::string original = to_text(scaler);
  scaler["apiVersion"] = "tidewater.dev/v1";
  scaler["kind"] = "WorkloadScaler";
  scaler["metadata"]["annotations"] = {{std::string(kAdoptedAnnotation), original}};
  copy_holds(hpa, scaler);
  return scaler;
}

bool is_adopted(const Stored& scaler) { return !scaler.annotation(kAdoptedAnnotation).empty(); }

Result<Json> original_of(const Stored& scaler) {
  const Json kept = kube::parse_tree<Json>(scaler.annotation(kAdoptedAnnotation));
  if (text_at(kept, {"spec", "scaleTargetRef", "name"}).empty()) {
    return fail(ErrorKind::Corrupt, "the scaler's annotation {} no longer holds an HPA", kAdoptedAnnotation);
  }
  return hpa_manifest(scaler.ref.key, kept);
}

void copy_holds(const Stored& from, Json& manifest) {
  for (const std::string_view key : kHoldAnnotations) {
    const std::string value = from.annotation(key);
    if (!value.empty()) manifest["metadata"]["annotations"][std::string(key)] = value;
  }
}

std::vector<std::string> edits_since(const Json& original, const Json& spec) {
  const Json& first_spec = dig(original, {"spec"});
  std::set<std::string> fields;
  for (const auto& item : first_spec.items()) fields.insert(item.key());
  for (const auto& item : spec.items()) fields.insert(item.key());
  std::vector<std::string> edits;
  for (const std::string& field : fields) {
    const Json& then = dig(first_spec, {field});
    const Json& now = dig(spec, {field});
    if (then == now || (then.is_null() && is_default_setting(field, now))) continue;
    const bool numbers = then.is_number() && now.is_number();
    edits.push_back(numbers ? fmt::format("{} ({}, originally {})", field, to_text(now), to_text(then)) : field);
  }
  return edits;
}

}  // namespace tidewater::intervene
