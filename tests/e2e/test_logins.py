"""A login that goes inside, when both sides change it and when a file of it is damaged."""

import json
import resource
import signal
import subprocess
from pathlib import Path

import pytest

from harness import LAUNCHER, ok

FILE = ".claude/.credentials.json"


@pytest.fixture
def agent(op):
    """Returns the words that run a script as claude, in claude's own home."""
    op.tool("claude", 'for last; do :; done; eval "$last"')
    return lambda script: [LAUNCHER, "run", "claude", "jail", "--logins", "inside", "--prompt", script]


def inside_file(op):
    return Path(op.plan("claude", "jail")["home"]) / FILE


def login(access, refresh, **more):
    return {"claudeAiOauth": {"accessToken": access, "refreshToken": refresh}, **more}


def change_both_sides(op, agent, inside, outside):
    """Both changes are made while the clean-up process is stopped, so that it finds them together."""
    path = op.write(f"home/{FILE}", json.dumps(login("a1", "r1", other={"accessToken": "o1"})), 0o600)
    run = op.start(
        *agent(f"echo up; read new; echo $new > ~/{FILE}; echo written; read _; true"), stdin=subprocess.PIPE
    )
    op.started.append(run)
    assert run.stdout.readline() == "up\n"
    cleanup = subprocess.check_output(["pgrep", "-P", str(run.pid), "hive-warden"], text=True).strip()
    subprocess.run(["kill", f"-{signal.SIGSTOP}", cleanup], check=True)
    print(json.dumps(inside), file=run.stdin, flush=True)
    assert run.stdout.readline() == "written\n"
    op.write(path, json.dumps(outside), 0o600)
    subprocess.run(["kill", f"-{signal.SIGCONT}", cleanup], check=True)
    assert run.communicate() == ("", "") and run.returncode == 0
    assert json.loads(path.read_text()) == json.loads(inside_file(op).read_text())
    return json.loads(path.read_text())


@pytest.mark.parametrize("change", [{"other": {"accessToken": "o2"}}, {"other": {"accessToken": "o1"}, "new": 1}, {}])
def test_a_refresh_inside_and_another_change_outside_both_hold(op, agent, change):
    inside = login("a2", "r2", other={"accessToken": "o1"})
    assert change_both_sides(op, agent, inside, login("a1", "r1", **change)) == login("a2", "r2", **change)


def test_tokens_of_two_refreshes_are_never_mixed(op, agent):
    assert change_both_sides(op, agent, login("a2", "r2"), login("a3", "r1")) == login("a3", "r1")


@pytest.mark.parametrize("file", [FILE, ".claude.json"])
@pytest.mark.parametrize("damaged", ['{"claudeAiOauth": {', "[]"])
def test_a_damaged_login_is_named_and_nothing_is_lost(op, agent, file, damaged):
    path = op.write(f"home/{file}", '{"theme": "dark"}')
    first = op.run(*agent(f"cat ~/{file}"))
    assert "dark" in ok(first) and first.stderr == ""
    op.write(path, damaged)
    result = op.run(*agent(f"cat ~/{file}"))
    (line,) = result.stderr.splitlines()
    assert str(path) in line and "not a valid JSON object" in line
    assert "dark" in ok(result) and path.read_text() == damaged


@pytest.mark.parametrize("saved", ['\ufeff{"accessToken": "a"}\r\n', '// Mine.\n{"accessToken": /* now */ "a"}'])
def test_a_login_reads_the_same_as_an_editor_saves_it(op, agent, saved):
    path = op.write(f"home/{FILE}", saved)
    result = op.run(*agent(f"cat ~/{FILE}"))
    assert json.loads(ok(result)) == {"accessToken": "a"} and result.stderr == ""
    assert path.read_bytes() == saved.encode()


def test_a_login_damaged_inside_is_named_and_kept(op, agent):
    path = op.write(f"home/{FILE}", json.dumps(login("a", "r")))
    result = op.run(*agent(f"echo broken > ~/{FILE}"))
    assert result.returncode == 0 and "no refreshed token came back" in result.stderr
    result = op.run(*agent(f"cat ~/{FILE}"))
    assert json.loads(ok(result)) == json.loads(path.read_text()) == login("a", "r")
    assert ".invalid" in result.stderr and inside_file(op).with_suffix(".json.invalid").read_text() == "broken\n"


@pytest.mark.parametrize("padding", [[{}] * 300_000, dict.fromkeys(map(str, range(300_000)), 0)], ids=["array", "keys"])
@pytest.mark.slow
def test_a_huge_login_from_inside_takes_linear_work(op, agent, padding):
    path = op.write(f"home/{FILE}", json.dumps(login("a", "r")))
    more = padding if isinstance(padding, dict) else {"padding": padding}
    op.write(op.ws / "huge", json.dumps({**more, **login("a2", "r2")}))

    def limit_cpu():
        # Quadratic work on this file would take minutes, and the kernel would kill the clean-up process.
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    ok(op.run(*agent(f"cp huge ~/{FILE}"), preexec_fn=limit_cpu))
    assert json.loads(path.read_text()) == login("a2", "r2")
    op.write(path, json.dumps(login("a3", "r3")))
    assert ok(op.run(*agent(f"grep -c a3 ~/{FILE}"), preexec_fn=limit_cpu)) == "1\n"
