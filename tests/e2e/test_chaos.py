"""One run under load that meets six faults in turn, and is then judged as a whole by bed/invariants.py."""
import contextlib
import json
import time

import pytest

from bed import faults
from bed.audit import Audit
from bed.cloud_proxy import GROW, TERMINATE
from bed.cluster import SYSTEM
from bed.installation import TIMER_SECONDS, metric
from bed.invariants import Witnesses, violations
from bed.tide import CONFIG, Tide


class Run:
    """Each fault turns the tide once, and ends when the cluster has followed."""

    def __init__(self, cluster, tidewater, workloads):
        self.cluster, self.tidewater, self.workloads = cluster, tidewater, workloads
        tidewater.stop()
        self.audit = Audit(user=None)
        tidewater.start(CONFIG)
        self.tide = Tide(cluster, workloads)
        self.disks_full = []

    def until_it_scales(self, coordinator):
        since = time.time()
        self.tide.until(f"{coordinator.name} to write a count", lambda: any(
            write.replica == coordinator.name and write.time > since for write in self.audit.scale_writes("restless")))

    def until_ticks(self, coordinator, count):
        goal = metric(coordinator, "tidewater_ticks_total") + count
        self.tide.until(f"{count} more ticks", lambda: metric(coordinator, "tidewater_ticks_total") >= goal)

    def until_all_show(self, series, value):
        self.tide.until(f"{series} to be {value}",
                        lambda: all(metric(each, series) == value for each in self.tidewater.coordinators))

    def until_unanswered(self, action, provoke):
        proxy = self.cluster.cloud_proxy
        earlier = len(proxy.changes())
        proxy.never_answer_next(action)
        provoke()
        self.tide.until(action, lambda: len(proxy.changes()) > earlier)

    def recover(self):
        self.tide.until("both replicas to be ready", lambda: all(each.ready for each in self.tidewater.coordinators))
        self.until_it_scales(self.tidewater.leader())

    def kill_the_leader_in_a_termination(self):
        leader = self.tidewater.leader()
        self.until_unanswered(TERMINATE, self.tide.fall)
        with faults.down(leader):
            self.until_it_scales(self.tidewater.other_than(leader))
        self.tide.until_low()

    def pause_the_leader_in_an_order(self):
        leader = self.tidewater.leader()
        self.until_unanswered(GROW, self.tide.rise)
        with faults.paused(leader):
            self.until_it_scales(self.tidewater.other_than(leader))
        self.until_ticks(leader, 3)
        assert metric(leader, "tidewater_leader") == 0
        self.tide.until_high()

    def cut_the_leader_off_in_a_drain(self):
        leader, slow_to_stop = self.tidewater.leader(), self.cluster.kubelet.slow_to_stop
        successor, earlier = self.tidewater.other_than(leader), len(self.audit.writes("pods/eviction"))
        self.tide.fall()
        self.tide.until("web's pods to go",
                        lambda: len(self.cluster.api.items(self.workloads.pods, labelSelector="app=web")) == 1)
        slow_to_stop.add(self.workloads.namespace)
        self.tide.until("an eviction", lambda: len(self.audit.writes("pods/eviction")) > earlier)
        with faults.cut_off_from_api_server(leader):
            since_cut, log_before = Audit(), leader.log()
            self.until_it_scales(successor)
            assert metric(leader, "tidewater_leader") == 0
            assert {request.replica for request in since_cut.requests()} == {successor.name}
            assert "timed out" in leader.log().removeprefix(log_before), "its packets were not dropped in silence"
        # So far the evicted pod has not stopped, and the successor must have waited for it.
        slow_to_stop.clear()
        self.tide.until_low()

    def restart_the_api_server(self):
        # A write that no coordinator watches leaves all their versions behind the one that the next server starts from.
        self.cluster.api.create(f"/api/v1/namespaces/{self.workloads.namespace}/configmaps",
                                {"metadata": {"name": "unwatched"}})
        # A write that the server stores just as it dies would be missing from its audit log.
        self.tide.settle()
        assert [request for request in self.tidewater.audit.requests() if request.status in (400, 403, 422)] == []
        since_restart = Audit()
        self.tide.rise()
        self.cluster.control_plane.restart_api_server()
        # Until it is ready, a new API server refuses requests that the roles allow. The fixture must not count those.
        self.tidewater.audit = Audit()
        self.tide.until("both replicas to list again", lambda: len({
            request.replica for request in since_restart.requests()
            if (request.verb, request.resource, request.status) == ("list", "nodes", 200)}) == 2)
        self.tide.until_high()

    def lose_all_agents(self):
        self.until_all_show("tidewater_agents_reporting", 3)
        with faults.down(*self.agents()):
            began = time.time()
            self.tide.fall()
            self.until_all_show("tidewater_agents_reporting", 0)
            self.until_ticks(self.tidewater.leader(), 2 * TIMER_SECONDS)
            self.until_it_scales(self.tidewater.leader())
            assert self.tidewater.workload_code("web") == "AgentSilent"
            self.tide.scaled["web"].unsampled.append((began, time.time()))
        self.tide.until_low()

    def fill_both_disks(self, disks):
        with faults.full(disks[0]), faults.full(disks[1]):
            self.until_all_show("tidewater_history_recording", 0)
            began = time.time()
            self.tide.rise()
            self.tide.until_high()
            status = self.tidewater.status()
            self.disks_full.append((began, time.time()))
        for each in self.tidewater.coordinators:
            assert any(problem["subject"] == f"coordinator/{each.name}" and "the disk is full" in problem["message"]
                       for problem in status["problems"]), status["problems"]
            assert "history is not being recorded; scaling goes on" in each.log()
        self.until_all_show("tidewater_history_recording", 1)

    def agents(self):
        return [self.tidewater.agent_on(node) for node in self.cluster.pool_nodes() | self.cluster.pool_nodes(SYSTEM)]

    def witnesses(self):
        # Calls first: the audit log must be at least as new, to have the Lease of their time.
        pool, calls = self.tide.pool(), self.cluster.cloud_proxy.changes()
        requests = self.audit.requests()
        return Witnesses({each.address: each.name for each in self.tidewater.coordinators}, requests, calls,
                         self.tide.scaled, pool,
                         {each.name for each in requests if each.name.startswith("tidewater-agent-")}, self.disks_full)


