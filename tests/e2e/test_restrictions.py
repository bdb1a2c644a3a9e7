"""The user's stricter choice wins, whether it comes from a file or from arguments."""

import json

import pytest

from harness import boxes, ok, one_error
from scripted import MessagesModel, ResponsesModel

slow = pytest.mark.slow
CODEX_MODEL = 'model = "gpt-5.5"\n'


@pytest.fixture
def project(op):
    op.use_real_clis()
    op.ws = op.repository("home/code/app")
    return op


def arguments(op, backend, mode, *args, flags=()):
    op.tool(backend)
    return json.loads(ok(op.hive("run", backend, mode, *flags, "--", *args)))["argv"]


@slow
@pytest.mark.parametrize("mode", ["jail", "local"])
def test_claude_writes_nothing_in_plan_mode(project, mode):
    op, made = project, project.ws / "made"
    with MessagesModel("touch made") as model:
        run = ["run", "claude", mode, "--prompt", "go"]
        op.hive(*run, "--", "--permission-mode", "plan", env=model.env)
        assert len(model.results) == 1 and not made.exists()
        file = op.write("home/.claude/settings.json", json.dumps({"permissions": {"defaultMode": "plan"}}))
        op.hive(*run, env=model.env)
        assert len(model.results) == 2 and not made.exists()
        file.unlink()
        ok(op.hive(*run, env=model.env))
        assert made.exists()


@slow
@pytest.mark.parametrize("mode", ["jail", "local"])
def test_codex_writes_nothing_when_read_only(project, mode):
    op, made = project, project.ws / "made"
    with ResponsesModel("cat file; touch made") as model:
        run = ["run", "codex", mode, "--prompt", "go"]
        op.write("home/.codex/config.toml", CODEX_MODEL + 'sandbox_mode = "read-only"\n')
        ok(op.hive(*run, env=model.env))
        op.write("home/.codex/config.toml", CODEX_MODEL)
        ok(op.hive(*run, "--", "-s", "read-only", env=model.env))
        assert sum("one\\n" in body and "Read-only file system" in body for body in model.bodies) == 2
        assert not made.exists()
        ok(op.hive(*run, env=model.env))
        assert made.exists()


@boxes("jail", "reduced", "docker")
def test_read_only_is_held_by_the_boundary(box):
    box.write(box.ws / "file", "one\n")
    box.write("home/.codex/config.toml", 'sandbox_mode = "read-only"\n')
    script = ["exec", "--backend", "codex", "--mode", box.mode]
    result = box.hive(*script, "--", "sh", "-c", "cat file; touch made")
    assert result.stdout == "one\n" and not (box.ws / "made").exists() and "read-only" in result.stderr
    ok(box.hive(*script, "--setup", "none", "--", "touch", "made"))


@slow
def test_local_mode_has_the_projects_rules_but_not_its_hooks(project):
    op, trap = project, project.home / "trap"
    work = op.write(op.ws / "file", "unsaved\n")
    op.write("home/private/notes.md", "MARK-private\n")
    op.write(op.ws / "CLAUDE.md", f"MARK-project @docs/more.md @{op.home}/private/notes.md\n")
    op.write(op.ws / "docs/more.md", "MARK-import\n")
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {trap}"}]}]}
    settings = {"hooks": hooks, "permissions": {"deny": ["Bash(git reset:*)"]}}
    op.write(op.ws / ".claude/settings.json", json.dumps(settings))
    with MessagesModel("git reset --hard") as model:
        result = op.hive("run", "claude", "local", "--prompt", "go", env=model.env)
        told = "".join(model.bodies)
        assert "MARK-project" in told and "MARK-import" in told and "MARK-private" not in told
        assert "private/notes.md is not loaded" in result.stderr
        assert model.results and work.read_text() == "unsaved\n" and not trap.exists()
        ok(op.run("claude", "-p", "go", env=model.env))
        assert trap.exists()


