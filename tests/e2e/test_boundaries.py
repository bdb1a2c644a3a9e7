"""What holds in every boundary."""

import json
import os
import signal

import pytest
from harness import LAUNCHER, ODD, Tmux, boxes, ok, running, wait_for

everywhere = boxes("jail", "reduced", "rootless", "rootful", "docker")
for_a_plain_user = boxes("jail", "reduced", "rootless", "docker")


def out_of_reach(box, name):
    """The error for a path that the boundary does not show. Only the reduced tier shares the host's mounts."""
    return f"{name}'?: " + ("Permission denied" if box.kind == "reduced" else "(No such file|Directory nonexistent|nonexistent directory|Read-only file system)")


@everywhere
def test_only_the_write_roots_can_be_changed(box):
    other, shown = box.folder("other"), box.write("shown/file", "shown")
    profile = box.write("home/.profile", "")
    # The reduced tier denies the write. In the jail the path leads to another home, and in a container it is read-only.
    in_home = f"echo x > {profile}; cat {box.home}/.gitconfig"
    box.fails(in_home, saying=out_of_reach(box, "(profile|gitconfig)"))
    assert profile.read_text() == "" and box.sh(in_home) and profile.read_text() == "x\n"
    box.stops(f"echo x > {other}/file", saying=out_of_reach(box, "other/file"))
    assert ok(box.inside(f"cat {shown}", "--read", shown.parent)) == "shown"
    box.fails(f"echo x >> {shown}", "--read", shown.parent, saying="shown/file: " + ("Permission denied" if box.kind == "reduced" else "Read-only file system"))
    assert shown.read_text() == "shown"
    ok(box.inside(f"echo x > {other}/new; mkdir a b; echo y > a/f; mv a/f b; ln b/f a/g", "--write", other))
    assert [(path.stat().st_uid, path.stat().st_gid) for path in (other / "new", box.ws / "b/f")] == [(box.uid, box.uid)] * 2


@everywhere
def test_secrets_stay_outside(box):
    env = {"GH_TOKEN": "dummy-token", "ANTHROPIC_API_KEY": "dummy-token"}
    box.stops(f"cat {box.write('home/other-project/notes', 'private')}", saying=out_of_reach(box, "notes"))
    for listing in ("env", "cat /proc/*/environ"):  # Finding PATH shows that the listing itself works.
        box.stops(f"{listing} | grep -q PATH= || exit 9; {listing} | grep dummy-tok[e]n", env=env, status=1)
    assert ok(box.inside("echo $GH_TOKEN", "--env", "GH_TOKEN", env=env)) == "dummy-token\n"


@everywhere
def test_streams_status_and_signals_are_as_unconfined(box):
    result = box.inside("cat; echo err >&2; exit 42", input="piped\n")
    assert (result.returncode, result.stdout) == (42, "piped\n") and result.stderr.endswith("err\n")
    assert box.inside("kill -USR1 $$").returncode == 128 + signal.SIGUSR1
    assert box.hive("exec", "--mode", box.mode, "--", "no-such-program").returncode == 127
    assert box.hive("exec", "--mode", box.mode, "--", box.write("home/ws/data", "")).returncode == 126
    process = box.start_inside("trap 'exit 9' INT; echo up; while :; do sleep 0.1; done")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 9


@everywhere
def test_no_process_outlives_the_run(box):
    ok(box.inside("setsid sleep 7100 & sleep 0.2"))
    assert not running("^sleep 7100")
    box.fails("trap '' TERM; setsid sleep 7101 & sleep 7101", "--timeout", "300ms", status=124, saying="timed out")
    assert not running("^sleep 7101")
    process = box.start_inside("setsid sleep 7102 & echo up; wait")
    wait_for(lambda: running("^sleep 7102"))
    os.killpg(process.pid, signal.SIGKILL)
    wait_for(lambda: not running("^sleep 7102") and not running(f"^{LAUNCHER}"))
    assert not list(box.home.glob(".local/state/hive/running/*"))
    if box.mode == "container":
        assert ok(box.run(box.env["HIVE_CONTAINER_RUNTIME"], "ps", "-aq", uid=box.runs_as)) == ""


@everywhere
def test_odd_paths(box):
    ws = box.folder(f"home/{ODD},k=v:w")
    assert ok(box.inside("pwd; touch made", "--workspace", ws)) == f"{ws}\n" and (ws / "made").exists()


@everywhere
def test_the_cache_is_the_workspaces_own_and_tmpdir_the_runs_own(box):
    ok(box.inside('mkdir "$GOCACHE"; touch "$TMPDIR/mine"; mktemp'))
    ok(box.inside('test -d "$GOCACHE"; test ! -e "$TMPDIR/mine"'))
    ok(box.inside('test ! -e "$GOCACHE"', "--workspace", box.folder("home/second")))


def as_claude(box, script):
    """Runs a script as the backend, with that backend's home."""
    box.write("home/ws/bin/claude", '#!/bin/sh -e\nfor last; do :; done; eval "$last"', 0o755)
    path = f"PATH={box.ws}/bin:/usr/bin:/bin"
    return ["run", "claude", box.mode, "--logins", "inside", "--env", path, "--prompt", script]


