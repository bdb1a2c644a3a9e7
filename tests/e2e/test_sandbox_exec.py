"""`sandbox exec` and `sandbox cp` as parts of a shell's command line, and what the history keeps of them."""

import json
import os
import signal
import subprocess
import zipfile

from harness import LAUNCHER, ODD, Tmux, boxes, ok, one_error, wait_for

jail = boxes("jail")
EXEC = f"{LAUNCHER} sandbox exec s"


def state_of(pattern):
    pids = subprocess.run(["pgrep", "-f", pattern], capture_output=True, text=True).stdout.split()
    return (
        subprocess.run(["ps", "-o", "state=", "-p", pids[0]], capture_output=True, text=True).stdout.strip()
        if pids
        else None
    )


@jail
def test_the_history_has_no_secrets(box):
    token, word = "ghp_" + "a1B2" * 9, "dummy-Word9"
    commands = [
        ["x" * 480, token],
        [f"https://me:{word}@example.com/kept", f"https://{word}{word}@example.com/kept"],
        ["--password", f"two {word}", f"--api-key={word}", "kept"],
        [f"DB_PASSWORD=two {word}", "kept"],
        ["-H", f"Authorization: Basic {word}", "-u", f"me:{word}", "kept"],
        ["-c", f"export MY_TOKEN='two {word}'; tool --secret {word} kept"],
        ["-c", f'SECRET="{word}\\"{word}" curl -H "X-Api-Key: {word}" kept'],
        [json.dumps({"password": word, "other": "kept"})],
        ["mysql", f"-p{word}", "login", "-p", word, "kept"],
        ["config", "set", "//registry/:_authToken", word, "aws", "set", "aws_secret_access_key", word, "kept"],
        [f"-----BEGIN PRIVATE KEY-----\n{word * 30}\n-----END PRIVATE KEY-----", "kept"],
        ["from-the-callers-env-1", "kept"],
    ]
    for words in commands:
        printed = ok(box.sandbox("exec", "s", "--", "echo", *words, env={"DEPLOY_TOKEN": "from-the-callers-env-1"}))
        assert printed == " ".join(words) + "\n"
    lines = (box.home / ".local/state/hive/sandboxes/s/commands.jsonl").read_text().splitlines()
    assert len(lines) == len(commands)
    for line in lines:
        assert "[hidden]" in line and not any(secret in line for secret in ("ghp_", word, "callers-env")), line
    assert all("kept" in line for line in lines[1:])
    plain = "echo mkdir -p d --max-tokens 5 --token-file f --user 1:1 https://git@example.com:8/a grep password f"
    ok(box.sandbox("exec", "s", "--", *plain.split()))
    assert json.loads(ok(box.sandbox("status", "s", "--json")))["commands"][-1]["command"] == plain


@jail
def test_nohup_keeps_a_hangup_from_the_command_and_from_no_other(box):
    for prefix, status in ((["nohup"], 0), ([], 129)):
        caller = box.start(*prefix, *EXEC.split(), "--", "sh", "-c", "echo up; read line", stdin=subprocess.PIPE)
        box.started.append(caller)
        assert caller.stdout.readline() == "up\n"
        caller.send_signal(signal.SIGHUP)
        if prefix:
            caller.communicate("go\n")
        assert caller.wait(20) == status


@boxes("jail", "reduced", "rootless", "kubernetes")
def test_ctrl_z_stops_the_command_and_fg_continues_it(box):
    ok(box.within("s", "true"))
    with Tmux(box) as terminal:
        for number, pipe in enumerate(("", "| cat")):
            terminal.enter(f"clear; {EXEC} -- sh -c 'echo up-$((1+{number})); read w; echo got-$w' the-job {pipe}")
            terminal.expect(f"up-{1 + number}")
            assert state_of("^sh -c .* the-job") != "T"
            terminal("send-keys", "C-z")
            terminal.expect("Stopped")
            wait_for(lambda: state_of("^sh -c .* the-job") == "T")
            terminal.enter("bg; echo shell-$((2+2))")
            terminal.expect("shell-4")
            wait_for(lambda: state_of("^sh -c .* the-job") == "S")
            terminal.enter("fg; echo ended-$?")
            wait_for(lambda: "+" in box.sh(f"ps -o stat= -p $(pgrep -f '^{EXEC}')"))
            terminal.enter(f"word{number}")
            terminal.expect(f"got-word{number}")
            terminal.expect("ended-0")


