"""The operator goes on working in a repository while an agent runs there."""

import os
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import LAUNCHER, REAL_CLIS, boxes, ok, one_error, running, wait_for
from scripted import MessagesModel, ResponsesModel
from test_run import small_disk

separate = boxes("jail", "docker:full", pytest.param("rootless:full", marks=pytest.mark.full))
everywhere = boxes("jail", "reduced", "docker:full")
SERVER = 'echo up; while read -r line; do (eval "$line") </dev/null >&2 && echo 0 || echo $?; done'


class Agent:
    """A confined shell that runs one line at a time."""

    def __init__(self, box, *flags, **options):
        self.log = box.write(f"home/log-{len(box.started)}", "")
        with self.log.open("w") as log:
            self.process = box.start_inside(SERVER, *flags, stdin=subprocess.PIPE, stderr=log, **options)

    def begin(self, line):
        print(line, file=self.process.stdin, flush=True)

    def status(self):
        return int(self.process.stdout.readline())

    def run(self, line):
        self.begin(line)
        assert self.status() == 0, self.log.read_text()

    def end(self):
        self.process.communicate()
        assert self.process.returncode == 0, self.log.read_text()
        return self.log.read_text()


def value(op, key, **options):
    return op.run("git", "config", "--local", key, **options).stdout.strip()


def git_folder_names(op):
    return sorted(path.name for path in (op.ws / ".git").iterdir())


def kill_everything(op):
    subprocess.run(["pkill", "-STOP", "-f", f"^{LAUNCHER} .*{op.top}"])
    subprocess.run(["pkill", "-KILL", "-f", f"^{LAUNCHER} .*{op.top}"])
    wait_for(lambda: not running(f"^{LAUNCHER} .*{op.top}"))


@pytest.mark.slow
@separate
def test_a_thousand_interleaved_commands(box):
    box.repository()
    chance, agent = random.Random(16), Agent(box)
    settings, hooks, remotes, worktrees = {}, {}, [], []
    config, hook_folder = box.ws / ".git/config", box.ws / ".git/hooks"
    for step in range(500):
        key = chance.choice(["core.editor", "core.pager", "alias.go", f"filter.f{step % 7}.clean", "user.signingkey"])
        hook = chance.choice(["pre-push", "post-merge", "pre-rebase"])
        agents_lines = [
            f"git config {key} AGENT-{step}",
            f"git config core.fsmonitor AGENT-{step}; git config --unset core.fsmonitor",
            f"printf '[core]\\n\\tsshCommand = AGENT-{step}\\n' >> .git/config",
            f"echo AGENT-{step} > .git/hooks/{hook}; chmod +x .git/hooks/{hook}",
            f"git config remote.agent-{step}.url https://example.test/{step}",
            "git worktree prune",
        ]
        line = chance.choice(agents_lines)
        # The agent's git may meet our lock, as it may meet any other git's.
        agent.begin(f"for try in 1 2 3 4 5; do ({line}) && exit; sleep 0.1; done; false")
        kind = chance.choices(["setting", "hook", "comment", "remote", "worktree"], [12, 4, 2, 2, 1])[0]
        if kind == "setting":
            settings[key] = f"operator-{step}"
            box.sh(f"git config {key} {settings[key]}")
        elif kind == "hook":
            hooks[hook] = f"#!/bin/sh\n# {step}\n"
            box.write(hook_folder / hook, hooks[hook], 0o755)
        elif kind == "comment":
            box.sh(f"echo '# comment {step}' >> .git/config")
            settings[f"# comment {step}"] = None
        elif kind == "remote":
            box.sh(f"git remote add operator-{step} https://example.test/")
            remotes.append(f"operator-{step}")
        else:
            box.sh(f"git worktree add -q --detach ../tree-{step}")
            worktrees.append(box.home / f"tree-{step}")
        assert agent.status() == 0, agent.log.read_text()
        remotes += [f"agent-{step}"] * line.startswith("git config remote")
        assert "AGENT" not in config.read_text() + "".join(path.read_text() for path in hook_folder.iterdir())
    assert "hive-launch adopt" in agent.end()
    assert "AGENT" not in config.read_text() and not config.is_symlink()
    for key, expected in settings.items():
        assert value(box, key) == expected if expected else f"{key}\n" in config.read_text()
    assert {name: (hook_folder / name).read_text() for name in hooks} == hooks
    assert box.sh("git remote").split() == sorted(remotes)
    assert worktrees and all(box.sh("git status --short", cwd=tree) == "" for tree in worktrees)


