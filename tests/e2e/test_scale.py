"""The scale benchmark's rig, with a real coordinator, at its smallest. Needs pytest alone, and judges no speed."""
import json
import math
import subprocess
import sys

import pytest

from bed.prerequisites import ENVIRONMENT, PROGRAMS, REPOSITORY

sys.path.insert(0, str(REPOSITORY / "tools/bench"))

from scale_phases import is_wrong  # noqa: E402


def test_a_coordinator_follows_the_generated_cluster_through_every_disturbance(tmp_path):
    kept = tmp_path / "run"
    done = subprocess.run(
        [sys.executable, REPOSITORY / "tools/bench/scale.py", "--bin", PROGRAMS, "--keep", kept, "--nodes=20",
         "--warm-seconds=0", "--steady-seconds=2", "--query-rounds=1", "--trials=1",
         "--phases", "steady", "queries", "step", "relist", "reconnect", "mass", "replay", "forecasts"],
        env=ENVIRONMENT, capture_output=True, text=True, timeout=600, check=False)
    print(done.stdout, done.stderr)
    figures = {(row["phase"], row["figure"]): row["value"] for row in json.loads((kept / "figures.json").read_text())}

    for answered in [("start", "Until the first decision"), ("step", "Slowest"), ("mass", "Until all are written"),
                     ("relist", "A step afterwards, until its write"),
                     ("reconnect", "A step afterwards, until its write")]:
        assert 0 < figures[answered] < math.inf, answered
    for fault in [("all", "Wrong decisions"), ("queries", "Unanswered"), ("generator", "Pods that found no node"),
                  ("generator", "Requests that it could not serve"), ("replay", "Exit status of `replay --verify`"),
                  ("forecasts", "Of 20 scalers, those whose forecast is not trusted")]:
        assert figures[fault] == 0, fault
    assert figures["generator", "Pods"] >= 600
    assert figures["all", "Soft taints of unneeded nodes"] >= 1, "the pools were read, and the light node was found"
    assert figures["replay", "Share of the ticks still in the journal"] >= 100

    acts = json.loads((kept / "20/acts.json").read_text())
    assert sum(act["kind"] == "listed" and act["subject"] == "pods" for act in acts) >= 2


@pytest.mark.parametrize("act, wrong", [
    ({"kind": "scale", "from": 10, "to": 5, "pods_wanted": 10}, True),
    ({"kind": "scale", "from": 20, "to": 10, "pods_wanted": 10.3}, False),
    ({"kind": "scale", "from": 4, "to": 8, "pods_wanted": 20}, False),
    ({"kind": "candidate", "requested_share": 0.7}, True),
    ({"kind": "candidate", "requested_share": 0.2}, False),
    ({"kind": "removal"}, True),
    ({"kind": "cloud"}, True),
])
def test_a_decision_is_judged_by_the_true_load(act, wrong):
    assert is_wrong(act) == wrong
