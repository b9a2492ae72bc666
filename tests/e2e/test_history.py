"""What a history survives: kill -9, full disks and read-only ones. Needs no cluster, and root only to mount a disk."""
import collections
import json
import os
import random
import shutil
import subprocess
import time
from datetime import datetime
from pathlib import Path

import pytest

from bed.prerequisites import ENVIRONMENT, PROGRAMS
from bed.process import DIE_WITH_PARENT, output_of, run
from bed.waiting import wait_for

KILLS = int(os.environ.get("TIDEWATER_KILLS", "10"))
START = 1_700_000_000
KIB = 1024
MOST_LOST_SECONDS = 2

Tick = collections.namedtuple("Tick", "number second replicas problem")


def ask(history, *arguments):
    done = run([PROGRAMS / "tidewater", *arguments, "--history", history, "-o", "json"])
    assert done.returncode == 0 and not done.stderr, done.stdout + done.stderr
    return json.loads(done.stdout)


def seconds(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def verified_until(history):
    (replica,) = ask(history, "replay", "--verify")["replicas"]
    assert replica["verified"]
    return seconds(replica["to"])


def journal_end(history):
    """START if it has no ticks."""
    journal = (history / "store").exists() and ask(history, "history", "info")["replicas"][0]["journal"]
    return seconds(journal["to"]) if journal else START


def spawn(command, **options):
    return subprocess.Popen([*DIE_WITH_PARENT, *map(str, command)], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE, text=True, **({"env": ENVIRONMENT} | options))


class Recorder:
    """A process that records a simulated cluster, and what it has reported."""

    def __init__(self, history, start=START, max_size=20 << 30, padding=0):
        self._process = spawn([PROGRAMS / "tidewater-history-driver", "record", history, start, max_size, padding])
        self.ticks = []
        self.words = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.__exit__(None, None, None)

    def _take(self, line):
        word, *fields = line.rstrip("\n").split(" ", 4)
        self.words.append(word)
        if word == "tick":
            self.ticks.append(Tick(*map(int, fields[:3]), fields[3]))
        return word

    def wait_for(self, word):
        assert any(self._take(line) == word for line in self._process.stdout), self._process.stderr.read()

    def order(self, ticks):
        print(ticks, file=self._process.stdin, flush=True)

    def run(self, ticks):
        """In steps, between which pruning catches up, as it does in the idle time of real ticks."""
        if "ready" not in self.words:
            self.wait_for("ready")
        for _ in range(ticks // 20):
            self.order(20)
            self.wait_for("ready")
        return self.ticks[-ticks:]

    def kill(self):
        """Returns its log."""
        assert self._process.poll() is None, self._process.stderr.read()
        self._process.kill()
        for line in self._process.stdout:
            self._take(line)
        return self._process.stderr.read()


def caught_in(recorder, history, was_new):
    if "ready" not in recorder.words:
        return "creation" if was_new else "recovery"
    if len(list(history.glob("store/*.log"))) > 1:
        return "flush"
    if recorder.words.count("pruning") > recorder.words.count("pruned"):
        return "pruning"
    return "checkpoint" if len(recorder.ticks) <= 1 else "tick"


def test_after_kill_9_at_any_moment_a_store_verifies_and_has_lost_at_most_2_s(tmp_path):
    """Each kill comes at a seeded random time after a report. A tight cap keeps the store flushing and pruning."""
    dice = random.Random(int(os.environ.get("TIDEWATER_SEED", "1")))
    history = tmp_path / "history"
    with Recorder(tmp_path / "timed") as recorder:
        recorder.wait_for("opening")
        began = time.monotonic()
        recorder.wait_for("ready")
        opening = time.monotonic() - began
    # The report to wait for, how many times, and the longest delay after it. A process's first tick is a checkpoint.
    aims = [("opening", 1, opening), ("pruning", 3, opening / 2), ("opening", 1, opening), ("ready", 1, opening / 20),
            ("pruning", 1, opening / 2), ("tick", 60, opening)]
    phases, losses = collections.Counter(), collections.Counter()
    recorded = reported = START
    for kill in range(KILLS):
        if kill % 24 == 0 or kill < 3:
            history, recorded, reported = tmp_path / f"history-{kill}", START, START
        word, times, longest = aims[0 if kill == 2 else kill % len(aims)]
        was_new = not (history / "store").exists()
        with Recorder(history, reported, max_size=1024 * KIB, padding=KIB) as recorder:
            recorder.order(100_000)
            for _ in range(times):
                recorder.wait_for(word)
            time.sleep(dice.uniform(0, longest))
            assert " error " not in recorder.kill()
        phases[caught_in(recorder, history, was_new)] += 1
        assert [tick.problem for tick in recorder.ticks if tick.problem] == []
        assert list(history.glob("unreadable-*")) == []

        started = reported
        if (history / "store").exists():
            until = verified_until(history) if journal_end(history) > START else START
            assert until >= recorded, "ticks of an earlier process are gone"
            recorded = until
        else:
            assert was_new and not recorder.ticks
        last = recorder.ticks[-1].second if recorder.ticks else started
        lost = int(max(0, last - max(recorded, started)))
        assert lost <= MOST_LOST_SECONDS
        losses[lost] += 1
        reported = int(max(last, recorded))
    print(f"\n{KILLS} kills, during {dict(phases)}; by seconds lost: {dict(sorted(losses.items()))}")


def test_the_demos_history_survives_kill_9_and_goes_on(tmp_path):
    dice = random.Random(2)
    history = tmp_path / "history"
    worst = 0
    for _ in range(max(1, KILLS // 50)):
        with spawn([PROGRAMS / "tidewater", "demo", "--history", history],
                   env=ENVIRONMENT | {"TMPDIR": str(tmp_path)}) as demo:
            try:
                began = time.time()
                wait_for("the demo to have run for longer than it may lose",
                         lambda: journal_end(history) > began + MOST_LOST_SECONDS)
                time.sleep(dice.uniform(0, 1.5))
                assert demo.poll() is None, demo.stderr.read()
                killed = time.time()
            finally:
                demo.kill()
        worst = max(worst, killed - (verified_until(history) + 0.15))  # It ticks so long after each second.
        assert worst <= MOST_LOST_SECONDS
    print(f"\nthe demo's last record was at most {worst:.1f} s older than the kill")


def test_a_store_opens_with_more_files_than_the_soft_limit_allows():
    history = Path(__file__).parents[1] / "data/history/format-2"
    soft_limit = len(list(history.glob("store/*.sst")))
    done = run(["prlimit", f"--nofile={soft_limit}:", PROGRAMS / "tidewater", "history", "info", "--history", history])
    assert (done.returncode, done.stderr) == (0, "")


class Disk:
    """A small tmpfs, in the mount namespace of a process that does nothing else."""

    def __init__(self, holder, mount_point):
        self._mount = ["nsenter", "--mount", "--target", str(holder.pid), "mount"]
        self._mount_point = mount_point
        output_of([*self._mount, "-t", "tmpfs", "-o", "size=2m", "tmpfs", mount_point])
        self.path = Path(f"/proc/{holder.pid}/root{mount_point}")
        assert shutil.disk_usage(self.path).total == 2048 * KIB
        self.history = self.path / "history"
        self.filler = self.path / "filler"

    def remount(self, option):
        output_of([*self._mount, "-o", f"remount,{option}", self._mount_point])

    def fill(self):
        self.filler.write_bytes(bytes(shutil.disk_usage(self.path).free))


@pytest.fixture
def disk(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("mounting a tmpfs needs root")
    (tmp_path / "disk").mkdir()
    with spawn(["unshare", "--mount", "sh", "-c", "echo ready; exec cat"]) as holder:
        assert holder.stdout.readline() == "ready\n", holder.stderr.read()
        yield Disk(holder, tmp_path / "disk")


def assert_scales_without_recording(recorder):
    ticks = recorder.run(80)[-60:]
    assert all("the disk is full" in tick.problem for tick in ticks), ticks
    assert {1, 4} <= {tick.replicas for tick in ticks}


def assert_records(recorder, history):
    assert [tick.problem for tick in recorder.run(40)[-20:]] == [""] * 20
    assert verified_until(history) == recorder.ticks[-1].second
    assert list(history.glob("unreadable-*")) == []


def test_a_full_disk_stops_recording_loudly_but_not_scaling_and_recording_resumes(disk):
    with Recorder(disk.history, padding=KIB) as recorder:
        assert_records(recorder, disk.history)
        disk.fill()
        assert_scales_without_recording(recorder)
        assert verified_until(disk.history) >= START + 40, "it can be read while the disk is full"
        disk.filler.unlink()
        assert_records(recorder, disk.history)
        log = recorder.kill()
    assert "history is not being recorded; scaling goes on: the disk is full" in log
    assert "history is being recorded again" in log
    (info,) = ask(disk.history, "history", "info")["replicas"]
    assert seconds(info["journal"]["from"]) == START + 1
    assert [gap["cause"] for gap in info["gaps"]] == ["NotRecorded"]


@pytest.mark.parametrize("earlier_ticks", [0, 200])
def test_recording_begins_by_itself_if_the_disk_was_full_at_the_start(disk, earlier_ticks):
    if earlier_ticks:
        with Recorder(disk.history) as recorder:
            recorder.run(earlier_ticks)
    disk.fill()
    with Recorder(disk.history, START + earlier_ticks) as recorder:
        assert_scales_without_recording(recorder)
        assert recorder.ticks[0].number == earlier_ticks + 1, "its windows are warm, from a store that it cannot write"
        disk.filler.unlink()
        assert_records(recorder, disk.history)


def test_a_store_keeps_within_a_disk_that_is_smaller_than_its_cap_and_frees_one_that_it_has_filled(disk):
    with Recorder(disk.history, padding=2 * KIB) as recorder:
        assert {tick.problem for tick in recorder.run(1400)} == {""}, "more was recorded than the disk holds"
        used = shutil.disk_usage(disk.path).used
        disk.remount(f"size={used}")
        assert_scales_without_recording(recorder)
        disk.remount(f"size={used + 600 * KIB}")
        assert_records(recorder, disk.history)
        assert {tick.problem for tick in recorder.run(400)} == {""}
    (info,) = ask(disk.history, "history", "info")["replicas"]
    assert seconds(info["decisions"]["from"]) == START + 1 < seconds(info["journal"]["from"]), "the journal goes first"


def test_a_bundle_opens_on_a_read_only_disk_and_one_that_does_not_fit_leaves_nothing(disk, tmp_path):
    with Recorder(tmp_path / "history", padding=16 * KIB) as recorder:
        recorder.run(200)
    export = ["history", "export", "--out", disk.path / "bundle"]
    done = run([PROGRAMS / "tidewater", *export, "--history", tmp_path / "history"])
    assert done.returncode == 1 and "the disk is full" in done.stderr, done.stderr
    assert list(disk.path.iterdir()) == []

    ask(tmp_path / "history", *export, "--until", "2023-11-14T22:13:50Z")
    disk.remount("ro")
    assert verified_until(disk.path / "bundle") == START + 30
    assert ask(disk.path / "bundle", "status")["workloads"][0]["current"] == 4
