"""Shims, wrappers, `exec --backend` and `doctor`."""

import json
import shlex

import pytest

from harness import LAUNCHER, ODD, REPORTER, boxes, ok, one_error

SHIMS = ".local/share/hive/shims"
# Says whether it is confined, and then what it was started with.
TELLER = REPORTER.replace('"fds": fds', '"confined": not os.path.exists(os.path.expanduser("~/secret"))')


@pytest.fixture
def goose(op):
    op.write("home/secret", "")
    return op.write("home/.local/bin/goose", TELLER, 0o755)


@pytest.mark.parametrize("shell", ["bash -ic", "bash -lc", "zsh -ic", "fish -c"])
@pytest.mark.slow
def test_a_new_shell_starts_the_cli_confined_until_the_shim_is_removed(op, goose, shell):
    originals = {
        ".profile": '. ~/.bashrc\nPATH="$HOME/.local/bin:$PATH"\n',
        ".bashrc": 'PATH="$HOME/.local/bin:$PATH"\n',
        ".zshrc": 'PATH="$HOME/.local/bin:$PATH"\n',
        ".config/fish/config.fish": "set -gx PATH ~/.local/bin $PATH\n",
    }
    for name, content in originals.items():
        op.write(f"home/dotfiles/{name}", content, 0o640)
        op.folder((op.home / name).parent)
        op.sh(f"ln -s ~/dotfiles/{name} ~/{name}")

    def typed():
        return json.loads(ok(op.run(*shell.split(), "goose -x -- 'a b' '' --help")))

    assert not typed()["confined"]
    for _ in range(2):
        shims = ok(op.hive("shim", "install", env={"PATH": f"{goose.parent}:/usr/bin"}))
        assert shims == f"{op.home}/{SHIMS}/goose\n"
    seen = typed()
    assert seen["confined"] and seen["argv"][-5:] == ["-x", "--", "a b", "", "--help"]
    assert SHIMS not in seen["env"]["PATH"] and goose.read_text() == TELLER
    assert (op.home / ".bashrc").read_text().count(SHIMS) == 1

    ok(op.hive("shim", "remove"))
    assert not typed()["confined"]
    for name, content in originals.items():
        path = op.home / name
        assert path.is_symlink() and path.read_text() == content and path.stat().st_mode & 0o777 == 0o640


def test_shims_are_chosen_by_name(op):
    one_error(op.hive("shim", "install"), 2, "name one of")
    one_error(op.hive("shim", "install", "claud"), 2, "did you mean 'claude'")
    one_error(op.hive("shim", "install", "claude", "litellm"), 2, "both run claude")
    profile = op.write("home/.profile", "umask 022", 0o444)
    assert "add this line" in op.hive("shim", "install", "claude", "pi", "--mode", "local").stderr
    assert profile.read_text() == "umask 022"
    op.tool("pi")
    one_error(op.run(op.home / SHIMS / "pi"), 77, "refused in local mode")
    ok(op.hive("shim", "remove", "pi"))
    assert [path.name for path in (op.home / SHIMS).iterdir()] == ["claude"]
    assert SHIMS in (op.home / ".bashrc").read_text()


@boxes("jail", "reduced")
def test_a_wrapper_on_the_path_does_not_loop(box, goose):
    wrapper = box.tool("goose", f'exec {shlex.quote(LAUNCHER)} run goose jail -- "$@"')
    one_error(box.run(wrapper, **box.options), 127, "goose is not on PATH")
    box.env["PATH"] += f":{goose.parent}"
    seen = json.loads(ok(box.run(wrapper, ODD, **box.options)))
    assert seen["confined"] and seen["argv"][-1] == ODD


@boxes("jail", "reduced")
def test_exec_gives_a_command_a_backends_home_and_keys(box):
    box.write("home/.claude/.credentials.json", '{"claudeAiOauth": {"accessToken": "dummy-login"}}')
    box.env["ANTHROPIC_API_KEY"] = "dummy-real-key-0123456789"
    script = 'cat ~/.claude/.credentials.json 2>&1 || true; echo "$ANTHROPIC_API_KEY"'
    seen = ok(box.inside(script, "--backend", "claude"))
    assert seen.count("stands-for-your-key") == 2 and "dummy" not in seen
    assert "api.anthropic.com" in json.loads(ok(box.hive("log", "--json")))["plan"]["network"]["allow"]
    assert "dummy" not in ok(box.inside(script))


def test_doctor_leads_with_the_installed_clis(op):
    op.tool("pi")
    lines = ok(op.hive("doctor")).splitlines()
    assert lines[0].split() == "pi ready hive-launch run pi jail".split() and len(lines) < 15
    details = ok(op.hive("doctor", "pi"))
    assert "HIVE_PI_DANGEROUSLY_RUN_UNCONFINED" in details and "codex" not in details
    absent = op.hive("doctor", "codex")
    assert absent.returncode == 1 and "npm install -g @openai/codex" in absent.stdout
    (row,) = json.loads(ok(op.hive("doctor", "pi", "--json")))["backends"]
    assert row["installed"] and row["jail"]["ok"] and not row["local"]["ok"]
    one_error(op.hive("doctor", "claud"), 2, "did you mean")
