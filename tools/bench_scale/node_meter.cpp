#include "tools/bench_scale/node_meter.h"

#include <algorithm>

#include "common/version.h"

namespace tidewater::bench {
namespace {

constexpr double kNoise = 0.12;
constexpr double kUnreadyUtilization = 0.2;
constexpr double kThrottledFrom = 0.7;  // Of the limit.
constexpr int64_t kCfsPeriodNs = 100'000'000;
constexpr int64_t kNsPerMs = 1'000'000;
constexpr int64_t kMebibyte = int64_t{1} << 20;
constexpr int64_t kGibibyte = int64_t{1} << 30;
constexpr int64_t kSandboxBytes = kMebibyte / 2;
constexpr int64_t kSidecarBytes = 40 * kMebibyte;
constexpr uint64_t kSecondsPerSlowReading = 5;

int64_t share_of(int64_t whole, double share) { return static_cast<int64_t>(static_cast<double>(whole) * share); }

int64_t usual_bytes(const App& app) { return share_of(kMebibytesPerMillicore * app.millicores * kMebibyte, 0.6); }

// Holds the container to its limit, and gives the share of that which it used.
double throttle(wire::CgroupReading& cgroup, double wanted_of_limit, int64_t elapsed_ns) {
  const int64_t periods = elapsed_ns / kCfsPeriodNs;
  const double throttled = std::clamp((wanted_of_limit - kThrottledFrom) / (1 - kThrottledFrom), 0., 1.);
  *cgroup.cpu_periods += periods;
  *cgroup.cpu_throttled_periods += share_of(periods, throttled);
  *cgroup.cpu_throttled_ns += share_of(elapsed_ns, throttled / 4);
  return std::min(wanted_of_limit, 1.);
}

void add_pressure(wire::PressureReading& pressure, int64_t now_ns, Dice& dice) {
  const int64_t elapsed_ns = now_ns - std::exchange(pressure.monotonic_ns, now_ns);
  *pressure.cpu_ns += share_of(elapsed_ns, dice.between(0, 0.008));
  *pressure.io_ns += share_of(elapsed_ns, dice.between(0, 0.002));
}

}  // namespace

NodeMeter::NodeMeter(const Machine& machine, WallTime now)
    : dice_(Dice(machine.index).next()),
      sample_{.node = machine.name,
              .boot_id = dice_.uuid(),
              .monotonic_ns = share_of(30 * 24h / 1ns, dice_.between(0.5, 1)),
              .unix_ms = now.time_since_epoch().count(),
              .agent_version = std::string(version()),
              .cpu = {.online_cores = machine.group->cores, .busy_ns = 0},
              .filesystem = {100 * kGibibyte, 30 * kGibibyte, 70 * kGibibyte, 52'000'000, 400'000},
              .refused_clients = 0},
      last_instance_(sample_.monotonic_ns) {
  sample_.pressure = {sample_.monotonic_ns, 0, 0, 0};
  for (uint32_t core = 0; core < machine.group->cores; ++core) sample_.cpu.cores.push_back({core, 0, 0});
}

void NodeMeter::follow(const LivePod& pod) {
  std::string uid = pod.uid();
  const auto place = std::ranges::lower_bound(sample_.pods, uid, {}, &wire::PodSample::uid);
  const auto tenant = tenants_.begin() + (place - sample_.pods.begin());
  if (pod.stage == Stage::Gone) {
    sample_.pods.erase(place);
    tenants_.erase(tenant);
    return;
  }
  if (place != sample_.pods.end() && place->uid == uid) {
    tenant->stage = pod.stage;
    return;
  }
  const App& app = *pod.app;
  wire::PodSample added{.uid = std::move(uid),
                        .cgroup = new_cgroup(kSandboxBytes + usual_bytes(app) + (app.has_sidecar ? kSidecarBytes : 0)),
                        .containers = {{pod.container_id(Part::Sandbox), new_cgroup(kSandboxBytes)},
                                       {pod.container_id(Part::Main), new_cgroup(usual_bytes(app))}},
                        .pressure = {sample_.monotonic_ns, 0, 0, 0}};
  if (app.has_sidecar) added.containers.push_back({pod.container_id(Part::Sidecar), new_cgroup(kSidecarBytes)});
  std::ranges::sort(added.containers, {}, &wire::ContainerSample::id);
  const auto position_of = [&](Part part) {
    const auto found = std::ranges::find(added.containers, pod.container_id(part), &wire::ContainerSample::id);
    return static_cast<uint8_t>(found - added.containers.begin());
  };
  tenants_.insert(tenant, {&app, pod.stage, position_of(Part::Main), position_of(Part::Sidecar)});
  sample_.pods.insert(place, std::move(added));
}

const wire::Sample& NodeMeter::sample_at(WallTime end, const std::vector<double>& utilization) {
  const int64_t end_ms = end.time_since_epoch().count();
  const int64_t elapsed_ns = kNsPerMs * std::max<int64_t>(1, end_ms - std::exchange(sample_.unix_ms, end_ms));
  sample_.monotonic_ns += elapsed_ns;
  int64_t pods_ns = 0;
  sample_.working_set_bytes = 2 * kGibibyte;
  for (size_t i = 0; i < tenants_.size(); ++i) {
    const Tenant& tenant = tenants_[i];
    wire::PodSample& pod = sample_.pods[i];
    const bool serves = tenant.stage == Stage::Ready;
    pods_ns += run_pod(tenant, pod, serves ? utilization[tenant.app->index] : kUnreadyUtilization, elapsed_ns);
    if ((pod.cgroup.instance + end_ms / 1000) % kSecondsPerSlowReading == 0) read_slow_figures(tenant, pod);
    *sample_.working_set_bytes += *pod.cgroup.working_set_bytes;
  }
  run_node(pods_ns, elapsed_ns);
  return sample_;
}

int64_t NodeMeter::run_pod(const Tenant& tenant, wire::PodSample& pod, double utilization, int64_t elapsed_ns) {
  const App& app = *tenant.app;
  const auto noisy = [&] { return utilization * (1 + kNoise * dice_.normal()); };
  wire::CgroupReading& main = pod.containers[tenant.main].cgroup;
  double of_request = noisy();
  if (app.has_limit) of_request = kLimitOverRequest * throttle(main, of_request / kLimitOverRequest, elapsed_ns);
  int64_t used_ns = share_of(elapsed_ns / 1000 * app.millicores, of_request);
  *main.cpu_usage_ns += used_ns;
  if (app.has_sidecar) {
    const int64_t sidecar_ns = share_of(elapsed_ns / 1000 * kSidecarMillicores, noisy());
    *pod.containers[tenant.sidecar].cgroup.cpu_usage_ns += sidecar_ns;
    used_ns += sidecar_ns;
  }
  *pod.cgroup.cpu_usage_ns += used_ns;
  // Files are read one after another, so a pod's rate differs a little from the sum of its containers'.
  const auto read_at = [this] { return sample_.monotonic_ns + static_cast<int64_t>(dice_.below(kNsPerMs)); };
  pod.cgroup.monotonic_ns = read_at();
  for (wire::ContainerSample& container : pod.containers) container.cgroup.monotonic_ns = read_at();
  return used_ns;
}

void NodeMeter::read_slow_figures(const Tenant& tenant, wire::PodSample& pod) {
  const auto reread = [&](uint8_t position, int64_t usual) {
    wire::Figure& bytes = pod.containers[position].cgroup.working_set_bytes;
    const int64_t now = share_of(usual, 1 + 0.01 * dice_.normal()) / 4096 * 4096;
    *pod.cgroup.working_set_bytes += now - *std::exchange(bytes, now);
  };
  reread(tenant.main, usual_bytes(*tenant.app));
  if (tenant.app->has_sidecar) reread(tenant.sidecar, kSidecarBytes);
  add_pressure(pod.pressure, sample_.monotonic_ns, dice_);
}

void NodeMeter::run_node(int64_t pods_ns, int64_t elapsed_ns) {
  const int64_t cores = *sample_.cpu.online_cores;
  const int64_t busy_ns = std::min(pods_ns + share_of(elapsed_ns, dice_.between(0.1, 0.2)), cores * elapsed_ns);
  *sample_.cpu.busy_ns += busy_ns;
  for (wire::CoreReading& core : sample_.cpu.cores) {
    *core.busy_ns += busy_ns / cores;
    *core.total_ns += elapsed_ns;
  }
  add_pressure(sample_.pressure, sample_.monotonic_ns, dice_);
  const auto logged_bytes = static_cast<int64_t>(dice_.below(100'000));
  *sample_.filesystem.used_bytes += logged_bytes;
  *sample_.filesystem.available_bytes -= logged_bytes;
}

// Starting a container takes CPU, so no counter is at zero.
wire::CgroupReading NodeMeter::new_cgroup(int64_t working_set_bytes) {
  return {++last_instance_, sample_.monotonic_ns, 30 * kNsPerMs, 0, 0, 0, working_set_bytes, 0};
}

}  // namespace tidewater::bench
