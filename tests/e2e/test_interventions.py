"""People and tools that set a count themselves."""
import json

from bed.installation import TIMER_SECONDS, workloads_only
from bed.waiting import wait_until_equal
from bed.workloads import deployment, external_per_pod, ladder


def test_a_reset_of_replicas_is_undone_in_one_step_and_its_cause_is_named(cluster, tidewater, workloads):
    tidewater.start(workloads_only())
    manifest = deployment("dns", replicas=1, millicores=10)
    manifest["metadata"]["labels"] = {"addonmanager.kubernetes.io/mode": "Reconcile"}

    def apply():
        cluster.control_plane.kubectl("-n", workloads.namespace, "apply", "-f", "-", stdin=json.dumps(manifest))

    apply()
    cluster.adapter.set_external_metric(workloads.namespace, "queries", "60")
    # The first rise spends all that this policy allows during the test.
    workloads.add_scaler("dns", maxReplicas=9, metrics=external_per_pod("queries", 10),
                         behavior={"scaleUp": {"policies": [{"type": "Pods", "value": 5, "periodSeconds": 1800}]}})
    workloads.wait_for_pods("dns", 6)

    for writes in (2, 3):
        wait_until_equal("the count that the leader sees", lambda: tidewater.workload("dns").get("current"), 6)
        apply()
        wait_until_equal("the counts written", lambda: tidewater.audit.counts_written("dns"), [6] * writes)
        workloads.wait_for_pods("dns", 6)
    message = workloads.wait_for_condition("dns", "OtherWriter", "True", saying="kubectl-client-side-apply")["message"]
    assert "addonmanager.kubernetes.io/mode" in message and "EnsureExists" in message


def test_pins_and_freezes_hold_a_count_until_they_are_lifted(cluster, tidewater, workloads):
    tidewater.start(workloads_only())
    dns = ["dns", "-n", workloads.namespace]

    def want(count):
        cluster.api.patch(f"{workloads.scalers}/dns", {"spec": {"proportional": ladder((1, count))}})

    def wait_for_holds(*holds):
        wait_until_equal("the holds", lambda: [(hold["kind"], hold["reason"]) for hold in tidewater.status()["holds"]],
                         list(holds))

    def assert_frozen_at(count):
        wait_until_equal("the code of dns", lambda: tidewater.workload_code("dns"), "Frozen")
        tidewater.wait_ticks(TIMER_SECONDS // 2)
        assert workloads.replicas("dns") == count

    workloads.deploy_outside_pool("dns")
    workloads.add_scaler("dns", maxReplicas=4, proportional=ladder((1, 2)))
    workloads.wait_for_pods("dns", 2)

    tidewater.change("pin", "dns", "5", "-n", workloads.namespace, "--reason", "launch")
    workloads.wait_for_pods("dns", 5)
    wait_for_holds(("pin", "launch"))
    assert tidewater.workload_code("dns") == "Pinned"
    tidewater.change("unpin", *dns)
    workloads.wait_for_pods("dns", 2)

    # This freeze lets the count rise but not fall.
    tidewater.change("freeze", *dns, "--reason", "incident")
    wait_for_holds(("freeze", "incident"))
    want(3)
    workloads.wait_for_pods("dns", 3)
    want(1)
    assert_frozen_at(3)
    tidewater.change("unfreeze", *dns)
    workloads.wait_for_pods("dns", 1)

    tidewater.change("freeze", "--all-directions", "--reason", "upgrade")
    wait_for_holds(("freeze", "upgrade"))
    want(2)
    assert_frozen_at(1)
    tidewater.change("unfreeze")
    workloads.wait_for_pods("dns", 2)
    wait_for_holds()
    counts = tidewater.audit.counts_written("dns")
    # Once the pin is lifted, the count may first return to its bound.
    assert counts in ([2, 5, 2, 3, 1, 2], [2, 5, 4, 2, 3, 1, 2])
