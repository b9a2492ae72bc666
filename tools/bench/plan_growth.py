"""How the cost of `tidewater plan` grows with ten times the pending pods. Prints Markdown, and exits 1 on a miss."""
import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/e2e"))

from dumps import Run, run_plan, write_list  # noqa: E402
from pending_cluster import NOW, PENDING_PER_APP, PENDING_PER_POOL, PendingCluster  # noqa: E402

_STEP, _MOST_GROWTH = 10, 12
# 50,000 pods as YAML are over one file's limit on values. The small dump is split alike, so each file grows tenfold.
_FILES = {"json": 1, "yaml": 3}


@dataclass(frozen=True)
class Case:
    title: str
    form: str
    as_tables: bool
    runs: int  # of which the cheapest counts, since other work only ever adds to a time
    pools_grow: bool = False  # Each pool is tried for every pod, so this is reported and not judged.


@dataclass(frozen=True)
class Cost:
    dump_mib: float
    cpu_seconds: float
    peak_mib: float


_CASES = [Case("JSON", "json", as_tables=False, runs=3),
          Case("JSON, printed as tables", "json", as_tables=True, runs=3),
          Case("JSON, with ten times the pools too", "json", as_tables=False, runs=3, pools_grow=True),
          Case("YAML", "yaml", as_tables=False, runs=1)]


def _check(cluster: PendingCluster, case: Case, run: Run) -> None:
    """A plan that left work out would be cheap for the wrong reason."""
    found: dict[str, object]
    if case.as_tables:
        found = {"workloads": run.output.count("Deployment/"),
                 "misfits": PENDING_PER_APP * run.output.count(f" and {PENDING_PER_APP - 1} more")}
    else:
        plan = json.loads(run.output)
        found = {"workloads": len(plan["workloads"]), "nodes": len(plan["nodes"]), "unplaced": len(plan["unplaced"]),
                 "misfits": sum(pod["code"] == "FitsNoPool" for pod in plan["unplaced"]),
                 "enough nodes": sum(pool["desired"] for pool in plan["pools"]) >= cluster.fewest_nodes}
    wanted = {"workloads": len(cluster.apps), "nodes": len(cluster.apps), "unplaced": cluster.misfits,
              "misfits": cluster.misfits, "enough nodes": True}
    if run.remarks or not found.items() <= wanted.items():
        sys.exit(f"the plan for {cluster.pending} pods ({case.title}) has {found}, not {wanted}\n{run.remarks[:2000]}")


def _measure(cluster: PendingCluster, case: Case) -> Cost:
    with tempfile.TemporaryDirectory() as folder:
        config, dump = Path(folder, "config.json"), Path(folder, "dump")
        config.write_text(json.dumps(cluster.config()))
        dump.mkdir()
        for part in range(_FILES[case.form]):
            write_list(dump / f"{part}.{case.form}", cluster.items(case.form, part, _FILES[case.form]))
        printing = [] if case.as_tables else ["-o", "json"]
        runs = [run_plan("-f", dump, "--config", config, "--now", NOW, *printing) for _ in range(case.runs)]
        _check(cluster, case, runs[0])
        return Cost(sum(file.stat().st_size for file in dump.iterdir()) / 2**20,
                    min(run.cpu_seconds for run in runs), min(run.peak_mib for run in runs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=5000, help="pending pods in the smaller dump (default: 5000)")
    parser.add_argument("--only", choices=list(_FILES), help="leave the other form out")
    arguments = parser.parse_args()
    if arguments.pods <= 0 or arguments.pods % PENDING_PER_POOL:
        parser.error(f"--pods must be a positive multiple of {PENDING_PER_POOL}")
    sizes = (arguments.pods, _STEP * arguments.pods)
    print(f"| `plan`, from {sizes[0]:,} to {sizes[1]:,} pending pods | Dump | CPU | Peak RSS |\n|---|---|---|---|")
    met = True
    for case in (case for case in _CASES if arguments.only in (None, case.form)):
        pools = [(size if case.pools_grow else sizes[0]) // PENDING_PER_POOL for size in sizes]
        small, large = (_measure(PendingCluster(*each), case) for each in zip(sizes, pools))
        cpu, memory = large.cpu_seconds / small.cpu_seconds, large.peak_mib / small.peak_mib
        met &= case.pools_grow or max(cpu, memory) <= _MOST_GROWTH
        print(f"| {case.title} | {small.dump_mib:,.0f} to {large.dump_mib:,.0f} MiB "
              f"| {small.cpu_seconds:.2f} to {large.cpu_seconds:.2f} s: {cpu:.1f}x "
              f"| {small.peak_mib:,.0f} to {large.peak_mib:,.0f} MiB: {memory:.1f}x |", flush=True)
    print(f"\nThe target is growth of at most {_MOST_GROWTH}x with the same pools: {'met' if met else 'MISSED'}.\n")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
