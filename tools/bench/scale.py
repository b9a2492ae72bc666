"""Runs a real coordinator on a generated cluster of 5,000 nodes. Prints Markdown, and exits 1 on a miss."""
import argparse
import dataclasses
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import scale_phases as phases
from scale_figures import Stretch, Table
from scale_rig import ENVIRONMENT, Rig, RigError, Setup, process_status, running

BUILT = Path(__file__).resolve().parents[2] / "build/bin"
GENERATOR = "tidewater-bench-cluster"
PHASES = ("steady", "queries", "step", "relist", "reconnect", "mass", "replay", "growth", "forecasts")
REFERENCE_NODES = 50
FEWEST_NODES = 20
MOST_GROWTH = 12
MOST_RISE_WITH_FORECASTS = 1.1
SCALERS_ASKED = 200


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--nodes", type=int, default=5000, help="30 pods and a scaler for each (default: 5000)")
    add("--phases", nargs="*", choices=PHASES, default=PHASES, metavar="PHASE",
        help=f"after the cold start, some of: {', '.join(PHASES)}. step runs {REFERENCE_NODES} nodes too, growth "
             "compares steady with a tenth of the nodes, and forecasts with every forecast on (default: all)")
    add("--warm-seconds", type=float, default=20, metavar="N", help="from the start until measuring (default: 20)")
    add("--steady-seconds", type=float, default=300, metavar="N", help="(default: 300)")
    add("--query-rounds", type=int, default=3, metavar="N", help="(default: 3)")
    add("--trials", type=int, default=8, metavar="N", help="of the single step (default: 8)")
    add("--soak-minutes", type=float, default=0, metavar="N", help="go on under steady load for this long")
    add("--history-cap-mib", type=int, metavar="N",
        help="history.max_size (default: 20480, or with a soak 600 for each 5,000 nodes)")
    add("--scaler-spec", default="{}", metavar="JSON", help="merge this into every scaler's spec")
    add("--config", default="", metavar="YAML", help="append this, such as 'metrics_api: {enabled: true}'")
    add("--bin", type=Path, default=Path(os.environ.get("TIDEWATER_BIN", BUILT)), metavar="DIR",
        help=f"the programs (default: $TIDEWATER_BIN, or build/bin). {GENERATOR} may be in build/bin instead")
    add("--keep", type=Path, metavar="DIR", help="leave the histories, logs and figures.json in this new folder")
    options = parser.parse_args()
    if options.nodes < FEWEST_NODES * (10 if "growth" in options.phases else 1):
        parser.error(f"--nodes must be at least {FEWEST_NODES}, or {10 * FEWEST_NODES} for the phase growth")
    if min(options.trials, options.query_rounds, options.steady_seconds) < 1:
        parser.error("--trials, --query-rounds and --steady-seconds must be at least 1")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    return options


