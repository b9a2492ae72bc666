#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "coordinator/api/routes.h"

namespace tidewater::api {
namespace {

TEST(TopPods, ComeWholeInSlicesOrInPagesWithEachPodOnce) {
  constexpr size_t kPods = 20'000;
  TickInput input{.tick = 1};
  for (size_t i = 0; i < kPods; ++i) {
    input.cluster.upserted.emplace_back(
        Pod{.key = {i % 2 == 0 ? "a" : "b", std::to_string(i)}, .phase = PodPhase::Running});
  }
  Engine engine;
  engine.step(input);
  size_t slices = 0;
  const Backend backend{.inspect =
                            [&](const std::function<void(const Engine&)>& read) {
                              ++slices;
                              read(engine);
                              return Result<>();
                            },
                        .pods_at_once = 100};
  const auto ask = [&backend](std::map<std::string, std::string> query) {
    query["of"] = "pods";
    return Json::parse(answer(backend, {.path = "/v1/top", .query = std::move(query)}).body);
  };

  const Json whole = ask({});
  EXPECT_EQ(whole.at("answer").size(), kPods);
  EXPECT_FALSE(whole.contains("cursor"));
  EXPECT_GE(slices, kPods / 100);
  EXPECT_EQ(ask({{"namespace", "a"}}).at("answer").size(), kPods / 2);

  Json joined = ask({{"cursor", ""}});
  const Json last = ask({{"cursor", joined.at("cursor")}});
  EXPECT_FALSE(last.contains("cursor"));
  for (const Json& pod : last.at("answer")) joined["answer"].push_back(pod);
  EXPECT_TRUE(joined["answer"] == whole.at("answer"));
}

}  // namespace
}  // namespace tidewater::api
