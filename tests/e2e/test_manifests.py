"""What the API server makes of the chart: the schemas of the custom resources, the roles and the credentials."""
import re

import pytest
import yaml

from bed.chart import MANIFESTS, render, setup_for
from bed.installation import NAMESPACE, POOL_STATES, pool, with_pools
from bed.kube import ApiError
from bed.waiting import wait_for
from bed.workloads import cpu_at, ladder, target

SCALERS = "/apis/tidewater.dev/v1/namespaces/default/workloadscalers"
AVERAGE = {"type": "AverageValue", "averageValue": "1500m"}
METRIC = {"name": "queue", "selector": {"matchLabels": {"a": "b"},
                                        "matchExpressions": [{"key": "c", "operator": "In", "values": ["d"]}]}}
RULES = {"stabilizationWindowSeconds": 60, "selectPolicy": "Min",
         "policies": [{"type": "Pods", "value": 2, "periodSeconds": 60}]}
WHOLE_HPA_SPEC = {
    "minReplicas": 1, "maxReplicas": 9,
    "behavior": {"scaleUp": RULES | {"tolerance": 0.05}, "scaleDown": RULES | {"tolerance": "50m"}},
    "metrics": cpu_at(50) + [
        {"type": "ContainerResource", "containerResource": {"name": "memory", "container": "app", "target": AVERAGE}},
        {"type": "Pods", "pods": {"metric": METRIC, "target": AVERAGE}},
        {"type": "Object", "object": {"describedObject": target("other"), "metric": METRIC,
                                      "target": {"type": "Value", "value": 10}}},
        {"type": "External", "external": {"metric": METRIC, "target": AVERAGE}}]}


def try_scaler(cluster, spec):
    return cluster.api.create(f"{SCALERS}?dryRun=All&fieldValidation=Strict", {
        "apiVersion": "tidewater.dev/v1", "kind": "WorkloadScaler", "metadata": {"name": "web"},
        "spec": {"scaleTargetRef": target("web")} | spec})


@pytest.mark.parametrize("spec", [
    WHOLE_HPA_SPEC,
    {"maxReplicas": 3, "mode": "Observe", "warmUpSeconds": 5, "forecast": {"enabled": False}},
    {"maxReplicas": 3, "forecast": {"enabled": True}, "spareReplicas": 2},
    {"minReplicas": 0, "proportional": ladder((0, 0), (2, 1)) | {"nodeLabelSelector": "pool=web"}},
    {"metrics": [], "proportional": {"configMapRef": {"name": "dns-autoscaler"}}},
    {"proportional": {"linear": {"coresPerReplica": 256, "nodesPerReplica": 0.5, "min": 1, "max": 9,
                                 "preventSinglePointFailure": True, "includeUnschedulableNodes": True}}},
])
def test_a_sound_scaler_is_stored_whole(cluster, spec):
    assert try_scaler(cluster, spec)["spec"] == {"scaleTargetRef": target("web")} | spec


@pytest.mark.parametrize("spec, complaint", [
    ({}, "maxReplicas is required"),
    ({"metrics": cpu_at(50), "proportional": ladder((1, 1))}, "maxReplicas is required"),
    ({"maxReplicas": 0}, "spec.maxReplicas"),
    ({"maxReplicas": "many"}, "spec.maxReplicas"),
    ({"maxReplicas": 2, "minReplicas": 3}, "minReplicas must not exceed maxReplicas"),
    ({"maxReplicas": 2, "minReplicas": 0}, "minReplicas may be 0 only"),
    ({"maxReplicas": 2, "maxReplica": 3}, "unknown field"),
    ({"maxReplicas": 2, "mode": "Sometimes"}, "spec.mode"),
    ({"maxReplicas": 2, "scaleTargetRef": target("../other")}, "spec.scaleTargetRef.name"),
    ({"maxReplicas": 2, "metrics": cpu_at(0)}, "averageUtilization"),
    ({"maxReplicas": 2, "metrics": [{"type": "Resource"}]}, "the one source that type names"),
    ({"maxReplicas": 2, "behavior": {"scaleDown": {"stabilizationWindowSeconds": 3601}}}, "stabilizationWindowSeconds"),
    ({"maxReplicas": 2, "behavior": {"scaleUp": {"policies": [{"type": "Pods", "value": 1}]}}}, "periodSeconds"),
    ({"proportional": {}}, "exactly one of"),
    ({"proportional": ladder((1, 1)) | {"linear": {"nodesPerReplica": 1}}}, "exactly one of"),
    ({"proportional": ladder()}, "at least one step"),
    ({"proportional": ladder((1, 2, 3))}, "nodesToReplicas[0]"),
    ({"proportional": {"linear": {"nodesPerReplica": 0}}}, "above 0"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_nonsensical_scaler_is_rejected_with_the_cause(cluster, spec, complaint):
    with pytest.raises(ApiError) as refusal:
        try_scaler(cluster, spec)
    assert refusal.value.status in (400, 422)
    assert complaint in str(refusal.value)


def test_a_pool_state_is_created_with_its_intent_unless_that_is_nonsense(cluster):
    def try_intent(kind):
        return cluster.api.create(f"{POOL_STATES}?dryRun=All", {
            "apiVersion": "tidewater.dev/v1", "kind": "NodePoolState", "metadata": {"name": "spare"},
            "status": {"revision": 1, "intent": {"token": "t", "kind": kind, "from": 1, "to": 2}}})

    assert try_intent("Grow")["status"]["intent"]["to"] == 2
    with pytest.raises(ApiError, match="status.intent.kind"):
        try_intent("Explode")


@pytest.fixture(scope="module")
def every_right(cluster):
    config = yaml.safe_load(with_pools(pool(), recycle_node_deletion_enabled=True))
    config |= {"drive_hpas": True, "volumes": {"mode": "active"}, "metrics_api": {"enabled": True}}
    setup_for(yaml.safe_dump(config)).grant(cluster.api, and_no_more=True)


@pytest.mark.usefixtures("every_right")
@pytest.mark.parametrize("attributes", [
    {"verb": "get", "resource": "secrets", "namespace": NAMESPACE},
    {"verb": "create", "resource": "nodes"},
    {"verb": "deletecollection", "resource": "nodes"},
    {"verb": "create", "resource": "configmaps", "namespace": "kube-system"},
    {"verb": "patch", "resource": "configmaps", "namespace": "kube-system", "name": "coredns"},
    {"verb": "delete", "resource": "pods", "namespace": "default"},
    {"verb": "update", "group": "apps", "resource": "deployments", "namespace": "default"},
    {"verb": "patch", "group": "tidewater.dev", "resource": "workloadscalers", "namespace": "default"},
    {"verb": "update", "group": "coordination.k8s.io", "resource": "leases", "namespace": NAMESPACE, "name": "other"},
], ids=lambda attributes: f"{attributes['verb']} {attributes['resource']}")
def test_the_coordinator_lacks_the_rights_that_it_does_not_need(cluster, attributes):
    review = cluster.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": {
        "user": f"system:serviceaccount:{NAMESPACE}:tidewater-coordinator", "resourceAttributes": attributes}})
    assert not review["status"]["allowed"]


