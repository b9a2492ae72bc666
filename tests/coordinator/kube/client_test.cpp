#include <thread>

#include "coordinator/kube/access.h"
#include "coordinator/kube/api_cluster.h"
#include "tests/coordinator/kube/expect.h"
#include "tests/coordinator/kube/fake_api_server.h"
#include "tests/support/eventually.h"

namespace tidewater::kube {
namespace {

using namespace tidewater::testing;

constexpr const char* kScaler = "/apis/tidewater.dev/v1/namespaces/shop/workloadscalers/api";
constexpr const char* kNode = "/api/v1/nodes/n1";
constexpr WallTime kNoon{1'767'268'800s};

class Api : public ::testing::Test {
 protected:
  void answer(const Reply& reply) {
    server.intercept([reply](const Seen&) { return reply; });
  }
  Result<std::string> read(Duration timeout = 30s) { return client.call({.path = "/x?a=b", .timeout = timeout}); }
  Result<std::string> write() { return client.call({.method = "PUT", .path = "/x", .body = "{}"}); }

  FakeApiServer server;
  Client client{server.connection()};
  ApiCluster cluster{client};
};

TEST_F(Api, MapsAStatusToAKindWithTheServersMessage) {
  const std::map<int, ErrorKind> kinds{{401, ErrorKind::Denied},         {403, ErrorKind::Denied},
                                       {404, ErrorKind::NotFound},       {409, ErrorKind::Conflict},
                                       {422, ErrorKind::Invalid},        {429, ErrorKind::Throttled},
                                       {500, ErrorKind::OutcomeUnknown}, {504, ErrorKind::OutcomeUnknown}};
  for (const auto& [code, kind] : kinds) {
    answer(status_reply(code, "because\n", "0"));
    EXPECT_TRUE(fails(write(), kind, fmt::format("PUT /x: HTTP {}: because\\x0a", code)));
  }
  EXPECT_EQ(server.requests().size(), kinds.size());
  answer({502, "bad gateway " + std::string(5000, 'x')});
  const auto result = read();
  ASSERT_TRUE(fails(result, ErrorKind::Unavailable, "GET /x: HTTP 502: bad gateway"));
  EXPECT_LT(result.error().message.size(), 1000);
}

TEST_F(Api, ARequestSetsTheLimitOnItsAnswer) {
  answer({200, std::string(100, 'x')});
  EXPECT_TRUE(client.call({.path = "/x", .max_response_bytes = 100}));
  EXPECT_TRUE(
      fails(client.call({.path = "/x", .max_response_bytes = 99}), ErrorKind::Unavailable, "limit of 99 bytes"));
}

TEST_F(Api, PassesExtraHeadersAndAnyStatus) {
  answer({418, "tea"});
  EXPECT_EQ(client.exchange({.path = "/proxy", .headers = {{"X-Tidewater-Token", "t"}}}).value().body, "tea");
  EXPECT_EQ(server.requests().at(0).header("X-Tidewater-Token"), "t");
}

TEST_F(Api, RepeatsAThrottledReadWithinBounds) {
  server.intercept(
      [left = 2](const Seen&) mutable { return left-- > 0 ? status_reply(429, "busy", "0") : Reply{200, "ok"}; });
  EXPECT_EQ(read().value(), "ok");
  EXPECT_EQ(server.requests().size(), 3);
  answer(status_reply(429, "busy", "0"));
  EXPECT_TRUE(fails(read(), ErrorKind::Throttled));
  EXPECT_EQ(server.requests().size(), 3 + 4);
  answer(status_reply(429, "busy", "600"));  // Longer than the request may take, so it must not be asked again.
  EXPECT_TRUE(fails(read(), ErrorKind::Throttled));
  EXPECT_EQ(server.requests().size(), 3 + 4 + 1);
}

TEST_F(Api, SilenceEndsInATimeout) {
  answer({.mishap = Mishap::Silence});
  EXPECT_TRUE(fails(read(100ms), ErrorKind::Unavailable));
  EXPECT_TRUE(
      fails(client.call({.method = "PUT", .path = "/x", .body = "{}", .timeout = 1h}), ErrorKind::OutcomeUnknown));
  EXPECT_EQ(server.count([](const Seen& seen) { return seen.method == "PUT"; }), 1);
}

TEST_F(Api, AStopEndsARequestOrItsWait) {
  for (const Reply& reply : {Reply{.mishap = Mishap::Silence}, status_reply(429, "busy", "600")}) {
    answer(reply);
    const size_t before = server.requests().size();
    const std::jthread caller(
        [&](const std::stop_token& stop) { EXPECT_FALSE(client.call({.path = "/x", .timeout = 1h, .stop = stop})); });
    EXPECT_TRUE(eventually([&] { return server.requests().size() > before; }));
  }
}

TEST_F(Api, AWriteThatNeverLeftIsNotUnknown) {
  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(fails(ApiCluster(client, stop.get_token()).put_pool_state({.name = "web"}, ""), ErrorKind::Unavailable));
  EXPECT_TRUE(server.requests().empty());
}

TEST_F(Api, ScalesByVersionAndReadsZero) {
  const ObjectRef ref{Kind::Deployment, {"shop", "api"}};
  const std::string version =
      server.put("/apis/apps/v1/namespaces/shop/deployments/api", R"({"metadata":{"uid":"u"},"spec":{"replicas":3}})");
  const auto scale = cluster.get_scale(ref).value();
  EXPECT_EQ(std::tuple(scale.object.uid, scale.object.replicas, scale.version), std::tuple("u", 3, version));
  EXPECT_TRUE(succeeds(cluster.put_scale(ref, version, 0)));
  EXPECT_EQ(server.requests().back().parameter("fieldManager"), "tidewater");
  EXPECT_TRUE(fails(cluster.put_scale(ref, version, 9), ErrorKind::Conflict));
  EXPECT_TRUE(fails(cluster.put_scale(ref, "", 9), ErrorKind::Invalid));
  EXPECT_EQ(cluster.get_scale(ref).value().object.replicas, 0);
  EXPECT_TRUE(fails(cluster.get_scale({Kind::Deployment, {"shop", "a?b"}}), ErrorKind::NotFound, "a%3Fb/scale"));
  answer({200, "{}"});
  EXPECT_TRUE(fails(cluster.get_scale(ref), ErrorKind::Corrupt));
}

TEST_F(Api, ALostOrGarbledAnswerToAWriteIsUnknownAndNotResent) {
  answer({.mishap = Mishap::LostAnswer});
  EXPECT_TRUE(fails(cluster.put_pool_state({.name = "web", .revision = 1}, ""), ErrorKind::OutcomeUnknown));
  EXPECT_EQ(server.requests().size(), 1);
  answer({200, "<html>"});
  EXPECT_TRUE(fails(cluster.put_pool_state({.name = "web"}, ""), ErrorKind::OutcomeUnknown));
  server.intercept({});
  EXPECT_EQ(cluster.get_pool_state("web").value().object.revision, 1);
}

TEST_F(Api, EventsAndReportsReadBackAndLeaveEachOtherAlone) {
  const ObjectRef key{Kind::WorkloadScaler, {"shop", "api"}};
  const std::string first = server.put(kScaler, R"({"metadata":{"uid":"u"},"spec":{}})");
  const std::vector<ScaleEvent> events{{kNoon + 123ms, 0, 4, 7}};
  ScalerReport report{
      2, 1, 4, kNoon, {{"AbleToScale", true, "Ready", "say \"hi\"", kNoon}, {"NoWriter", false, "", "", kNoon}}};
  const std::string second = cluster.put_scale_events(key, first, events).value();
  EXPECT_EQ(cluster.get_scaler(key).value().version, second);
  EXPECT_TRUE(fails(cluster.put_scale_events(key, first, {}), ErrorKind::Conflict));
  EXPECT_TRUE(succeeds(cluster.put_report(key, "u", report)));
  EXPECT_TRUE(fails(cluster.put_report(key, "earlier", {}), ErrorKind::Conflict));
  auto scaler = cluster.get_scaler(key).value();
  EXPECT_EQ(scaler.object.events, events);

  EXPECT_TRUE(succeeds(cluster.put_scale_events(key, scaler.version, {})));
  scaler = cluster.get_scaler(key).value();
  EXPECT_TRUE(scaler.object.events.empty());
  EXPECT_EQ(scaler.object.report, report);
  EXPECT_TRUE(succeeds(cluster.put_report(key, "u", {})));
  EXPECT_EQ(cluster.get_scaler(key).value().object.report, ScalerReport{});
}

TEST_F(Api, ARemovalKeepsOtherTaintsAndAnnotationsExactly) {
  const std::string taints = R"([{"effect":"NoExecute","key":"gpu","timeAdded":"2026-01-01T00:00:00Z"}])";
  const std::string first =
      server.put(kNode, R"({"metadata":{"annotations":{"a":"b"}},"spec":{"taints":)" + taints + "}}");
  for (const Removal& removal :
       {Removal{RemovalPhase::Tainted, kNoon + 1ms}, {RemovalPhase::Terminating, kNoon + 2ms}}) {
    EXPECT_TRUE(succeeds(cluster.put_removal("n1", cluster.get_node("n1").value().version, removal)));
    const Node node = cluster.get_node("n1").value().object;
    EXPECT_EQ(node.removal, removal);
    EXPECT_EQ(node.taints,
              (std::vector<Taint>{{"gpu", "", TaintEffect::NoExecute}, {std::string(kRemovalTaint), "1767268800"}}));
  }
  EXPECT_TRUE(fails(cluster.put_removal("n1", first, std::nullopt), ErrorKind::Conflict));
  EXPECT_TRUE(succeeds(cluster.put_removal("n1", cluster.get_node("n1").value().version, std::nullopt)));
  EXPECT_TRUE(mentions(server.requests().back().body, "resourceVersion"));
  EXPECT_EQ(server.at(kNode, "/spec/taints"), taints);
  EXPECT_EQ(server.at(kNode, "/metadata/annotations"), R"({"a":"b"})");
}

TEST_F(Api, APoolStateIsCreatedThenSwapped) {
  const auto absent = cluster.get_pool_state("web").value();
  EXPECT_EQ(absent.object, PoolState{.name = "web"});
  EXPECT_EQ(absent.version, "");
  const PoolState full{"web",       1,           Intent{"t", IntentKind::Remove, 1, 0, "n1", "i-1", kNoon + 1ms},
                       kNoon + 2ms, kNoon + 3ms, "full"};
  const std::string version = cluster.put_pool_state(full, "").value();
  EXPECT_EQ(cluster.get_pool_state("web").value().object, full);
  EXPECT_TRUE(fails(cluster.put_pool_state(full, ""), ErrorKind::Conflict));
  EXPECT_TRUE(succeeds(cluster.put_pool_state({"web", 2}, version)));
  EXPECT_TRUE(fails(cluster.put_pool_state(full, version), ErrorKind::Conflict));
  EXPECT_EQ(cluster.get_pool_state("web").value().object, (PoolState{"web", 2}));
  EXPECT_TRUE(succeeds(cluster.put_pool_state({.name = "db", .last_error = "not UTF-8: \xff"}, "")));
}

TEST_F(Api, ListsEveryPodOfANodeOrFails) {
  for (int i = 0; i < 501; ++i)
    server.put(fmt::format("/api/v1/namespaces/a/pods/p{}", i), R"({"spec":{"containers":7}})");
  EXPECT_EQ(cluster.list_pods_on("n1").value().size(), 501);
  ASSERT_EQ(server.requests().size(), 2);
  EXPECT_EQ(server.requests()[1].parameter("fieldSelector"), "spec.nodeName=n1");
  for (const char* body :
       {R"({"metadata":{"resourceVersion":"1"},"items":[{},{"metadata":{"name":"a"}}]})", "{}", "{"}) {
    answer({200, body});
    EXPECT_TRUE(fails(cluster.list_pods_on("n1"), ErrorKind::Corrupt)) << body;
  }
}

TEST_F(Api, ListsPodsByLabel) {
  server.put("/api/v1/namespaces/a/pods/here", R"({"spec":{}})");
  server.put("/api/v1/namespaces/b/pods/there", R"({"spec":{}})");
  EXPECT_EQ(list_pods(client, "a", "x in (1,2),y=&z").value().size(), 1);
  EXPECT_EQ(server.requests().at(0).parameter("labelSelector"), "x in (1,2),y=&z");
}

TEST_F(Api, AcceptsATokenOnlyForOurAudience) {
  const auto review = [this](const std::string& status) {
    answer({201, R"({"status":{"user":{"username":"viewer"},)" + status + "}}"});
    return review_token(client, "t", "tidewater");
  };
  EXPECT_EQ(review(R"("authenticated":true,"audiences":["tidewater"])").value(), "viewer");
  EXPECT_TRUE(mentions(server.requests().at(0).body, R"("spec":{"audiences":["tidewater"],"token":"t"})"));
  EXPECT_TRUE(fails(review(R"("authenticated":true,"audiences":["api"])"), ErrorKind::Denied));
  EXPECT_TRUE(fails(review(R"("authenticated":true)"), ErrorKind::Denied));
  EXPECT_TRUE(fails(review(R"("audiences":["tidewater"])"), ErrorKind::Denied));
  answer(status_reply(403, "cannot create tokenreviews"));
  EXPECT_TRUE(fails(review_token(client, "t", "tidewater"), ErrorKind::Unavailable, "cannot create tokenreviews"));
}

TEST_F(Api, RequestsATenMinuteToken) {
  answer({201, R"({"status":{"token":"t"}})"});
  EXPECT_EQ(request_token(client, "ns", "viewer", "tidewater").value(), "t");
  EXPECT_EQ(server.requests().at(0).path, "/api/v1/namespaces/ns/serviceaccounts/viewer/token");
  EXPECT_TRUE(mentions(server.requests().at(0).body, R"("spec":{"audiences":["tidewater"],"expirationSeconds":600})"));
  answer({201, "{}"});
  EXPECT_TRUE(fails(request_token(client, "ns", "viewer", "tidewater"), ErrorKind::Corrupt));
}

}  // namespace
}  // namespace tidewater::kube
