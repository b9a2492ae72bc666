// The part of Engine that takes in measurements, and forgets those that are no longer fresh.
#include <algorithm>

#include "common/lookup.h"
#include "common/prefetch.h"
#include "coordinator/engine/engine.h"
#include "coordinator/policy/nodes/provisioning.h"

namespace tidewater {
namespace {

constexpr Duration kWorkingSetLifetime = 45s;
// metrics-server measures at most once a minute.
constexpr Duration kPodMetricsLifetime = 2min;

void carry_working_sets(const PodUsages& from, PodUsages& to) {
  const UsageLayout& layout = *to.layout;
  for (size_t pod = 0; pod < to.size(); ++pod) {
    const std::optional<size_t> old = from.layout->find_pod(layout.uids[pod]);
    for (size_t place = layout.first_container(pod); old && place < layout.container_ends[pod]; ++place) {
      if (const auto same = from.layout->find_container(*old, layout.container_ids[place]))
        to.set_working_set_kib(place, from.working_set_kib(*same));
    }
  }
}

// Both have equal layouts.
void copy_figures(const NodeUsage& from, bool keep_working_sets, NodeUsage& to) {
  to.interval = from.interval;
  to.cores = from.cores;
  to.cpu_millicores = from.cpu_millicores;
  to.filesystem_used_mib = from.filesystem_used_mib;
  to.filesystem_available_mib = from.filesystem_available_mib;
  to.pods.take_figures(from.pods, keep_working_sets);
}

}  // namespace

void Engine::take_samples(const TickInput& input) {
  const EngineTime now = memory_.now();
  auto next = memory_.usage.begin();  // Samples mostly come in the order of their nodes, which spares the search.
  for (const NodeUsage& usage : input.usage) {
    if (&usage != &input.usage.back())
      prefetch_items((&usage)[1].node, (&usage)[1].pods.containers, (&usage)[1].pods.pod_millicores);
    const bool follows = next != memory_.usage.end() && next->first == usage.node;
    const auto entry = follows ? next : memory_.usage.try_emplace(usage.node).first;
    next = std::next(entry);
    if (next != memory_.usage.end()) {
      prefetch_items(next->first, next->second.usage.node, next->second.usage.pods.containers,
                     next->second.usage.pods.pod_millicores);
    }
    HeardUsage& heard = entry->second;
    const bool carries = now - heard.memory_at < kWorkingSetLifetime && heard.usage.pods.has_working_sets() &&
                         !usage.pods.has_working_sets();
    heard.at = now;
    if (!carries) heard.memory_at = now;
    if (usage.pods.layout == heard.usage.pods.layout && usage.node == heard.usage.node) {  // As in most seconds.
      copy_figures(usage, carries, heard.usage);
      continue;
    }
    NodeUsage fresh = usage;
    if (!std::ranges::is_sorted(fresh.pods.layout->uids))
      fresh.pods.edit([](std::vector<PodUsage>& pods) { std::ranges::stable_sort(pods, {}, &PodUsage::uid); });
    if (carries) carry_working_sets(heard.usage.pods, fresh.pods);
    heard.usage = std::move(fresh);
    sample_layouts_.note(usage.node);
  }
  OrderedLookup nodes(cluster_.nodes());
  for (auto entry = memory_.usage.begin(); entry != memory_.usage.end();) {
    const bool stays = now - entry->second.at < kSampleLifetime && nodes.find(entry->first) != nullptr;
    if (!stays) sample_layouts_.note(entry->first);
    entry = stays ? std::next(entry) : memory_.usage.erase(entry);
  }
}

void Engine::take_metrics(const TickInput& input) {
  const EngineTime now = memory_.now();
  for (const MetricReading& reading : input.metrics) memory_.metrics[reading.query] = {now, reading};
  const Duration lifetime = 2 * memory_.settings.replicas.sync_period + 30s;
  for (auto& [query, heard] : memory_.metrics) {
    if (now - heard.at > lifetime) heard.reading = {query, "its adapter has not answered for too long"};
  }

  for (const PodMetrics& given : input.pod_metrics) memory_.pod_metrics[given.pod] = given;
  if (input.offline) return;
  std::erase_if(memory_.pod_metrics, [&input](const auto& entry) {
    return std::chrono::abs(input.wall - entry.second.time) > kPodMetricsLifetime;
  });
}

void Engine::take_pools(const TickInput& input) {
  for (const PoolReading& reading : input.pools) {
    PoolMemory* pool = lookup(memory_.pools, reading.pool);
    if (!pool) continue;
    census_.forget_members(reading.pool);
    if (reading.group) take_group(*reading.group, memory_.wall, *pool);
    pool->error = reading.error;
    pool->read_at = memory_.now();
    pool->awaited = false;
  }
}

}  // namespace tidewater
