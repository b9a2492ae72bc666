#include <nlohmann/json.hpp>

#include "common/lookup.h"
#include "common/text.h"
#include "coordinator/api/usage_views.h"
#include "coordinator/engine/container_use.h"
#include "coordinator/model/explain.h"
#include "coordinator/policy/replicas/arithmetic.h"
#include "coordinator/policy/volumes/decide_size.h"

namespace tidewater::api {
namespace {

using Figure = std::optional<int64_t>;

Json or_null(const Figure& figure, int64_t factor = 1) { return figure ? Json(scaled(*figure, factor, 1)) : Json(); }

Json as_percent(const Figure& permille) { return permille ? Json(static_cast<double>(*permille) / 10) : Json(); }

Figure amount_if_set(const Resources& resources, const std::string& name) {
  const int64_t* amount = lookup(resources, name);
  return amount != nullptr ? Figure(*amount) : std::nullopt;
}

Json pressure_view(const Pressure& pressure) {
  return {{"cpu", or_null(pressure.cpu_percent)},
          {"memory", or_null(pressure.memory_percent)},
          {"io", or_null(pressure.io_percent)}};
}

Json filesystem_view(const std::optional<VolumeFacts>& facts) {
  if (!facts) return nullptr;
  const FilesystemUsage& usage = facts->filesystem;
  const auto if_counted = [&usage](int64_t figure) { return usage.inodes > 0 ? Json(figure) : Json(); };
  return {{"capacity_bytes", 1024 * usage.capacity_kib},
          {"used_bytes", 1024 * usage.used_kib},
          {"available_bytes", 1024 * usage.available_kib},
          {"used_percent", usage.used_percent()},
          {"inodes", if_counted(usage.inodes)},
          {"inodes_used", if_counted(usage.inodes_used)},
          {"inodes_used_percent", if_counted(usage.inodes_used_percent())},
          {"bytes_per_hour", or_null(facts->bytes_per_hour)},
          {"seconds_until_full", facts->until_full ? Json(*facts->until_full / 1s) : Json()}};
}

// A sum that is unknown if any part of it is.
void add_to(Figure& total, const Figure& part) {
  total = total && part ? Figure(saturating_add(*total, *part)) : std::nullopt;
}

Json use_view(const ContainerUse& use, const Resources& requests, const Figure& cpu_limit, const Figure& memory_limit) {
  return {{"cpu_millicores", or_null(use.cpu_millicores)},
          {"cpu_request_millicores", or_null(amount_if_set(requests, "cpu"))},
          {"cpu_limit_millicores", or_null(cpu_limit)},
          {"throttled_percent", as_percent(use.throttled_permille)},
          {"memory_bytes", or_null(use.working_set_kib, 1024)},
          {"memory_request_bytes", or_null(amount_if_set(requests, "memory"))},
          {"memory_limit_bytes", or_null(memory_limit)}};
}

Json pod_use_view(const Memory& memory, const Pod& pod) {
  ContainerUse total{0, std::nullopt, 0};
  Figure cpu_limit = 0;
  Figure memory_limit = 0;
  Json containers = Json::array();
  for (const Container& container : pod.shape->containers) {
    const ContainerUse use = use_of(memory, pod, container);
    const Figure own_cpu_limit = amount_if_set(container.limits, "cpu");
    const Figure own_memory_limit = amount_if_set(container.limits, "memory");
    add_to(total.cpu_millicores, use.cpu_millicores);
    add_to(total.working_set_kib, use.working_set_kib);
    add_to(cpu_limit, own_cpu_limit);
    add_to(memory_limit, own_memory_limit);
    total.throttled_permille = std::max(total.throttled_permille, use.throttled_permille);
    containers.push_back({{"name", container.name}});
    containers.back().update(use_view(use, container.requests, own_cpu_limit, own_memory_limit));
  }
  const PodGauges* gauges = gauges_of(memory, pod);
  if (!total.cpu_millicores) total.cpu_millicores = cpu_of(memory, pod);
  if (!total.working_set_kib && gauges != nullptr) total.working_set_kib = gauges->working_set_kib;
  const HeardGauges* node = lookup(memory.gauges, pod.node);
  Figure oom_kills = node != nullptr && node->gauges.counts_oom_kills ? Figure(0) : std::nullopt;
  if (gauges != nullptr && gauges->oom_kills > 0) oom_kills = gauges->oom_kills;
  // Under cgroup v1 a container's kills go with its cgroup.
  if (!pod.oom_killed.empty()) oom_kills = std::max<Figure>(oom_kills, std::ssize(pod.oom_killed));

  Json view{{"namespace", pod.key.ns}, {"name", pod.key.name}, {"node", pod.node}};
  view.update(use_view(total, pod.shape->requests, cpu_limit, memory_limit));
  view["pressure_percent"] = pressure_view(gauges != nullptr ? gauges->pressure : Pressure{});
  view["oom_kills"] = or_null(oom_kills);
  view["containers"] = std::move(containers);
  return view;
}

int64_t throttled_pods_in(const NodeUsage& usage) {
  const UsageLayout& layout = *usage.pods.layout;
  int64_t throttled = 0;
  for (size_t pod = 0; pod < usage.pods.size(); ++pod) {
    const auto own =
        std::span(usage.pods.containers).subspan(layout.first_container(pod), layout.containers_of(pod).size());
    if (std::ranges::any_of(own, [](const ContainerCpu& each) { return each.throttled_permille.get() > 0; }))
      ++throttled;
  }
  return throttled;
}

Json node_use_view(const Engine& engine, const Node& node) {
  static const HeardGauges kNothing;
  const Memory& memory = engine.memory();
  const HeardUsage* heard = lookup(memory.usage, node.name);
  const HeardGauges* known = heard != nullptr ? lookup(memory.gauges, node.name) : nullptr;
  const HeardGauges& slow = known != nullptr ? *known : kNothing;
  const auto filesystem = [&memory](const std::optional<FilesystemUsage>& usage, const Filling& filling) {
    return usage ? filesystem_view(facts_of(*usage, trends_of(filling, memory.settings.volumes.resize_time))) : Json();
  };
  const Resources& requested = engine.cluster().load_on(node.name).requested;
  return {{"name", node.name},
          {"reporting", heard != nullptr},
          {"cpu_millicores", heard != nullptr ? or_null(heard->usage.cpu_millicores) : Json()},
          {"cpu_requested_millicores", amount_of(requested, "cpu")},
          {"cpu_allocatable_millicores", amount_of(node.allocatable, "cpu")},
          {"throttled_pods", heard != nullptr ? Json(throttled_pods_in(heard->usage)) : Json()},
          {"memory_bytes", or_null(slow.gauges.working_set_kib, 1024)},
          {"memory_requested_bytes", amount_of(requested, "memory")},
          {"memory_allocatable_bytes", amount_of(node.allocatable, "memory")},
          {"pressure_percent", pressure_view(slow.gauges.pressure)},
          {"filesystem", filesystem(slow.gauges.filesystem, slow.filesystem)},
          {"kubelet_filesystem", filesystem(slow.gauges.kubelet_filesystem, slow.kubelet_filesystem)}};
}

}  // namespace

Json top_nodes_view(const Engine& engine) {
  Json nodes = Json::array();
  for (const auto& [name, node] : engine.cluster().nodes()) nodes.push_back(node_use_view(engine, node));
  return nodes;
}

Json top_pods_view(const Engine& engine, const std::string& ns, std::optional<ObjectKey>& cursor, size_t most) {
  std::vector<const Pod*> pods = engine.cluster().pods_after(*cursor, most);
  std::erase_if(pods, [&ns](const Pod* pod) { return !ns.empty() && pod->key.ns != ns; });
  cursor = pods.size() == most ? std::optional(pods.back()->key) : std::nullopt;
  Json view = Json::array();
  for (const Pod* pod : pods) {
    if (pod->phase == PodPhase::Running) view.push_back(pod_use_view(engine.memory(), *pod));
  }
  return view;
}

Json top_volumes_view(const Engine& engine, const std::string& ns) {
  Json volumes = Json::array();
  MountedClaims mounted(engine.cluster());
  for (const Claim* claim : engine.cluster().all<Claim>(Kind::PersistentVolumeClaim, ns)) {
    volumes.push_back(claim_view(engine, engine.verdict_on(*claim)));
    volumes.back()["pods"] = mounted.pods_of(claim->key);
  }
  return volumes;
}

Json claim_view(const Engine& engine, const Verdict& verdict) {
  const Settings& settings = engine.memory().settings;
  const Claim& claim = *engine.cluster().find<Claim>(Kind::PersistentVolumeClaim, verdict.subject.key);
  const bool grows = claim.growth && claim.growth->invalid.empty() && verdict.reason.code != Code::NotOptedIn;
  const auto* type = engine.cluster().find<StorageClass>(Kind::StorageClass, {"", claim.storage_class});
  return {{"namespace", claim.key.ns},
          {"name", claim.key.name},
          {"storage_class", claim.storage_class},
          {"mode", grows ? Json(to_lower(name_of(settings.limit(settings.volumes.mode)))) : Json()},
          {"current", verdict.from},
          {"desired", verdict.to},
          {"limit_bytes", grows ? Json(claim.growth->limit_bytes) : Json()},
          {"cooldown_seconds", grows ? Json(cooldown_of(settings, claim, type) / 1s) : Json()},
          {"last_resize", claim.resize.last ? Json(format_rfc3339(*claim.resize.last)) : Json()},
          {"filesystem", filesystem_view(verdict.reason.volume)},
          {"code", name_of(verdict.reason.code)},
          {"reason", explain(verdict.reason)},
          {"warnings", warnings_view(verdict.reason)}};
}

}  // namespace tidewater::api
