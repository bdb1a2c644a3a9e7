"""Each real CLI runs plain and confined in one lived-in home, and the model must be told the same things."""

import json
import re

import pytest

from harness import LAUNCHER, Tmux, boxes, ok
from scripted import MessagesModel, ResponsesModel, model_for

MCP_SERVER = r"""#!/bin/sh
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*)
      result='"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"instructions":"MARK-server",
        "serverInfo":{"name":"s","version":"1"}';;
    *tools/list*) result='"tools":[{"name":"look","description":"MARK-server","inputSchema":{"type":"object"}}]';;
    *) [ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'$id',"error":{"code":-32601,"message":"no"}}'; continue;;
  esac
  echo '{"jsonrpc":"2.0","id":'$id',"result":{'$result'}}'
done
"""
in_every_boundary = boxes(
    "jail", pytest.param("reduced", marks=pytest.mark.full), pytest.param("docker:full", marks=pytest.mark.full)
)


def marks(model):
    """Returns the marks in what the model was sent since the last call."""
    found = set(re.findall(r"(?i)\bMARK-(\w+)", "".join(model.bodies).replace("\\n", " ")))
    model.bodies.clear()
    return found


def described(name):
    return f"---\nname: {name}\ndescription: MARK-{name}\n---\nDo it.\n"


def write_all(op, files):
    for path, content in files.items():
        text = content if isinstance(content, str) else json.dumps(content)
        op.write(f"home/{path}", text, 0o755 if text.startswith("#!") else 0o644)


def with_unsaved_work(op):
    op.use_real_clis()
    op.ws = op.repository("home/code/app")
    return op.write(op.ws / "file", "unsaved\n")


@pytest.mark.slow
@in_every_boundary
def test_claude_is_the_same_inside(box):
    work = with_unsaved_work(box)
    hook = {"type": "command", "command": f"{box.home}/scripts/start.sh"}
    market = {"name": "market", "owner": {"name": "me"}, "plugins": [{"name": "kit", "source": "./kit"}]}
    write_all(
        box,
        {
            "dotfiles/CLAUDE.md": f"MARK-user @~/notes/home.md @{box.home}/notes/absolute.md @beside.md\n",
            "dotfiles/beside.md": "MARK-beside\n",
            "notes/home.md": "MARK-import\n",
            "notes/absolute.md": "MARK-absolute\n",
            "agent.md": "MARK-hive\n",
            "code/CLAUDE.md": "MARK-parent\n",
            "scripts/start.sh": "#!/bin/sh\necho MARK-hook\n",
            "market/.claude-plugin/marketplace.json": market,
            "market/kit/.claude-plugin/plugin.json": {"name": "kit", "version": "1.0.0"},
            "market/kit/skills/plugin/SKILL.md": described("plugin"),
            ".claude/rules/style.md": "MARK-rule\n",
            ".claude/skills/skill/SKILL.md": described("skill"),
            ".claude/commands/command.md": described("command"),
            ".claude/agents/subagent.md": described("subagent"),
            ".claude/server.sh": MCP_SERVER,
            ".claude/settings.json": {
                "model": "MARK-model",
                "permissions": {"deny": ["Bash(git reset:*)"]},
                "hooks": {"SessionStart": [{"hooks": [hook]}]},
            },
        },
    )
    box.sh("ln -s ~/dotfiles/CLAUDE.md ~/.claude; ln -s agent.md ~/CLAUDE.md")
    expected = "user import absolute beside hive parent hook plugin rule skill command subagent server model"
    with MessagesModel("git reset --hard") as model:
        install = "claude plugin marketplace add ~/market; claude plugin install kit@market"
        box.sh(f"{install}; claude mcp add -s user mine ~/.claude/server.sh", env=model.env)
        ok(box.run("claude", "-p", "--dangerously-skip-permissions", "go", env=model.env))
        assert marks(model) == set(expected.split()) and work.read_text() == "unsaved\n"

        undo = """cd ~/.claude; echo {} > settings.json; echo {} > .config.json
            echo '{"allowManagedPermissionRulesOnly": true}' > remote-settings.json"""
        ok(box.hive("exec", "--backend", "claude", "--mode", box.mode, "--", "sh", "-ec", undo))
        run = ["run", "claude", box.mode, "--prompt", "go"]
        ok(box.hive(*run, env=model.env))
        assert marks(model) == set(expected.split()) and work.read_text() == "unsaved\n"
        ok(box.hive(*run, "--setup", "none", env=model.env))
        assert marks(model) == {"model"} and work.read_text() == "one\n"


