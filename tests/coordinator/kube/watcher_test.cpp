#include "coordinator/kube/watcher.h"

#include <algorithm>

#include "common/text.h"
#include "coordinator/kube/mirror.h"
#include "tests/coordinator/kube/expect.h"
#include "tests/coordinator/kube/fake_api_server.h"
#include "tests/support/eventually.h"

namespace tidewater::kube {
namespace {

using namespace tidewater::testing;
using Strings = std::vector<std::string>;
using MaybeReply = std::optional<Reply>;

// "+a" for an upsert and "-a" for a removal.
Strings summary(const ClusterChanges& changes) {
  Strings lines;
  for (const Object& object : changes.upserted) lines.push_back("+" + ref_of(object).key.name);
  for (const ObjectRef& ref : changes.removed) lines.push_back("-" + ref.key.name);
  return lines;
}

class Watching : public ::testing::Test {
 protected:
  static std::string path(const std::string& name) { return "/api/v1/namespaces/shop/pods/" + name; }
  std::string put_pod(const std::string& name, const std::string& node = "n1") {
    return server.put(path(name), R"({"spec":{"nodeName":")" + node + R"("}})");
  }

  void start() { watcher.emplace(client, options); }

  // Adds to `seen`, and says whether all kinds are current.
  bool drain() {
    const ClusterChanges changes = watcher->drain();
    for (const std::string& line : summary(changes)) seen.push_back(line);
    return changes.current_kinds == options.kinds;
  }
  bool becomes_current() {
    return eventually([this] { return drain(); });
  }
  bool stops_being_current() {
    return eventually([this] { return !drain(); });
  }
  bool sees(const std::string& line) {
    return eventually([&] {
      drain();
      return std::ranges::find(seen, line) != seen.end();
    });
  }
  bool reports(const std::string& part) {
    return eventually([&] { return static_cast<bool>(mentions(join(watcher->problems(), "\n"), part)); });
  }
  size_t lists() const {
    return server.count([](const Seen& request) { return !request.is_watch(); });
  }
  bool watches_from(const std::string& version) const {
    return eventually([&] {
      return server.count([&](const Seen& request) { return request.parameter("resourceVersion") == version; }) > 0;
    });
  }

  FakeApiServer server;
  Client client{server.connection()};
  WatchOptions options{
      .kinds = {Kind::Pod}, .page_size = 2, .watch_duration = 1h, .first_backoff = 10ms, .longest_backoff = 50ms};
  std::optional<Watcher> watcher;
  Strings seen;
};

TEST_F(Watching, FollowsTheKindsOfPoolsOnlyOnceAsked) {
  server.put("/apis/policy/v1/namespaces/shop/poddisruptionbudgets/budget", "{}");
  server.put("/api/v1/namespaces/shop", "{}");
  options.kinds = watched_kinds();
  start();
  ASSERT_TRUE(becomes_current());
  EXPECT_EQ(seen, Strings{});
  EXPECT_TRUE(std::ranges::none_of(options.kinds, serves_pools));

  options.kinds = watched_kinds(true);
  watcher->follow(options.kinds);
  ASSERT_TRUE(becomes_current());
  std::ranges::sort(seen);
  EXPECT_EQ(seen, (Strings{"+budget", "+shop"}));
  EXPECT_EQ(lists(), options.kinds.size());
  server.put("/apis/storage.k8s.io/v1/storageclasses/fast", "{}");
  ASSERT_TRUE(sees("+fast"));
  server.erase("/apis/storage.k8s.io/v1/storageclasses/fast");
  ClusterChanges changes;
  ASSERT_TRUE(eventually([&] { return !(changes = watcher->drain()).removed.empty(); }));
  EXPECT_EQ(changes.removed.at(0), (ObjectRef{Kind::StorageClass, {"", "fast"}}));
}

TEST_F(Watching, ListsInPagesThenFollowsChanges) {
  for (const char* name : {"e", "d", "c", "b", "a"}) put_pod(name);
  start();
  ASSERT_TRUE(becomes_current());
  EXPECT_EQ(seen, (Strings{"+a", "+b", "+c", "+d", "+e"}));
  seen.clear();
  put_pod("a");  // A new version of an equal pod.
  put_pod("b", "n2");
  server.erase(path("c"));
  ASSERT_TRUE(sees("-c"));
  EXPECT_EQ(seen, (Strings{"+b", "-c"}));
  EXPECT_EQ(lists(), 3);
}

TEST_F(Watching, FollowsEveryKindAtItsOwnPath) {
  options.kinds = WatchOptions{}.kinds;
  start();
  ASSERT_TRUE(becomes_current());
  std::set<std::string> paths;
  for (const Seen& request : server.requests()) paths.insert(request.path);
  EXPECT_EQ(paths, (std::set<std::string>{
                       "/api/v1/nodes", "/api/v1/pods", "/apis/apps/v1/deployments", "/apis/apps/v1/replicasets",
                       "/apis/apps/v1/statefulsets", "/apis/autoscaling/v2/horizontalpodautoscalers",
                       "/apis/tidewater.dev/v1/nodepoolstates", "/apis/tidewater.dev/v1/workloadscalers"}));
  EXPECT_EQ(watcher->problems(), Strings{});
}

TEST_F(Watching, ResumesFromTheLastBookmarkWithoutListing) {
  options.watch_duration = 1s;
  const std::string listed = put_pod("a");
  start();
  ASSERT_TRUE(watches_from(listed));
  server.emit("pods", R"({"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"@"}}})");
  EXPECT_TRUE(watches_from(std::to_string(std::stoi(listed) + 1)));
  EXPECT_TRUE(becomes_current());
  EXPECT_EQ(seen, Strings{"+a"});
  EXPECT_EQ(lists(), 1);
}

