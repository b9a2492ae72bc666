"""metrics.k8s.io from the coordinators, through the real aggregator. CPU is real; memory is from bed/memory.py."""
import re
from datetime import datetime

import pytest

from bed import memory
from bed.audit import STOCK, Audit
from bed.cgroups import MOUNT
from bed.chart import upgrade
from bed.control_plane import AGGREGATOR, FRONT_PROXY, NEW_CERTIFICATE
from bed.installation import NAMESPACE, SECRETS, metric, workloads_only
from bed.kube import ApiError, condition, http
from bed.process import output_of, run
from bed.waiting import wait_for, wait_until_equal
from bed.workloads import cpu_at

ROOT = "/apis/metrics.k8s.io/v1beta1"
LOAD_MILLICORES = 100

pytestmark = [
    pytest.mark.skipif((MOUNT / "cgroup.controllers").exists(), reason="the bed's memory files need cgroup v1"),
    pytest.mark.filterwarnings("ignore:Unverified HTTPS request")]


@pytest.fixture(scope="module")
def served(cluster, module_tidewater, module_workloads):
    """Turned on as a user would, in coordinators that are running. The pod of `web` has a steady load."""
    module_workloads.deploy_outside_pool("web", millicores=LOAD_MILLICORES)
    cluster.kubelet.set_load(module_workloads.namespace, "web", LOAD_MILLICORES)
    module_tidewater.start(workloads_only(mode="observe"))
    with pytest.raises(OSError):
        ask_directly(module_tidewater.coordinators[0], ROOT)
    with cluster.adapter.displaced(cluster.api):
        serve(cluster, register=True)
        try:
            for coordinator in module_tidewater.coordinators:
                wait_for(f"{coordinator.name} to measure web", lambda: "web" in apps_in(ask_directly(
                    coordinator, f"{ROOT}/pods", cluster.control_plane.aggregator_certificate)))
            wait_for_endpoints(cluster, module_tidewater.coordinators)
            wait_for("the aggregator", lambda: cluster.api.items(f"{ROOT}/pods"))
            wait_for("its discovery", lambda: "NodeMetrics" in kubectl_as(cluster, "admin", "api-resources").stdout)
            yield module_tidewater
        finally:
            serve(cluster, register=False)


def serve(cluster, **values):
    upgrade(cluster.control_plane,
            {"configFile": workloads_only(mode="observe", metrics_api={"enabled": True}), "metricsApi": values})


def ask_directly(coordinator, path, certificate=None, user="admin", group="system:masters"):
    return http("GET", coordinator.url("metrics-api", "https") + path, verify=False, cert=certificate,
                headers={"X-Remote-User": user, "X-Remote-Group": group})


def apps_in(reply):
    return {item["metadata"]["labels"].get("app") for item in reply.json().get("items", [])}


def wait_for_endpoints(cluster, coordinators):
    def ready():
        slices = cluster.api.items(f"/apis/discovery.k8s.io/v1/namespaces/{NAMESPACE}/endpointslices",
                                   labelSelector="kubernetes.io/service-name=tidewater-metrics-api")
        return {endpoint["addresses"][0] for each in slices for endpoint in each["endpoints"] or []
                if endpoint["conditions"]["ready"]}

    wait_until_equal("the Service's endpoints", ready, {coordinator.address for coordinator in coordinators})


def kubectl_as(cluster, user, *arguments):
    """It may fail."""
    kubeconfig = cluster.control_plane.kubeconfig(user)
    return run(["kubectl", "--kubeconfig", kubeconfig, "--cache-dir", kubeconfig.with_suffix(".cache"), *arguments])


def rows(cluster, *arguments):
    return [line.split() for line in cluster.control_plane.kubectl(*arguments).splitlines()]


def requests_that(coordinator, result):
    return metric(coordinator, f'tidewater_metrics_api_requests_total{{result="{result}"}}')


