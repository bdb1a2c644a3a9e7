"""Checkpoints, `diff` and `undo`."""

import json
import os
import random
import shlex
import signal
import stat
import subprocess
import zlib

import pytest

from harness import LAUNCHER, ODD, Tmux, boxes, needs, ok, one_error, wait_for

NAMES = ["a", "b.txt", "src", ODD, "-rf", "line\nbreak", "caf\udce9", ".env", "x.log", "Makefile", "build"]


def contents(top):
    """Everything about a tree that an undo must bring back."""
    found = {}
    for path in [top, *top.rglob("*")]:
        info = path.lstat()
        content = os.readlink(path) if path.is_symlink() else zlib.crc32(path.read_bytes()) if path.is_file() else None
        found[str(path.relative_to(top))] = (info.st_mode, info.st_uid, content)
    return found


def agent(op, script, *flags, **options):
    """Runs a script as the agent of a `run`, and returns what the launcher said."""
    op.tool("goose", script)
    result = op.hive("run", "goose", op.mode, *flags, **options)
    ok(result)
    return result.stderr


def wreck(op, script, *flags, **options):
    return ok(op.inside(script, "--checkpoint", *flags, **options))


def undo(op, *words, **options):
    return ok(op.hive("undo", "--yes", *words, **options))


def store_size(op):
    return sum(path.stat().st_size for path in (op.home / ".local/state/hive/checkpoints/data").iterdir())


def random_path(rng):
    return shlex.quote("./" + "/".join(rng.choices(NAMES, k=rng.randint(1, 3))))


def random_additions(rng, count):
    steps = []
    for _ in range(count):
        path, size = random_path(rng), rng.choice([0, 1, 100, 5000, 300_000])
        make = [
            f"seq {rng.randrange(99)} 999999 | head -c {size} > {path}",
            f"seq {rng.randrange(99)} 999999 | head -c {size} > {path} && chmod {rng.choice([400, 600, 755])} {path}",
            f"mkdir -m {rng.choice([700, 750, 755, 1777])} {path}",
            f"ln -s {rng.choice(['nowhere', '/etc/nowhere/x', 'a'])} {path}",
        ]
        steps.append(f'mkdir -p "$(dirname {path})"; {rng.choice(make)}')
    return steps


def random_workspace(rng):
    steps = random_additions(rng, 25)
    if rng.random() < 0.8:
        history = [
            "git stash -q",
            "git gc -q",
            "git tag v1",
            "git switch -qc topic",
            "git add -A",
            "git pack-refs --all",
        ]
        steps += ["git init -q; printf '.env\\n*.log\\nbuild\\n' > .gitignore; git add -A; git commit -qm one"]
        for step in rng.sample(history, 4):
            steps += [*random_additions(rng, 4), rng.choice(["git add -A", "git add -A; git commit -qm more"]), step]
    return [*steps, *random_additions(rng, 5), "mkfifo pipe"]


def random_damage(rng):
    objects = "find .git/objects -type f | while read -r file; do chmod u+w $file; printf junk 1<> $file; done"
    harms = [objects, "rm -rf .git", "git clean -qfdx", "git reset -q --hard HEAD~", "git stash clear", "rm -rf ./*"]
    harms += ["git add -A; git commit -qm agent", "git reflog expire --expire=now --all; git gc -q --prune=now"]
    steps = rng.sample(harms, 3) + random_additions(rng, 6)
    for _ in range(12):
        path, other = random_path(rng), random_path(rng)
        same_stamp = f"touch -r {path} ~/time; printf X 1<> {path}; touch -r ~/time {path}"
        changes = [f"rm -rf {path}", f"mv {path} {other}", f"chmod 0 {path}", same_stamp, f"ln {path} {other}"]
        steps.append(rng.choice([*changes, f"rm -rf {path}; ln -s /etc {path}", f"rm -rf {path}; mkdir {path}"]))
    rng.shuffle(steps)
    return steps


def as_script(steps):
    """A random step may well fail."""
    return "set +e; exec 2>/dev/null\n" + "\n".join(steps) + "\ntrue"


def wreck_at_random(box, seeds):
    for seed in seeds:
        rng = random.Random(seed)
        box.ws = box.folder(f"home/ws{seed}")
        box.sh(as_script(random_workspace(rng)))
        before = contents(box.ws)
        wreck(box, as_script(random_damage(rng)))
        wrecked = contents(box.ws)
        assert wrecked != before, seed
        undo(box)
        assert contents(box.ws) == before, seed
        if seed % 3 == 0:
            undo(box)
            assert contents(box.ws) == wrecked, seed


