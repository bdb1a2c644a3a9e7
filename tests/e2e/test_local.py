"""Local mode, with stand-ins that report how they were started."""

import json
import os
import signal
import tomllib

import pytest
from harness import CHECKOUT, LAUNCHER, ODD, Tmux, denying, missing, ok, one_error, running, wait_for


def after(argv, flag):
    return [argv[i + 1] for i, word in enumerate(argv) if word == flag]


def started(op, *args, **options):
    return json.loads(ok(op.hive("run", *args, **options)))


def test_what_is_planned_is_what_runs(op):
    op.tool("claude")
    env = {"GH_TOKEN": "dummy", "MINE": "1", "HIVE_AGENT_CWD": op.folder("start")}
    args = ["claude", "local", "--prompt", "-x <workspace>", "--model", "claude-opus-4.5", "--env", "MINE"]
    plan, seen = op.plan(*args, env=env), started(op, *args, env=env)
    assert (plan["argv"][1:], plan["env"], plan["cwd"]) == (seen["argv"], seen["env"], seen["cwd"])
    assert seen["cwd"] == str(op.top / "start") and seen["argv"][-4:] == ["--model", "claude-opus-4-5", "--", "-x <workspace>"]
    assert "GH_TOKEN" in plan["dropped_env"] and "GH_TOKEN" not in seen["env"] and seen["env"]["MINE"] == "1"


def test_odd_paths_arrive_intact_in_json_and_toml(op):
    ws = str(op.folder(f"home/{ODD}"))
    op.tool("claude"), op.tool("codex")
    settings = json.loads(after(started(op, "claude", "local", "--workspace", ws)["argv"], "--settings")[0])
    assert ws in settings["sandbox"]["filesystem"]["allowWrite"]
    assert f"Edit(/{ws}/**)".replace("[x]*", r"\[x\]\*") in settings["permissions"]["allow"]
    config = tomllib.loads("\n".join(after(started(op, "codex", "local", "--workspace", ws)["argv"], "-c")))
    assert config["permissions"]["workspace-write"]["filesystem"][ws] == {".": "write"}


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_the_shell_line_repeats_the_launch_from_anywhere(op, shell):
    op.tool("pi")
    env = {"HIVE_PI_DANGEROUSLY_RUN_UNCONFINED": "1", "HIVE_AGENT_CWD": op.folder(f"s {ODD}"), "AGENT_MODEL": "m"}
    args = ["pi", "local", "--workspace", op.folder(ODD), "--prompt", f"{ODD}\n\t`id`!", "--timeout", "90s"]
    line = ok(op.hive("plan", *args, "--format", "shell", "--", ODD, env=env))
    assert line.count("\n") == 1
    assert json.loads(ok(op.run(shell, "-c", line, cwd="/"))) == started(op, *args, "--", ODD, env=env)


@pytest.mark.parametrize("form", ["text", "json", "shell"])
def test_no_format_shows_a_secret(op, form):
    op.tool("claude")
    env = {"HIVE_LITELLM_API_KEY": "dummy-1", "HIVE_LITELLM_ENDPOINT": "https://u:dummy-2@llm.test"}
    shown = ok(op.hive("plan", "litellm", "local", "--format", form, "--env", "MY_TOKEN=dummy-3", env=env))
    assert "MY_TOKEN" in shown and "dummy-" not in shown


def test_plan_writes_nothing_and_run_caches_the_probe(op):
    calls = op.write("calls", "")
    script = f'[ "$2" != --version ] || {{ pwd; ls -A; touch ~/litter; }} >> {calls}'
    op.tool("copilot", script)
    before = sorted(op.home.rglob("*"))
    assert op.plan("copilot", "local")["confinement"] == "native"
    assert sorted(op.home.rglob("*")) == before
    (folder,) = calls.read_text().splitlines()
    assert not os.path.exists(folder)
    for _ in range(2):
        ok(op.hive("run", "copilot", "local"))
    assert len(calls.read_text().splitlines()) == 2
    op.tool("copilot", script + " # updated")
    ok(op.hive("run", "copilot", "local"))
    assert len(calls.read_text().splitlines()) == 3


def test_the_cache_is_private_and_only_standard_descriptors_go_in(op):
    op.tool("claude")
    cache = op.folder("home/.cache/hive/agent-build")
    with open(op.write("secret", "")) as extra:
        seen = started(op, "claude", "local", pass_fds=[extra.fileno()])
    assert seen["fds"] == [0, 1, 2] and cache.stat().st_mode & 0o777 == 0o700
    for name in "GOCACHE GOMODCACHE GOTMPDIR TMPDIR CCACHE_DIR npm_config_cache PIP_CACHE_DIR UV_CACHE_DIR CARGO_HOME GRADLE_USER_HOME MAVEN_OPTS".split():
        assert str(cache) in seen["env"][name]
    assert os.path.isdir(seen["env"]["TMPDIR"])


def test_placeholders_are_ignored_along_with_the_operators_own_patterns(op):
    op.repository()
    op.write("home/.config/git/ignore", "*.mine")
    op.tool("claude", "touch .bashrc a.mine new; git status --porcelain")
    assert ok(op.hive("run", "claude", "local")) == "?? new\n"
    assert "bashrc" in op.sh("git status --porcelain")


@pytest.mark.parametrize("denied", ["userns", "mount", "pivot_root"])
def test_a_sandbox_that_cannot_start(op, denied):
    op.tool("claude"), op.tool("codex")
    for command in ("plan", "run"):
        one_error(op.hive(command, "claude", "local", preexec_fn=denying(denied)), 77, "user namespaces do not work")
    plan = op.plan("codex", "local", preexec_fn=denying(denied))
    assert plan["confinement"] == "native" and len(plan["warnings"]) == 1


