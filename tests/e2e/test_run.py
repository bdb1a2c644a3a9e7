"""A run's result, its events, its control socket, and what happens when its state cannot be stored."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from harness import LAUNCHER, boxes, ok, one_error, running, wait_for
from mocks import Mock

# Sends each argument after the socket's path as a request, and prints the answers. With `events` it then
# prints the events until the run ends.
CLIENT = """import socket, sys
client = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
client.connect(sys.argv[1])
for request in sys.argv[2:]:
    try:
        client.send(request.encode())
    except BrokenPipeError:
        pass
    try:
        answer = client.recv(1 << 20)
    except ConnectionResetError:
        answer = client.recv(1 << 20)
    print(answer.decode(), flush=True)
while "events" in sys.argv[-1] and (event := client.recv(1 << 20)):
    print(event.decode(), end="", flush=True)
"""
STATUS = '{"request": "status"}'


class Site(Mock):
    def answer(self, *_):
        return 200, {}, b"served"


def state(op):
    return op.home / ".local/state/hive"


def control_socket(op):
    (path,) = (state(op) / "control").iterdir()
    return path


def ask(op, request):
    request = request if isinstance(request, str) else json.dumps(request)
    return json.loads(ok(op.run("python3", "-c", CLIENT, control_socket(op), request, uid=op.runs_as)))


def events(op):
    return [json.loads(line) for line in max((state(op) / "logs").iterdir()).read_text().splitlines()]


def start_waiting(op, *flags):
    return op.start_inside("echo up; read line || true", *flags, stdin=subprocess.PIPE)


@contextmanager
def small_disk(op):
    disk = op.folder("disk")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size=1m,uid={op.uid}", "small", disk], check=True)
    op.env["XDG_STATE_HOME"] = disk
    try:
        yield disk
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@boxes("jail", "reduced", "docker")
def test_results_that_share_a_status_are_told_apart(box):
    def ending(*words):
        result = box.hive("exec", "--mode", box.mode, *words)
        logged = events(box)
        assert [event["event"] for event in logged if event["event"] != "notice"] == ["start", "ready", "exit"]
        assert logged[-1]["status"] == result.returncode
        assert ("timed out" in result.stderr) == (logged[-1]["result"] == "timeout")
        return logged[-1]["result"], result.returncode

    assert ending("--timeout", "1m", "--", "sh", "-c", "exit 124") == ("exit", 124)
    assert ending("--timeout", "200ms", "--", "sleep", "60") == ("timeout", 124)
    assert ending("--", "sh", "-c", "exit 137") == ("exit", 137)
    assert ending("--", "sh", "-c", "kill -9 $$") == ("signal", 137)
    assert ending("--", "sh", "-c", "exit 127") == ("exit", 127)
    assert ending("--", "no-such-program") == ("setup-error", 127)


@boxes("docker")
def test_a_kill_for_memory_is_a_limit(box):
    result = box.inside("echo started; exec tail /dev/zero", "--memory", "50m")
    assert (result.returncode, result.stdout) == (137, "started\n")
    assert {"result": "limit", "limit": "memory"}.items() <= events(box)[-1].items()


@pytest.mark.root
def test_a_kill_for_memory_is_a_limit_in_the_jail(op):
    op.runs_as = 0
    shutil.chown(op.ws, 0, 0)
    result = op.inside("echo started; exec tail /dev/zero", "--memory", "50m")
    if result.returncode == 77:
        pytest.skip("this machine lends root no cgroups")
    assert (result.returncode, result.stdout) == (137, "started\n")
    assert {"result": "limit", "limit": "memory"}.items() <= events(op)[-1].items()


@boxes("jail", "reduced", "docker:full")
@pytest.mark.parametrize("proxy_runs_already", [False, True])
def test_the_rules_are_replaced_while_it_runs(box, proxy_runs_already):
    with Site() as site:
        place = site.url.removeprefix("http://")
        fetch = f"curl -s --noproxy '' -o /dev/null -w '%{{http_code}}\\n' {site.url}"
        run = box.start_inside(f"echo up; while read line; do {fetch}; done", stdin=subprocess.PIPE)
        follower = box.start("python3", "-c", CLIENT, control_socket(box), '{"request": "events"}')
        assert json.loads(follower.stdout.readline()) == {"ok": True}

        def fetched():
            print(file=run.stdin, flush=True)
            return run.stdout.readline().strip()

        def replace(allow, deny):
            rules = {"mode": "restricted", "allow": allow, "deny": deny}
            assert ask(box, {"request": "replace-rules", **rules})["network"] == rules

        assert not proxy_runs_already or fetched() == "403"
        replace([place], [])
        assert fetched() == "200"
        replace([place], ["127.0.0.1"])
        assert fetched() == "403"
        run.communicate()

    # The follower got the very events that the log was written from.
    followed = [json.loads(line) for line in follower.communicate()[0].splitlines()]
    assert followed == events(box)[-len(followed) :]
    assert [event["event"] for event in followed].count("rules") == 2 and followed[-1]["event"] == "exit"
    assert {event["allowed"] for event in followed if event["event"] == "host"} == {True, False}
    assert ok(box.hive("log")).count("new rules") == 2
    assert not list((state(box) / "control").iterdir())


def test_a_bad_request_gets_an_error_and_changes_nothing(op):
    run = start_waiting(op, "--deny", "a.test")
    before = ask(op, STATUS)
    assert (before["pid"], before["confinement"], before["cwd"]) == (run.pid, "jail", str(op.ws))
    rules = {"request": "replace-rules", "mode": "open", "allow": []}
    for request, words in [
        ("{", "JSON object"),
        ("[" * 1000, "JSON object"),
        ({"request": "status", "padding": "x" * 70_000}, "64 KiB"),
        ({"request": 7}, "unknown request"),
        (rules, "'deny'"),
        ({**rules, "deny": [1]}, "'deny'"),
        ({**rules, "deny": ["http://a"]}, "not a host rule"),
        ({**rules, "deny": [], "mode": "wide"}, "network mode"),
    ]:
        assert words in ask(op, request)["error"]
    assert ask(op, STATUS) == before
    assert run.communicate() == ("", "") and run.returncode == 0


@boxes("jail", "reduced", "reduced:4", "docker")
def test_no_agent_reaches_a_control_socket_even_if_the_state_folder_is_granted(box):
    run = start_waiting(box)
    path = control_socket(box)
    # The image has no Python. There it is enough that the socket cannot be seen.
    attempt = f"stat {path}" if box.mode == "container" else f"python3 -c '{CLIENT}' {path} '{STATUS}'"
    result = box.inside(f"echo started; {attempt} 2>&1", "--read", box.home / ".local")
    assert result.stdout.startswith("started\n"), result.stderr
    assert any(error in result.stdout for error in ("No such file", "PermissionError"))
    assert ask(box, STATUS)["run"] == path.name
    run.communicate()


@pytest.mark.parametrize("sandbox", ["unshare --user --map-current-user", "setpriv --no-new-privs"])
def test_a_client_in_any_sandbox_is_turned_away(op, sandbox):
    start_waiting(op)
    answer = ok(op.run(*sandbox.split(), "python3", "-c", CLIENT, control_socket(op), STATUS))
    assert "only the operator" in json.loads(answer)["error"]
    assert "run" in ask(op, STATUS)


def test_an_attached_agent_has_a_control_socket_and_a_log_too(op):
    op.tool("goose", "echo up; read line || true; exit 124")
    op.env["PATH"] = f"{op.bin}:/usr/bin:/bin"
    ok(op.within("s", "true"))
    daemons = control_socket(op)
    run = op.start(LAUNCHER, "run", "goose", "--sandbox", "s", stdin=subprocess.PIPE)
    assert run.stdout.readline() == "up\n", run.stderr.read()
    (path,) = set((state(op) / "control").iterdir()) - {daemons}
    assert json.loads(ok(op.run("python3", "-c", CLIENT, path, STATUS)))["backend"] == "goose"
    run.communicate()
    assert {"result": "exit", "status": 124}.items() <= events(op)[-1].items() and not path.exists()


def test_a_killed_launcher_leaves_no_socket(op):
    run = start_waiting(op)
    path = control_socket(op)
    run.kill()
    wait_for(lambda: not path.exists())


def test_a_client_that_never_reads_does_not_hold_up_the_run(op):
    run = start_waiting(op)
    flood = CLIENT.split("for request")[0] + f"for _ in range(100_000): client.send(b'{STATUS}')"
    assert "Error" in op.run("python3", "-c", flood, control_socket(op)).stderr
    assert ask(op, STATUS)["pid"] == run.pid
    run.communicate()
    assert run.returncode == 0


def test_the_death_of_the_clean_up_process_is_not_passed_over(op):
    op.repository()
    run = start_waiting(op)
    os.kill(int(subprocess.check_output(["pgrep", "-P", str(run.pid), "hive-warden"])), signal.SIGKILL)
    assert "git hooks and config" in run.communicate()[1] and run.returncode == 125
    assert events(op)[-1]["result"] == "setup-error"


@pytest.mark.root
def test_a_full_state_folder_is_named(op):
    op.tool("claude", "echo ran")
    op.configure(policy={"logins": "inside"})
    login = op.write("home/.claude/.credentials.json", '{"accessToken": "one"}')
    with small_disk(op) as disk:
        assert op.hive("run", "claude", "jail").stderr == ""
        op.sh(f"cat /dev/zero > {disk}/filler || true")

        result = op.hive("run", "claude", "jail")
        assert (result.returncode, result.stdout) == (0, "ran\n")
        checkpoint, line = result.stderr.splitlines()
        assert "no checkpoint" in checkpoint and "free some space" in checkpoint
        assert all(words in line for words in ("log is incomplete", str(disk), "No space", "free some space"))
        shown = ok(op.hive("log"))
        assert "1970" not in shown and "disk was full" in shown

        op.write(login, '{"accessToken": "two"}')
        result = op.hive("run", "claude", "jail")
        assert (result.returncode, result.stdout) == (125, "")
        assert all(words in result.stderr.splitlines()[-1] for words in (str(login), str(disk), "free some space"))
        assert "git" not in result.stderr and "afresh" not in result.stderr


@pytest.mark.root
@pytest.mark.parametrize("was_used", [False, True])
def test_a_read_only_state_folder_is_named(op, was_used):
    op.tool("claude", "echo ran")
    op.write("home/.claude/.credentials.json", '{"accessToken": "one"}')
    with small_disk(op) as disk:
        assert not was_used or ok(op.hive("run", "claude", "jail")) == "ran\n"
        wait_for(lambda: not running(f"^{LAUNCHER} "))  # The checkpoints are pruned after the launcher has gone.
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
        one_error(op.hive("run", "claude", "jail"), 125, str(disk), "Read-only file system", "writable")
