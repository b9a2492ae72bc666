// What each coordinator says of itself: its configuration, rights, lease, watches and history.
#include <algorithm>

#include "common/quantity.h"
#include "tools/doctor/checks.h"

namespace tidewater::doctor {
namespace {

// As for the alert TidewaterHistoryNearCap. Pruning begins a little below the cap.
constexpr double kNearCap = 0.9;

// Whether a replica that gave no answer may be running, and so may be the leader.
bool has_unseen_replica(const Evidence& evidence) {
  if (!evidence.cluster) return true;
  const std::vector<const api::Checkup*> checkups = evidence.checkups();
  return std::ranges::any_of(evidence.pods_of("coordinator"), [&checkups](const OwnPod* pod) {
    return pod->obstacle.empty() && std::ranges::count(checkups, pod->name, &api::Checkup::name) == 0;
  });
}

void check_disk(const api::DiskFacts& disk, const std::string& subject, Sheet& sheet) {
  const std::string max_size = format_bytes(disk.max_size_bytes);
  if (disk.volume_bytes > 0 && disk.max_size_bytes > disk.volume_bytes) {
    sheet.add({Status::Problem, "CapOverVolume", "history.max_size is larger than the volume, which history will fill",
               "Lower history.max_size in the chart's `config` value, or enlarge the coordinator's claim."},
              {subject, fmt::format("{} on a volume of {}", max_size, format_bytes(disk.volume_bytes))});
  } else if (disk.cap_bytes < disk.max_size_bytes) {
    sheet.add(
        {Status::Warning, "VolumeCrowded", "other files leave history less room than history.max_size",
         "Delete them, enlarge the coordinator's claim, or lower history.max_size in the chart's `config` value."},
        {subject, fmt::format("{} of {}", format_bytes(disk.cap_bytes), max_size)});
  }
  if (static_cast<double>(disk.store_bytes) > kNearCap * static_cast<double>(disk.cap_bytes)) {
    sheet.add({Status::Warning, "NearCap", "history is near its cap, where records go before their retention is over",
               "Shorten history.journal_retention; or enlarge the claims and the chart's `coordinator.storage.size`, "
               "as under Upgrade in docs/operating.md, and raise history.max_size."},
              {subject, fmt::format("{} of {}", format_bytes(disk.store_bytes), format_bytes(disk.cap_bytes))});
  }
  if (!disk.set_aside.empty()) {
    sheet.add({Status::Warning, "StoreSetAside", "a store that could not be opened was set aside, and takes room",
               "Check the disk. Then copy that folder away, or delete it."},
              {subject, join(disk.set_aside, ", ")});
  }
}

}  // namespace

void check_configuration(const Evidence& evidence, Sheet& sheet) {
  for (const api::Checkup* checkup : evidence.checkups()) {
    if (!checkup->config_error.empty()) {
      sheet.add({Status::Problem, "ConfigInvalid",
                 "the configuration is refused; the last good one is in force, but a restart would fail",
                 "Correct that key in the chart's `config` value, and run `helm upgrade`."},
                {subject_of(*checkup), checkup->config_error});
    }
    if (!checkup->metrics_api_problems.empty()) {
      sheet.add({Status::Problem, "MetricsApiFailing", "metrics.k8s.io cannot be served as configured",
                 "Repair what it names, or turn metrics_api off in the chart's `config` value."},
                {subject_of(*checkup), join(checkup->metrics_api_problems, "; ")});
    }
  }
  sheet.found_well(evidence.checkups().front()->active ? "valid, in active mode" : "valid, in observe mode");
}

void check_rights(const Evidence& evidence, Sheet& sheet) {
  int64_t checked = 0;
  for (const api::Checkup* checkup : evidence.checkups()) {
    const api::RightsFacts& rights = checkup->rights;
    for (const api::MissingRight& missing : rights.missing) {
      sheet.add(
          {Status::Problem, "RightMissing", "the coordinators lack rights that their configuration needs",
           "The chart's roles follow its `config` value. Set the modes there, not in the ConfigMap, and run `helm "
           "upgrade`. Without Helm, apply optional/act-rbac.yaml of the manifests."},
          {missing.right, "for " + missing.purpose});
    }
    if (rights.error.empty()) {
      checked = std::max(checked, rights.checked);
    } else {
      sheet.unchecked("a coordinator could not ask the API server about all of its rights",
                      {subject_of(*checkup), rights.error});
    }
  }
  if (checked > 0) sheet.found_well(fmt::format("the coordinators hold all {} that their modes need", checked));
}

void check_leader(const Evidence& evidence, Sheet& sheet) {
  const std::vector<const api::Checkup*> checkups = evidence.checkups();
  const int64_t leaders = std::ranges::count(checkups, true, &api::Checkup::leader);
  for (const api::Checkup* checkup : checkups) {
    if (leaders > 1 && checkup->leader) {
      sheet.add({Status::Problem, "SeveralLeaders", "more than one replica claims to lead",
                 "Run this again, in case the lead was changing hands. If it lasts, give all replicas the same "
                 "--namespace and API server."},
                {subject_of(*checkup)});
    }
    if (!checkup->lease_problem.empty()) {
      sheet.add({Status::Problem, "LeaseFailing", "a replica cannot take part in the election",
                 "It must reach the API server, and needs its rights on the Lease, which `helm upgrade` restores."},
                {subject_of(*checkup), checkup->lease_problem});
    }
  }
  if (leaders > 0) {
    sheet.found_well(checkups.front()->name + " leads");
  } else if (has_unseen_replica(evidence)) {
    sheet.unchecked("no replica that answered leads, but another may");
  } else {
    sheet.add(
        {Status::Problem, "NoLeader", "no replica is the leader, so nothing is scaled",
         "After a crash, a standby takes over within 20 s. If it lasts, `kubectl -n NS get lease tidewater` names "
         "the holder."});
  }
}

void check_watches(const Evidence& evidence, Sheet& sheet) {
  for (const api::Checkup* checkup : evidence.checkups()) {
    if (!checkup->stale_kinds.empty()) {
      sheet.add(
          {Status::Problem, "WatchStale", "a replica has no current list of some kinds, and holds what needs them",
           "One that has just started needs a moment. Otherwise repair the CRDs and rights, or its way to the API "
           "server."},
          {subject_of(*checkup), join(checkup->stale_kinds, ", ")});
    }
    for (const std::string& problem : checkup->watch_problems) {
      sheet.add({Status::Problem, "CannotRead", "a replica cannot read a kind or an object",
                 "Repair the object, the right or the CRD that is named."},
                {problem});
    }
  }
  sheet.found_well("every list is complete and current");
}

void check_history(const Evidence& evidence, Sheet& sheet) {
  std::vector<std::string> sizes;
  for (const api::Checkup* checkup : evidence.checkups()) {
    if (!checkup->history_problem.empty()) {
      sheet.add({Status::Problem, "NotRecording", "history is not being recorded, though scaling goes on",
                 "Free or enlarge the coordinator's volume, or repair its mount. Recording resumes by itself."},
                {subject_of(*checkup), checkup->history_problem});
    }
    if (!checkup->disk) {
      sheet.unchecked("a replica's disk has not answered yet", {subject_of(*checkup)});
      continue;
    }
    check_disk(*checkup->disk, subject_of(*checkup), sheet);
    sizes.push_back(
        fmt::format("{} of {}", format_bytes(checkup->disk->store_bytes), format_bytes(checkup->disk->cap_bytes)));
  }
  if (!sizes.empty()) sheet.found_well("recording, in " + join(sizes, " and "));
}

}  // namespace tidewater::doctor