@pytest.mark.parametrize("spoil", [None, "chown tester $0", "chmod g+w $0", "chmod o+w ${0%/*}", "chown tester ${0%/*}", "ln -sf /etc/passwd $0", "rm $0; mkdir $0"])
def test_only_a_marker_that_is_all_roots_counts(op, marker, spoil):
    op.tool("codex")
    assert os.spawnlp(os.P_WAIT, "sh", "sh", "-c", spoil or ":", marker) == 0
    argv = op.plan("codex", "local", preexec_fn=denying("userns"))["argv"]
    assert ("danger-full-access" in argv) == (spoil is None)
    assert "danger-full-access" not in op.plan("codex", "local")["argv"]
    assert op.hive("plan", "pi", "local").returncode == 77


@pytest.mark.parametrize(
    "args, status, words",
    [
        (["run", "claud", "local"], 2, ["claud", "did you mean 'claude'"]),
        (["run", "claude", "lokal"], 2, ["lokal", "local"]),
        (["run", "codex", "local"], 127, ["codex is not on PATH", "npm install"]),
        (["run", "claude", "local", "--workspace", "gone"], 2, ["gone", "create it"]),
        (["run", "claude", "local", "--workspace", "~"], 77, ["home folder"]),
        (["run", "claude", "local", "--workspace", ""], 2, ["--workspace", "empty"]),
        (["run", "claude", "local", "--matrix", "../broken"], 2, ["broken:2", "YAML"]),
        (["run", "claude", "local", "--config", "gone"], 2, ["gone", "does not exist"]),
        (["run", "claude", "local", "--promt", "x"], 2, ["did you mean --prompt"]),
        (["run", "claude", "local", "--prompt"], 2, ["prompt", "--help"]),
        (["run", "litellm", "local"], 2, ["HIVE_LITELLM_ENDPOINT"]),
        (["run", "pi", "local"], 77, ["HIVE_PI_DANGEROUSLY_RUN_UNCONFINED"]),
        (["run"], 2, ["name a backend"]),
        (["rnu"], 2, ["did you mean 'run'"]),
    ],
)
def test_bad_input_gets_one_message_and_launches_nothing(op, args, status, words):
    op.tool("claude"), op.tool("pi")
    op.write("home/broken", "backends: [\n")
    one_error(op.hive(*args), status, *words)
    assert not (op.home / ".cache").exists()


def test_adding_a_backend_is_an_edit_to_the_matrix_alone(op):
    row = "  newcomer: {<<: *unconfinable, binary: nc2, mechanism: None., escape_hatch: NEW, postures: *plain, one_shot: {last: [go, <prompt>]}}\n"
    matrix = op.write("matrix", (CHECKOUT / "backends.conf").read_text() + row)
    op.tool("nc2")
    args = ["newcomer", "local", "--matrix", matrix, "--prompt", "hi"]
    one_error(op.hive("run", *args), 77, "NEW=1")
    assert started(op, *args, env={"NEW": "1"})["argv"] == ["go", "hi"]


def test_status_signals_and_time_limit(op):
    op.tool("claude", 'for last; do :; done; eval "$last"')
    run = ["run", "claude", "local", "--prompt"]
    assert op.hive(*run, "exit 42").returncode == 42
    assert op.hive(*run, "kill -USR1 $$").returncode == 128 + signal.SIGUSR1
    assert ok(op.hive(*run, "cat", input="piped")) == "piped"
    one_error(op.hive(*run, "setsid sleep 7001 & sleep 7001", "--timeout", "300ms"), 124, "timed out after 300ms")
    assert not running("^sleep 7001")
    process = op.start(LAUNCHER, *run, "trap 'exit 9' TERM; touch up; sleep 7002 & wait")
    wait_for((op.ws / "up").exists)
    process.terminate()
    assert process.wait() == 9


def test_doctor_gives_the_fix_for_each_no(op):
    op.tool("claude")
    rows = {row["name"]: row["local"] for row in json.loads(ok(op.hive("doctor", "--json")))["backends"]}
    assert rows["claude"]["ok"] and not rows["codex"]["ok"] and "npm install" in rows["codex"]["detail"]
    assert "allow unprivileged user namespaces" in op.hive("doctor", preexec_fn=denying("userns")).stdout


def test_the_docs_hold_the_current_matrix(op):
    assert ok(op.hive("matrix", "--format", "markdown")) in (CHECKOUT / "docs/matrix.md").read_text()


@pytest.mark.parametrize("words", [["claude", "local"], ["local"]])
def test_just_starts_in_hives_own_folders(op, words):
    if not os.path.exists("/mnt/bin/just"):
        missing("just")
    # A copy with the build step left out: the plain user cannot write this checkout.
    op.sh(f"mkdir build; cp -r {CHECKOUT}/Justfile {CHECKOUT}/scripts .; ln -s {LAUNCHER} build; echo '#!/bin/sh' > scripts/build")
    op.tool("claude")
    seen = json.loads(ok(op.run("just", "contribute-hive", *words)))
    assert seen["cwd"] == f"{op.home}/.local/state/hive/agent-cwd"
    assert after(seen["argv"], "--add-dir") == [f"{op.home}/workspace", seen["cwd"]]


def test_job_control_on_a_real_terminal(op):
    op.tool("claude", "trap 'echo caught-$((1+1))' INT; echo up-$((1+1)); while :; do read x && echo got-$x; done")
    with Tmux(op) as terminal:
        terminal.enter([LAUNCHER, "run", "claude", "local"])
        terminal.expect("up-2")
        terminal("send-keys", "C-c")
        terminal.expect("caught-2")
        terminal("send-keys", "C-z")
        terminal.expect("Stopped")
        terminal.enter("fg")
        terminal.enter("back")
        terminal.expect("got-back")