@pytest.fixture
def disks(cluster, tidewater):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(faults.small_disk(cluster.kubelet, each, size_mib=16))
               for each in tidewater.coordinators]


def assert_histories_replay_and_show_the_full_disk(tidewater):
    done = tidewater.cli("replay", "--verify", "-o", "json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert [(replica["verified"], replica["actions"] > 0)
            for replica in json.loads(done.stdout)["replicas"]] == [(True, True)] * 2
    gaps = [[gap["cause"] for gap in replica["gaps"]] for replica in tidewater.ask("history", "info")["replicas"]]
    # A gap is listed only once a tick has been recorded after it. A busy machine can add a pause at any time.
    assert [[cause for cause in causes if cause != "Paused"][-1] for causes in gaps] == ["NotRecorded"] * 2
    assert {"NotRunning", "Paused"} <= {cause for causes in gaps for cause in causes}


def test_no_invariant_breaks_under_six_faults_in_turn(cluster, tidewater, workloads, disks):
    run = Run(cluster, tidewater, workloads)
    run.tide.rise()
    run.tide.until_high()
    for fault in (run.kill_the_leader_in_a_termination, run.pause_the_leader_in_an_order,
                  run.cut_the_leader_off_in_a_drain, run.restart_the_api_server, run.lose_all_agents,
                  lambda: run.fill_both_disks(disks)):
        fault()
        run.recover()

    seen = run.witnesses()
    assert violations(seen) == []
    # The checker had something to judge, and the long timers did run out.
    assert [call.action for call in seen.calls] == [GROW, TERMINATE] * 3 + [GROW]
    assert len(seen.accepted("pods/eviction")) >= 3
    assert min(len(seen.counts(name)) for name in seen.workloads) > 3
    assert_histories_replay_and_show_the_full_disk(tidewater)
