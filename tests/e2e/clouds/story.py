"""One run of the real coordinators, which takes a pool of each provider through the same steps, side by side."""
import contextlib
import functools
import json
import signal
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bed.cluster import Cluster
from bed.installation import Tidewater
from bed.process import log_path
from bed.waiting import PATIENCE_SECONDS, wait_for

from .base import Fault, Json, Kind
from .driver import CLUSTER
from .hosted import HostedPool, Sight

_TIMERS = {"cool_down_duration": "1s", "unneeded_duration": "2s", "scan_interval": "1s",
           "node_delete_delay_after_taint": "1s"}


@dataclass(frozen=True)
class Step:
    before: Sight
    after: Sight
    orphan: Json | None  # the intent that a killed leader left


class Story:
    """It only acts and records. A pool that gets stuck drops out, so that the others still have their results."""

    def __init__(self, cluster: Cluster, tidewater: Tidewater, pools: list[HostedPool]) -> None:
        self.pools = {pool.provider: pool for pool in pools}
        self.reports: dict[str, Json] = {}  # of `tidewater pools`, by step
        # By its kind and then its origin. It is gathered after each step, since a restart compresses the history.
        self.output: dict[str, dict[object, bytes]] = defaultdict(dict)
        self._cluster = cluster
        self._tidewater = tidewater
        self._going = list(pools)
        self._stuck: dict[str, str] = {}  # why, by provider
        self._sights: dict[str, Sight] = {}  # the latest, by provider
        self._steps: dict[tuple[str, str], Step] = {}
        self._orphans: dict[str, Json | None] = {}

    def step(self, name: str, provider: str) -> Step:
        assert (name, provider) in self._steps, self._stuck.get(provider)
        return self._steps[name, provider]

    def start(self) -> None:
        self._tidewater.start(json.dumps({
            "mode": "active", "providers": {pool.provider: pool.access().settings for pool in self._going},
            "node_autoscaling": _TIMERS | {
                "mode": "active", "cluster_id": CLUSTER, "max_drain_parallelism": len(self._going),
                "pools": [entry for pool in self._going for entry in pool.as_configured()]}}))
        self._wait_for_each("its place in `tidewater pools`", self._row)
        wait_for("the end of discovery", lambda: not self._tidewater.ask("pools")["discovering"])
        for pool in self._going:
            pool.name = self._row(pool)["name"]
            self._sights[pool.provider] = pool.look()
        self.settle("start", size=0, pods=0)

    def each(self, act: Callable[[HostedPool], object], fault: Fault | None = None) -> None:
        """The fault befalls the write that this leads to. With HANG, the leader is killed once it has sent all."""
        for pool in self._going:
            if fault:
                pool.cloud.spoil_next(Kind.WRITE, fault)
            act(pool)
        if fault is Fault.HANG:
            self._kill_leader_in_mid_write()

    def wait_for_reason(self, provider: str, words: str) -> None:
        self._wait_for_each(f"a reason with '{words}'",
                            lambda pool: pool.provider != provider or words in self._row(pool)["reason"])

    def settle(self, name: str, size: int, pods: int, but_for: str = "") -> None:
        """Ends a step, once each pool is at rest with so many nodes and ready pods, and the leader knows it."""
        def at_rest(pool: HostedPool) -> bool:
            sight = pool.look()
            if (sight.target, len(sight.machines), sight.nodes, len(sight.hosts), sight.intent) != (
                    size, size, sight.machines, pods, None):
                raise OSError(repr(sight))
            row = self._row(pool)
            return (row["target"], row["ready"]) == (size, size)

        self._wait_for_each(f"the end of the step '{name}'", lambda pool: pool.provider == but_for or at_rest(pool))
        for pool in self._going:
            before, self._sights[pool.provider] = self._sights[pool.provider], pool.look()
            self._steps[name, pool.provider] = Step(before, self._sights[pool.provider],
                                                    self._orphans.pop(pool.provider, None))
        self.reports[name] = self._tidewater.ask("pools")
        self._gather_output(name)

    def _row(self, pool: HostedPool) -> Json:
        rows = self._tidewater.ask("pools")["pools"]
        return next((row for row in rows if (row["provider"], row["id"]) == (pool.provider, pool.group)), {})

    def _wait_for_each(self, what: str, probe: Callable[[HostedPool], object]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        for pool in list(self._going):
            try:
                wait_for(what, functools.partial(probe, pool), max(0, deadline - time.monotonic()))
            except AssertionError as error:
                self._going.remove(pool)
                self._stuck[pool.provider] = f"{error}\n{self._tidewater.cli('status').stdout}"

    def _kill_leader_in_mid_write(self) -> None:
        leader = self._tidewater.leader()
        self._wait_for_each("a write", lambda pool: pool.writes() != self._sights[pool.provider].writes)
        leader.stop(signal.SIGKILL)
        self._orphans = {pool.provider: pool.intent() for pool in self._going}
        self._tidewater.leader()  # the other one, since this is held down
        leader.release()
        self._tidewater.wait_until_ready(leader)

    def _gather_output(self, step: str) -> None:
        for command in (["status"], ["timeline", "--all"]):
            done = self._tidewater.cli(*command, "-o", "json")
            self.output[command[0]][step] = (done.stdout + done.stderr).encode()
        files: dict[str, list[Path]] = {
            "log": [log_path(coordinator.name) for coordinator in self._tidewater.coordinators],
            "history": [path for path in self._cluster.kubelet.claims.rglob("*") if path.is_file()]}
        for kind, paths in files.items():
            for path in paths:
                with contextlib.suppress(FileNotFoundError):  # a store deletes files as it goes
                    self.output[kind][path] = path.read_bytes()
