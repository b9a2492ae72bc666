#include "tools/bench_history/benchmark.h"

#include "common/text.h"
#include "coordinator/history/past.h"
#include "coordinator/history/recorded_engine.h"
#include "tools/bench_history/noisy_cluster.h"
#include "tools/bench_history/timing.h"

namespace tidewater::bench {
namespace {

constexpr double kMostBytesPerContainerSecond = 3;
constexpr double kMostSecondsForWhy = 1;
constexpr double kLeastReplaySpeed = 500;
constexpr int64_t kTicksPerFlush = 4;  // Simulated time would outrun the writer's queue.
constexpr size_t kMomentsAsked = 6;

struct Totals {
  double seconds = 0;
  double pod_seconds = 0;
  double container_seconds = 0;
  int64_t pods_deleted = 0;
  int64_t scale_writes = 0;
  int64_t status_writes = 0;
  size_t decisions = 0;

  void count(const TickInput& input) {
    ++seconds;
    for (const NodeUsage& node : input.usage) {
      pod_seconds += static_cast<double>(node.pods.size());
      container_seconds += static_cast<double>(node.pods.containers.size());
    }
    pods_deleted += std::ranges::count(input.cluster.removed, Kind::Pod, &ObjectRef::kind);
  }
  void count(const TickOutput& output) {
    decisions += output.decisions.size();
    for (const Action& action : output.actions) {
      scale_writes += std::holds_alternative<ScaleWorkload>(action.operation) ? 1 : 0;
      status_writes += std::holds_alternative<ReportStatus>(action.operation) ? 1 : 0;
    }
  }
};

Result<std::vector<history::Archive>> open_history(const std::filesystem::path& folder) {
  return history::Store::open_to_read(folder).and_then(history::Archive::open).map([](history::Archive archive) {
    return std::vector{std::move(archive)};
  });
}

// Each is the last tick before a checkpoint, or of all, so that most has to be replayed.
Result<std::vector<WallTime>> worst_moments(const history::Archive& archive, WallTime end) {
  return archive.checkpoints().map([end](const std::vector<history::Mark>& marks) {
    std::vector<WallTime> moments;
    for (size_t part = 1; part <= kMomentsAsked; ++part) {
      const size_t next = std::max<size_t>(1, marks.size() * part / kMomentsAsked);
      moments.push_back(next < marks.size() ? marks[next].wall - kTickPeriod : end);
    }
    return moments;
  });
}

class HistoryBenchmark {
 public:
  HistoryBenchmark(const HistoryTrial& trial, std::ostream& out) : trial_(trial), out_(out) {}

  Result<bool> run() {
    return cost_of([this] { return record(); })
        .and_then([this](const Cost& recording) {
          describe(recording);
          return open_history(trial_.folder);
        })
        .and_then([this](const std::vector<history::Archive>& archives) {
          return weigh(archives.front()).and_then([&] { return time_ticks(archives); }).and_then([&] {
            return worst_moments(archives.front(), end_);
          });
        })
        .and_then([this](const std::vector<WallTime>& moments) { return time_why(moments); })
        .and_then([this] { return time_replay(); })
        .map([this] { return all_met_; });
  }

 private:
  Result<> record() {
    NoisyCluster cluster;
    history::RecordedEngine engine({.path = trial_.folder}, "benchmark");
    const int64_t ticks = std::llround(trial_.hours * 3600);
    for (int64_t tick = 1; tick <= ticks; ++tick) {
      TickInput input = cluster.next_input();
      totals_.count(input);
      end_ = input.wall;
      const TickOutput output = engine.step(std::move(input));
      totals_.count(output);
      if (Result<> done = cluster.carry_out(output.actions); !done) return done;
      if (tick % kTicksPerFlush == 0 || tick == ticks) engine.flush();
      if (const std::string problem = engine.problem(); !problem.empty())
        return fail(ErrorKind::Unavailable, "the recording stopped: {}", problem);
    }
    engine.inspect([this](const Engine& last) {
      const ObjectKey& app = last.cluster().scalers().begin()->first.key;
      subjects_ = {{"deployment/" + app.name, "-n", app.ns},
                   {"node/" + last.cluster().nodes().begin()->first},
                   {"pool/" + last.memory().pools.begin()->first}};
    });
    return {};
  }

