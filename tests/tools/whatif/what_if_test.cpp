#include "coordinator/model/metrics.h"
#include "tests/support/edit_usage.h"
#include "tests/tools/whatif/recorded_scene.h"

namespace tidewater::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

constexpr const char* kLongWindow = "behavior.scaleDown.stabilizationWindowSeconds=1800";

void flap(RecordedScene& scene) { scene.play({2000, 4000, 2000, 4000, 2000, 4000, 2000}, 70s, 0.02); }

void add_neighbour(RecordedScene& scene, const ObjectKey& key, const ScalerSpec& spec = half_busy()) {
  scene.cluster().add_app(key, {"app", {{"cpu", 100}}}, 1);
  scene.cluster().add_scaler(key, spec);
  scene.cluster().set_demand(key, 50);
}

TEST(WhatIf, ALongerWindowShowsFewerWritesAndWhatTheyCost) {
  RecordedScene scene(without_pools(4));
  flap(scene);
  const Json total = scene.what_if({kLongWindow}).at("total");
  ASSERT_GE(recorded(total, "writes"), 6);
  EXPECT_LE(modelled(total, "writes"), 2);
  EXPECT_GT(modelled(total, "replica_seconds"), 1.05 * recorded(total, "replica_seconds"));
  EXPECT_EQ(total.at("unchanged").at("writes"), total.at("recorded").at("writes"));

  const double more = 100 * (modelled(total, "replica_seconds") / recorded(total, "replica_seconds") - 1);
  const std::string sentence = fmt::format("{} fewer writes ({} -> {}), for {:.1f}% more replica-seconds.\n",
                                           recorded(total, "writes") - modelled(total, "writes"),
                                           recorded(total, "writes"), modelled(total, "writes"), more);
  EXPECT_THAT(scene.text({.assignments = {kLongWindow}}),
              AllOf(StartsWith(sentence), HasSubstr("\nworkload/shop/web  "), HasSubstr("No pool is configured")));
  EXPECT_THAT(scene.text({.assignments = {"replicas.downscale_stabilization=30m"}}), StartsWith(sentence));
}

TEST(WhatIf, AnswersAsTheSameSettingsDoInARealRun) {
  const auto run = [](int64_t target) {
    Scene::Setup setup = brisk(2, 4);
    setup.container.limits = {{"cpu", 2000}};
    auto scene = std::make_unique<RecordedScene>(setup);
    scene->play({2000}, 1s);
    scene->edit<Scaler>({Kind::WorkloadScaler, web()},
                        [target](Scaler& each) { each.spec.metrics[0].target = target; });
    scene->play({2000, 5000, 5000, 1500, 1500}, 40s, 0.05);
    return scene;
  };
  const Json predicted = run(50)->what_if({"metrics[0].resource.target.averageUtilization=30"}).at("total");
  const Json real = run(30)->what_if().at("total");
  EXPECT_GT(modelled(predicted, "node_hours"), 1.2 * recorded(predicted, "node_hours"));
  for (const auto& [figure, share] : {std::pair{"replica_seconds", 0.02}, {"node_hours", 0.1}}) {
    RecordProperty(figure, fmt::format("{} -> {}", recorded(real, figure), modelled(predicted, figure)));
    EXPECT_NEAR(modelled(predicted, figure), recorded(real, figure), share * recorded(real, figure)) << figure;
  }
}

TEST(WhatIf, ANodeSettingChangesNodeHoursAndCost) {
  RecordedScene scene(brisk(1, 2));
  scene.play({1000, 5000, 1000, 1000, 1000}, 40s);
  for (const char* key : {"node_autoscaling.unneeded_duration", "node_autoscaling.pools.general.unneeded_duration"}) {
    const Json answer = scene.what_if({std::string(key) + "=45s"});
    const Json& pool = answer.at("pools").at(0);
    EXPECT_EQ(pool.at("subject"), "pool/general");
    EXPECT_NEAR(modelled(pool, "cost") - recorded(pool, "cost"), 2 * 30, 10) << "two nodes stay 30 s longer";
    EXPECT_NEAR(modelled(pool, "node_hours") * 3600, modelled(pool, "cost"), 1e-6);
    EXPECT_THAT(answer.at("summary").get<std::string>(), HasSubstr("the same replica-seconds and "));
    EXPECT_THAT(answer.at("summary").get<std::string>(), HasSubstr("% more node-hours (cost "));
  }
  EXPECT_THAT(scene.text({.assignments = {"node_autoscaling.pools[0].max=1"}}),
              AllOf(HasSubstr("% fewer node-hours"), HasSubstr("Pods wait longer for a node than they did")));
}

