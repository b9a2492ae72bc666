#include "coordinator/model/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "common/quantity.h"
#include "common/text.h"

namespace tidewater {
namespace {

struct Wording {
  Code code;
  std::string_view text;  // May use {detail}, {aside} (the detail in brackets, if there is one), {count}, {pods},
                          // {nodes}, {bytes} and {span}.
  bool problem = false;
};

// A code that is absent here is explained by its facts alone.
constexpr auto kWordings = std::to_array<Wording>({
    {Code::Started, "started"},
    {Code::BecameLeader, "became the leader"},
    {Code::LostLeadership, "is no longer the leader"},
    {Code::SettingsChanged, "configuration in force, in {detail} mode"},
    {Code::SettingsRejected, "the new configuration is refused, and the old one stays in force: {detail}", true},
    {Code::Gap, "observed nothing for {span}"},
    {Code::NotRecorded, "recorded nothing for {span}, though it went on leading"},
    {Code::ChangedByOther, "somebody else changed the count{aside}"},
    {Code::ScalerAdded, "it was created, for {detail}"},
    {Code::ScalerRemoved, "it was deleted, and {detail} keeps its count"},
    {Code::SpecChanged, "its spec was changed"},
    {Code::PinSet, "pinned at {count} {detail}"},
    {Code::PinLifted, "the pin was taken off"},
    {Code::FreezeSet, "{detail}"},
    {Code::FreezeLifted, "the freeze was taken off"},
    {Code::Syncing, "waiting for a current list of {detail}"},
    {Code::OtherAutoscaler, "leaving it to {detail}, which drives it too", true},
    {Code::ActionEnded, "{detail}"},
    {Code::ScaleUpStabilized, "the scale-up window holds it at {count} for {span} more"},
    {Code::ScaleDownStabilized, "the scale-down window holds it at {count} for {span} more"},
    {Code::ScaleUpLimit, "the scale-up rate allows only {count}"},
    {Code::ScaleDownLimit,
     "the scale-down rate, reckoned from the count when its period began, allows no fewer than {count}"},
    {Code::TooManyReplicas, "maxReplicas is {count}"},
    {Code::TooFewReplicas, "minReplicas is {count}"},
    {Code::Settling, "letting things settle for {span} more"},
    {Code::NoSamples, "holding, because no ready pod has a fresh sample of {detail}"},
    {Code::MissingRequest, "holding, because {detail}", true},
    {Code::AgentSilent, "not scaling down, because neither an agent nor metrics.k8s.io reports its pods on {detail}"},
    {Code::NoCountedNodes, "not scaling down for {span} more, because every counted node went at once"},
    {Code::ScalingDisabled, "paused, because its replicas are set to 0"},
    {Code::TargetNotFound, "its target {detail}", true},
    {Code::InvalidSpec, "{detail}", true},
    {Code::FailedMetric, "holding, because {detail}", true},
    {Code::InvalidProportional, "{detail}", true},
    {Code::Pinned, "pinned at {count}{aside}"},
    {Code::Frozen, "frozen for {span} more{aside}"},
    {Code::Restoring, "undoing a cut by {detail}"},
    {Code::OtherWriter, "{detail}", true},
    {Code::Forecast, "a forecast calls for {count}"},
    {Code::Saturated, "the pods are held at their CPU limit, so the real demand is higher than it shows"},
    {Code::UnreachableTarget,
     "the pods' CPU limit keeps them within tolerance of the target, so it can never scale up; lower the target, raise "
     "the limit or set scaleOnThrottling",
     true},
    {Code::IgnoredSetting, "{detail}"},
    {Code::PendingPods, "no node has room for {pods}, such as {detail}"},
    {Code::ForecastPods, "no node has room for {pods} that a forecast expects, such as those of {detail}"},
    {Code::Headroom, "it lacks headroom: it has {detail}"},
    {Code::HeadroomShort, "it lacks headroom: it has {detail}", true},
    {Code::Steady, "no pending pod calls for a new node"},
    {Code::AtLimit, "not growing for {pods}, because it {detail}"},
    {Code::NodesUpcoming, "waiting for {nodes} to become ready"},
    {Code::ProvisionTimeout, "{nodes} did not become ready in {span}{aside}; look at the group's activity in the cloud",
     true},
    {Code::PoolUnreadable, "the pool cannot be read: {detail}", true},
    {Code::PoolRefused, "the pool cannot be driven safely: {detail}", true},
    {Code::Backoff, "not growing for {span} more, after this failure: {detail}", true},
    {Code::IntentOpen, "establishing the outcome of a cloud call to {detail}"},
    {Code::BelowMinimum, "it is below its minimum of {count}"},
    {Code::LaunchFailed, "the cloud cannot launch {nodes}: {detail}", true},
    {Code::Unregistered, "the machine {detail}", true},
    {Code::PoolUnhealthy, "not growing, because too many of its nodes are not ready: {detail}", true},
    {Code::ClusterUnhealthy, "no pool is scaled, because too many nodes are not ready: {detail}", true},
    {Code::Empty, "it has been empty for {span}"},
    {Code::Underutilized, "it has been unneeded for {span}{aside}"},
    {Code::OverPin, "its pool is pinned at {count}"},
    {Code::NotExamined, "the search for unneeded nodes used up its steps on others"},
    {Code::Protected, "its machine cannot be removed now: {detail}"},
    {Code::NotEmpty, "pod {detail} has landed on it"},
    {Code::NeededByPendingPod, "a pending pod fits on it"},
    {Code::NeededByForecast, "a forecast expects pods for it before a new node could start"},
    {Code::NeededForHeadroom, "without it, pool {detail}"},
    {Code::NotReady, "it is new, or still starting"},
    {Code::ScaleDownDisabled, "it is unneeded, but scale_down_enabled is false"},
    {Code::ScaleDownDisabledAnnotation, "it has the scale-down-disabled annotation"},
    {Code::ScaleDownUnreadyDisabled, "it is not ready, and scale_down_unready_enabled is false"},
    {Code::NotUnneededLongEnough, "it is unneeded{aside}, and may go in {span}"},
    {Code::NotUnreadyLongEnough, "it is unneeded and not ready, and may go in {span}"},
    {Code::Cooldown, "it is unneeded, but the cool-down {detail} lasts {span} more"},
    {Code::AwaitingTurn, "it is unneeded, and waits its turn{aside}"},
    {Code::NodeGroupMinSizeReached, "its pool may not go below {count}{aside}"},
    {Code::MinimalResourceLimitExceeded, "without it the cluster would be below the minimum of {detail}"},
    {Code::NotUnderutilized, "its pods request {detail}"},
    {Code::NoPlaceToMovePods, "no other node can take pod {detail}"},
    {Code::ControllerNotFound, "pod {detail}"},
    {Code::MinReplicasReached, "pod {detail}"},
    {Code::NotReplicated, "pod {detail}"},
    {Code::UnmovableKubeSystemPod, "pod {detail} has no disruption budget, and skip_nodes_with_system_pods is true"},
    {Code::NotSafeToEvictAnnotation, "pod {detail} is annotated as not safe to evict"},
    {Code::LocalStorageRequested, "pod {detail}, and skip_nodes_with_local_storage is true"},
    {Code::NotEnoughPdb, "pod {detail}"},
    {Code::MultiplePdbs, "pod {detail}, so the API server will never evict it", true},
    {Code::CurrentlyBeingDeleted, "it is being removed: {detail}"},
    {Code::Draining, "it is being drained of {pods}: {detail}"},
    {Code::DrainTimeout, "its drain was given up after {span}: {detail}"},
    {Code::TaintRemoved, "somebody took its taint off"},
    {Code::NotAutoscaled, "it belongs to no configured pool"},
    {Code::FitsNoPool, "no pool can take it: {detail}"},
    {Code::FitsExistingNode, "it seems to fit on {detail}, so it is left to the scheduler"},
    {Code::UnsupportedConstraint, "Tidewater cannot check {detail}"},
    {Code::NodeOrdered, "it fits on a new node of pool {detail}"},
    {Code::AwaitingPlan, "no node is ordered for it yet, because {detail}"},
    {Code::NoScaleOut, "it calls for no new node, because {detail}"},
    {Code::Scheduled, "it is on node {detail}"},
    {Code::LowSpace, "it is low on space{aside}"},
    {Code::LowInodes, "it is low on inodes{aside}"},
    {Code::FillingFast, "it would be full before a later resize could land{aside}"},
    {Code::HasRoom, "it has room"},
    {Code::NotOptedIn, "it has not opted in to growth: {detail}"},
    {Code::Unmounted, "{detail}"},
    {Code::AwaitingSample, "waiting for a fresh measurement"},
    {Code::Unmeasured, "it cannot grow without a measurement, and {detail}", true},
    {Code::Resizing, "a resize to {bytes} is under way: {detail}"},
    {Code::ResizeOverdue, "the resize to {bytes} is unfinished after {span}: {detail}", true},
    {Code::ResizeFailed, "the resize to {bytes} has failed, and no other is begun: {detail}", true},
    {Code::ResizeCooldown, "it needs to grow, but the cooldown after its last resize lasts {span} more"},
    {Code::CannotExpand, "it cannot grow, because {detail}", true},
    {Code::QuotaReached, "it needs to grow, but ResourceQuota {detail} has only {bytes} left; raise that", true},
    {Code::CeilingReached, "it needs to grow, but is at its limit of {bytes}; raise {detail}, or free space", true},
    {Code::FullWithinCooldown,
     "it will be full before its cooldown ends; free space, or shorten tidewater.dev/cooldown if the cloud allows that",
     true},
});

const Wording* wording_of(Code code) {
  const auto* found = std::ranges::find(kWordings, code, &Wording::code);
  return found == kWordings.end() ? nullptr : found;
}

std::string describe(const MetricFacts& facts) {
  std::vector<std::string> notes;
  if (facts.averaged_over > 0s)
    notes.push_back(format_duration(facts.averaged_over) + (facts.burst ? " burst" : " mean"));
  if (facts.metric.per_pod()) notes.push_back(counted(facts.counted_pods, "pod"));
  if (facts.missing_pods > 0) notes.push_back(fmt::format("{} unmeasured", facts.missing_pods));
  if (facts.unready_pods > 0) notes.push_back(fmt::format("{} starting", facts.unready_pods));
  const int64_t spare = facts.formula ? facts.formula->spare : 0;
  const Metric& metric = facts.metric;
  return fmt::format("{} at {}{} against a target of {} calls for {}{}{}", to_string(metric),
                     format_value(metric, facts.value), metric.target_type == TargetType::AverageValue ? " a pod" : "",
                     format_value(metric, metric.target), facts.replicas,
                     spare > 0 ? fmt::format(" with the {} spare", spare) : "",
                     notes.empty() ? "" : " (" + join(notes, ", ") + ")");
}

std::string describe(const SizeFacts& facts) {
  return fmt::format("a cluster of {} and {} calls for {}", counted(facts.nodes, "node"), counted(facts.cores, "core"),
                     facts.replicas);
}

std::string describe(const VolumeFacts& facts) {
  const FilesystemUsage& usage = facts.filesystem;
  std::string text =
      fmt::format("{}% is used, with {} free", usage.used_percent(), format_bytes(1024 * usage.available_kib));
  if (usage.inodes_used_percent() > usage.used_percent())
    text += fmt::format(", and {}% of the inodes", usage.inodes_used_percent());
  if (!facts.until_full || *facts.until_full == 0s) return text;
  const std::string time = format_roughly(*facts.until_full);
  if (facts.inodes_first) return fmt::format("{}; the inodes run out in {}", text, time);
  return fmt::format("{}; at {} an hour it is full in {}", text, format_bytes(*facts.bytes_per_hour), time);
}

std::string describe(const std::vector<KeyChange>& changes) {
  constexpr size_t kMostNamed = 8;
  const auto shown = [](const std::string& value) { return value.empty() ? "unset" : value; };
  std::vector<std::string> parts;
  for (const KeyChange& change : std::span(changes).first(std::min(changes.size(), kMostNamed)))
    parts.push_back(fmt::format("{}: {} -> {}", change.key, shown(change.from), shown(change.to)));
  if (changes.size() > kMostNamed) parts.push_back(fmt::format("and {} more", changes.size() - kMostNamed));
  return join(parts, ", ");
}

}  // namespace

std::string to_string(const Subject& subject) {
  std::string text = to_lower(name_of(subject.kind));
  if (!subject.key.ns.empty()) text += "/" + subject.key.ns;
  if (!subject.key.name.empty()) text += "/" + subject.key.name;
  return text;
}

std::string to_string(const Metric& metric) {
  if (metric.source == MetricSource::ContainerResource) return fmt::format("{} of {}", metric.name, metric.container);
  if (metric.source == MetricSource::Object)
    return fmt::format("{} of {}/{}", metric.name, metric.object.kind, metric.object.name);
  return metric.name;
}

std::string format_value(const Metric& metric, int64_t value) {
  if (metric.target_type == TargetType::Utilization) return fmt::format("{}%", value);
  if (metric.of_cpu()) return fmt::format("{}m", value);
  if (metric.of_resource()) return format_bytes(value / 1000);
  return fmt::format("{}", static_cast<double>(value) / 1000);
}

std::string explain(const Reason& reason) {
  std::vector<std::string> parts;
  if (const Wording* wording = wording_of(reason.code)) {
    parts.push_back(
        fmt::format(fmt::runtime(wording->text), fmt::arg("detail", reason.detail),
                    fmt::arg("aside", reason.detail.empty() ? "" : " (" + reason.detail + ")"),
                    fmt::arg("count", reason.count), fmt::arg("pods", counted(reason.count, "pod")),
                    fmt::arg("nodes", counted(reason.count, "node")), fmt::arg("bytes", format_bytes(reason.count)),
                    fmt::arg("span", format_duration(std::chrono::ceil<std::chrono::seconds>(reason.span)))));
  }
  for (const MetricFacts& facts : reason.metrics) {
    std::string text = facts.error.empty() ? describe(facts) : facts.error;
    if (std::ranges::count(parts, text) == 0) parts.push_back(std::move(text));
  }
  if (reason.size) parts.push_back(describe(*reason.size));
  if (reason.volume) parts.push_back(describe(*reason.volume));
  if (!reason.changes.empty()) parts.push_back(describe(reason.changes));
  return join(parts, "; ");
}

std::string format_change(const Verdict& verdict) {
  if (verdict.subject.kind != SubjectKind::Pvc) return fmt::format("{} -> {}", verdict.from, verdict.to);
  return fmt::format("{} -> {}", format_bytes(verdict.from), format_bytes(verdict.to));
}

bool is_removable(Code code) {
  constexpr std::array kCodes{Code::Empty,
                              Code::Underutilized,
                              Code::NotUnneededLongEnough,
                              Code::NotUnreadyLongEnough,
                              Code::Cooldown,
                              Code::AwaitingTurn,
                              Code::Draining,
                              Code::CurrentlyBeingDeleted,
                              Code::OverPin};
  return std::ranges::count(kCodes, code) > 0;
}

bool is_problem(Code code) {
  const Wording* wording = wording_of(code);
  return wording != nullptr && wording->problem;
}

}  // namespace tidewater