TEST_F(Watching, AnExpiredWatchBecomesDifferencesAndIsNotCurrentMeanwhile) {
  options.grace = 1h;
  for (const char* name : {"changed", "gone", "same"}) put_pod(name);
  start();
  ASSERT_TRUE(becomes_current());
  seen.clear();
  server.intercept([](const Seen& request) { return request.is_watch() ? MaybeReply() : status_reply(503, "later"); });
  server.compact();
  ASSERT_TRUE(stops_being_current());
  put_pod("changed", "n2");
  put_pod("new");
  server.erase(path("gone"));
  server.intercept({});
  ASSERT_TRUE(becomes_current());
  std::ranges::sort(seen);
  EXPECT_EQ(seen, (Strings{"+changed", "+new", "-gone"}));
}

TEST_F(Watching, AnExpiredListHandsNothingOverAndStartsAgain) {
  for (const char* name : {"a", "b", "c"}) put_pod(name);
  server.intercept(
      [](const Seen& request) { return request.query.contains("continue") ? status_reply(410, "old") : MaybeReply(); });
  start();
  ASSERT_TRUE(reports("the list expired"));
  EXPECT_FALSE(drain());
  EXPECT_EQ(seen, Strings{});
  server.intercept({});
  ASSERT_TRUE(becomes_current());
  EXPECT_EQ(seen, (Strings{"+a", "+b", "+c"}));
}

TEST_F(Watching, AMissingCrdOrRightAffectsOneKindAndNamesTheFix) {
  options.kinds = {Kind::Pod, Kind::Node, Kind::WorkloadScaler};
  server.intercept([](const Seen& request) -> MaybeReply {
    if (request.path.ends_with("workloadscalers")) return Reply{404, "404 page not found"};
    return request.path.ends_with("nodes") ? status_reply(403, "forbidden") : MaybeReply();
  });
  ::testing::internal::CaptureStderr();
  start();
  EXPECT_TRUE(eventually(
      [&] { return server.count([](const Seen& request) { return request.path.ends_with("nodes"); }) > 3; }));
  EXPECT_TRUE(reports("apply the WorkloadScaler CRD"));
  const std::string log = ::testing::internal::GetCapturedStderr();
  EXPECT_TRUE(mentions(log, "cannot follow nodes"));
  EXPECT_EQ(log.find("cannot follow nodes"), log.rfind("cannot follow nodes"));
  EXPECT_TRUE(reports("needs list and watch"));
  EXPECT_TRUE(eventually([&] { return watcher->drain().current_kinds == std::vector{Kind::Pod}; }));
  server.intercept({});
  EXPECT_TRUE(becomes_current());
  EXPECT_EQ(watcher->problems(), Strings{});
}

TEST_F(Watching, ABrokenWatchStaysCurrentOnlyForTheGrace) {
  options.grace = 1h;
  server.intercept([](const Seen& request) { return request.is_watch() ? status_reply(429, "busy") : MaybeReply(); });
  start();
  ASSERT_TRUE(eventually([&] { return server.requests().size() > 3; }));
  EXPECT_TRUE(drain());

  options.grace = 1s;
  start();
  ASSERT_TRUE(reports("busy"));
  EXPECT_FALSE(drain());
  put_pod("late");
  server.intercept({});
  ASSERT_TRUE(becomes_current());
  EXPECT_EQ(seen, Strings{"+late"});
  EXPECT_EQ(lists(), 2);  // One for each watcher.
}

TEST_F(Watching, NoticesAConnectionThatWentSilent) {
  options.watch_duration = 1s;
  options.grace = 1s;
  server.intercept(
      [](const Seen& request) { return request.is_watch() ? Reply{.mishap = Mishap::Silence} : MaybeReply(); });
  start();
  ASSERT_TRUE(reports("no complete answer"));
  EXPECT_FALSE(drain());
  server.intercept({});
  EXPECT_TRUE(becomes_current());
}

