"""Tools give the same results inside, and no write is lost in silence."""

import json
import shutil

import pytest

from harness import boxes, missing, ok

SECRET = "dummy-secret-value"
with_git = boxes("jail", "reduced", pytest.param("docker:full", marks=pytest.mark.slow))


@with_git
def test_lfs_set_up_in_the_home_commits_a_pointer(box):
    if not shutil.which("git-lfs"):
        missing("git-lfs")
    box.repository()
    box.env["GIT_CONFIG_NOSYSTEM"] = "1"
    box.sh("git lfs install --skip-repo; git lfs track '*.bin'; echo old > a.bin; git add -A; git commit -qm lfs")
    ok(box.inside("echo new > a.bin; git commit -qam change", "--env", "GIT_CONFIG_NOSYSTEM"))
    assert box.sh("git show HEAD:a.bin").startswith("version https://git-lfs") and "change" in box.sh("git log -1")


def test_a_filter_that_cannot_run_inside_stops_the_commit(op):
    op.repository()
    program = op.write("home/private/encrypt", "#!/bin/sh\ntr a-z A-Z\n", 0o755)
    op.sh(f"git config --global filter.crypt.clean {program}; echo '*.key filter=crypt' > .gitattributes")
    op.stops("echo plain > a.key; git add a.key", saying="filter")
    assert op.sh("git show :a.key") == "PLAIN\n"


@with_git
def test_gits_settings_go_in_without_their_secrets(box):
    box.repository()
    box.write("home/hooks/commit-msg", '#!/bin/sh\necho "Checked: yes" >> "$1"\n', 0o755)
    settings = {
        "alias.save": "commit -q --allow-empty",
        "core.hooksPath": "~/hooks",
        "http.extraHeader": f"Authorization: {SECRET}",
        "github.token": SECRET,
        f"url.https://me:{SECRET}@example.test/.insteadOf": "https://example.test/",
    }
    for key, value in settings.items():
        ok(box.run("git", "config", "--global", key, value))
    assert SECRET not in ok(box.inside("git save -m saved; git config --list"))
    assert "Checked: yes" in box.sh("git log -1")


@pytest.mark.parametrize("scope", ["--global", "--local"])
def test_signing_is_turned_off_and_said(op, scope):
    op.repository()
    commit = "git commit -q --allow-empty -m unsigned"
    assert op.inside(commit).stderr == ""
    op.sh(f"git config {scope} commit.gpgsign true; git config {scope} gpg.program false")
    assert op.run("sh", "-c", commit).returncode != 0
    result = op.inside(commit)
    assert result.returncode == 0 and "not signed" in result.stderr


@pytest.mark.slow
def test_package_managers_have_their_settings(op):
    op.write("home/.npmrc", f"\ufeffignore-scripts=true\r\n//registry.test/:_authToken={SECRET}\r\nsave-exact=true\r\n")
    op.write("home/.config/pip/pip.conf", f"[global]\nindex-url = https://me:{SECRET}@pip.test/simple\ntimeout = 77\n")
    op.write("home/.cargo/config.toml", f'[alias]\nmine = "version"\n[registries.own]\ntoken = "{SECRET}"\n')
    script = "npm config get ignore-scripts; npm config get fund; pip config get global.timeout; cargo mine"
    env = {"npm_config_fund": "false", "npm_config__authToken": SECRET}
    first = op.inside(script, env=env)
    assert ok(first) == op.sh(script, env=env) and first.stdout.startswith("true\nfalse\n77\ncargo")
    assert first.stderr.count("without its credentials") == 3
    again = op.inside("env; cat ~/.npmrc ~/.config/pip/pip.conf $CARGO_HOME/config.toml", env=env)
    assert SECRET not in ok(again) and "https://pip.test/simple" in again.stdout and again.stderr == ""


@boxes("jail", "reduced", "docker")
def test_a_copy_of_tool_settings_follows_the_operators_and_spares_what_was_stored(box):
    def agent(script):
        return ok(box.hive("exec", "--backend", "claude", "--mode", box.mode, "--", "sh", "-ec", script))

    agent("echo stored=1 > ~/.npmrc")
    file = box.write("home/.npmrc", "ignore-scripts=true\n")
    assert agent("tail -n1 ~/.npmrc; cat ~/.npmrc.before") == "ignore-scripts=true\nstored=1\n"
    file.unlink()
    agent("test ! -e ~/.npmrc")


