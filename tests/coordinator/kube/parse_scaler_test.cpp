#include "common/text.h"
#include "coordinator/kube/parse.h"
#include "tests/coordinator/kube/expect.h"

namespace tidewater::kube {
namespace {

using namespace tidewater::testing;

Scaler scaler_from(const std::string& json, Kind kind = Kind::WorkloadScaler) {
  const auto result = parse_object(kind, json);
  EXPECT_TRUE(succeeds(result)) << json;
  return result ? std::get<Scaler>(result->object) : Scaler{};
}

std::string scaler_json(const std::string& spec, const std::string& annotations = "", const std::string& status = "") {
  return R"({"metadata":{"name":"api","namespace":"shop","uid":"u","generation":2,"annotations":{)" + annotations +
         R"(}},"spec":{"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"api"},)" + spec +
         R"(},"status":{)" + status + "}}";
}

ScalerSpec valid_spec(const std::string& spec) {
  const Scaler scaler = scaler_from(scaler_json(spec));
  EXPECT_EQ(scaler.invalid, "");
  return scaler.spec;
}

// The path of the field for which the spec is refused.
std::string refused(const std::string& spec) {
  const Scaler scaler = scaler_from(scaler_json(spec));
  const std::string& invalid = scaler.spec.proportional ? scaler.spec.proportional->invalid : scaler.invalid;
  return invalid.substr(0, invalid.find(": "));
}

std::string refused_beside_max(const std::string& spec) { return refused(R"("maxReplicas":5,)" + spec); }
std::string refused_rules(const std::string& rules) {
  return refused_beside_max(R"("behavior":{"scaleUp":{)" + rules + "}}");
}
std::string refused_linear(const std::string& linear) {
  return refused(R"("proportional":{"linear":{)" + linear + "}}");
}
std::string refused_rungs(const std::string& rungs) {
  return refused(R"("proportional":{"ladder":{"nodesToReplicas":)" + rungs + "}}");
}
std::string metric(const std::string& name, const std::string& target) {
  return R"({"type":"Resource","resource":{"name":")" + name + R"(","target":{)" + target + "}}}";
}

TargetRef api_target() { return {"apps", "Deployment", "api"}; }

TEST(ParseScaler, DefaultsAsAnHpaDoes) {
  const ScalerSpec expected{.target = api_target(), .max_replicas = 5, .metrics = {Metric{}}};
  EXPECT_EQ(valid_spec(R"("maxReplicas":5)"), expected);
  EXPECT_EQ(
      valid_spec(R"("maxReplicas":5,"metrics":[],"behavior":null,"warmUpSeconds":0,"forecast":{"enabled":false})"),
      expected);
  EXPECT_EQ(valid_spec(R"("maxReplicas":5,"behavior":{})").behavior, Behavior{});
}

TEST(ParseScaler, ReadsMetricsAndBehavior) {
  const Behavior behavior{
      {.select = PolicySelect::Min, .policies = {{PolicyType::Percent, 50, 60s}}, .tolerance = 0.05},
      {.window = 0s, .select = PolicySelect::Disabled, .tolerance = 0.2}};
  EXPECT_EQ(valid_spec(R"("minReplicas":2,"maxReplicas":9,"mode":"observe","behavior":{
      "scaleUp":{"selectPolicy":"Min","tolerance":"50m","policies":[{"type":"Percent","value":50,"periodSeconds":60}]},
      "scaleDown":{"selectPolicy":"Disabled","stabilizationWindowSeconds":0,"tolerance":0.2}},"metrics":[)" +
                       metric("cpu", R"("type":"Utilization","averageUtilization":150)") + "]"),
            (ScalerSpec{api_target(), 2, 9, {{.target = 150}}, behavior, std::nullopt, Mode::Observe}));
}

TEST(ParseScaler, ReadsProportionalSettings) {
  const Proportional ladder{.ladder = Ladder{{{1, 1}, {64, 3}}, {}},
                            .include_unschedulable_nodes = true,
                            .node_selector = {{"pool", Operator::In, {"web"}}}};
  EXPECT_EQ(valid_spec(R"("minReplicas":0,"proportional":{"nodeLabelSelector":"pool=web",
                          "ladder":{"coresToReplicas":[[64,3],[1,1]],"includeUnschedulableNodes":true}})"),
            (ScalerSpec{.target = api_target(), .min_replicas = 0, .proportional = ladder}));
  EXPECT_EQ(valid_spec(R"("proportional":{"linear":{"coresPerReplica":256,"nodesPerReplica":0.7,"min":0,"max":9,
                          "preventSinglePointFailure":true}})")
                .proportional,
            (Proportional{.linear = Linear{256, 0.7, 1, 9, true}}));
}

