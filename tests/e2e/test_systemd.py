"""Limits, Yama and AppArmor on a stock machine. These run only in the virtual machine, in an ssh login."""

import shutil
import subprocess
from pathlib import Path

import pytest

from harness import LAUNCHER, ODD, boxes, denying, ok, one_error, wait_for
from test_limits import FORKS, HUNGRY, OWN_SOCKET

pytestmark = pytest.mark.machine
TERMINAL = ["systemd-run", "--user", "--scope", "--quiet"]
# The reduced jail has no cgroup namespace.
READ = "cd /sys/fs/cgroup$(cut -d : -f 3 /proc/self/cgroup); cat {}"
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
both = boxes("jail", "reduced")


def scopes(op):
    return op.sh("systemctl --user list-units --no-legend 'hive-*'")


def test_this_is_a_stock_machine_and_a_real_login(op):
    assert {"landlock", "yama", "apparmor"} <= set(Path("/sys/kernel/security/lsm").read_text().split(","))
    assert op.sh("cat /proc/self/cgroup").startswith("0::/user.slice/user-4100.slice/session-")


@both
@pytest.mark.parametrize("caller", [[], TERMINAL], ids=["ssh", "terminal"])
def test_limits_hold_are_seen_and_are_named(box, caller):
    box.prefix = caller
    limits = ["--memory", "100m", "--cpus", "0.5", "--pids", "20"]
    said = box.fails(f"({READ.format('memory.max cpu.max pids.max')}); ({FORKS}\n) || {HUNGRY}", *limits, status=137)
    assert said.stdout.split() == ["started", str(100 << 20), "50000", "100000", "20"]
    assert "raise --memory" in said.stderr and "raise --pids" in said.stderr
    wait_for(lambda: not scopes(box))


@both
def test_an_agent_never_gets_more_than_its_caller_had(box):
    ok(box.inside(HUNGRY))
    box.prefix = [*TERMINAL, "-p", "MemoryMax=80M", "-p", "Delegate=yes"]
    for flags in ([], ["--cpus", "0.9"], ["--memory", "1g"], ["--memory", "none", "--pids", "99"]):
        said = box.fails(f"{READ.format('memory.max')}; {HUNGRY}", *flags)
        assert said.stdout.split() == ["started", str(80 << 20)] and ("lowered" in said.stderr) == ("1g" in flags)


def test_a_limit_stays_when_another_unit_stops(op):
    op.sh("systemd-run --user --quiet --unit weighted -p CPUWeight=50 sleep 600")
    run = op.start_inside(f"echo started; read line; {READ.format('cpu.max')}", "--cpus", "0.5", stdin=subprocess.PIPE)
    assert "hive-" in scopes(op)
    op.sh("systemctl --user stop weighted; systemctl --user daemon-reload")
    assert run.communicate("\n")[0] == "50000 100000\n"


def test_a_runs_defaults_scale_with_the_machine_and_a_sandbox_keeps_a_containers(op):
    memory, pids = map(int, ok(op.inside(READ.format("memory.max pids.max") + "; test ! -e cpu.max")).split())
    assert 1500 << 20 < memory < 2000 << 20 and pids > 2000
    assert ok(op.within("s", READ.format("memory.max cpu.max pids.max"))).split() == [
        str(4 << 30),
        "200000",
        "100000",
        "512",
    ]
    assert "raise --memory" in op.within("t", HUNGRY, "--memory", "100m").stderr


def test_a_manager_that_does_not_answer_stops_only_a_launch_that_asked_for_a_limit(op):
    op.env["XDG_RUNTIME_DIR"] = op.write("runtime/bus", "").parent
    assert ok(op.inside("echo ran")) == "ran\n"
    one_error(op.inside("echo ran", "--memory", "1g"), 77, "systemd gives no scope")


def test_root_gets_its_scope_from_the_system(op):
    op.runs_as = 0
    shutil.chown(op.ws, 0, 0)
    op.fails(HUNGRY, "--memory", "100m", status=137, saying="raise --memory")


@boxes("rootless")
def test_rootless_podman_holds_the_default_limits(box):
    assert ok(box.inside(READ.format("memory.max pids.max"))).split() == [str(4 << 30), "512"]


@pytest.mark.parametrize("parser", [3, 4])
def test_the_apparmor_profile_is_loaded_for_the_executables_real_path(op, parser):
    program = Path(shutil.copy(LAUNCHER, op.folder(f"{ODD} @{{HOME}}")))
    (op.bin / "link").symlink_to(program)
    if parser == 4:
        newer = "/opt/debian-13"
        loader = f"{newer}/usr/lib64/ld-linux-x86-64.so.2 --library-path {newer}/usr/lib/x86_64-linux-gnu"
        op.tool("apparmor_parser", f'exec {loader} {newer}/usr/sbin/apparmor_parser --base {newer}/etc/apparmor.d "$@"')
    assert ("userns," in ok(op.run("link", "apparmor", "show"))) == (parser == 4)
    one_error(op.run("link", "apparmor", "install"), 77, "sudo")
    assert "whoever can replace" in (installed := op.run("link", "apparmor", "install", uid=0)).stderr, installed
    label = [program, "exec", "--mode", "jail", "--", "cat", "/proc/self/attr/current"]
    assert ok(op.run(*label)).startswith("hive-launch-")
    ok(op.run("link", "apparmor", "remove", uid=0))
    assert ok(op.run(*label)) == "unconfined\n"


def test_under_yama_2_the_full_jail_works_and_the_reduced_one_names_the_fix(op):
    YAMA.write_text("2")
    try:
        said = op.inside(OWN_SOCKET)
        assert (said.stdout, said.stderr) == ("connected\n", "")
        one_error(op.inside("true", preexec_fn=denying("userns")), 77, "ptrace_scope=1")
        assert "ptrace_scope=1" in op.hive("doctor", preexec_fn=denying("userns")).stdout
    finally:
        YAMA.write_text("1")


# This lasts until a reboot, so it is the last test.
def test_under_yama_3_the_launch_and_doctor_say_what_is_lost(op, sites):
    sites.handlers["one.test"] = lambda _: (200, {}, b"hello")
    YAMA.write_text("3")
    said = op.fails(f"curl -fsS https://one.test/; {OWN_SOCKET}", "--allow", "one.test", saying="PermissionError")
    assert (
        said.stdout == "started\nhello" and "ptrace_scope is 3" in said.stderr and "reboot" in op.hive("doctor").stdout
    )