@separate
def test_each_side_keeps_its_own_and_the_harmless_is_merged(box):
    box.repository()
    box.sh("git config core.editor mine; git config pull.ff only; git remote add old x; echo '# Mine.' >> .git/config")
    before, agent = git_folder_names(box), Agent(box)
    agent.run("git config alias.hi '!echo hi' && git hi && git config core.editor theirs && git config pull.ff false")
    agent.run("git remote remove old && git remote add new https://example.test/ && git config branch.main.remote new")
    agent.run("printf '#!/bin/sh\\nexit 1\\n' > .git/hooks/pre-commit && chmod +x .git/hooks/pre-commit")
    agent.run("! git commit -q --allow-empty -m stopped")
    box.sh("git commit -q --allow-empty -m mine; git config pull.ff true; git config user.signingkey mine")
    box.write(box.ws / ".git/hooks/pre-push", "#!/bin/sh\n", 0o755)
    agent.run("until git config user.signingkey && test -x .git/hooks/pre-push; do sleep 0.05; done; git hi")
    assert (value(box, "core.editor"), value(box, "alias.hi")) == ("mine", "")
    said = agent.end()
    assert all(name in said for name in ("alias.hi", "core.editor", "pre-commit")) and "signingkey" not in said
    keys = ["core.editor", "pull.ff", "user.signingkey", "branch.main.remote"]
    assert [value(box, key) for key in keys] == ["mine", "true", "mine", "new"] and box.sh("git remote") == "new\n"
    config = (box.ws / ".git/config").read_text()
    assert "# Mine." in config and "remotes/old" not in config
    assert [name for name in git_folder_names(box) if "set-aside" not in name] == before

    asked = box.hive("adopt")
    assert asked.returncode == 1 and "echo hi" in asked.stdout and value(box, "alias.hi") == ""
    ok(box.hive("adopt", "--yes"))
    assert box.sh("git hi; ! git commit -q --allow-empty -m stopped") == "hi\n" and git_folder_names(box) == before
    one_error(box.hive("adopt"), 1, "nothing is set aside")


@separate
def test_worktrees_survive_gc_and_prune_on_either_side(box):
    box.repository()
    add = "git worktree add -q --detach ../{0}; cd ../{0}; echo {0} > a; git add a; git commit -qm {0}"
    add += "; echo x{0} > b; git add b"
    box.sh(add.format("before"))
    agent = Agent(box)
    box.sh(add.format("during"))
    box.sh("git gc -q; git worktree prune")
    agent.run("until git worktree list | grep during; do sleep 0.05; done; git worktree prune && git gc -q --prune=now")
    agent.run("git worktree add -q -b own sub/during && cd sub/during && echo own > own && git add own")
    assert "fatal" not in agent.end()
    for name in ("before", "during"):
        assert box.sh("git fsck --no-dangling; git show HEAD:a :b", cwd=box.home / name) == f"{name}\nx{name}\n"
    assert box.sh("git status --short", cwd=box.ws / "sub/during") == "A  own\n"
    assert len(box.sh("git worktree list").splitlines()) == 4 and "locked" not in box.sh("git worktree list")


@everywhere
def test_a_rename_is_followed(box):
    box.repository()
    agent = Agent(box)
    box.ws = box.ws.rename(box.home / "renamed")
    agent.run("git config core.fsmonitor planted && git config pull.rebase true && git init -q new")
    agent.run("git -C new config core.fsmonitor planted")
    assert str(box.ws) in agent.end()
    assert [value(box, "core.fsmonitor", cwd=place) for place in (box.ws, box.ws / "new")] == ["", ""]
    assert value(box, "pull.rebase") == "true" and not (box.ws / ".git/config").is_symlink()


@everywhere
def test_a_new_repository_in_the_same_place_is_left_alone_and_the_old_one_is_named(box):
    box.repository()
    agent = Agent(box)
    box.sh("rm -rf .git; git init -q; git config user.name New; git add -A; git commit -qm new")
    said = agent.end()
    assert box.sh("git log --format=%an") == "New\n" and "is gone" in said and "set aside" not in said


