"""Measures Tidewater on the test bed's real control plane. Prints Markdown, and exits 1 on a missed target.

Run it as root on a quiet machine, with the bed's Python: build/bed/bin/python tools/bench/live.py
"""
import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests/e2e"))

# The other imports wait until main() has looked for the packages that they need.
from bed.prerequisites import missing  # noqa: E402


def _replicas(brief: bool) -> bool:
    import live_reaction
    import live_stock_model
    from bed.cluster import running_cluster
    from bed.installation import Tidewater, install
    from bed.scraper import scraping

    print(f"Measuring beside the real HPA controller for about {3 if brief else 6} minutes", file=sys.stderr)
    with running_cluster() as cluster:
        install(cluster)
        Tidewater(cluster).start("mode: active\n")
        with cluster.control_plane.stock_hpa(), scraping(cluster), ThreadPoolExecutor(1) as pool:
            real = pool.submit(live_stock_model.measure, cluster, copies=1 if brief else 4, cycles=1 if brief else 2)
            reactions = live_reaction.measure(cluster, lanes=3 if brief else 7, steps=1 if brief else 4)
    met = live_reaction.report(reactions)
    live_stock_model.report(real.result(), cycles=1 if brief else 2)
    print()
    return met


def _nodes() -> bool:
    import live_scale_out
    from bed.cluster import running_cluster
    from bed.installation import install

    print("Measuring a scale-out under the real scheduler for about 2 minutes", file=sys.stderr)
    with running_cluster() as cluster:
        install(cluster)
        outcome = live_scale_out.measure(cluster)
    return live_scale_out.report(outcome)


def _takeover(brief: bool) -> bool:
    import live_takeover
    from bed.cluster import running_cluster
    from bed.installation import install

    print(f"Measuring takeovers for about {1 if brief else 4} minutes", file=sys.stderr)
    with running_cluster() as cluster:
        install(cluster)
        takeovers = live_takeover.measure(cluster, trials=1 if brief else 8)
    return live_takeover.report(takeovers)


def _scale(arguments: argparse.Namespace) -> bool:
    import live_scale
    from bed.cluster import running_cluster
    from bed.installation import install

    nodes = arguments.nodes or (30 if arguments.brief else 300)
    pods = arguments.pods or 10 * nodes
    size = live_scale.Size(nodes, pods, arguments.busy_workloads or max(1, pods // 30),
                           arguments.phase_seconds or (5 if arguments.brief else 30))
    if fault := size.fault():
        sys.exit(fault)
    print(f"Measuring the coordinators with {nodes:,} nodes and {pods:,} pods", file=sys.stderr)
    with running_cluster() as cluster:
        install(cluster)
        phases = live_scale.measure(cluster, size)
    return live_scale.report(size, phases)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--brief", action="store_true", help="fewer trials, to see that it works")
    parser.add_argument("--only", choices=["replicas", "nodes", "takeover", "scale"], help="leave the other parts out")
    scale = parser.add_argument_group("the size of the part scale")
    scale.add_argument("--nodes", type=int, help="default: 300, or 30 if brief")
    scale.add_argument("--pods", type=int, help="ten to a Deployment; default: ten for each node")
    scale.add_argument("--busy-workloads", type=int, help="how many go up and down; default: a third")
    scale.add_argument("--phase-seconds", type=int, help="of idling, and of scaling; default: 30, or 5 if brief")
    arguments = parser.parse_args()
    if lacks := missing():
        print("the test bed lacks " + "; ".join(lacks), file=sys.stderr)
        return 2
    replicas_met = arguments.only not in (None, "replicas") or _replicas(arguments.brief)
    nodes_met = arguments.only not in (None, "nodes") or _nodes()
    takeover_met = arguments.only not in (None, "takeover") or _takeover(arguments.brief)
    scale_met = arguments.only not in (None, "scale") or _scale(arguments)
    return 0 if replicas_met and nodes_met and takeover_met and scale_met else 1


if __name__ == "__main__":
    sys.exit(main())
