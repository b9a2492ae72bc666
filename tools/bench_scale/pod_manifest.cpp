#include "tools/bench_scale/pod_manifest.h"

#include <fmt/core.h>

#include "tools/bench_scale/form.h"

namespace tidewater::bench {
namespace {

const Form kLabels(R"("app.kubernetes.io/name":"${name}","app.kubernetes.io/part-of":"${ns}",
  "app.kubernetes.io/version":"2.14.3")");

const Form kPodSpec(R"("volumes":[{"name":"config","configMap":{"name":"${name}","defaultMode":420}},
    {"name":"kube-api-access","projected":{"sources":[{"serviceAccountToken":{"expirationSeconds":3607,"path":"token"}},
      {"configMap":{"name":"kube-root-ca.crt","items":[{"key":"ca.crt","path":"ca.crt"}]}}],"defaultMode":420}}],
  "containers":[{"name":"main","image":"registry.example/${ns}/${name}:2.14.3",
    "ports":[{"name":"http","containerPort":8080,"protocol":"TCP"}],
    "env":[{"name":"LOG_LEVEL","value":"info"},{"name":"OTEL_SERVICE_NAME","value":"${name}"},
      {"name":"DATABASE_URL","valueFrom":{"secretKeyRef":{"name":"${name}","key":"database-url"}}},
      {"name":"POD_NAME","valueFrom":{"fieldRef":{"apiVersion":"v1","fieldPath":"metadata.name"}}}],
    "resources":{"limits":{${cpu_limit}"memory":"${memory}Mi"},"requests":{"cpu":"${cpu}m","memory":"${memory}Mi"}},
    "volumeMounts":[{"name":"config","readOnly":true,"mountPath":"/etc/app"},
      {"name":"kube-api-access","readOnly":true,"mountPath":"/var/run/secrets/kubernetes.io/serviceaccount"}],
    "livenessProbe":{"httpGet":{"path":"/healthz","port":"http","scheme":"HTTP"},"timeoutSeconds":1,"periodSeconds":10,
      "successThreshold":1,"failureThreshold":3},
    "readinessProbe":{"httpGet":{"path":"/readyz","port":"http","scheme":"HTTP"},"timeoutSeconds":1,"periodSeconds":5,
      "successThreshold":1,"failureThreshold":3},
    "terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File","imagePullPolicy":"IfNotPresent"}
    ${sidecar}],
  "restartPolicy":"Always","terminationGracePeriodSeconds":30,"dnsPolicy":"ClusterFirst","serviceAccountName":"${name}",
  "securityContext":{"runAsNonRoot":true},"schedulerName":"default-scheduler",${spacing}
  "tolerations":[
    {"key":"node.kubernetes.io/not-ready","operator":"Exists","effect":"NoExecute","tolerationSeconds":300},
    {"key":"node.kubernetes.io/unreachable","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}],
  "priority":0,"enableServiceLinks":true,"preemptionPolicy":"PreemptLowerPriority")");

const Form kSidecar(R"(,{"name":"proxy","image":"registry.example/mesh/proxy:1.22.1",
  "args":["sidecar","--log-level=warning","--concurrency=2"],
  "resources":{"requests":{"cpu":"${cpu}m","memory":"64Mi"}},
  "terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File",
  "imagePullPolicy":"IfNotPresent"})");

const Form kOnePerHost(R"("affinity":{"podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[
  {"labelSelector":{"matchLabels":{"app.kubernetes.io/name":"${name}"}},"topologyKey":"kubernetes.io/hostname"}]}},)");

const Form kEvenOverZones(R"("topologySpreadConstraints":[{"maxSkew":1,"topologyKey":"topology.kubernetes.io/zone",
  "whenUnsatisfiable":"DoNotSchedule","labelSelector":{"matchLabels":{"app.kubernetes.io/name":"${name}"}}}],)");

const Form kNodeTie(R"("affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{
  "nodeSelectorTerms":[{"matchFields":[{"key":"metadata.name","operator":"In","values":["${node}"]}]}]}}},)");

