"""Scaling on what the cluster's adapters serve."""
from bed.installation import TIMER_SECONDS, workloads_only
from bed.nodes import NODES
from bed.scraper import scraping
from bed.waiting import wait_for, wait_until_equal
from bed.workloads import cpu_at, external_per_pod, widget

FRONT = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress", "name": "front"}
TEN_EACH = {"type": "AverageValue", "averageValue": "10"}


def test_pods_and_object_metrics_scale_and_show_in_status_and_events(cluster, tidewater, workloads):
    tidewater.start(workloads_only())
    adapter, namespace = cluster.adapter, workloads.namespace

    def serve(per_pod, at_the_front):
        for pod in workloads.ready_pods("api"):
            adapter.set_pod_metric(namespace, "sessions", pod, {"app": "api"}, per_pod)
        adapter.set_object_metric(namespace, "requests", FRONT, at_the_front)

    def current(name, source):
        entries = workloads.scaler(name).get("status", {}).get("currentMetrics", [])
        return [entry.get(source, {}).get("current") for entry in entries]

    for name in ("api", "web"):
        workloads.deploy_outside_pool(name)
        workloads.wait_for_pods(name, 1)
    serve(per_pod="30", at_the_front="40")
    workloads.add_scaler("api", maxReplicas=9,
                         metrics=[{"type": "Pods", "pods": {"metric": {"name": "sessions"}, "target": TEN_EACH}}])
    workloads.add_scaler("web", maxReplicas=9, metrics=[{"type": "Object", "object": {
        "describedObject": FRONT, "metric": {"name": "requests"}, "target": TEN_EACH}}])
    workloads.wait_for_pods("api", 3)
    workloads.wait_for_pods("web", 4)
    wait_until_equal("api's currentMetrics", lambda: current("api", "pods"), [{"averageValue": "30"}])
    (event,) = wait_for("the event", lambda: workloads.events("web", "SuccessfulRescale"))
    assert (event["type"], event["involvedObject"]["kind"]) == ("Normal", "WorkloadScaler")
    assert "4" in event["message"]

    serve(per_pod="2", at_the_front="20")
    workloads.wait_for_pods("api", 1)
    workloads.wait_for_pods("web", 2)
    wait_until_equal("the writes", lambda: [tidewater.audit.counts_written(name) for name in ("api", "web")],
                     [[3, 1], [4, 2]])


def test_an_external_metric_takes_a_custom_kind_to_zero_and_back_and_a_failure_is_no_zero(cluster, tidewater,
                                                                                          workloads):
    tidewater.start(workloads_only())
    adapter, namespace, path = cluster.adapter, workloads.namespace, f"{workloads.widgets}/worker"

    def wait_for_count(count):
        wait_until_equal("the widget's count", lambda: cluster.api.get(path)["spec"].get("replicas", 0), count)
        cluster.api.patch(path, {"status": {"replicas": count}})

    workloads.add_widget("worker", replicas=1, observed=1)
    adapter.set_external_metric(namespace, "queue", "30")
    workloads.add_scaler("worker", scaleTargetRef=widget("worker"), minReplicas=0, maxReplicas=9,
                         metrics=external_per_pod("queue", 10))
    wait_for_count(3)

    adapter.set_broken(namespace, "queue")
    adapter.set_external_metric(namespace, "queue", "0")
    failure = workloads.wait_for_condition("worker", "ScalingActive", "False", saying="queue")
    assert failure["reason"] == "FailedGetExternalMetric"
    tidewater.wait_ticks(TIMER_SECONDS + 2)
    assert tidewater.audit.counts_written("worker") == [3]

    adapter.set_broken(namespace, "queue", False)
    wait_for_count(0)
    adapter.set_external_metric(namespace, "queue", "15")
    wait_for_count(2)
    wait_until_equal("the writes", lambda: tidewater.audit.counts_written("worker"), [3, 0, 2])


def test_pods_on_a_node_with_no_agent_take_their_usage_from_the_metrics_api(cluster, tidewater, workloads):
    tidewater.start(workloads_only())
    (node,) = cluster.pool_nodes()
    cluster.api.patch(f"{NODES}/{node}", {"metadata": {"labels": {"kubernetes.io/os": "windows"}}})
    wait_until_equal("the agents that report", lambda: tidewater.status()["agents"]["reporting"], 1)

    with scraping(cluster, period_seconds=2):
        workloads.deploy_in_pool("web")
        workloads.set_load("web", percent_of_one_request=90)
        workloads.add_scaler("web", maxReplicas=2, metrics=cpu_at(50))
        workloads.wait_for_pods("web", 2)
        workloads.set_load("web", percent_of_one_request=10)
        workloads.wait_for_pods("web", 1)
    wait_until_equal("the writes", lambda: tidewater.audit.counts_written("web"), [2, 1])
