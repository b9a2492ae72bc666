"""`top` and `sizing`, on processes that the kernel holds to their limits."""
from bed.installation import workloads_only
from bed.waiting import wait_for
from bed.workloads import deployment


def test_limits_that_do_nothing_are_told_from_one_that_throttles(cluster, tidewater, workloads):
    tidewater.start(workloads_only())
    for name, replicas, limit, millicores in (("coredns", 2, "3", 10), ("starved", 1, "50m", 300)):
        made = deployment(name, replicas, 0, resources={"requests": {"cpu": "50m"}, "limits": {"cpu": limit}})
        made["metadata"]["labels"] = {"addonmanager.kubernetes.io/mode": "Reconcile"} if name == "coredns" else {}
        cluster.api.create(workloads.deployments, made)
        workloads.wait_for_pods(name, replicas)
        for burner in cluster.kubelet.burners(workloads.namespace, name):
            burner.leave_limit_to_kernel()
        cluster.kubelet.set_load(workloads.namespace, name, millicores)

    def sized():
        containers = tidewater.ask("sizing", "-n", workloads.namespace)["containers"]
        return len(containers) == 2 and all(entry["history_seconds"] >= 10 for entry in containers) and containers

    coredns, starved = wait_for("ten seconds of history", sized)
    assert (coredns["owner"], coredns["pods"], coredns["throttled_percent"]) == ("Deployment/coredns", 2, 0)
    assert "reserve nothing and throttle nothing" in coredns["remarks"][0]
    assert "add-on manager owns" in coredns["remarks"][1]
    assert (starved["cpu_limit_effect"], starved["addon_managed"]) == ("Throttling", False)
    assert starved["cpu_millicores"]["suggested_limit"] == 100

    def most_throttled():
        pods = tidewater.ask("top", "pods", "-n", workloads.namespace, "--sort-by", "throttling")["pods"]
        return all(pod["throttled_percent"] is not None for pod in pods) and pods[0]

    pod = wait_for("a fresh sample of each pod", most_throttled)
    assert pod["name"].startswith("starved-") and pod["throttled_percent"] > 0
    (node,) = wait_for("a fresh sample of its node", lambda: [
        node for node in tidewater.ask("top", "nodes")["nodes"]
        if node["name"] == pod["node"] and node["cpu_millicores"] is not None])
    assert node["throttled_pods"] == 1 and node["cpu_millicores"] > 0 and node["filesystem"]["capacity_bytes"] > 0