@pytest.mark.slow
@pytest.mark.root
@boxes("jail", "reduced", "docker:full")
def test_random_workspaces_wrecked_at_random_come_back_identical(box):
    wreck_at_random(box, {"jail": range(20), "reduced": range(20, 35), "docker": range(35, 39)}[box.kind])


@pytest.mark.full
@boxes("jail", "reduced")
def test_many_more_random_workspaces_come_back_identical(box):
    wreck_at_random(box, range(100, 160))


@boxes("jail", "reduced")
@pytest.mark.parametrize("harm", ["rm -rf .git", "for f in .git/objects/*/*; do chmod u+w $f; echo junk 1<> $f; done"])
def test_a_repository_comes_back_with_its_stash_and_index(box, harm):
    box.repository()
    box.sh("echo stashed > file; git stash -q; echo staged > file; git add file; echo unstaged > file")
    before = contents(box.ws)
    wreck(box, f"({harm}) 2>/dev/null || true; ! git fsck >/dev/null 2>&1")
    undo(box)
    assert contents(box.ws) == before
    assert box.sh("git fsck; git show stash:file :file; cat file").split() == ["stashed", "staged", "unstaged"]


def test_a_run_ends_with_what_changed_and_diff_shows_it(op):
    op.repository()
    op.write("home/ws/old", "gone\n")
    assert "undo" not in agent(op, "cat file; git status")
    said = agent(op, "echo two >> file; git commit -qam 'Add two'; rm old; echo new > new")
    assert "1 file modified, 1 added, 1 deleted, 1 git ref changed; `hive-launch diff`" in said.splitlines()[-1]
    op.write("home/ws/later", "mine\n")
    patch, overview = ok(op.hive("diff")), ok(op.hive("diff", "--stat"))
    assert patch.startswith(overview) and "\n+two\n" in patch and "\n-gone\n" in patch and "later" not in patch
    assert "Add two" in overview and "+two" not in overview
    report = json.loads(ok(op.hive("diff", "--json")))
    files = {file["path"]: (file["status"], file["added"], file["removed"]) for file in report["files"]}
    assert files == {"file": ("modified", 1, 0), "new": ("added", 1, 0), "old": ("deleted", 0, 1)}
    assert [(commit["id"], commit["subject"]) for commit in report["commits"]] == [
        (op.sh("git rev-parse HEAD").strip(), "Add two")
    ]


def test_exec_takes_a_checkpoint_only_if_asked_and_run_unless_told_not_to(op):
    ok(op.inside("touch one"))
    agent(op, "touch two", "--no-checkpoint")
    op.configure(policy={"checkpoint": False})
    agent(op, "touch three")
    one_error(op.hive("undo", "--yes"), 2, "there is no checkpoint", "--checkpoint")
    one_error(op.hive("diff", "--run", "nosuchrun"), 2, "nosuchrun")
    wreck(op, "touch four")
    undo(op)
    assert sorted(os.listdir(op.ws)) == ["one", "three", "two"]


def test_an_unconfined_run_has_a_checkpoint_too(op):
    op.mode, work = "local", op.write("home/ws/work", "mine\n")
    assert "1 file deleted" in agent(op, "rm work", env={"HIVE_GOOSE_DANGEROUSLY_RUN_UNCONFINED": "1"})
    undo(op)
    assert work.read_text() == "mine\n"


def test_undo_shows_its_plan_and_asks(op):
    work = op.write("home/ws/work", "mine\n")
    wreck(op, "echo theirs > work; touch new")
    refused = op.hive("undo")
    assert refused.returncode == 1 and "--yes" in refused.stderr and work.read_text() == "theirs\n"
    assert ["remove", "new"] in map(str.split, refused.stdout.splitlines()) and "cannot be told from" in refused.stdout
    with Tmux(op) as terminal:
        terminal.enter([LAUNCHER, "undo"])
        terminal.expect("[y/N]")
        terminal.enter("y")
        terminal.expect("Undone.")
    assert os.listdir(op.ws) == ["work"] and work.read_text() == "mine\n"


