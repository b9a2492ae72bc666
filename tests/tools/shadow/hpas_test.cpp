// Four pods at their target of 50%, under an HPA whose part the test plays. The scale-down window is 40 s.
#include "tests/tools/shadow/shadowed.h"
#include "tools/shadow/output.h"
#include "tools/simulate/stock.h"

namespace tidewater::testing {
namespace {

class Hpas : public Shadowed {
 protected:
  Hpas() {
    scene_.settings().replicas.downscale_stabilization = 40s;
    Scaler hpa = scene_.scaler();
    scene_.cluster().api().erase(hpa.ref);
    hpa.ref = hpa_;
    scene_.cluster().api().put(hpa);
    stock_reads(50);
    record(scene_);
  }

  void edit(const std::function<void(Scaler&)>& change) { scene_.edit<Scaler>(hpa_, change); }
  void settle() { scene_.run_for(45s); }
  void stock_reads(int64_t percent, const Condition& condition = {"AbleToScale", true, "ReadyForNewScale"}) {
    edit([&](Scaler& hpa) {
      hpa.report.metrics = {{{.target = 50}, percent}};
      hpa.report.conditions = {condition};
    });
  }
  void stock_scales(int64_t replicas, int64_t percent, std::string_view manager = "kube-controller-manager") {
    scene_.cluster().set_replicas({Kind::Deployment, web()}, replicas, manager);
    stock_reads(percent);
    edit([&](Scaler& hpa) {
      hpa.report.desired_replicas = replicas;
      hpa.report.last_scale_time = scene_.cluster().now();
    });
  }
  int64_t desired() { return scene_.replica(0).engine.memory().standings.at(subject_of(hpa_)).verdict.to; }
  // Stock's write then shows that many seconds after the call.
  void call_and_wait(int64_t replicas, Duration lead) {
    ASSERT_TRUE(scene_.run_until([&] { return desired() == replicas; }, 2min));
    scene_.run_for(lead - 1s);
  }
  int64_t seconds_apart() const {
    return answer_["hpas"]["compared_seconds"].get<int64_t>() - answer_["hpas"]["agreed_seconds"].get<int64_t>();
  }

