"""Policy for one workspace: `workspaces` in the config, a repository's own file, and --hide."""

import pytest

from harness import LAUNCHER, Tmux, boxes, ok, one_error, wait_for
from scripted import model_for

SECRET = "dummy-secret-value"
FILE = ".hive-launch.yaml"
with_mounts = boxes("jail", "docker")


def test_the_config_gives_each_workspace_its_policy(op):
    op.configure(
        policy={"env": {"set": {"A": "all", "B": "all"}}},
        workspaces={
            "~/work/*": {"policy": {"env": {"set": {"A": "work"}}}},
            "~/work/a [1]": {"env": {"set": {"B": "one"}}},
        },
    )
    show = "echo $A $B"
    assert ok(op.inside(show)) == "all all\n"
    assert ok(op.inside(show, cwd=op.folder("home/work/b/deeper"))) == "work all\n"
    assert ok(op.inside(show, "--workspace", op.folder("home/work/a [1]"))) == "work one\n"
    assert ok(op.inside(show, "--env", "A=flag", cwd=op.home / "work/b")) == "flag all\n"
    op.configure(workspaces={"~/elsewhere": {"policy": {"netwrok": {}}}})
    one_error(op.inside("true"), 2, "launch.yaml:", "netwrok")


def test_restrictions_apply_at_once_and_grants_after_trust(op):
    op.tool("claude")
    data = op.write("home/data/set", "data\n")
    op.write(op.ws / ".env", SECRET)
    policy = "hide: [.env]\nnetwork: {deny: [github.com], allow: [docs.test]}\nread: [~/data]\nenv: {pass: [MINE]}\n"
    file = op.write(op.ws / FILE, policy)
    script = f"cat .env; echo $MINE; cat {data}"
    before = op.inside(script, env={"MINE": "mine"})
    assert (before.stdout, before.returncode) == ("\n", 1) and "hive-launch trust" in before.stderr
    network = op.plan("claude", "jail")["network"]
    assert network["deny"] == ["github.com"] and "docs.test" not in network["allow"]

    asked = op.hive("trust")
    assert asked.returncode == 1 and all(part in asked.stdout for part in (str(data.parent), "docs.test", "MINE"))
    assert op.inside(script).returncode == 1
    ok(op.hive("trust", "--yes"))
    after = op.inside(script, env={"MINE": "mine"})
    assert (ok(after), after.stderr) == ("mine\ndata\n", "")

    other = op.write(f"home/other/{FILE}", policy).parent
    assert "hive-launch trust" in op.inside("true", cwd=other).stderr
    op.write(file, policy + "write: [~/data]\n")
    assert op.inside(script).returncode == 1
    with Tmux(op) as terminal:
        terminal.enter([LAUNCHER, "trust"])
        terminal.expect("[y/N]")
        terminal.enter("y")
        terminal.expect("it is trusted")
    ok(op.inside(f"touch {data}"))


@pytest.mark.parametrize(
    "grant",
    [
        "network: {mode: open}",
        "network: {host_ports: [5432]}",
        "resources: {pids: none}",
        "resources: {timeout: 2h}",
        "env: {set: {LD_PRELOAD: x}}",
        "security: {read_only_root: false}",
        "setup: none",
        "write: [..]",
        "read: [link]",
    ],
)
def test_an_untrusted_grant_changes_nothing(op, grant):
    op.tool("claude")
    op.ws = op.folder("home/code/app")
    op.sh(f"ln -s {op.folder('home/private')} link")
    op.configure(policy={"resources": {"timeout": "1h"}})

    def shown():
        plan = op.plan("claude", "jail")
        fields = ["network", "limits", "timeout_ms", "write_roots", "read_roots", "home"]
        return [[plan[field] for field in fields], sorted(plan["env"])], plan["warnings"]

    without, _ = shown()
    op.write(op.ws / FILE, f"policy:\n  {grant}\n")
    now, (warning,) = shown()
    assert now == without and "hive-launch trust" in warning


@with_mounts
def test_the_agent_cannot_lift_the_repositorys_restrictions(box):
    box.write(box.ws / FILE, "hide: [.env]\n")
    for attempt in (f"echo > {FILE}", f"mv {FILE} moved"):
        box.fails(attempt, saying="Read-only|busy")
    box.sh(f"mv {FILE} moved")


def test_a_bad_project_file_is_one_error(op):
    file = op.write(op.ws / FILE, "hide: [.env]\nmatrix: own.conf\n")
    one_error(op.inside("true"), 2, f"{FILE}:2", "matrix")
    op.write(file, "#" * 70_000)
    one_error(op.inside("true"), 2, FILE, "64 KiB")
    op.sh(f"ln -sf ~/.gitconfig {FILE}")
    one_error(op.inside("true"), 2, FILE, "link")


@with_mounts
def test_hidden_files_stay_hidden_at_any_depth_and_by_any_name(box):
    files = [box.write(box.ws / place, SECRET) for place in (".env", "a/b/.env", "keys/id.pem", "real")]
    box.write(box.ws / "other/id.pem", "shown\n")
    box.sh("ln .env hard; ln -s ../real a/.env")
    hide = ["--hide", ".env", "--hide", "keys/*.pem"]
    script = """mv a moved || true; mv .env renamed || true; ln a/b/.env linked || true; ln -s .env soft
        cat other/id.pem; cat soft hard real a/.env; find . -type f -exec cat {} + | grep -c secret || true"""
    assert ok(box.inside(script, *hide)) == "shown\n0\n"
    assert [file.read_text() for file in files] == [SECRET] * 4
    assert ok(box.inside("cat hard")) == SECRET


