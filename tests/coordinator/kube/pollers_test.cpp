// What scalers need beyond the watches: discovery, status, events, the object poller and the metrics adapters.
#include <atomic>

#include "coordinator/kube/adapters.h"
#include "coordinator/kube/api_cluster.h"
#include "coordinator/kube/object_poller.h"
#include "tests/coordinator/kube/expect.h"
#include "tests/coordinator/kube/fake_api_server.h"
#include "tests/support/eventually.h"

namespace tidewater::kube {
namespace {

using namespace tidewater::testing;

constexpr const char* kWidgetPath = "/apis/example.com/v1/namespaces/shop/widgets/web";
constexpr const char* kFreezePath = "/api/v1/namespaces/ours/configmaps/tidewater-freeze";
constexpr const char* kDnsMapPath = "/api/v1/namespaces/shop/configmaps/dns";

class Served : public ::testing::Test {
 protected:
  Served() {
    serve_groups("v1beta2");
    server.put("/apis/example.com/v2", R"({"resources":[]})");
    server.put("/apis/example.com/v1", R"({"resources":[
        {"name":"widgets/scale","kind":"Scale"},{"name":"widgets","kind":"Widget","namespaced":true},
        {"name":"doors","kind":"Door","namespaced":true},{"name":"racks","kind":"Rack"},{"name":"racks/scale"}]})");
  }

  void serve_groups(const std::string& custom_version) {
    server.put("/apis", R"({"groups":[{"name":"example.com","versions":[{"version":"v2"},{"version":"v1"}]},
        {"name":"custom.metrics.k8s.io","versions":[{"version":")" +
                            custom_version + R"("}]}]})");
  }

  void put_widget(int replicas) {
    server.put(kWidgetPath, fmt::format(R"({{"metadata":{{"uid":"w"}},"spec":{{"replicas":{}}}}})", replicas));
  }

  size_t requests_for(const std::string& path) const {
    return server.count([&path](const Seen& seen) { return seen.path == path; });
  }

  static ObjectRef target(const std::string& type, const std::string& name = "web") {
    return {Kind::Scale, {"shop", name}, type};
  }

  FakeApiServer server;
  Client client{server.connection()};
  ApiCluster cluster{client};
};

TEST_F(Served, ScalesAnyKindThroughCachedDiscovery) {
  put_widget(2);
  const auto scale = cluster.get_scale(target("example.com/Widget")).value();
  EXPECT_EQ(scale.object.replicas, 2);
  EXPECT_TRUE(succeeds(cluster.put_scale(target("example.com/Widget"), scale.version, 5)));
  EXPECT_EQ(server.at(kWidgetPath, "/spec/replicas"), "5");
  EXPECT_EQ(requests_for("/apis"), 1);
  EXPECT_EQ(requests_for("/apis/example.com/v1"), 1);
}

TEST_F(Served, RefusesTargetsThatAScalerMayNotReach) {
  EXPECT_TRUE(fails(cluster.get_scale(target("example.com/Rack")), ErrorKind::Invalid, "no namespace"));
  EXPECT_TRUE(fails(cluster.get_scale(target("example.com/Door")), ErrorKind::Invalid, "no scale subresource"));
  EXPECT_TRUE(fails(cluster.get_scale(target("example.com/Gadget")), ErrorKind::NotFound, "no kind Gadget"));
  EXPECT_TRUE(fails(cluster.get_scale(target("../Widget")), ErrorKind::NotFound, "API group"));
  EXPECT_TRUE(fails(cluster.get_scale(target("example.com/Widget", "..")), ErrorKind::Invalid));
  EXPECT_TRUE(
      fails(cluster.put_scale(target("cluster.x-k8s.io/MachineSet"), "1", 0), ErrorKind::Invalid, "Cluster API"));
  EXPECT_EQ(server.count([](const Seen& seen) { return seen.path.ends_with("/scale"); }), 0);
}

TEST_F(Served, DiscoveryFindsAKindThatIsInstalledLater) {
  Discovery discovery(client, {}, 0s);
  EXPECT_TRUE(fails(discovery.find("example.com", "Gadget", 30s), ErrorKind::NotFound));
  server.put("/apis/example.com/v2", R"({"resources":[{"name":"gadgets","kind":"Gadget"}]})");
  EXPECT_EQ(discovery.find("example.com", "Gadget", 30s).value().root, "/apis/example.com/v2");
}

