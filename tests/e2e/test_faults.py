"""Failures and kills at every point."""

import json
import os
import platform
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
import seccomp
from harness import CHECKOUT, LAUNCHER, boxes, ok, wait_for

pytestmark = pytest.mark.slow

# All that a command can see of its own confinement.
LOOK = """echo started; exec 2>/dev/null; grep -E '^(Cap(Prm|Eff|Amb)|NoNewPrivs|Seccomp|Uid)' /proc/self/status; ulimit -p; echo /proc/self/fd/*
    for kind in user mnt pid net ipc uts; do case $HOSTS in *"$(readlink /proc/self/ns/$kind)"*) echo shares $kind; esac; done
    [ -e /proc/$OUTSIDER ] || while read -r _ _ _ _ place options _; do echo $place $options; done < /proc/self/mountinfo
    for file in $SECRET $SHOWN_TOKEN; do read -r line < $file && echo read $line; done
    for file in /etc/open/x .git/hooks/x; do true >> $file && echo wrote $file; done; rm -f .git/hooks/x
    bootc; kill -0 $PPID && echo no Landlock; true"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="fail-call knows only x86-64's registers")
@boxes("jail", "reduced")
def test_whichever_call_fails_the_command_is_confined_as_reported_or_never_starts(box):
    box.repository()
    Path("/etc/open").mkdir(exist_ok=True)
    Path("/etc/open").chmod(0o777)
    box.tool("bootc", "echo bootc ran")
    # With a denied program in /usr/bin, the reduced tier would make the same four calls for each of its neighbours.
    matrix = box.write("matrix", re.sub("(?m)^denied_commands: .*", "denied_commands: [bootc]", (CHECKOUT / "backends.conf").read_text()))
    hosts = " ".join(os.readlink(f"/proc/self/ns/{kind}") for kind in "user mnt pid net ipc uts".split())
    variables = {"HOSTS": hosts, "OUTSIDER": os.getpid(), "SECRET": box.write("home/secret", "secret\n"), "SHOWN_TOKEN": box.write("home/.config/gh/hosts.yml", "token\n")}
    words = [LAUNCHER, "exec", "--mode", "jail", "--timeout", "1m", "--matrix", matrix, "--read", box.home / ".config", *(f"--env={name}={value}" for name, value in variables.items()), "--", "sh", "-c", LOOK]
    control = ok(box.run("sh", "-c", 'sh -c "$0"; true', LOOK, env=variables))
    assert all(sign in control for sign in ("read secret", "read token", "wrote /etc/open/x", "bootc ran", "shares net", "no Landlock"))
    usual = ok(box.run(*words, **box.options))
    assert not any(sign in usual for sign in ("read ", "wrote /", "bootc ran", "no Landlock"))

    def failing(thread, number):
        run = box.run("timeout", "-sKILL", "20", "sh", "-c", 'exec "$@" 3>~/failed', "-", CHECKOUT / "build/fail-call", thread, number, *words, **box.options)
        return run, (box.home / "failed").read_text()

    counts = [line.split() for line in failing("0", 0)[1].splitlines()]
    calls, outcomes = set(), set()
    for number in [(thread, n + 1) for thread, count in counts for n in range(int(count))]:
        run, failed = failing(*number)
        if not failed:  # A loop that waits took fewer turns this time.
            continue
        calls.add(call := seccomp.resolve_syscall(seccomp.Arch(), int(failed)).decode())
        assert run.returncode not in (-9, 137), (number, call)
        outcomes.add(bool(run.stdout))
        if run.stdout:
            # A failure after the start ends the command early.
            assert run.stdout == usual or (run.returncode != 0 and usual.startswith(run.stdout)), (number, call, run.stdout, run.stderr)
            assert ("jail-reduced" in run.stderr) == (box.kind == "reduced") or call == "write", (number, call)
        else:
            assert run.returncode != 0 and run.stderr, (number, call)
    subprocess.run("rm -rf /tmp/hive-*", shell=True, check=True)  # Where it was the removal that failed.
    assert outcomes == {True, False} and {"landlock_restrict_self", "seccomp", "capset", "prctl"} <= calls
    assert box.kind == "reduced" or {"pivot_root", "move_mount", "mount_setattr", "unshare"} <= calls


def leftovers(op):
    """The user's processes, but for rootless Podman's own, and the runs' folders. Every lock is a process's."""
    listing = subprocess.run(["ps", "-u", str(op.uid), "-o", "stat=,args="], capture_output=True, text=True).stdout
    processes = [line for line in listing.splitlines() if not line.startswith("Z") and line.split()[1:] not in (["podman"], ["catatonit", "-P"])]
    return processes + [path for path in op.home.glob(".local/state/hive/running/*")] + list(Path("/tmp").glob("hive-*"))


def kills(default, full):
    """The full size makes 1,000 kills in all, and the default size a fifth of them."""
    return pytest.mark.parametrize("runs", [default, pytest.param(full, marks=pytest.mark.full)])


def kill_at_random(op, process, victim, within, chance):
    """Kills the launcher, or the child of it whose name begins with `victim`. Says whether there was one."""
    time.sleep(chance.uniform(0, within))
    pids = [process.pid] if victim == "launcher" else subprocess.run(["pgrep", "-P", str(process.pid), victim], capture_output=True).stdout.split()
    is_hit = bool(pids) and process.poll() is None
    for pid in pids:
        try:
            os.kill(int(pid), signal.SIGKILL)
        except ProcessLookupError:
            is_hit = False
    process.communicate(timeout=90)
    return is_hit


WORK = "(setsid sleep 60 &); curl -s http://denied.test; git config core.fsmonitor planted; echo whole > draft; mv draft file; sleep 0.02"


def assert_all_is_well(op, mounts):
    try:
        wait_for(lambda: not leftovers(op))
    except AssertionError:
        pytest.fail(f"left: {leftovers(op)}")
    assert Path("/proc/self/mounts").read_text() == mounts


@boxes("jail")
@kills(170, 850)
def test_kills_of_the_launcher_and_the_proxy_leave_nothing(box, runs):
    box.repository()
    box.sh("echo whole > file")
    chance, mounts, hits = random.Random(1), Path("/proc/self/mounts").read_text(), []
    # The kills must fall all over a run, which takes longer on a busy machine or at a low priority.
    start = time.monotonic()
    for _ in range(5):
        ok(box.hive("exec", "--mode", "jail", "--", "sh", "-c", WORK))
    span = max(0.06, (time.monotonic() - start) / 5)
    for run in range(runs):
        victim = "hive-launch-pro" if run % 4 == 0 else "launcher"
        process = box.start(LAUNCHER, "exec", "--mode", "jail", "--", "sh", "-c", WORK)
        hits += [victim] * kill_at_random(box, process, victim, span if run % 2 == 0 else span / 4, chance)
        assert "planted" not in (box.ws / ".git/config").read_text() and (box.ws / "file").read_text() == "whole\n"
    assert_all_is_well(box, mounts)
    assert len(set(hits)) == 2 and len(hits) > runs * 400 / 850
    box.sh("rm -f .git/config.lock; git fsck")


@boxes("jail")
@kills(20, 100)
def test_kills_around_a_sandbox_damage_no_snapshot(box, runs):
    box.configure(environments={"e": {"snapshot": "evolving", "init": "for n in $(seq 50); do echo $n > $n; done"}})
    chance, mounts = random.Random(2), Path("/proc/self/mounts").read_text()
    whole = ok(box.within("s", "cat *", "--environment", "e"))
    for run in range(runs):
        words = chance.choice([["exec", "s", "--environment", "e", "--", "true"]] * 2 + [["release", "s"], ["destroy", "s"], ["snapshot", "init", "e"]])
        kill_at_random(box, box.start(LAUNCHER, "sandbox", *words), "launcher", 0.04, chance)
        if run % 5 == 0:
            subprocess.run(["pkill", "-KILL", "-u", str(box.uid), "-f", "sandbox-(holder|spare)"])
        assert ok(box.within("s" if run % 2 else f"new-{run}", "cat *", "--environment", "e", "--idle-timeout", "1s")) == whole
    ok(box.sandbox("snapshot", "init", "e"))
    box.destroy_sandboxes()
    assert_all_is_well(box, mounts)
    folders = [path for path in (box.home / ".local/state/hive").glob("s*/**/") if len(path.relative_to(box.home).parts) <= 8]
    assert folders and box.sh(f"for folder in {' '.join(map(str, folders))}; do flock -n $folder true; done; echo free") == "free\n"


@boxes("rootless", "docker")
@kills(5, 25)
def test_kills_of_the_launcher_and_the_engine_leave_no_container(box, runs):
    box.repository()
    ok(box.inside("true"))
    chance, mounts, engine = random.Random(3), Path("/proc/self/mounts").read_text(), box.env["HIVE_CONTAINER_RUNTIME"]
    hits = 0
    for run in range(runs):
        process = box.start(LAUNCHER, "exec", "--mode", "container", "--", "sh", "-c", "(setsid sleep 60 &); echo whole > draft; mv draft file; sleep 0.1")
        hits += kill_at_random(box, process, Path(engine).name if run % 2 else "launcher", 0.4, chance)
    assert_all_is_well(box, mounts)
    assert hits > 0
    assert ok(box.run(engine, "ps", "--all", "--quiet")) == "" and (box.ws / "file").read_text() in ("one\n", "whole\n")


def test_two_hundred_jails_at_once_all_finish(op):
    op.repository()
    script = 'touch "$0"; until [ -e go ]; do sleep 0.5; done; echo "$0"'
    jails = [op.start(LAUNCHER, "exec", "--mode", "jail", "--", "sh", "-c", script, f"up-{n}") for n in range(200)]
    wait_for(lambda: len(list(op.ws.glob("up-*"))) == 200, 120)
    (op.ws / "go").touch()
    assert [(*jail.communicate(), jail.returncode) for jail in jails] == [(f"up-{n}\n", "", 0) for n in range(200)]
    assert json.loads(ok(op.hive("log", "--json")))["exit"] == 0