@jail
def test_a_release_sends_sigterm_to_what_has_lost_its_parent(box):
    server = """sh -c 'trap "touch told; exit" TERM; touch up; while :; do sleep 1; done'"""
    ok(box.within("s", f"{server} >/dev/null 2>&1 & until [ -e up ]; do sleep 0.01; done"))
    assert ok(box.within("s", "ls")) == "up\n"
    ok(box.sandbox("release", "s"))
    assert ok(box.within("s", "ls")) == "told\nup\n"


@jail
def test_a_command_takes_only_the_input_that_it_reads(box):
    box.write("home/ws/list", "a\nb\nc\nd\n")
    for loop in ("cat list | while read w; do {}; done", "while read w; do {}; done < list"):
        assert box.sh(loop.format(f"{EXEC} -- echo $w")) == "a\nb\nc\nd\n"
        assert box.sh(loop.format(f"{EXEC} -- sh -c 'read v; echo $0$v' $w")) == "ab\ncd\n"
        assert box.sh(loop.format(f"{EXEC} -- cat")) == "b\nc\nd\n"
    for flag in ("-n", "--no-stdin"):
        assert box.sh(f"while read w; do {EXEC} {flag} -- sh -c 'cat; echo $0' $w; done < list") == "a\nb\nc\nd\n"
    assert box.sh(
        f"seq 900000 | {{ {EXEC} -- dd bs=1000 count=200 iflag=fullblock status=none; {EXEC} -- cat; }} | cksum"
    ) == box.sh("seq 900000 | cksum")


@jail
def test_a_command_starts_in_the_folder_that_is_named(box):
    box.configure(environments={"e": {}})
    ok(box.sandbox("exec", "s", "--environment", "e", "--", "sh", "-c", 'mkdir "$0"; touch file', ODD))
    places = {ODD: f"/workspace/{ODD}", "/usr": "/usr", "~": "/home/dev"}
    for asked, place in places.items():
        assert ok(box.sandbox("exec", "s", "--cwd", asked, "--", "printenv", "PWD")) == f"{place}\n"
    assert (
        ok(box.sandbox("shell", "s", "--cwd", "/usr", input="pwd\n")) == "/usr\n"
        and ok(box.within("s", "pwd")) == "/workspace\n"
    )
    one_error(box.sandbox("exec", "s", "--cwd", "absent", "--", "pwd"), 126, "cannot enter absent", "No such file")
    one_error(box.sandbox("exec", "s", "--cwd", "file", "--", "pwd"), 126, "Not a directory")
    one_error(box.sandbox("exec", "s", "--cwd", "", "--", "pwd"), 2, "--cwd is empty")
    one_error(box.sandbox("shell", "s", "--cwd", "absent", "--save"), 126, "cannot enter absent")


@jail
def test_a_dash_is_standard_input_or_output(box):
    sandbox = f"{LAUNCHER} sandbox"
    box.sh(f"head -c 3000000 /dev/urandom | tee ../data | {sandbox} cp s - :d/f")
    box.sh(f"{sandbox} cp s:d/f - | cmp - ../data")
    box.sh(f"{sandbox} export s d - | tee ../d.zip | {sandbox} import t - in; {sandbox} cp t :in/f - | cmp - ../data")
    assert zipfile.ZipFile(box.home / "d.zip").namelist() == ["f"] and os.listdir(box.ws) == []
    one_error(box.sandbox("cp", "s", ":d", "-"), 1, "is not a file")
    one_error(box.sandbox("cp", "s", ":absent", "-"), 1, "No such file")
    one_error(box.sandbox("cp", "s", "-", ":d", input="x"), 1, "Is a directory")
    one_error(box.sandbox("cp", "s", "-", ":d/", input="x"), 2, "has no name")
    assert "--max-size" in box.sandbox("cp", "s", ":d/f", "-", "--max-size", "1m").stderr
    assert box.sandbox("import", "u", "-", input="no archive").returncode == 2 and "u " not in ok(box.sandbox("ls"))
    ok(box.sandbox("cp", "s", ":d/f", "./-"))
    assert os.listdir(box.ws) == ["-"]


@boxes("kubernetes")
def test_a_pod_reports_a_failed_start_and_shares_its_input(box):
    box.configure(environments={"e": {"start": "echo oops; exit 3"}})
    ok(box.within("s", "true", "--environment", "e"))
    assert wait_for(lambda: json.loads(ok(box.sandbox("status", "s", "--json"))).get("start_error")).endswith("3: oops")
    assert box.sh(f"seq 2 | while read w; do {EXEC} --cwd /etc -- sh -c 'echo $PWD$0' $w; done") == "/etc1\n/etc2\n"
    assert box.sh(f"echo hi | {LAUNCHER} sandbox cp s - :f; {LAUNCHER} sandbox cp s :f -") == "hi\n"