@pytest.mark.parametrize("provider", ["alibaba", "aws", "azure", "clusterapi", "gce"])
def test_a_providers_secret_is_optional_and_comes_as_variables_and_as_private_files(cluster, provider):
    stored = cluster.api.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/statefulsets/tidewater-coordinator")
    pod, secret = stored["spec"]["template"]["spec"], f"tidewater-{provider}"
    (container,) = pod["containers"]
    assert {"secretRef": {"name": secret, "optional": True}} in container["envFrom"]
    (mount,) = [mount for mount in container["volumeMounts"] if mount["mountPath"] == f"/etc/tidewater/{provider}"]
    assert {"name": mount["name"], "secret": {"secretName": secret, "optional": True, "defaultMode": 0o440}} \
        in pod["volumes"]


def pod_of(items, kind):
    """Without what needs other objects in its namespace."""
    (template,) = (item["spec"]["template"] for item in items if item["kind"] == kind)
    spec = {key: value for key, value in template["spec"].items()
            if key not in ("serviceAccountName", "priorityClassName")}
    return {"metadata": {"name": "trial"}, "spec": spec}


def test_only_the_agents_mount_keeps_the_pods_from_the_restricted_level(cluster, workloads):
    cluster.api.patch(f"/api/v1/namespaces/{workloads.namespace}",
                      {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}})
    items = render({"coordinator": {"storage": {"persistent": False}}})

    def refusal(kind):
        try:
            cluster.api.create(f"{workloads.pods}?dryRun=All", pod_of(items, kind))
        except ApiError as error:
            return str(error)
        return None

    assert re.search(r'"restricted:latest\\": restricted volume types \([^()]*hostPath[^()]*\)"',
                     wait_for("the label to count", lambda: refusal("DaemonSet")))
    assert refusal("StatefulSet") is None and refusal("Job") is None


def test_the_api_server_takes_every_plain_manifest_and_every_option_of_the_chart(cluster):
    def try_all(*source, stdin=""):
        cluster.control_plane.kubectl("apply", "--server-side", "--force-conflicts", "--dry-run=server",
                                      "--validate=strict", *source, stdin=stdin)

    try_all("--recursive", "-f", MANIFESTS)
    peer = [{"namespaceSelector": {"matchLabels": {"team": "a"}}}, {"ipBlock": {"cidr": "192.0.2.0/24"}}]
    own = {"podLabels": {"team": "a"}, "podAnnotations": {"note": "a: b"}, "tolerations": [{"operator": "Exists"}],
           "resources": {"limits": {"cpu": 1}}, "extraArgs": ["--bind", "::"], "nodeSelector": {"pool": "system"},
           "affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}}}
    try_all("-f", "-", stdin=yaml.safe_dump_all(render({
        "config": {"mode": "active", "providers": {"clusterapi": {"discovery": {"mode": "active"}}}},
        "image": {"repository": "registry.example:5000/a/tidewater", "tag": "1", "digest": "sha256:" + "0" * 64},
        "imagePullSecrets": [{"name": "pull"}], "logFormat": "json", "providerSecrets": {"aws": "", "gce": "mine"},
        "clusterApi": {"namespaces": ["default"]}, "networkPolicy": {"apiServerFrom": peer, "prometheusFrom": peer},
        "monitoring": {"dashboard": {"enabled": True}}, "agent": own,
        "coordinator": own | {
            "serviceAccountAnnotations": {"example.com/role": "a"}, "extraEnv": [{"name": "A", "value": "b"}],
            "extraVolumes": [{"name": "tmp", "emptyDir": {}}],
            "extraVolumeMounts": [{"name": "tmp", "mountPath": "/tmp"}],
            "topologySpreadConstraints": [{"topologyKey": "a", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]}})))


@pytest.mark.parametrize("verb", ["get", "list", "watch", "update", "patch", "delete"])
def test_the_key_maker_can_neither_read_nor_change_a_secret(cluster, verb):
    review = cluster.api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": {
        "user": f"system:serviceaccount:{NAMESPACE}:tidewater-keys",
        "resourceAttributes": {"verb": verb, "resource": "secrets", "namespace": NAMESPACE, "name": "tidewater-keys"}}})
    assert not review["status"]["allowed"]
