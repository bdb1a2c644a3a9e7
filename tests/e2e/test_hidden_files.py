"""Token files and the launcher's own config and state stay hidden inside a granted folder, in every boundary."""

import json
import os

import pytest

from harness import CHECKOUT, ODD, boxes, ok, one_error

with_mounts = boxes("jail", "rootless", "rootful", "docker")
jail_and_docker = boxes("jail", "docker")
CONFIG = "# dummy-config\npolicy: {}\n"


def secrets_in(op, *folders):
    """Returns a script that prints every dummy secret that it can read below the folders."""
    return f"echo started; grep -rhs dummy- {' '.join(str(op.home / folder) for folder in folders)} | sort; "


def plan_of(box, *flags, **options):
    box.tool("pi")
    return box.plan("pi", box.mode, *flags, **options)


def hides(plan, path):
    return str(path) in plan["hidden_paths"]


@pytest.mark.parametrize("flag", ["--read", "--write", "--workspace"])
@with_mounts
def test_tokens_and_our_config_are_hidden_in_a_granted_folder(box, flag):
    folder = box.write("home/.config/gh/hosts.yml", "dummy-gh\n").parent
    file = box.write("home/.config/git/credentials", "dummy-git\n")
    config = box.write("home/.config/hive/launch.yaml", CONFIG)
    box.write("home/.config/git/notes", "dummy-plain\n")
    grant, look = [flag, box.home / ".config"], secrets_in(box, ".config")
    assert len(box.sh(look).splitlines()) == 5
    change = f"for f in {folder}/hosts.yml {file} {config}; do (echo x >> $f) || true; rm -f $f || true; done"
    assert ok(box.inside(look + change, *grant)) == "started\ndummy-plain\n"
    assert [path.read_text() for path in (folder / "hosts.yml", file, config)] == ["dummy-gh\n", "dummy-git\n", CONFIG]
    plan = plan_of(box, *grant)
    assert hides(plan, folder) and hides(plan, file) and hides(plan, config.parent)


@with_mounts
def test_no_folder_above_a_hidden_path_can_be_renamed(box):
    config = box.write(box.ws / ODD / "b,c:d/launch.yaml", CONFIG)
    box.write(config.parent / "plain", "plain\n")
    script = """
        cat */*/launch.yaml; top=$(ls)
        if mv "$top" moved || mv "$top/b,c:d" "$top/moved" || mv */*/launch.yaml moved; then echo renamed; fi
        mv */*/plain .; cat plain; mv plain "$top/b,c:d"
    """
    assert ok(box.inside(script, "--config", config)) == "plain\n"
    assert config.read_text() == CONFIG
    assert ok(box.inside("cat */*/launch.yaml; mv a* elsewhere")) == CONFIG


@jail_and_docker
def test_closing_a_folder_does_not_uncover_its_secret_in_the_next_run(box):
    token = box.write("home/.local/share/opencode/auth.json", "dummy-login\n")
    grant, look = ["--write", token.parents[1]], f"chmod 700 {token.parent}; echo started; cat {token}"
    # This stands for another agent that is still running, or for one whose clean-up was killed.
    token.parent.chmod(0)
    one_error(box.inside(look, *grant), 77, f"chmod u+x {token.parent}")
    assert box.sh(look) == "started\ndummy-login\n"
    assert ok(box.inside(look, *grant)) == "started\n"


@with_mounts
def test_the_agent_cannot_supply_a_config_that_does_not_exist_yet(box):
    box.env["XDG_CONFIG_HOME"] = box.ws / "a/b"
    assert hides(plan_of(box), box.ws / "a/b/hive") and not (box.ws / "a/b/hive").exists()
    script = """
        echo started; mv a/b a/old || true; mv a old || true; rmdir a/b/hive || true
        mkdir -p a/b/hive; echo 'policy: {}' > a/b/hive/launch.yaml
    """
    result = box.inside(script)
    assert result.stdout == "started\n" and result.returncode != 0
    assert not list(box.ws.rglob("launch.yaml"))
    ok(box.inside(script, env={"XDG_CONFIG_HOME": box.home / ".config"}, cwd=box.folder("home/other")))


@with_mounts
def test_the_state_that_this_launch_creates_is_hidden(box):
    state = box.folder("home/shared") / "hive"
    box.env["XDG_STATE_HOME"] = state.parent
    plan = plan_of(box, "--write", state.parent)
    assert hides(plan, state) and hides(plan, os.path.dirname(plan["control_socket"])) and not state.exists()
    script = f"cd {state.parent}; touch made; ls -A hive; mv hive old || mkdir hive/control/x || echo held"
    assert ok(box.inside(script, "--write", state.parent)) == "held\n"
    assert list((state / "logs").iterdir()) and (state.parent / "made").exists()


@boxes("jail", "reduced", "docker")
def test_the_sockets_of_runs_cannot_be_granted(box):
    state = box.folder("home/.local/state/hive/control").parent
    box.write(state / "logs/old", "dummy-log\n")
    box.write(state / "control/old", "dummy-socket\n")
    for flag in ("--read", "--write"):
        one_error(box.inside("true", flag, state / "control"), 77, "no agent may reach")
    look = f"echo started; cat {state}/logs/old {state}/control/old || true"
    assert ok(box.inside(look, "--read", state)) == "started\n"
    assert ok(box.inside(look, "--read", state, "--read", state / "logs")) == "started\ndummy-log\n"


@boxes("jail", "reduced", "docker")
def test_a_plain_command_sees_no_login_and_no_token_in_a_moved_xdg_folder(box):
    files = [box.write(f"home/{path}", "dummy-secret\n") for path in (".codex/auth.json", "xdg/gh/hosts.yml")]
    look = f"echo started; cat {files[0]} {files[1]} {box.write('home/xdg/plain', 'plain')} || true"
    grants = ["--read", box.home / ".codex", "--read", box.home / "xdg"]
    assert ok(box.inside(look, *grants, env={"XDG_CONFIG_HOME": box.home / "xdg"})) == "started\nplain"
    assert box.sh(look).count("dummy-secret") == 2


