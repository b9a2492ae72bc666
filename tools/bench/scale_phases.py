"""What is done to a running coordinator, and how each outcome is judged."""
import json
import math
import random
import statistics
import time
from collections.abc import Callable
from typing import Any

from scale_figures import Stretch, Table
from scale_rig import WHOLE_WITHIN_SECONDS, Rig

MOST_TICK_MS = 1000
STEP_SECONDS = 120
STEP_NOTICE_SECONDS = 0.5  # The generator prepares each second ahead.
# Noise cannot explain a count that leaves the true load this far over the target.
WRONG_OVERLOAD = 1.2
# The threshold is 0.5, and pods may have come since the search.
WRONG_CANDIDATE_SHARE = 0.6


def measure(rig: Rig, work: Callable[[], object]) -> Stretch:
    first = len(rig.readings) - 1
    work()
    rig.wait_ticks(1)  # One that is under way belongs to the work.
    return Stretch(rig.readings[first:])


def hold(rig: Rig, seconds: float) -> Stretch:
    return measure(rig, lambda: rig.wait_for(lambda: False, seconds))


def seconds_until_raised(rig: Rig, stepped_at: dict[str, float], patience: float = STEP_SECONDS) -> list[float]:
    """For each workload; infinite if it never was."""
    delays: dict[str, float] = {}

    def all_raised() -> bool:
        for act in rig.generator.acts_since(min(stepped_at.values()), "scale"):
            delay = act["time"] - stepped_at.get(act["subject"], math.inf)
            if delay >= 0 and act["to"] > act["from"]:
                delays.setdefault(act["subject"], delay)
        return len(delays) == len(stepped_at)

    rig.wait_for(all_raised, patience)
    return [delays.get(workload, math.inf) for workload in stepped_at]


def step_together(rig: Rig, count: int) -> list[float]:
    at = math.ceil(time.time() + STEP_NOTICE_SECONDS) + 0.5
    return seconds_until_raised(rig, dict.fromkeys(rig.generator.step(count, at, STEP_SECONDS), at))


def step_singly(rig: Rig, trials: int) -> list[float]:
    """In turn, each at another point of its second. The points are the same at every size."""
    draws = random.Random(1)
    fractions = [(trial + draws.random()) / trials for trial in draws.sample(range(trials), trials)]
    first = math.ceil(time.time() + STEP_NOTICE_SECONDS)
    moments = [first + 2 * trial + fraction for trial, fraction in enumerate(fractions)]
    return seconds_until_raised(rig, {rig.generator.step(1, at, STEP_SECONDS)[0]: at for at in moments})


def is_wrong(act: dict[str, Any]) -> bool:
    """No node is due for removal, and no pod lacks one."""
    if act["kind"] == "scale":
        return act["to"] < act["from"] and act["pods_wanted"] > WRONG_OVERLOAD * act["to"]
    if act["kind"] == "candidate":
        return act["requested_share"] > WRONG_CANDIDATE_SHARE
    return act["kind"] in ("removal", "cloud")


def wrong_decisions(rig: Rig, since: float) -> int:
    rig.generator.report()
    return sum(is_wrong(act) for act in rig.generator.acts if act["time"] >= since)


def start(rig: Rig) -> dict[str, float]:
    """Seconds from the coordinator's exec until each of these."""
    rig.require("the coordinator's metrics", lambda: rig.readings)
    rig.wait_until_whole()
    (written,) = seconds_until_raised(rig, {rig.overloaded_at_start: rig.started})
    ready = next((reading.time for reading in rig.readings if reading.metrics["ready"] == 1), math.inf) - rig.started
    whole = next((reading.time for reading in rig.readings if rig.is_whole(reading)), math.inf) - rig.started
    return {"ready": ready, "whole": whole, "written": written}


