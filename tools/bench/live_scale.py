"""The coordinators' ticks, CPU, memory and requests while the real control plane holds hundreds of nodes."""
import contextlib
import itertools
import json
import math
import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bed.audit import Request
from bed.cloud import REGION
from bed.cloud_proxy import ENDPOINT
from bed.cluster import POOL_TAINT, ZONAL_POOLS, Cluster
from bed.containers import Program
from bed.installation import Tidewater, pool
from bed.kube import ApiError, Json, condition, http, timestamp
from bed.kubelet import HOLLOW
from bed.waiting import wait_until_equal
from bed.workloads import Workloads, cpu_at, deployment, ladder

_LONGEST_TICK_SECONDS = 1
_REPLICAS, _RAISED_REPLICAS = 10, 13
# Ten pods fill 60% of a node, so the raised counts fit too.
_REQUEST_MILLICORES = 30
_MOST_NODES_PER_POOL = 200  # the bed's cloud allows no more
_BURNING_WORKLOADS, _BURNING_REPLICAS = 5, 2
_BURNING_MILLICORES = 0.35 * _BURNING_REPLICAS * _REQUEST_MILLICORES
_SETTLE_TICKS = 10
_GIVE_UP_SECONDS = 600


@dataclass(frozen=True)
class Size:
    nodes: int
    pods: int
    busy_workloads: int
    phase_seconds: int

    @property
    def workloads(self) -> int:
        return self.pods // _REPLICAS

    def fault(self) -> str:
        """Empty if the bed can hold it."""
        if not 0 < self.nodes <= _MOST_NODES_PER_POOL * len(ZONAL_POOLS):
            return f"--nodes must be from 1 to {_MOST_NODES_PER_POOL * len(ZONAL_POOLS)}"
        if self.pods % _REPLICAS or not 0 < self.pods <= _REPLICAS * self.nodes:
            return f"--pods must be a positive multiple of {_REPLICAS}, and at most {_REPLICAS} for each node"
        if not 0 < self.busy_workloads <= self.workloads:
            return f"--busy-workloads must be from 1 to {self.workloads}, since each has {_REPLICAS} pods"
        return "" if self.phase_seconds >= 5 else "--phase-seconds must be at least 5"


@dataclass(frozen=True)
class _Reading:
    ticks: dict[float, float]  # how many took at most that many seconds
    cpu_seconds: float
    peak_mib: float


@dataclass(frozen=True)
class Cost:
    ticks: int
    longest_tick_seconds: float  # the bound of its bucket
    cores: float
    peak_mib: float  # since the process began


@dataclass(frozen=True)
class Phase:
    seconds: float
    costs: dict[str, Cost]  # by role
    requests: list[Request]


def _read(coordinator: Program) -> _Reading:
    reply = http("GET", coordinator.url("health") + "/metrics")
    reply.raise_for_status()
    buckets = re.findall(r'^tidewater_tick_seconds_bucket\{le="(.+)"\} (\S+)$', reply.text, re.MULTILINE)
    process = Path(f"/proc/{coordinator.pid}")
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return _Reading({float(bound): float(count) for bound, count in buckets},
                    (int(user) + int(system)) / os.sysconf("SC_CLK_TCK"), int(peak_kib) / 1024)


def _cost(before: _Reading, after: _Reading, seconds: float) -> Cost:
    ticks = {bound: count - before.ticks[bound] for bound, count in after.ticks.items()}
    total = int(ticks[math.inf])
    # A tick that never ends is in no bucket.
    longest = min(bound for bound, count in ticks.items() if count == total) if total else math.inf
    return Cost(total, longest, (after.cpu_seconds - before.cpu_seconds) / seconds, after.peak_mib)


