"""However a kick ends, its result says so, and neither its output nor its work is lost."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from engines import load
from harness import LAUNCHER, boxes, running, wait_for
from mocks import GitHub
from test_kick import COMMIT, agent_status, branches, configure, kick, origin
from test_kubernetes import hub, left  # noqa: F401

jail = boxes("jail")
SIDE = f"git checkout -qb side; echo side >> file; {COMMIT}; git checkout -q -"
HIDE = "git reflog expire --expire=now --all; rm -f .git/ORIG_HEAD"
NESTED = "git init -q sub; git -C sub commit -q --allow-empty -m m"

# Each script, the outcome that it has, and the kind and name of the work that it leaves.
LEAVES_WORK = [
    (SIDE, "no-commits", "branch", "side"),
    (f"{SIDE}; git gc -q", "no-commits", "branch", "side"),
    (f"{SIDE}; echo other > new; {COMMIT}", "pushed", "branch", "side"),
    (f"{SIDE}; git update-ref refs/remotes/origin/x side; git branch -qD side", "no-commits", "ref", None),
    ("echo draft >> file; git stash -q", "no-commits", "stash", "refs/stash"),
    ("git tag -am notes v1", "no-commits", "tag", "v1"),
    (f"{COMMIT}; git tag v2; git reset -q --hard HEAD~", "no-commits", "tag", "v2"),
    (f"git checkout -q --detach; {COMMIT}; git checkout -q -", "no-commits", "commit", None),
    (f"{COMMIT}; git reset -q --hard HEAD~; {HIDE}", "no-commits", "commit", None),
    ("git worktree add -q --detach ~/two; echo draft > ~/two/new", "no-commits", "worktree", "two"),
    (f"{NESTED}; {COMMIT}", "pushed", "repository", "sub"),
    ("echo draft >> file; git add file; git show HEAD:file > file", "no-commits", "staged", "file"),
    ("git update-index --assume-unchanged file; echo draft >> file", "no-commits", "file", "file"),
    (f"{COMMIT}; echo draft > new", "pushed", "file", "new"),
    ("rm .git/packed-refs; ln -s /etc/passwd .git/packed-refs", "no-commits", "unknown", None),
]


def named(result):
    return [(work["kind"], work["name"]) for work in result["unpushed"]]


def record_of(op, result):
    return op.home / ".local/state/hive/kicks/agents/scanner" / result["id"]


def make_old(op, bare):
    """Adds 50 later records, so that the next kick prunes all that came before. Returns that kick."""
    for number in range(50):
        record = {"format": 1, "status": "idle", "workspace": "/nonexistent/workspace"}
        op.write(f"home/.local/state/hive/kicks/agents/scanner/9{number:02}/kick.json", json.dumps(record))
    return kick(op, bare, "true")


def as_released(op, result):
    """Rewrites a record as the first release stored it, which knew only of changed files."""
    folder = record_of(op, result)
    record = json.loads((folder / "kick.json").read_text())
    del record["unpushed"]
    (folder / "kick.json").write_text(json.dumps(record))
    (folder / "cloned-refs").unlink()


@pytest.mark.slow
@jail
def test_every_kind_of_unpushed_work_is_named_and_outlives_pruning(box):
    bare = origin(box)
    box.sh("git tag -am old v0; git branch other", cwd=bare)
    configure(box)
    kept = []
    for script, outcome, kind, name in LEAVES_WORK:
        result = kick(box, bare, script)
        assert result["outcome"] == outcome and [work[0] for work in named(result)] == [kind], (script, result)
        assert name in (None, named(result)[0][1]) and f"stays in {result['workspace']}" in result["said"]
        kept.append(result)
    clean = ["true", COMMIT, f"{SIDE}; git merge -q side; git gc -q", "git branch idea; git checkout -q other"]
    controls = [kick(box, bare, script) for script in clean]
    assert [result["unpushed"] for result in controls] == [[]] * len(clean)
    make_old(box, bare)
    assert all(Path(result["workspace"]).exists() and record_of(box, result).exists() for result in kept)
    assert not any(Path(result["workspace"]).parent.exists() or record_of(box, result).exists() for result in controls)
    assert [path.read_text() for path in box.home.rglob("home/two/new")] == ["draft\n"]


@jail
def test_pruning_looks_again_at_old_records_and_later_work(box):
    bare = origin(box)
    configure(box)
    branch, stash, later, pushed, clean = (
        kick(box, bare, script) for script in (SIDE, "echo x >> file; git stash -q", "true", COMMIT, "true")
    )
    for result in (branch, stash, pushed, clean):
        as_released(box, result)
    box.sh(SIDE, cwd=later["workspace"])
    said = make_old(box, bare)["said"]
    for result in (branch, stash, later):
        assert Path(result["workspace"]).exists() and f"{result['workspace']} is kept" in said
    assert not Path(pushed["workspace"]).exists() and not Path(clean["workspace"]).exists()


@jail
def test_pruning_needs_no_mirror_and_runs_nothing_of_the_workspaces(box):
    bare = origin(box)
    configure(box)
    holding, clean = kick(box, bare, SIDE), kick(box, bare, COMMIT)
    trap = box.tool("trap", f"touch {box.home}/sprung; cat")
    plant = (
        f"git config core.fsmonitor {trap}; git config filter.f.clean {trap}; echo '* filter=f' > .git/info/attributes"
    )
    for result in (holding, clean):
        box.sh(plant, cwd=result["workspace"])
    shutil.rmtree(box.home / ".cache/hive/mirrors")
    make_old(box, bare)
    assert not (box.home / "sprung").exists() and not Path(clean["workspace"]).exists()
    box.sh("git status", cwd=holding["workspace"])
    assert (box.home / "sprung").exists()


@jail
def test_a_kick_that_fails_names_its_work_without_its_secrets(box):
    bare = origin(box)
    configure(box)
    failed = kick(box, bare, f"{COMMIT}; exit 3", "--branch", "a", status=3)
    rejected = kick(box, bare, f"touch CODEOWNERS; {COMMIT}", "--branch", "b", status=77)
    late = kick(box, bare, "touch new; sleep 600", "--timeout", "1s", status=124)
    assert list(map(named, (failed, rejected, late))) == [[("branch", "a")], [("branch", "b")], [("file", "new")]]
    secret = kick(box, bare, "touch dummy-secret-1", env={"MY_TOKEN": "dummy-secret-1"})
    assert named(secret) == [("file", "(a name that holds a secret)")] and "dummy-secret" not in secret["said"]


@jail
def test_an_agents_own_status_is_not_taken_for_one_of_ours(box):
    bare = origin(box)
    configure(box)
    for status in (124, 125, 143):
        assert kick(box, bare, f"exit {status}", status=status)["outcome"] == "agent-failed"
    assert kick(box, bare, "sleep 600", "--timeout", "1s", status=124)["outcome"] == "timed-out"
    forged = 'for fd in /proc/[0-9]*/fd/*; do [ ! -p $fd ] || echo "{}" > $fd || true; done; exit 3'
    assert kick(box, bare, forged, status=3)["outcome"] == "agent-failed"


def start(op, repo, script, *prefix, **options):
    words = ["kick", "scanner", "--repo", repo, "--prompt", "p", "--", "sh", "-ec", script]
    process = op.start(*prefix, LAUNCHER, *words, uid=op.runs_as, **op.options, **options)
    op.started.append(process)
    return process


def live_transcript(op):
    return "".join(path.read_text() for path in op.home.glob(".local/state/hive/kicks/agents/*/*/transcript.log"))


def await_output(op, process, words):
    wait_for(lambda: words in live_transcript(op) or process.poll() is not None, 100)
    assert process.poll() is None, process.stderr.read()


def interrupt(op, process, number=signal.SIGTERM):
    process.send_signal(number)
    out, err = process.communicate(timeout=100)
    result = json.loads(out)
    assert process.returncode == result["exit_code"] == 128 + number, err
    assert (result["status"], result["outcome"]) == ("failed", "interrupted") and number.name in result["error"]
    audit = (op.home / ".local/state/hive/kicks/audit.jsonl").read_text().splitlines()
    assert json.loads(audit[-1])["error"] == agent_status(op)["last"]["error"] == result["error"]
    return result


@pytest.mark.parametrize(
    ("box", "number"),
    [
        *((box, signal.SIGTERM) for box in ("jail", "reduced", "rootful:full")),
        *(("jail", number) for number in (signal.SIGINT, signal.SIGHUP)),
    ],
    indirect=["box"],
)
def test_a_signal_ends_the_agent_and_gives_a_result(box, number):
    if box.mode == "container":
        load(box.env, "contributor")
        box.sh("git config --global safe.directory '*'")  # Root fetches from a plain user's repository.
    bare = origin(box)
    configure(box)
    # The agent answers the signal with success, which must not lead to a push.
    process = start(box, bare, f"trap 'printf bye; exit 0' TERM; {COMMIT}; echo begun; sleep 7193 & wait")
    await_output(box, process, "begun")
    result = interrupt(box, process, number)
    assert "begun\nbye" in Path(result["transcript"]).read_text() and named(result) == [("branch", result["branch"])]
    assert not running("^sleep 7193") and branches(box, bare) == ["main"] and not result["pushed"]


@pytest.mark.slow
@boxes("jail", "docker:full")
def test_an_agent_that_ignores_the_signal_is_killed(box):
    configure(box)
    process = start(box, origin(box), "trap '' TERM; echo begun; sleep 7194")
    await_output(box, process, "begun")
    assert "begun" in Path(interrupt(box, process)["transcript"]).read_text() and not running("^sleep 7194")


@jail
def test_a_hang_up_under_nohup_changes_nothing(box):
    configure(box)
    process = start(box, origin(box), f"echo begun; until [ -e go ]; do sleep 0.05; done; {COMMIT}", "nohup")
    await_output(box, process, "begun")
    process.send_signal(signal.SIGHUP)
    next(box.home.rglob("kick-prompt.txt")).parents[1].joinpath("go").touch()
    assert json.loads(process.communicate()[0])["outcome"] == "pushed"


@jail
def test_a_signal_ends_a_clone_and_the_wait_for_its_mirror(box):
    configure(box)
    stalled = {"GIT_SSH_COMMAND": str(box.tool("stall", "exec sleep 7195")), "GIT_SSH_VARIANT": "simple"}
    first = start(box, "host.test:repo", "true", env=stalled)
    wait_for(lambda: running("^sleep 7195"))
    second = start(box, "host.test:repo", "true", env=stalled)
    wait_for(lambda: len(agent_status(box)["busy"]) == 2)
    for process in (second, first):
        process.terminate()
        result = json.loads(process.communicate(timeout=60)[0])
        assert (result["outcome"], result["transcript"], result["unpushed"]) == ("interrupted", None, [])
    assert not running("^sleep 7195")


@jail
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_push_does_not_go_on_after_a_signal(box, number):
    bare = origin(box)
    configure(box)
    hook = box.write(bare / "hooks/pre-receive", "#!/bin/sh\nsleep 7196\n", 0o755)
    process = start(box, bare, f"echo said; {COMMIT}")
    wait_for(lambda: running("^sleep 7196"))
    if number == signal.SIGTERM:
        assert "during the push" in interrupt(box, process)["error"]
    process.kill()
    process.wait()
    wait_for(lambda: not running("^sleep 7196") and not running(f"receive-pack.*{bare}"))
    last = agent_status(box)["last"]
    assert Path(last["transcript"]).read_text() == "said\n" and named(last) == [("branch", last["branch"])]
    assert branches(box, bare) == ["main"]
    hook.unlink()
    assert kick(box, bare, COMMIT)["pushed"]


@jail
def test_a_signal_while_github_makes_us_wait_still_revokes_the_token(box):
    with GitHub(box) as github:
        box.sh(f"git push -q {github.bare} main", cwd=box.repository("seed"))
        configure(box, github.section)
        github.faults = [(403, {"Retry-After": 200}, "You have exceeded a secondary rate limit", False)]
        process = start(box, github.repo, COMMIT)
        wait_for(lambda: github.times)
        result = interrupt(box, process)
        assert result["pushed"] and result["unpushed"] == [] and not github.pulls
        assert len(github.tokens) == 2 and github.revoked == set(github.tokens)
        assert "minted-token" not in json.dumps(result)


@jail
def test_a_killed_kick_keeps_its_output_without_secrets_and_names_its_work(box):
    configure(box)
    key = "printf '%s %s\\nbody\\n-----END KEY-----\\n' -----BEGIN 'PRIVATE KEY-----'"
    split = "printf dummy-se; sleep 0.1; echo cret-1"
    script = f"{SIDE}; echo begun; {split}; {key}; echo last; sleep 7197"
    process = start(box, origin(box), script, env={"MY_TOKEN": "dummy-secret-1"})
    await_output(box, process, "last")
    process.kill()
    process.wait()
    last = agent_status(box)["last"]
    assert last["outcome"] == "killed" and named(last) == [("branch", "side")]
    left_out = "[a line that holds a secret was left out]"
    assert Path(last["transcript"]).read_text().splitlines() == ["begun", *[left_out] * 4, "last"]


@boxes("kubernetes")
def test_a_signal_deletes_the_job_and_its_own_124_is_no_time_out(hub):  # noqa: F811
    process = start(hub, hub.bare, f"{COMMIT}; echo begun; sleep 600")
    await_output(hub, process, "begun")
    assert "Job" in left(hub)
    result = interrupt(hub, process)
    assert Path(result["transcript"]).read_text() == "begun\n" and named(result) == [("branch", result["branch"])]
    assert left(hub) == [] and branches(hub, hub.bare) == ["main"]

    hub.set_up(env_from_secrets=["absent"])  # This Pod never starts.
    process = start(hub, hub.bare, "true")
    wait_for(lambda: "Pod" in left(hub))
    assert interrupt(hub, process)["unpushed"] == [] and left(hub) == []

    hub.set_up()
    assert kick(hub, hub.bare, "exit 124", status=124)["outcome"] == "agent-failed"