TEST(ParseScaler, ValidatesAsTheApiServerDoesForAnHpa) {
  EXPECT_EQ(refused(R"("minReplicas":1)"), "spec.maxReplicas");
  EXPECT_EQ(refused(R"("maxReplicas":0)"), "spec.maxReplicas");
  EXPECT_EQ(refused(R"("maxReplicas":"5")"), "spec.maxReplicas");
  EXPECT_EQ(refused_beside_max(R"("minReplicas":0)"), "spec.minReplicas");
  EXPECT_EQ(refused_beside_max(R"("minReplicas":6)"), "spec.minReplicas");
  EXPECT_EQ(refused_beside_max(R"("mode":"Sometimes")"), "spec.mode");
  EXPECT_EQ(
      refused_beside_max(R"("metrics":[)" + metric("cpu", R"("type":"Utilization","averageUtilization":0)") + "]"),
      "spec.metrics[0].resource.target.averageUtilization");
  EXPECT_EQ(refused_rules(R"("stabilizationWindowSeconds":3601)"), "spec.behavior.scaleUp.stabilizationWindowSeconds");
  EXPECT_EQ(refused_rules(R"("tolerance":"-0.1")"), "spec.behavior.scaleUp.tolerance");
  EXPECT_EQ(refused_rules(R"("policies":[])"), "spec.behavior.scaleUp.policies");
  EXPECT_EQ(refused_rules(R"("policies":[{"type":"Pods","value":0,"periodSeconds":1}])"),
            "spec.behavior.scaleUp.policies[0].value");
  EXPECT_EQ(refused_rules(R"("policies":[{"type":"Pods","value":1,"periodSeconds":1801}])"),
            "spec.behavior.scaleUp.policies[0].periodSeconds");
}

TEST(ParseScaler, RefusesProportionalSettingsThatStockRejectsOrMisreads) {
  EXPECT_EQ(refused(R"("proportional":{})"), "spec.proportional");
  EXPECT_EQ(refused(R"("proportional":{"linear":{"nodesPerReplica":1},"ladder":{}})"), "spec.proportional");
  EXPECT_EQ(refused(R"("proportional":{"linear":{"nodesPerReplica":1},"nodeLabelSelector":"a in"})"),
            "spec.proportional.nodeLabelSelector");
  EXPECT_EQ(refused_linear(""), "spec.proportional.linear");
  EXPECT_EQ(refused_linear(R"("nodesPerReplica":-1)"), "spec.proportional.linear.nodesPerReplica");
  EXPECT_EQ(refused_linear(R"("nodesPerReplica":1e-9)"), "spec.proportional.linear.nodesPerReplica");
  EXPECT_EQ(refused_linear(R"("nodesPerReplica":1,"min":-1)"), "spec.proportional.linear.min");
  EXPECT_EQ(refused_linear(R"("nodesPerReplica":1,"min":3,"max":2)"), "spec.proportional.linear.max");
  EXPECT_EQ(refused_linear(R"("nodesPerReplica":1,"max":1,"preventSinglePointFailure":true)"),
            "spec.proportional.linear.preventSinglePointFailure");
  EXPECT_EQ(refused_rungs("[]"), "spec.proportional.ladder");
  EXPECT_EQ(refused_rungs("[[5,3],[1,1],[5,9]]"), "spec.proportional.ladder.nodesToReplicas");
  for (const char* rungs : {"[[3]]", "[[1,4,9]]", "[null]", "[7]"}) {
    EXPECT_EQ(refused_rungs(rungs), "spec.proportional.ladder.nodesToReplicas[0]") << rungs;
  }
  for (const char* rungs : {"[[1,-1]]", "[[1,4294967299]]", "[[1,2.5]]", "[[1,null]]"}) {
    EXPECT_EQ(refused_rungs(rungs), "spec.proportional.ladder.nodesToReplicas[0][1]") << rungs;
  }
}

TEST(ParseScaler, AFaultInProportionalLeavesTheRestOfTheSpecInForce) {
  const ScalerSpec spec = valid_spec(R"("maxReplicas":5,"proportional":{"ladder":{"nodeToReplicas":[[1,4]]}})");
  EXPECT_EQ(spec.max_replicas, 5);
  EXPECT_EQ(spec.proportional, (Proportional{.invalid = R"(spec.proportional.ladder: "nodeToReplicas" is not a )"
                                                        R"(setting of ladder (did you mean "nodesToReplicas"?))"}));
  EXPECT_EQ(valid_spec(R"("proportional":{"configMapRef":{"name":"dns"}})").proportional,
            Proportional{.config_map = "dns"});
  EXPECT_EQ(refused(R"("proportional":{"configMapRef":{"name":"../dns"}})"), "spec.proportional.configMapRef.name");
}

