"""The sandbox daemon when callers misbehave or its own system calls fail, and what it knows of its boundary."""

import contextlib
import json
import os
import resource
import socket
import struct
import subprocess

import pytest

from harness import LAUNCHER, Tmux, boxes, ok, one_error, running, wait_for

jail = boxes("jail")
LEASE, REPORT, RENEW, STOP, CONNECT, LISTENER, GRANTED, INVALID = 0, 1, 2, 3, 4, 5, 6, 12


def status(box):
    return json.loads(ok(box.sandbox("status", "s", "--json")))


def daemon_pid():
    return int(subprocess.check_output(["pgrep", "--oldest", "-f", f"^{LAUNCHER} sandbox-holder s$"]))


def connect(box):
    caller = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    caller.settimeout(30)
    caller.connect(str(box.home / ".local/state/hive/sandboxes/s/run/socket"))
    return caller


def message(kind, text=b""):
    return struct.pack("ii", kind, 0) + text


def answer_to(box, data):
    with connect(box) as caller:
        caller.send(data)
        answer = caller.recv(5000)
        return struct.unpack_from("i", answer)[0] if answer else None


def start_evolving_work(box):
    """Returns a command that has changed a file in an evolving sandbox, and waits for a line."""
    box.configure(environments={"e": {"snapshot": "evolving"}})
    script = "touch work; echo up; read word; echo $word"
    command = box.start_in("s", script, "--environment", "e", stdin=subprocess.PIPE)
    box.started.append(command)
    assert command.stdout.readline() == "up\n"
    return command


def assert_the_daemon_saves(box):
    wait_for(lambda: status(box)["state"] == "stopped")
    assert not status(box)["unsaved"] and ok(box.within("t", "ls", "--environment", "e")) == "work\n"


@jail
def test_a_malformed_message_affects_only_its_sender(box):
    command = start_evolving_work(box)
    assert answer_to(box, message(REPORT)) == answer_to(box, message(RENEW, b"1h")) == REPORT
    malformed = [(LEASE, b""), (LEASE, b"\xff"), (RENEW, b"soon"), (STOP, b"junk"), (CONNECT, b""), (LISTENER, b"")]
    for kind, text in [*malformed, (GRANTED, b""), (-1, b""), (99, b"x" * 9000)]:
        assert answer_to(box, message(kind, text)) == INVALID
    assert answer_to(box, b"x") is None
    # The fingerprint is right here, but the duration is cut off by the limit on a message's size.
    one_error(box.within("s", "true", "--idle-timeout", "0" * 5000 + "1s"), 2, "rejected this call")

    assert command.communicate("alive\n")[0] == "alive\n" and command.returncode == 0
    ok(box.sandbox("renew", "s", "1ms"))
    assert_the_daemon_saves(box)


@jail
def test_a_caller_that_never_reads_is_dropped(box):
    command = start_evolving_work(box)
    with connect(box) as deaf:
        with pytest.raises(ConnectionError):
            while True:
                deaf.send(message(REPORT))
        assert status(box)["state"] == "running"
    assert command.communicate("alive\n")[0] == "alive\n"


@jail
def test_callers_that_use_up_its_descriptors_do_not_prevent_the_save(box):
    command, pid = start_evolving_work(box), daemon_pid()
    ok(box.run("prlimit", "--pid", pid, f"--nofile=40:{resource.getrlimit(resource.RLIMIT_NOFILE)[1]}"))
    with contextlib.ExitStack() as stack:
        callers = [stack.enter_context(connect(box)) for _ in range(60)]
        wait_for(lambda: len(os.listdir(f"/proc/{pid}/fd")) == 40)
        assert command.communicate("alive\n")[0] == "alive\n"
        callers[0].send(message(RENEW, b"1ms"))
        assert_the_daemon_saves(box)


@jail
def test_a_failure_in_its_loop_still_stops_and_saves_the_sandbox(box):
    command = start_evolving_work(box)
    ok(box.within("s", "sleep 7192 &"))
    faults = ["-e", "trace=poll,ppoll", "-e", "inject=poll,ppoll:error=ENOMEM:when=1"]
    with subprocess.Popen(["strace", "-o", "/dev/null", *faults, "-p", str(daemon_pid())]):
        assert_the_daemon_saves(box)
    assert command.wait() == 125 and "its daemon failed: poll" in command.stderr.read()
    assert not running("^sleep 7192")


@pytest.mark.parametrize(
    "box, confinement",
    [("jail", "jail"), ("reduced", "jail-reduced"), ("reduced-late", "jail-reduced"), ("rootless", "container")],
    indirect=["box"],
)
def test_an_attached_agent_is_planned_for_the_boundary_that_was_launched(box, confinement):
    agent = "mkdir -p ~/.local/bin; cd ~/.local/bin; printf '#!/bin/sh\\npwd\\n' > goose; chmod +x goose"
    workspace = ok(box.within("s", f"pwd; {agent}"))
    assert status(box)["confinement"] == confinement
    assert ok(box.hive("run", "goose", "--sandbox", "s")) == workspace
    plan = json.loads(ok(box.hive("log", "--json")))["plan"]
    assert (plan["backend"], plan["confinement"]) == ("goose", confinement)


@jail
def test_a_commands_own_status_is_not_taken_for_the_launchers(box):
    for own in (124, 125, 127):
        result = box.within("s", f"exit {own}", "--timeout", "1h")
        assert (result.returncode, result.stderr) == (own, "")
    one_error(box.within("s", "sleep 7193", "--timeout", "50ms"), 124, "timed out")
    assert [note.get("timed_out", False) for note in status(box)["commands"]] == [False, False, False, True]

    for init, words in (("exit 124", "failed with status 124"), ("sleep 7193", "timed out")):
        box.configure(environments={"e": {"init": init}})
        assert words in box.sandbox("snapshot", "init", "e", "--timeout", "1s").stderr


@jail
def test_a_shell_that_exits_124_is_saved_and_one_that_times_out_is_not(box):
    box.configure(environments={"e": {}})
    shell = [LAUNCHER, "sandbox", "shell", "s", "--environment", "e", "--save"]
    with Tmux(box) as terminal:
        terminal.enter([*shell, "--timeout", "100ms"])
        terminal.expect("nothing was saved")
        terminal.enter(shell)
        wait_for(lambda: status(box)["callers"] == 1)
        terminal.enter("touch made; exit 124")
        terminal.expect("saved the snapshot")
    assert ok(box.within("t", "ls", "--environment", "e")) == "made\n"