def cold_start(rig: Rig, table: Table) -> None:
    seconds = start(rig)
    table.add("start", "Until the view is complete", seconds["ready"], "s")
    table.add("start", "Until every agent is heard too", seconds["whole"], "s", WHOLE_WITHIN_SECONDS)
    table.add("start", "Until the first decision", max(seconds["ready"], seconds["written"]), "s", 30)
    table.add("start", "Longest tick", Stretch(rig.readings[:]).tick_ms(1), "ms")
    table.add("start", "CPU time", rig.readings[-1].cpu_seconds, "s")
    table.add("start", "Peak RSS", rig.readings[-1].peak_rss_mib, "MiB")


def steady(rig: Rig, table: Table, seconds: float) -> Stretch:
    before = rig.generator.report()
    stretch = hold(rig, seconds)
    after = rig.generator.report()
    elapsed = after["time"] - before["time"]
    table.add("steady", "CPU", stretch.cores, "cores", 0.5)
    table.add("steady", "Peak RSS", stretch.peak_rss_mib, "MiB", 700)
    table.add("steady", "Median tick", stretch.tick_ms(0.5), "ms", 50)
    table.add("steady", "p99 tick", stretch.tick_ms(0.99), "ms", 250)
    # A coordinator that ignored agents or kept no history would be cheap.
    table.add("steady", "Most agents unheard", rig.nodes - stretch.fewest_agents, most=0)
    table.add("steady", "Readings without recording",
              sum(reading.metrics["history_recording"] == 0 for reading in stretch.readings), most=0)
    rates = {name: (count - before["requests"].get(name, 0)) / elapsed for name, count in after["requests"].items()
             if count > before["requests"].get(name, 0) and not name.startswith("aws ")}
    table.add("steady", "API requests", sum(rates.values()), "/s")
    for name, rate in sorted(rates.items(), key=lambda entry: -entry[1])[:5]:
        table.add("steady", f"Of those, `{name}`", rate, "/s")
    writes = rig.generator.acts_since(before["time"], "scale")
    table.add("steady", "Writes of a count", 60 * len(writes) / elapsed, "/min")

    grown = {name: after[name] - before[name] for name in ("cpu_seconds", "pod_events", "rounds", "sending_ms",
                                                           "sample_bytes")}
    table.add("generator", "Pods", after["pods"])
    table.add("generator", "Lightly used nodes", after["light_nodes"])
    table.add("generator", "Pod events", grown["pod_events"] / elapsed, "/s")
    table.add("generator", "Samples of each agent", grown["rounds"] / elapsed, "/s")
    table.add("generator", "A sample", grown["sample_bytes"] / grown["rounds"] / rig.nodes / 1024, "KiB")
    table.add("generator", "From the second until its last sample is sent", grown["sending_ms"] / grown["rounds"], "ms")
    table.add("generator", "CPU", grown["cpu_seconds"] / elapsed, "cores")
    return stretch


def queries(rig: Rig, table: Table, rounds: int) -> None:
    routes = ["/v1/status", f"/v1/why?subject=workload/{rig.overloaded_at_start}",
              f"/v1/why?subject=node/{rig.generator.description['a_node']}", "/v1/top?of=nodes", "/v1/top?of=pods",
              "/v1/containers"]
    slowest = dict.fromkeys(routes, 0.0)
    unanswered = []

    def ask_all() -> None:
        for route in rounds * routes:
            began = time.time()
            body = rig.ask_admin(route)
            slowest[route] = max(slowest[route], time.time() - began)
            if not json.loads(body).get("workloads" if route == "/v1/status" else "answer"):
                unanswered.append(route)

    table.add_cost("queries", measure(rig, ask_all), MOST_TICK_MS)
    table.add("queries", "Unanswered", len(unanswered), most=0)
    for route, seconds in slowest.items():
        table.add("queries", f"Slowest `{route}`", 1000 * seconds, "ms")


def single_steps(rig: Rig, table: Table, trials: int, reference: list[float] | None) -> None:
    delays = step_singly(rig, trials)
    table.add("step", "Median, until the write", statistics.median(delays), "s")
    table.add("step", "Slowest", max(delays), "s", STEP_SECONDS)
    if reference:
        table.add("step", "Median at 50 nodes", statistics.median(reference), "s")
        table.add("step", "Slowest at 50 nodes", max(reference), "s", STEP_SECONDS)
        table.add("step", "Median delay beyond the same step there",
                  statistics.median(own - other for own, other in zip(delays, reference)), "s", 1)