def test_kubectl_top_shows_the_containers(cluster, served, module_workloads):
    (pod,) = module_workloads.ready_pods("web")

    def shows_the_load():
        ((name, container, cpu, used),) = rows(cluster, "top", "pods", "--containers", "--no-headers",
                                               "-n", module_workloads.namespace, "-l", "app=web")
        assert (name, container, used) == (pod, "app", f"{memory.CONTAINER_WORKING_SET_MIB}Mi")
        return int(cpu.removesuffix("m")) == pytest.approx(LOAD_MILLICORES, rel=0.2)

    wait_for("the pod's load", shows_the_load)
    assert [module_workloads.namespace, pod] in [row[:2] for row in rows(cluster, "top", "pods", "-A")]
    assert rows(cluster, "top", "pod", pod, "-n", module_workloads.namespace)[1][0] == pod


def test_kubectl_top_shows_the_nodes(cluster, served, module_workloads):
    shown = rows(cluster, "top", "nodes", "--no-headers")
    assert {row[0] for row in shown} == set(cluster.nodes.cgroups)
    for name, cpu, _, used, share in shown:
        assert re.fullmatch(r"\d+m", cpu)
        # A node with only an agent on it can use under half a millicore.
        if name in module_workloads.ready_pods("web").values():
            assert int(cpu.removesuffix("m")) > LOAD_MILLICORES / 2
        assert (used, share) == (f"{memory.NODE_WORKING_SET_MIB}Mi", "25%")
    assert [row[0] for row in rows(cluster, "top", "nodes", "--no-headers", "-l", "pool=general")] \
        == list(cluster.pool_nodes())


def test_kubectl_discovers_the_kinds_and_prints_tables(cluster, served, module_workloads):
    assert rows(cluster, "api-resources", "--api-group", "metrics.k8s.io", "--no-headers", "-o", "wide") == [
        ["nodes", "metrics.k8s.io/v1beta1", "false", "NodeMetrics", "get,list"],
        ["pods", "metrics.k8s.io/v1beta1", "true", "PodMetrics", "get,list"]]
    (pod,) = module_workloads.ready_pods("web")
    head, row = rows(cluster, "get", "podmetrics", "-A", "--field-selector", f"metadata.name={pod}")
    assert head == ["NAMESPACE", "NAME", "CPU", "MEMORY", "WINDOW"]
    assert row[:2] == [module_workloads.namespace, pod]
    assert [row[0] for row in rows(cluster, "get", "nodemetrics", "--no-headers")] == sorted(cluster.nodes.cgroups)
    with pytest.raises(RuntimeError, match="NotFound"):
        rows(cluster, "get", "podmetrics", "absent")


def test_identity_headers_count_only_with_the_aggregators_certificate(cluster, served):
    coordinator, plane = served.coordinators[0], cluster.control_plane
    before = requests_that(coordinator, "Unauthenticated")
    for certificate in (None, plane.client_certificate(AGGREGATOR, "another-authority"),
                        plane.client_certificate("another-name", FRONT_PROXY)):
        reply = ask_directly(coordinator, f"{ROOT}/pods", certificate)
        assert (reply.status_code, reply.json()["reason"]) == (401, "Unauthorized")
    assert requests_that(coordinator, "Unauthenticated") == before + 3


def test_a_user_reads_only_where_a_role_allows(cluster, served, module_workloads):
    coordinator, plane, namespace = served.coordinators[0], cluster.control_plane, module_workloads.namespace

    def top(user):
        return kubectl_as(cluster, user, "top", "pods", "-n", namespace)

    plane.kubectl("-n", namespace, "create", "rolebinding", "view", "--clusterrole", "view", "--user", "viewer")
    wait_for("the role view to cover the metrics", lambda: "web-" in top("viewer").stdout)
    assert "Forbidden" in top("stranger").stderr

    # The API server refuses such users itself, so only a direct request shows that the coordinator does too.
    def status(user, path):
        return ask_directly(coordinator, ROOT + path, plane.aggregator_certificate, user, "people").status_code

    before = requests_that(coordinator, "Forbidden")
    assert status("viewer", f"/namespaces/{namespace}/pods") == 200
    assert status("viewer", "/pods") == status("viewer", "/nodes") == 403
    assert status("stranger", f"/namespaces/{namespace}/pods") == 403
    assert requests_that(coordinator, "Forbidden") == before + 3


