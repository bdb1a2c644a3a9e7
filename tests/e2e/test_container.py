"""Container mode on rootless Podman, root's Podman and Docker, judged from inside."""

import json
import os
import subprocess

import pytest
from engines import backends_in_image
from harness import LAUNCHER, boxes, ok, one_error, running, wait_for

engines = boxes("rootless", "rootful", "docker")
FACTS = "id -u; grep -E 'CapBnd|NoNewPrivs' /proc/self/status; grep ' / ' /proc/mounts"


def config(box, security):
    return ["--config", box.write("launch.yaml", json.dumps({"policy": {"security": security}}))]


@engines
def test_hardened_by_default_and_each_opt_out_works(box):
    uid, capabilities, privileges, root = ok(box.inside(FACTS + "; touch /tmp/a /run/a ~/a; id -un | grep -q dev")).splitlines()
    assert (uid, capabilities, privileges) == (str(box.uid), "CapBnd:\t0000000000000000", "NoNewPrivs:\t1") and " ro," in root
    off = config(box, dict.fromkeys(["drop_capabilities", "no_new_privileges", "read_only_root", "run_as_non_root"], False))
    uid, capabilities, privileges, root = ok(box.inside(FACTS + "; touch /a", *off)).splitlines()
    assert (uid, privileges) == ("0", "NoNewPrivs:\t0") and capabilities != "CapBnd:\t0000000000000000" and " rw," in root


@boxes("rootless")
def test_a_given_uid_is_mapped_to_the_owner(box):
    assert ok(box.inside("id -u; id -g; touch made", *config(box, {"run_as_non_root": {"uid": 1234, "gid": 567}}))) == "1234\n567\n"
    assert (box.ws / "made").stat().st_uid == box.uid


@engines
def test_a_root_owned_workspace_is_refused_with_the_fix(box):
    os.chown(box.ws, 0, 0)
    one_error(box.inside("true"), 77, "chown -R")


@engines
def test_init_reaps(box):
    assert "Z" not in ok(box.inside("(true &); sleep 0.3; cut -d' ' -f3 /proc/[0-9]*/stat"))


@boxes("rootful", "docker")
def test_limits_hold_and_running_out_of_memory_is_named(box):
    limits = "cd /sys/fs/cgroup; cat pids.max pids/pids.max cpu.max cpu/cpu.cfs_quota_us 2>/dev/null || true"
    assert ok(box.inside(limits, "--cpus", "0.5")).split()[:2] == ["512", "50000"]
    hungry = "dd if=/dev/zero of=/dev/null bs=200M count=1"
    box.fails(hungry, "--memory", "50m", status=137, saying="out of memory")
    assert not (box.ws / "oom").exists()
    ok(box.inside(hungry))
    assert "memory" not in box.fails("kill -9 $$", status=137).stderr


@boxes("rootless")
def test_a_limit_that_the_engine_would_ignore_is_reported(box):
    if os.path.exists("/sys/fs/cgroup/cgroup.controllers"):
        pytest.skip("with cgroup v2, rootless Podman may hold limits")
    (line,) = box.inside("true").stderr.splitlines()
    assert "would ignore" in line and "memory 4g" in line
    one_error(box.inside("true", "--memory", "1g"), 77, "would ignore", "--memory none")


@engines
def test_no_secret_reaches_the_engine(box):
    process = box.start_inside("echo $MY_TOKEN; sleep 60", "--env", "MY_TOKEN", env={"MY_TOKEN": "dummy-secret"})
    engine = box.env["HIVE_CONTAINER_RUNTIME"]
    details = ok(box.run("sh", "-c", f"{engine} inspect $({engine} ps -q)", uid=box.runs_as))
    assert "container-init" in details and "dummy-secret" not in details + subprocess.getoutput("ps -eww -o args")
    process.terminate()
    assert process.wait() == 143


@engines
@pytest.mark.parametrize("delay", ["0.02", "0.1", "0.2"])
def test_a_launcher_killed_while_the_engine_starts_leaves_nothing(box, delay):
    ok(box.inside("true"))
    box.run("timeout", "-sKILL", delay, LAUNCHER, "exec", "--mode", "container", "--", "sleep", "60", uid=box.runs_as)
    wait_for(lambda: not running(f"^{LAUNCHER}"))  # The clean-up process is the last to go.
    assert ok(box.run(box.env["HIVE_CONTAINER_RUNTIME"], "ps", "-aq", uid=box.runs_as)) == ""