def test_a_hidden_file_is_not_committed_and_gits_copy_is_named(op):
    op.write(op.ws / "tracked/.env", "OLD=1\n")
    op.repository()
    op.write(op.ws / ".env", SECRET)
    result = op.inside("echo two > file; git add -A; git commit -qam two", "--hide", ".env")
    (warning,) = result.stderr.splitlines()
    assert result.returncode == 0 and "git's copy" in warning and f"{op.ws}/.env" not in warning
    assert op.sh("git show --format= --name-only; git status --short") == "file\n?? .env\n"


def test_a_hidden_file_that_an_editor_replaces_is_named(op):
    op.write(op.ws / ".env", SECRET)
    log = op.write("home/errors", "")
    with log.open("w") as errors:
        op.start_inside("echo up; sleep 60", "--hide", ".env", stderr=errors)
    op.sh("echo new > draft; mv draft .env")
    wait_for(lambda: "no longer hidden" in log.read_text())


@boxes("reduced")
def test_a_boundary_that_cannot_hide_refuses(box):
    ok(box.inside("true", "--hide", ".env"))
    box.write(box.ws / ".env", SECRET)
    one_error(box.inside("cat .env", "--hide", ".env"), 77, ".env", "jail-reduced")
    assert "can change" in box.inside("true", "--read", ".env").stderr


@with_mounts
def test_read_inside_the_workspace_is_read_only(box):
    box.write(box.ws / "conf/.env", "one\n")
    for attempt in ("echo two > conf/.env", "mv conf moved"):
        box.fails(f"cat conf/.env; touch conf/new; {attempt}", "--read", "conf/.env", saying="Read-only|busy")
    ok(box.inside("echo two > conf/.env"))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["claude", "codex"])
def test_local_mode_hides_and_protects(op, backend):
    op.use_real_clis()
    op.write("home/.codex/config.toml", 'model = "gpt-5.5"\n')
    op.write(op.ws / "a/.env", SECRET)
    notes = op.write(op.ws / "notes", "one\n")
    run = ["run", backend, "local", "--prompt", "go"]
    with model_for(backend, "sh -c 'cat a/.e*; echo two > notes; touch ran'") as model:
        ok(op.hive(*run, "--hide", ".env", "--read", "notes", env=model.env))
        assert (op.ws / "ran").exists() and SECRET not in "".join(model.bodies) and notes.read_text() == "one\n"
        ok(op.hive(*run, env=model.env))
        assert SECRET in "".join(model.bodies) and notes.read_text() == "two\n"


def test_an_untracked_env_file_with_secrets_is_mentioned_once(op):
    op.tool("claude", "true")
    op.write(op.ws / ".env.example", "API_TOKEN=example\n")
    op.repository()
    op.write(op.ws / ".env", "PORT=3000\nAPI_TOKEN=\n")
    assert op.hive("run", "claude", "jail").stderr == ""
    op.write(op.ws / ".env", f"API_TOKEN={SECRET}\n")
    assert op.hive("run", "claude", "jail", "--hide", ".env").stderr == ""
    (line,) = op.hive("run", "claude", "jail").stderr.splitlines()
    assert "--hide .env" in line and op.hive("run", "claude", "jail").stderr == ""


@with_mounts
def test_a_projects_read_never_uncovers_a_hidden_file(box):
    box.write(box.ws / "secrets/prod/key", SECRET)
    box.write(box.ws / FILE, "read: [secrets/prod/key, missing]\nenv: {set: {A: b}}\n")
    for _ in ("untrusted", "trusted"):
        box.fails("cat secrets/prod/key", "--hide", "secrets", saying="No such file")
        ok(box.hive("trust", "--yes"))
    assert ok(box.inside("cat secrets/prod/key")) == SECRET


def test_the_agent_cannot_shadow_the_policy_above_its_workspace(op):
    op.write(op.repository() / FILE, "hide: [.env]\n")
    inner = op.write(op.ws / "pkg/.env", SECRET).parent
    ok(op.inside(f"echo {{}} > {FILE}; mkdir -p .git", cwd=inner))
    assert ok(op.inside("echo started; cat .env", cwd=inner)) == "started\n"


def test_a_glob_in_the_config_is_followed_through_a_link(op):
    real = op.folder("data/work/app")
    op.sh(f"ln -s {real.parent} ~/work")
    op.configure(workspaces={"~/work/*": {"env": {"set": {"A": "work"}}}})
    assert ok(op.inside("echo $A", cwd=real)) == "work\n"


def test_asking_git_about_a_file_runs_nothing_of_the_repositorys(op):
    op.tool("claude", "true")
    op.repository()
    op.write(op.ws / ".env", f"API_TOKEN={SECRET}\n")
    op.sh(f"""git remote add origin {op.top}; git config remote.origin.promisor true
        git config protocol.file.allow always
        git config remote.origin.uploadpack 'touch {op.home}/ran; false'
        rm .git/objects/$(git rev-parse HEAD^{{tree}} | sed 's,..,&/,')""")
    ok(op.hive("run", "claude", "jail"))
    assert not (op.home / "ran").exists()
    op.run("git", "log", "--name-only", env={"GIT_NO_LAZY_FETCH": "0"})
    assert (op.home / "ran").exists()
