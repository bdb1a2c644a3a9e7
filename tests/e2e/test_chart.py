"""The Helm chart, on a real node."""

import json
import os
import time

import pytest
from cluster import CHART, NAMESPACE, TOOLS, claim, manifest
from harness import ODD, TESTER, ok, wait_for

MARK = "hive-launch/unreferenced-since"
OURS = {"app.kubernetes.io/managed-by": "hive-launch"}
HOUR = 3600


def pod(name, script="sleep 600", uid=TESTER, namespace=NAMESPACE, resources=None, **spec):
    security = {
        "runAsUser": uid,
        "runAsNonRoot": uid != 0,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    container = {"name": "main", "image": TOOLS, "command": ["sh", "-c", script], "securityContext": security, "resources": resources}
    spec = {"containers": [container], "restartPolicy": "Never", "terminationGracePeriodSeconds": 0, **spec}
    return manifest("Pod", name, metadata={"namespace": namespace}, spec=spec)


def marked(name, hours, labels=OURS, namespace=NAMESPACE):
    since = hours if isinstance(hours, str) else str(int(time.time() - hours * HOUR))
    return claim(name, namespace=namespace, labels=labels, annotations={MARK: since})


def marks(cluster, namespace):
    claims = [item["metadata"] for item in cluster.get("pvc", "-n", namespace)["items"]]
    return {item["name"]: item.get("annotations", {}).get(MARK) for item in claims if "deletionTimestamp" not in item}


def run_now(cluster, cronjob, namespace):
    """Returns the exit code and the log of one run."""
    job = f"run-{time.monotonic_ns()}"
    ok(cluster.admin("create", "job", job, f"--from=cronjob/{cronjob}", "-n", namespace))
    path = "jsonpath={.items[*].status.containerStatuses[0].state.terminated.exitCode}"
    code = wait_for(lambda: time.sleep(0.2) or ok(cluster.admin("get", "pods", "-n", namespace, "-l", f"job-name={job}", "-o", path)), 60)
    return int(code), ok(cluster.admin("logs", "-n", namespace, f"job/{job}"))


@pytest.fixture
def kubectl(op, cluster):
    """kubectl as the plain user, who holds only the chart's account."""
    return lambda *args, **options: op.run(cluster.bin / "kubectl", *args, env=cluster.env, **options)


@pytest.fixture(scope="module")
def custom(cluster):
    """A second release, with values other than the defaults."""
    kicks = {
        "enabled": True,
        "suspend": True,
        "image": TOOLS,
        "agent": "deps",
        "repo": "https://example.com/o/r.git",
        "prompt": f"{ODD} $(HOME) $$ <&> {{{{ .Release.Name }}}}\n---\nkind: x # \\n",
        "command": ["echo", "$(HOME)", "true", ""],
        "config": {"github": {"app_id": 12345678}},
        "claim": "data",
        "appKeySecret": "app",
        "uid": TESTER,
        "env": [{"name": "PATH", "value": "/data:/usr/bin:/bin"}],
    }
    subjects = [{"kind": "User", "name": "ann"}, {"kind": "ServiceAccount", "name": "app", "namespace": "web"}]
    reaper = {"image": TOOLS, "suspend": True, "ttlHours": 2}
    ok(cluster.install("custom", kicks=kicks, reaper=reaper, rbac={"extraSubjects": subjects}, podSecurity={"enforce": "baseline"}))
    return kicks


@pytest.mark.parametrize(
    "request_",
    [
        "get secrets",
        "get secret one",
        "get pods -n default",
        "get pods --all-namespaces",
        "create job one --image=none -n default",
        "create token hive-reaper",
        "create rolebinding one --role=hive-launch --user=ann",
        "delete resourcequota hive-sandboxes",
        f"label namespace {NAMESPACE} --overwrite pod-security.kubernetes.io/enforce=privileged",
    ],
)
def test_the_account_is_refused(kubectl, request_):
    result = kubectl(*request_.split())
    assert result.returncode == 1 and "forbidden" in result.stderr


def test_the_account_runs_a_pod_on_a_new_claim(kubectl):
    volumes = [{"name": "work", "persistentVolumeClaim": {"claimName": "chart-work"}}]
    server = pod("chart-server", "echo started; exec httpd -f -p 8080 -h /work", volumes=volumes)
    server["spec"]["containers"][0]["volumeMounts"] = [{"name": "work", "mountPath": "/work"}]
    objects = "".join(map(json.dumps, [claim("chart-work"), server, pod("chart-client")]))
    ok(kubectl("create", "-f", "-", input=objects))
    try:
        ok(kubectl("wait", "--for=condition=Ready", "pod/chart-server", "pod/chart-client"))
        script = "cd /work; ls -A; cat >page; git init -q /tmp/r; git -C /tmp/r status -sb; exit 7"
        result = kubectl("exec", "-i", "chart-server", "--", "sh", "-ec", script, input=ODD)
        assert (result.returncode, result.stdout) == (7, "## No commits yet on master\n"), result.stderr
        address = ok(kubectl("get", "pod/chart-server", "-o", "jsonpath={.status.podIP}"))
        assert ok(kubectl("exec", "chart-client", "--", "wget", "-qO-", f"http://{address}:8080/page")) == ODD
        assert ok(kubectl("logs", "chart-server")) == "started\n"
        ok(kubectl("annotate", "pvc/chart-work", f"{MARK}=1"))
    finally:
        ok(kubectl("delete", "--wait=false", "-f", "-", input=objects))


def test_a_root_pod_is_refused_unless_the_level_is_lowered(cluster, kubectl, custom):
    result = kubectl("create", "-f", "-", input=json.dumps(pod("root", uid=0)))
    assert result.returncode == 1 and 'violates PodSecurity "restricted' in result.stderr
    ok(cluster.admin("create", "--dry-run=server", "-f", "-", input=json.dumps(pod("root", uid=0, namespace="custom"))))


def test_pods_get_default_limits_and_cannot_pass_the_quota(kubectl):
    admitted = json.loads(ok(kubectl("create", "--dry-run=server", "-o", "json", "-f", "-", input=json.dumps(pod("plain")))))
    assert admitted["spec"]["containers"][0]["resources"]["limits"] == {"cpu": "2", "memory": "4Gi", "ephemeral-storage": "8Gi"}
    result = kubectl("create", "-f", "-", input=json.dumps(pod("huge", resources={"limits": {"cpu": "65"}})))
    assert result.returncode == 1 and "exceeded quota" in result.stderr


def test_extra_subjects_get_the_role(cluster, custom):
    def may(user, namespace):
        return cluster.admin("auth", "can-i", "create", "pods", "--as", user, "-n", namespace).stdout.strip()

    assert may("ann", "custom") == may("system:serviceaccount:web:app", "custom") == "yes"
    assert may("ann", NAMESPACE) == may("bob", "custom") == "no"


def test_only_the_charts_own_pods_get_more_than_dns(cluster, custom):
    """This node enforces no policy, so this reads them."""
    policies = {item["metadata"]["name"]: item["spec"] for item in cluster.get("networkpolicies", "-n", "custom")["items"]}
    assert policies.pop("hive-deny-egress") == {"podSelector": {}, "policyTypes": ["Egress"]}
    assert {port["port"] for rule in policies.pop("hive-dns")["egress"] for port in rule["ports"]} == {53}
    assert sorted(policies) == ["hive-kick", "hive-reaper"]
    for name, policy in policies.items():
        template = cluster.get("cronjob", name, "-n", "custom")["spec"]["jobTemplate"]["spec"]["template"]
        assert policy["podSelector"] == {"matchLabels": template["metadata"]["labels"]}


def test_the_reaper_marks_unmarks_deletes_and_spares(cluster):
    ok(cluster.install("reaped"))
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in ("old-in-use", "in-use")]
    spared = [marked("young", 167, namespace="reaped"), marked("foreign", 999, {}, "reaped")]
    cluster.create(
        *spared,
        claim("foreign-unmarked", namespace="reaped"),
        claim("new", namespace="reaped", labels=OURS),
        claim("in-use", namespace="reaped", labels=OURS),
        marked("old", 169, namespace="reaped"),
        marked("old-in-use", 169, namespace="reaped"),
        marked("garbled", "last week\n1", namespace="reaped"),
        pod("user", namespace="reaped", volumes=volumes, schedulingGates=[{"name": "never"}]),
    )
    wait_for(lambda: all(item["status"]["phase"] == "Bound" for item in cluster.get("pvc", "-n", "reaped")["items"]))
    start = int(time.time())
    code, log = run_now(cluster, "hive-reaper", "reaped")
    assert code == 0, log
    after = marks(cluster, "reaped")
    assert start <= int(after.pop("new")) == int(after.pop("garbled")) <= time.time()
    unchanged = {item["metadata"]["name"]: item["metadata"]["annotations"][MARK] for item in spared}
    assert after == {**unchanged, "foreign-unmarked": None, "in-use": None, "old-in-use": None}


