"""Jobs and Pods on a real node, holding only the chart's service account. test_sandbox.py has the conformance suite."""

import json

import pytest
from cluster import TOOLS, manifest
from harness import LAUNCHER, ODD, boxes, ok, one_error, wait_for
from test_kick import COMMIT, branches, kick, origin

pytestmark = boxes("kubernetes")


def configure(op, mount="/data", claim="data", settings=None, **job):
    shared = {"enabled": True, "job": {"workspace_claim": claim, "workspace_claim_mount": str(mount)}}
    own = {"enabled": True, "runtime": "job", "image": TOOLS, "job": job, **(settings or {})}
    op.configure(agent_sandbox=shared, agents={"scanner": {"sandbox": own}})


@pytest.fixture
def hub(box):
    claim = "data-" + box.top.name.replace("_", "0")
    mount = box.cluster.shared_claim(claim)
    box.set_up = lambda settings=None, **job: configure(box, mount, claim, settings, **job)
    box.set_up()
    box.bare = origin(box)
    yield box
    box.cluster.admin("delete", "jobs", "-l", "app.kubernetes.io/managed-by=hive-kubejob", "--cascade=foreground")


def left(op, kinds="jobs,pods,networkpolicies"):
    return [item["kind"] for item in op.cluster.get(kinds, "-l", "hive-launch/owner")["items"]]


def test_a_kick_goes_through_to_a_pushed_branch(hub):
    hub.cluster.create(manifest("Secret", "registry", stringData={"FROM_SECRET": "named"}), manifest("Secret", "other", stringData={"OTHER": "x"}))
    hub.cluster.shared_claim("compile-cache")
    hub.set_up({"env_allowlist": ["PLAIN", "GH_TOKEN"]}, env_from_secrets=["registry"], volumes=[{"name": "cache", "claim": "compile-cache", "mount_path": "/cache"}],
               node_selector={"kubernetes.io/os": "linux"}, tolerations=[{"key": "accelerator", "operator": "Exists", "effect": "NoSchedule"}])
    script = f"""cat .hive/kick-prompt.txt; echo; env; echo '$(PLAIN) $$'; touch /cache/x ~/x; test ! -e /var/run/secrets; test $(pwd) = /workspace
        (true &); sleep 0.2; test -z "$(ps -o stat | grep Z)"; {COMMIT}"""
    result = kick(hub, hub.bare, script, env={"PLAIN": "$(FROM_SECRET)", "GH_TOKEN": "dummy-token"})
    lines = result["log"].splitlines()
    assert {ODD, "FROM_SECRET=named", "PLAIN=$(FROM_SECRET)", "$(PLAIN) $$"} <= set(lines) and "OTHER" not in result["log"] and "dummy" not in result["log"]
    assert result["branch"] in branches(hub, hub.bare) and "/agents/sandbox/" in result["workspace"] and left(hub) == []


def test_a_short_outage_loses_neither_the_job_nor_its_log(hub):
    down = hub.home / "down"
    hub.tool("kubectl", f"""if [ -s {down} ]; then sed -i 1d {down}; echo 'connection refused' >&2; exit 1; fi
        if [ $1 = logs ] && [ ! -e {down} ]; then seq 2 > {down}; exec timeout 1 {hub.cluster.bin}/kubectl "$@"; fi; exec {hub.cluster.bin}/kubectl "$@" """)
    assert kick(hub, hub.bare, "echo one; sleep 2; echo two", env={"PATH": f"{hub.bin}:{hub.env['PATH']}"})["log"] == "one\ntwo\n"
    assert down.read_text() == "" and left(hub) == []


def test_a_failed_job_stays_for_its_ttl_and_is_not_retried(hub):
    hub.set_up(ttl_seconds=4)
    assert kick(hub, hub.bare, "echo once; exit 3", status=3)["log"] == "once\n"
    assert left(hub) == ["Job", "Pod"]
    wait_for(lambda: left(hub) == [])


def test_a_failed_jobs_policy_goes_though_the_pods_phase_lags(hub):
    lag = hub.write("home/lag", "1\n2\n3\n4\n5\n")
    hub.tool("kubectl", f"""case "$*" in *"get pods"*) ;; *) exec {hub.cluster.bin}/kubectl "$@"; esac
        out=$({hub.cluster.bin}/kubectl "$@") || exit
        case $out in *'"phase": "Failed"'*) [ ! -s {lag} ] || {{ sed -i 1d {lag}; late='s/"phase": "Failed"/"phase": "Running"/'; }}; esac
        printf '%s\\n' "$out" | sed "$late" """)
    kick(hub, hub.bare, "exit 3", status=3, env={"PATH": f"{hub.bin}:{hub.env['PATH']}"})
    assert left(hub) == ["Job", "Pod"] and lag.read_text() == ""


def test_a_time_out_or_a_kill_deletes_the_job(hub):
    hub.set_up({"timeout_s": 1})
    assert kick(hub, hub.bare, "echo begun; sleep 600", status=124)["log"] == "begun\n" and left(hub) == []
    process = hub.start(LAUNCHER, "kick", "scanner", "--repo", hub.bare, "--prompt", "p", "--timeout", "1h", "--", "sleep", "600")
    wait_for(lambda: "Pod" in left(hub))
    process.kill()
    wait_for(lambda: left(hub) == [])


