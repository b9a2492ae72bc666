"""Figures over a stretch of readings, and the table in which they are judged."""
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from scale_rig import Reading


@dataclass(frozen=True)
class Stretch:
    readings: Sequence[Reading]

    @property
    def cores(self) -> float:
        first, last = self.readings[0], self.readings[-1]
        return (last.cpu_seconds - first.cpu_seconds) / (last.time - first.time)

    def cores_over(self, other: "Stretch") -> float:
        """The kernel counts in steps of 10 ms, so a short stretch of a small cluster can show no CPU at all."""
        return self.cores / other.cores if other.cores else math.inf

    @property
    def peak_rss_mib(self) -> float:
        """The kernel's mark misses no peak, but tells only of one that is higher than all before."""
        first, last = self.readings[0], self.readings[-1]
        if last.peak_rss_mib > first.peak_rss_mib:
            return last.peak_rss_mib
        return max(reading.rss_mib for reading in self.readings)

    @property
    def fewest_agents(self) -> float:
        return min(reading.metrics["agents_reporting"] for reading in self.readings)

    def tick_ms(self, quantile: float) -> float:
        """Ticks that ended between the same two readings count as one, so no long tick is averaged away."""
        seconds = sorted(after.metrics["tick_seconds_sum"] - before.metrics["tick_seconds_sum"]
                         for before, after in pairwise(self.readings) if after.ticks > before.ticks)
        return 1000 * seconds[math.ceil(quantile * len(seconds)) - 1] if seconds else math.inf


@dataclass(frozen=True)
class Row:
    phase: str
    figure: str
    value: float
    unit: str
    most: float | None

    @property
    def missed(self) -> bool:
        return self.most is not None and not self.value <= self.most


class Table:
    """Prints each row as Markdown as soon as it is known."""

    def __init__(self) -> None:
        self.rows: list[Row] = []

    def add(self, phase: str, figure: str, value: float, unit: str = "", most: float | None = None) -> None:
        if not self.rows:
            print("| Phase | Figure | Measured | At most |\n|---|---|---|---|")
        row = Row(phase, figure, value, unit, most)
        self.rows.append(row)
        measured = f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 3):.3g}"
        target = "" if most is None else f"{most:,g} {unit}".strip() + (", **missed**" if row.missed else "")
        print(f"| {phase} | {figure} | {f'{measured} {unit}'.strip()} | {target} |", flush=True)

    def add_cost(self, phase: str, stretch: Stretch, most_tick_ms: float | None = None) -> None:
        self.add(phase, "Longest tick", stretch.tick_ms(1), "ms", most_tick_ms)
        self.add(phase, "CPU", stretch.cores, "cores")
        self.add(phase, "Peak RSS", stretch.peak_rss_mib, "MiB")
