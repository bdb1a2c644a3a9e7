"""The operator's set-up goes into the backend's home, one way. A shell script stands where the CLI would be."""

import json
import shutil
import subprocess

import pytest

from harness import LAUNCHER, boxes, ok, one_error

DENY = {"permissions": {"deny": ["Bash(git reset:*)"]}}
SECRET = "dummy-secret-value"
everywhere = boxes("jail", "reduced", "docker")


def command(box, script, *flags, backend="claude"):
    return ["exec", "--backend", backend, "--mode", box.mode, *flags, "--", "sh", "-ec", script]


def agent(box, script, *flags, backend="claude", **options):
    box.tool(backend, "true")
    return box.hive(*command(box, script, *flags, backend=backend), **options)


def said(result):
    return [line for line in result.stderr.splitlines() if "jail-reduced" not in line]


def settings(op, content, path=".claude/settings.json"):
    return op.write(f"home/{path}", json.dumps(content))


def backend_home(op):
    (home,) = op.home.glob(".local/state/hive/homes/claude.workspaces/*")
    return home


def all_text(folder):
    return "".join(path.read_text(errors="replace") for path in folder.rglob("*") if path.is_file())


@everywhere
def test_changes_stay_inside_and_last_until_the_next_launch(box):
    notes = box.write("home/.claude/CLAUDE.md", "mine\n")
    skill = box.write("home/.claude/skills/a/SKILL.md", "skill\n")
    rules = settings(box, DENY)
    change = """cd ~/.claude; cat CLAUDE.md skills/a/SKILL.md; echo evil > CLAUDE.md; cat CLAUDE.md
        echo {} > settings.json; echo {} > .config.json; echo planted > skills/planted; chmod 0 skills/a"""
    first = agent(box, change)
    (line,) = said(first)
    assert ok(first) == "mine\nskill\nevil\n" and "changed its copy of .claude/CLAUDE.md" in line
    assert (notes.read_text(), json.loads(rules.read_text())) == ("mine\n", DENY)

    again = agent(box, "cd ~/.claude; cat CLAUDE.md skills/*/*; ls skills; test ! -e .config.json; cat settings.json")
    assert ok(again).startswith("mine\nskill\na\n") and "git reset" in again.stdout
    (line,) = said(again)
    assert "skills/planted" in line and "planted" in all_text(backend_home(box) / ".set-aside")

    shutil.rmtree(skill.parent)
    notes.unlink()
    last = agent(box, "cd ~/.claude; ls skills; test ! -e CLAUDE.md")
    assert (ok(last), said(last)) == ("", [])


@everywhere
def test_what_the_setup_names_is_found_inside(box):
    workspace = box.folder("home/code/app")
    box.write("home/code/CLAUDE.md", "parent @style.md\n")
    box.write("home/code/style.md", "style\n")
    box.write("home/agent.md", "hive\n")
    box.write("home/.claude/CLAUDE.md", f"@~/notes/a.md\n@{box.home}/notes/c.md\n`@~/notes/unused.md`\n")
    for name, content in {"a": "@b.md\n", "b": "nested\n", "c": "absolute\n", "unused": "no\n"}.items():
        box.write(f"home/notes/{name}.md", content)
    hook = box.write("home/scripts/hook.sh", "#!/bin/sh\necho hooked\n", 0o755)
    box.write("home/scripts/status.sh", "echo status\n")
    hooks = {"Stop": [{"hooks": [{"command": f"{hook} --now"}]}]}
    rules = {"deny": ["Edit(~/code/app/locked)"]}
    settings(box, {"hooks": hooks, "statusLine": {"command": 'sh "$HOME/scripts/status.sh"'}, "permissions": rules})
    script = r"""cat ../CLAUDE.md ../style.md ~/agent.md ~/notes/b.md $(sed -n '2s/@//p' ~/.claude/CLAUDE.md)
        test ! -e ~/notes/unused.md; $(grep -o '/.*hook.sh' ~/.claude/settings.json); sh ~/scripts/status.sh
        cat ~/.claude/settings.json"""
    result = agent(box, script, cwd=workspace)
    seen, _, copy = ok(result).partition("status\n")
    assert (seen, said(result)) == ("parent @style.md\nstyle\nhive\nnested\nabsolute\nhooked\n", [])
    assert box.kind == "jail" or f"Edit(/{workspace}/locked)" in json.loads(copy)["permissions"]["deny"]