constexpr const char* kThreeMetrics = R"({"metadata":{"uid":"u"},"spec":{"maxReplicas":5,
    "scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"api"},"metrics":[
    {"type":"Resource","resource":{"name":"cpu","target":{"type":"Utilization","averageUtilization":70}}},
    {"type":"Pods","pods":{"metric":{"name":"rps"},"target":{"type":"AverageValue","averageValue":"10"}}},
    {"type":"External","external":{"metric":{"name":"q","selector":{"matchLabels":{"a":"b"}}},
      "target":{"type":"Value","value":"30"}}}]}})";

TEST_F(Served, MetricsAndLastGoodSettingsReadBackEqual) {
  const std::string path = "/apis/tidewater.dev/v1/namespaces/shop/workloadscalers/api";
  const ObjectRef ref{Kind::WorkloadScaler, {"shop", "api"}};
  server.put(path, kThreeMetrics);
  const std::vector<Metric> metrics = cluster.get_scaler(ref).value().object.spec.metrics;
  ScalerReport report{.metrics = {{metrics.at(0), 55, 275}, {metrics.at(1)}, {metrics.at(2), -1500}}};
  const std::vector<std::optional<Proportional>> settings{
      Proportional{.linear = Linear{256, 0.7, 2, 9, true}, .node_selector = parse_selector("a in (b,c),!d").value()},
      Proportional{.ladder = Ladder{.nodes = {{1, 1}, {2, 2}}}, .include_unschedulable_nodes = true}, std::nullopt};
  for (const auto& last_good : settings) {
    report.last_good = last_good;
    ASSERT_TRUE(succeeds(cluster.put_report(ref, "u", report)));
    EXPECT_EQ(cluster.get_scaler(ref).value().object.report, report);
  }
  EXPECT_EQ(server.at(path, "/status/currentMetrics/0/resource"),
            R"({"current":{"averageUtilization":55,"averageValue":"275m"},"name":"cpu"})");
  EXPECT_EQ(server.at(path, "/status/metricsSummary"), R"("cpu: 55%/70%, rps: <unknown>/10 + 1 more")");
}

TEST_F(Served, ADrivenHpaKeepsItsEventsInAnAnnotation) {
  const std::string path = "/apis/autoscaling/v2/namespaces/shop/horizontalpodautoscalers/api";
  const ObjectRef ref{Kind::HorizontalPodAutoscaler, {"shop", "api"}};
  const std::string version = server.put(path, kThreeMetrics);
  const std::vector<ScaleEvent> events{{WallTime{1500ms}, 1, 4, 6}, {WallTime{2s}, 2, 4, 8, true}};
  const ScalerReport report{.current_replicas = 2, .desired_replicas = 4};
  ASSERT_TRUE(succeeds(cluster.put_scale_events(ref, version, events)));
  EXPECT_TRUE(fails(cluster.put_scale_events(ref, version, {}), ErrorKind::Conflict));
  ASSERT_TRUE(succeeds(cluster.put_report(ref, "u", report)));
  const Scaler hpa = cluster.get_scaler(ref).value().object;
  EXPECT_EQ(hpa.events, events);
  EXPECT_EQ(hpa.report, report);
  EXPECT_EQ(server.at(path, "/status/metricsSummary"), "null");
}

TEST_F(Served, AnEventNamesItsScalerAsKubectlLooksForIt) {
  ASSERT_TRUE(
      succeeds(cluster.post_event({{Kind::WorkloadScaler, {"shop", "api"}}, "u", true, "FailedRescale", "no"})));
  const Seen seen = server.requests().back();
  EXPECT_EQ(seen.path, "/api/v1/namespaces/shop/events");
  for (const char* part : {R"("kind":"WorkloadScaler","name":"api","namespace":"shop","uid":"u")",
                           R"("source":{"component":"tidewater"})", R"("type":"Warning")"}) {
    EXPECT_TRUE(mentions(seen.body, part));
  }
}

class PolledObjects : public Served {
 protected:
  // Drains until the poller's changes add up to a view in which `holds`.
  bool sees(ObjectPoller& poller, const std::function<bool()>& holds) {
    return eventually([&] {
      ClusterChanges changes;
      poller.drain(changes);
      for (const Object& object : changes.upserted) view.insert_or_assign(ref_of(object), object);
      for (const ObjectRef& ref : changes.removed) EXPECT_EQ(view.erase(ref), 1);
      upserts += changes.upserted.size();
      current = changes.current_kinds;
      return holds();
    });
  }