def test_the_reaper_deletes_nothing_if_it_cannot_list_pods(cluster, custom):
    def set_verb(verb):
        change = [{"op": "replace", "path": "/rules/0/verbs", "value": [verb]}]
        ok(cluster.admin("patch", "role/hive-reaper", "-n", "custom", "--type=json", "-p", json.dumps(change)))

    cluster.create(marked("old", 3, namespace="custom"))
    set_verb("get")
    code, log = run_now(cluster, "hive-reaper", "custom")
    assert code != 0 and "pods is forbidden" in log and "old" in marks(cluster, "custom")
    set_verb("list")
    assert run_now(cluster, "hive-reaper", "custom") == (0, "persistentvolumeclaim/old deleted\n")


def test_the_reaper_spares_a_claim_that_is_taken_up_while_it_runs(op, cluster, kubectl):
    cluster.create(marked("chart-raced", 999))
    ok(cluster.admin("wait", "--for=jsonpath={.status.phase}=Bound", "pvc/chart-raced"))
    real = cluster.bin / "kubectl"
    op.tool("kubectl", f'[ "$1" != delete ] || {real} annotate pvc/chart-raced {MARK}- >&2; exec {real} "$@"')
    result = op.run("sh", CHART / "files/reap.sh", env={**cluster.env, "NAMESPACE": NAMESPACE, "TTL_SECONDS": HOUR})
    assert result.returncode == 1 and "Conflict" in result.stderr
    assert marks(cluster, NAMESPACE)["chart-raced"] is None
    ok(kubectl("delete", "--wait=false", "pvc/chart-raced"))