const Form kSpecFields(R"("f:containers":{"k:{\"name\":\"main\"}":{".":{},
    "f:env":{".":{},"k:{\"name\":\"DATABASE_URL\"}":{".":{},"f:name":{},"f:valueFrom":{".":{},"f:secretKeyRef":{}}},
      "k:{\"name\":\"LOG_LEVEL\"}":{".":{},"f:name":{},"f:value":{}},
      "k:{\"name\":\"OTEL_SERVICE_NAME\"}":{".":{},"f:name":{},"f:value":{}},
      "k:{\"name\":\"POD_NAME\"}":{".":{},"f:name":{},"f:valueFrom":{".":{},"f:fieldRef":{}}}},
    "f:image":{},"f:imagePullPolicy":{},"f:livenessProbe":{".":{},"f:httpGet":{},"f:periodSeconds":{}},"f:name":{},
    "f:ports":{},"f:readinessProbe":{".":{},"f:httpGet":{},"f:periodSeconds":{}},
    "f:resources":{".":{},"f:limits":{".":{},"f:memory":{}},"f:requests":{".":{},"f:cpu":{},"f:memory":{}}},
    "f:volumeMounts":{}}},
  "f:dnsPolicy":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:volumes":{})");

const Form kPod(R"({"kind":"Pod","apiVersion":"v1","metadata":{"name":"${name}","generateName":"${owner}-",
  "namespace":"${ns}","uid":"${uid}","resourceVersion":"${version}","creationTimestamp":"${created}",${deletion}
  "labels":{${labels},"${hash_label}":"${hash}"},
  "annotations":{"prometheus.io/port":"8080","prometheus.io/scrape":"true"},
  "ownerReferences":[{"apiVersion":"apps/v1","kind":"${owner_kind}","name":"${owner}","uid":"${owner_uid}",
    "controller":true,"blockOwnerDeletion":true}],
  "managedFields":[{"manager":"kube-controller-manager","operation":"Update","apiVersion":"v1","time":"${created}",
    "fieldsType":"FieldsV1","fieldsV1":{"f:metadata":{"f:annotations":{},"f:generateName":{},"f:labels":{},
      "f:ownerReferences":{}},"f:spec":{${spec_fields}}}},
    {"manager":"kubelet","operation":"Update","apiVersion":"v1","time":"${changed}","fieldsType":"FieldsV1",
    "fieldsV1":{"f:status":{"f:conditions":{
      "k:{\"type\":\"ContainersReady\"}":{".":{},"f:lastTransitionTime":{},"f:status":{},"f:type":{}},
      "k:{\"type\":\"Ready\"}":{".":{},"f:lastTransitionTime":{},"f:status":{},"f:type":{}}},
      "f:containerStatuses":{},"f:hostIP":{},"f:phase":{},"f:podIP":{},"f:startTime":{}}},"subresource":"status"}]},
  "spec":{${placement}${spec}},"status":{)");

const Form kBoundStatus(R"("phase":"Pending","conditions":[
  {"type":"PodScheduled","status":"True","lastProbeTime":null,"lastTransitionTime":"${created}"}],)");

const Form kRunningStatus(R"("phase":"Running","conditions":[
    {"type":"PodReadyToStartContainers","status":"True","lastProbeTime":null,"lastTransitionTime":"${started}"},
    {"type":"Initialized","status":"True","lastProbeTime":null,"lastTransitionTime":"${created}"},
    {"type":"Ready","status":"${ready}","lastProbeTime":null,"lastTransitionTime":"${changed}"},
    {"type":"ContainersReady","status":"${ready}","lastProbeTime":null,"lastTransitionTime":"${changed}"},
    {"type":"PodScheduled","status":"True","lastProbeTime":null,"lastTransitionTime":"${created}"}],
  "hostIP":"${host_ip}","hostIPs":[{"ip":"${host_ip}"}],"podIP":"${ip}","podIPs":[{"ip":"${ip}"}],
  "startTime":"${created}","containerStatuses":[)");

const Form kContainerStatus(R"({"name":"${name}","state":{"running":{"startedAt":"${started}"}},"lastState":{},
  "ready":${ready},"restartCount":0,"image":"registry.example/${image}",
  "imageID":"registry.example/${image}@sha256:${digest}","containerID":"containerd://${id}","started":true})");

std::string spacing_rule(const App& app) {
  if (app.spacing == Spacing::None) return "";
  return (app.spacing == Spacing::OnePerHost ? kOnePerHost : kEvenOverZones).fill({{"name", app.name}});
}