@boxes("jail", "reduced", "docker")
def test_a_write_beside_the_workspace_fails(box):
    box.ws = box.repository("home/code/app")
    box.folder("home/code/lib")
    for flags in ([], ["--backend", "claude"]):
        box.fails("touch made; mkdir -p ../lib; echo fix > ../lib/fix.py", *flags, saying="Read-only|denied")
        (box.ws / "made").unlink()
    box.sh("echo fix > ../lib/fix.py")


@boxes("jail", "docker")
def test_a_write_in_the_agents_home_is_named_with_its_place(box):
    script = "mkdir -p ~/lib ~/.cache; echo fix > ~/lib/fix.py; echo x > ~/.cache/ordinary"
    kept = box.inside(script, "--backend", "claude")
    (line,) = kept.stderr.splitlines()
    (home,) = box.home.glob(".local/state/hive/homes/claude*/*/lib")
    assert "~/lib/fix.py" in line and str(home.parent) in line and "ordinary" not in line
    assert box.inside("true", "--backend", "claude").stderr == ""
    assert "~/lib/fix.py" in box.inside(script).stderr and not (box.home / "lib").exists()


def test_a_change_to_the_copy_of_the_setup_is_named(op):
    op.write("home/.claude/settings.json", json.dumps({"model": "mine"}))
    result = op.inside("echo {} > ~/.claude/settings.json", "--backend", "claude")
    assert "changed its copy of .claude/settings.json" in result.stderr


def test_secrets_of_every_shape_stay_out_and_the_rest_stays_valid(op):
    op.write("home/.bundle/config", f'---\nBUNDLE_GEMS__HOUSE__TEST: "me:{SECRET}"\nBUNDLE_JOBS: "kept-1"\n')
    key = f"signingKey=-----BEGIN PGP PRIVATE KEY BLOCK-----\\\n{SECRET}\\\n{SECRET}"
    op.write("home/.gradle/gradle.properties", f"{key}\nnexusPass={SECRET}\nown=kept-2\n")
    op.write("home/.bunfig.toml", f'[install.scopes]\nown = {{ token = "{SECRET}", url = "https://kept-3.test" }}\n')
    op.write("home/.yarnrc.yml", f"npmScopes:\n  own:\n    npmAuthToken: {SECRET}\n    npmRegistryServer: kept-4\n")
    seen = ok(op.inside("cd; cat .bundle/config $GRADLE_USER_HOME/gradle.properties .bunfig.toml .yarnrc.yml"))
    assert SECRET not in seen and all(f"kept-{number}" in seen for number in range(1, 5))


def test_a_filter_that_looks_like_a_secret_is_never_skipped(op):
    op.repository()
    op.sh("git config --global filter.scrub.clean 'sed s/password=.*/password=X/'")
    op.write(op.ws / ".gitattributes", "*.ini filter=scrub\n")
    op.stops("echo password=real > a.ini; git add a.ini", saying="stays outside")


def test_a_link_that_an_agent_put_in_the_dotfiles_brings_nothing_in(op):
    private = op.write("home/private/config", f"own={SECRET}\n")
    dotfiles = op.write("home/dotfiles/git/ignore", "mine\n").parents[1]
    op.write(dotfiles / "bundle/config", "mine\n")
    op.sh("mkdir ~/.config; ln -s ~/dotfiles/git ~/.config/git; ln -s ~/dotfiles/bundle ~/.bundle")
    show = "cat ~/.bundle/config $(git config core.excludesFile) </dev/null || true"
    assert ok(op.inside(show)).count("mine") == 2
    ok(op.inside(f"ln -sf {private} git/ignore; rm -r bundle; ln -s {private.parent} bundle", cwd=dotfiles))
    result = op.inside(show)
    assert ok(result) == "" and result.stderr.count("stays outside") == 2


def test_settings_arrive_in_a_home_that_is_behind_a_link(op):
    op.write("home/.npmrc", "ignore-scripts=true\n")
    op.sh(f"ln -s home {op.top}/linked")
    assert "ignore-scripts" in ok(op.inside("cat ~/.npmrc", env={"HOME": op.top / "linked"}))