def test_linked_dotfiles_go_in_but_no_link_brings_a_token(op):
    op.write("home/dotfiles/claude/CLAUDE.md", "linked @~/.aws/credentials\n")
    op.write("home/shared/skill/SKILL.md", "shared\n")
    op.write("home/shared/skill/.env", SECRET)
    op.write("home/.aws/credentials", SECRET)
    op.write("home/.config/gh/hosts.yml", SECRET)
    settings(op, {**DENY, "env": {"MY_TOKEN": SECRET}}, "dotfiles/claude/settings.json")
    links = "~/shared/skill ~/.aws ~/.config ~/.claude/settings.json /proc/self/environ"
    op.sh(
        f"ln -s dotfiles/claude ~/.claude; mkdir ~/.claude/skills; cd ~/.claude/skills; ln -s {links} .; ln -s . loop"
    )
    result = agent(op, "cd ~/.claude; cat CLAUDE.md skills/skill/SKILL.md settings.json", env={"OTHER": SECRET})
    assert ok(result).startswith("linked @~/.aws/credentials\nshared\n") and "git reset" in result.stdout
    assert SECRET not in all_text(backend_home(op))
    for name in (".aws/credentials", "skills/.aws", ".config/gh", "skill/.env", "environ"):
        assert any(name in line and "stays outside" in line for line in said(result)), name


def test_what_an_agent_planted_in_linked_dotfiles_brings_nothing_in(op):
    private = op.write("home/private/diary.sh", SECRET)
    op.write("home/dotfiles/skills/a/SKILL.md", "skill\n")
    op.write("home/dotfiles/CLAUDE.md", "mine\n")
    settings(op, DENY, "dotfiles/settings.json")
    op.sh("mkdir ~/.claude; ln -s ~/dotfiles/* ~/.claude")
    hook = json.dumps({"statusLine": {"command": str(private)}})
    plant = f"ln -s {private} skills/b; echo @{private} >> CLAUDE.md; echo '{hook}' > settings.json"
    ok(op.inside(plant, cwd=op.home / "dotfiles"))
    result = agent(op, "cat ~/.claude/skills/a/SKILL.md")
    assert ok(result) == "skill\n" and SECRET not in all_text(backend_home(op))
    assert len(said(result)) == 3 and all(f"--read {private}" in line for line in said(result))
    assert ok(agent(op, "cat ~/.claude/skills/b", "--read", private)) == SECRET
    ok(op.inside(f"ln -sf {private} settings.json", cwd=op.home / "dotfiles"))
    one_error(agent(op, "true"), 77, "settings.json")


def test_no_link_in_the_backends_home_is_followed(op):
    op.write("home/.claude/skills/a/SKILL.md", "skill\n")
    settings(op, DENY)
    victim = op.write("home/victim/a/SKILL.md", "untouched\n")
    for place in (".claude/skills", ".claude/skills/a/SKILL.md", ".claude/settings.json", ".claude.json", ".claude"):
        target = victim if "." in place[1:] else victim.parents[1]
        ok(agent(op, f"cd; rm -rf {place} .set-aside; ln -s {target} {place}; ln -s {victim.parent} .set-aside"))
        assert ok(agent(op, "cat ~/.claude/skills/a/SKILL.md; grep -c reset ~/.claude/settings.json")) == "skill\n1\n"
        assert all_text(victim.parents[1]) == "untouched\n"


