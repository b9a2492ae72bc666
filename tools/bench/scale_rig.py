"""A real coordinator on a generated cluster, and what can be seen of it from outside."""
import json
import os
import re
import socket
import ssl
import subprocess
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MIB = 1 << 20
SCRAPE_PERIOD_SECONDS = 0.25
CENSUS_PERIOD_SECONDS = 2
PATIENCE_SECONDS = 300
WHOLE_WITHIN_SECONDS = 120
PROGRESS_PERIOD_SECONDS = 10
STEP_FACTOR = 2
# No proxy setting, kubeconfig or cloud credential of the user's reaches a child.
ENVIRONMENT = {"PATH": "/usr/bin:/bin"}
_METRIC = re.compile(r"^tidewater_(tick_seconds_sum|tick_seconds_count|ready|agents_reporting|history_recording) (\S+)",
                     re.MULTILINE)


class RigError(Exception):
    """The run cannot go on."""


@dataclass(frozen=True)
class Setup:
    programs: Path
    generator: Path
    scaler_spec: str
    extra_config: str
    history_cap_mib: int
    preloaded: bool = False  # With a trusted forecast for every scaler.


@dataclass(frozen=True)
class Reading:
    """The coordinator at one moment."""
    time: float
    cpu_seconds: float
    rss_mib: float
    peak_rss_mib: float
    threads: int
    descriptors: int
    history_mib: float
    metrics: dict[str, float]

    @property
    def ticks(self) -> int:
        return int(self.metrics["tick_seconds_count"])


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def process_status(pid: int) -> dict[str, int]:
    lines = Path(f"/proc/{pid}/status").read_text()
    return {name: int(value) for name, value in re.findall(r"^(VmRSS|VmHWM|Threads):\s+(\d+)", lines, re.MULTILINE)}


def _folder_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        try:
            total += path.stat().st_size
        except FileNotFoundError:  # It was compacted away.
            continue
    return total


def _free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
    return ports


def _stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    try:
        process.wait(60)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


def _local_opener() -> urllib.request.OpenerDirector:
    self_signed = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    self_signed.check_hostname = False
    self_signed.verify_mode = ssl.CERT_NONE
    return urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                       urllib.request.HTTPSHandler(context=self_signed))