def setup_of(options: argparse.Namespace) -> Setup:
    programs = options.bin.resolve()
    generator = programs / GENERATOR if (programs / GENERATOR).exists() else BUILT / GENERATOR
    for program in (generator, programs / "tidewater-coordinator"):
        if not program.exists():
            raise RigError(f"there is no {program}; build it with `cmake --build build --target {program.name}`")
    usual_cap_mib = max(16, 600 * options.nodes // 5000) if options.soak_minutes else 20480
    return Setup(programs, generator, options.scaler_spec, options.config, options.history_cap_mib or usual_cap_mib)


def run_phases(rig: Rig, table: Table, options: argparse.Namespace, reference: list[float] | None) -> Stretch | None:
    """Gives the steady stretch. The mass step is last, since its pods stay for minutes."""
    needs_steady = {"steady", "growth", "forecasts"} & set(options.phases)
    steady = phases.steady(rig, table, options.steady_seconds) if needs_steady else None
    if "queries" in options.phases:
        phases.queries(rig, table, options.query_rounds)
    if "step" in options.phases:
        phases.single_steps(rig, table, options.trials, reference)
    for name, phase in (("relist", phases.relist), ("reconnect", phases.reconnect), ("mass", phases.mass_step)):
        if name in options.phases:
            phase(rig, table)
    return steady


def sum_up(rig: Rig, table: Table, warm_from: int) -> None:
    table.add("all", "p99 tick once warm", Stretch(rig.readings[warm_from:]).tick_ms(0.99), "ms")
    table.add("all", "CPU time", rig.readings[-1].cpu_seconds, "s")
    table.add("all", "Peak RSS", rig.readings[-1].peak_rss_mib, "MiB")
    table.add("all", "Wrong decisions", phases.wrong_decisions(rig, rig.started), most=0)
    table.add("all", "Soft taints of unneeded nodes", len(rig.generator.acts_since(rig.started, "candidate")))
    table.add("generator", "Peak RSS", process_status(rig.generator.process.pid)["VmHWM"] / 1024, "MiB")
    table.add("generator", "Pods that found no node", rig.generator.report()["failed_placements"], most=0)
    table.add("generator", "Requests that it could not serve", len(rig.generator.acts_since(0, "unserved")), most=0)
    for act in [act for act in rig.generator.acts if phases.is_wrong(act) or act["kind"] == "unserved"][:10]:
        print(f"{act['time'] - rig.started:.1f} s after the start: {act}", file=sys.stderr)
    (rig.folder / "acts.json").write_text(json.dumps(rig.generator.acts, indent=1))


def replay(rig: Rig, table: Table, setup: Setup, was_soaked: bool) -> None:
    began = time.time()
    done = subprocess.run([setup.programs / "tidewater", "replay", "--verify", "--history", rig.history, "-o", "json"],
                          env=ENVIRONMENT, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, file=sys.stderr)
    table.add("replay", "Exit status of `replay --verify`", done.returncode, most=0)
    table.add("replay", "Its time", time.time() - began, "s")
    if done.returncode == 0:
        ticks = json.loads(done.stdout)["replicas"][0]["ticks"]
        table.add("replay", "Ticks verified", ticks)
        # Unless the cap has taken some of the journal, the soak has not tested it.
        table.add("replay", "Share of the ticks still in the journal", 100 * ticks / rig.readings[-1].ticks, "%",
                  95 if was_soaked else None)


def growth(table: Table, large: Stretch, setup: Setup, options: argparse.Namespace, folder: Path) -> None:
    with running(setup, options.nodes // 10, folder / "growth") as rig:
        phases.start(rig)
        phases.hold(rig, options.warm_seconds)
        small = phases.hold(rig, min(options.steady_seconds, 60))
    table.add("growth", f"CPU at {rig.nodes:,} nodes", small.cores, "cores")
    table.add("growth", f"Peak RSS at {rig.nodes:,} nodes", small.peak_rss_mib, "MiB")
    table.add("growth", "CPU, at ten times that", large.cores_over(small), "times", MOST_GROWTH)
    table.add("growth", "Peak RSS, at ten times that", large.peak_rss_mib / small.peak_rss_mib, "times", MOST_GROWTH)


def forecasts(table: Table, plain: Stretch, setup: Setup, options: argparse.Namespace, folder: Path) -> None:
    spec = {**json.loads(setup.scaler_spec), "forecast": {"enabled": True}}
    setup = dataclasses.replace(setup, scaler_spec=json.dumps(spec), preloaded=True)
    with running(setup, options.nodes, folder / "forecasts") as rig:
        phases.start(rig)
        phases.hold(rig, options.warm_seconds)
        stretch = phases.hold(rig, options.steady_seconds)
        workloads = json.loads(rig.ask_admin("/v1/status"))["workloads"]
        subjects = [f"workload/{each['namespace']}/{each['name']}" for each in workloads]
        asked = [json.loads(rig.ask_admin(f"/v1/why?subject={subject}"))["answer"]
                 for subject in subjects[::max(1, len(subjects) // SCALERS_ASKED)]]
        wrong = phases.wrong_decisions(rig, rig.started)
    untrusted = sum([each["forecast"]["state"] for each in answer["inputs"]] != ["Trusted"] for answer in asked)
    table.add("forecasts", f"Of {len(asked)} scalers, those whose forecast is not trusted", untrusted, most=0)
    table.add("forecasts", "Counts that a forecast sets", sum(each["code"] == "Forecast" for each in workloads))
    table.add("forecasts", "Wrong decisions", wrong, most=0)
    table.add("forecasts", "Median tick", stretch.tick_ms(0.5), "ms")
    table.add("forecasts", "p99 tick", stretch.tick_ms(0.99), "ms")
    table.add_cost("forecasts", stretch)
    table.add("forecasts", "CPU, against steady", stretch.cores_over(plain), "times", MOST_RISE_WITH_FORECASTS)
    table.add("forecasts", "Peak RSS, against steady", stretch.peak_rss_mib / plain.peak_rss_mib, "times",
              MOST_RISE_WITH_FORECASTS)


def run(options: argparse.Namespace, folder: Path) -> Table:
    setup = setup_of(options)
    table = Table()
    reference = None
    if "step" in options.phases and options.nodes > REFERENCE_NODES:
        with running(setup, REFERENCE_NODES, folder / "reference") as rig:
            phases.start(rig)
            phases.hold(rig, options.warm_seconds)
            reference = phases.step_singly(rig, options.trials)
    with running(setup, options.nodes, folder) as rig:
        phases.cold_start(rig, table)
        phases.hold(rig, options.warm_seconds)
        warm_from = len(rig.readings) - 1
        steady = run_phases(rig, table, options, reference)
        if options.soak_minutes:
            phases.soak(rig, table, options.soak_minutes, setup.history_cap_mib)
        rig.wait_ticks(1)
        sum_up(rig, table, warm_from)
    if "replay" in options.phases:
        replay(rig, table, setup, options.soak_minutes > 0)
    if steady and "growth" in options.phases:
        growth(table, steady, setup, options, folder)
    if steady and "forecasts" in options.phases:
        forecasts(table, steady, setup, options, folder)
    (folder / "figures.json").write_text(json.dumps([dataclasses.asdict(row) for row in table.rows], indent=1))
    return table


def main() -> int:
    options = parse_options()
    try:
        with tempfile.TemporaryDirectory(prefix="tidewater-scale-") as scratch:
            table = run(options, (options.keep or Path(scratch)).resolve())
    except RigError as error:
        sys.exit(str(error))
    missed = [f"{row.phase}: {row.figure}" for row in table.rows if row.missed]
    print("\nMissed: " + "; ".join(missed) if missed else "\nEvery target was met.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