TEST(WhatIf, ADisruptionBudgetStillKeepsItsNode) {
  const auto node_hours_saved = [](int64_t min_available) {
    Scene::Setup setup = brisk(2, 3);
    setup.options.settings.nodes.scale_down_enabled = false;
    RecordedScene scene(setup);
    scene.cluster().deploy({"shop", "db"}, {.requests = {{"cpu", 500}}}, 1, {"node-2"});
    scene.cluster().add_budget({"shop", "db"}, {{{"app", Operator::In, {"db"}}}, min_available});
    scene.run_for(60s);
    const Json total = scene.what_if({"node_autoscaling.scale_down_enabled=true"}).at("total");
    return recorded(total, "node_hours") - modelled(total, "node_hours");
  };
  EXPECT_GT(node_hours_saved(0), 0);
  EXPECT_EQ(node_hours_saved(1), 0);
}

TEST(WhatIf, SaysWhenThereIsNoPriceAndTakesOneAfterTheFact) {
  Scene::Setup setup = brisk(1, 2);
  setup.options.settings.nodes.pools[0].price_per_hour.reset();
  RecordedScene scene(setup);
  scene.run_for(10s);
  EXPECT_THAT(scene.text({}), AllOf(HasSubstr("without price_per_hour: general."), Not(HasSubstr("\nCost"))));
  EXPECT_NEAR(recorded(scene.what_if({"node_autoscaling.pools.general.price_per_hour=720"}).at("total"), "cost"), 2,
              1e-9);
}

TEST(WhatIf, AHigherTargetShowsItsOverload) {
  Scene::Setup setup = without_pools(8);
  setup.container.limits = {{"cpu", 1000}};
  RecordedScene scene(setup);
  scene.play({4000, 4000, 7000}, 30s);
  const Json total = scene.what_if({"metrics[0].resource.target.averageUtilization=85"}).at("total");
  EXPECT_EQ(recorded(total, "overloaded_seconds"), 0);
  EXPECT_GT(modelled(total, "overloaded_seconds"), 3);
  EXPECT_LT(modelled(total, "replica_seconds"), 0.8 * recorded(total, "replica_seconds"));
}

TEST(WhatIf, InObserveModeTidewaterTakesThePlaceOfTheStockAutoscalers) {
  Scene::Setup setup = brisk(3, 4);
  setup.options.settings.mode = Mode::Observe;
  setup.container.limits = {{"cpu", 1000}};
  RecordedScene scene(setup);
  Scaler hpa = scene.scaler();
  scene.cluster().api().erase(hpa.ref);
  hpa.ref.kind = Kind::HorizontalPodAutoscaler;
  scene.cluster().api().put(hpa);
  scene.cluster().deploy({"kube-system", "cluster-autoscaler"}, {.rival = Rival{}, .safe_to_evict = true}, 1);
  scene.play({2000}, 20s);
  scene.play({5000}, 15s);
  scene.cluster().set_replicas({Kind::Deployment, web()}, 10, "kube-controller-manager");
  scene.play({5000, 1000, 1000}, 40s);

  const Json answer = scene.what_if();
  const Json& total = answer.at("total");
  EXPECT_EQ(recorded(total, "writes"), 1);
  EXPECT_GE(recorded(total, "overloaded_seconds"), 15);
  EXPECT_LE(modelled(total, "overloaded_seconds"), 8);
  EXPECT_LT(modelled(total, "replica_seconds"), recorded(total, "replica_seconds"));
  EXPECT_LT(modelled(total, "node_hours"), recorded(total, "node_hours"));
  EXPECT_THAT(scene.text({}),
              AllOf(StartsWith("With Tidewater active: "), HasSubstr("time: hpa/shop/web, pool/general.")));
  EXPECT_THAT(scene.text({{}, {"deploy/web"}, {kLongWindow}}),
              AllOf(StartsWith("hpa/shop/web, with Tidewater active: "),
                    HasSubstr("Against Tidewater with nothing changed: ")));
}

// The adapters answer `total`, in thousandths: as one value, or shared between the ready pods.
void answer_adapters(RecordedScene& scene, const int64_t& total) {
  scene.adapters = [&scene, &total](const Engine& engine, TickInput& input) {
    for (const auto& [query, heard] : engine.memory().metrics) {
      MetricReading reading{.query = query, .value = total};
      std::vector<const Pod*> pods = scene.cluster().pods_of(scene.cluster().apps().at(web()));
      std::erase_if(pods, [](const Pod* pod) { return pod->ready != Truth::True; });
      for (const Pod* pod : pods) reading.by_pod[pod->key.name] = total / std::ssize(pods);
      input.metrics.push_back(std::move(reading));
    }
  };
}

