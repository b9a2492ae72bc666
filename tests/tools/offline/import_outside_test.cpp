#include <cstdlib>

#include "tests/tools/offline/import_workbench.h"

namespace tidewater::cli {
namespace {

// Other projects' files, which are not ours to ship.
class ImportOfOutsideFiles : public ImportOfNodes {
 protected:
  void SetUp() override {
    const char* named = std::getenv("TIDEWATER_MANIFESTS");
    folder = named ? named : TIDEWATER_SOURCE_DIR "/../shared/manifests";
    if (!std::filesystem::is_directory(folder)) GTEST_SKIP() << folder << " is absent; set TIDEWATER_MANIFESTS";
  }
  std::filesystem::path folder;
};

TEST_F(ImportOfOutsideFiles, EachAutoscalerImports) {
  for (const char* kind : {"hpa", "cpa"}) {
    for (const auto& entry : std::filesystem::directory_iterator(folder / kind)) {
      SCOPED_TRACE(entry.path().string());
      EXPECT_EQ(scalers_from(entry.path()).size(), entry.path().filename() == "v2-list.yaml" ? 6 : 1);
      EXPECT_EQ(validate_path(entry.path()).status, 0);
    }
  }
}

TEST_F(ImportOfOutsideFiles, AClusterAutoscalerImportsWithItsPriorities) {
  const config::Config config = config_from(folder / "expander");
  EXPECT_EQ(config.providers.aws.value().region, "us-test-1");
  NodeSettings expected = their_defaults();
  expected.expander = {Expander::Priority};
  for (const char* name : {"nodes", "nodes-high-priority", "nodes-low-priority"}) {
    const std::string group = fmt::format("{}.cas-priority-expander-custom.example.com", name);
    expected.pools.push_back({{group, "aws", group}, 2, 2});
  }
  EXPECT_EQ(config.settings.nodes, expected);
  EXPECT_THAT(printed.err, AllOf(HasSubstr("--aws-use-static-instance-list is not carried over"),
                                 HasSubstr("upstream-priority.yaml:1: ConfigMap cluster-autoscaler-priority-expander: "
                                           "needs no import")));
}

TEST_F(ImportOfOutsideFiles, EachAwkwardFileIsExplained) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"bad-indent.yaml", "bad-indent.yaml:47: not valid YAML"},
      {"commented-out-hpa.yaml", "found no "},
      {"helm-template.yaml", "render it first"},
      {"no-kind.yaml", "kind: is missing"},
      {"v2-with-v1-field.yaml", "is a field of autoscaling/v1"},
  };
  as_json = false;
  for (const auto& [name, cause] : cases) {
    for (const Printed& printed : {import_path(folder / "awkward" / name), validate_path(folder / "awkward" / name)}) {
      EXPECT_NE(printed.status, 0);
      EXPECT_THAT(printed.out + printed.err, AllOf(HasSubstr(name), HasSubstr(cause)));
    }
  }
}

}  // namespace
}  // namespace tidewater::cli
