#include "tools/bench_scale/manifests.h"

#include <fmt/core.h>

#include <cmath>

#include "tools/bench_scale/form.h"

namespace tidewater::bench {
namespace {

constexpr int kOldReplicaSets = 2;
constexpr size_t kImagesPerNode = 20;

const Form kController(R"({"kind":"${kind}","apiVersion":"apps/v1","metadata":{"name":"${name}","namespace":"${ns}",
  "uid":"${uid}","resourceVersion":"${version}","generation":${generation},"creationTimestamp":"${created}",
  "labels":{${labels}${hash}},"annotations":{"deployment.kubernetes.io/revision":"3"},${owner}
  "managedFields":[{"manager":"helm","operation":"Update","apiVersion":"apps/v1","time":"${created}",
    "fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:selector":{},"f:template":{"f:spec":{${spec_fields}}}}}},
    {"manager":"${manager}","operation":"Update","apiVersion":"apps/v1","fieldsType":"FieldsV1",
    "fieldsV1":{"f:spec":{"f:replicas":{}}},"subresource":"scale"}]},
  "spec":{${count}"selector":{"matchLabels":{"app.kubernetes.io/name":"${app}"${hash}}},
    "template":{"metadata":{"labels":{${labels}${hash}}},"spec":{${spec}}}},
  "status":{"observedGeneration":${generation},${status}}})");

const Form kOwner(R"("ownerReferences":[{"apiVersion":"apps/v1","kind":"Deployment","name":"${name}","uid":"${uid}",
  "controller":true,"blockOwnerDeletion":true}],)");

const Form kScale(R"({"kind":"Scale","apiVersion":"autoscaling/v1","metadata":{"name":"${name}","namespace":"${ns}",
  "uid":"${uid}","resourceVersion":"${version}"},"spec":{"replicas":${replicas}},
  "status":{"replicas":${replicas},"selector":"app.kubernetes.io/name=${name}"}})");

// With the status that an earlier coordinator would have left.
const Form kScaler(R"({"kind":"WorkloadScaler","apiVersion":"tidewater.dev/v1","metadata":{"name":"${name}",
  "namespace":"${ns}","uid":"${uid}","generation":1,"creationTimestamp":"${created}","labels":{${labels}}},
  "spec":{"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"${name}"},"mode":"Active",
    "minReplicas":1,"maxReplicas":${max},"metrics":[{"type":"Resource","resource":{"name":"cpu",
      "target":{"type":"Utilization","averageUtilization":${target}}}}]},
  "status":{"observedGeneration":1,"currentReplicas":${replicas},"desiredReplicas":${replicas},
    "metricsSummary":"cpu: ${target}%/${target}%","currentMetrics":[{"type":"Resource","resource":{"name":"cpu",
      "current":{"averageUtilization":${target},"averageValue":"${average}m"}}}],
    "conditions":[{"type":"AbleToScale","status":"True","reason":"ReadyForNewScale","lastTransitionTime":"${created}",
        "message":"no stabilization window holds the count"},
      {"type":"ScalingActive","status":"True","reason":"ValidMetricFound","lastTransitionTime":"${created}",
        "message":"the replica count can be computed"},
      {"type":"ScalingLimited","status":"False","reason":"DesiredWithinRange","lastTransitionTime":"${created}",
        "message":"no bound or rate policy limits the count"},
      {"type":"NoWriter","status":"False","reason":"Active","lastTransitionTime":"${created}",
        "message":"Tidewater acts on this scaler"},
      {"type":"OtherWriter","status":"False","reason":"NoConflict","lastTransitionTime":"${created}",
        "message":"nothing keeps resetting the count"},
      {"type":"Saturated","status":"False","reason":"BelowLimit","lastTransitionTime":"${created}",
        "message":"the pods are not held at their CPU limit"}]}})");

