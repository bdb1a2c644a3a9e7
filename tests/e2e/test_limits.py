"""The jail's default limits, what a runtime sees of them, and programs that the broker finds hard to serve."""

import json
import os
import shutil

import pytest

from harness import CHECKOUT, boxes, missing, ok

HUNGRY = "dd if=/dev/zero of=/dev/null bs=200M count=1"
FORKS = "for n in $(seq 40); do sleep 2 & done"
OWN_SOCKET = """python3 -c "
import ctypes, os, socket
assert ctypes.CDLL(None).prctl(4, 0) == 0  # PR_SET_DUMPABLE
server = socket.socket(socket.AF_UNIX); server.bind(f'own{os.getpid()}'); server.listen()
socket.socket(socket.AF_UNIX).connect(server.getsockname())
socket.create_connection(('127.0.0.1', 61128)); os.chmod(server.getsockname(), 0o600); print('connected')"
"""
JAVA = CHECKOUT / "build/toolchains/java"


def test_a_workstations_run_can_have_more_threads_than_a_container(op):
    threads = """python3 -c 'import threading\nfor _ in range(700): threading.Timer(2, int).start()'"""
    assert op.inside(threads).returncode == 0
    op.fails(threads, "--pids", "512", saying="limit of 512 processes and threads; raise --pids")
    assert "can't start new thread" in op.within("s", threads).stderr


@boxes("jail", "docker:full")
def test_the_folders_in_memory_cannot_take_all_of_it(box):
    sizes = ok(box.inside("df -B1 --output=size /tmp /run /dev/shm ~")).split()[1:]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert len(sizes) == 4 and sum(map(int, sizes)) <= memory * 0.7


@pytest.mark.slow
def test_a_full_folder_in_memory_is_named(op):
    op.fails(
        "cd /run; seq $(df --output=iavail . | tail -1) | xargs touch; touch more",
        saying="/run was full: it is in memory",
    )


@pytest.mark.root
@boxes("jail", "reduced")
def test_runtimes_see_the_limits_and_a_limit_that_was_hit_is_named(box):
    box.runs_as = 0
    shutil.chown(box.ws, 0, 0), box.tool("pi")
    if len(box.plan("pi", "jail")["limits"]) < 2:
        pytest.skip("this machine lends root no cgroups")
    if not JAVA.exists():
        missing("Java")
    box.env["PATH"] += f":{JAVA}/bin"
    seen = ok(
        box.inside(
            "node -p 'process.constrainedMemory()'; java -XshowSettings:system -version 2>&1",
            "--memory",
            "300m",
            "--cpus",
            "1",
        )
    )
    assert seen.startswith(f"{300 << 20}\n") and "Memory Limit: 300.00M" in seen and "Effective CPU Count: 1" in seen
    box.fails(FORKS, "--pids", "20", saying="limit on processes and threads was reached; raise --pids")
    assert json.loads(ok(box.hive("log", "--json", cwd=box.ws)))["result"] == "limit"
    box.fails(
        "for file in /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max; do echo max > $file && exit; done; false",
        "--pids",
        "20",
    )


@boxes("jail", "jail:4", "reduced", "reduced:4")
def test_a_program_that_is_not_dumpable_can_connect(box):
    assert ok(box.inside(OWN_SOCKET)) == "connected\n"


@boxes("jail:4", "reduced:4")
def test_the_real_ssh_agent_works(box):
    assert "ED25519" in ok(
        box.inside("ssh-keygen -q -t ed25519 -N '' -f key; ssh-agent sh -c 'ssh-add -q key; ssh-add -l'")
    )


@boxes("reduced")
def test_a_program_that_cannot_be_served_is_named(box):
    box.sh("cp /usr/bin/chmod unreadable; chmod 111 unreadable")
    box.stops("./unreadable 111 unreadable", saying="(?s)Permission denied.*system calls could not be read")
