"""`tidewater doctor`, for someone who has only the Role tidewater-viewer."""
import json

from bed.installation import NAMESPACE, pool, with_pools
from bed.waiting import wait_until_equal
from bed.workloads import cpu_at, ladder


def test_doctor_passes_a_sound_installation_and_then_names_each_fault(cluster, tidewater, workloads):
    config = json.loads(with_pools(pool(min=1))) | {"history": {"max_size": "256Mi"}}
    tidewater.start(json.dumps(config))
    coordinators = [f"coordinator/{each.name}" for each in tidewater.coordinators]
    (node,) = cluster.pool_nodes()

    def faults(user="viewer"):
        done = tidewater.cli("doctor", "-o", "json", user=user)
        answer = json.loads(done.stdout)
        found = [finding for finding in answer["findings"] if finding["status"] in ("problem", "warning")]
        assert all(finding["fix"] for finding in found)
        assert done.returncode == (0 if answer["healthy"] else 1)
        assert answer["healthy"] == all(finding["status"] != "problem" for finding in found)
        return {finding["code"]: sorted(subject["name"] for subject in finding["subjects"]) for finding in found}

    wait_until_equal("the faults of a sound installation", faults, {})
    wait_until_equal("the checks that pass", lambda: tidewater.cli("doctor").stdout.count("\nok "), 14)
    assert tidewater.cli("doctor").returncode == 0
    assert list(faults("stranger")) == ["UserLacksRight"]

    for name, mode in (("idle", "Observe"), ("shared", "Active")):
        workloads.deploy_outside_pool(name)
        workloads.add_scaler(name, proportional=ladder((1, 1)), mode=mode)
    workloads.add_hpa("shared", maxReplicas=2, metrics=cpu_at(50))
    tidewater.agent_on(node).stop()
    config["history"]["max_size"] = "900Ti"
    config["metrics_api"] = {"enabled": True}
    config["node_autoscaling"]["pools"].append(pool("large", id="misspelt"))
    # By hand, so that the roles do not follow.
    cluster.api.patch(f"/api/v1/namespaces/{NAMESPACE}/configmaps/tidewater-config",
                      {"data": {"config.yaml": json.dumps(config)}})
    wait_until_equal("the faults", faults, {
        "RightMissing": ["create subjectaccessreviews.authorization.k8s.io"],
        "AgentNotRunning": [f"node/{node}"],
        "CapOverVolume": coordinators,
        "PoolUnreadable": ["pool/large"],
        "OtherAutoscaler": [f"workload/{workloads.namespace}/shared"],
        "NoWriter": [f"workload/{workloads.namespace}/idle"]})

    tidewater.stop()
    wait_until_equal("the faults with no coordinator", faults,
                     {"CoordinatorNotRunning": coordinators, "AgentNotRunning": [f"node/{node}"]})