@everywhere
def test_a_hook_that_links_to_a_tracked_script_stays(box):
    box.write(box.ws / "check", "#!/bin/sh\n", 0o755)
    box.repository()
    box.sh("ln -s ../../check .git/hooks/pre-push; git checkout -qb b; echo : >> check; git commit -qam b")
    agent = Agent(box)
    box.sh("git checkout -q main")
    assert "set aside" not in agent.end() and (box.ws / ".git/hooks/pre-push").is_symlink()


@boxes("jail")
def test_an_editor_may_replace_the_config(box):
    box.repository()
    agent = Agent(box)
    agent.run("! rm .git/config")
    box.sh("sed -i '$a [core]\\neditor = mine' .git/config")
    agent.run("until test -L .git/config && git config core.editor; do sleep 0.05; done; git config core.pager theirs")
    agent.run("sed -i '$a [core]\\nfsmonitor = planted' .git/config")
    wait_for(lambda: "core.fsmonitor" in agent.log.read_text())
    agent.end()
    assert [value(box, f"core.{key}") for key in ("editor", "pager", "fsmonitor")] == ["mine", "", ""]


@boxes("reduced")
def test_where_nobody_knows_who_it_was_only_code_is_set_aside_and_at_once(box):
    box.repository()
    box.sh("git config filter.old.clean cat; echo '# Mine.' >> .git/config; echo '*.key filter=new' > .gitattributes")
    agent = Agent(box)
    box.sh("git config user.signingkey mine; git config commit.template x; git config remote.a.followRemoteHEAD always")
    box.sh("git config filter.new.clean 'tr a-z A-Z'")
    wait_for(lambda: "filter.new.clean" in agent.log.read_text())
    box.sh("echo plain > a.key; ! git add a.key")
    ok(box.hive("adopt", "--yes"))
    agent.run("git config --unset filter.old.clean")
    wait_for(lambda: "filter.old.clean" in agent.log.read_text())
    assert "signingkey" not in agent.end() and "# Mine." in (box.ws / ".git/config").read_text()
    assert box.sh("git add a.key; git show :a.key") == "PLAIN\n"
    keys = ["filter.old.clean", "user.signingkey", "commit.template", "remote.a.followRemoteHEAD"]
    assert [value(box, key) for key in keys] == ["cat", "mine", "x", "always"]


@boxes("jail", "reduced")
def test_five_runs_share_a_workspace(box):
    box.repository()
    box.sh("git config core.hooksPath mine")
    before, agents = git_folder_names(box), []
    for number in range(5):
        agents.append(Agent(box))
        agents[-1].run(f"until git config core.hooksPath theirs && git config branch.b{number}.remote a; do :; done")
    for agent in agents:
        agent.process.stdin.close()
        agent.process.stdin = None
    for agent in agents:
        agent.end()
    assert value(box, "core.hooksPath") == "mine" and box.sh("grep -c remote .git/config") == "5\n"
    assert [name for name in git_folder_names(box) if "set-aside" not in name] == before


@boxes("jail", "reduced")
@pytest.mark.parametrize("is_renamed", [False, True])
def test_the_next_start_finishes_what_a_kill_interrupted(box, is_renamed):
    box.repository()
    agent = Agent(box, "--workspace", box.ws)
    subprocess.run(["pkill", "-STOP", "-P", str(agent.process.pid), "hive-warden"], check=True)
    agent.run(
        "git remote add kept x && git config core.fsmonitor planted && git init -q new && echo x > new/.git/hooks/a"
    )
    kill_everything(box)
    assert (box.ws / "new/.git/hooks/a").exists()
    box.sh("git config pull.rebase true")
    if is_renamed:
        box.ws = box.ws.rename(box.home / "renamed")
    said = box.inside("true", cwd=box.folder("home/other")).stderr
    assert "earlier run" in said and "core.fsmonitor" in said and not (box.ws / "new/.git/hooks/a").exists()
    assert [value(box, key) for key in ("remote.kept.url", "pull.rebase", "core.fsmonitor")] == ["x", "true", ""]
    assert not (box.ws / ".git/config").is_symlink() and "earlier run" not in box.inside("true").stderr