def test_undo_takes_paths(op):
    op.sh("mkdir -p a/deep b; echo 1 > a/deep/one; echo 2 > a/two; echo 3 > b/three")
    wreck(op, "rm -r a; echo changed > b/three; touch b/new")
    one_error(op.hive("undo", "--yes", "typo"), 2, "typo")
    one_error(op.hive("undo", "--yes", "../.gitconfig"), 2, "outside")
    undo(op, "a/deep/one")
    undo(op, "new", cwd=op.ws / "b")
    assert op.sh("find * -type f | sort; cat b/three").split() == ["a/deep/one", "b/three", "changed"]


def test_what_was_changed_after_the_run_is_left_alone_and_named(op):
    op.repository()
    op.sh("echo mine > kept; echo mine > restored")
    wreck(op, "echo theirs | tee kept restored; mkdir new; touch new/theirs; git switch -qc agent")
    op.sh("echo later >> kept; echo later > new/mine; git add new/mine; git commit -qm later")
    said = undo(op)
    assert {"kept", "new/mine"} <= {line.split()[2] for line in said.splitlines() if "after the run ended" in line}
    assert op.sh("cat kept restored new/*; git fsck; git log -1 --format=%s").split() == [
        "theirs",
        "later",
        "mine",
        "later",
        "later",
    ]
    undo(op, "--force", "kept")
    assert op.sh("cat kept") == "mine\n"


def test_large_ignored_trees_are_left_out_named_and_never_deleted(op):
    op.repository()
    op.sh("""printf 'node_modules\\ntarget\\n.env\\n' > .gitignore; echo KEY=dummy > .env
             mkdir -p node_modules/a target; echo 1 > node_modules/a/index.js; head -c 11M /dev/urandom > target/big""")
    said = agent(op, "rm .env .gitignore; echo 2 > node_modules/a/index.js; touch target/new")
    assert "node_modules (ignored and large)" in said and "target (ignored" in said and store_size(op) < 1 << 20
    assert "left out node_modules" in undo(op)
    assert op.sh("cat .env node_modules/a/index.js; ls target").split() == ["KEY=dummy", "2", "big", "new"]
    assert "leaves out" not in agent(op, "mv node_modules/a moved")
    assert "moved here from what the checkpoint left out" in undo(op) and (op.ws / "moved/index.js").exists()


def test_undo_follows_no_link_out_of_the_workspace(op):
    outside = op.folder("home/outside")
    op.sh("mkdir folder; echo mine | tee folder/file plain ~/outside/file")
    before, outside_before = contents(op.ws), contents(outside)
    wreck(op, f"rm -r folder plain; ln -s {outside} folder; ln -s {outside}/file plain; ln -s {outside} new")
    undo(op, "folder/file")
    undo(op)
    assert contents(op.ws) == before and contents(outside) == outside_before


def test_diff_runs_nothing_that_the_agent_configured_and_prints_no_escapes(op):
    op.repository()
    ran = op.top / "home/ran"
    settings = ["diff.external", "diff.x.textconv", "filter.x.clean", "core.fsmonitor", "core.pager", "gpg.program"]
    configure = "; ".join(f"git config {key} 'touch {ran}; cat'" for key in settings)
    wreck(
        op,
        f"""git init -q inner; cd inner; git commit -q --allow-empty -m one; {configure}; cd ..
        git commit -q --allow-empty -m "$(printf 'a\\033]0;title\\a')"
        echo '* diff=x filter=x' | tee .gitattributes inner/.gitattributes
        printf '\\033[2J' | tee file "$(printf 'n\\033c')" """,
    )
    assert "\033" not in ok(op.hive("diff", "--stat")) + op.hive("undo").stdout
    shown = ok(op.run("script", "-qec", f"{LAUNCHER} diff", "/dev/null"))
    assert "[2J" in shown and "\033" not in shown and not ran.exists()
    op.sh("git config diff.x.textconv 'touch ~/ran; cat'; git diff")
    assert ran.exists()


@boxes("jail", "reduced", "docker")
def test_the_store_is_private_and_out_of_the_agents_reach(box):
    box.sh("echo mine > work")
    wreck(box, "true")
    store = box.home / ".local/state/hive/checkpoints"
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in [store, *store.glob("*/*")])
    box.stops(f"cat {store}/data/*", "--checkpoint", "--read", box.home / ".local")


