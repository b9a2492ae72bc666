"""Times the refusal of bad files, and the reading of the largest good one. Prints Markdown, and exits 1 on a miss."""
import itertools
import resource
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/e2e"))

from bad_inputs import CASES, MEMORY_CAP_BYTES, MIB, run_capped  # noqa: E402
from dumps import item_template, run_plan, write_list  # noqa: E402

MAX_REFUSAL_SECONDS = 1
PODS = 150_000


def peak_mib() -> int:
    """Of the largest child so far."""
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024


def time_refusals(folder: Path) -> bool:
    slowest: dict[str, float] = {}
    for case in CASES:
        path = folder / "input"
        case.write(path)
        began = time.monotonic()
        done = run_capped(case.command, path)
        slowest[case.fault] = max(slowest.get(case.fault, 0), time.monotonic() - began)
        path.unlink()
        if done.returncode != 2 or case.message not in done.stderr:
            sys.exit(f"{case.command} did not refuse {case.fault}: {done.stderr}")
    print("| Input | Slowest refusal |\n|---|---|")
    for fault, seconds in slowest.items():
        print(f"| {fault} | {seconds:.2f} s |")
    print(f"\n{len(CASES)} refusals under a cap of {MEMORY_CAP_BYTES // MIB} MiB; the largest took {peak_mib()} MiB.")
    return max(slowest.values()) <= MAX_REFUSAL_SECONDS


def write_dump(path: Path) -> None:
    """Indented as kubectl does. The last pod alone is pending, so a plan shows that all of it was read."""
    container = {"name": "app", "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}},
                 "env": [{"name": f"SETTING_{number}", "value": "x" * 40} for number in range(44)]}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "$pod", "namespace": "shop", "resourceVersion": "1"},
           "spec": {"nodeName": "$node", "containers": [container]}, "status": {"phase": "Running"}}
    running = item_template(pod, "json")
    pod["spec"] = {"containers": [container]}
    pod["status"] = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
    items = (running.substitute(pod=f"pod-{number}", node=f"node-{number // 30}") for number in range(PODS - 1))
    write_list(path, itertools.chain(items, [item_template(pod, "json").substitute(pod="last")]))


def time_dump(folder: Path) -> None:
    dump = folder / "pods.json"
    write_dump(dump)
    run = run_plan("-f", dump)
    if "some pods wait for a node" not in run.remarks:
        sys.exit(f"the dump was not read to its end: {run.remarks}")
    print(f"A dump of {PODS:,} pods, {dump.stat().st_size // MIB:,} MiB, took {run.seconds:.0f} s and "
          f"{run.peak_mib:,.0f} MiB.")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        in_time = time_refusals(Path(folder))
        time_dump(Path(folder))
    return 0 if in_time else 1


if __name__ == "__main__":
    sys.exit(main())