def test_the_kick_gets_its_words_config_key_and_account(cluster, custom):
    ok(cluster.admin("create", "secret", "generic", "app", "--from-literal=key.pem=KEY", "-n", "custom"))
    data = cluster.shared_claim("data", "custom")
    (data / "hive-launch").write_text(
        """#!/bin/sh -e
        printf '%s\\0' "$@" >"$HOME/words"
        cat /etc/hive/hive.yaml /etc/hive-github-app/key.pem
        kubectl auth whoami -o 'jsonpath= {.status.userInfo.username}'"""
    )
    os.chmod(data / "hive-launch", 0o755)
    label = "pod-security.kubernetes.io/enforce"
    ok(cluster.admin("label", "namespace/custom", "--overwrite", f"{label}=restricted"))
    try:
        result = run_now(cluster, "hive-kick", "custom")
    finally:
        ok(cluster.admin("label", "namespace/custom", "--overwrite", f"{label}=baseline"))
    assert result == (0, "github:\n  app_id: 12345678\nKEY system:serviceaccount:custom:hive-launch")
    flags = ["--config", "/etc/hive/hive.yaml", "--repo", custom["repo"], "--prompt", custom["prompt"]]
    assert (data / "words").read_text().split("\0")[:-1] == ["kick", "deps", *flags, "--", *custom["command"]]


def test_the_kick_takes_a_backend_and_a_config_as_text(cluster, custom):
    ok(cluster.install("text", kicks={**custom, "command": [], "backend": "claude", "config": "a: 1 # {{ b }}\n"}))
    template = cluster.get("cronjob/hive-kick", "-n", "text")["spec"]["jobTemplate"]["spec"]["template"]
    assert template["spec"]["containers"][0]["command"][-2:] == ["--backend", "claude"]
    assert cluster.get("configmap/hive-kick", "-n", "text")["data"] == {"hive.yaml": "a: 1 # {{ b }}\n"}


@pytest.mark.parametrize(
    "section, change, complaint",
    [
        ("reaper", {"image": ""}, "Set reaper.image"),
        ("reaper", {"ttlHours": 0}, "ttlHours"),
        ("reaper", {"ttlHours": "a week"}, "ttlHours"),
        ("reaper", {"ttl": 1}, "ttl"),
        ("kicks", {"claim": ""}, "Set kicks.claim"),
        ("kicks", {"backend": "claude"}, "not both"),
    ],
)
def test_bad_values_are_refused(cluster, custom, section, change, complaint):
    good = {"reaper": {"image": TOOLS}, "kicks": custom}
    result = cluster.install("refused", **{section: {**good[section], **change}})
    assert result.returncode == 1 and complaint in result.stderr