def test_an_interrupted_run_whose_folder_is_gone_is_never_called_clean(op):
    op.repository()
    Agent(op, "--workspace", op.ws).run("git init -q new && echo x > new/.git/hooks/a")
    kill_everything(op)
    op.ws = op.ws.rename(op.folder("home/far") / "away")
    assert "not checked" in op.inside("true", cwd=op.folder("home/other")).stderr
    assert "set aside" in op.inside("true").stderr and not (op.ws / "new/.git/hooks/a").exists()


@pytest.mark.root
@boxes("jail", "reduced")
def test_a_full_disk_loses_nothing(box):
    with small_disk(box) as disk:
        del box.env["XDG_STATE_HOME"]
        box.ws = box.repository(disk / "app")
        box.sh("git remote add origin x; echo '# Mine.' >> .git/config")
        plant = "printf '[core]\\nfsmonitor=planted\\n[pull]\\nrebase=true\\n' >> .git/config"
        result = box.inside(f"cat /dev/zero > filler || true; {plant}")
        assert result.returncode == (125 if box.kind == "jail" else 0), result.stderr
        assert (value(box, "remote.origin.url"), value(box, "core.fsmonitor")) == ("x", "")
        (box.ws / "filler").unlink()
        ok(box.inside("true"))
        assert (value(box, "pull.rebase"), value(box, "core.fsmonitor")) == ("true", "")
        assert "# Mine." in (box.ws / ".git/config").read_text()


@pytest.mark.slow
def test_a_killed_native_sandbox_leaves_nothing_behind(op):
    op.use_real_clis()
    op.repository()
    before = sorted(op.ws.iterdir()), git_folder_names(op)
    with MessagesModel("touch up; sleep 60") as model:
        run = op.start(LAUNCHER, "run", "claude", "local", "--prompt", "go", env=model.env)
        op.started.append(run)
        wait_for((op.ws / "up").exists, 60)
        assert (op.ws / ".bashrc").exists()
        os.killpg(run.pid, signal.SIGKILL)
        assert "changed during the run" not in run.communicate()[1]
    (op.ws / "up").unlink()
    assert (sorted(op.ws.iterdir()), git_folder_names(op)) == before
    op.sh("git config pull.rebase true")


def test_an_idle_run_is_never_woken(op):
    op.repository()
    op.sh("for n in $(seq 50); do git init -q --template= r$n; done")
    op.write("home/.claude/.credentials.json", '{"claudeAiOauth": {"accessToken": "a"}}')
    agent = Agent(op, "--backend", "claude")
    cleanup = subprocess.check_output(["pgrep", "-P", str(agent.process.pid), "hive-warden"], text=True).strip()

    def sleeps_for_a_second():
        first = Path(f"/proc/{cleanup}/schedstat").read_text()
        time.sleep(1)
        return Path(f"/proc/{cleanup}/schedstat").read_text() == first

    wait_for(sleeps_for_a_second)
    agent.run("for n in $(seq 50); do git -C r$n config core.fsmonitor planted; done")
    wait_for(lambda: not any("planted" in path.read_text() for path in op.ws.glob("r*/.git/config")))


@pytest.mark.slow
@boxes("jail", "docker:full")
def test_the_real_husky_and_lfs_work_inside(box):
    box.repository()
    box.write(box.ws / ".husky/pre-commit", "! grep -q forbidden file\n")
    husky = REAL_CLIS.parent / "husky"
    script = f"""git lfs install --local; git lfs track '*.bin'; echo large > a.bin; git add -A; git commit -qm lfs
        node {husky}/bin.js; echo forbidden > file; if git commit -qam stopped; then exit 1; fi
        echo fine > file; git commit -qam passed"""
    result = box.inside(script, "--read", husky)
    assert result.returncode == 0 and "core.hookspath" in result.stderr, result.stderr
    assert box.sh("git log --format=%s; git show HEAD:a.bin").startswith("passed\nlfs\none\nversion https://git-lfs")
    assert value(box, "core.hooksPath") == ""


