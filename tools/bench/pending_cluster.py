"""A dump of a cluster with many pending pods, in which all but the pools are in proportion to their number."""
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from string import Template

from dumps import Json, item_template

NOW = "2026-01-31T09:30:00Z"
# Each app comes with a node, which holds its running pods.
PENDING_PER_APP = 50
_RUNNING_PER_APP = 10
_APPS_PER_POOL = 20  # and per namespace
PENDING_PER_POOL = PENDING_PER_APP * _APPS_PER_POOL

_EARLIER = "2026-01-31T08:00:00Z"
_ZONE, _HOSTNAME = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
_NODE_CORES = 16
_ROOM = {"cpu": str(_NODE_CORES), "memory": "64Gi", "pods": "110"}
_SIZES = [(millicores, mebibytes) for mebibytes in (256, 512, 1024, 2048, 4096)
          for millicores in (100, 200, 250, 500, 750, 1000, 1500)]
_OWN_PODS = {"matchLabels": {"app": "$app"}}
_RULES: dict[str, Json] = {
    "none": {},
    "pool": {"nodeSelector": {"pool": "$pool"}},
    "apart": {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
        {"topologyKey": _HOSTNAME, "labelSelector": _OWN_PODS}]}}},
    "spread": {"topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": _ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": _OWN_PODS}]},
    "nowhere": {"nodeSelector": {"pool": "retired"}}}
_RULE_OF_APP = 9 * ["none"] + 6 * ["pool"] + 2 * ["apart"] + 2 * ["spread"] + ["nowhere"]


def _metadata(name: str, owner_kind: str = "", owner: str = "") -> Json:
    metadata: Json = {"name": name, "namespace": "$namespace", "uid": f"uid-{name}", "resourceVersion": "48151623",
                      "creationTimestamp": _EARLIER, "labels": {"app": "$app", "pod-template-hash": "7c9f8d6b5"}}
    if owner:
        metadata["ownerReferences"] = [{"apiVersion": "apps/v1", "kind": owner_kind, "name": owner,
                                        "uid": f"uid-{owner}", "controller": True, "blockOwnerDeletion": True}]
    return metadata


