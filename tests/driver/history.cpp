// tidewater-history-driver record DIR START MAX_SIZE PADDING: a simulated cluster round the real RecordedEngine, from
//   START in seconds since 1970, with PADDING bytes of noise in each tick. Each line of input is a number of ticks to
//   run. It reports what it does, a line at a time, so that a test can kill it at any point and knows what it had done.
// tidewater-history-driver rows|texts DIR: every row of a store or a bundle, decompressed; or every text in its
// records.
#include <iostream>

#include "common/clock.h"
#include "common/text.h"
#include "coordinator/actuator/executor.h"
#include "coordinator/history/recorded_engine.h"
#include "tools/simulator/feed.h"
#include "tools/simulator/link.h"
#include "tools/simulator/random.h"

namespace tidewater::history {
namespace {

constexpr uint64_t kTerm = 1;
constexpr int64_t kTicksPerLoad = 30;

void report(const std::string& line) { std::cout << line << '\n' << std::flush; }

class Recorder {
 public:
  Recorder(const Options& options, WallTime start, size_t padding)
      : padding_(padding),
        cluster_({.pod_start = 1s}, start),
        random_(start.time_since_epoch().count()),
        engine_(options, "driver") {
    cluster_.add_group("asg", {.allocatable = {{"cpu", 4000}, {"pods", 110}}}, 1);
    cluster_.add_app(web_, {"app", {{"cpu", 1000}}}, 1);
    cluster_.add_scaler(web_, {.max_replicas = 10, .metrics = {{.target = 50}}});
  }

  void run(int64_t ticks) {
    for (; ticks > 0; --ticks) await_record(tick());
    engine_.flush();
  }

 private:
  uint64_t tick() {
    cluster_.set_demand(web_, ticks_++ / kTicksPerLoad % 2 == 0 ? 1900 : 500);
    cluster_.advance_to(cluster_.now() + kTickPeriod);
    TickInput input{
        .wall = cluster_.now(), .term = kTerm, .usage = cluster_.usage(), .outcomes = std::exchange(outcomes_, {})};
    feed_.fill(input, cluster_, settings_);
    cluster_.api().forget_up_to(*feed_.delivered_revision());
    std::string noise(padding_, ' ');
    for (char& each : noise) each = static_cast<char>(random_.between('!', '~'));
    if (padding_ > 0) input.cluster.upserted.emplace_back(Namespace{"padding", {{"noise", noise}}});

    const TickOutput output = engine_.step(std::move(input));
    const Executor executor(link_, link_, [] { return kTerm; });
    for (const Action& action : output.actions) outcomes_.push_back(executor.execute(action));
    uint64_t number = 0;
    engine_.inspect([&number](const Engine& engine) { number = engine.memory().tick; });
    report(fmt::format("tick {} {} {} {}", number, cluster_.now().time_since_epoch() / 1s,
                       cluster_.api().find<Workload>({Kind::Deployment, web_})->replicas, engine_.problem()));
    return number;
  }

  // Only the idle part of each second is skipped: a record that takes longer falls behind, as it would in earnest.
  void await_record(uint64_t tick) {
    for (const Duration end = monotonic_now() + kTickPeriod; monotonic_now() < end && engine_.problem().empty();) {
      if (const bool now = engine_.is_pruning(); now != std::exchange(pruning_, now))
        report(now ? "pruning" : "pruned");
      const auto store = engine_.store();
      if (store != nullptr && store->get(Table::Journal, key_of(tick)).value_or(std::nullopt)) return;
      std::this_thread::sleep_for(200us);
    }
  }

  const ObjectKey web_{"shop", "web"};
  const Settings settings_{.mode = Mode::Active,
                           .replicas = {.downscale_stabilization = 3s, .sync_period = 3s},
                           .nodes = {.pools = {{{"general", "aws", "asg"}, 1, 4, Mode::Active}}}};
  size_t padding_;
  sim::SimCluster cluster_;
  sim::Link link_{cluster_};
  sim::Feed feed_;
  sim::Random random_;
  std::vector<Outcome> outcomes_;
  int64_t ticks_ = 0;
  bool pruning_ = false;
  RecordedEngine engine_;
};

template <typename T>
void print_texts(const T& value) {
  if constexpr (std::same_as<T, std::string>) {
    std::cout << value << '\n';
  } else if constexpr (std::same_as<T, PodUsages>) {
    print_texts(value.list());
  } else if constexpr (requires { T::kFieldNames; }) {
    print_texts(T::fields_of(value));
  } else if constexpr (requires { value.has_value(); }) {
    if (value) print_texts(*value);
  } else if constexpr (requires { *value; }) {
    print_texts(*value);
  } else if constexpr (requires { value.index(); }) {
    std::visit([](const auto& chosen) { print_texts(chosen); }, value);
  } else if constexpr (std::ranges::range<T>) {
    for (const auto& item : value) print_texts(item);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([](const auto&... parts) { (print_texts(parts), ...); }, value);
  } else {
    static_assert(std::is_scalar_v<T> || std::same_as<T, Duration> || std::same_as<T, WallTime>);
  }
}

Result<> print_rows(const Archive& archive) {
  for (size_t table = 0; table < kTableNames.size(); ++table) {
    Result<> scanned = archive.tables().scan({static_cast<Table>(table)}, [](const Row& row) {
      std::cout << row.key << row.value;
      return true;
    });
    if (!scanned) return scanned;
  }
  return {};
}

Result<> print_records(const Archive& archive) {
  const auto print_entry = [](const JournalEntry& entry) {
    print_texts(entry);
    return true;
  };
  return archive.read_journal(0, print_entry).and_then([&archive] {
    return archive.read_decisions({}, print_texts<Decision>);
  });
}

int run(const std::vector<std::string>& words) {
  if (words.size() == 5 && words[0] == "record") {
    report("opening");
    const auto number = [&words](size_t index) { return parse_integer(words[index]).value_or(0); };
    Recorder recorder({.path = words[1], .max_size_bytes = number(3)}, WallTime{number(2) * 1s}, number(4));
    report("ready");
    for (int64_t ticks = 0; std::cin >> ticks; report("ready")) recorder.run(ticks);
    return 0;
  }
  if (words.size() != 2) return 2;
  for (const std::filesystem::path& folder : Store::folders_in(words[1])) {
    const Result<> printed = Store::open_to_read(folder)
                                 .and_then([](std::unique_ptr<Store> store) { return Archive::open(std::move(store)); })
                                 .and_then(words[0] == "rows" ? print_rows : print_records);
    if (printed) continue;
    std::cerr << printed.error().message << '\n';
    return 1;
  }
  return 0;
}

}  // namespace
}  // namespace tidewater::history

int main(int argc, char** argv) { return tidewater::history::run({argv + 1, argv + argc}); }
