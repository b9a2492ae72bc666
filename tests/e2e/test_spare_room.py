"""Headroom under the real scheduler, and spare replicas and a forecast on real pods."""
from bed.cluster import POOL
from bed.installation import pool, short_timers, with_pools
from bed.waiting import wait_for, wait_until_equal
from bed.workloads import cpu_at


def test_a_pool_keeps_its_headroom_free_as_pods_arrive_and_gives_it_back(cluster, tidewater, workloads):
    def wait_for_nodes(count):
        wait_until_equal("the nodes of the pool", lambda: len(cluster.pool_nodes()), count)

    def free_cores():
        (room,) = tidewater.why(f"pool/{POOL}", "Steady")["headroom"]
        return float(room["free"])

    # A node has room for two pods.
    tidewater.start(with_pools(pool(headroom={"cpu": "400m"})))
    wait_for_nodes(1)
    for pods in (2, 4):
        wait_for("the headroom", lambda: free_cores() >= 0.4)
        waiting = set(cluster.pool_nodes())
        if pods == 2:
            workloads.deploy_in_pool("web", replicas=pods)
        else:
            workloads.set_replicas("web", pods)
        assert set(workloads.wait_for_pods("web", pods).values()) == waiting
        wait_for_nodes(pods // 2 + 1)
    (spare,) = cluster.pool_nodes().keys() - set(workloads.ready_pods("web").values())
    tidewater.why(f"node/{spare}", "NeededForHeadroom")
    tidewater.wait_ticks()
    assert cluster.cloud_proxy.targets_set()[-2:] == [(POOL, 2), (POOL, 3)]
    assert tidewater.audit.writes("pods/eviction") == []
    assert len(cluster.pool_nodes()) == 3

    tidewater.configure(with_pools(pool()))
    wait_for_nodes(2)
    assert spare not in cluster.pool_nodes()


def test_spare_replicas_are_added_once_and_a_new_forecast_says_that_it_is_learning(tidewater, workloads):
    tidewater.start(short_timers())
    workloads.deploy_outside_pool("web", millicores=200)
    workloads.set_load("web", 25)
    workloads.add_scaler("web", minReplicas=1, maxReplicas=9, metrics=cpu_at(80), spareReplicas=2,
                         forecast={"enabled": True})
    workloads.wait_for_pods("web", 3)
    tidewater.wait_ticks()
    assert tidewater.audit.counts_written("web") == [3]
    (cpu,) = wait_for("a reading of CPU", lambda: [
        each for each in tidewater.ask("why", f"{workloads.namespace}/web")["inputs"] if each.get("arithmetic")])
    assert "plus 2 spare" in cpu["arithmetic"]
    assert cpu["forecast"]["state"] == "Learning"