def _pod_spec(size: tuple[int, int], rule: str) -> Json:
    probe = {"httpGet": {"path": "/healthz", "port": 8080, "scheme": "HTTP"}, "periodSeconds": 10,
             "timeoutSeconds": 1, "failureThreshold": 3, "successThreshold": 1}
    container = {
        "name": "app", "image": "registry.example/$namespace/$app:1.42.0", "imagePullPolicy": "IfNotPresent",
        "env": [{"name": f"SETTING_{number}", "value": "x" * 40} for number in range(12)],
        "ports": [{"name": "http", "containerPort": 8080, "protocol": "TCP"}],
        "resources": {"requests": {"cpu": f"{size[0]}m", "memory": f"{size[1]}Mi"},
                      "limits": {"memory": f"{size[1]}Mi"}},
        "livenessProbe": probe, "readinessProbe": probe, "terminationMessagePath": "/dev/termination-log",
        "volumeMounts": [{"name": "token", "readOnly": True,
                          "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}]}
    sources = [{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
               {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}}]
    return {"containers": [container], "dnsPolicy": "ClusterFirst", "priority": 0, "restartPolicy": "Always",
            "schedulerName": "default-scheduler", "serviceAccountName": "default", "terminationGracePeriodSeconds": 30,
            "tolerations": [{"key": f"node.kubernetes.io/{fault}", "operator": "Exists", "effect": "NoExecute",
                             "tolerationSeconds": 300} for fault in ("not-ready", "unreachable")],
            "volumes": [{"name": "token", "projected": {"defaultMode": 420, "sources": sources}}]} | _RULES[rule]


def _app_objects(size: tuple[int, int], rule: str) -> dict[str, Json]:
    spec, replicas = _pod_spec(size, rule), PENDING_PER_APP + _RUNNING_PER_APP
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": _metadata("$pod", "ReplicaSet", "$app-7c9f8d6b5")}
    workload = {"apiVersion": "apps/v1", "status": {"replicas": replicas, "readyReplicas": _RUNNING_PER_APP},
                "spec": {"replicas": replicas, "selector": _OWN_PODS,
                         "template": {"metadata": {"labels": {"app": "$app"}}, "spec": spec}}}
    ready = [{"type": "Ready", "status": "True", "lastTransitionTime": _EARLIER}]
    refused = [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": _EARLIER,
                "message": "no node is available"}]
    return {
        "node": {"apiVersion": "v1", "kind": "Node",
                 "metadata": {"name": "$node", "uid": "uid-$node", "creationTimestamp": _EARLIER,
                              "labels": {"pool": "$pool", _ZONE: "$zone", _HOSTNAME: "$node"}},
                 "status": {"capacity": _ROOM, "allocatable": _ROOM, "conditions": ready}},
        "deployment": workload | {"kind": "Deployment", "metadata": _metadata("$app")},
        "replica_set": workload | {"kind": "ReplicaSet", "metadata": _metadata("$app-7c9f8d6b5", "Deployment", "$app")},
        "hpa": {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": _metadata("$app"),
                "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "$app"},
                         "maxReplicas": 2 * replicas, "metrics": [{"type": "Resource", "resource": {
                             "name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}}}]}},
        "pending": pod | {"spec": spec, "status": {"phase": "Pending", "qosClass": "Burstable", "conditions": refused}},
        "running": pod | {"spec": spec | {"nodeName": "$node"},
                          "status": {"phase": "Running", "startTime": _EARLIER, "conditions": ready}},
        "usage": {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetrics", "timestamp": NOW, "window": "15s",
                  "metadata": {"name": "$pod", "namespace": "$namespace"},
                  "containers": [{"name": "app", "usage": {"cpu": f"{size[0] // 2}m", "memory": "100Mi"}}]}}


@functools.cache
def _app_templates(size: tuple[int, int], rule: str, form: str) -> dict[str, Template]:
    return {role: item_template(item, form) for role, item in _app_objects(size, rule).items()}


def _size_of(app: int) -> tuple[int, int]:
    return _SIZES[app % len(_SIZES)]


def _rule_of(app: int) -> str:
    return _RULE_OF_APP[app % len(_RULE_OF_APP)]


@dataclass(frozen=True)
class PendingCluster:
    pending: int  # a multiple of PENDING_PER_POOL
    pools: int

    @property
    def apps(self) -> range:
        return range(self.pending // PENDING_PER_APP)

    @property
    def misfits(self) -> int:
        """The pending pods that fit no pool."""
        return PENDING_PER_APP * sum(_rule_of(app) == "nowhere" for app in self.apps)

    @property
    def fewest_nodes(self) -> float:
        """What the CPU requests of all the other pods add up to."""
        millicores = sum(_size_of(app)[0] * (_RUNNING_PER_APP + PENDING_PER_APP * (_rule_of(app) != "nowhere"))
                         for app in self.apps)
        return millicores / (1000 * _NODE_CORES)

    def config(self) -> Json:
        """No bound cuts the planning short."""
        return {"node_autoscaling": {"max_nodes_per_scaleup": self.pending, "pools": [
            {"name": f"pool-{number}", "min": 0, "max": self.pending, "node_selector": {"pool": f"pool-{number}"}}
            for number in range(self.pools)]}}

    def items(self, form: str, part: int, parts: int) -> Iterator[str]:
        for app in self.apps[part::parts]:
            templates, team = _app_templates(_size_of(app), _rule_of(app), form), app // _APPS_PER_POOL
            pool = team % self.pools
            names = {"app": f"app-{app}", "node": f"node-{app}", "pool": f"pool-{pool}", "namespace": f"team-{team}",
                     "zone": f"zone-{pool % 3}"}
            for role in ("node", "deployment", "replica_set", "hpa"):
                yield templates[role].substitute(names)
            for number in range(_RUNNING_PER_APP + PENDING_PER_APP):
                for role in ("running", "usage") if number < _RUNNING_PER_APP else ("pending",):
                    yield templates[role].substitute(names, pod=f"app-{app}-7c9f8d6b5-{number}")
