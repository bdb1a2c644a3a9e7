"""The broker, through `hive-launch push`."""

import base64
import json
import shutil

import pytest
from harness import ok, one_error

# In pieces, so that this file passes the scan itself.
TOKEN = "ghp" + "_" + "a1B2" * 9
SECRETS = {
    "github-token": TOKEN,
    "aws-key": "AKIA" + "DUMMY0123456789X",
    "model-key": "sk-" + "ant-api03-" + "dummy_0123" * 4,
    "jwt": ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in (b'{"alg":"HS256"}', b'{"sub":"dummy"}', b"signature")),
    "private-key": "-----BEGIN OPENSSH " + "PRIVATE KEY-----\\nbody",
    "held-secret": "plain words that this run held",
}
SAVE = "git add -Af; git commit -q --allow-empty -m"


@pytest.fixture
def work(op):
    op.repository("seed")
    op.write("seed/.github/workflows/ci.yml", "old")
    op.write("seed/fixture", f"{TOKEN}\n")
    op.sh(f"{SAVE} two; echo new > .github/workflows/ci.yml; {SAVE} three; git clone -q --bare . ../origin.git; git clone -q ../origin.git {op.ws}", cwd=op.top / "seed")
    op.bare = op.top / "origin.git"
    return op


def push(op, *flags, **options):
    return op.hive("push", "--remote", op.bare, "--base", "main", "--branch", "work", *flags, env={"MY_API_TOKEN": SECRETS["held-secret"]}, **options)


def pushed(op):
    return op.run("git", "rev-parse", "-q", "--verify", "work", cwd=op.bare).stdout


def rejects(op, file, rule, commit="HEAD", *flags):
    before, run = op.sh("git rev-parse HEAD; git status --short"), push(op, *flags)
    assert run.returncode == 77 and f"commit {op.sh(f'git rev-parse {commit}').strip()}, {file}: {rule}" in run.stderr, run.stderr
    assert not pushed(op) and op.sh("git rev-parse HEAD; git status --short") == before
    assert not any(secret in run.stdout + run.stderr for secret in SECRETS.values())


@pytest.mark.parametrize("rule", SECRETS)
def test_a_secret_is_found_even_if_a_later_commit_removes_it(work, rule):
    work.write("home/ws/notes", f"key = '{SECRETS[rule]}'\n")
    work.sh(f"{SAVE} add; git rm -q notes; {SAVE} remove")
    rejects(work, "notes", rule, "HEAD~")


@pytest.mark.parametrize("script, file, rule", [
    (f"{SAVE} 'use {TOKEN}'", "(commit message)", "github-token"),
    (f"git commit -q --allow-empty -m m --author '{TOKEN} <a@b>'", "(commit message)", "github-token"),
    (f"(head -c 5000000 /dev/urandom; printf '\\0{TOKEN}\\0') > blob; echo '* binary' > .gitattributes; {SAVE} m", "blob", "github-token"),
    (f"echo {TOKEN} | iconv -t UTF-16 > wide; {SAVE} m", "wide", "github-token"),
    (f"echo 'x:{SECRETS['held-secret']}' | base64 > coded; {SAVE} m", "coded", "held-secret"),
    (f"printf %s 'a\\nAIza{'x' * 35}' > notebook; {SAVE} m", "notebook", "model-key"),
    (f"openssl genrsa 2048 | base64 > secret.yaml; {SAVE} m", "secret.yaml", "private-key"),
    (f"echo version https://git-lfs.github.com/spec/v1 > large; {SAVE} m", "large", "lfs-pointer"),
    (f"ln -s {TOKEN} link; {SAVE} m", "link", "github-token"),
    (f"touch {TOKEN}; {SAVE} m", "(a file whose name holds a secret)", "secret-in-name"),
    (f"git checkout -qb side; {SAVE} side; git checkout -q -; {SAVE} m; git merge -q --no-commit side; echo {TOKEN} > evil; {SAVE} merge", "evil", "github-token"),
    (f"touch .github/workflows/new.yml; {SAVE} m", ".github/workflows/new.yml", "protected-path"),
    (f"git mv .github/workflows/ci.yml elsewhere; {SAVE} m", ".github/workflows/ci.yml", "protected-path"),
    (f"git rm -qr .github; {SAVE} m", ".github/workflows/ci.yml", "protected-path"),
    (f"chmod +x .github/workflows/ci.yml; {SAVE} m", ".github/workflows/ci.yml", "protected-path"),
    (f"mkdir .hive; touch .hive/log; {SAVE} m", ".hive/log", "protected-path"),
    ("git reset -q --hard $(git commit-tree -m revert -p HEAD -p HEAD~ HEAD~^{tree})", ".github/workflows/ci.yml", "protected-path"),
    (f"git checkout -q --orphan other; git rm -qrf .; {SAVE} m", "(history)", "unrelated-to-base"),
])
def test_each_hiding_place_is_rejected(work, script, file, rule):
    work.sh(script)
    rejects(work, file, rule)


def test_protected_paths_can_be_added_and_lifted(work):
    work.sh(f"mkdir -p a/deploy; touch a/deploy/x.tf; echo more >> .github/workflows/ci.yml; {SAVE} m")
    work.configure(agent_sandbox={"protected_paths": ["!.github/workflows/"]})
    rejects(work, "a/deploy/x.tf", "protected-path", "HEAD", "--protect", "*.tf")
    ok(push(work))