def test_an_unchanged_file_is_kept_once_and_the_repository_is_not_written(op):
    op.repository()
    op.sh("head -c 2M /dev/urandom > large; for n in $(seq 200); do head -c 5000 /dev/urandom > small$n; done")
    before = contents(op.ws)
    wreck(op, "true")
    size = store_size(op)
    wreck(op, "touch large small*")
    assert size > 3_000_000 and store_size(op) < size + 100_000 and contents(op.ws) == before


def test_the_store_prunes_itself_and_keeps_the_newest(op):
    op.configure(policy={"checkpoint_store_limit": "5m"})
    for _ in range(6):
        op.sh("head -c 2M /dev/urandom > large")
        before = contents(op.ws)
        wreck(op, "rm large")
    wait_for(lambda: store_size(op) < 5 << 20)
    undo(op)
    assert contents(op.ws) == before


def test_a_checkpoint_over_its_limit_stops_the_launch_only_if_it_was_asked_for(op):
    op.sh("head -c 3M /dev/zero > large")
    one_error(op.inside("touch ran", "--checkpoint", "--checkpoint-limit", "2m"), 125, "--checkpoint-limit")
    assert not (op.ws / "ran").exists()
    assert "this run has no checkpoint" in agent(op, "touch ran", "--checkpoint-limit", "2m")
    assert (op.ws / "ran").exists()


def test_undo_waits_for_a_run_under_way_and_works_after_a_killed_one(op):
    op.repository()
    before = contents(op.ws)
    run = op.start_inside("rm file; echo started; sleep 100", "--checkpoint")
    one_error(op.hive("undo", "--yes"), 77, "under way")
    assert "deleted" in ok(op.hive("diff", "--stat"))
    os.killpg(run.pid, signal.SIGKILL)
    wait_for(lambda: json.loads(ok(op.hive("ps", "--json"))) == [])
    undo(op)
    assert contents(op.ws) == before


def test_a_worktree_and_a_subfolder_bring_their_repository_back(op):
    main = op.repository("home/main")
    op.sh("git worktree add -q ../tree; mkdir sub", cwd=main)
    for workspace in (op.home / "tree", main / "sub"):
        before = contents(main), contents(workspace)
        wreck(op, "echo new > new; git add new; git commit -qm agent; git branch other", cwd=workspace)
        assert "agent" in ok(op.hive("diff", "--stat", cwd=workspace))
        undo(op, cwd=workspace)
        assert (contents(main), contents(workspace)) == before


def test_work_in_other_worktrees_is_left_alone(op):
    main = op.repository("home/main")
    op.sh("git worktree add -q ../tree; git worktree add -q ../other", cwd=main)
    op.ws = op.home / "tree"
    run = op.start_inside(
        "git commit -q --allow-empty -m agent; echo started; read line", "--checkpoint", stdin=subprocess.PIPE
    )
    op.sh(
        """git worktree add -q ../new
           for tree in main other new; do git -C ../$tree commit -q --allow-empty -m $tree; done"""
    )
    run.communicate("\n")
    assert "another worktree" in undo(op)
    tips = op.sh("git fsck >&2; for tree in tree main other new; do git -C ../$tree log -1 --format=%s; done")
    assert tips.split() == ["one", "main", "other", "new"]


def test_a_branch_made_while_undo_asks_keeps_its_commits(op):
    op.repository()
    wreck(op, "echo two > file; git commit -qam agent")
    with Tmux(op) as terminal:
        terminal.enter([LAUNCHER, "undo"])
        terminal.expect("[y/N]")
        op.sh("git branch keep")
        terminal.enter("y")
        terminal.expect("run it again")
    undo(op)
    assert op.sh("git fsck; git show keep:file main:file").split() == ["two", "one"]


@pytest.mark.parametrize("later", ["git gc -q", "git -C new branch keep", "echo mine > mine; git add mine"])
def test_repositories_stay_whole_whatever_git_did_after_the_run(op, later):
    op.repository()
    op.sh("git config core.splitIndex true; git update-index --split-index")
    wreck(
        op,
        """seq 9 | xargs touch; git add -A; git commit -qm agent
           git init -q new; git -C new commit -q --allow-empty -m new""",
    )
    op.sh(later)
    undo(op)
    assert op.sh("git fsck >&2; git status >&2; git log --format=%s") == "one\n"
    assert "keep" not in later or op.sh("git -C new log --format=%s keep") == "new\n"


