// Runs `import`, and reads back what it printed.
#pragma once

#include "coordinator/config/config.h"
#include "tests/tools/offline/workbench.h"

namespace tidewater::cli {

class Import : public Workbench {
 protected:
  // The scalers, after checking that the YAML says the same as the JSON, and is valid.
  Json scalers_from(const std::string& path) {
    as_json = false;
    const Printed yaml = import_path(path);
    as_json = true;
    EXPECT_EQ(yaml.status, 0) << yaml.err;
    const std::string output = file("out.yaml", yaml.out);
    EXPECT_EQ(validate_path(output).status, 0) << yaml.out;
    Json scalers = Json::array();
    const auto manifests = read_manifests({output});
    for (const Manifest& manifest : manifests.value()) scalers.push_back(manifest.object);
    EXPECT_EQ(import_path(path).json().at("items"), scalers);
    return scalers;
  }
  Json scalers_of(std::string_view text) { return scalers_from(file("in.yaml", text)); }

  void expect_refusal(std::string_view text, const std::string& message) const {
    const Printed printed = import_text(text);
    EXPECT_NE(printed.status, 0);
    EXPECT_THAT(printed.err, AllOf(HasSubstr("in.yaml:"), HasSubstr(message)));
  }
};

inline const std::string kLiveHpa = R"(apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: api
  namespace: shop
  uid: 1f
  resourceVersion: "7"
  labels: {version: "1.10", app.kubernetes.io/managed-by: Helm}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}"}
status: {currentReplicas: 2}
spec:
  maxReplicas: 9
  scaleTargetRef: {apiVersion: extensions/v1beta1, kind: Deployment, name: api}
  targetCPUUtilizationPercentage: 70
)";

inline std::string ca_deployment(std::string_view container, std::string_view tag = "v1.35.2") {
  return fmt::format(
      "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: ca, namespace: kube-system}}\n"
      "spec:\n  template:\n    spec:\n      containers:\n      - {{image: 'r.test:5000/cluster-autoscaler:{}', {}}}\n",
      tag, container);
}

class ImportOfNodes : public Import {
 protected:
  // What the output loads as, after checking that the YAML says the same as the JSON.
  config::Config config_from(const std::string& path) {
    as_json = true;
    const auto from_json = config::parse(import_path(path).out, "json");
    as_json = false;
    printed = import_path(path);
    EXPECT_EQ(printed.status, 0) << printed.err;
    const auto loaded = config::parse(printed.out, "yaml");
    EXPECT_TRUE(loaded) << loaded.error().message;
    EXPECT_TRUE(from_json && loaded && *from_json == *loaded);
    EXPECT_EQ(validate_path(file("out.yaml", printed.out)).status, 0);
    return loaded.value_or(config::Config{});
  }
  config::Config config_of(std::string_view text) { return config_from(file("in.yaml", text)); }
  NodeSettings nodes_of(std::string_view container, std::string_view tag = "v1.35.2") {
    return config_of(ca_deployment(container, tag)).settings.nodes;
  }

  static NodeSettings their_defaults() {
    return {.scan_interval = 10s,
            .skip_nodes_with_local_storage = true,
            .max_graceful_termination = 10min,
            .daemonset_eviction_for_occupied_nodes = true};
  }

  Printed printed;
};

}  // namespace tidewater::cli