def test_a_job_that_could_not_be_deleted_keeps_its_network_policy(hub):
    hub.set_up(resources={"requests": {"cpu": "4000"}, "limits": {"cpu": "4000"}})  # Over the quota, so there is no Pod yet.
    hub.tool("kubectl", f"""case "$*" in *"delete jobs"*) echo 'Error from server (Forbidden)' >&2; exit 1; esac; exec {hub.cluster.bin}/kubectl "$@" """)
    kick(hub, hub.bare, "true", status=125, env={"PATH": f"{hub.bin}:{hub.env['PATH']}"})
    assert left(hub) == ["Job", "NetworkPolicy"]
    ok(hub.cluster.admin("delete", "jobs,networkpolicies", "-l", "hive-launch/owner"))


def test_a_job_that_cannot_start_fails_with_the_clusters_reason(hub):
    cases = {
        "PodSecurity": ({}, {"security": {"run_as_non_root": False}}),
        "quota": ({"job": {"resources": {"requests": {"cpu": "4000"}, "limits": {"cpu": "4000"}}}}, {}),
        "ImagePull": ({"image": "localhost:1/absent:1"}, {}),
        "node affinity/selector": ({"job": {"node_selector": {"accelerator": "none"}}}, {}),
        'secret "absent" not found': ({"job": {"env_from_secrets": ["absent"]}}, {}),
    }
    kicks, config = {}, json.loads((hub.home / ".config/hive/launch.yaml").read_text())
    for number, (reason, (settings, policy)) in enumerate(cases.items()):
        own = {"scanner": {"sandbox": {**config["agents"]["scanner"]["sandbox"], **settings}}}
        file = hub.write(f"{number}.yaml", json.dumps({**config, "agents": own, "policy": policy}))
        kicks[reason] = hub.start(LAUNCHER, "kick", "scanner", "--config", file, "--repo", hub.bare, "--prompt", "p", "--", "true")
    for reason, process in kicks.items():
        result = json.loads(process.communicate(timeout=90)[0])
        assert result["exit_code"] == 125 and reason in result["error"] and "in time" not in result["error"]
    assert left(hub) == []


def test_a_dry_run_needs_no_cluster_and_gives_what_the_cluster_takes(box):
    example = {"node_selector": {"accelerator": "spyre"}, "resources": {"limits": {"vendor.com/device": "2"}}, "ttl_seconds": 3600}
    configure(box, **example)
    words = ["kick", "scanner", "--repo", "https://example.test/a/b", "--prompt", "$(p)", "--backend", "claude", "--dry-run"]
    printed = ok(box.hive(*words, env={"PATH": "/usr/bin", "KUBECONFIG": "/none", "ANTHROPIC_API_KEY": "dummy-key"}))
    job, _ = map(json.loads, printed.split("\n---\n"))
    (container,) = job["spec"]["template"]["spec"]["containers"]
    assert job["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "hive-kubejob" and "dummy-key" not in printed
    assert container["command"][-1] == "$$(p)" and container["resources"]["limits"]["vendor.com/device"] == "2"
    assert container["volumeMounts"][0]["subPath"].startswith("agents/sandbox/scanner/") and not (box.home / ".local").exists()
    accepted = box.cluster.admin("create", "--dry-run=server", "-f", "-", input=printed)
    assert (accepted.returncode, accepted.stderr) == (0, "")
    configure(box, settings={"workspace_dir": "/data/../elsewhere"})
    one_error(box.hive(*words), 77, "outside the claim's mount")


def test_a_sandbox_is_a_pod_and_a_claim(box):
    policy = {"resources": {"disk": "2g"}, "network": {"allow": ["192.0.2.0/24:443", "name.test"], "deny": ["192.0.2.7"]}}
    box.configure(environments={"e": {"provider": "kubernetes", "storage_class": "standard", "init": "echo once >> made", "start": "touch /tmp/started", "policy": policy}})
    first = box.within("s", "sleep 0.2; cat made /tmp/started; test ! -e /var/run/secrets", "--environment", "e")
    assert ok(first) == "once\n" and "'allow name.test' cannot be enforced" in first.stderr and "no pid limit" in first.stderr
    claim, rules, pod = box.cluster.get("pvc,networkpolicies,pods", "-l", "hive-launch/owner")["items"]
    assert claim["spec"]["resources"]["requests"]["storage"] == "2Gi"
    assert rules["spec"]["egress"][1] == {"ports": [{"port": 443, "protocol": "TCP"}], "to": [{"ipBlock": {"cidr": "192.0.2.0/24", "except": ["192.0.2.7/32"]}}]}

    ok(box.cluster.admin("delete", "pod", pod["metadata"]["name"]))
    assert ok(box.within("s", "cat made")) == "once\n"
    ok(box.sandbox("release", "s"))
    assert left(box, "pvc,pods,networkpolicies") == ["PersistentVolumeClaim"]
    one_error(box.sandbox("snapshot", "save", "s"), 77, "no snapshots")
    ok(box.sandbox("destroy", "s"))
    one_error(box.within("t", "true", "--pids", "100"), 77, "pid limit")
    box.configure(environments={"e": {"provider": "kubernetes", "storage_class": "absent", "startup_timeout": "1s"}})
    late = box.within("t", "true", "--environment", "e")
    assert late.returncode == 125 and "unbound" in late.stderr and left(box, "pvc,pods,networkpolicies") == []


def test_check_sees_that_this_cluster_ignores_network_policies(box):
    box.configure(environments={"e": {"provider": "kubernetes", "policy": {"network": {"allow": ["name.test"]}}}})
    checked = box.hive("check")
    host_rule, enforcement = checked.stdout.splitlines()
    assert checked.returncode == 1 and "name.test" in host_rule and "accepted but not enforced" in enforcement and left(box) == []