def test_a_folder_that_the_agent_has_git_ignore_hides_nothing_and_is_named_next_time(op):
    op.repository()
    op.sh("mkdir data; head -c 6M /dev/urandom | tee data/one > data/two")
    agent(op, "echo data > .gitignore; echo planted > data/new")
    assert "+planted" in ok(op.hive("diff"))
    undo(op, "data/new")
    said = agent(op, "rm data/one")
    assert (
        "leaves out data" in said
        and "1 path changed that the checkpoint left out" in said
        and "takes it back" not in said
    )
    assert os.listdir(op.ws / "data") == ["two"]


def test_the_last_run_may_be_in_a_subfolder_or_have_changed_nothing(op):
    op.repository()
    wreck(op, "mkdir sub")
    wreck(op, "touch bad", cwd=op.ws / "sub")
    assert "bad" in ok(op.hive("diff", "--stat"))
    wreck(op, "true")
    undo(op, "--run", undo(op).split("--run ")[1][:12])
    assert os.listdir(op.ws / "sub") == []


def test_an_agent_in_a_named_sandbox_can_be_undone(op):
    op.write("home/.local/bin/goose", "#!/bin/sh\nrm work\n", 0o755)
    op.env["PATH"] += f":{op.home}/.local/bin"
    ok(op.within("s", "echo mine > work"))
    ok(op.hive("run", "goose", "--sandbox", "s"))
    assert "deleted" in ok(op.hive("diff", "--stat", "--run", "s"))
    ok(op.sandbox("release", "s"))
    undo(op, "--run", "s")
    assert ok(op.within("s", "cat work")) == "mine\n"


def test_a_later_format_is_refused_and_left_as_it_is(op):
    wreck(op, "touch new")
    (record,) = (op.home / ".local/state/hive/checkpoints/records").glob("*.before")
    later = record.read_bytes().replace(b"format1:1", b"format1:2")
    assert later != record.read_bytes(), later
    record.write_bytes(later)
    one_error(op.hive("undo", "--yes"), 2, "format 2", "upgrade")
    assert "no checkpoint" in agent(op, "true") and record.read_bytes() == later


@pytest.mark.slow
def test_an_undo_that_is_killed_at_any_point_loses_nothing(op):
    calls = "unlinkat,renameat,rename,renameat2,mkdirat,symlinkat,chmod,fsync,write"
    kills = 0
    for call in calls.split(","):
        for number in range(1, 100):
            op.ws = op.folder(f"home/{call}{number}")
            op.sh("mkdir -p a/b; echo 1 > a/b/one; echo 2 > two; ln -s two link; echo 3 > kind; chmod 555 a/b")
            before = contents(op.ws)
            wreck(op, "chmod 755 a/b; rm -r a link kind; echo theirs > two; mkdir kind; echo theirs > kind/work")
            wrecked = contents(op.ws)
            killed = op.run(
                "strace", "-o", "/dev/null", "-e", f"inject={call}:signal=KILL:when={number}", LAUNCHER, "undo", "--yes"
            )
            if killed.returncode == 0:
                break
            kills += 1
            if contents(op.ws) != before:
                undo(op)
            assert contents(op.ws) == before, (call, number)
            if "brings it back" in killed.stderr:
                undo(op, "--force", "--run", killed.stderr.split("--run ")[1][:12])
                assert contents(op.ws) == wrecked, (call, number)
    assert kills > 20


@pytest.mark.root
@pytest.mark.parametrize("full", ["ws", ".local/state/hive/checkpoints"])
def test_a_full_disk_loses_nothing(op, full):
    needs("second filesystem")
    disk = op.folder(f"home/{full}")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size=4m,uid={op.uid},mode=700", "none", disk], check=True)
    try:
        op.sh("head -c 1M /dev/urandom > large; echo mine > small")
        before = contents(op.ws)
        wreck(op, "rm large; echo theirs > small")
        # An open file without a name fills the disk, and is no part of the workspace.
        with open(disk / "filler", "wb", buffering=0) as filler:
            os.unlink(filler.name)
            filler.write(bytes(4 << 20))
            failed = op.hive("undo", "--yes")
            assert failed.returncode != 0 and "space" in failed.stderr, failed.stderr
            assert op.sh("ls -A; cat small").split() == ["small", "theirs"]
        undo(op)
        assert contents(op.ws) == before
    finally:
        subprocess.run(["umount", "-l", disk], check=True)
