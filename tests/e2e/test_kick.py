"""Kicks, from a prompt to a pull request."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
from engines import load
from harness import LAUNCHER, ODD, boxes, ok, one_error, running, wait_for
from mocks import GitHub, Model

jail = boxes("jail")
COMMIT = "echo change >> file; git add -A; git commit -qm 'Change a file' -m 'For a reason.'"
REPORT = {"lane": "scanner", "kind": "fix", "summary": "done", "findings": [], "prs_opened": [], "beads_filed": []}


def origin(op):
    op.repository("seed")
    op.sh("git clone -q --bare seed origin.git", cwd=op.top)
    return op.top / "origin.git"


def branches(op, bare):
    return op.sh("git for-each-ref --format='%(refname:short)' refs/heads", cwd=bare).split()


def configure(op, github=None, **settings):
    runtime = {"runtime": "jail"} if op.mode == "jail" else {"image": op.env["HIVE_CONTRIBUTOR_IMAGE"]}
    agents = {"scanner": {"backend": "claude", "beads_dir": "not ours", "sandbox": {"enabled": True, **runtime, **settings}}}
    op.configure(project={"org": "acme"}, agent_sandbox={"enabled": True}, agents=agents, **({"github": github} if github else {}))


def kick(op, repo, script, *flags, status=0, **options):
    command = ["--", "sh", "-ec", script] if script else []
    run = op.hive("kick", "scanner", "--repo", repo, "--prompt", ODD, *flags, *command, **options)
    result = json.loads(run.stdout)
    transcript = Path(result["transcript"]).read_text() if result["transcript"] else ""
    assert run.returncode == result["exit_code"] == status and run.stdout.count("\n") == 1, run.stderr + transcript
    return {**result, "said": run.stderr, "log": transcript}


def agent_status(op):
    return json.loads(ok(op.hive("kick", "--status", "scanner")))


@pytest.fixture
def github(op):
    with GitHub(op) as mock:
        op.repository("seed")
        op.sh(f"git push -q {mock.bare} main", cwd=op.top / "seed")
        yield mock


def test_both_gates_are_needed_and_check_says_the_same(op):
    def refusal(agent, **sections):
        op.configure(**sections)
        run = op.hive("kick", agent, "--repo", "/", "--prompt", "p", "--", "true")
        one_error(run, 77)
        return run.stderr.removeprefix("hive-launch: ").strip()

    assert "agent_sandbox.enabled: true" in refusal("a", agents={"a": {"sandbox": {"enabled": True, "runtime": "jail"}}})
    assert ok(op.hive("check")) == ""
    faulty = {"a": None, "b": {}, "c": {"runtime": "vm"}, "d": {"runtime": "job", "image": "i"}}
    agents = {name: {} if sandbox is None else {"sandbox": {"enabled": "yes", **sandbox}} for name, sandbox in faulty.items()}
    refusals = [refusal(name, agent_sandbox={"enabled": True}, agents=agents) for name in faulty]
    checked = op.hive("check", "--json")
    assert checked.returncode == 1 and json.loads(checked.stdout)["security"]["sandboxWarnings"] == refusals == op.hive("check").stdout.splitlines()
    for said, key in zip(refusals, ["agents.a.sandbox.enabled: true", "agent_sandbox.image", "'vm'", "workspace_claim"]):
        assert key in said
    assert not (op.home / ".local").exists() and not (op.home / ".cache").exists()
    configure(op)
    assert (op.hive("check").returncode, op.hive("check").stdout) == (0, "")


@boxes("jail", "rootful:full")
def test_a_real_cli_takes_a_prompt_to_a_pull_request(box, github):
    if box.mode == "container":
        load(box.env, "contributor")
    box.use_real_clis()
    configure(box, github.section, env_allowlist=["PLAIN", "GITHUB_TOKEN"])
    script = f"cat .hive/kick-prompt.txt .git/config; env; echo '{json.dumps(REPORT)}' > .hive/agent-report.json; {COMMIT}"
    with Model("Bash", {"command": script}) as model:
        result = kick(box, github.repo, None, env={**model.env, "PLAIN": "passed", "GITHUB_TOKEN": "dummy-github-token", "CLAUDE_CODE_OAUTH_TOKEN": "dummy-oauth"})
    seen = json.loads(model.results[0])
    assert ODD in seen and "PLAIN=passed" in seen and "dummy-" not in seen and "minted-token" not in seen and model.keys == {model.KEY}
    assert (result["status"], result["outcome"], result["reports"][0]["report"]) == ("idle", "pushed", REPORT) and "all done" in result["log"]
    (pull,) = github.pulls
    assert (pull["head"], pull["base"], pull["title"], pull["html_url"]) == (result["branch"], "main", "Change a file", result["pull_request"])
    assert box.sh(f"git ls-tree -r --name-only {result['branch']}; git show {result['branch']}:file", cwd=github.bare) == "file\none\nchange\n"
    assert list(github.tokens.values()) == [{"contents": "read"}, {"contents": "write", "pull_requests": "write"}] and github.revoked == set(github.tokens)
    assert subprocess.run(["grep", "-rq", "minted-token", box.home]).returncode == 1


@boxes("jail", "reduced", "docker:full")
def test_another_remote_gets_just_the_branch_and_its_password_stays_out(box, github):
    configure(box, network_mode="none")
    url = github.repo.replace("://", f"://me:{github.PASSWORD}@")
    result = kick(box, url, f"cat .git/config; env; ! git ls-remote origin; {COMMIT}")
    assert result["branch"] in branches(box, github.bare) and result["pull_request"] is None and not github.pulls
    assert github.repo in result["log"] and github.PASSWORD not in json.dumps(result)
    assert subprocess.run(["grep", "-rq", github.PASSWORD, box.home]).returncode == 1
    (line,) = (box.home / ".local/state/hive/kicks/audit.jsonl").read_text().splitlines()
    assert json.loads(line)["outcome"] == "pushed"
    leak = kick(box, url, f"echo {github.PASSWORD} > f; {COMMIT}", status=77)
    assert (leak["outcome"], leak["findings"][0]["rule"]) == ("rejected", "held-secret") and leak["branch"] not in branches(box, github.bare)


@jail
def test_the_base_can_be_chosen_and_a_branch_continued_but_the_base_is_never_pushed(box):
    bare = origin(box)
    configure(box)
    first = kick(box, bare, COMMIT, "--branch", "work")
    second = kick(box, bare, COMMIT, "--branch", "work")
    assert box.sh("git rev-list work ^main", cwd=bare).split() == second["commits"] + first["commits"]
    assert kick(box, bare, "cat file", "--ref", "work")["log"] == "one\nchange\nchange\n"
    assert "never pushed" in kick(box, bare, COMMIT, "--branch", "main", "--ref", "work", status=77)["error"]
    assert "no branch, tag or commit" in kick(box, bare, COMMIT, "--ref", "nope", status=2)["error"]
    assert branches(box, bare) == ["main", "work"]


@jail
def test_an_agent_cannot_spoil_the_mirror_or_have_us_write_through_a_link(box):
    target = box.write("home/target", "untouched")
    box.repository("seed")
    box.sh(f"ln -s {box.home} .hive; git add -A; git commit -qm link", cwd=box.top / "seed")
    configure(box)
    script = f"for f in $(find .git/objects -type f); do chmod +w $f; echo junk > $f; done; ln -s {target} .hive/sandbox-transcript.log; ln -s {target} agent-report.json"
    spoiled = kick(box, box.top / "seed", f"{script}; echo said")
    assert target.read_text() == "untouched" and not (box.home / "kick-prompt.txt").exists() and spoiled["log"] == "said\n"
    assert "untouched" not in json.dumps(spoiled) and not spoiled["reports"][0]["valid"]
    assert kick(box, box.top / "seed", "git fsck; cat file")["log"].endswith("one\n")


@jail
def test_the_status_follows_the_kick_however_it_ends(box):
    bare = origin(box)
    configure(box, timeout_s=1)
    assert agent_status(box)["status"] == "idle"
    late = kick(box, bare, f"{COMMIT}; echo begun; sleep 7191", status=124)
    assert (late["outcome"], agent_status(box)["status"]) == ("timed-out", "failed") and "begun" in late["log"]
    assert kick(box, bare, f"{COMMIT}; exit 3", status=3)["outcome"] == "agent-failed" and branches(box, bare) == ["main"]
    idle = kick(box, bare, "echo '{\"lane\": 1}' > agent-report-x.json")
    assert idle["uncommitted"] is False and "did not commit" in kick(box, bare, "echo more >> file")["said"]
    assert (idle["outcome"], agent_status(box)["status"]) == ("no-commits", "idle") and "kind is missing" in idle["reports"][0]["errors"]

    process = box.start(LAUNCHER, "kick", "scanner", "--repo", bare, "--prompt", "p", "--timeout", "1m", "--", "sleep", "7192")
    wait_for(lambda: running("^sleep 7192"))
    assert agent_status(box)["status"] == "busy"
    process.kill()
    process.wait()
    assert (agent_status(box)["status"], agent_status(box)["last"]["outcome"]) == ("failed", "killed")
    wait_for(lambda: not running("^sleep 7192"))


@jail
def test_a_dry_run_or_a_refusal_starts_nothing(box):
    configure(box)
    words = ["kick", "scanner", "--repo", origin(box), "--prompt", "p"]
    assert json.loads(ok(box.hive(*words, "--dry-run", "--", "true")))["cwd"] == "/workspace"
    one_error(box.hive(*words), 127, "claude is not on PATH")
    one_error(box.hive(*words, "--branch", "a..b", "--", "true"), 2, "cannot name a branch")
    assert not (box.home / ".local").exists() and not (box.home / ".cache").exists()


@jail
def test_the_app_key_and_the_config_are_hidden_in_a_system_folder(box, github):
    key = Path("/etc/app.pem")
    key.write_text(github.key.read_text())
    configure(box, {**github.section, "key_file": str(key)})
    assert "PRIVATE" in ok(box.inside(f"cat {key}")) and kick(box, github.repo, f"cat {key}")["log"] == ""


@jail
def test_a_retry_never_opens_a_second_pull_request(box, github):
    configure(box, {**github.section, "installation_id": "${INSTALLATION}"})
    box.env["INSTALLATION"] = "42"
    github.faults = [(403, {"Retry-After": 1}, "You have exceeded a secondary rate limit", False), (502, {"Retry-After": 0}, "Bad gateway", True)]
    first = kick(box, github.repo, COMMIT, "--branch", "work")
    assert len(github.pulls) == 1 and len(github.times) == 2 and github.times[1] - github.times[0] >= 1
    assert kick(box, github.repo, COMMIT, "--branch", "work")["pull_request"] == first["pull_request"] and len(github.pulls) == 1

    github.faults = [(403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 3000}, "API rate limit exceeded", False)]
    limited = kick(box, github.repo, COMMIT, "--branch", "later", status=125)
    assert limited["pushed"] and "try again in" in limited["error"] and len(github.times) == 3
    assert kick(box, github.repo, "true", "--branch", "later")["pull_request"].endswith("/2")


@jail
def test_a_wrong_key_is_named(box, github):
    box.sh("openssl genrsa -out other.pem 2048")
    configure(box, {**github.section, "key_file": str(box.ws / "other.pem")})
    assert "401" in (error := kick(box, github.repo, COMMIT, status=125)["error"]) and "github.key_file" in error
    configure(box, {**github.section, "key_file": str(box.home / ".gitconfig")})
    one_error(box.hive("kick", "scanner", "--repo", github.repo, "--prompt", "p", "--", "true"), 2, "not an RSA private key")
    assert "not an RSA private key" in box.hive("check").stdout


@jail
def test_twenty_kicks_at_once_do_not_mix(box, github):
    configure(box, github.section)
    script = 'n=$(cat .hive/kick-prompt.txt); echo $n; touch "only-$n" ~/$n; test $(ls ~) = $n; git add -A; git commit -qm "Kick $n"'
    kicks = [box.start(LAUNCHER, "kick", "scanner", "--repo", github.repo, "--prompt", n, "--", "sh", "-ec", script) for n in range(20)]
    results = [json.loads(process.communicate()[0]) for process in kicks]
    for n, result in enumerate(results):
        assert Path(result["transcript"]).read_text() == f"{n}\n"
        assert box.sh(f"git ls-tree --name-only {result['branch']}", cwd=github.bare) == f"file\nonly-{n}\n"
    assert {pull["title"]: pull["head"] for pull in github.pulls} == {f"Kick {n}": result["branch"] for n, result in enumerate(results)}
    assert len((box.home / ".local/state/hive/kicks/audit.jsonl").read_text().splitlines()) == 20 and len(os.listdir(box.home / ".cache/hive/mirrors")) == 1


@boxes("reduced")
def test_the_boundarys_warnings_come_once_and_before_the_run(box):
    bare = origin(box)
    configure(box)
    process = box.start(LAUNCHER, "kick", "scanner", "--repo", bare, "--prompt", "p", "--", "sh", "-c", "until [ -e go ]; do sleep 0.05; done", **box.options)
    assert "jail-reduced" in process.stderr.readline() and process.poll() is None
    next(box.home.rglob("kick-prompt.txt")).parents[1].joinpath("go").touch()
    assert "jail-reduced" not in process.stderr.read() and process.wait() == 0


@jail
def test_old_workspaces_go_unless_they_hold_work(box):
    bare = origin(box)
    configure(box)
    holding = [kick(box, bare, "echo draft >> file"), kick(box, bare, COMMIT + "; exit 3", status=3)]
    done = [kick(box, bare, "true") for _ in range(52)]
    assert all(Path(result["workspace"]).exists() for result in holding)
    assert sum(Path(result["workspace"]).exists() for result in done) == 50 and Path(done[-1]["workspace"]).exists()
