#include "tools/bench_cap/cap_trial.h"

#include <sys/stat.h>

#include <atomic>

#include "coordinator/history/recorded_engine.h"
#include "coordinator/history/replay.h"
#include "tools/simulator/simulation.h"

namespace tidewater::bench {
namespace {

constexpr int64_t kTicksPerFlush = 50;  // Simulated time would outrun the writer's queue.

struct DiskUse {
  int64_t bytes = 0;
  int64_t files = 0;
};

DiskUse disk_use(const std::filesystem::path& folder) {
  DiskUse use;
  std::error_code error;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder, error)) {
    struct stat status{};
    if (::stat(entry.path().c_str(), &status) != 0) continue;  // It has just gone.
    use = {use.bytes + std::max<int64_t>(status.st_size, status.st_blocks * 512), use.files + 1};
  }
  return use;
}

// A cluster that is only observed, so that its objects stand still. Its load crosses the target every few seconds.
class NoisyTicks {
 public:
  explicit NoisyTicks(const CapTrial& trial) {
    sim::SimCluster& cluster = simulation_.cluster();
    const NodeTemplate node{.allocatable = {{"cpu", 1'000'000}, {"pods", 110}}};
    cluster.add_group("group", node, trial.workloads * trial.pods_of_each / 100 + 1);
    for (int64_t index = 0; index < trial.workloads; ++index) {
      const ObjectKey key{"shop", fmt::format("app-{}", index)};
      cluster.add_app(key, {"app", {{"cpu", 1000}}}, trial.pods_of_each);
      cluster.add_scaler(key, {.metrics = {{.target = 50}}, .mode = Mode::Observe});
    }
    usage_ = cluster.usage();
    wall_ = cluster.now();
  }

  WallTime now() const { return wall_; }

  TickInput next(bool first) {
    TickInput input{.wall = wall_ += kTickPeriod, .term = 1, .usage = usage_};
    if (first) input.cluster = simulation_.cluster().api().list();
    input.cluster.current_kinds = {
        Kind::Pod, Kind::Node, Kind::Deployment, Kind::WorkloadScaler, Kind::Freeze, Kind::HorizontalPodAutoscaler};
    if (random_.chance(0.05)) level_millicores_ = random_.between(100, 900);
    for (NodeUsage& node : input.usage) {
      for (size_t pod = 0; pod < node.pods.size(); ++pod) {  // Each has one container.
        node.pods.pod_millicores[pod] = node.pods.containers[pod].millicores =
            MaybeAmount(level_millicores_ + random_.between(-100, 100));
      }
    }
    return input;
  }

 private:
  sim::Simulation simulation_{{}};
  sim::Random random_{1};
  std::vector<NodeUsage> usage_;
  WallTime wall_;
  int64_t level_millicores_ = 500;
};

Result<> record_until(WallTime end, const history::Options& limits, NoisyTicks& ticks) {
  history::RecordedEngine engine(limits, "bench");
  for (int64_t count = 0; ticks.now() < end; ++count) {
    engine.step(ticks.next(count == 0));
    if (count % kTicksPerFlush != 0 && ticks.now() < end) continue;
    engine.flush();
    if (!engine.problem().empty()) return fail(ErrorKind::Unavailable, "it is not recording: {}", engine.problem());
  }
  return {};
}

Result<> measure_reach(const history::Archive& archive, WallTime now, CapFigures& figures) {
  const auto marks = archive.checkpoints();
  if (!marks) return fail(marks.error());
  figures.journal = now - marks->at(0).wall;
  for (const auto& [table, reach] :
       {std::pair(history::Table::Decisions, &figures.decisions), {history::Table::Series, &figures.series}}) {
    const auto first = archive.tables().first({table});
    if (!first) return fail(first.error());
    *reach = *first ? std::min(now - history::time_in((*first)->key), figures.elapsed) : 0s;
  }
  return {};
}

Result<> verify(const history::Archive& archive) {
  return history::replay(archive).and_then([](const history::Replay& replayed) -> Result<> {
    if (!replayed.difference && replayed.missing_ticks == 0) return {};
    return fail(ErrorKind::Corrupt, "what is left of the journal has a hole, or does not replay");
  });
}

}  // namespace

Result<CapFigures> run_cap_trial(const CapTrial& trial, const std::function<void(const CapFigures&)>& tell) {
  const std::filesystem::path& folder = trial.limits.path;
  std::atomic<int64_t> peak_bytes = 0;
  // The peak comes and goes within a pruning, so it is not to be seen between two ticks.
  const std::jthread meter([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms))
      peak_bytes = std::max<int64_t>(peak_bytes, disk_use(folder).bytes);
  });
  NoisyTicks ticks(trial);
  const WallTime start = ticks.now();
  CapFigures figures;
  while (figures.elapsed < trial.length) {
    figures.elapsed = std::min(trial.length, figures.elapsed + trial.between_restarts);
    const Result<> done = record_until(start + figures.elapsed, trial.limits, ticks)
                              .and_then([&folder] { return history::Store::open_to_read(folder); })
                              .and_then(history::Archive::open)
                              .and_then([&](const history::Archive& archive) {
                                const Result<> verified = figures.elapsed < trial.length ? Result<>{} : verify(archive);
                                return verified.and_then([&] { return measure_reach(archive, ticks.now(), figures); });
                              });
    if (!done) return fail(done.error());
    const DiskUse use = disk_use(folder);
    figures.bytes = use.bytes;
    figures.files = use.files;
    figures.peak_bytes = std::max<int64_t>(peak_bytes, use.bytes);
    if (tell) tell(figures);
  }
  return figures;
}

}  // namespace tidewater::bench