  template <typename T>
  T seen(const ObjectRef& ref) const {
    return view.contains(ref) ? std::get<T>(view.at(ref)) : T{};
  }

  static std::map<ObjectRef, Scaler> widget_scaler() {
    const ObjectRef ref{Kind::WorkloadScaler, {"shop", "web"}};
    const ScalerSpec spec{.target = {"example.com", "Widget", "web"},
                          .proportional = Proportional{.config_map = "dns"}};
    return {{ref, {.ref = ref, .spec = spec}}};
  }

  PollOptions options{"ours", 20ms, 20ms, 20ms, 1h, 30s};
  const ObjectRef widget = target("example.com/Widget");
  const ObjectRef dns{Kind::ConfigMap, {"shop", "dns"}};
  const ObjectRef freeze{Kind::Freeze};
  std::map<ObjectRef, Object> view;
  std::vector<Kind> current;
  size_t upserts = 0;
};

TEST_F(PolledObjects, PassesOnOnlyChangesAndRemovals) {
  ObjectPoller poller(client, options);
  poller.follow(widget_scaler());
  ASSERT_TRUE(sees(poller, [&] { return view.size() == 2; }));
  EXPECT_TRUE(mentions(seen<Workload>(widget).error, "404"));
  EXPECT_TRUE(mentions(seen<ProportionalMap>(dns).settings.invalid, "not found"));

  put_widget(3);
  server.put(kDnsMapPath, R"({"data":{"linear":"{\"nodesPerReplica\":2}"}})");
  ASSERT_TRUE(
      sees(poller, [&] { return seen<Workload>(widget).replicas == 3 && seen<ProportionalMap>(dns).settings.linear; }));
  const size_t polls = requests_for(kDnsMapPath);
  ASSERT_TRUE(sees(poller, [&] { return requests_for(kDnsMapPath) > polls + 3; }));
  EXPECT_EQ(upserts, 4);

  poller.follow({});
  EXPECT_TRUE(sees(poller, [&] { return view.empty(); }));
}

TEST_F(PolledObjects, ReadsAScaleAgainAfterOurWrite) {
  options.scale_period = 1h;
  put_widget(3);
  ObjectPoller poller(client, options);
  poller.follow(widget_scaler());
  ASSERT_TRUE(sees(poller, [&] { return seen<Workload>(widget).replicas == 3; }));
  put_widget(4);
  poller.poll_soon(widget);
  EXPECT_TRUE(sees(poller, [&] { return seen<Workload>(widget).replicas == 4; }));
}

TEST_F(PolledObjects, TheFreezeIsCurrentOnlyWhileItCanBeRead) {
  options.freeze_lifetime = 500ms;
  ObjectPoller poller(client, options);
  const std::vector<Kind> all{Kind::Scale, Kind::ConfigMap, Kind::Freeze, Kind::Priorities};
  ASSERT_TRUE(sees(poller, [&] { return current == all; }));
  EXPECT_TRUE(view.empty());

  server.put(kFreezePath, R"({"data":{"freeze-until":"noon"}})");
  ASSERT_TRUE(sees(poller, [&] { return view.contains(freeze); }));
  EXPECT_TRUE(mentions(poller.problem(), "scale-in is frozen"));

  server.intercept([](const Seen&) { return status_reply(403, "forbidden"); });
  ASSERT_TRUE(sees(poller, [&] { return current.size() == 3 && mentions(poller.problem(), "forbidden"); }));
  EXPECT_TRUE(view.contains(freeze));

  server.erase(kFreezePath);
  server.intercept({});
  ASSERT_TRUE(sees(poller, [&] { return view.empty() && current == all; }));
  EXPECT_EQ(poller.problem(), "");
}

TEST_F(PolledObjects, AFreezeIsReadWhileEveryOtherPollWaitsForTheBudget) {
  client.budget().set_rate(1);
  client.budget().spend(monotonic_now() + 1h);  // So that it is not refilled.
  for (int i = 0; i < 3; ++i) client.budget().spend(monotonic_now());
  ASSERT_TRUE(client.budget().take_turn_to_poll(monotonic_now() + 1h));  // Nor does the polls' own share come.
  std::map<ObjectRef, Scaler> scalers;
  for (int i = 0; i < 200; ++i) {
    const ObjectRef ref{Kind::WorkloadScaler, {"shop", std::to_string(i)}};
    scalers[ref] = {.ref = ref, .spec = {.target = {"example.com", "Widget", ref.key.name}}};
  }
  ObjectPoller poller(client, options);
  poller.follow(scalers);
  // A new key starts in the lane that those polls fill.
  poller.follow_priorities({.pools = {{}}, .expander = {Expander::Priority}});
  server.put(kFreezePath, R"({"data":{"freeze-until":"2100-01-01T00:00:00Z"}})");
  EXPECT_TRUE(sees(poller, [&] { return view.contains(freeze) && std::ranges::count(current, Kind::Priorities) > 0; }));
  EXPECT_EQ(view.size(), 1U);
}