TEST(ParseScaler, RefusesUnknownFieldsByName) {
  EXPECT_EQ(refused_beside_max(R"("maxReplica":5)"), "spec.maxReplica");
  EXPECT_EQ(refused_rules(R"("window":5)"), "spec.behavior.scaleUp.window");
  EXPECT_EQ(refused_beside_max(R"("forecast":{"enable":true})"), "spec.forecast.enable");
}

TEST(ParseScaler, ReadsAForecastAndSpareReplicas) {
  const ScalerSpec spec = valid_spec(R"("maxReplicas":5,"forecast":{"enabled":true},"spareReplicas":2)");
  EXPECT_TRUE(spec.forecast);
  EXPECT_EQ(spec.spare_replicas, 2);
  EXPECT_EQ(refused_beside_max(R"("spareReplicas":-1)"), "spec.spareReplicas");
}

TEST(ParseScaler, TakesAnyTargetButThoseOfClusterApi) {
  const auto invalid = [](const std::string& target) {
    return scaler_from(R"({"metadata":{"name":"a"},"spec":{"maxReplicas":5,"scaleTargetRef":{)" + target + "}}}")
        .invalid;
  };
  EXPECT_EQ(invalid(R"("apiVersion":"argoproj.io/v1alpha1","kind":"Rollout","name":"a")"), "");
  EXPECT_EQ(invalid(R"("apiVersion":"v1","kind":"ReplicationController","name":"a")"), "");
  for (const std::string target :
       {R"("apiVersion":"cluster.x-k8s.io/v1","kind":"MachineDeployment","name":"a")",
        R"("apiVersion":"controlplane.cluster.x-k8s.io/v1","kind":"Plane","name":"a")",
        R"("kind":"Deployment","name":"a")", R"("apiVersion":"apps/v1","kind":"Deployment","name":"..")"}) {
    EXPECT_TRUE(mentions(invalid(target), "spec.scaleTargetRef"));
  }
}

