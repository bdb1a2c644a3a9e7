"""Ordinary git works inside, and the operator's own git runs nothing that the agent left."""

import errno
import os
import signal

import pytest
from harness import LAUNCHER, boxes, denying, ok, running, wait_for

with_git = boxes("jail", "reduced", "docker:full")

# Each makes the operator's next `git status` or `git commit` in that folder run ./trap.
PLANTS = {
    "hook": "cp $TRAP .git/hooks/pre-commit",
    "config": "git config core.fsmonitor $TRAP",
    "include": "git config -f more core.fsmonitor $TRAP; git config include.path ../more",
    "hooks-link": "mkdir h; cp $TRAP h/pre-commit; mv .git/hooks old; ln -s ../h .git/hooks",
    "commondir": "cp -r .git other; git config -f other/config core.fsmonitor $TRAP; echo ../other > .git/commondir",
    "worktree-config": "git config extensions.worktreeConfig true; git config --worktree core.fsmonitor $TRAP",
    "swapped-folder": "cp -r .git new; cp $TRAP new/hooks/pre-commit; mv .git old; mv new .git",
    "swapped-file": "mkdir -p a/b/c; cp -r .git a/b/c/d; cp $TRAP a/b/c/d/hooks/pre-commit; mv .git old; echo gitdir: a/b/c/d > .git",
    "closed-folders": "cp $TRAP .git/hooks/pre-commit; chmod 111 .git/hooks; chmod 311 . .git",
    "implicit-bare": "cp -r .git/* .; rm .git/HEAD; git config -f config core.worktree $PWD; git config -f config core.fsmonitor $TRAP",
}


def trap_is_sprung(op, repository):
    op.run("sh", "-c", "git status; git commit --allow-empty -m x", cwd=repository)
    return (op.top / "sprung").exists()


def trap(op):
    return f"TRAP={op.write('home/ws/trap', f'#!/bin/sh{chr(10)}touch {op.top}/sprung', 0o755)}; "


@pytest.mark.parametrize("plant", PLANTS)
def test_the_control_each_plant_works_unconfined(op, plant):
    op.repository()
    op.sh(trap(op) + PLANTS[plant])
    assert trap_is_sprung(op, op.ws)


@with_git
@pytest.mark.parametrize("plant", PLANTS)
def test_no_plant_is_in_effect_afterwards(box, plant):
    places = [box.repository(box.ws / place) for place in ("two/deep", ".")]
    result = box.inside(trap(box) + "".join(f"(cd {place}; {PLANTS[plant]}) || true; " for place in places))
    is_blocked = plant == "hooks-link" and box.kind != "reduced"
    assert result.returncode == 0 and ("busy" if is_blocked else "set aside") in result.stderr, result.stderr
    for place in places:
        assert not trap_is_sprung(box, place), place
        if plant != "implicit-bare":
            assert "one" in box.sh("git log --format=%s", cwd=place)


@boxes("jail")
def test_indirect_ways_are_closed_too(box):
    box.repository()
    box.write("home/ws/scripts/check", "#!/bin/sh\n", 0o755)
    box.sh("ln -s ../../scripts/check .git/hooks/pre-commit")
    assert "set aside" not in box.inside("git init -q --bare near.git; git remote add near near.git").stderr
    flood = "printf '[color \"%01000d\"]\\n' 0; seq -f 'a%g=1' 20000; printf '[core]\\nfsmonitor=%s\\n' $TRAP"
    script = "cat $TRAP > scripts/check; git init -q --bare .git/x; cp $TRAP .git/x/hooks/pre-receive; git remote add origin .git/x"
    result = box.inside(trap(box) + script)
    assert "remote.origin.url" in result.stderr and "scripts/check changed" in result.stderr
    box.write("home/ws/scripts/check", "#!/bin/sh\n", 0o755)
    box.inside(trap(box) + f"({flood}) >> .git/config")
    box.run("git", "push", "origin", "main")
    assert not trap_is_sprung(box, box.ws)


@with_git
def test_a_new_repository_is_checked_too(box):
    result = box.inside(trap(box) + "git init -q a/b; cd a/b; git config user.name Kept; " + PLANTS["hook"] + ";" + PLANTS["config"])
    assert "core.fsmonitor" in result.stderr and "pre-commit" in result.stderr
    assert not trap_is_sprung(box, box.ws / "a/b") and box.sh("git -C a/b config user.name") == "Kept\n"


@with_git
def test_a_plant_goes_soon_and_also_when_the_launcher_is_killed(box):
    box.repository()
    process = box.start_inside(trap(box) + f"{PLANTS['config']}; git init -q new; cd new; {PLANTS['hook']}; echo up; sleep 60")
    wait_for(lambda: "fsmonitor" not in (box.ws / ".git/config").read_text(), 5)
    os.killpg(process.pid, signal.SIGKILL)
    wait_for(lambda: not running(f"^{LAUNCHER}"))
    assert not trap_is_sprung(box, box.ws / "new")


@boxes("jail", "docker:full")
def test_what_can_be_blocked_is_blocked(box):
    box.repository()
    box.stops("touch .git/hooks/pre-commit", "--git-settings", "shared")
    box.stops("mv .git moved")