@with_mounts
def test_what_is_granted_by_name_is_shown_and_no_more(box):
    gh = box.write("home/.config/gh/hosts.yml", "dummy-gh\n").parent
    box.write(gh / "a/extensions/tool", "dummy-tool\n")
    named = box.write(gh / "config.yml", "dummy-named\n")
    config = box.write("home/.config/hive/launch.yaml", CONFIG)
    grants = ["--write", gh.parent, "--write", gh / "a/extensions", "--read", named, "--read", config.parent]
    script = secrets_in(box, ".config") + f"touch {gh}/a/extensions/made; (echo >> {config}) || echo held"
    assert ok(box.inside(script, *grants)) == "started\n# dummy-config\ndummy-named\ndummy-tool\nheld\n"
    assert (gh / "a/extensions/made").exists()
    result = box.inside("cat hosts.yml", cwd=gh)
    assert ok(result) == "dummy-gh\n" and f"{gh} is a write root itself" in result.stderr


@jail_and_docker
def test_the_real_files_behind_symlinks_are_hidden(box):
    box.repository()
    for name in ("gh/hosts.yml", "ssh/key", "launch.yaml", "plain"):
        box.write(box.ws / name, f"# dummy-{name}\npolicy: {{}}\n")
    box.sh("""mkdir -p ~/.ssh ~/.config/hive; ln -s ../ws/gh ~/.config/gh
              ln -s $PWD/ssh/key ~/.ssh/key; ln -s $PWD/launch.yaml ~/.config/hive/launch.yaml""")
    assert box.sh(secrets_in(box, "ws")).count("dummy") == 4
    result = box.inside(secrets_in(box, "ws"))
    assert ok(result) == "started\n# dummy-plain\n" and "launch.yaml is hidden and looks empty" in result.stderr


@jail_and_docker
def test_a_symlink_to_our_config_cannot_be_replaced(box):
    box.write("home/dotfiles/hive/launch.yaml", CONFIG)
    link = box.folder("home/.config") / "hive"
    box.sh(f"ln -s ../dotfiles/hive {link}; ln -s ../dotfiles/hive {link}-plain")
    result = box.inside(f"rm {link}-plain; rm {link} || mv {link} {link}-old || echo held", "--write", link.parent)
    if box.mode == "jail":
        assert ok(result) == "held\n"
    else:
        one_error(result, 77, f"could replace the symlink {link}")
    assert link.is_symlink()
    box.sh("ln -s ../dotfiles current")
    one_error(box.inside("true", "--config", "current/hive/launch.yaml"), 77, "could replace the symlink")


@jail_and_docker
def test_a_symlink_to_a_token_is_held_or_named(box):
    box.write("home/.config/store/hosts.yml", "dummy-gh\n")
    link = box.home / ".config/gh"
    box.sh(f"ln -s store {link}")
    result = box.inside(secrets_in(box, ".config") + f"rm {link} || true", "--write", link.parent)
    assert ok(result) == "started\n"
    assert link.is_symlink() if box.mode == "jail" else f"changed the symlink {link}" in result.stderr


@jail_and_docker
def test_a_matrix_in_the_workspace_is_read_only(box):
    matrix = box.write(box.ws / "conf/matrix", (CHECKOUT / "backends.conf").read_text())
    script = "grep -c ^backends: conf/matrix; (echo >> conf/matrix) || mv conf old || echo held"
    assert ok(box.inside(script, "--matrix", matrix)) == "1\nheld\n"
    assert ok(box.inside(script)) == "1\n"


@jail_and_docker
def test_a_named_sandbox_hides_them_too(box):
    box.write("home/.config/gh/hosts.yml", "dummy-gh\n")
    box.write("home/.config/plain", "dummy-plain\n")
    box.write("home/.local/state/hive/kicks/other", "dummy-kick\n")
    grants = ["--write", box.home / ".config", "--read", box.home / ".local"]
    script = "echo dummy-own > note; " + secrets_in(box, ".config", ".local") + "cat note"
    assert ok(box.within("s", script, *grants)) == "started\ndummy-plain\ndummy-own\n"


@boxes("reduced")
def test_the_reduced_jail_says_what_it_cannot_hide(box):
    token = box.write("home/.config/gh/hosts.yml", "dummy-gh\n")
    look, folder = f"echo started; cat {token} || true", box.home / ".config"
    result = box.inside(look, "--read", folder)
    assert ok(result) == "started\n" and "cannot hide" not in result.stderr
    result = box.inside(look, "--write", folder)
    assert ok(result) == "started\ndummy-gh\n"
    assert f"the agent can read and change {token.parent}, {folder}/hive;" in result.stderr
    assert not hides(plan_of(box, "--write", folder), token.parent)
    one_error(box.inside("true", env={"XDG_STATE_HOME": box.ws / "state"}), 77, "move XDG_STATE_HOME")


def test_local_mode_tells_the_cli_and_says_that_it_relies_on_it(op):
    op.tool("claude")
    config = op.write(op.ws / "launch.yaml", CONFIG)
    plan = op.plan("claude", "local", "--config", config)
    settings = json.loads(plan["argv"][plan["argv"].index("--settings") + 1])
    assert {str(config), os.path.dirname(plan["control_socket"])} <= set(settings["sandbox"]["filesystem"]["denyRead"])
    assert f"a write root holds {config}" in plan["warnings"][0]
    assert op.plan("claude", "local")["warnings"] == []