class _Recorder:
    """Each phase begins where the one before it ended, so no tick goes uncounted."""

    def __init__(self, tidewater: Tidewater) -> None:
        self.phases: dict[str, Phase] = {}
        self._tidewater = tidewater
        leader = tidewater.leader()
        self._programs = {"leader": leader, "standby": tidewater.other_than(leader)}
        self._began, self._readings = time.time(), self._read_all()

    def end_phase(self, title: str) -> None:
        assert not any(program.crashes for program in self._programs.values()), "a coordinator exited"
        assert self._tidewater.leader() is self._programs["leader"], "the leader changed"
        ended, readings = time.time(), self._read_all()
        seconds = ended - self._began
        self.phases[title] = Phase(
            seconds, {role: _cost(self._readings[role], reading, seconds) for role, reading in readings.items()},
            [request for request in self._tidewater.audit.requests() if self._began <= request.time < ended])
        self._began, self._readings = ended, readings

    def _read_all(self) -> dict[str, _Reading]:
        return {role: _read(program) for role, program in self._programs.items()}


@contextlib.contextmanager
def _unless_deleted() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status != 404:
            raise


class _Load:
    """Deployments of pods with no process, whose scalers follow a ladder, and a few that use real CPU."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._api = cluster, cluster.api
        self._workloads = Workloads(cluster)
        self._wanted: dict[str, int] = {}

    def add_burning(self, name: str) -> None:
        self._workloads.deploy_outside_pool(name, _BURNING_REPLICAS, _REQUEST_MILLICORES)
        self._cluster.kubelet.set_load(self._workloads.namespace, name, _BURNING_MILLICORES)
        self._workloads.add_scaler(name, minReplicas=_BURNING_REPLICAS, maxReplicas=10, metrics=cpu_at(50))

    def add_hollow(self, name: str) -> None:
        # Only the pools' nodes claim to run Windows. With no grace period, a deleted pod needs no kubelet.
        made = deployment(name, _REPLICAS, _REQUEST_MILLICORES, {
            "nodeSelector": {"kubernetes.io/os": "windows"}, "tolerations": [POOL_TAINT],
            "terminationGracePeriodSeconds": 0})
        made["spec"]["template"]["metadata"]["labels"] = {"app": name, HOLLOW: "true"}
        self._api.create(self._workloads.deployments, made)
        self._workloads.add_scaler(name, proportional=ladder((1, _REPLICAS)))
        self._wanted[name] = _REPLICAS

    def ask_for(self, name: str, count: int) -> None:
        self._api.patch(f"{self._workloads.scalers}/{name}", {"spec": {"proportional": ladder((1, count))}})
        self._wanted[name] = count

    def run_until_ready(self) -> None:
        """Does the kubelets' part until each Deployment has just the pods that its ladder asks for."""
        deadline = time.monotonic() + _GIVE_UP_SECONDS
        while behind := self._behind():
            assert time.monotonic() < deadline, f"{len(behind)} Deployments never had their count, such as {behind[0]}"
            time.sleep(1)
            bound = self._api.items(self._workloads.pods, fieldSelector="spec.nodeName!=,status.phase=Pending",
                                    labelSelector=HOLLOW, resourceVersion="0")
            with ThreadPoolExecutor(4) as threads:
                list(threads.map(self._start, bound))

    def unsettled(self) -> list[str]:
        """The scalers that do not yet say that they work and have their count."""
        return [scaler["metadata"]["name"] for scaler in self._api.items(self._workloads.scalers)
                if condition(scaler, "ScalingActive").get("status") != "True"
                or scaler["status"]["currentReplicas"] != scaler["status"]["desiredReplicas"]]

    def _behind(self) -> list[str]:
        counts = {each["metadata"]["name"]: {each["spec"]["replicas"], each["status"].get("replicas"),
                                             each["status"].get("readyReplicas")}
                  for each in self._api.items(self._workloads.deployments, resourceVersion="0")}
        return [name for name, count in self._wanted.items() if counts.get(name) != {count}]

    def _start(self, pod: Json) -> None:
        status = {"phase": "Running", "startTime": timestamp(), "conditions": [{"type": "Ready", "status": "True"}]}
        with _unless_deleted():
            self._api.patch(f"{self._workloads.pods}/{pod['metadata']['name']}/status", {"status": status},
                            "strategic-merge")