@everywhere
def test_a_subfolder_of_a_repository(box):
    top = box.ws
    web = box.write(top / "apps/web/page", "one\n").parent
    box.write(top / "lib/code", "one\n")
    box.repository()
    for untracked in ("private.env", "notes/draft", "lib/.env"):
        box.write(top / untracked, "dummy-secret")
    script = """echo two > page; git status --short; git diff --name-only; git add -A; git commit -qam two
        git log --format=%s; ! (echo two > ../../lib/code); ! touch ../new
        ! grep -s dummy-secret ../../private.env ../../notes/draft ../../lib/.env; git config core.fsmonitor planted"""
    assert ok(box.inside(script, cwd=web)) == " M page\napps/web/page\ntwo\none\n"
    assert box.sh("git show --format= --name-status") == "M\tapps/web/page\n" and value(box, "core.fsmonitor") == ""
    assert (top / "lib/code").read_text() == "one\n" and not (top / "apps/new").exists()
    box.fails("git log", "--git-settings", "shared", cwd=web, saying="only a part of the repository")


@everywhere
def test_a_changed_autorun_file_is_named(box):
    box.write(box.ws / ".claude/settings.json", "{}")
    box.write(box.ws / ".vscode/tasks.json", "{}")
    box.write(box.ws / "own-hooks/pre-push", "")
    box.repository()
    box.sh("git config core.hooksPath own-hooks; sleep 0.02")
    assert "changed during" not in box.inside("echo two > file; touch .claude/notes").stderr
    script = "rm .claude/settings.json; mkdir a; echo x | tee .vscode/tasks.json a/.envrc own-hooks/pre-push"
    (line,) = [line for line in box.inside(script).stderr.splitlines() if "changed during" in line]
    assert all(name in line for name in (".claude/settings.json (removed)", ".vscode", "a/.envrc", "own-hooks"))


@boxes("jail", "docker")
def test_protected_paths_are_read_only_and_new_ones_are_set_aside(box):
    files = [box.write(box.ws / place, "mine\n") for place in (".vscode/tasks.json", "a/.envrc", "deploy.sh")]
    flags = ["--protect", "autorun", "--protect", "*.sh", "--read", "missing.conf"]
    for attempt in ("echo x > .vscode/tasks.json", "touch .vscode/new", "mv a b", "rm deploy.sh"):
        box.fails(attempt, *flags, saying="Read-only|busy")
    before = sorted(box.ws.iterdir())
    assert ok(box.inside("ls -A", *flags)).split() == [path.name for path in before]
    script = """echo x > .mcp.json; echo x > a/new.sh; echo x > missing.conf; echo x > ordinary
        mkdir hidden; echo x > hidden/settings.json; ln -s hidden .claude"""
    assert "set aside" in box.inside(script, *flags).stderr
    new = [box.ws / place for place in (".mcp.json", "a/new.sh", "missing.conf", ".claude/settings.json")]
    assert not any(path.exists() for path in new) and (box.ws / "ordinary").exists()
    assert [file.read_text() for file in files] == ["mine\n"] * 3
    ok(box.hive("adopt", "--yes", *box.ws.glob("a/new.sh.*")))
    assert new[1].read_text() == "x\n"
    ok(box.inside("echo x > .vscode/tasks.json"))


@boxes("reduced")
def test_a_boundary_that_cannot_protect_refuses(box):
    box.write(box.ws / ".envrc", "mine\n")
    one_error(box.inside("true", "--protect", "autorun"), 77, ".envrc", "--protect")


@boxes("docker:full")
def test_replacing_the_config_gains_the_agent_nothing(box):
    box.repository()
    box.sh("git remote add origin x; git config filter.crypt.clean cat")
    agent = Agent(box)
    relinked = "until test -L .git/config; do sleep 0.05; done"
    agent.run(f"cp .git/config .git/k; ln .git/k .git/t; mv .git/t .git/config; {relinked}")
    agent.run("printf '[core]\\nfsmonitor=planted\\n' >> .git/k")
    agent.run(f"rm .git/config; {relinked}")
    assert (value(box, "core.fsmonitor"), value(box, "remote.origin.url")) == ("", "x")
    agent.run(f"touch empty; mv empty .git/config; {relinked}")
    assert "config.before-" in agent.end() and value(box, "filter.crypt.clean") == "cat"
    assert ["origin" in path.read_text() for path in box.ws.glob(".git/config.before-*")] == [True]