@with_git
def test_the_operators_own_hooks_and_settings_stay(box):
    nested = box.repository(box.ws / "nested")
    hook = box.write(nested / ".git/hooks/pre-push", "#!/bin/sh\n# mine\n", 0o755)
    box.sh("git config core.editor mine; git config alias.st status", cwd=nested)
    ok(box.inside("cd nested; git config core.editor theirs; git config pull.rebase true; echo theirs >> .git/hooks/pre-push"))
    assert box.sh("for key in core.editor alias.st pull.rebase; do git config $key; done", cwd=nested).split() == ["mine", "status", "true"]
    assert hook.read_text().endswith("# mine\n") and os.access(hook, os.X_OK)
    assert all("theirs" in path.read_text() for path in nested.glob(".git/*set-aside*"))


UNTIL_SET_ASIDE = "timeout 20 sh -c 'while grep -q theirs .git/config; do sleep 0.02; done'"


@boxes("reduced")
def test_a_setting_made_during_a_check_stays(box):
    box.repository()
    # The guard has git parse what it has read. This git lets another write come in at that moment.
    box.tool("git", f"""if [ "$2 $3" = "--file -" ] && mkdir {box.top}/once; then /usr/bin/git -C {box.ws} config pull.rebase true; fi
        exec /usr/bin/git "$@" """)
    ok(box.inside(f"git config core.editor theirs; {UNTIL_SET_ASIDE}"))
    assert (box.top / "once").exists() and box.sh("git config pull.rebase") == "true\n"
    assert ["theirs" in path.read_text() for path in box.ws.glob(".git/*set-aside*")] == [True]


@boxes("reduced")
def test_a_lock_left_behind_does_not_shield_a_setting(box):
    box.repository()
    result = box.inside(f"touch .git/config.lock; printf '[core]\\neditor=theirs\\n' >> .git/config; {UNTIL_SET_ASIDE}")
    assert result.returncode == 0 and "core.editor" in result.stderr, result.stderr


@boxes("jail")
def test_a_config_is_cleaned_where_files_cannot_be_exchanged(box):
    box.repository()
    result = box.inside("git config pull.rebase true; git config core.editor theirs", preexec_fn=denying("renameat2", error=errno.EINVAL))
    assert result.returncode == 0 and "core.editor" in result.stderr, result.stderr
    assert box.sh("git config pull.rebase; ! git config core.editor") == "true\n"
    assert ["theirs" in path.read_text() for path in box.ws.glob(".git/*set-aside*")] == [True]


@with_git
def test_ordinary_git_work(box):
    upstream, library = box.repository("upstream"), box.repository("library")
    box.sh(f"git -c protocol.file.allow=always submodule add -q {library} lib; git commit -qm lib; git branch topic", cwd=upstream)
    box.sh(f"git clone -q {upstream} .")
    box.write("home/.config/git/ignore", "*.mine")
    result = box.inside(
        f"""git checkout -q -b topic origin/topic; git remote add second {upstream}; git fetch -q second
        git -c protocol.file.allow=always submodule -q update --init
        echo two > two; touch a.mine; git add -A; git commit -qm two
        git worktree add -q tree; git clone -q . copy; git init -q fresh; rm -rf fresh; ls -A""",
        "--read", upstream, "--read", library,
    )
    assert ok(result).split() == ".git .gitmodules a.mine copy file lib tree two".split() and "set aside" not in result.stderr
    assert box.sh("git show --format=%an --name-only; git config branch.topic.remote").split() == ["Op", "Erator", "two", "origin"]
    box.sh("git -C lib status; git -C tree status")


@with_git
def test_a_linked_worktree_gets_its_git_folder_only_if_that_points_back(box):
    main = box.repository("home/main")
    box.sh(f"git worktree add -q {box.ws}; git worktree add -q ../genuine", cwd=main)
    ok(box.inside("echo two > two; git add -A; git commit -qm two"))
    cut_loose = f"git worktree prune; cd {main}/.git; mv worktrees/ws worktrees/moved; git config -f config core.fsmonitor $TRAP"
    box.inside(trap(box) + f"set +e; cp $TRAP {main}/.git/hooks/pre-commit; {cut_loose}")
    assert not trap_is_sprung(box, main)
    box.sh("git -C ../genuine status")
    forged = box.write("home/forged/.git", f"gitdir: {main}/.git/worktrees/genuine\n").parent
    box.stops("git log", cwd=forged)


@boxes("jail", "reduced")
def test_in_a_large_workspace_the_very_first_change_is_noticed_and_the_operators_settings_stay(box):
    box.repository()
    box.sh("for top in 6 7 8 9; do mkdir $top; (cd $top; seq 1000 | xargs mkdir); done")
    box.sh("git config core.sshCommand mine", cwd=box.repository(box.ws / "9/inner"))
    hook = box.write(box.ws / "9/inner/.git/hooks/pre-commit", "#!/bin/sh\n", 0o755)
    result = box.inside(f"echo changed > {hook}")
    assert result.returncode == 0 and "set aside" in result.stderr and hook.read_text() == "#!/bin/sh\n"
    assert "set aside" not in box.inside("git -C 9/inner config branch.main.remote origin").stderr
    assert box.sh("git -C 9/inner config core.sshCommand; git -C 9/inner config branch.main.remote") == "mine\norigin\n"
    result = box.inside("for new in 6/1 7/500 9/1000; do git init -q $new; git -C $new config core.fsmonitor planted; done")
    assert result.stderr.count("set aside core.fsmonitor") == 3, result.stderr
