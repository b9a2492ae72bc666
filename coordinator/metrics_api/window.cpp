#include "coordinator/metrics_api/window.h"

#include <algorithm>
#include <cmath>

#include "common/lookup.h"

namespace tidewater::metrics_api {
namespace {

// Half a second short of 15 s and 10 s, since intervals jitter. A shorter mean is too noisy for the stock HPA, whose
// scale-down window keeps the highest recommendation.
constexpr Duration kFullWindow = 14500ms;
constexpr Duration kShortestWindow = 9500ms;
// A sample that comes later than this has no rates anyway.
constexpr Duration kStaleAfter = 6s;
// Enough to dial thousands of agents, and then to get a window and a working set from each.
constexpr Duration kWarmUpPatience = 30s;
constexpr double kNanocoresPerMillicore = 1e6;

uint64_t sandbox_key(const std::string& cgroup_uid) { return std::hash<std::string>{}(cgroup_uid); }

std::optional<int64_t> sandbox_working_set_kib(const NodeGauges& gauges, const std::string& uid) {
  const auto pod = std::ranges::find(gauges.pods, uid, &PodGauges::uid);
  return pod == gauges.pods.end() ? std::nullopt : pod->working_set_kib;
}

}  // namespace

void Window::Series::add_rate(size_t slot, std::optional<int64_t> cpu_millicores) {
  millicores[slot] = static_cast<uint32_t>(cpu_millicores.value_or(0));
  rates = cpu_millicores ? static_cast<uint8_t>(std::min<size_t>(rates + 1, kSlots)) : 0;
}

void Window::Series::set_working_set(std::optional<int64_t> kib) {
  has_working_set = kib.has_value();
  working_set_kib = kib.value_or(0);
}

void Window::NodeSeries::line_up(const NodeUsage& usage) {
  if (std::exchange(layout, usage.pods.layout) == usage.pods.layout) return;  // As in most seconds.
  std::vector<uint64_t> wanted;
  wanted.reserve(keys.size());
  const UsageLayout& fresh = *usage.pods.layout;
  for (size_t pod = 0; pod < usage.pods.size(); ++pod) {
    if (fresh.containers_of(pod).empty()) wanted.push_back(sandbox_key(fresh.uids[pod]));
    std::ranges::copy(fresh.containers_of(pod), std::back_inserter(wanted));
  }
  std::vector<Series> kept;
  kept.reserve(wanted.size());
  for (const uint64_t key : wanted) {
    const Series* known = find(key);
    kept.push_back(known != nullptr ? *known : Series{});
  }
  keys = std::move(wanted);
  series = std::move(kept);
}

void Window::NodeSeries::add(const NodeUsage& usage, const NodeGauges* gauges) {
  line_up(usage);
  newest = (newest + 1) % kSlots;
  intervals[newest] = usage.interval;
  rates = usage.interval > 0s ? std::min(rates + 1, kSlots) : 0;
  has_gauges = has_gauges || gauges != nullptr;
  machine.add_rate(newest, usage.cpu_millicores);
  if (gauges != nullptr) machine.set_working_set(gauges->working_set_kib);
  auto next = series.begin();
  const PodUsages& pods = usage.pods;
  for (size_t pod = 0; pod < pods.size(); ++pod) {
    if (layout->containers_of(pod).empty()) {
      next->add_rate(newest, pods.pod_millicores[pod].get());
      if (gauges != nullptr) next->set_working_set(sandbox_working_set_kib(*gauges, layout->uids[pod]));
      ++next;
    }
    for (size_t place = layout->first_container(pod); place < layout->container_ends[pod]; ++place) {
      next->add_rate(newest, pods.containers[place].millicores.get());
      if (gauges != nullptr) next->set_working_set(pods.working_set_kib(place));
      ++next;
    }
  }
}

const Window::Series* Window::NodeSeries::find(uint64_t key) const {
  const auto found = std::ranges::find(keys, key);
  return found == keys.end() ? nullptr : &series[found - keys.begin()];
}

Window::Span Window::NodeSeries::span(size_t most_samples) const {
  Span result;
  while (result.samples < most_samples && result.length < kFullWindow) {
    result.length += intervals[slot_before_newest(result.samples++)];
  }
  return result;
}

// All parts share the window of the youngest, since a pod has only one to state.
std::optional<Measurement> Window::NodeSeries::measure(
    const std::vector<std::pair<std::string, const Series*>>& parts) const {
  size_t known = rates;
  for (const auto& [name, part] : parts) {
    if (part == nullptr || !part->has_working_set) return std::nullopt;
    known = std::min<size_t>(known, part->rates);
  }
  const Span covered = span(known);
  if (covered.length < kShortestWindow) return std::nullopt;
  Measurement measurement{heard_wall, covered.length};
  for (const auto& [name, part] : parts) {
    Duration millicore_time{};
    for (size_t steps = 0; steps < covered.samples; ++steps) {
      const size_t slot = slot_before_newest(steps);
      millicore_time += intervals[slot] * part->millicores[slot];
    }
    const int64_t nanocores = std::llround(kNanocoresPerMillicore * millicore_time / covered.length);
    measurement.uses.push_back({name, nanocores, part->working_set_kib});
  }
  return measurement;
}

void Window::take(const TickInput& input, size_t agents, Duration now) {
  std::map<std::string_view, const NodeGauges*> gauges;
  for (const NodeGauges& node : input.slow_usage.nodes) gauges.emplace(node.node, &node);

  const std::scoped_lock lock(mutex_);
  std::erase_if(nodes_, [now](const auto& entry) { return now - entry.second.heard_at >= kStaleAfter; });
  for (const NodeUsage& usage : input.usage) {
    NodeSeries& node = nodes_[usage.node];
    const auto* found = lookup(gauges, usage.node);
    node.add(usage, found != nullptr ? *found : nullptr);
    node.heard_at = now;
    node.heard_wall = input.wall;
  }

  if (!ticked_at_ || now - *ticked_at_ >= kStaleAfter) {
    warm_ = false;
    warming_since_.reset();
  }
  ticked_at_ = now;
  const std::vector<Kind>& kinds = input.cluster.current_kinds;
  sees_cluster_ = std::ranges::count(kinds, Kind::Pod) > 0 && std::ranges::count(kinds, Kind::Node) > 0;
  if (!sees_cluster_) return;
  if (!warming_since_) warming_since_ = now;
  const size_t measured = std::ranges::count_if(nodes_, [](const auto& entry) {
    return entry.second.has_gauges && entry.second.span(entry.second.rates).length >= kShortestWindow;
  });
  hears_nobody_ = measured == 0 && agents > 0;
  warm_ = warm_ || measured >= agents || now - *warming_since_ >= kWarmUpPatience;
}

void Window::clear() {
  const std::scoped_lock lock(mutex_);
  nodes_.clear();
  ticked_at_.reset();
  warm_ = false;
}

bool Window::is_warm() const {
  const std::scoped_lock lock(mutex_);
  return warm_;
}

std::string_view Window::obstacle(Duration now) const {
  const std::scoped_lock lock(mutex_);
  if (!warm_) return "this replica is still taking its first samples";
  if (now - *ticked_at_ >= kStaleAfter) return "this replica has stopped taking samples";
  if (!sees_cluster_) return "this replica's view of the pods and nodes is out of date";
  if (hears_nobody_) return "this replica has a full window of samples from no agent";
  return {};
}

std::vector<std::string> Window::nodes() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> names;
  names.reserve(nodes_.size());
  for (const auto& [name, node] : nodes_) names.push_back(name);
  return names;
}