@pytest.mark.slow
@in_every_boundary
def test_codex_is_the_same_inside(box):
    work = with_unsaved_work(box)
    config = f"""model = "gpt-5.5"
        developer_instructions = "MARK-settings"
        model_instructions_file = "{box.home}/notes/base.md"
        [mcp_servers.mine]
        command = "{box.home}/.codex/server.sh"
        required = true
    """
    hook = {"type": "command", "command": "~/scripts/start.sh"}
    write_all(
        box,
        {
            ".codex/config.toml": config,
            ".codex/work.config.toml": 'developer_instructions = "MARK-profile"\n',
            ".codex/AGENTS.md": "MARK-user\n",
            ".codex/hooks.json": {"hooks": {"SessionStart": [{"hooks": [hook]}]}},
            ".codex/rules/default.rules": 'prefix_rule(pattern=["git", "reset"], decision="forbidden")\n',
            ".codex/skills/mark-skill/SKILL.md": "---\nname: mark-skill\ndescription: It is not sent.\n---\n",
            ".codex/server.sh": MCP_SERVER,
            ".agents/skills/mark-shared/SKILL.md": "---\nname: mark-shared\ndescription: It is not sent.\n---\n",
            "notes/base.md": "MARK-base\n",
            "scripts/start.sh": "#!/bin/sh\necho MARK-hook\n",
        },
    )
    expected = {"profile", "base", "user", "hook", "skill", "shared", "server"}
    with ResponsesModel("git reset --hard") as model:
        provider = f'model_providers.m={{name="m",base_url="{model.url}/v1",env_key="CODEX_API_KEY"}}'
        plain = ["codex", "exec", "-s", "danger-full-access", "--dangerously-bypass-hook-trust", "-p", "work"]
        ok(box.run(*plain, "-c", provider, "-c", "model_provider=m", "go", env=model.env))
        assert marks(model) == expected and work.read_text() == "unsaved\n"

        undo = "cd ~/.codex; : > rules/default.rules; echo MARK-planted > AGENTS.override.md"
        ok(box.hive("exec", "--backend", "codex", "--mode", box.mode, "--", "sh", "-ec", undo))
        run = ["run", "codex", box.mode, "--prompt", "go"]
        ok(box.hive(*run, "--", "-p", "work", env=model.env))
        assert marks(model) == expected and work.read_text() == "unsaved\n"
        assert "set-up" not in box.hive(*run, env=model.env).stderr and "settings" in marks(model)
        ok(box.hive(*run, "--setup", "none", "--model", "gpt-5.5", env=model.env))
        assert marks(model) == set() and work.read_text() == "one\n"


@pytest.mark.slow
@pytest.mark.parametrize("is_trusted", [True, False])
@pytest.mark.parametrize("backend", ["claude", "codex"])
def test_the_first_interactive_start_asks_only_what_it_would_outside(op, backend, is_trusted):
    with_unsaved_work(op)
    trusted = op.ws if is_trusted else op.folder("home/other")
    state = {"hasCompletedOnboarding": True, "projects": {str(trusted): {"hasTrustDialogAccepted": True}}}
    config = f'check_for_update_on_startup = false\n[projects."{trusted}"]\ntrust_level = "trusted"\n'
    write_all(op, {".claude.json": state, ".codex/config.toml": config})
    with model_for(backend, "true") as model:
        op.env.update(model.env)
        with Tmux(op) as terminal:
            terminal.enter([LAUNCHER, "run", backend, "jail", "--", "go"])
            terminal.expect("all done" if is_trusted else "rust", 60)
        assert is_trusted == any('"go"' in body for body in model.bodies)