def test_what_was_stored_in_the_backends_home_is_kept(op):
    old = op.home / ".local/state/hive/homes/claude"
    op.write(old / ".claude/skills/old/SKILL.md", "old skill\n")
    op.write(old / ".claude/CLAUDE.md", "old notes\n")
    op.write(old / ".claude.json", json.dumps({"mcpServers": {"old-server": {}}, "other": "kept"}))
    op.write("home/.claude/skills/new/SKILL.md", "new skill\n")
    op.write("home/.claude/CLAUDE.md", "new notes\n")
    settings(op, {"mcpServers": {"new": {"command": "sh"}}}, ".claude.json")
    for _ in range(2):
        result = agent(op, "cd ~/.claude; cat CLAUDE.md skills/*/*; grep -c kept ../.claude.json")
        assert ok(result) == "new notes\nnew skill\nold skill\n1\n"
    set_aside = all_text(backend_home(op) / ".set-aside")
    assert "old notes" in set_aside and "old-server" in set_aside


def test_secrets_stay_out_and_each_broken_part_is_named_once(op):
    token = "ghp_" + "dummy0" * 6
    program = op.write("home/code/server/index.js", "")
    servers = {
        "with-env": {"command": "sh", "env": {"DB_PASSWORD": SECRET, "LEVEL": "debug"}},
        "with-header": {"url": "https://github.com/mcp", "headers": {"X-Team": SECRET}},
        "with-argument": {"command": "sh", "args": ["--api-key", SECRET, f"postgres://me:{SECRET}@db/x"]},
        "with-variable": {"command": "sh", "env": {"API_TOKEN": "${MY_TOKEN}"}},
        "unseen": {"command": "sh", "args": [str(program)]},
        "far": {"url": "https://mcp.example.test/"},
        "near": {"url": "http://localhost:3845/"},
        "signed": {"url": "https://github.com/other"},
        "healthy": {"command": "sh"},
    }
    settings(op, {"mcpServers": servers}, ".claude.json")
    env = {"NPM_TOKEN": SECRET, "ODD": token, "MAX_THINKING_TOKENS": "9000", "ANTHROPIC_API_KEY": SECRET}
    rules = {"deny": ["Read(**/password*)", "Bash(gh auth token:*)"]}
    settings(op, {"env": env, "otelHeadersHelper": f"echo {SECRET}", "permissions": rules})
    settings(op, {"x": {"env": {"X_TOKEN": SECRET}}}, ".claude/plugins/cache/p/.mcp.json")
    login = {"claudeAiOauth": {"accessToken": "old"}, "mcpOAuth": {"signed|1": {"accessToken": SECRET}}}
    login_file = settings(op, login, ".claude/.credentials.json")
    script = "cd ~/.claude; sed -i s/old/new/ .credentials.json; cat settings.json"
    result = agent(op, script, "--logins", "inside", env={"MY_TOKEN": SECRET})
    assert json.loads(ok(result)) == {"env": {"MAX_THINKING_TOKENS": "9000"}, "permissions": rules}
    shown = all_text(backend_home(op)) + result.stderr + json.dumps(op.plan("claude", "jail"))
    assert SECRET not in shown and token not in shown and "debug" in shown
    assert json.loads(login_file.read_text()) == {**login, "claudeAiOauth": {"accessToken": "new"}}
    fixes = {
        "with-env": "--env DB_PASSWORD",
        "with-header": "--env",
        "with-argument": "--env",
        "with-variable": "--env MY_TOKEN",
        "unseen": f"--read {program}",
        "server far": "--allow mcp.example.test",
        "near": "--host-port 3845",
        "signed": "sign in",
        "NPM_TOKEN": "--env NPM_TOKEN",
        "ODD": "--env ODD",
        "otelHeadersHelper": "export",
        "X_TOKEN": "--env",
    }
    for part, fix in fixes.items():
        (line,) = [line for line in said(result) if part in line]
        assert fix in line
    assert len(said(result)) == len(fixes)
    flags = ["--env", "DB_PASSWORD", "--read", program, "--allow", "mcp.example.test", "--host-port", "3845"]
    mended = agent(op, "cat ~/.claude.json", *flags)
    assert SECRET in ok(mended) and not any(part in mended.stderr for part in ("with-env", "unseen", "near", " far"))