const Window::NodeSeries* Window::fresh_node(const std::string& name, Duration now) const {
  const NodeSeries* node = lookup(nodes_, name);
  return node != nullptr && now - node->heard_at < kStaleAfter ? node : nullptr;
}

std::optional<Measurement> Window::of_node(const std::string& name, Duration now) const {
  const std::scoped_lock lock(mutex_);
  const NodeSeries* node = fresh_node(name, now);
  return node != nullptr ? node->measure({{"", &node->machine}}) : std::nullopt;
}

// Only the node that the pod is bound to is asked, so an agent cannot speak for other nodes' pods.
std::optional<Measurement> Window::of_pod(const Pod& pod, Duration now) const {
  const std::scoped_lock lock(mutex_);
  const NodeSeries* node = fresh_node(pod.node, now);
  if (node == nullptr || pod.finished() || pod.container_ids.empty()) return std::nullopt;
  if (const Series* sandbox = node->find(sandbox_key(pod.cgroup_uid()))) {
    const bool alone = pod.container_ids.size() == 1;
    return node->measure({{alone ? pod.container_ids.begin()->first : std::string(kWholePod), sandbox}});
  }
  std::vector<std::pair<std::string, const Series*>> parts;
  parts.reserve(pod.container_ids.size());
  for (const auto& [name, id] : pod.container_ids) parts.emplace_back(name, node->find(id));
  return node->measure(parts);
}

}  // namespace tidewater::metrics_api