class PolledPriorities : public PolledObjects {
 protected:
  static constexpr const char* kPath = "/api/v1/namespaces/ca/configmaps/cluster-autoscaler-priority-expander";

  bool is_current() const { return std::ranges::count(current, Kind::Priorities) > 0; }
  void refuse_with(int status) {
    server.intercept([status](const Seen& request) {
      return request.path == kPath ? status_reply(status, "not now") : std::optional<Reply>();
    });
  }

  const ObjectRef priorities{Kind::Priorities, {"ca", std::string(kPriorityConfigMap)}};
  NodeSettings settings{
      .pools = {{}}, .expander = {Expander::MostPods, Expander::Priority}, .config_map_namespace = "ca"};
};

TEST_F(PolledPriorities, AreCurrentOnceReadEvenIfAbsent) {
  refuse_with(500);
  ObjectPoller poller(client, options);
  poller.follow_priorities(settings);
  poller.follow({});
  ASSERT_TRUE(sees(poller, [&] { return static_cast<bool>(mentions(poller.problem(), "not now")); }));
  EXPECT_FALSE(is_current());
  server.intercept({});
  ASSERT_TRUE(sees(poller, [&] { return is_current(); }));
  EXPECT_TRUE(view.empty());
  EXPECT_EQ(poller.problem(), "");

  refuse_with(403);
  ASSERT_TRUE(sees(poller, [&] { return view.contains(priorities); }));
  EXPECT_TRUE(mentions(seen<Priorities>(priorities).invalid, "403"));
}

TEST_F(PolledPriorities, OutlastAFailureButNotTheirExpander) {
  server.put(kPath, R"({"data":{"priorities":"10: [a]"}})");
  ObjectPoller poller(client, options);
  poller.follow_priorities(settings);
  ASSERT_TRUE(sees(poller, [&] { return seen<Priorities>(priorities).patterns.contains(10); }));
  refuse_with(500);
  const size_t polls = requests_for(kPath);
  ASSERT_TRUE(sees(poller, [&] { return requests_for(kPath) > polls + 3; }));
  EXPECT_TRUE(is_current() && seen<Priorities>(priorities).patterns.contains(10));

  settings.expander = {Expander::MostPods};
  poller.follow_priorities(settings);
  EXPECT_TRUE(sees(poller, [&] { return view.empty() && is_current(); }));
}

class AskedAdapters : public Served {
 protected:
  // Every metric is 7 for pod "a", except that those whose names begin with "slow" never answer.
  AskedAdapters() {
    server.intercept([](const Seen& seen) -> std::optional<Reply> {
      if (!mentions(seen.path, "metrics.k8s.io/")) return std::nullopt;
      if (mentions(seen.path, "/slow")) return Reply{.mishap = Mishap::Silence};
      return Reply{200, R"({"items":[{"value":"7","describedObject":{"name":"a"},
                           "metadata":{"name":"a","namespace":"shop"},"containers":[{"name":"app"}]}]})"};
    });
  }

  TickInput answer_to(const MetricQuery& query, const AdapterOptions& options = {.timeout = 60s}) {
    Adapters adapters(client, options);
    adapters.ask({query}, 1h);
    TickInput input;
    EXPECT_TRUE(eventually([&] {
      adapters.drain(input);
      return !input.metrics.empty();
    }));
    return input;
  }

  Seen last() const { return server.requests().back(); }

  static MetricQuery external(const std::string& name) { return {"shop", MetricSource::External, name}; }
  static MetricQuery about(const TargetRef& object) { return {"shop", MetricSource::Object, "hits", "", "", object}; }
};