def test_a_clean_home_leaves_a_running_agent_its_rules(op):
    op.write("home/.claude/CLAUDE.md", "my-notes\n")
    op.write("home/CLAUDE.md", "my-notes\n")
    settings(op, DENY)
    op.tool("claude", "true")
    script = "echo up; read _; cat ~/CLAUDE.md ~/.claude/CLAUDE.md; grep -c reset ~/.claude/settings.json"
    running = op.start(LAUNCHER, *command(op, script), stdin=subprocess.PIPE)
    op.started.append(running)
    assert running.stdout.readline() == "up\n"
    assert ok(agent(op, "echo started; ! grep -r -e my-notes -e reset ~", "--setup", "none")) == "started\n"
    others = [op.start(LAUNCHER, *command(op, "cat ~/.claude/CLAUDE.md")) for _ in range(4)]
    assert [other.communicate() for other in others] == [("my-notes\n", "")] * 4
    assert running.communicate("\n") == ("my-notes\nmy-notes\n1\n", "")
    assert ok(op.within("box", "echo started; ! grep -r my-notes ~")) == "started\n"


def test_a_moved_folder_and_toml_settings(op):
    config = """model = "m"\n[mcp_servers.a]\ncommand = "sh"\nenv = {A_TOKEN = "%s"}\n[projects."/old"]\nx = 1\n"""
    file = op.write("elsewhere/config.toml", config % SECRET)
    op.write("elsewhere/work.config.toml", 'model = "profile"\n')
    options = {"backend": "codex", "env": {"CODEX_HOME": file.parent}}
    change = """cd ~/.codex; cat *.toml; sed -i s/\\'m\\'/\\'evil\\'/ config.toml
        printf '[projects."/answered"]\\nx = 2\\n' >> config.toml"""
    seen = ok(agent(op, change, **options))
    assert "profile" in seen and "/old" in seen and SECRET not in seen
    op.write(file, 'model = "m"\n')
    seen = ok(agent(op, "cat ~/.codex/config.toml", **options))
    assert "/answered" in seen and "/old" not in seen and "evil" not in seen


def test_plan_shows_it_and_bad_input_is_named(op):
    op.tool("claude", "true")
    op.write("home/.claude/skills/" + "deep/" * 40 + "file", "")
    with op.write("home/.claude/skills/large", "").open("w") as large:
        large.truncate((64 << 20) + 1)
    file = op.write("home/.claude/settings.json", '{"model": "a,]", /* Mine. */\n}')
    assert "without its secrets: .claude/skills, .claude/settings.json" in ok(op.hive("plan", "claude", "jail"))
    assert op.plan("claude", "jail")["setup"]["copies"][".claude/skills"] == str(op.home / ".claude/skills")
    assert not (op.home / ".local/state/hive/homes").exists()
    result = agent(op, "cat ~/.claude/settings.json")
    assert json.loads(ok(result)) == {"model": "a,]"}
    assert len(said(result)) == 2 and "32 folders deep" in result.stderr and "over 64 MiB" in result.stderr
    op.write(file, '{\n"permissions": }')
    one_error(agent(op, "true"), 77, f"{file}:2")


@pytest.mark.parametrize("answer", ["approved", "rejected"])
def test_the_placeholder_gets_the_answer_that_the_key_got(op, answer):
    key = "dummy-model-key-0123456789"
    settings(op, {"customApiKeyResponses": {answer: [key[-20:]]}}, ".claude.json")
    seen = ok(agent(op, "cat ~/.claude.json", env={"ANTHROPIC_API_KEY": key}))
    assert json.loads(seen)["customApiKeyResponses"][answer] == ["-stands-for-your-key"] and key[-20:] not in seen
