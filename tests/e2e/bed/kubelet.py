"""Stands in for the kubelet of every node.

One thread compares what should run with what does, a few times a second. It keeps no watch, so it needs no care
when the API server restarts.
"""
import contextlib
import itertools
import threading
import traceback
from collections.abc import Iterator
from pathlib import Path

from .containers import Burner, Container, Program
from .kube import Json, Kube, condition, timestamp
from .network import HOST_ADDRESS, SUBNET
from .nodes import Nodes
from .process import log_path
from .volumes import Volumes

_PERIOD_SECONDS = 0.25
_PASSES_PER_NODE_SYNC = 4

# A pod with this label gets no process, and whoever made it writes its status.
HOLLOW = "bed.test/hollow"


def _path(pod: Json) -> str:
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


@contextlib.contextmanager
def _retried_next_pass() -> Iterator[None]:
    """A missing Secret or an API server that is down is ordinary, and must not hold up other pods."""
    try:
        yield
    except Exception as error:
        with log_path("kubelet").open("a") as log:
            print(timestamp(), error if isinstance(error, OSError) else traceback.format_exc(), file=log)


class Kubelet(contextlib.AbstractContextManager["Kubelet"]):
    """The public methods are for the tests' thread."""

    def __init__(self, api: Kube, nodes: Nodes, directory: Path) -> None:
        self.claims = directory / "claims"  # holds a directory for each PersistentVolumeClaim
        self.slow_to_start: set[str] = set()  # namespaces whose new pods stay Pending on their nodes
        self.slow_to_stop: set[str] = set()  # namespaces whose deleted pods stay Terminating
        self._api = api
        self._nodes = nodes
        self._directory = directory
        self._addresses = itertools.islice(SUBNET.hosts(), 1, None)
        self._containers: dict[str, Container] = {}  # by pod UID
        self._loads: dict[tuple[str, str], float] = {}
        self._loads_lock = threading.Lock()  # held to tell burners their load, and to take a container away
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kubelet", daemon=True)
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def set_load(self, namespace: str, app: str, millicores: float) -> None:
        """Shares this much load evenly among the ready pods labelled app=APP, however many there are at the time."""
        self._loads[namespace, app] = millicores
        self._share_load(namespace, app)

    def pods_directory(self, node: str) -> Path:
        """Stands for that node's /var/lib/kubelet/pods."""
        directory = self._directory / node / "pods"
        directory.mkdir(mode=0o750, parents=True, exist_ok=True)
        return directory

    def programs(self) -> list[Program]:
        return [container for container in list(self._containers.values()) if isinstance(container, Program)]

    def all_burners(self) -> list[Burner]:
        return [container for container in list(self._containers.values()) if isinstance(container, Burner)]

    def burners(self, namespace: str, app: str) -> list[Burner]:
        return [burner for burner in self.all_burners() if burner.pod["metadata"]["namespace"] == namespace
                and burner.pod["metadata"].get("labels", {}).get("app") == app]

    def _run(self) -> None:
        passes = itertools.count()
        while not self._stopping.wait(_PERIOD_SECONDS):
            if next(passes) % _PASSES_PER_NODE_SYNC == 0:
                with _retried_next_pass():
                    self._nodes.sync()
            with _retried_next_pass():
                self._sync_pods()
                for namespace, app in list(self._loads):
                    self._share_load(namespace, app)
        for container in self._containers.values():
            container.close()

    def _sync_pods(self) -> None:
        # From the API server's cache, so that unbound pods cost next to nothing.
        bound = self._api.items("/api/v1/pods", fieldSelector="spec.nodeName!=", labelSelector=f"!{HOLLOW}",
                                resourceVersion="0")
        pods = {pod["metadata"]["uid"]: pod for pod in bound
                if pod["status"]["phase"] != "Succeeded" or "deletionTimestamp" in pod["metadata"]}
        wanted = {uid for uid, pod in pods.items()
                  if "deletionTimestamp" not in pod["metadata"] and pod["spec"]["nodeName"] in self._nodes.cgroups}
        for uid in self._containers.keys() - wanted:
            with self._loads_lock:
                container = self._containers.pop(uid)
            container.close()
        for uid, pod in pods.items():
            with _retried_next_pass():
                if uid in wanted:
                    self._keep_running(uid, pod)
                elif pod["metadata"]["namespace"] not in self.slow_to_stop:
                    self._api.delete(_path(pod), gracePeriodSeconds=0, preconditions={"uid": uid})

    def _keep_running(self, uid: str, pod: Json) -> None:
        if uid not in self._containers:
            if pod["metadata"]["namespace"] in self.slow_to_start:
                return
            self._containers[uid] = self._create(pod)
        self._containers[uid].sync()
        self._report(pod, self._containers[uid])

    def _create(self, pod: Json) -> Container:
        pod = pod | {"status": pod["status"] | {"podIP": str(next(self._addresses))}}
        node_cgroup = self._nodes.cgroups[pod["spec"]["nodeName"]]
        if not pod["spec"]["containers"][0]["image"].startswith("tidewater:"):
            return Burner(pod, node_cgroup)
        volumes = Volumes(self._api, pod, self._directory / pod["metadata"]["uid"], self.claims, node_cgroup,
                          self.pods_directory(pod["spec"]["nodeName"]))
        return Program(pod, node_cgroup, self._api, volumes)

    def _report(self, pod: Json, container: Container) -> None:
        ready, now = container.ready, timestamp()
        # Helm gives up on a pod in a crash loop, and one that still waits for its Secret is in none.
        waiting = {"reason": "CrashLoopBackOff" if container.starts else "ContainerCreating"}
        state: Json = {"running": {"startedAt": container.started_at}} if container.running else {"waiting": waiting}
        if container.succeeded:
            state = {"terminated": {"exitCode": 0, "reason": "Completed"}}
        entry = {"name": container.spec["name"], "image": container.spec["image"], "imageID": "",
                 "containerID": f"containerd://{container.id}", "restartCount": max(0, container.starts - 1),
                 "ready": ready, "started": container.running, "state": state}
        shown = pod["status"].get("containerStatuses", [{}])[0]
        changed = [{"type": kind, "status": str(value), "lastTransitionTime": now}
                   for kind, value in {"Initialized": True, "ContainersReady": ready, "Ready": ready}.items()
                   if condition(pod, kind).get("status") != str(value)]
        if not changed and all(shown.get(key) == value for key, value in entry.items()):
            return
        address = container.pod["status"]["podIP"]
        phase = "Succeeded" if container.succeeded else "Running"
        status = {"phase": phase, "startTime": pod["status"].get("startTime", now), "hostIP": HOST_ADDRESS,
                  "podIP": address, "podIPs": [{"ip": address}], "conditions": changed, "containerStatuses": [entry]}
        # A strategic merge keeps the scheduler's condition. The UID guards a StatefulSet's next pod of this name.
        self._api.patch(f"{_path(pod)}/status", {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status},
                        "strategic-merge")

    def _share_load(self, namespace: str, app: str) -> None:
        with self._loads_lock:
            burners = [burner for burner in self.burners(namespace, app) if burner.ready]
            # The busiest first, so that the total is never too high while the shares change.
            for burner in sorted(burners, key=lambda burner: -burner.millicores):
                burner.burn(self._loads[namespace, app] / len(burners))
