"""Starting a kick in the background, following it, cancelling it, and looking it up afterwards."""

import codecs
import json
import os
import signal
import subprocess
from pathlib import Path

from harness import LAUNCHER, boxes, ok, one_error, running, wait_for
from test_kick import configure, kick, origin
from test_kick_endings import record_of

jail = boxes("jail")
LEFT_OUT = "[a line that holds a secret was left out]"
TOKEN = "ghp_" + "a" * 36


def detach(op, bare, script, **options):
    command = ["kick", "scanner", "--repo", bare, "--prompt", "p", "--detach", "--", "sh", "-ec", script]
    return ok(op.hive(*command, **options)).strip()


def history(op, *agent):
    return json.loads(ok(op.hive("kick", "--history", *agent)))


def follow(op, kick_id):
    command = [LAUNCHER, "kick", "--follow", kick_id]
    return op.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@jail
def test_a_kick_is_followed_live_and_afterwards_without_secrets_or_control_characters(box):
    bare = origin(box)
    configure(box)
    script = (
        "echo begun; until test -e go; do sleep 0.05; done; "
        f"echo {TOKEN}; echo dummy-held-1; printf 'ghp_\\033[1m{TOKEN[4:]}\\n'; "
        "printf '\\033[31mred\\033[0m\\t\\033]0;title\\007\\302\\233\\233\\r\\nlast'; exit 3"
    )
    kick_id = detach(box, bare, script, env={"MY_TOKEN": "dummy-held-1"})
    follower = follow(box, kick_id)
    assert follower.stdout.readline() == "begun\n"
    (busy,) = history(box, "scanner")
    assert (busy["id"], busy["status"]) == (kick_id, "busy")
    (Path(busy["workspace"]) / "go").touch()
    rest = follower.stdout.read()
    assert rest.splitlines() == [*[LEFT_OUT] * 3, "red\t\\x1b]0;title\\x07\\u009b\ufffd", "last"]
    assert follower.wait() == 3 and "agent-failed" in follower.stderr.read()
    (ended,) = history(box)
    assert TOKEN.encode() in Path(ended["transcript"]).read_bytes()
    again = box.hive("kick", "--follow", kick_id)
    assert (again.returncode, again.stdout) == (3, "begun\n" + rest)
    # The first release kept only the transcript in the workspace.
    (record_of(box, ended) / "finished-transcript.log").unlink()
    assert box.hive("kick", "--follow", kick_id, env={"MY_TOKEN": "dummy-held-1"}).stdout == again.stdout


@jail
def test_following_a_long_transcript_shows_its_end(box):
    configure(box)
    result = kick(box, origin(box), "echo first; yes $(printf %0999d 0) | head -n 20000; echo last")
    lines = ok(box.hive("kick", "--follow", result["id"])).splitlines()
    assert (lines[0], lines[-1]) == ("first", "last") and len(lines) < 20000
    assert sum(line.startswith("[output truncated") for line in lines) == 1


@jail
def test_cancel_stops_only_the_kick_that_it_names(box):
    bare = origin(box)
    configure(box)
    first, second = (detach(box, bare, f"echo begun; sleep {seconds}") for seconds in (7301, 7302))
    followers = [follow(box, first), follow(box, second)]
    assert [follower.stdout.readline() for follower in followers] == ["begun\n"] * 2
    result = json.loads(ok(box.hive("kick", "--cancel", first)))
    assert (result["id"], result["outcome"], result["exit_code"]) == (first, "interrupted", 143)
    assert followers[0].wait() == 143 and not running("^sleep 7301")
    assert [(entry["id"], entry["status"]) for entry in history(box, "scanner")] == [
        (second, "busy"),
        (first, "failed"),
    ]
    with (record_of(box, {"id": second}) / "process").open() as file:
        locks = [line.split() for line in Path("/proc/locks").read_text().splitlines()]
        (pid,) = (int(lock[4]) for lock in locks if lock[5].endswith(f":{os.fstat(file.fileno()).st_ino}"))
    os.kill(pid, signal.SIGKILL)
    assert followers[1].wait() == 137 and "killed" in followers[1].stderr.read()
    wait_for(lambda: not running("^sleep 7302"))
    for kick_id, outcome in ((first, "interrupted"), (second, "killed")):
        one_error(box.hive("kick", "--cancel", kick_id), 1, f"already ended ({outcome})")