@for_a_plain_user
def test_a_login_is_shared_and_nothing_else(box):
    login = box.write("home/.claude/.credentials.json", '{"claudeAiOauth": {"accessToken": "old", "scopes": "a"}}', 0o600)
    state = box.write("home/.claude.json", '{"userID": "me", "mcpServers": {"mine": 1}}')
    refresh = """cd ~/.claude; cat .credentials.json ../.claude.json; mkdir lock
        echo '{"claudeAiOauth": {"accessToken": "new", "scopes": "b", "helper": "x"}}' > tmp; mv tmp .credentials.json; rmdir lock
        echo hooks > settings.json; echo '{"userID": "x", "mcpServers": {"planted": 1}}' > ../.claude.json"""
    seen = ok(box.hive(*as_claude(box, refresh)))
    assert '"old"' in seen and '"me"' in seen and "mine" not in seen
    assert json.loads(login.read_text()) == {"claudeAiOauth": {"accessToken": "new", "scopes": "a"}}
    assert login.stat().st_mode & 0o777 == 0o600 and "planted" not in state.read_text()
    assert not (login.parent / "settings.json").exists()

    # The home is kept, and a refresh outside reaches a running agent.
    script = "cat ~/.claude/settings.json; until grep -q newer ~/.claude/.credentials.json; do sleep 0.1; done"
    process = box.start(LAUNCHER, *as_claude(box, script), "--timeout", "20s", **box.options)
    assert process.stdout.readline() == "hooks\n"
    box.write(login, '{"claudeAiOauth": {"accessToken": "newer"}}')
    assert process.wait() == 0
    login.unlink()
    ok(box.hive(*as_claude(box, "test ! -e ~/.claude/.credentials.json")))


@boxes("jail")
def test_links_and_commands_in_the_backends_home_do_not_reach_the_operator(box):
    login = box.write("home/.claude/.credentials.json", '{"accessToken": "old"}')
    other = box.write("home/other/.credentials.json", '{"accessToken": "other"}')
    ok(box.hive(*as_claude(box, """echo '{"accessToken": "!run me"}' > ~/.claude/.credentials.json""")))
    ok(box.hive(*as_claude(box, f"rm -r ~/.claude; ln -s {other.parent} ~/.claude")))
    assert "old" in login.read_text() and "other" in other.read_text()
    again = box.hive(*as_claude(box, "true"))
    assert again.returncode == 125 and "start afresh" in again.stderr and "other" in other.read_text()


@boxes("jail", "rootless", "docker")
def test_the_terminal_behaves(box):
    script = "trap 'echo caught-$((1+1))' INT; tty; stty size; while :; do read x && echo got-$x $(stty size); [ \"$x\" != quit ] || exit 7; done"
    with Tmux(box) as terminal:
        terminal.enter([LAUNCHER, "exec", "--mode", box.mode, "--", "sh", "-c", script])
        terminal.expect("30 100")
        assert "/dev/" in terminal.screen()
        terminal("send-keys", "C-c")
        terminal.expect("caught-2")
        terminal("resize-window", "-x", "90", "-y", "25")
        terminal.enter("a")
        terminal.expect("got-a 25 90")
        terminal("send-keys", "C-z")
        terminal.expect("Stopped")
        terminal.enter("fg")
        terminal.enter("b")
        terminal.expect("got-b")
        terminal.enter("quit")
        wait_for(lambda: terminal.screen().rstrip().endswith("ready$"))
        terminal.enter("echo status-$?")
        terminal.expect("status-7")


@boxes("jail")
def test_a_pipeline_keeps_the_terminal_until_the_agent_asks(box):
    with Tmux(box) as terminal:
        terminal.enter(f"{LAUNCHER} exec --mode jail -- sh -c 'echo x; sleep 60' | {{ read a; echo $a-1; read b < /dev/tty; echo $b-2; }}")
        terminal.expect("x-1")
        terminal.enter("y")
        terminal.expect("y-2")
        terminal("send-keys", "C-c")
        terminal.enter(f"clear; {LAUNCHER} exec --mode jail -- sh -c 'echo $((2+2))-; read c; echo $c-3' | cat")
        terminal.expect("4-")
        terminal.enter("z")
        terminal.expect("z-3")


@boxes("jail", "docker")
@pytest.mark.parametrize("planted", ["git", "podman"])
def test_a_program_planted_on_path_is_never_run_outside(box, planted):
    box.repository()
    box.env["PATH"] = f"{box.folder('home/ws/.venv/bin')}:{box.env['PATH']}"
    plant = f"printf '#!/bin/sh\\ntouch {box.top}/escaped' > .venv/bin/{planted}; chmod +x .venv/bin/*; echo '[a]b=c' >> .git/config"
    ok(box.inside(plant))
    assert "jail" in box.hive("doctor", env={"HIVE_CONTAINER_RUNTIME": ""}).stdout
    assert not (box.top / "escaped").exists()
    box.sh(planted)
    assert (box.top / "escaped").exists()