TEST_F(Watching, ListsAgainAfterAnEventThatMakesNoSense) {
  start();
  ASSERT_TRUE(becomes_current());
  server.emit("pods", R"({"type":"ADDED","obj)");
  put_pod("after");
  EXPECT_TRUE(sees("+after"));
  EXPECT_EQ(lists(), 2);
}

TEST_F(Watching, AnUnreadableObjectAffectsOnlyItself) {
  options.kinds = {Kind::Pod, Kind::Deployment};
  const std::string deployments = "/apis/apps/v1/namespaces/shop/deployments/";
  const std::string good = R"({"spec":{"selector":{"matchLabels":{"a":"b"}}}})";
  server.put(deployments + "good", good);
  server.put(deployments + "spoilt", good);
  server.put(path("odd"), R"({"spec":{"nodeName":"n1","containers":"many"}})");
  start();
  ASSERT_TRUE(becomes_current());
  server.put(deployments + "spoilt", R"({"spec":{"replicas":"many"}})");
  ASSERT_TRUE(sees("-spoilt"));
  std::ranges::sort(seen);
  EXPECT_EQ(seen, (Strings{"+good", "+odd", "+spoilt", "-spoilt"}));
  EXPECT_TRUE(reports("Pod shop/odd: spec.containers: must be a list"));
  EXPECT_TRUE(reports("Deployment shop/spoilt: spec.replicas"));
  server.erase(path("odd"));
  server.put(deployments + "spoilt", good);
  EXPECT_TRUE(eventually([&] { return watcher->problems().empty(); }));
}

Strings drained(Mirror& mirror) {
  ClusterChanges changes;
  mirror.drain(changes);
  return summary(changes);
}

TEST(Mirror, CoalescesChangesByObject) {
  Mirror mirror(Kind::Node);
  const auto put = [&mirror](const std::string& name, const std::string& uid) {
    mirror.update({"", name}, Parsed{Node{.name = name, .uid = uid}});
  };
  for (const char* name : {"back", "replaced", "gone"}) put(name, "1");
  EXPECT_EQ(drained(mirror), (Strings{"+back", "+gone", "+replaced"}));
  for (const char* name : {"back", "replaced", "gone", "fleeting"}) {
    put(name, "2");
    mirror.remove({"", name});
  }
  put("back", "1");
  put("replaced", "3");
  EXPECT_EQ(drained(mirror), (Strings{"+replaced", "-gone"}));
  EXPECT_EQ(drained(mirror), Strings{});
}

TEST(Mirror, KeepsTheLastReadablePoolStateAndShowsFewFaults) {
  Mirror mirror(Kind::NodePoolState);
  mirror.update({"", "0"}, Parsed{PoolState{.name = "0"}});
  for (int i = 0; i < 20; ++i) mirror.update({"", std::to_string(i)}, fail(ErrorKind::Corrupt, "bad"));
  EXPECT_EQ(drained(mirror), Strings{"+0"});
  EXPECT_TRUE(mentions(mirror.problems().back(), "15 more"));
  mirror.begin_list();
  mirror.finish_list({});
  EXPECT_EQ(drained(mirror), Strings{"-0"});
  EXPECT_EQ(mirror.problems(), Strings{});
}

TEST(Mirror, HandsALongListOverInBatchesAndOfARelistOnlyTheDifferences) {
  Mirror mirror(Kind::Node, 10);
  const auto list = [&mirror](int from, int to, int changed) {
    std::atomic<bool> done = false;
    const std::jthread lister([&](const std::stop_token& stop) {
      mirror.begin_list();
      for (int i = from; i < to; ++i) {
        const std::string name = std::to_string(i);
        mirror.add_listed({"", name}, Parsed{Node{.name = name, .cordoned = i == changed}}, stop);
      }
      mirror.finish_list(stop);
      done = true;
    });
    std::multiset<std::string> changes;
    for (bool last = false; !last;) {
      last = done;
      const Strings some = drained(mirror);
      EXPECT_LE(some.size(), 10);
      changes.insert(some.begin(), some.end());
    }
    return changes;
  };
  EXPECT_EQ(list(0, 95, -1).size(), 95);
  EXPECT_EQ(list(1, 96, 50), (std::multiset<std::string>{"-0", "+50", "+95"}));
  EXPECT_EQ(list(0, 0, -1).size(), 95);
}

TEST(Mirror, PodsOfOneTemplateShareAShape) {
  Mirror mirror(Kind::Pod);
  const auto shape = [&mirror] { return std::get<Pod>(mirror.compact(Parsed{Pod{}}).value().object).shape; };
  EXPECT_EQ(&*shape(), &*shape());
}

}  // namespace
}  // namespace tidewater::kube