class Generator:
    """tidewater-bench-cluster. `acts` is all that it has reported the coordinator to have done."""

    def __init__(self, setup: Setup, nodes: int, keys: Path, history: Path, stack: ExitStack) -> None:
        preload = [f"--preload={history}"] if setup.preloaded else []
        self.process = subprocess.Popen(
            [setup.generator, "--nodes", str(nodes), "--keys", keys, "--scaler-spec", setup.scaler_spec, *preload],
            env=ENVIRONMENT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        stack.callback(_stop, self.process)
        self.description = self._answer()
        self.acts: list[dict[str, Any]] = []

    def _answer(self) -> dict[str, Any]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise RigError(f"the generator has exited with status {self.process.wait()}")
        return json.loads(line)

    def ask(self, command: str) -> dict[str, Any]:
        print(command, file=self.process.stdin, flush=True)
        return self._answer()

    def report(self) -> dict[str, Any]:
        report = self.ask("report")
        self.acts += [{**act, "time": act["unix_ms"] / 1000} for act in report.pop("acts")]
        return {**report, "time": time.time(), "cpu_seconds": cpu_seconds(self.process.pid)}

    def step(self, count: int, at: float, seconds: int) -> list[str]:
        workloads = self.ask(f"step {count} {STEP_FACTOR} {round(1000 * at)} {seconds}")["workloads"]
        if len(workloads) < count:
            raise RigError(f"{count} workloads were to step, but only {len(workloads)} are at rest")
        return workloads

    def acts_since(self, since: float, *kinds: str) -> list[dict[str, Any]]:
        self.report()
        return [act for act in self.acts if act["time"] >= since and act["kind"] in kinds]


class Rig:
    """Its thread adds to `readings` four times a second."""

    def __init__(self, setup: Setup, nodes: int, folder: Path, stack: ExitStack) -> None:
        self.nodes = nodes
        self.folder = folder
        self.history = folder / "history"
        self.readings: list[Reading] = []
        self._opener = _local_opener()
        (folder / "keys").mkdir(parents=True)
        self.generator = Generator(setup, nodes, folder / "keys", self.history, stack)
        self._write_files(setup)
        self._admin_port, self._health_port, metrics_api_port = _free_ports(3)
        (self.overloaded_at_start,) = self.generator.step(1, time.time() - 1, PATIENCE_SECONDS)
        self.started = time.time()
        self.coordinator = subprocess.Popen(
            ["setpriv", "--pdeathsig", "TERM", setup.programs / "tidewater-coordinator",
             f"--config={folder}/config.yaml", f"--kubeconfig={folder}/kubeconfig", f"--keys={folder}/keys",
             "--identity=bench", "--bind=127.0.0.1", f"--admin-port={self._admin_port}",
             f"--health-port={self._health_port}", f"--metrics-api-port={metrics_api_port}",
             f"--metrics-api-tls={folder}/keys", f"--agent-port={self.generator.description['agent_port']}"],
            env={**ENVIRONMENT, "AWS_ACCESS_KEY_ID": "bench", "AWS_SECRET_ACCESS_KEY": "bench"}, text=True,
            stdin=subprocess.DEVNULL, stdout=stack.enter_context((folder / "coordinator.log").open("w")),
            stderr=subprocess.STDOUT)
        stack.callback(_stop, self.coordinator)
        print(f"{nodes:,} nodes: the coordinator's pid is {self.coordinator.pid}, and the generator's "
              f"{self.generator.process.pid}", file=sys.stderr, flush=True)
        self._done = threading.Event()
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(self._done.set)

    def _write_files(self, setup: Setup) -> None:
        """The endpoint takes all of the provider's calls, those for credentials too."""
        url = f"http://127.0.0.1:{self.generator.description['api_port']}"
        pools = [{"name": name, "provider": "aws", "id": name, "max": 1000}
                 for name in self.generator.description["groups"]]
        config = {"mode": "active",
                  "history": {"path": str(self.history), "max_size": f"{setup.history_cap_mib}Mi"},
                  "providers": {"aws": {"region": "us-east-1", "endpoint": url,
                                        "credentials": {"source": "environment"}}},
                  "node_autoscaling": {"mode": "active", "unneeded_duration": "24h", "pools": pools}}
        lines = [f"{key}: {json.dumps(value)}" for key, value in config.items()]
        (self.folder / "config.yaml").write_text("\n".join([*lines, setup.extra_config, ""]))
        (self.folder / "kubeconfig").write_text(json.dumps({
            "current-context": "bench", "contexts": [{"name": "bench", "context": {"cluster": "bench"}}],
            "clusters": [{"name": "bench", "cluster": {"server": url}}]}))

    def _watch(self) -> None:
        pid = self.coordinator.pid
        descriptors, history_bytes, census_due = 0, 0, 0.0
        while not self._done.wait(SCRAPE_PERIOD_SECONDS):
            try:
                with self._opener.open(f"http://127.0.0.1:{self._health_port}/metrics", timeout=30) as answer:
                    metrics = {name: float(value) for name, value in _METRIC.findall(answer.read().decode())}
                if time.time() >= census_due:
                    descriptors, history_bytes = len(os.listdir(f"/proc/{pid}/fd")), _folder_bytes(self.history)
                    census_due = time.time() + CENSUS_PERIOD_SECONDS
                status = process_status(pid)
                self.readings.append(Reading(time.time(), cpu_seconds(pid), status["VmRSS"] / 1024,
                                             status["VmHWM"] / 1024, status["Threads"], descriptors,
                                             history_bytes / MIB, metrics))
            except (OSError, KeyError):  # It is not listening yet, or has exited, which `wait_for` reports.
                continue

    def wait_for(self, condition: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> bool:
        deadline = time.time() + seconds
        while not (self.readings and condition()):
            if self.coordinator.poll() is not None:
                last_words = (self.folder / "coordinator.log").read_text().strip().rpartition("\n")[2]
                raise RigError(f"the coordinator has exited with status {self.coordinator.returncode}: {last_words}")
            if time.time() > deadline:
                return False
            time.sleep(SCRAPE_PERIOD_SECONDS)
        return True

    def wait_until_whole(self) -> bool:
        """It says how far it has come, since that can take long."""
        for _ in range(WHOLE_WITHIN_SECONDS // PROGRESS_PERIOD_SECONDS):
            if self.wait_for(lambda: self.is_whole(self.readings[-1]), PROGRESS_PERIOD_SECONDS):
                return True
            for reading in self.readings[-1:]:
                print(f"{reading.time - self.started:.0f} s: the view is {'' if reading.metrics['ready'] else 'in'}"
                      f"complete, and {reading.metrics['agents_reporting']:,.0f} agents are heard", file=sys.stderr)
        return False

    def require(self, what: str, condition: Callable[[], object]) -> None:
        if not self.wait_for(condition):
            raise RigError(f"waited {PATIENCE_SECONDS} s for {what}; the last reading is {self.readings[-1:]}")

    def wait_ticks(self, count: int) -> None:
        goal = self.readings[-1].ticks + count
        self.require(f"{count} ticks", lambda: self.readings[-1].ticks >= goal)

    def is_whole(self, reading: Reading) -> bool:
        """Whether the view of the cluster is complete, and every agent is heard."""
        return reading.metrics["ready"] == 1 and reading.metrics["agents_reporting"] == self.nodes

    def ask_admin(self, route: str) -> bytes:
        request = urllib.request.Request(f"https://127.0.0.1:{self._admin_port}{route}",
                                         headers={"X-Tidewater-Token": "bench"})
        with self._opener.open(request, timeout=PATIENCE_SECONDS) as answer:
            return answer.read()


@contextmanager
def running(setup: Setup, nodes: int, folder: Path) -> Iterator[Rig]:
    with ExitStack() as stack:
        yield Rig(setup, nodes, folder / str(nodes), stack)
