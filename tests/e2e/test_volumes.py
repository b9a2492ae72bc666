"""Claims grow on the real API server, from what real agents measure of real filesystems."""
import time

import pytest

from bed.chart import upgrade
from bed.disks import MIB, Disk
from bed.installation import NAMESPACE, metric, workloads_only
from bed.waiting import wait_for, wait_until_equal

LIMIT = "tidewater.dev/storage-limit"
RESIZE_SECONDS = 2


@pytest.fixture(scope="module")
def measuring(cluster, module_tidewater):
    def roll_out(enabled):
        upgrade(cluster.control_plane, {"agent": {"volumes": {"enabled": enabled}}}, "--force-conflicts")
        cluster.control_plane.kubectl("-n", NAMESPACE, "rollout", "status", "daemonset/tidewater-agent")

    module_tidewater.stop()
    roll_out(enabled=True)
    module_tidewater.start(workloads_only(volumes={"mode": "active", "cooldown": "5s", "resize_time": "12s"}))
    yield module_tidewater
    module_tidewater.stop()
    roll_out(enabled=False)


@pytest.fixture
def mounted(cluster, workloads):
    """Makes a claim that two pods mount."""
    disks = []

    def make(name, size_mib, **options):
        disks.append(Disk(cluster.api, workloads.namespace, name, size_mib, **options))
        workloads.deploy(name, 2, 10, tolerations=[],
                         volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": name}}])
        workloads.wait_for_pods(name, 2)
        for pod in cluster.api.items(workloads.pods, labelSelector=f"app={name}"):
            disks[-1].mount(cluster.kubelet.pods_directory(pod["spec"]["nodeName"]), pod)
        return disks[-1]

    yield make
    for disk in disks:
        disk.remove()


def measured(tidewater, namespace):
    """The namespace's claims that the coordinator has seen and has a fresh measurement of."""
    return [volume for volume in tidewater.ask("top", "volumes", "-n", namespace)["volumes"] if volume["filesystem"]]


def test_a_filesystem_that_is_being_filled_grows_one_resize_at_a_time_up_to_its_ceiling(measuring, workloads, mounted):
    disk = mounted("data", 40)
    disk.annotate({LIMIT: "120Mi"})
    subject = f"pvc/{workloads.namespace}/data"
    measuring.why(subject, "HasRoom")

    leader = measuring.leader()
    sizes, due, start, first_tick = [40], None, time.monotonic(), metric(leader, "tidewater_ticks_total")

    def fill_and_resize():
        nonlocal due
        # The filling waits for a leader that stalls.
        seconds = min(time.monotonic() - start, metric(leader, "tidewater_ticks_total") - first_tick + 1)
        try:
            disk.fill_to(2 * seconds)
        except OSError as error:
            pytest.fail(f"it was full at {sizes} MiB: {error}")
        if due is None and (wanted := disk.begin_resize()):
            sizes.append(wanted)
            due = time.monotonic() + RESIZE_SECONDS
        assert due is None or disk.requested_mib() == sizes[-1], "a resize was asked for during another"
        if due and time.monotonic() > due:
            disk.finish_resize(sizes[-1])
            due = None
        return due is None and sizes[-1] == 120

    wait_for("the claim to reach its ceiling", fill_and_resize)
    assert len(sizes) >= 3 and sizes == sorted(set(sizes))
    disk.fill_to(119)
    assert "raise tidewater.dev/storage-limit" in measuring.why(subject, "CeilingReached")["summary"]
    measuring.wait_ticks(6)
    assert [write.status for write in measuring.audit.writes("persistentvolumeclaims")
            if write.name == "data"] == [200] * (len(sizes) - 1)
    assert measuring.events(subject=subject, action="GrowClaim")[0]["code"] == "FillingFast"
    assert len(workloads.events("data", "ResizeRequested")) == len(sizes) - 1
    wait_for("the ceiling's event", lambda: workloads.events("data", "CeilingReached"))

    (volume,) = wait_for("a measurement", lambda: measured(measuring, workloads.namespace))
    assert (volume["pods"], volume["filesystem"]["used_bytes"]) == (2, 119 * MIB)
    assert measuring.cli("replay", "--verify").returncode == 0


def test_a_stale_sample_grows_nothing_and_pvc_autoresizers_annotations_work(cluster, measuring, workloads, mounted):
    disk = mounted("logs", 20)
    disk.fill_to(19)
    wait_until_equal("the share that is used", lambda: [volume["filesystem"]["used_percent"]
                                                        for volume in measured(measuring, workloads.namespace)], [95])
    agent = measuring.agent_on(next(iter(workloads.ready_pods("logs").values())))
    agent.stop()
    measuring.wait_for_agents(nodes=2, reporting=1)
    cluster.api.patch(f"/apis/storage.k8s.io/v1/storageclasses/{disk.claim()['spec']['storageClassName']}",
                      {"metadata": {"annotations": {"resize.topolvm.io/enabled": "true"}}})
    disk.annotate({"resize.topolvm.io/storage_limit": "1Gi", "resize.topolvm.io/increase": "30Mi"})
    measuring.why(f"pvc/{workloads.namespace}/logs", "AwaitingSample")
    measuring.wait_ticks(5)
    assert disk.requested_mib() == 20
    agent.release()
    wait_for("the claim to grow", lambda: disk.requested_mib() == 50)


def test_a_class_that_cannot_expand_is_a_problem_with_an_event(measuring, workloads, mounted):
    mounted("fixed", 20, expandable=False).annotate({LIMIT: "1Gi"})
    (event,) = wait_for("an event", lambda: workloads.events("fixed", "CannotExpand"))
    assert event["type"] == "Warning" and "allowVolumeExpansion" in event["message"]
    wait_for("the problem", lambda: f"pvc/{workloads.namespace}/fixed" in [
        problem["subject"] for problem in measuring.status()["problems"]])