std::string placement_of(const LivePod& pod) {
  if (pod.machine == nullptr) return "";
  const std::string tie = pod.app->is_daemon ? kNodeTie.fill({{"node", pod.machine->name}}) : "";
  return tie + R"("nodeName":")" + pod.machine->name + R"(",)";
}

std::string address_of(const LivePod& pod) {
  if (pod.app->is_agent) return pod.machine->agent_ip;
  return fmt::format("100.{}.{}.{}", 64 + (pod.serial >> 16U) % 64, (pod.serial >> 8U) % 256, pod.serial % 256);
}

void append_running_status(std::string& out, const LivePod& pod, const PodTemplate& shared, std::string_view created,
                           std::string_view changed) {
  const std::string started = format_rfc3339(pod.started);
  const bool ready = pod.stage == Stage::Ready;
  kRunningStatus.append_to(out, {{"created", created},
                                 {"started", started},
                                 {"changed", changed},
                                 {"ready", ready ? "True" : "False"},
                                 {"host_ip", pod.machine->ip},
                                 {"ip", address_of(pod)}});
  const auto append_container = [&](Part part, std::string_view name, std::string_view image) {
    kContainerStatus.append_to(out, {{"name", name},
                                     {"started", started},
                                     {"ready", ready ? "true" : "false"},
                                     {"image", image},
                                     {"digest", shared.image_digest},
                                     {"id", pod.container_id(part)}});
  };
  append_container(Part::Main, "main", pod.app->key() + ":2.14.3");
  if (pod.app->has_sidecar) {
    out += ',';
    append_container(Part::Sidecar, "proxy", "mesh/proxy:1.22.1");
  }
  out += "],";
}

}  // namespace

PodTemplate::PodTemplate(const App& app)
    : labels(kLabels.fill({{"name", app.name}, {"ns", app.ns}})),
      spec(kPodSpec.fill(
          {{"name", app.name},
           {"ns", app.ns},
           {"cpu", std::to_string(app.millicores)},
           {"memory", std::to_string(kMebibytesPerMillicore * app.millicores)},
           {"cpu_limit", app.has_limit ? fmt::format(R"("cpu":"{}m",)", kLimitOverRequest * app.millicores) : ""},
           {"sidecar", app.has_sidecar ? kSidecar.fill({{"cpu", std::to_string(kSidecarMillicores)}}) : ""},
           {"spacing", spacing_rule(app)}})),
      spec_fields(kSpecFields.fill({})),
      owner_uid(Dice(app.seed + 1).uuid()),
      image_digest(Dice(app.seed + 2).hex(64)) {}

void append_pod(std::string& out, const LivePod& pod, const PodTemplate& shared, int64_t version) {
  const App& app = *pod.app;
  const std::string created = format_rfc3339(pod.created);
  const std::string changed = format_rfc3339(pod.changed);
  const std::string deletion = pod.stage == Stage::Terminating
                                   ? fmt::format(R"("deletionTimestamp":"{}","deletionGracePeriodSeconds":30,)",
                                                 format_rfc3339(pod.changed + 30s))
                                   : "";
  kPod.append_to(out, {{"name", pod.name()},
                       {"owner", app.pod_owner()},
                       {"ns", app.ns},
                       {"uid", pod.uid()},
                       {"version", std::to_string(version)},
                       {"created", created},
                       {"changed", changed},
                       {"deletion", deletion},
                       {"labels", shared.labels},
                       {"hash_label", app.is_daemon ? "controller-revision-hash" : "pod-template-hash"},
                       {"hash", app.template_hash},
                       {"owner_kind", app.is_daemon ? "DaemonSet" : "ReplicaSet"},
                       {"owner_uid", shared.owner_uid},
                       {"spec_fields", shared.spec_fields},
                       {"placement", placement_of(pod)},
                       {"spec", shared.spec}});
  if (pod.has_started()) {
    append_running_status(out, pod, shared, created, changed);
  } else if (pod.machine != nullptr) {
    kBoundStatus.append_to(out, {{"created", created}});
  } else {
    out += R"("phase":"Pending",)";
  }
  out += R"("qosClass":"Burstable"}})";
}

}  // namespace tidewater::bench
