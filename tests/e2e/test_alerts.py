"""Each alert under promtool, on made-up series: a sound installation of two replicas, with one thing changed."""
import re

import pytest
import yaml

from bed.monitoring import ALERTS, alert_rules, promtool
from bed.prerequisites import REPOSITORY

# In promtool's notation, with a sample a minute for an hour. Alerts are judged at its end.
ZERO, ONE, RISING = "0x60", "1x60", "0+60x60"
JUST_NOW = "0x59 1"
BUCKET = 'tick_seconds_bucket{le="%s"}'

SOUND = {
    "ticks_total": RISING, **{BUCKET % bound: RISING for bound in ("0.25", "0.5", "1", "+Inf")},
    "samples_received_total": RISING, "samples_superseded_total": ZERO,
    'watch_current{kind="Pod"}': ONE, "config_valid": ONE,
    'agents_silent{cause="WrongKey"}': ZERO, 'agents_silent{cause="Excluded"}': "3x60",
    'samples_dropped_total{reason="wrong_peer"}': "7x60", "agent_clock_skew_seconds": "0.1x60",
    'actions_total{action="GrowPool",result="Failed"}': "9x60",
    'actions_total{action="GrowPool",result="Done"}': RISING,
    "workloads_without_writer": ZERO, 'problems{subject="pvc",code="CeilingReached"}': ZERO,
    'pods_unplaced{code="FitsNoPool"}': ZERO, 'pool_unreadable{pool="a"}': ZERO, 'pool_backoff{pool="a"}': ZERO,
    'pool_at_limit{pool="a"}': ZERO, "history_recording": ONE, "history_bytes": "50x60", "history_cap_bytes": "100x60"}

# The alert, its own labels, what the standby shows to make it fire, and what comes close but must not.
CASES = [
    ("SeveralLeaders", {}, {"leader": ONE}, {"leader": JUST_NOW}),
    ("TicksStalled", {"instance": "standby"}, {"ticks_total": "0+60x50 3000x9"}, {"ticks_total": "0+60x57 30+60x2"}),
    ("TicksSlow", {"instance": "standby"}, {BUCKET % "0.25": "0+53x60", BUCKET % "0.5": "0+53x60"},
     {BUCKET % "0.25": "0+30x60", BUCKET % "0.5": "0+57x60"}),
    ("WatchStale", {"kind": "Pod"}, {'watch_current{kind="Pod"}': ZERO}, {'watch_current{kind="Pod"}': "1x57 0x2"}),
    ("ConfigInvalid", {}, {"config_valid": ZERO}, {"config_valid": "1x57 0x2"}),
    ("AgentsSilent", {"cause": "WrongKey"}, {'agents_silent{cause="WrongKey"}': ONE},
     {'agents_silent{cause="Starting"}': ONE, 'agents_silent{cause="NodeDown"}': ONE}),
    ("SamplesDropped", {"reason": "wrong_peer"}, {'samples_dropped_total{reason="wrong_peer"}': RISING},
     {'samples_dropped_total{reason="wrong_peer"}': "0x55 900x4"}),
    ("SamplesShed", {"instance": "standby"}, {"samples_superseded_total": "0+20x60"},
     {"samples_superseded_total": "0+6x60"}),
    ("ClockSkew", {}, {"agent_clock_skew_seconds": "6x60"}, {"agent_clock_skew_seconds": "4x60"}),
    ("ActionsFailing", {"action": "GrowPool"}, {'actions_total{action="GrowPool",result="Failed"}': "0+1x60"},
     {'actions_total{action="GrowPool",result="Conflict"}': RISING}),
    ("NoWriter", {}, {"workloads_without_writer": ONE}, {"workloads_without_writer": "0x40 1x19"}),
    ("WorkloadsTroubled", {"code": "FailedMetric"}, {'problems{subject="workload",code="FailedMetric"}': ONE},
     {'problems{subject="workload",code="OtherAutoscaler"}': ONE}),
    ("PodsUnplaced", {"code": "FitsNoPool"}, {'pods_unplaced{code="FitsNoPool"}': ONE},
     {'pods_unplaced{code="FitsNoPool"}': "0x50 1x9"}),
    ("PoolUnreadable", {"pool": "a"}, {'pool_unreadable{pool="a"}': ONE}, {'pool_unreadable{pool="a"}': JUST_NOW}),
    # Between two back-offs the pool is tried again.
    ("PoolBackoff", {"pool": "a"}, {'pool_backoff{pool="a"}': "1x19 0x2 1x29 0x2 1x4"},
     {'pool_backoff{pool="a"}': "0x40 1x4 0x14"}),
    ("PoolAtLimit", {"pool": "a"}, {'pool_at_limit{pool="a"}': ONE}, {'pool_at_limit{pool="a"}': "0x50 1x9"}),
    ("PoolsTroubled", {"code": "HeadroomShort"}, {'problems{subject="pool",code="HeadroomShort"}': ONE},
     {'problems{subject="pool",code="OtherAutoscaler"}': ONE}),
    ("ClaimsCannotGrow", {"code": "CeilingReached"}, {'problems{subject="pvc",code="CeilingReached"}': ONE},
     {'problems{subject="pvc",code="OtherAutoscaler"}': ONE}),
    ("HistoryNotRecording", {"instance": "standby"}, {"history_recording": ZERO}, {"history_recording": "1x57 0x2"}),
    ("HistoryNearCap", {"instance": "standby"}, {"history_bytes": "95x60"}, {"history_bytes": "85x60"}),
]