  void describe(const Cost& recording) {
    out_ << fmt::format(
        "{} hours, with a mean of {:.0f} pods and {:.0f} containers: {} decisions, {} changes of replicas,\n"
        "{} status writes and {} deleted pods. Making and recording them took {:.0f} s, and {:.0f} s of CPU.\n\n"
        "| Figure | Target | Measured | |\n|---|---|---|---|\n",
        trial_.hours, totals_.pod_seconds / totals_.seconds, totals_.container_seconds / totals_.seconds,
        totals_.decisions, totals_.scale_writes, totals_.status_writes, totals_.pods_deleted, recording.wall_seconds,
        recording.cpu_seconds);
  }

  void print(std::string_view figure, std::string_view measured) {
    out_ << fmt::format("| {} | | {} | |\n", figure, measured) << std::flush;
  }

  void judge(std::string_view figure, std::string_view target, std::string_view measured, bool met) {
    out_ << fmt::format("| {} | {} | {} | {} |\n", figure, target, measured, met ? "met" : "missed") << std::flush;
    all_met_ = all_met_ && met;
  }

  Result<> weigh(const history::Archive& archive) {
    int64_t bytes = 0;
    for (const auto& file : std::filesystem::recursive_directory_iterator(trial_.folder))
      bytes += file.is_regular_file() ? static_cast<int64_t>(file.file_size()) : 0;
    const auto rate = [this](int64_t size) { return static_cast<double>(size) / totals_.container_seconds; };
    judge("Bytes on disk for each container and second", fmt::format("at most {}", kMostBytesPerContainerSecond),
          fmt::format("{:.2f}, or {} MiB in all", rate(bytes), bytes >> 20),
          rate(bytes) <= kMostBytesPerContainerSecond);
    return archive.tables().bytes().map([&](const std::map<std::string, int64_t>& tables) {
      std::vector<std::string> parts;
      for (const auto& [name, size] : tables) {
        if (rate(size) < 0.005) continue;
        parts.push_back(fmt::format("{} {:.2f}", name, rate(size)));
        bytes -= size;
      }
      print("By table", fmt::format("{}, the rest {:.2f}", join(parts, ", "), rate(bytes)));
    });
  }

  Result<> time_ticks(const std::vector<history::Archive>& archives) {
    double ticks = 0;
    const auto count = [&ticks](const history::PastTick&) {
      ++ticks;
      return true;
    };
    return cost_of([&] { return history::walk(archives, {end_ - 1h + 500ms}, count); }).map([&](const Cost& cost) {
      print("Reading and running one tick", fmt::format("{:.2f} ms of CPU", 1000 * cost.cpu_seconds / ticks));
    });
  }

  Result<Cost> cost_of_cli(std::vector<std::string> words) const {
    words.insert(words.begin(), trial_.cli);
    words.insert(words.end(), {"--history", trial_.folder});
    return cost_of([&words] { return run_program(words); });
  }

  Result<> time_why(const std::vector<WallTime>& moments) {
    Cost slowest;
    for (size_t index = 0; index < moments.size(); ++index) {
      std::vector<std::string> words = subjects_[index % subjects_.size()];
      words.insert(words.begin(), {"why", "--at", format_rfc3339(moments[index])});
      const Result<Cost> cost = cost_of_cli(std::move(words));
      if (!cost) return fail(cost.error());
      if (cost->wall_seconds > slowest.wall_seconds) slowest = *cost;
    }
    judge(fmt::format("`why --at`, the slowest of {}", moments.size()), fmt::format("at most {} s", kMostSecondsForWhy),
          fmt::format("{:.2f} s, and {:.2f} s of CPU", slowest.wall_seconds, slowest.cpu_seconds),
          slowest.wall_seconds <= kMostSecondsForWhy);
    return {};
  }

  Result<> time_replay() {
    return cost_of_cli({"replay", "--verify"}).map([this](const Cost& cost) {
      const double speed = totals_.seconds / cost.wall_seconds;
      judge("`replay --verify`", fmt::format("at least {}x real time", kLeastReplaySpeed),
            fmt::format("{:.0f}x: {:.1f} s, and {:.1f} s of CPU", speed, cost.wall_seconds, cost.cpu_seconds),
            speed >= kLeastReplaySpeed);
    });
  }

  const HistoryTrial& trial_;
  std::ostream& out_;
  Totals totals_;
  WallTime end_{};
  std::vector<std::vector<std::string>> subjects_;  // As the words that name each to the CLI.
  bool all_met_ = true;
};

}  // namespace

Result<bool> measure_history(const HistoryTrial& trial, std::ostream& out) {
  return HistoryBenchmark(trial, out).run();
}

}  // namespace tidewater::bench
