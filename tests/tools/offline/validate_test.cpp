#include "tests/tools/offline/workbench.h"

namespace tidewater::cli {
namespace {

class Validate : public Workbench {
 protected:
  // "LINE FIELD" of the only finding.
  static std::string place_in(const Printed& printed) {
    EXPECT_EQ(printed.status, 1) << printed.err;
    const Json findings = printed.json().at("findings");
    if (findings.size() != 1) return printed.out;
    EXPECT_NE(findings[0].at("fix"), "");
    return findings[0].at("line").dump() + " " + findings[0].at("field").get<std::string>();
  }
};

// Six lines.
const std::string kGoodScaler = R"(apiVersion: tidewater.dev/v1
kind: WorkloadScaler
metadata: {name: dns}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: dns}
  maxReplicas: 5
)";

TEST_F(Validate, PassesWhatIsValid) {
  EXPECT_EQ(validate(kGoodScaler).json(), parsed("{valid: true, checked: 1, findings: []}"));
  EXPECT_EQ(validate("mode: active\nreplicas: {tolerance: 0.2}\n").status, 0);
  EXPECT_EQ(validate_path(TIDEWATER_SOURCE_DIR "/deploy/manifests").status, 0);
}

TEST_F(Validate, RemarksOnSpareReplicasThatWouldDoNothing) {
  const std::string spare = kGoodScaler + "  spareReplicas: 2\n";
  EXPECT_EQ(validate(spare).err, "");
  const Printed idle = validate(spare + "  proportional: {linear: {nodesPerReplica: 2}}\n");
  EXPECT_EQ(idle.status, 0);
  EXPECT_NE(idle.err.find("spec.spareReplicas does nothing"), std::string::npos) << idle.out;
}

TEST_F(Validate, GivesTheLineAndFieldOfEachFinding) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {kGoodScaler + "  minReplica: 2\n", "7 spec.minReplica"},
      {kGoodScaler + "  mode: observe\n", "7 spec.mode"},
      {kGoodScaler + "behavior: {}\n", "7 behavior"},
      {kGoodScaler + "  behavior:\n    scaleUp:\n      policies:\n      - type: Pods\n        value: 0\n"
                     "        periodSeconds: 5\n",
       "11 spec.behavior.scaleUp.policies[0].value"},
      {kGoodScaler + "  metrics:\n  - type: Resource\n    resource:\n      name: cpu\n"
                     "      target: {type: AverageValue, averageValue: 0.5}\n",
       "11 spec.metrics[0].resource.target.averageValue"},
      {kGoodScaler + "  proportional:\n    linear:\n      nodesPerReplica: -1\n",
       "9 spec.proportional.linear.nodesPerReplica"},
      {kGoodScaler + "  proportional: {configMapRef: {name: dns}}\n---\nkind: ConfigMap\nmetadata: {name: dns}\n"
                     "data:\n  ladder: '{'\n",
       "12 data.ladder"},
      {"# An HPA\nspec: {scaleTargetRef: {}}\n", "2 kind"},
      {"apiVersion: tidewater.dev/v1\nkind: Workloadscaler\n", "2 kind"},
      {"mode: active\nreplicas:\n  tolerence: 0.2\n", "3 replicas.tolerence"},
      {"kind: ConfigMap\nmetadata: {name: tidewater-config}\ndata:\n  config.yaml: |\n    # Ours\n    mode: on\n",
       "6 mode"},
  };
  for (const auto& [text, place] : cases) EXPECT_EQ(place_in(validate(text)), place);
  const StandardInput input("mode: active\nreplicas:\n  tolerence: 0.2\n");
  EXPECT_EQ(place_in(validate_path("-")), "3 replicas.tolerence");
}

TEST_F(Validate, PrintsFindingsAsCompilersDo) {
  as_json = false;
  EXPECT_THAT(validate(kGoodScaler + "  mode: observe\n").out,
              AllOf(HasSubstr("in.yaml:7: WorkloadScaler dns: spec.mode: "), HasSubstr("Observe"),
                    HasSubstr("Checked 1 object: 1 problem.")));
}

TEST_F(Validate, FindingNothingIsNotSuccess) {
  for (const char* text : {"", "# kind: WorkloadScaler\n", "kind: Service\n"}) {
    const Printed printed = validate(text);
    EXPECT_EQ(printed.status, 1);
    EXPECT_THAT(printed.err, HasSubstr("in.yaml: found no WorkloadScaler"));
  }
  EXPECT_EQ(validate("a: [").status, 2);
}

}  // namespace
}  // namespace tidewater::cli