const Form kBudget(R"({"kind":"PodDisruptionBudget","apiVersion":"policy/v1","metadata":{"name":"${name}",
  "namespace":"${ns}","uid":"${uid}","generation":1},
  "spec":{"maxUnavailable":"25%","selector":{"matchLabels":{"app.kubernetes.io/name":"${name}"}}},
  "status":{"observedGeneration":1,"disruptionsAllowed":${allowed},"currentHealthy":${pods},"expectedPods":${pods}}})");

const Form kNode(R"({"kind":"Node","apiVersion":"v1","metadata":{"name":"${name}","uid":"${uid}",
  "resourceVersion":"${version}","creationTimestamp":"${created}",
  "labels":{"beta.kubernetes.io/arch":"amd64","beta.kubernetes.io/instance-type":"${type}",
    "beta.kubernetes.io/os":"linux","eks.amazonaws.com/capacityType":"ON_DEMAND",
    "eks.amazonaws.com/nodegroup":"${group}","eks.amazonaws.com/nodegroup-image":"ami-0c2d3e23e757b5d84",
    "eks.amazonaws.com/sourceLaunchTemplateVersion":"4","failure-domain.beta.kubernetes.io/region":"us-east-1",
    "failure-domain.beta.kubernetes.io/zone":"${zone}","k8s.io/cloud-provider-aws":"5f1d7a0c9be24c86a3d1e07b42c9f6a8",
    "kubernetes.io/arch":"amd64","kubernetes.io/hostname":"${name}","kubernetes.io/os":"linux",
    "node.kubernetes.io/instance-type":"${type}","node.kubernetes.io/lifecycle":"normal","pool":"${group}",
    "topology.ebs.csi.aws.com/zone":"${zone}","topology.k8s.aws/zone-id":"use1-az${zone_number}",
    "topology.kubernetes.io/region":"us-east-1","topology.kubernetes.io/zone":"${zone}"},
  "annotations":{"alpha.kubernetes.io/provided-node-ip":"${ip}","node.alpha.kubernetes.io/ttl":"0",
    "csi.volume.kubernetes.io/nodeid":"{\"ebs.csi.aws.com\":\"${instance}\"}",
    "volumes.kubernetes.io/controller-managed-attach-detach":"true"}},
  "spec":{"providerID":"aws:///${zone}/${instance}"},
  "status":{"capacity":{"cpu":"${cores}","ephemeral-storage":"104779756Ki","hugepages-1Gi":"0","hugepages-2Mi":"0",
      "memory":"${memory}Mi","pods":"110"},
    "allocatable":{"cpu":"${free_cpu}m","ephemeral-storage":"95491281146","hugepages-1Gi":"0","hugepages-2Mi":"0",
      "memory":"${free_memory}Mi","pods":"110"},
    "conditions":[${conditions}],
    "addresses":[{"type":"InternalIP","address":"${ip}"},{"type":"InternalDNS","address":"${name}"},
      {"type":"Hostname","address":"${name}"}],"daemonEndpoints":{"kubeletEndpoint":{"Port":10250}},
    "nodeInfo":{"systemUUID":"${uid}","kernelVersion":"6.12.40","osImage":"Amazon Linux 2023",
      "containerRuntimeVersion":"containerd://2.1.4","kubeletVersion":"v1.34.3","operatingSystem":"linux",
      "architecture":"amd64"},"images":[${images}]}})");

const Form kNodeCondition(R"({"type":"${type}","status":"${status}","lastHeartbeatTime":"${time}",
  "lastTransitionTime":"${time}","reason":"Kubelet${type}","message":"the kubelet reports ${type} as ${status}"})");

const Form kImage(R"({"names":["registry.example/${image}@sha256:${digest}","registry.example/${image}:2.14.3"],
  "sizeBytes":187402113})");

const Form kCsiNode(R"({"kind":"CSINode","apiVersion":"storage.k8s.io/v1","metadata":{"name":"${name}","uid":"${uid}"},
  "spec":{"drivers":[{"name":"ebs.csi.aws.com","nodeID":"${instance}",
    "topologyKeys":["topology.ebs.csi.aws.com/zone"],"allocatable":{"count":26}}]}})");