TEST_F(AskedAdapters, AsksForEachSourceAtItsOwnPath) {
  const std::string custom = "/apis/custom.metrics.k8s.io/v1beta2/namespaces/shop/";
  EXPECT_EQ(answer_to({"shop", MetricSource::Pods, "rps", "a in (b,c)", "app=web"}).metrics.at(0).by_pod.at("a"), 7000);
  EXPECT_EQ(last().path, custom + "pods/*/rps");
  EXPECT_EQ(last().parameter("labelSelector"), "app=web");
  EXPECT_EQ(last().parameter("metricLabelSelector"), "a in (b,c)");

  EXPECT_EQ(answer_to(about({"example.com", "Door", "front"})).metrics.at(0).value, 7000);
  EXPECT_EQ(last().path, custom + "doors.example.com/front/hits");
  serve_groups("v1beta1");
  answer_to(about({"", "Namespace", "kube-system"}));
  EXPECT_EQ(last().path, "/apis/custom.metrics.k8s.io/v1beta1/namespaces/shop/metrics/hits");

  answer_to({"shop", MetricSource::External, "a|b#c", "queue=jobs"});
  EXPECT_EQ(last().path, "/apis/external.metrics.k8s.io/v1beta1/namespaces/shop/a|b#c");
  EXPECT_EQ(last().parameter("labelSelector"), "queue=jobs");

  const TickInput usage = answer_to({.ns = "shop", .pod_selector = "app=web"});
  EXPECT_EQ(last().path, "/apis/metrics.k8s.io/v1beta1/namespaces/shop/pods");
  EXPECT_EQ(usage.metrics.at(0).error, "");
  EXPECT_EQ(usage.pod_metrics.at(0).pod, (ObjectKey{"shop", "a"}));
}

TEST_F(AskedAdapters, WhatWouldLeaveTheNamespaceFailsWithoutARequest) {
  for (const MetricQuery& query : {external("../other/queue"), external(".."), about({"example.com", "Door", "a/b"}),
                                   about({"example.com", "Rack", "a"}), MetricQuery{"shop"}}) {
    EXPECT_NE(answer_to(query).metrics.at(0).error, "");
  }
  EXPECT_EQ(server.count([](const Seen& seen) -> bool { return mentions(seen.path, "metrics"); }), 0);
}

TEST_F(AskedAdapters, AMissingOrSilentAdapterGivesAReadingThatSaysSo) {
  EXPECT_TRUE(mentions(answer_to(external("slow"), {.timeout = 200ms}).metrics.at(0).error, "timed out"));
  serve_groups("v9");
  EXPECT_TRUE(mentions(answer_to(about({"", "Namespace", "a"})).metrics.at(0).error, "install a metrics adapter"));
}

TEST_F(AskedAdapters, QueriesThatHangDelayNoOtherAndAreNotAskedTwice) {
  std::vector<MetricQuery> queries{external("with-an-answer")};
  for (const char letter : std::string_view("abcdefghijkl"))
    queries.push_back(external(fmt::format("slow-{}", letter)));
  Adapters adapters(client, {.timeout = 1h});
  adapters.ask(queries, 10ms);
  TickInput input;
  const auto hanging = [this] {
    return server.count([](const Seen& seen) -> bool { return mentions(seen.path, "/slow"); });
  };
  ASSERT_TRUE(eventually([&] {
    adapters.drain(input);
    return input.metrics.size() >= 20 && hanging() >= 12;
  }));
  EXPECT_EQ(hanging(), 12);
  for (const MetricReading& reading : input.metrics) EXPECT_EQ(reading.value, 7000);
}

TEST(Rota, SlowKeysThatFillTheirLaneLeaveRoomForFastAndNewOnes) {
  const std::stop_source stop;
  std::array<std::atomic<int>, 8> polls{};
  std::atomic<int> hanging = 0;
  // Keys from 2 on are slow once, and then hang.
  const auto poll = [&](const size_t& key) {
    const bool first = ++polls.at(key) == 1;
    if (key < 2) return;
    hanging += first ? 0 : 1;
    sleep_for(stop.get_token(), first ? 600ms : 1h);
  };
  Rota<size_t> rota(poll, stop, {.slow_after = 500ms, .young_polls_per_lane = 3, .polls_per_lane = 3});
  std::map<size_t, Duration> periods;
  for (size_t key = 1; key < polls.size(); ++key) periods[key] = 10ms;
  rota.assign(periods);
  ASSERT_TRUE(eventually([&] { return hanging == 3 && polls[7] > 0; }));
  const int before = polls[1];
  periods[0] = 10ms;
  rota.assign(periods);
  EXPECT_TRUE(eventually([&] { return polls[0] > 10 && polls[1] > before + 10; }));
  EXPECT_EQ(hanging, 3);
}

}  // namespace
}  // namespace tidewater::kube