def replica(instance, series, namespace="tw"):
    def labelled(name):
        metric, _, labels = name.rstrip("}").partition("{")
        return f'tidewater_{metric}{{instance="{instance}",namespace="{namespace}",{labels}}}'

    return [{"series": labelled(name), "values": values} for name, values in (SOUND | series).items()]


def installation(standby=None, leader=None, namespace="tw"):
    return (replica("leader", {"leader": ONE} | (leader or {}), namespace)
            + replica("standby", {"leader": ZERO} | (standby or {}), namespace))


def expect(tmp_path, series, alert=None, **labels):
    """That alert fires, with these labels, and no other does."""
    samples = []
    if alert:
        (rule,) = [rule for rule in alert_rules() if rule["alert"] == f"Tidewater{alert}"]
        assert set(re.findall(r"\$labels\.(\w+)", rule["annotations"]["description"])) <= labels.keys()
        labels |= rule["labels"] | {"alertname": rule["alert"], "alertstate": "firing"}
        matchers = ",".join(f'{name}="{value}"' for name, value in labels.items())
        samples = [{"labels": f"ALERTS{{{matchers}}}", "value": 1}]
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [
        {"expr": 'ALERTS{alertstate="firing"}', "eval_time": "60m", "exp_samples": samples}]}
    (tmp_path / "test.yaml").write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": [test]}))
    promtool("test", "rules", tmp_path / "test.yaml")


@pytest.mark.parametrize("alert, labels, fault, near_miss", CASES, ids=[case[0] for case in CASES])
def test_an_alert_fires_on_its_fault_alone(tmp_path, alert, labels, fault, near_miss):
    expect(tmp_path, installation(fault), alert, namespace="tw", **labels)
    expect(tmp_path, installation(near_miss))


def test_no_leader_fires_beside_a_sound_installation_but_not_on_a_failover(tmp_path):
    both = installation(leader={"leader": ZERO}) + installation(namespace="other")
    expect(tmp_path, both, "NoLeader", namespace="tw")
    expect(tmp_path, installation(leader={"leader": "1x59 0"}))


def test_absent_fires_only_when_no_replica_is_scraped(tmp_path):
    expect(tmp_path, [{"series": "up", "values": ZERO}], "Absent")
    expect(tmp_path, replica("leader", {"leader": ONE}))


def test_every_alert_is_tested_and_has_its_section_in_the_manual():
    names = [rule["alert"] for rule in alert_rules()]
    assert sorted(names) == sorted(f"Tidewater{name}" for name in ["NoLeader", "Absent", *(case[0] for case in CASES)])
    assert re.findall(r"^### (Tidewater\w+)$", (REPOSITORY / "docs/monitoring.md").read_text(), re.MULTILINE) == names
    assert [rule["annotations"]["runbook"] for rule in alert_rules()] == [
        f"docs/monitoring.md#{name.lower()}" for name in names]