const Form kNamespace(R"({"kind":"Namespace","apiVersion":"v1","metadata":{"name":"${name}",
  "labels":{"kubernetes.io/metadata.name":"${name}"}},"status":{"phase":"Active"}})");

std::string uid_of(const App& app) { return Dice(app.seed).uuid(); }

// `hash` is a ReplicaSet's, and empty for other kinds.
Renderer controller_renderer(const App& app, const PodTemplate& pods, WallTime created, Counts counts,
                             std::string hash) {
  return [&app, &pods, created, counts, hash = std::move(hash)](std::string& out, int64_t version) {
    const bool is_set = !hash.empty();
    const std::string_view top_kind = app.is_daemon ? "DaemonSet" : "Deployment";
    const bool owns_pods = app.is_daemon || hash == app.template_hash;
    const std::string other_uid = is_set ? Dice(std::hash<std::string>{}(hash)).uuid() : uid_of(app);
    const std::string status = app.is_daemon
                                   ? fmt::format(R"("desiredNumberScheduled":{0},"numberReady":{0})", counts.replicas)
                                   : fmt::format(R"("replicas":{},"readyReplicas":{})", counts.replicas, counts.ready);
    kController.append_to(out, {{"kind", is_set ? "ReplicaSet" : top_kind},
                                {"name", is_set ? app.name + "-" + hash : app.name},
                                {"app", app.name},
                                {"ns", app.ns},
                                {"uid", owns_pods ? pods.owner_uid : other_uid},
                                {"version", std::to_string(version)},
                                {"generation", std::to_string(counts.generation)},
                                {"created", format_rfc3339(created)},
                                {"labels", pods.labels},
                                {"hash", is_set ? fmt::format(R"(,"pod-template-hash":"{}")", hash) : ""},
                                {"owner", is_set ? kOwner.fill({{"name", app.name}, {"uid", uid_of(app)}}) : ""},
                                {"manager", !is_set && counts.generation > 1 ? "tidewater" : "kube-controller-manager"},
                                {"spec_fields", pods.spec_fields},
                                {"count", app.is_daemon ? "" : fmt::format(R"("replicas":{},)", counts.replicas)},
                                {"spec", pods.spec},
                                {"status", status}});
  };
}

Renderer node_renderer(const Machine& machine, const Blueprint& blueprint, const std::vector<PodTemplate>& templates) {
  return [&machine, &blueprint, &templates](std::string& out, int64_t version) {
    const std::string created = format_rfc3339(blueprint.founded);
    std::string conditions;
    for (const std::string_view type : {"MemoryPressure", "DiskPressure", "PIDPressure", "Ready"}) {
      if (!conditions.empty()) conditions += ',';
      kNodeCondition.append_to(conditions,
                               {{"type", type}, {"status", type == "Ready" ? "True" : "False"}, {"time", created}});
    }
    std::string images;
    for (size_t i = 0; i < kImagesPerNode; ++i) {
      const App& app = blueprint.apps[(machine.index + i) % blueprint.apps.size()];
      if (!images.empty()) images += ',';
      kImage.append_to(images, {{"image", app.key()}, {"digest", templates[app.index].image_digest}});
    }
    const MachineGroup& group = *machine.group;
    kNode.append_to(out, {{"name", machine.name},
                          {"uid", Dice(~machine.index).uuid()},
                          {"version", std::to_string(version)},
                          {"created", created},
                          {"type", group.instance_type},
                          {"group", group.name},
                          {"zone", machine.zone_name()},
                          {"zone_number", std::to_string(machine.zone + 1)},
                          {"ip", machine.ip},
                          {"instance", machine.instance},
                          {"cores", std::to_string(group.cores)},
                          {"memory", std::to_string(3950 * group.cores)},
                          {"free_cpu", std::to_string(machine.allocatable_millicores())},
                          {"free_memory", std::to_string(3950 * group.cores - 1600)},
                          {"conditions", conditions},
                          {"images", images}});
  };
}

