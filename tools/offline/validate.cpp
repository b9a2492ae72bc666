#include <algorithm>
#include <set>

#include "coordinator/config/config.h"
#include "coordinator/policy/replicas/recommend.h"
#include "tools/offline/commands.h"
#include "tools/offline/conversion.h"
#include "tools/offline/scalers.h"

namespace tidewater::offline {
namespace {

constexpr std::string_view kConfigKey = "config.yaml";

// From the configuration's "NAME:LINE: KEY.PATH: message".
Finding config_finding(const Manifest& manifest, std::string_view name, std::string_view error) {
  if (!error.starts_with(name) || !error.substr(name.size()).starts_with(':')) return finding_in(manifest, error);
  error.remove_prefix(name.size() + 1);
  const size_t colon = error.find(':');
  Finding finding = finding_in(manifest, trim(error.substr(colon + 1)));
  finding.line = static_cast<int>(parse_integer(error.substr(0, colon)).value_or(1));
  return finding;
}

class Validator {
 public:
  Validator(const cli::Invocation& invocation, const std::vector<Manifest>& manifests)
      : invocation_(invocation), manifests_(manifests) {}

  Report report;
  std::vector<const Manifest*> checked;

  void check(const Manifest& manifest) {
    const Json& object = manifest.object;
    if (!is_selected(invocation_, object)) return;
    if (const auto has_kind = check_has_kind(object); !has_kind) {
      report.fault(manifest, has_kind.error().message);
    } else if (is_scaler(object)) {
      check_scaler(manifest);
    } else if (is_chart_values(object)) {
      convert_chart_values(manifest, report);
    } else if (kind_in(object).empty()) {
      check_config_file(manifest);
    } else if (kind_in(object) == "ConfigMap" && name_in(object) == "tidewater-config") {
      check_installed_config(manifest);
    } else if (is_one_of(group_in(object), {"tidewater.dev", "autoscaling"}) &&
               !is_one_of(kind_in(object), {"NodePoolState", "Scale"})) {
      report.fault(manifest, fmt::format("kind: is not a kind of that apiVersion; write {}",
                                         group_in(object) == "autoscaling" ? kHpaKind : kScalerKind));
    } else if (const auto command = find_cpa_command(object)) {
      check_cpa(manifest, *command);
    } else {
      return;
    }
    checked.push_back(&manifest);
  }

 private:
  void check_scaler(const Manifest& manifest) {
    const auto scaler = read_valid_scaler(manifest.object);
    if (!scaler) {
      report.fault(manifest, scaler.error().message);
      return;
    }
    const auto [first, is_new] = targets_.emplace(std::pair{scaler->ref.kind, target_of(*scaler)}, &manifest);
    if (!is_new && name_in(first->second->object) != scaler->ref.key.name) {
      report.remark(manifest, fmt::format("spec.scaleTargetRef: is also the target of {}; keep one scaler for it",
                                          title_of(first->second->object)));
    }
    std::vector<Warning> warnings;
    warn_of_idle_settings(scaler->spec, warnings);
    for (const Warning& warning : warnings) report.remark(manifest, warning.detail);
    const auto& proportional = scaler->spec.proportional;
    if (!proportional || proportional->config_map.empty()) return;
    if (const Manifest* config_map = find_config_map(manifests_, {scaler->ref.key.ns, proportional->config_map})) {
      check_config_map(*config_map);
    } else {
      report.remark(manifest, fmt::format("spec.proportional.configMapRef: ConfigMap {} is not in these files; give it "
                                          "too to have it checked",
                                          proportional->config_map));
    }
  }

  void check_config_map(const Manifest& manifest) {
    if (!seen_maps_.insert(&manifest).second) return;
    checked.push_back(&manifest);
    const auto map = read_valid_config_map(manifest.object);
    if (!map) report.fault(manifest, map.error().message);
    if (map && !map->warning.empty()) report.remark(manifest, map->warning);
  }

  // The remarks on a conversion are of no use to somebody who is not making one.
  void check_cpa(const Manifest& manifest, const CpaCommand& command) {
    Report conversion;
    convert_cpa(manifest, command, manifests_, conversion);
    report.faults.insert(report.faults.end(), conversion.faults.begin(), conversion.faults.end());
  }

  void check_config_file(const Manifest& manifest) {
    std::error_code ignored;
    if (std::filesystem::is_regular_file(manifest.file, ignored)) {
      const auto config = config::load(manifest.file);
      if (!config) report.faults.push_back(config_finding(manifest, manifest.file, config.error().message));
      return;
    }
    // A pipe cannot be read again.
    if (const auto config = config::parse(api::to_text(manifest.object), kConfigKey); !config) {
      Finding& finding = report.faults.emplace_back(config_finding(manifest, kConfigKey, config.error().message));
      finding.line = manifest.line_of(finding.field);
    }
  }

  void check_installed_config(const Manifest& manifest) {
    const std::string field = fmt::format("data.{}", kConfigKey);
    const Json& text = dig(manifest.object, {"data", kConfigKey});
    if (!text.is_string()) {
      report.fault(manifest, field + ": is missing or not a string; put the configuration under config.yaml: |");
    } else if (const auto config = config::parse(text.get<std::string>(), kConfigKey); !config) {
      // The text is a block that starts on the line after its key.
      report.faults.emplace_back(config_finding(manifest, kConfigKey, config.error().message)).line +=
          manifest.line_of(field);
    }
  }

  const cli::Invocation& invocation_;
  const std::vector<Manifest>& manifests_;
  std::map<std::pair<Kind, ObjectRef>, const Manifest*> targets_;
  std::set<const Manifest*> seen_maps_;
};

Json findings_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back({{"file", finding.file},
                    {"line", finding.line},
                    {"object", finding.object},
                    {"field", finding.field},
                    {"message", finding.message},
                    {"fix", finding.fix()}});
  }
  return list;
}

}  // namespace
}  // namespace tidewater::offline

namespace tidewater::cli {

Result<int> validate_files(const Invocation& invocation, const std::vector<std::string>& files) {
  const auto manifests = offline::read_inputs(invocation, files);
  if (!manifests) return fail(manifests.error());
  offline::Validator validator(invocation, *manifests);
  for (const Manifest& manifest : *manifests) validator.check(manifest);

  const offline::Report& report = validator.report;
  offline::print_findings(invocation.err, report.remarks);
  offline::note_unused_files(invocation, files, *manifests, validator.checked,
                             "WorkloadScaler, HorizontalPodAutoscaler or Tidewater configuration");
  const int64_t checked = std::ssize(validator.checked);
  const bool valid = checked > 0 && report.faults.empty();
  if (invocation.json) {
    const api::Json result{{"valid", valid}, {"checked", checked}, {"findings", offline::findings_json(report.faults)}};
    invocation.out << api::to_text(result, 2) << '\n';
  } else if (checked == 0) {
    invocation.out << "Found nothing to validate.\n";
  } else {
    offline::print_findings(invocation.out, report.faults);
    invocation.out << fmt::format("Checked {}: {}.\n", counted(checked, "object"),
                                  valid ? "no problems" : counted(std::ssize(report.faults), "problem"));
  }
  return valid ? 0 : 1;
}

}  // namespace tidewater::cli
