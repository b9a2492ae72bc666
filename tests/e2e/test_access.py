"""Who may read from a coordinator, and by which route."""
import base64
import json
import time
from collections import Counter

from bed.installation import NAMESPACE, metric
from bed.kube import http
from bed.prerequisites import PROGRAMS
from bed.process import output_of, run
from bed.waiting import wait_for


def expiring_in(seconds, token, signing_key, scratch):
    """The same claims with another end, signed by the bed's own key. The API server issues none under ten minutes."""
    def encoded(raw):
        return base64.urlsafe_b64encode(raw).decode().rstrip("=")

    header, claims, _ = token.split(".")
    end = int(time.time()) + seconds
    changed = json.loads(base64.urlsafe_b64decode(claims + "==")) | {"iat": end - 900, "nbf": end - 900, "exp": end}
    text = f"{header}.{encoded(json.dumps(changed).encode())}"
    output_of(["openssl", "dgst", "-sha256", "-sign", signing_key, "-out", scratch / "signature"], stdin=text)
    return f"{text}.{encoded((scratch / 'signature').read_bytes())}"


def test_the_viewer_role_is_enough_for_the_cli_and_is_needed(tidewater):
    tidewater.start()

    done = tidewater.cli("status", "-o", "json", user="viewer")
    assert done.returncode == 0, done.stdout + done.stderr
    status = json.loads(done.stdout)
    assert status["mode"] == "observe", "the chart must install in observe mode"
    assert {entry["name"]: entry["leader"] for entry in status["coordinators"]} == {
        coordinator.name: coordinator is tidewater.leader() for coordinator in tidewater.coordinators}
    assert all(entry["ready"] and entry["recording"] for entry in status["coordinators"])
    wait_for("the takeover's event", lambda: tidewater.events(code="BecameLeader", replica=tidewater.leader().name))

    refused = tidewater.cli("status", user="stranger")
    assert refused.returncode == 1
    assert "forbidden" in refused.stderr.lower() or "403" in refused.stderr


def test_the_admin_api_takes_only_the_viewers_token_for_its_own_audience(cluster, tidewater, tmp_path):
    tidewater.start()
    leader = tidewater.leader()
    server = leader.url("admin", scheme="https")

    def status_code(token):
        headers = {"X-Tidewater-Token": token} if token else {}
        return http("GET", f"{server}/v1/status", headers=headers, verify=False).status_code

    viewer = cluster.api.token(NAMESPACE, "tidewater-viewer", audiences=["tidewater"])
    cluster.api.create("/api/v1/namespaces/default/serviceaccounts", {"metadata": {"name": "tidewater-viewer"}})
    signing_key = cluster.control_plane.kubeconfig().with_name("sa.key")
    bad_tokens = [
        ("NoToken", None),
        ("InvalidToken", "nonsense"),
        ("Expired", expiring_in(-600, viewer, signing_key, tmp_path)),
        ("WrongAudience", cluster.api.token(NAMESPACE, "tidewater-viewer")),
        ("WrongAudience", cluster.api.token(NAMESPACE, "tidewater-viewer", audiences=["other"])),
        ("WrongAccount", cluster.api.token(NAMESPACE, "default", audiences=["tidewater"])),
        ("WrongAccount", cluster.api.token("default", "tidewater-viewer", audiences=["tidewater"]))]
    assert status_code(viewer) == 200
    assert status_code(expiring_in(600, viewer, signing_key, tmp_path)) == 200
    refused = Counter()
    for reason, token in bad_tokens:
        assert status_code(token) == (403 if reason == "WrongAccount" else 401), reason
        refused[reason] += 1
        assert metric(leader, f'tidewater_admin_refusals_total{{reason="{reason}"}}') == refused[reason], reason
    assert metric(leader, "tidewater_admin_refused_total") == len(bad_tokens)

    (tmp_path / "token").write_text(viewer + "\n")
    direct = [PROGRAMS / "tidewater", "status", "-o", "json", "--server", server, "--token-file", tmp_path / "token"]
    done = run([*direct, "--insecure-skip-tls-verify"])
    assert done.returncode == 0, done.stdout + done.stderr
    assert [entry["name"] for entry in json.loads(done.stdout)["coordinators"]] == [leader.name]
    assert run(direct).returncode == 1, "an unknown certificate was trusted without being asked to"