def test_mistakes_in_looking_up_a_kick_are_named(op):
    op.configure(agent_sandbox={"enabled": True}, agents={"scanner": {"sandbox": {"enabled": True, "runtime": "jail"}}})
    assert history(op, "scanner") == history(op) == []
    for words, said in [
        (["--follow", "../.."], "there is no kick"),
        (["--cancel", ""], "there is no kick"),
        (["--follow", "a", "--cancel", "a"], "not both"),
        (["scanner", "--follow", "a"], "leave out 'scanner'"),
        (["scanner", "--history", "--prompt", "p"], "leave out --prompt"),
        (["scanner", "--detach", "--prompt", "p"], "--repo"),
    ]:
        one_error(op.hive("kick", *words), 2, said)
    assert "scaner" in op.hive("kick", "--history", "scaner").stderr


@jail
def test_the_prompt_comes_from_a_file_however_it_was_saved(box):
    bare = origin(box)
    configure(box)
    file = box.top / "prompt.txt"
    start = ["kick", "scanner", "--repo", bare, "--prompt-file"]

    def received(*source, **options):
        result = json.loads(ok(box.hive(*start, *source, "--", "true", **options)))
        return (Path(result["workspace"]) / ".hive/kick-prompt.txt").read_bytes().decode()

    prompt = "--gr\u00fc\u00df \U0001f41d $(x)\nsecond line\n"
    saved = prompt.replace("\n", "\r\n")
    for content in (saved.encode("utf-8-sig"), saved.encode("utf-16"), codecs.BOM_UTF16_BE + saved.encode("utf-16-be")):
        file.write_bytes(content)
        assert received(file) == prompt
    assert received("-", input="x" * 2**20) == "x" * 2**20
    for content, said in [
        (b" \r\n", "empty"),
        (b"gr\xfc", "UTF-8"),
        (b"a\0b", "UTF-8"),
        (b"x" * (2**20 + 1), "1 MiB"),
        (b"x" * 2**17, "at most 131040"),
    ]:
        file.write_bytes(content)
        one_error(box.hive(*start, file), 2, said)
    one_error(box.hive(*start, file, "--prompt", "p"), 2, "not both")
    one_error(box.hive(*start, box.top / "missing"), 2, "No such file")
    one_error(box.hive(*start, box.top), 2, "is a folder")


@jail
def test_the_start_of_a_private_key_does_not_hide_all_that_follows(box):
    configure(box)
    script = "echo '-----BEGIN RSA PRIVATE' KEY-----; yes $(printf %064d 0) | head -n 30; seq 12"
    result = kick(box, origin(box), script)
    assert ok(box.hive("kick", "--follow", result["id"])).splitlines() == [*[LEFT_OUT] * 41, "11", "12"]


@jail
def test_log_takes_a_kick_or_a_sandbox(box):
    bare = origin(box)
    configure(box)

    def asks_for(host):
        return f"curl -s http://{host}/ >/dev/null"

    def hosts(name):
        return [entry["host"] for entry in json.loads(ok(box.hive("log", name, "--json")))["hosts"]]

    kick_id = detach(box, bare, asks_for("kick.test"))
    assert "denied kick.test" in ok(box.hive("log", "--follow", kick_id))
    ok(box.hive("kick", "--follow", kick_id))
    # This name is also the start of a later run's id.
    name = "0"
    try:
        ok(box.within(name, asks_for("sandbox.test")))
        assert hosts(name) == ["sandbox.test:80"]
        ok(box.sandbox("release", name))
        (logs,) = {path.parent for path in box.home.rglob(f"*-{history(box)[0]['run']}.jsonl")}
        (logs / "99999999999999999-0123456789ab.jsonl").touch()
        assert (hosts(kick_id), hosts(name), hosts("0123456789")) == (["kick.test:80"], ["sandbox.test:80"], [])
    finally:
        box.destroy_sandboxes()
    never_ran = kick(box, bare, "true", "--ref", "nope", status=2)
    one_error(box.hive("log", never_ran["id"]), 2, "its agent has not started")
    one_error(box.hive("log", "other"), 2, "there is no log")