def measure(cluster: Cluster, size: Size) -> dict[str, Phase]:
    """Every timer has its default. The pods stay, so the cluster is of no further use."""
    tidewater, load = Tidewater(cluster), _Load(cluster)
    pools = [pool(name, max=_MOST_NODES_PER_POOL) for name in ZONAL_POOLS]
    # First, since a node that Tidewater has marked as unneeded does not count as usable.
    for index, name in enumerate(ZONAL_POOLS):
        cluster.resize_pool(len(range(index, size.nodes, len(ZONAL_POOLS))), name)
    tidewater.start(json.dumps({"mode": "active", "providers": {"aws": {"region": REGION, "endpoint": ENDPOINT}},
                                "node_autoscaling": {"mode": "active", "pools": pools}}))
    recorder = _Recorder(tidewater)

    for number in range(_BURNING_WORKLOADS):
        load.add_burning(f"burning-{number}")
    names = [f"hollow-{number}" for number in range(size.workloads)]
    for name in names:
        load.add_hollow(name)
    load.run_until_ready()
    wait_until_equal("the number of unsettled scalers", lambda: len(load.unsettled()), 0)
    tidewater.wait_ticks(_SETTLE_TICKS)
    recorder.end_phase("Filling")

    time.sleep(size.phase_seconds)
    recorder.end_phase("Idle")

    counts, deadline = itertools.cycle((_RAISED_REPLICAS, _REPLICAS)), time.monotonic() + size.phase_seconds
    while time.monotonic() < deadline:
        count = next(counts)
        for name in names[:size.busy_workloads]:
            load.ask_for(name, count)
        load.run_until_ready()
    recorder.end_phase("Busy")
    return recorder.phases


def _kind_of(request: Request) -> str:
    """The audit log has a watch only once it is over."""
    return "watch, of any kind, when it ends" if request.verb == "watch" else f"{request.verb} `{request.resource}`"


def _report_requests(phases: dict[str, Phase]) -> None:
    counts = {title: Counter(map(_kind_of, phase.requests)) for title, phase in phases.items()}
    rows = {kind: [counts[title][kind] for title in phases] for kind in sorted(set().union(*counts.values()))}
    rows["All"] = [len(phase.requests) for phase in phases.values()]
    rows["Of them, answered 409 or 429"] = [sum(request.status in (409, 429) for request in phase.requests)
                                            for phase in phases.values()]
    print(f"| Requests a second, of both replicas | {' | '.join(phases)} |\n|---|{len(phases) * '---|'}")
    for kind, row in rows.items():
        rates = (f"{count / phase.seconds:.2f}" for count, phase in zip(row, phases.values()))
        print(f"| {kind} | {' | '.join(rates)} |")


def report(size: Size, phases: dict[str, Phase]) -> bool:
    """Returns whether the target is met."""
    print(f"| {size.nodes:,} nodes and {size.pods:,} pods | Ticks | Longest tick | CPU | Peak RSS so far |")
    print("|---|---|---|---|---|")
    for title, phase in phases.items():
        for role, cost in phase.costs.items():
            longest = (f"At most {1000 * cost.longest_tick_seconds:,.0f} ms" if math.isfinite(cost.longest_tick_seconds)
                       else "Beyond the histogram")
            print(f"| {title} for {phase.seconds:.0f} s, the {role} | {cost.ticks} | {longest} "
                  f"| {1000 * cost.cores:.0f} millicores | {cost.peak_mib:.0f} MiB |")
    print()
    _report_requests(phases)
    met = all(cost.longest_tick_seconds <= _LONGEST_TICK_SECONDS
              for phase in phases.values() for cost in phase.costs.values())
    print(f"\nThose nodes run no agent and those pods no process, so their {size.workloads} scalers are proportional; "
          f"{size.busy_workloads} of them go up and down while busy. Two further nodes have real agents, and "
          f"{_BURNING_WORKLOADS} further scalers follow the real CPU of {_BURNING_REPLICAS} pods each.")
    print(f"The target is no tick over {_LONGEST_TICK_SECONDS} s: {'met' if met else 'MISSED'}.\n")
    return met
