// What stands between Tidewater and the things that it scales: providers, rivals, modes and the subjects' own faults.
#include <algorithm>
#include <array>

#include "tools/doctor/checks.h"

namespace tidewater::doctor {
namespace {

struct Remedy {
  std::string_view code;
  const char* message;
  const char* fix;
};

constexpr const char* kLookAtCloud = "Read the group's activity in the cloud: stock, quota, launch template and role.";
constexpr const char* kRepairNodes = "Repair or delete the nodes that are not ready.";
constexpr const char* kLookAtDriver = "Read the claim's events, and the storage driver's log.";

constexpr auto kRemedies = std::to_array<Remedy>({
    {"ActionFailed", "an action failed", "Grant the right, or satisfy the quota or webhook, that the refusal names."},
    {"InvalidSpec", "a scaler or a claim has invalid settings", "Correct the field that is named."},
    {"InvalidProportional", "a scaler's proportional settings are invalid", "Correct the field that is named."},
    {"TargetNotFound", "a scaler's target cannot be read", "Correct spec.scaleTargetRef, or delete the scaler."},
    {"MissingRequest", "a utilization cannot be computed", "Give every container that request, or use AverageValue."},
    {"FailedMetric", "a metric cannot be read",
     "Correct the metric's name and selector, or repair its adapter. With thousands of metrics, raise "
     "api_server.requests_per_second."},
    {"UnreachableTarget", "a workload can never scale up",
     "Lower the target, raise the limit or set scaleOnThrottling."},
    {"PoolRefused", "a pool cannot be driven safely", "Change what is named in the cloud, or take the pool out."},
    {"HeadroomShort", "a pool cannot keep its headroom",
     "Raise the limit that is named, or lower the pool's headroom."},
    {"Backoff", "a pool failed to grow", kLookAtCloud},
    {"LaunchFailed", "a pool's machines cannot be launched", kLookAtCloud},
    {"ProvisionTimeout", "a pool's new nodes did not come", kLookAtCloud},
    {"Unregistered", "a machine never became a node",
     "Read the machine's boot log, and check how it joins the cluster."},
    {"PoolUnhealthy", "a pool is held by its unready nodes", kRepairNodes},
    {"ClusterUnhealthy", "all pools are held by unready nodes", kRepairNodes},
    {"MultiplePdbs", "a node can never be drained", "Let only one PodDisruptionBudget select that pod."},
    {"Unmeasured", "a claim is not measured", "Set the chart's `agent.volumes.enabled`, and its `kubeletRoot`."},
    {"CannotExpand", "a claim cannot grow", "Use a StorageClass with allowVolumeExpansion, or opt the claim out."},
    {"ResizeFailed", "a claim's resize failed", kLookAtDriver},
    {"ResizeOverdue", "a claim's resize does not finish", kLookAtDriver},
    {"QuotaReached", "a quota keeps a claim from growing", "Raise that ResourceQuota."},
    {"CeilingReached", "a claim is at its limit", "Raise the limit in its annotation, or free space."},
    {"FullWithinCooldown", "a claim will be full before it may grow again", "Free space, or shorten its cooldown."},
});

bool is_rivalry(const api::Trouble& trouble) {
  return trouble.code == "OtherAutoscaler" || trouble.code == "OtherWriter";
}

std::string credentials_fix(const std::string& provider) {
  const std::string source = provider == "clusterapi"
                                 ? "the coordinators' rights on Cluster API, or the kubeconfig in the Secret"
                                 : "the workload identity of tidewater-coordinator, or the Secret";
  return fmt::format(
      "If it is refused, repair {} tidewater-{}. Variables from a Secret need `kubectl -n NS rollout restart "
      "statefulset/tidewater-coordinator`. Otherwise check the pool's id.",
      source, provider);
}

// Each replica has credentials of its own, and a standby's matter at the next failover.
void add_provider_faults(const api::Checkup& checkup, Sheet& sheet) {
  for (const api::Trouble& trouble : checkup.troubles) {
    if (trouble.code != "PoolUnreadable") continue;
    for (const api::PoolFacts& pool : checkup.pools) {
      if (trouble.subject != "pool/" + pool.name) continue;
      sheet.add({Status::Problem, trouble.code,
                 fmt::format("a pool cannot be read from {}, and neither grows nor shrinks", pool.provider),
                 credentials_fix(pool.provider)},
                {trouble.subject, checkup.leader ? trouble.message : "on " + checkup.name + ", " + trouble.message});
    }
  }
  for (const std::string& problem : checkup.provider_problems) {
    sheet.add(
        {Status::Problem, "ProviderFailing", "a provider cannot be used as configured",
         "Check its credentials, and `providers` in the chart's `config` value. `tidewater pools --direct --config "
         "FILE` tries them from here."},
        {problem});
  }
}

}  // namespace

void check_providers(const Evidence& evidence, Sheet& sheet) {
  for (const api::Checkup* checkup : evidence.checkups()) add_provider_faults(*checkup, sheet);
  const api::Checkup& speaker = *evidence.checkups().front();
  int64_t read = 0;
  for (const api::PoolFacts& pool : speaker.pools) {
    const std::string subject = "pool/" + pool.name;
    if (std::ranges::any_of(speaker.troubles, [&subject](const api::Trouble& trouble) {
          return trouble.subject == subject && trouble.code == "PoolUnreadable";
        })) {
      continue;
    }
    if (!pool.read) sheet.unchecked("a pool has not been read yet", {subject});
    if (pool.read) ++read;
    if (pool.read && pool.active)
      sheet.unchecked("whether the credentials may also resize a pool; only a resize shows that");
  }
  if (speaker.discovering) sheet.unchecked("a provider's discovery has not answered yet");
  if (read > 0) sheet.found_well(fmt::format("the credentials read {}", counted(read, "pool")));
  if (speaker.pools.empty() && !speaker.discovering) sheet.found_well("no pool is configured");
}

void check_rivals(const Evidence& evidence, Sheet& sheet) {
  const api::Checkup& speaker = *evidence.checkups().front();
  for (const api::Trouble& trouble : speaker.troubles) {
    // Two WorkloadScalers on one target are no rivals, but have no writer.
    if (!is_rivalry(trouble) || std::ranges::count(speaker.without_writer, trouble.subject, &api::Trouble::subject) > 0)
      continue;
    const Affected subject{trouble.subject, trouble.message};
    if (trouble.code == "OtherWriter") {
      sheet.add({Status::Problem, trouble.code, "something keeps resetting a workload's replicas",
                 "Take `replicas` out of the manifest that this writer applies."},
                subject);
    } else if (trouble.active) {
      sheet.add({Status::Problem, trouble.code, "Tidewater is active, but waits for another autoscaler",
                 "Remove the other one, or put this subject in observe mode. For an HPA, delete it or use `tidewater "
                 "adopt`."},
                subject);
    } else {
      sheet.add({Status::Warning, trouble.code, "another autoscaler drives what Tidewater observes",
                 "Nothing, while you compare them with `tidewater shadow`. Remove it when you go active."},
                subject);
    }
  }
  if (!speaker.stale_kinds.empty()) {
    sheet.unchecked("the lists of the cluster are not current");
  } else if (speaker.rival_pods.empty()) {
    sheet.found_well("no other autoscaler drives what Tidewater does");
  } else {
    sheet.found_well("other autoscalers run, but drive nothing that Tidewater does: " + join(speaker.rival_pods, ", "));
  }
}

void check_writers(const Evidence& evidence, Sheet& sheet) {
  const api::Checkup& speaker = *evidence.checkups().front();
  if (!speaker.scalers) {
    sheet.unchecked("the lists of the cluster are not current");
    return;
  }
  for (const api::Trouble& scaler : speaker.without_writer) {
    const char* fix = speaker.active ? "Set the scaler's spec.mode to Active, or give the workload an HPA."
                                     : "Set `mode: active` in the chart's `config` value, or give the workload back to "
                                       "an HPA, as `tidewater release` does.";
    const bool shares = scaler.code == "OtherAutoscaler";
    sheet.add({Status::Problem, "NoWriter",
               shares ? "nothing scales a workload, since several WorkloadScalers name it"
                      : "nothing scales a workload, since its scaler only observes",
               shares ? "Delete all but one of them." : fix},
              {scaler.subject});
  }
  sheet.found_well(*speaker.scalers == 0
                       ? "there is no WorkloadScaler yet"
                       : fmt::format("{}, none without a writer", counted(*speaker.scalers, "scaler")));
}

void check_scaling(const Evidence& evidence, Sheet& sheet) {
  const api::Checkup& speaker = *evidence.checkups().front();
  for (const api::Trouble& trouble : speaker.troubles) {
    if (is_rivalry(trouble) || trouble.code == "PoolUnreadable") continue;
    const Remedy other{trouble.code, "something keeps a subject from scaling", "See `tidewater why SUBJECT`."};
    const auto* known = std::ranges::find(kRemedies, trouble.code, &Remedy::code);
    const Remedy& remedy = known != kRemedies.end() ? *known : other;
    sheet.add({Status::Problem, trouble.code, remedy.message, remedy.fix}, {trouble.subject, trouble.message});
  }
  if (speaker.stale_kinds.empty()) {
    sheet.found_well("no workload, pool, node or claim has a fault of its own");
  } else {
    sheet.unchecked("the lists of the cluster are not current");
  }
}

}  // namespace tidewater::doctor