def test_ordinary_work_goes_through_as_a_new_branch_or_a_fast_forward(work):
    assert "no new commits" in push(work).stderr and not pushed(work)
    work.write("home/ws/owners/parser.py", f"HEAD = '{SECRETS['private-key'][:-6]}'\n")
    work.sh(f"git mv fixture moved; echo more >> moved; echo 'task-{'a' * 40} eyJ' > text; {SAVE} one; git gc -q")
    assert "pass the scan" in push(work, "--dry-run").stderr and not pushed(work)
    assert json.loads(ok(push(work, "--json")))["pushed"] and pushed(work) == work.sh("git rev-parse HEAD")
    # The base moves on, with a change to a protected file, and is merged.
    work.sh(f"echo newer > .github/workflows/ci.yml; {SAVE} four; git push -q ../origin.git main", cwd=work.top / "seed")
    work.sh("git pull -q --no-rebase; git worktree add -q --detach ../linked")
    ok(push(work, cwd=work.home / "linked"))
    assert (tip := pushed(work)) == work.sh("git rev-parse HEAD")
    work.sh("git commit -q --amend -m rewritten")
    one_error(push(work), 77, "fast-forward")
    one_error(push(work, "--branch", "main"), 77, "never pushed")
    one_error(push(work, "--remote", "origin"), 2, "not a remote's name")
    assert pushed(work) == tip


def test_a_merge_cannot_undo_the_bases_protected_change_on_a_published_branch(work):
    work.sh(f"{SAVE} m")
    ok(push(work))
    work.sh(f"echo newer > .github/workflows/ci.yml; {SAVE} four; git push -q ../origin.git main", cwd=work.top / "seed")
    work.sh("git fetch -q; git merge -q -s ours origin/main")
    assert "ci.yml: protected-path" in push(work).stderr and pushed(work) == work.sh("git rev-parse HEAD~")


def test_a_fixture_may_look_like_a_token_but_not_be_one_of_ours(work):
    work.sh(f"mkdir testdata; echo new {TOKEN} > testdata/t; {SAVE} m")
    ok(push(work, "--fixture", "testdata/", "--dry-run"))
    work.sh(f"echo '{SECRETS['held-secret']}' > testdata/t; {SAVE} m")
    rejects(work, "testdata/t", "held-secret", "HEAD", "--fixture", "testdata/")


def test_a_servers_reason_is_passed_on(work):
    work.write(work.bare / "hooks/pre-receive", "#!/bin/sh\necho; echo 'rule 1:'; echo sign it; exit 1\n", 0o755)
    work.sh(f"{SAVE} m")
    one_error(push(work), 125, "hook declined", "rule 1: sign it")


def test_nothing_of_the_workspaces_config_or_hooks_runs(work):
    trap = work.tool("trap", f"touch {work.home}/sprung")
    work.sh(f"""{SAVE} m; for hook in pre-push reference-transaction; do cp {trap} .git/hooks/$hook; done
        for key in core.fsmonitor uploadpack.packObjectsHook diff.external core.alternateRefsCommand; do git config $key {trap}; done
        git config url./elsewhere.insteadOf {work.bare}""")
    ok(push(work))
    assert pushed(work) and not (work.home / "sprung").exists()
    work.sh("git status")
    assert (work.home / "sprung").exists()


def test_a_replacement_or_a_forged_object_cannot_show_the_scan_something_else(work):
    work.sh(f"echo new {TOKEN} > notes; {SAVE} m; git replace HEAD:notes $(echo clean | git hash-object -w --stdin)")
    assert work.sh("git show HEAD:notes") == "clean\n"
    rejects(work, "notes", "github-token")
    work.sh("git replace -d $(git replace -l); file() { git rev-parse $1 | sed 's#..#.git/objects/&/#'; }; cp -f $(file $(echo clean | git hash-object --stdin)) $(file HEAD:notes)")
    one_error(push(work), 77, "damaged")


@pytest.mark.parametrize("lead", ["echo $OTHER/objects > .git/objects/info/alternates", "rm -rf .git/objects; ln -s $OTHER/objects .git/objects",
                                  "cd $OTHER/objects; for f in */*; do mkdir -p ~/ws/.git/objects/${f%/*}; ln -sf $PWD/$f ~/ws/.git/objects/$f; done",
                                  "rm -rf .git; ln -s $OTHER .git", "rm -rf .git; echo gitdir: $OTHER > .git"])
def test_the_workspace_cannot_lead_to_another_repositorys_commits(work, lead):
    work.sh(f"git clone -q {work.bare} ../private; cd ../private; echo private > file; {SAVE} m; git rev-parse HEAD > ~/ws/.git/HEAD")
    work.sh(lead, env={"OTHER": work.home / "private/.git"})
    assert work.sh("git show HEAD:file") == "private\n"
    one_error(push(work), 77)
    assert not pushed(work)


def test_a_pull_request_is_opened_through_gh(work):
    work.sh("git commit -q --allow-empty -m '--title $(x)' -m why")
    (work.folder("only-git") / "git").symlink_to(shutil.which("git"))  # The machine may have a gh of its own.
    whole_path, work.env["PATH"] = work.env["PATH"], work.top / "only-git"
    one_error(push(work, "--pr"), 127, "needs gh")
    work.env["PATH"] = whole_path
    work.tool("gh", f'ls -A; printf "%s\\n" "$@" > {work.home}/asked; echo https://example.test/pull/1')
    assert ok(push(work, "--pr")) == "https://example.test/pull/1\n"
    assert (work.home / "asked").read_text().splitlines()[4:] == ["--base", "main", "--head", "work", "--title", "--title $(x)", "--body", "why"]