@boxes("docker:full")
def test_what_is_missing_is_told_apart_and_nothing_falls_back(box):
    box.tool("goose")
    for command in ("plan", "run"):
        def launch(backend, *flags, **env):
            return box.hive(command, backend, "container", *flags, env=env)

        one_error(launch("pi", HIVE_CONTAINER_RUNTIME="absent"), 125, "not installed")
        one_error(launch("pi", DOCKER_HOST=f"unix://{box.top}/stopped"), 125, "not running")
        one_error(launch("pi", "--image", "localhost/absent"), 125, "does not have the image", "docker pull")
        one_error(launch("goose"), 125, "does not have goose", "just image goose")
    one_error(box.hive("run", "pi", "docker", "--image", "localhost/busybox:test"), 127, "just image pi")


@boxes("docker")
def test_a_remembered_image_that_is_gone_is_noticed(box):
    engine, box.env["HIVE_CONTRIBUTOR_IMAGE"] = box.env["HIVE_CONTAINER_RUNTIME"], "localhost/passing"
    box.sh(f"{engine} tag localhost/busybox:test localhost/passing")
    ok(box.inside("true"))
    box.sh(f"{engine} rmi localhost/passing")
    one_error(box.inside("true"), 125, "does not have the image")


@boxes("docker:full")
def test_the_image(box):
    script = "stat -c '%u %a' /etc/hive /etc/hive/contributor-mode; command -v bwrap git cc make hive-launch claude codex"
    assert ok(box.inside(script)).startswith("0 755\n0 644\n")
    assert box.sh(f"{box.env['HIVE_CONTAINER_RUNTIME']} run --rm --network=none $HIVE_CONTRIBUTOR_IMAGE id -un") == "dev\n"
    assert box.plan("claude")["confinement"] == "container"
    plan = box.plan("copilot", "container", "--image", "localhost/busybox:test", env={"COPILOT_GITHUB_TOKEN": "dummy", "GH_TOKEN": "dummy"})
    assert "GH_TOKEN" not in plan["env"] and any("COPILOT_GITHUB_TOKEN stays outside" in note for note in plan["notes"])


@boxes("docker:full")
def test_codex_decides_its_posture_inside(box):
    box.write("home/ws/bin/codex", '#!/bin/sh\necho "$@"', 0o755)
    run = ["run", "codex", "container", "--env", f"PATH={box.ws}/bin:/usr/bin:/bin"]
    default = box.hive(*run)
    (line,) = default.stderr.splitlines()
    assert "--sandbox danger-full-access" in ok(default) and "danger-full-access" in line

    unmarked = box.hive(*run, "--image", "localhost/busybox:test")
    assert "workspace-write" in ok(unmarked) and "contributor-mode" in unmarked.stderr

    engine = box.env["HIVE_CONTAINER_RUNTIME"]
    relax = "--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"
    box.env["HIVE_CONTAINER_RUNTIME"] = box.tool("relaxed", f'[ $1 != run ] || {{ shift; set -- run {relax} "$@"; }}; exec {engine} "$@"')
    relaxed = box.hive(*run)
    assert "workspace-write" in ok(relaxed) and relaxed.stderr == ""
    ok(box.hive("verify", "codex", "--mode", "container", "--checks", "confinement"))


@boxes("docker:full")
def test_the_jail_works_inside_a_container(box):
    script = f"mkdir -p a/ws; cd a/ws; {LAUNCHER} exec --mode jail -- sh -ec 'touch here; chmod 700 here; ! touch ../there; curl -sS http://denied.test/'"
    result = box.inside(script, "--read", LAUNCHER, "--read", f"{LAUNCHER}-proxy")
    assert "jail-reduced" in result.stderr and (box.ws / "a/ws/here").exists() and not (box.ws / "a/there").exists()
    assert "denied.test:80 is denied" in result.stdout and "there': Permission denied" in result.stderr


@boxes("docker:full")
@pytest.mark.parametrize("backend", backends_in_image())
def test_verify_passes(box, backend):
    box.use_real_clis()  # The plain run needs the CLI on the host.
    for trial in json.loads(ok(box.hive("verify", backend, "--mode", "container", "--format", "json"))):
        assert trial["checks"]["key-delivered"]["result"] == "works" and trial["checks"]["model-key"]["result"] == "stopped"
