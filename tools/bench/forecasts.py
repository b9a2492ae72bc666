"""Measures forecasts and spare room with `tidewater simulate`, and prints Markdown tables.

Run it from the repository's root. It exits 1 if a target is missed.
"""
import argparse
import os
import random
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from simulated import DAY, Bench, Policy, Run, print_table

DAYS = 8
HOUR = 3600
RAMP_SECONDS = 90
NOISE = 0.04
FORECAST = ("--set", "forecast.enabled=true")
COMMON = ("--pod-start", "60s", "--score-after", "3d")
NAMES = {"overloaded_seconds": "Overloaded seconds", "replica_seconds": "Replica-seconds",
         "node_seconds": "Node-seconds"}
HEADINGS = ("Load", "Figure", "Tidewater", "Baseline", "Ratio", "At most", "Result")


def target(percent: int) -> tuple[str, str]:
    return "--set", f"metrics[0].resource.target.averageUtilization={percent}"


def daily_ramp(seed: int, wander_seconds: int) -> Iterable[float]:
    """10 cores, and 40 for eight hours of each day. The seed also puts the ramp at its own place in a bin."""
    generator = random.Random(f"ramp {seed}")
    usual_start = 9 * HOUR + generator.randrange(300)
    for _ in range(DAYS):
        start = usual_start + generator.randint(-wander_seconds, wander_seconds)
        for second in range(DAY):
            height = min(second - start, start + 8 * HOUR + RAMP_SECONDS - second) / RAMP_SECONDS
            yield (10 + 30 * min(1.0, max(0.0, height))) * generator.gauss(1, NOISE)


def run_all(jobs: Sequence[Callable[[], Run]]) -> list[Run]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda job: job(), jobs))


def judged(bench: Bench, name: str, pairs: Sequence[Run], targets: dict[str, float]) -> list[list[str]]:
    rows = []
    for figure, most in targets.items():
        ours, baseline = (sum(pair[side][figure] for pair in pairs) for side in (0, 1))
        ratio = f"{ours / baseline:.3f}x" if baseline else ""
        rows.append([name, NAMES[figure], f"{ours:,}", f"{baseline:,}", ratio, f"{most:g}x",
                     bench.verdict(ours <= most * baseline)])
    return rows


def measure_ramps(bench: Bench, seeds: range) -> None:
    cases = (
        ("A daily ramp", 0, (), {"overloaded_seconds": 0.02, "replica_seconds": 1.03}),
        ("Up to 5 min early or late", 300, (), {"overloaded_seconds": 0.1, "replica_seconds": 1.06}),
        ("With nodes that start in 3 min", 0, ("--node-start", "3m"), {"overloaded_seconds": 0.1, "node_seconds": 1.1}),
    )
    rows = (row for name, wander, options, targets in cases for row in judged(
        bench, name, run_all([partial(bench.run, daily_ramp(seed, wander), *COMMON, *FORECAST, *options)
                              for seed in seeds]), targets))
    print_table(f"Against stock: seeds {seeds[0]} to {seeds[-1]} together", HEADINGS, rows)


def run_file(bench: Bench, text: bytes, *options: str) -> Run:
    ours, stock = bench.simulate(text, *COMMON, *options)["policies"]
    return ours, stock


def policy_rows(policies: dict[str, Policy]) -> list[list[str]]:
    return [[name, f"{each['overloaded_seconds']:,}", f"{each['replica_seconds']:,}", f"{each['writes']:,}"]
            for name, each in policies.items()]


def measure_crane(bench: Bench, text: bytes) -> None:
    run = partial(run_file, bench, text, "--cores-per-unit", "0.2")
    (ours, stock_80), (_, stock_60), (plain, _) = run_all(
        [partial(run, *target(80), *FORECAST), partial(run, *target(60)), partial(run, *target(80))])
    print_table("Crane: a forecast at 80% against stock at 60%", HEADINGS, judged(
        bench, "`crane_input0.csv`", [(ours, stock_60)], {"overloaded_seconds": 1, "replica_seconds": 0.8}))
    print_table("Crane: each policy", ("Policy", *list(NAMES.values())[:2], "Writes"), policy_rows({
        "Stock at 60%": stock_60, "Stock at 80%": stock_80, "Tidewater at 80%": plain, "With a forecast": ours}))


def measure_twitter(bench: Bench, text: bytes) -> None:
    eight_days = b"".join(text.splitlines(keepends=True)[:DAYS * 288 + 2])
    run = partial(run_file, bench, eight_days, "--cores-per-unit", "0.05")
    (ours, _), (plain, _) = run_all([partial(run, *FORECAST), run])
    print_table("Twitter: against Tidewater with no forecast", HEADINGS, judged(
        bench, "`Twitter_volume_AAPL.csv`", [(ours, plain)], {"overloaded_seconds": 1, "replica_seconds": 1.03}))


def measure_jump(bench: Bench) -> None:
    """The load begins on target, or one pod would not be the count to start from."""
    def run(start: int, spare: int) -> Run:
        cores = [0.5] * 60 + [0.55] * (start - 60) + [1.9] * 600 + [0.55] * (HOUR + 1 - start - 600)
        return bench.run(cores, "--pod-start", "60s", *target(50), "--set", f"spareReplicas={spare}")

    def mean(policies: Sequence[Policy]) -> Policy:
        return {figure: round(sum(each[figure] for each in policies) / len(policies))
                for figure in ("overloaded_seconds", "replica_seconds", "writes")}

    runs = {spare: [run(start, spare) for start in range(1200, 1215)] for spare in (0, 1, 2)}
    policies = {"Stock": mean([stock for _, stock in runs[0]])}
    for spare, each in runs.items():
        policies[f"`spareReplicas: {spare}`" if spare else "Tidewater"] = mean([ours for ours, _ in each])
    print_table("One pod, from 55% to 190% for 10 min of an hour: the mean over the 15 phases of the scrape",
                ("Policy", *list(NAMES.values())[:2], "Writes"), policy_rows(policies))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/bin/tidewater"))
    parser.add_argument("--traces", type=Path, default=Path("../shared/traces"), help="the folder of public traces")
    parser.add_argument("--first-seed", type=int, default=1, help="tune on other seeds than the default ones")
    parser.add_argument("--seeds", type=int, default=4, choices=range(1, 101), metavar="N")
    arguments = parser.parse_args()
    if not arguments.program.is_file():
        parser.error(f"{arguments.program} does not exist; build it, and run this from the repository's root")

    bench = Bench(arguments.program)
    measure_jump(bench)
    for file, measure in (("crane_input0.csv", measure_crane), ("Twitter_volume_AAPL.csv", measure_twitter)):
        if (arguments.traces / file).is_file():
            measure(bench, (arguments.traces / file).read_bytes())
        else:
            print(f"Skipped `{file}`: it is not in {arguments.traces}.\n")
    measure_ramps(bench, range(arguments.first_seed, arguments.first_seed + arguments.seeds))
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