def test_the_stock_hpa_scales_from_them_and_namespaces_can_be_deleted(cluster, served, module_workloads):
    doomed = cluster.api.create("/api/v1/namespaces", {"metadata": {"generateName": "doomed-"}})["metadata"]["name"]
    cluster.api.delete(f"/api/v1/namespaces/{doomed}")
    stock = Audit(STOCK)
    with cluster.control_plane.stock_hpa(sync_period="1s"):
        module_workloads.add_hpa("web", maxReplicas=2, metrics=cpu_at(50))
        module_workloads.wait_for_pods("web", 2)
        wait_for("the HPA to report its metric",
                 lambda: cluster.api.get(f"{module_workloads.hpas}/web")["status"].get("currentMetrics"))
    assert condition(cluster.api.get(f"{module_workloads.hpas}/web"), "ScalingActive")["status"] == "True"
    assert stock.counts_written("web")[0] == 2
    wait_for("the namespace to go", lambda: not cluster.api.find(f"/api/v1/namespaces/{doomed}"))


def test_the_standby_answers_when_the_leader_is_killed_and_the_restarted_one_only_once_it_can(cluster, served):
    leader = served.leader()
    standby = served.other_than(leader)
    leader.stop()

    def standby_answers_and_leads():
        reply = ask_directly(standby, f"{ROOT}/pods", cluster.control_plane.aggregator_certificate)
        assert "web" in apps_in(reply), reply.text
        return metric(standby, "tidewater_leader") == 1

    wait_for("the standby to take over, answering all the while", standby_answers_and_leads)
    wait_for_endpoints(cluster, [standby])

    def time_of_samples():
        return min(datetime.fromisoformat(item["timestamp"]) for item in cluster.api.items(f"{ROOT}/pods"))

    first = wait_for("the aggregator to follow the endpoints", time_of_samples)
    leader.release()
    statuses = []

    def restarted_one_answers():
        try:
            time_of_samples()
        except ApiError as error:
            pytest.fail(f"the aggregator had no answer: {error}")
        ready = http("GET", leader.url("health") + "/readyz").ok
        reply = ask_directly(leader, f"{ROOT}/pods", cluster.control_plane.aggregator_certificate)
        statuses.append(reply.status_code)
        assert "web" in apps_in(reply) if reply.ok else not ready
        return reply.ok

    wait_for("the restarted replica to answer", restarted_one_answers)
    assert set(statuses) == {503, 200}
    assert time_of_samples() > first
    wait_for_endpoints(cluster, [leader, standby])


def test_the_aggregator_can_verify_a_certificate_from_the_secret(cluster, served, tmp_path):
    certificate, key = tmp_path / "tls.crt", tmp_path / "tls.key"
    output_of([*NEW_CERTIFICATE, "-subj", "/CN=metrics", "-keyout", key, "-out", certificate,
               "-addext", f"subjectAltName=DNS:tidewater-metrics-api.{NAMESPACE}.svc"])
    serve(cluster, register=True, caBundle=certificate.read_text())

    def status():
        try:
            return cluster.api.request("GET", f"{ROOT}/pods").status_code
        except ApiError as error:
            return error.status

    # The APIService stays Available meanwhile, since that probe verifies nothing.
    wait_until_equal("the status under the replicas' own certificates", status, 503)
    cluster.control_plane.kubectl("-n", NAMESPACE, "create", "secret", "tls", "tidewater-metrics-api",
                                  "--cert", certificate, "--key", key)
    try:
        wait_until_equal("the status under the Secret's certificate", status, 200)
    finally:
        cluster.api.delete(f"{SECRETS}/tidewater-metrics-api")