TEST(ParseScaler, ReadsEveryMetricSource) {
  const ScalerSpec spec = valid_spec(R"("minReplicas":0,"maxReplicas":5,"warmUpSeconds":30,"scaleOnThrottling":true,
    "metrics":[{"type":"Resource","resource":{"name":"memory","target":{"type":"Utilization","averageValue":"1Ki"}}},
    {"type":"ContainerResource","containerResource":{"name":"cpu","container":"app",
      "target":{"type":"Utilization","averageUtilization":60}}},
    {"type":"Pods","pods":{"metric":{"name":"rps"},"target":{"type":"AverageValue","averageValue":0.5}}},
    {"type":"Object","object":{"describedObject":{"apiVersion":"networking.k8s.io/v1","kind":"Ingress","name":"web"},
      "metric":{"name":"hits"},"target":{"type":"Value","value":"2k","averageValue":"1"}}},
    {"type":"External","external":{"metric":{"name":"a|b","selector":{"matchLabels":{"queue":"jobs"},
      "matchExpressions":[{"key":"old","operator":"DoesNotExist"}]}},"target":{"type":"Value","averageValue":30}}}])");
  using enum MetricSource;
  EXPECT_EQ(spec.metrics,
            (std::vector<Metric>{
                {Resource, "memory", TargetType::AverageValue, 1'024'000},
                {ContainerResource, "cpu", TargetType::Utilization, 60, "app"},
                {Pods, "rps", TargetType::AverageValue, 500},
                {Object, "hits", TargetType::Value, 2'000'000, "", "", {"networking.k8s.io", "Ingress", "web"}},
                {External, "a|b", TargetType::AverageValue, 30'000, "", "queue=jobs,!old"}}));
  EXPECT_EQ(spec.warm_up, 30s);
  EXPECT_TRUE(spec.scale_on_throttling);
}

TEST(ParseScaler, ChecksEachSourceByItsOwnRules) {
  const auto source = [](const std::string& type, const std::string& members, const std::string& target) {
    return fmt::format(R"({{"type":"{}","{}":{{{},"target":{{"type":"Value",{}}}}}}})", type, to_lower(type), members,
                       target);
  };
  const std::string named = R"("metric":{"name":"m"})";
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"type":"resource"})", "type"},
      {R"({"type":"Pods"})", "pods"},
      {R"({"type":"Pods","pods":{},"external":{}})", "external"},
      {metric("cpu", R"("type":"Value","value":"1")"), "resource.target"},
      {metric("cpu", R"("type":"Utilization","averageUtilization":5,"averageValue":"1")"), "resource.target"},
      {R"({"type":"ContainerResource","containerResource":{"name":"cpu","container":"App"}})",
       "containerResource.container"},
      {source("Pods", named, R"("value":1)"), "pods.target.averageValue"},
      {source("Object", named, R"("value":1)"), "object.describedObject"},
      {source("External", named, R"("value":1,"averageValue":1)"), "external.target"},
      {source("External", named, R"("value":"0m")"), "external.target.value"},
      {source("External", R"("metric":{"name":"a/b"})", R"("value":1)"), "external.metric.name"},
      {source("External", R"("metric":{"name":"m","selector":{"matchLabels":{"a":"b,c"}}})", R"("value":1)"),
       "external.metric.selector"}};
  for (const auto& [entry, field] : cases) {
    EXPECT_EQ(refused_beside_max(R"("metrics":[)" + entry + "]"), "spec.metrics[0]." + field) << entry;
  }
}

TEST(ParseScaler, APinAndAFreezeOutliveAnInvalidSpec) {
  const Scaler scaler = scaler_from(scaler_json(R"("maxReplicas":0)", R"("tidewater.dev/pin":"0",
      "tidewater.dev/pin-until":"1970-01-01T00:01:00Z","tidewater.dev/freeze-until":"1970-01-01T00:02:00Z",
      "tidewater.dev/freeze-directions":"all","tidewater.dev/reason":"sale")"));
  EXPECT_TRUE(mentions(scaler.invalid, "spec.maxReplicas"));
  EXPECT_EQ(scaler.pin, (Pin{0, WallTime{1min}, "sale"}));
  EXPECT_EQ(scaler.freeze, (Freeze{WallTime{2min}, true, "sale"}));
  EXPECT_EQ(scaler_from(scaler_json(R"("mode":"Obsrve")", R"("tidewater.dev/pin":"3")")).spec.mode, Mode::Observe);
}

TEST(ParseScaler, AMalformedAnnotationIsNamed) {
  for (const Kind kind : {Kind::WorkloadScaler, Kind::HorizontalPodAutoscaler}) {
    for (const std::string name : {"pin", "pin-until", "freeze-until", "freeze-directions"}) {
      const Scaler scaler =
          scaler_from(scaler_json(R"("maxReplicas":5)", R"("tidewater.dev/)" + name + R"(":"-1")"), kind);
      EXPECT_TRUE(mentions(scaler.invalid, "tidewater.dev/" + name + ": must be"));
      EXPECT_FALSE(scaler.pin);
    }
  }
}

TEST(ParseScaler, ARefusedScalerKeepsItsTargetAndStatus) {
  const Scaler scaler = scaler_from(scaler_json(R"("maxReplicas":0)", "", R"("currentReplicas":4,
      "recentScaleEvents":[{"time":"1970-01-01T00:00:01.500Z","from":1,"to":4,"targetGeneration":6}])"));
  EXPECT_NE(scaler.invalid, "");
  EXPECT_EQ(scaler.spec.target, api_target());
  EXPECT_EQ(scaler.events, (std::vector<ScaleEvent>{{WallTime{1500ms}, 1, 4, 6}}));
  EXPECT_EQ(scaler.report.current_replicas, 4);
}

TEST(ParseScaler, BadEventsStopScalingButABadReportDoesNot) {
  EXPECT_TRUE(mentions(scaler_from(scaler_json(R"("maxReplicas":5)", "", R"("recentScaleEvents":[{}])")).invalid,
                       "status.recentScaleEvents[0].time"));
  EXPECT_EQ(scaler_from(scaler_json(R"("maxReplicas":5)", "", R"("conditions":7)")).invalid, "");
}

// Either would otherwise make the parser refuse the whole list that holds the scaler.
TEST(ParseScaler, SurvivesHugeIntegersAndDeepNesting) {
  EXPECT_EQ(valid_spec(R"("proportional":{"nodeLabelSelector":"a=100000000000000000000",
                          "linear":{"coresPerReplica":100000000000000000000,"min":2}})")
                .proportional,
            (Proportional{.linear = Linear{.cores_per_replica = 1e20, .min = 2},
                          .node_selector = {{"a", Operator::In, {"100000000000000000000"}}}}));
  EXPECT_EQ(refused_rules(R"("tolerance":)" + std::string(9000, '[') + std::string(9000, ']')),
            "spec.behavior.scaleUp.tolerance");
}

TEST(ParseScaler, AnHpaIsValidatedButMayHaveFieldsThatWeDoNotKnow) {
  const auto hpa = [](const std::string& spec, const std::string& annotations = "") {
    return scaler_from(scaler_json(spec, annotations), Kind::HorizontalPodAutoscaler);
  };
  EXPECT_EQ(hpa(R"("maxReplicas":5,"mode":"Observe","proportional":{},"behavior":{"sideways":1})").spec,
            (ScalerSpec{api_target(), 1, 5, {Metric{}}, Behavior{}}));
  EXPECT_TRUE(mentions(hpa(R"("minReplicas":0,"maxReplicas":5)").invalid, "spec.minReplicas"));
  EXPECT_TRUE(mentions(hpa(R"("maxReplicas":5)", R"("tidewater.dev/scale-events":"[{")").invalid,
                       "tidewater.dev/scale-events"));
}

}  // namespace
}  // namespace tidewater::kube