TEST(WhatIf, AMetricWhoseTotalIsKnownIsClosedLoop) {
  for (const auto& [source, key] : {std::pair{MetricSource::Pods, "pods"}, {MetricSource::External, "external"}}) {
    Scene::Setup setup = without_pools(4);
    setup.spec.metrics = {{source, "requests", TargetType::AverageValue, 10'000}};
    RecordedScene scene(setup);
    int64_t total = 40'000;
    answer_adapters(scene, total);
    scene.run_for(20s);
    total = 60'000;
    scene.run_for(80s);
    const Json sums = scene.what_if({fmt::format("metrics[0].{}.target.averageValue=5", key)}).at("total");
    EXPECT_NEAR(modelled(sums, "replica_seconds") / recorded(sums, "replica_seconds"), 2, 0.1) << key;
    EXPECT_EQ(sums.at("unchanged"), sums.at("recorded"));
  }
}

TEST(WhatIf, MemoryIsSharedOutAnew) {
  Scene::Setup setup = without_pools(4);
  setup.spec.metrics = {{MetricSource::Resource, "memory", TargetType::AverageValue, int64_t{1000} << 30}};
  RecordedScene scene(setup);
  scene.adapters = [](const Engine&, TickInput& input) {
    testing::edit_each_pod(input, [&](PodUsage& pod) { pod.containers[0].working_set_kib = 1 << 20; });
  };
  scene.run_for(60s);
  const Json total = scene.what_if({"metrics[0].resource.target.averageValue=512Mi"}).at("total");
  EXPECT_EQ(modelled(total, "writes"), 1);
  EXPECT_NEAR(modelled(total, "replica_seconds"), 8 * 60, 10);
}

TEST(WhatIf, AValueTargetFollowsItsRecordedCountAndIsNamed) {
  Scene::Setup setup = without_pools(4);
  setup.spec.metrics = {{MetricSource::External, "latency", TargetType::Value, 1000}};
  RecordedScene scene(setup);
  int64_t total = 1500;
  answer_adapters(scene, total);
  scene.run_for(30s);
  const Json answer = scene.what_if({"maxReplicas=4"});
  const Json& web = answer.at("workloads").at(0);
  EXPECT_GE(recorded(web, "writes"), 1);
  EXPECT_EQ(web.at("what_if"), web.at("recorded"));
  EXPECT_THAT(scene.text({}),
              HasSubstr("keep their recorded counts, since their metrics under other counts are unknown: "
                        "workload/shop/web (latency has a Value target)"));
}

TEST(WhatIf, ChangesOnlyTheSubjectsOrTheNamespaceAndWhatFits) {
  RecordedScene scene(without_pools(1));
  add_neighbour(scene, {"mail", "relay"});
  add_neighbour(scene, {"mail", "tiny"}, {.max_replicas = 2, .metrics = {{.target = 50}}});
  scene.run_for(10s);
  const auto changed = [](const Json& answer) {
    std::string names;
    for (const Json& each : answer.at("workloads"))
      names += modelled(each, "writes") > 0 ? each.at("subject").get<std::string>() + " " : "";
    return names;
  };
  EXPECT_EQ(changed(scene.what_if({"minReplicas=3"}, {"relay"})), "workload/mail/relay ");
  EXPECT_EQ(changed(scene.what_if({"spec.minReplicas=3"}, {"shop/web"})), "workload/shop/web ");
  EXPECT_EQ(changed(Json::parse(scene.text({.assignments = {"minReplicas=3"}}, true, "mail"))), "workload/mail/relay ");
  const Json all = scene.what_if({"minReplicas=3"});
  EXPECT_EQ(changed(all), "workload/mail/relay workload/shop/web ");
  EXPECT_THAT(workload_in(all, "workload/mail/tiny").at("unchanged_because").get<std::string>(),
              HasSubstr("maxReplicas"));
  EXPECT_THAT(scene.text({{}, {"tiny"}, {"minReplicas=3"}}),
              StartsWith("error 2: workload/mail/tiny, with --set: spec.min"));
  EXPECT_THAT(scene.text({{}, {"rely"}, {"minReplicas=3"}}), HasSubstr("did you mean workload/mail/relay?"));
  EXPECT_THAT(scene.text({.assignments = {"minReplicas=3"}}, false, "none"),
              HasSubstr("no scaler in the namespace none"));
}

TEST(WhatIf, AWrongKeyOrValueGetsTheParsersMessage) {
  RecordedScene scene(brisk(1, 2));
  scene.run_for(3s);
  const std::map<std::string, std::string> refusals{
      {"minReplicas", "write it as KEY=VALUE"},
      {"minReplica=2", "did you mean minReplicas?"},
      {"unneeded_duration=2m", "did you mean node_autoscaling.unneeded_duration?"},
      {"behavior.scaleDown.stabilisationWindowSeconds=60", "did you mean \"stabilizationWindowSeconds\"?"},
      {"behavior.scaleDown.stabilizationWindowSeconds=30m", "spec.behavior.scaleDown.stabilizationWindowSeconds"},
      {"metrics[3].resource.name=cpu", "the list has no item 3"},
      {"replicas.downscale_stabilisation=1m", "did you mean \"downscale_stabilization\"?"},
      {"replicas.downscale_stabilization=2h", "2h is out of range"},
      {"node_autoscaling.scale_down_unneeded_time=1m", "write unneeded_duration"},
      {"node_autoscaling.pools.genral.max=3", "did you mean pool/general?"},
      {"node_autoscaling.pools.general.min=11", "11 is more than max, which is 10"},
      {"node_autoscaling.pools.general.id=x", "keeps the pools and their machines"},
      {"mode=observe", "always has Tidewater active"}};
  for (const auto& [assignment, message] : refusals) {
    EXPECT_THAT(scene.text({.assignments = {assignment}}), AllOf(StartsWith("error 2: "), HasSubstr(message)))
        << assignment;
  }
  EXPECT_THAT(scene.text({.assignments = {"maxReplicas=900000", "minReplicas=900000"}}), HasSubstr("can be simulated"));
  EXPECT_THAT(scene.text({{}, {"pool/general"}, {"minReplicas=2"}}), HasSubstr("pool/general is not a workload"));
}

TEST(WhatIf, SaysWhatTheJournalHolds) {
  RecordedScene scene(without_pools(1));
  scene.run_for(5s);
  EXPECT_THAT(scene.text({{"2023-12-31T00:00:00Z"}}),
              HasSubstr("The journal reaches back only to 2024-01-01T00:00:01Z"));
  EXPECT_THAT(scene.text({}), Not(HasSubstr("reaches back")));
  EXPECT_THAT(
      scene.text({{"2024-02-01T00:00:00Z"}}),
      StartsWith(
          "error 1: a what-if needs the journal, which holds only 2024-01-01T00:00:01Z to 2024-01-01T00:00:05Z"));
}

TEST(WhatIf, RefusesTooMuchWorkAtOnce) {
  RecordedScene scene(without_pools(20));
  scene.run_for(2s);
  scene.cluster().advance_to(scene.cluster().now() + 2 * 365 * 24h);
  scene.run_for(2s);
  EXPECT_THAT(scene.text({}), StartsWith("error 2: a what-if on 20 pods can cover at most "));
}

TEST(WhatIf, NamesFromTheClusterStayText) {
  RecordedScene scene(without_pools(1));
  add_neighbour(scene, {"shop", "\x1b[2J<b>\"{}\xff"});
  scene.run_for(5s);
  const std::string text = scene.text({.assignments = {"minReplicas=2"}});
  EXPECT_THAT(text, AllOf(HasSubstr("<b>\"{}"), Not(HasSubstr("\x1b"))));
  EXPECT_EQ(scene.what_if({"minReplicas=2"}).at("workloads").size(), 2);
}

TEST(WhatIf, TheModelsErrorIsNotTakenForTheSettingsEffect) {
  RecordedScene scene(without_pools(2));
  for (const char* name : {"a", "b", "c"})
    add_neighbour(scene, {"mail", name}, {.min_replicas = 40, .max_replicas = 40, .metrics = {{.target = 50}}});
  scene.run_for(20s);
  sim::Link& link = scene.replica(0).link;  // In the model every write succeeds.
  link.fate = [](sim::Call call) { return call == sim::Call::PutScale ? sim::Fate::Refused : sim::Fate::Answered; };
  scene.play({2000}, 20s);

  const Json answer = scene.what_if({"maxReplicas=29"}, {"shop/web"});
  const Json& web = workload_in(answer, "workload/shop/web");
  ASSERT_GT(modelled(web, "replica_seconds"), 1.2 * recorded(web, "replica_seconds"));
  ASSERT_LT(modelled(answer.at("total"), "replica_seconds"), 1.02 * recorded(answer.at("total"), "replica_seconds"));
  EXPECT_EQ(answer.at("baseline"), "unchanged");
  EXPECT_THAT(
      scene.text({{}, {"shop/web"}, {"maxReplicas=29"}}),
      AllOf(StartsWith("workload/shop/web: as many writes (1), for the same replica-seconds.\n"),
            HasSubstr(fmt::format("  {} [recorded {}]  ", modelled(web, "replica_seconds"),
                                  recorded(web, "replica_seconds"))),
            HasSubstr("% over the recorded replica-seconds of workload/shop/web; it strays"), Not(HasSubstr(" -> "))));
  EXPECT_THAT(scene.text({.assignments = {"warmUpSeconds=0"}}), HasSubstr("as a rough guide: workload/shop/web."));
}

}  // namespace
}  // namespace tidewater::testing