def mass_step(rig: Rig, table: Table) -> None:
    delays: list[float] = []

    def step_and_let_pods_start() -> None:
        delays.extend(step_together(rig, rig.nodes // 10))
        rig.wait_ticks(5)

    table.add_cost("mass", measure(rig, step_and_let_pods_start))
    table.add("mass", f"Median of {len(delays)}, until the write", statistics.median(delays), "s")
    table.add("mass", "Until all are written", max(delays), "s", 15)


def disturb(rig: Rig, table: Table, phase: str, command: str, has_happened: Callable[[float], object]) -> None:
    began = time.time()
    figures = {}

    def work() -> None:
        rig.generator.ask(command)
        rig.require(f"the {phase}", lambda: has_happened(began))
        rig.wait_ticks(1)
        figures["Until the view is whole again"] = time.time() - began if rig.wait_until_whole() else math.inf
        (figures["A step afterwards, until its write"],) = step_together(rig, 1)

    stretch = measure(rig, work)
    table.add_cost(phase, stretch, MOST_TICK_MS)
    table.add(phase, "Fewest agents heard", stretch.fewest_agents)
    table.add(phase, "Wrong decisions", wrong_decisions(rig, began), most=0)
    for figure, seconds in figures.items():
        table.add(phase, figure, seconds, "s", STEP_SECONDS)


def relist(rig: Rig, table: Table) -> None:
    disturb(rig, table, "relist", "expire",
            lambda since: any(act["subject"] == "pods" for act in rig.generator.acts_since(since, "listed")))


def reconnect(rig: Rig, table: Table) -> None:
    drops = rig.generator.report()["drops"]
    listening_at: list[int] = []

    def old_samples_are_stale(_: float) -> bool:
        """An agent counts as heard for three ticks after its last sample."""
        if not listening_at and rig.generator.report()["drops"] > drops:
            listening_at.append(rig.readings[-1].ticks)
        return bool(listening_at) and rig.readings[-1].ticks >= listening_at[0] + 4

    disturb(rig, table, "reconnect", "drop", old_samples_are_stale)


def soak(rig: Rig, table: Table, minutes: float, cap_mib: int) -> None:
    """In stretches of five minutes, and at least three. The first third is for warming up."""
    count = max(3, round(minutes / 5))
    first = len(rig.readings) - 1
    levels = []
    for number in range(count):
        stretch = hold(rig, 60 * minutes / count)
        readings = stretch.readings
        levels.append((statistics.median(each.rss_mib for each in readings),
                       statistics.median(each.descriptors for each in readings),
                       statistics.median(each.threads for each in readings)))
        phase = f"soak, to minute {minutes * (number + 1) / count:.3g}"
        for figure, value, unit in zip(("Median RSS", "Descriptors", "Threads"), levels[-1], ("MiB", "", "")):
            table.add(phase, figure, value, unit)
        table.add(phase, "Largest history", max(each.history_mib for each in readings), "MiB")
        table.add(phase, "Longest tick", stretch.tick_ms(1), "ms")
    warm, last = levels[count // 3], levels[-1]
    whole = Stretch(rig.readings[first:])
    table.add("soak", "Growth of RSS once warm", 100 * (last[0] / warm[0] - 1), "%", 5)
    table.add("soak", "Growth of descriptors", last[1] - warm[1], most=16)
    table.add("soak", "Growth of threads", last[2] - warm[2], most=2)
    table.add("soak", "Largest history", max(each.history_mib for each in rig.readings), "MiB", cap_mib)
    table.add("soak", "Median tick", whole.tick_ms(0.5), "ms", 50)
    table.add("soak", "p99 tick", whole.tick_ms(0.99), "ms", 250)
    table.add_cost("soak", whole, MOST_TICK_MS)
