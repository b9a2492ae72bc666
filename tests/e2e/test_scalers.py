"""Scalers that a coordinator must not act on."""
from bed.installation import short_timers
from bed.kube import condition
from bed.waiting import wait_until_equal
from bed.workloads import ladder, target


def test_an_invalid_field_is_refused_by_name_and_affects_only_its_scaler(tidewater, workloads):
    tidewater.start(short_timers())
    # The API server cannot check a selector. Both would be raised to two replicas if it were merely ignored.
    metric = {"name": "queue", "selector": {"matchExpressions": [{"key": "a", "operator": "In", "values": []}]}}
    external = {"type": "External", "external": {"metric": metric, "target": {"type": "Value", "value": "1"}}}
    for name, spec in {"early": {"metrics": [external]}, "sound": {"warmUpSeconds": 30}}.items():
        workloads.deploy_outside_pool(name)
        workloads.add_scaler(name, minReplicas=2, maxReplicas=5, proportional=ladder((1, 2)), **spec)

    assert workloads.wait_for_condition("early", "ScalingActive", "False", saying="selector")["reason"] == "InvalidSpec"
    assert tidewater.workload_code("early") == "InvalidSpec"
    workloads.wait_for_pods("sound", 2)
    tidewater.wait_ticks(3)
    assert [request.name for request in tidewater.audit.changes() if request.status == 200] == ["sound"]


def test_a_scaler_beside_an_hpa_waits_until_the_hpa_is_gone(cluster, tidewater, workloads):
    tidewater.start(short_timers())
    workloads.deploy_outside_pool("dns")
    cluster.api.create(workloads.hpas, {"metadata": {"name": "stock"},
                                        "spec": {"scaleTargetRef": target("dns"), "maxReplicas": 5}})
    tidewater.wait_ticks(2)  # watches of different kinds are not ordered against each other
    workloads.add_scaler("dns", minReplicas=1, maxReplicas=5, proportional=ladder((1, 3)))

    wait_until_equal("the code of dns", lambda: tidewater.workload_code("dns"), "OtherAutoscaler")
    tidewater.wait_ticks(5)
    assert tidewater.audit.changes() == []

    cluster.api.delete(f"{workloads.hpas}/stock")
    workloads.wait_for_pods("dns", 3)
    assert tidewater.audit.counts_written("dns") == [3]

    def table_row():
        kubectl = cluster.control_plane.kubectl
        return kubectl("-n", workloads.namespace, "get", "workloadscalers", "--no-headers").split()

    wait_until_equal("kubectl's columns", lambda: table_row()[:6], ["dns", "dns", "1", "5", "3", "3"])
    assert table_row()[6] == condition(workloads.scaler("dns"), "ScalingActive")["reason"]