def test_the_operator_may_replace_the_hooks_and_name_a_worktree_like_us(op):
    op.repository()
    op.sh("git worktree add -q ../hive-launch; mkdir ~/own; echo : > ~/own/pre-push")
    agent = Agent(op)
    op.sh("mv .git/hooks ~/old; mv ~/own .git/hooks")
    wait_for(lambda: "you replaced" in agent.log.read_text())
    agent.run("echo : > .git/hooks/pre-commit; git config core.bare true")
    agent.end()
    assert [path.name for path in (op.ws / ".git/hooks").iterdir()] == ["pre-push"]
    op.sh("git status; git -C ../hive-launch status")


def test_the_operators_new_hooks_stay_when_they_arrive_during_a_check(op):
    # Moving the old folder away starts a check, which takes about a millisecond.
    replace = (
        "import os, time; os.rename('.git/hooks', '../old{0}'); time.sleep({0}e-6); os.rename('../own', '.git/hooks')"
    )
    op.repository()
    for microseconds in range(0, 2000, 100):
        op.sh("mkdir ../own; echo : > ../own/pre-push; rm -f .git/hooks/pre-push")
        agent = Agent(op)
        ok(op.run("python3", "-c", replace.format(microseconds)))
        agent.end()
        assert [path.name for path in (op.ws / ".git/hooks").iterdir()] == ["pre-push"]


# A check reads new hooks after it has looked at the config's link, and that takes long if they are many.
REPLACE_DURING_A_CHECK = """
import fcntl, os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
fcntl.fcntl(os.open("../own", os.O_RDONLY), fcntl.F_NOTIFY, fcntl.DN_ACCESS)
os.rename(".git/hooks", "../old")
os.rename("../own", ".git/hooks")
assert signal.sigtimedwait([signal.SIGIO], 30)
os.rename("../edited", ".git/config")
"""


@pytest.mark.parametrize("key", ["core.editor", "user.name"])
def test_a_config_that_arrives_during_a_check_is_the_operators_and_the_next_is_not(op, key):
    op.repository()
    op.sh(f"cp .git/config ../edited; git config -f ../edited {key} mine")
    op.sh("mkdir ../own; for n in $(seq 1500); do echo : > ../own/$n; done")
    agent = Agent(op)
    ok(op.run("python3", "-c", REPLACE_DURING_A_CHECK))
    wait_for((op.ws / ".git/config").is_symlink)
    assert value(op, key) == "mine"
    agent.run("sed -i '$a [core]\\nfsmonitor = planted' .git/config")
    agent.end()
    assert value(op, "core.fsmonitor") == ""


def test_submodules_on_both_sides(op):
    library = op.repository("home/library")
    op.repository()
    op.sh(f"git config --global protocol.file.allow always; git submodule -q add {library} lib; git commit -qm lib")
    op.write(op.ws / "lib/.env", "dummy-secret")
    app = op.write(op.ws / "app/page", "").parent
    assert ok(op.inside("cat ../lib/file ../lib/.env", cwd=app)) == "one\n"
    agent = Agent(op)
    op.sh("git worktree add -q ../two; cd ../two; git submodule -q update --init")
    agent.run("git mv lib moved && git commit -qm moved && git -C moved config pull.rebase true")
    assert "set aside" not in agent.end()
    assert (
        op.sh("git status --short -uno; git -C ../two/lib status --short; git -C moved config pull.rebase") == "true\n"
    )


def test_a_closed_folder_does_not_shield_a_new_protected_file(op):
    script = "mkdir -p .vscode a/b/c; echo x > .vscode/tasks.json; echo x > a/b/c/.envrc; chmod 0 a/b/c"
    ok(op.inside(script, "--protect", "autorun"))
    assert not (op.ws / ".vscode").exists() and not (op.ws / "a/b/c/.envrc").exists()


@pytest.mark.slow
def test_codex_in_local_mode_and_the_jail_share_a_repository(op):
    op.use_real_clis()
    op.repository()
    op.write("home/.codex/config.toml", 'model = "gpt-5.5"\n')
    run = [LAUNCHER, "run", "codex", "local", "--prompt", "go"]
    with ResponsesModel("touch up; until test -e done; do sleep 0.1; done") as model:
        first = op.start(*run, env=model.env)
        op.started.append(first)
        wait_for((op.ws / "up").exists, 60)
        assert "local mode" in op.inside("test ! -L .git/config && touch done").stderr
        first.communicate()
        (op.ws / "up").unlink()
        agent = Agent(op)
        ok(op.run(*run, env=model.env))
        assert (op.ws / "up").exists() and agent.end() == ""