nlohmann::json scaler_of(const App& app, const PodTemplate& pods, WallTime created) {
  const int64_t percent = std::llround(100 * kTargetUtilization);
  nlohmann::json scaler =
      nlohmann::json::parse(kScaler.fill({{"name", app.name},
                                          {"ns", app.ns},
                                          {"uid", Dice(app.seed + 3).uuid()},
                                          {"created", format_rfc3339(created)},
                                          {"labels", pods.labels},
                                          {"max", std::to_string(5 * app.replicas)},
                                          {"replicas", std::to_string(app.replicas)},
                                          {"average", std::to_string(app.pod_millicores() * percent / 100)},
                                          {"target", std::to_string(percent)}}));
  if (app.has_no_window) scaler["spec"]["behavior"]["scaleDown"]["stabilizationWindowSeconds"] = 0;
  return scaler;
}

Renderer fixed_renderer(const Form& form, Form::Values values) {
  return renderer_of(nlohmann::json::parse(form.fill(values)));
}

void store_companions(ObjectStore& store, const App& app, const PodTemplate& pods, WallTime created) {
  for (int age = 1; age <= kOldReplicaSets; ++age) {
    const std::string hash = generated_suffix(app.seed + age, 10);
    store.put("replicasets", app.key() + "-" + hash, controller_renderer(app, pods, created, {}, hash));
  }
  if (!app.has_budget) return;
  store.put("poddisruptionbudgets", app.key(),
            fixed_renderer(kBudget, {{"name", app.name},
                                     {"ns", app.ns},
                                     {"uid", Dice(app.seed + 4).uuid()},
                                     {"allowed", std::to_string((app.replicas + 3) / 4)},
                                     {"pods", std::to_string(app.replicas)}}));
}

}  // namespace

Renderer renderer_of(nlohmann::json object) {
  object["metadata"].erase("resourceVersion");
  std::string members = object["metadata"].dump().substr(1);
  object.erase("metadata");
  members += object.empty() ? "}" : "," + object.dump().substr(1);
  return [members = std::move(members)](std::string& out, int64_t version) {
    out += fmt::format(R"({{"metadata":{{"resourceVersion":"{}",)", version);
    out += members;
  };
}

Renderer deployment_renderer(const App& app, const PodTemplate& pods, WallTime created, Counts counts) {
  return controller_renderer(app, pods, created, counts, "");
}

Renderer replica_set_renderer(const App& app, const PodTemplate& pods, WallTime created, Counts counts) {
  return controller_renderer(app, pods, created, counts, app.template_hash);
}

std::string scale_text(const App& app, int64_t replicas, int64_t version) {
  return kScale.fill({{"name", app.name},
                      {"ns", app.ns},
                      {"uid", uid_of(app)},
                      {"version", std::to_string(version)},
                      {"replicas", std::to_string(replicas)}});
}

void store_fixtures(ObjectStore& store, const Blueprint& blueprint, const std::vector<PodTemplate>& templates,
                    const nlohmann::json& scaler_spec) {
  for (const std::string& name : blueprint.namespaces) {
    store.put("namespaces", name, fixed_renderer(kNamespace, {{"name", name}}));
  }
  for (const Machine& machine : blueprint.machines) {
    store.put("nodes", machine.name, node_renderer(machine, blueprint, templates));
    const std::string uid = Dice(~machine.index << 20U).uuid();
    store.put("csinodes", machine.name,
              fixed_renderer(kCsiNode, {{"name", machine.name}, {"uid", uid}, {"instance", machine.instance}}));
  }
  for (const App& app : blueprint.apps) {
    const PodTemplate& pods = templates[app.index];
    if (app.is_daemon) {
      store.put("daemonsets", app.key(),
                controller_renderer(app, pods, blueprint.founded, {.replicas = app.replicas}, ""));
      continue;
    }
    nlohmann::json scaler = scaler_of(app, pods, blueprint.founded);
    scaler["spec"].merge_patch(scaler_spec);
    store.put("workloadscalers", app.key(), renderer_of(std::move(scaler)));
    store_companions(store, app, pods, blueprint.founded);
  }
}

}  // namespace tidewater::bench