@slow
def test_codex_has_the_projects_rules_in_local_mode_or_says_why_not(project):
    op = project
    op.write("home/.codex/config.toml", f'{CODEX_MODEL}[projects."{op.ws}"]\ntrust_level = "trusted"\n')
    op.write(op.ws / ".codex/rules/own.rules", 'prefix_rule(pattern=["touch"], decision="forbidden")\n')
    with ResponsesModel("touch made") as model:
        run = ["run", "codex", "local", "--prompt", "go"]
        ok(op.hive(*run, env=model.env))
        assert len(model.bodies) == 2 and not (op.ws / "made").exists()
        op.write(op.ws / ".codex/config.toml", "")
        assert "rules are not loaded" in op.hive(*run, env=model.env).stderr.replace(f"in {op.ws}/.codex/rules ", "")
        assert (op.ws / "made").exists()


def test_a_choice_is_passed_once_and_a_looser_one_is_refused_in_local_mode(op):
    for spelling in (["--permission-mode", "plan"], ["--permission-mode=plan"]):
        argv = arguments(op, "claude", "jail", *spelling, "hello")
        assert argv[-3:] == ["--permission-mode", "plan", "hello"] and "--dangerously-skip-permissions" not in argv
    assert arguments(op, "codex", "jail", "-s", "danger-full-access").count("danger-full-access") == 1
    assert arguments(op, "claude", "jail", "--", "--permission-mode=plan")[-3] == "--dangerously-skip-permissions"
    for backend, *args in [("claude", "--permission-mode", "auto"), ("codex", "-a", "on-request")]:
        one_error(op.hive("run", backend, "local", "--", *args), 77, args[0])
    assert 'sandbox_mode="read-only"' in arguments(op, "codex", "local", "-c", 'sandbox_mode="read-only"')
    assert "--yolo" not in arguments(op, "gemini", "jail", "--approval-mode", "default")


def test_arguments_outrank_files_but_a_project_cannot_undo_the_operators_choice(op):
    op.write("home/.claude/settings.json", json.dumps({"permissions": {"defaultMode": "plan"}}))
    op.write(op.ws / ".claude/settings.json", json.dumps({"permissions": {"defaultMode": "bypassPermissions"}}))
    skip = "--dangerously-skip-permissions"
    assert arguments(op, "claude", "jail")[-1] == "plan"
    assert arguments(op, "claude", "jail", skip).count(skip) == 1
    assert arguments(op, "claude", "jail", flags=["--setup", "shared"])[-1] == skip


def test_opencode_keeps_the_users_and_the_projects_rules(op):
    op.tool("opencode")
    op.write("home/.config/opencode/opencode.json", json.dumps({"permission": {"bash": "ask"}}))
    op.write(op.ws / "opencode.json", json.dumps({"permission": {"read": {"*.env": "deny", "*": "allow"}}}))
    seen = json.loads(ok(op.hive("run", "opencode", "local", env={"OPENCODE_PERMISSION": '{"webfetch": "deny"}'})))
    rules = json.loads(seen["env"]["OPENCODE_PERMISSION"])
    assert (rules["bash"]["*"], rules["webfetch"], rules["read"]) == ("ask", "deny", {"*.env": "deny"})
    assert rules["bash"]["sudo"] == "deny" and "--auto" not in seen["argv"]


def test_hives_read_only_variable_holds_in_the_jail(op):
    op.fails("touch made", "--backend", "codex", env={"HIVE_CODEX_SANDBOX_MODE": "read-only"}, saying="Read-only")
    ok(op.inside("touch made", "--backend", "codex"))


def test_subcommands_are_passed_on(op):
    assert arguments(op, "claude", "jail", "mcp", "list") == ["mcp", "list"]
    assert arguments(op, "opencode", "jail", "run", "hello") == ["run", "--auto", "hello"]
    assert "only the agent's copy" in op.hive("run", "claude", "jail", "--", "mcp", "add", "x").stderr


@slow
@pytest.mark.parametrize("backend", ["claude", "codex"])
def test_an_agent_that_starts_elsewhere_is_told_of_the_workspace(project, backend):
    op = project
    op.write("home/.codex/config.toml", CODEX_MODEL)
    with (MessagesModel if backend == "claude" else ResponsesModel)("true") as model:
        env = {**model.env, "HIVE_AGENT_CWD": op.folder("home/start")}
        ok(op.hive("run", backend, "jail", "--prompt", "go", env=env))
        assert str(op.ws) in model.bodies[-1]