  ObjectRef hpa_{Kind::HorizontalPodAutoscaler, web()};
  Scene scene_{{.options = {.coordinators = 1}, .nodes = 3, .replicas = 4}};
};

TEST_F(Hpas, ALeadRunsFromTheCallToStocksWriteInEachDirection) {
  settle();
  scene_.load(4000);
  call_and_wait(8, 20s);
  stock_scales(8, 100);
  settle();
  scene_.load(2000);
  call_and_wait(4, 7s);
  stock_scales(4, 25);
  scene_.run_for(5s);
  EXPECT_THAT(disagreements(), IsEmpty());
  EXPECT_EQ(leads(), Json({20, 7}));
  EXPECT_EQ(answer_["hpas"]["scale_ups"]["seconds_gained"], 20);
  EXPECT_EQ(answer_["hpas"]["scale_downs"]["seconds_gained"], 7);
  EXPECT_EQ(answer_["advice"], "Safe");
  EXPECT_THAT(text(), StartsWith("Safe to go active for workloads"));
  EXPECT_THAT(text(), HasSubstr("20s sooner"));
}

TEST_F(Hpas, BesideTheModelOfStockEveryChangeAgreesAndTheSecondsApartAreThoseOfTheStatus) {
  simulate::StockController stock(half_busy(), 1000);
  int64_t changes = 0;
  int64_t apart = 0;
  for (int64_t second = 1; second <= 130; ++second) {
    if (second == 48) scene_.load(6000);
    scene_.step();
    apart += desired() != scene_.replicas() ? 1 : 0;
    if (second % 15 != 0) continue;
    const int64_t share = (second < 48 + 15 ? 2000 : 6000) / scene_.replicas();  // Its samples are a period old.
    const int64_t count = stock.pass(second, std::vector<simulate::StockPod>(scene_.replicas(), {false, share}));
    changes += count != scene_.replicas() ? 1 : 0;
    if (count != scene_.replicas()) stock_scales(count, share / 10);
  }
  EXPECT_THAT(disagreements(), IsEmpty());
  EXPECT_EQ(changes, 2);
  EXPECT_EQ(answer_["hpas"]["scale_ups"]["both"], changes);
  EXPECT_EQ(seconds_apart(), apart);
}

// Were stock never to write, the same scene shows when Tidewater would really have moved.
class LateHpas : public Hpas, public ::testing::WithParamInterface<std::pair<int64_t, int64_t>> {};
TEST_P(LateHpas, StocksOwnWriteDoesNotPassForAgreement) {
  const auto [millicores, replicas] = GetParam();
  Scene alone({.options = {.settings = {.mode = Mode::Observe, .replicas = scene_.settings().replicas}},
               .nodes = 3,
               .replicas = 4});
  alone.run_for(45s);
  alone.load(millicores);
  const WallTime start = alone.cluster().now();
  ASSERT_TRUE(alone.run_until(
      [&] {
        return alone.replica(0).engine.memory().standings.at({SubjectKind::Workload, web()}).verdict.to == replicas;
      },
      2min));

  settle();
  scene_.load(millicores);
  scene_.run_for(2s);
  stock_scales(replicas, millicores / 40);
  scene_.run_for(80s);
  EXPECT_THAT(disagreements(), IsEmpty());
  const int64_t late = (alone.cluster().now() - start - 3s) / 1s;
  EXPECT_GT(late, 10);
  EXPECT_EQ(leads(), Json::array({-late}));
  EXPECT_EQ(seconds_apart(), -leads().at(0).get<int64_t>());
}
INSTANTIATE_TEST_SUITE_P(UpAndDown, LateHpas, ::testing::Values(std::pair{2400, 5}, std::pair{900, 2}));

TEST_F(Hpas, ARatePolicyBindsTidewatersCallsThoughTheySpendNothing) {
  edit([](Scaler& hpa) { hpa.spec.behavior = {.up = {.policies = {{PolicyType::Pods, 1, 60s}}}}; });
  settle();
  scene_.load(4000);
  call_and_wait(5, 10s);
  stock_scales(5, 100);
  scene_.run_for(60s);
  stock_scales(6, 80);
  scene_.run_for(2s);
  EXPECT_THAT(disagreements(), IsEmpty());
  EXPECT_EQ(leads(), Json({10, 10}));
}

TEST_F(Hpas, AShortBurstIsOneThatStockMissed) {
  settle();
  scene_.load(4000);
  scene_.run_for(5s);
  scene_.load(2000);
  scene_.run_for(130s);
  EXPECT_THAT(disagreements(), ElementsAre("TidewaterOnly ScaleUp Burst"));
  EXPECT_EQ(answer_["disagreements"][0]["tidewater_to"], 8);
  EXPECT_EQ(answer_["advice"], "TooEarly");
}

TEST_F(Hpas, UndoingARiseOfStocksAloneGainsNoTime) {
  settle();
  stock_scales(8, 100);
  scene_.run_for(40s);
  stock_scales(4, 25);
  scene_.run_for(10s);
  EXPECT_THAT(disagreements(), ElementsAre("StockOnly ScaleUp Readings"));
  EXPECT_THAT(detail(), HasSubstr("stock read cpu at 100%; Tidewater: cpu at 50%"));
  EXPECT_EQ(leads(), Json::array({nullptr}));
  EXPECT_THAT(text(), StartsWith("Before you go active, look at hpa/shop/web"));
}

TEST_F(Hpas, StocksWindowHoldsARiseOfItsOwn) {
  settle();
  stock_scales(8, 100);
  scene_.run_for(10s);
  stock_reads(25, {"AbleToScale", true, "ScaleDownStabilized"});
  scene_.run_for(135s);
  EXPECT_THAT(disagreements(), Contains("TidewaterOnly ScaleDown EarlierRise"));
}

struct Case {
  std::string expected;
  int64_t millicores = 0;
  int64_t stock_percent = 0;
  int64_t stock_replicas = 4;
  Condition condition{"AbleToScale", true, "ReadyForNewScale"};
};
void PrintTo(const Case& each, std::ostream* out) { *out << each.expected; }  // NOLINT(readability-identifier-naming)

class HpaCauses : public Hpas, public ::testing::WithParamInterface<Case> {};
TEST_P(HpaCauses, ComeFromWhatEachSideReported) {
  const Case& each = GetParam();
  scene_.load(each.millicores);
  stock_reads(each.stock_percent, each.condition);
  settle();
  if (each.stock_replicas != 4) stock_scales(each.stock_replicas, each.stock_percent);
  scene_.run_for(95s);
  EXPECT_THAT(disagreements(), Contains(each.expected));
}
INSTANTIATE_TEST_SUITE_P(
    All, HpaCauses,
    ::testing::Values(
        Case{"StockOnly ScaleUp Tolerance", 2160, 56, 5}, Case{"StockOnly ScaleDown Readings", 2000, 30, 3},
        Case{"StockOnly ScaleUp AgainstMetrics", 2000, 45, 5}, Case{"TidewaterOnly ScaleUp Tolerance", 2280, 54},
        Case{"TidewaterOnly ScaleUp Readings", 4000, 50}, Case{"TidewaterOnly ScaleUp Unexplained", 4000, 100},
        Case{"TidewaterOnly ScaleDown Window", 1000, 25, 4, {"AbleToScale", true, "ScaleDownStabilized"}},
        Case{"TidewaterOnly ScaleUp RatePolicy", 4000, 100, 4, {"ScalingLimited", true, "ScaleUpLimit"}},
        Case{"TidewaterOnly ScaleUp StockFailing", 4000, 0, 4, {"ScalingActive", false, "FailedGetResourceMetric"}}));

TEST_F(Hpas, TidewatersWindowHoldsThroughADipThatStockFollows) {
  settle();
  scene_.load(1000);
  scene_.run_for(25s);
  stock_scales(2, 25);
  scene_.load(2000);
  scene_.run_for(15s);
  stock_scales(4, 100);
  scene_.run_for(2s);
  EXPECT_THAT(disagreements(), ElementsAre("StockOnly ScaleDown Window"));
}

TEST_F(Hpas, APodWithNoSampleIsNamedAsTheCause) {
  scene_.adapters = [](const Engine&, TickInput& input) {
    for (NodeUsage& node : input.usage) {
      if (node.node == "node-1") node.pods.edit([&](std::vector<PodUsage>& pods) { pods.pop_back(); });
    }
  };
  settle();
  stock_scales(6, 75);
  scene_.run_for(95s);
  EXPECT_THAT(disagreements(), Contains("StockOnly ScaleUp MissingPods"));
}

TEST_F(Hpas, WithSilentAgentsItIsNotSafeEvenIfStockDidNothing) {
  for (const char* node : {"node-1", "node-2", "node-3"}) scene_.silence(node, 1h);
  settle();
  EXPECT_THAT(disagreements(), ElementsAre("Blind NoAgent"));
  EXPECT_EQ(answer_["hpas"]["agreed_seconds"], 0);
  EXPECT_THAT(text(), StartsWith("Not safe to go active yet: start with hpa/shop/web"));
}

TEST_F(Hpas, AMetricThatOnlyStockCanReadBlocks) {
  edit([](Scaler& hpa) { hpa.spec.metrics = {{MetricSource::External, "queue", TargetType::AverageValue, 1000}}; });
  settle();
  stock_scales(8, 100);
  scene_.run_for(95s);
  EXPECT_THAT(disagreements(), ElementsAre("Blind NoMetric", "StockOnly ScaleUp NoMetric"));
  EXPECT_EQ(answer_["advice"], "NotYet");
}

TEST_F(Hpas, ARefusedSpecBlocksAndItsWordsStayText) {
  edit([](Scaler& hpa) { hpa.invalid = "bad\x1b[2J\nfield"; });
  settle();
  EXPECT_THAT(disagreements(), ElementsAre("Blind InvalidSpec"));
  EXPECT_THAT(text(), HasSubstr(printable("bad\x1b[2J\nfield")));
  EXPECT_THAT(text(), Not(HasSubstr("\x1b")));
}

TEST_F(Hpas, AFreezeHoldsOnlyTidewater) {
  edit([this](Scaler& hpa) { hpa.freeze = {.until = scene_.cluster().now() + 1h}; });
  scene_.load(1000);
  settle();
  stock_scales(2, 25);
  scene_.run_for(95s);
  EXPECT_THAT(disagreements(), ElementsAre("StockOnly ScaleDown Held"));
}

TEST_F(Hpas, TheStatusTellsAWriteOfStocksFromAnothers) {
  settle();
  scene_.load(4000);
  call_and_wait(8, 5s);
  stock_scales(8, 100, "k3s");
  scene_.run_for(20s);
  scene_.cluster().set_replicas({Kind::Deployment, web()}, 9, "argocd");
  scene_.run_for(10s);
  EXPECT_THAT(disagreements(), ElementsAre("Neither ScaleUp OtherWriter"));
  EXPECT_THAT(detail(), HasSubstr("argocd"));
  EXPECT_EQ(answer_["hpas"]["scale_ups"]["stock"], 1);
  EXPECT_EQ(leads(), Json({5}));
}

TEST_F(Hpas, NothingAcrossARestartIsScored) {
  settle();
  scene_.load(4000);
  scene_.run_for(10s);
  scene_.crash(0, 1min);
  scene_.run_for(30s);
  stock_scales(8, 100);
  scene_.run_for(70s);
  EXPECT_THAT(disagreements(), IsEmpty());
  EXPECT_THAT(leads(), IsEmpty());
  EXPECT_EQ(answer_["breaks"], 1);
  EXPECT_EQ(answer_["hpas"]["compared_seconds"], (55 - 30) + (41 - 30));
}

TEST_F(Hpas, WithNothingToCompareItSaysWhy) {
  scene_.run_for(5s);
  EXPECT_THAT(text(), HasSubstr("the first two sync periods"));
  namespace_ = "other";
  EXPECT_THAT(text(), HasSubstr("no HPA"));
  namespace_.clear();
  period_.since = "2025-01-01T00:00:00Z";
  EXPECT_THAT(text(), HasSubstr("it runs from 2024-01-01T00:00:01Z to 2024-01-01T00:00:05Z"));
  period_.since = "2024-01-01T00:00:06Z";
  scene_.settings().mode = Mode::Active;
  scene_.settings().drive_hpas = true;
  scene_.run_for(2s);
  EXPECT_THAT(text(), HasSubstr("already drives"));
}

TEST_F(Hpas, WantingTwiceStocksCountIsNotSafeNorHiddenByAShortPeak) {
  settle();
  scene_.load(3000);
  call_and_wait(6, 5s);
  stock_scales(6, 75);
  stock_reads(50);
  scene_.load(6000);
  scene_.run_for(150s);
  scene_.load(12'000);
  scene_.run_for(5s);
  EXPECT_THAT(disagreements(), ElementsAre("TidewaterOnly ScaleUp Readings"));
  EXPECT_EQ(answer_["advice"], "Review");
}

// Of one HPA over a day, with one change on which both agreed.
class ShadowAdvice : public ::testing::Test {
 protected:
  ShadowAdvice() { add({.change = shadow::Change::ScaleUp, .from = 2, .stock_to = 4, .tidewater_to = 4}); }

  void add(shadow::Finding finding) {
    finding.subject = subject_;
    comparison_.scores.findings.push_back(std::move(finding));
  }
  std::string sentence() const { return shadow::summarize(comparison_, "").sentence; }

  Subject subject_{SubjectKind::Hpa, web()};
  shadow::Comparison comparison_{.scores = {.tallies = {{subject_, {24h, 23h}}}},
                                 .span = history::Span{{}, WallTime{24h}}};
};

TEST_F(ShadowAdvice, ALargeOrLastingDifferenceIsForReviewInBothDirections) {
  using shadow::Cause;
  const std::vector<std::tuple<Cause, int64_t, Duration, bool>> cases{
      {Cause::Readings, 11, 2min, true},   {Cause::Readings, 13, 2min, false},   {Cause::Readings, 8, 2min, false},
      {Cause::Window, 7, 2min, true},      {Cause::Window, 5, 2min, false},      {Cause::RatePolicy, 20, 2min, false},
      {Cause::Tolerance, 11, 14min, true}, {Cause::Tolerance, 11, 15min, false}, {Cause::Tolerance, 9, 15min, false},
      {Cause::Burst, 30, 10s, true}};
  for (const auto& [cause, wanted, lasted, safe] : cases) {
    add({.match = shadow::Match::TidewaterOnly, .from = 10, .tidewater_to = wanted, .lasted = lasted, .why = {cause}});
    EXPECT_THAT(sentence(), StartsWith(safe ? "Safe" : "Before you go active")) << name_of(cause) << " " << wanted;
    comparison_.scores.findings.pop_back();
  }
}

TEST_F(ShadowAdvice, HarmlessCausesDoNotMakeUpForALackOfAgreement) {
  const auto miss = [this] {
    add({.change = shadow::Change::ScaleDown,
         .match = shadow::Match::StockOnly,
         .from = 10,
         .stock_to = 9,
         .why = {shadow::Cause::Tolerance}});
  };
  miss();
  EXPECT_THAT(sentence(), StartsWith("Safe"));
  comparison_.scores.tallies[subject_].agreed = 12h;
  EXPECT_THAT(sentence(), HasSubstr("look at hpa/shop/web, where the two differed for 50% of the time."));
  comparison_.scores.tallies[subject_].agreed = 23h;
  const shadow::Finding agreed = comparison_.scores.findings.front();
  comparison_.scores.findings.erase(comparison_.scores.findings.begin());
  EXPECT_THAT(sentence(), HasSubstr("look at the workloads, where Tidewater would have made 0 of stock's 1 change."));
  for (int count = 0; count < 2; ++count) miss();
  for (int count = 0; count < 5; ++count) add(agreed);
  EXPECT_THAT(sentence(), HasSubstr("look at hpa/shop/web, where Tidewater would have made 0 of stock's 3 cuts."));
}

TEST(ShadowOutput, AThousandWorkloadsFitOnAScreenAndAllAreInTheJson) {
  shadow::Comparison comparison{.span = history::Span{WallTime{}, WallTime{1h}}};
  for (int64_t index = 0; index < 1000; ++index) {
    const Subject subject{SubjectKind::Hpa, {"shop", fmt::format("app-{}", index)}};
    comparison.scores.tallies[subject] = {1h, 1h - index * 1s};
    comparison.scores.findings.push_back({.subject = subject,
                                          .match = shadow::Match::TidewaterOnly,
                                          .tidewater_at = WallTime{},
                                          .why = {index == 700 ? shadow::Cause::Unexplained : shadow::Cause::Burst}});
  }
  const shadow::Summary summary = shadow::summarize(comparison, "");
  std::ostringstream out;
  shadow::print_text({out, out}, comparison, summary);
  EXPECT_LT(std::ranges::count(out.str(), '\n'), 35);
  EXPECT_THAT(out.str(), StartsWith("Before you go active, look at hpa/shop/app-700,"));
  std::ostringstream json;
  shadow::print_json(json, comparison, summary);
  EXPECT_EQ(Json::parse(json.str()).at("disagreements").size(), 1000);
}

}  // namespace
}  // namespace tidewater::testing
