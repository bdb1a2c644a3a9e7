"""The real gh, against a mock GitHub."""

import json
import shlex

import pytest

from github import TOKEN, GitHub
from harness import CHECKOUT, LAUNCHER, boxes, missing, ok
from vendors import Anthropic

pytestmark = pytest.mark.slow
PUSH = ("--git", "push", "--git-repo", "github.com/hive/app")
TASK = """
    gh auth status >&2
    gh repo fork hive/app --clone -- -q; cd app
    git switch -qc fix; echo two >> file; git commit -qam fix; git push -qu origin fix
    pull=$(gh pr create --repo hive/app --head op:fix --title Fix --body Because)
    gh pr edit $pull --title Better; gh pr comment $pull --body Ready
    issue=$(gh issue create --repo hive/app --title Bug --body Seen)
    gh issue comment $issue --body Again
    gh pr view $pull --json title --jq .title; gh issue list --repo hive/app
    gh pr view $pull; gh repo view hive/app --json name
"""
CHANGES = ["POST", "createPullRequest", "updatePullRequest", "addComment", "createIssue", "addComment"]


@pytest.fixture
def github(op, sites):
    if not (CHECKOUT / "build/gh/bin/gh").exists():
        missing("gh")
    op.env.update(PATH=f"{op.env['PATH']}:{CHECKOUT}/build/gh/bin", GH_NO_UPDATE_NOTIFIER="1")
    account = f"oauth_token: {TOKEN}"
    op.write("home/.config/gh/hosts.yml", f"github.com:\n  user: op\n  {account}\n  users:\n    op:\n      {account}\n")
    op.write("home/.config/gh/config.yml", "version: 1\n")
    (op.top / "github").mkdir()
    mock = GitHub(sites, op.top / "github")
    for name in ("hive/app", "hive/other"):
        mock.add_repository(name)
    yield mock
    assert mock.faults == []


@boxes("jail", "reduced", "docker:full")
def test_gh_forks_pushes_and_opens_a_pull_request(box, github):
    search = f"grep -rlsD skip '{TOKEN[:-1]}[{TOKEN[-1]}]' . ~ /tmp /proc/[0-9]*/environ || true; gh auth token"
    said = ok(box.inside(TASK + search, *PUSH))
    assert "Better" in said and "Bug" in said and TOKEN not in said and "/environ" not in said
    assert [change[0] for change in github.changes] == CHANGES
    assert github.branches("op/app") == ["fix", "main"] and github.branches("hive/app") == ["main"]
    ok(box.inside("cd app; git commit -q --amend -m again; git push -qf", *PUSH))
    box.fails("cd app; git fetch origin", "--git", "read", saying="--git-repo")


def test_the_contributors_recipe_does_the_task_with_the_real_claude(op, github, sites):
    op.use_real_clis()
    vendor = Anthropic(sites, f"set -e; cd $HIVE_WORKSPACE_DIR; {TASK}")
    vendor.log_in(op)
    # This copy does not build, because the tester cannot write the checkout.
    op.sh(
        f"""mkdir build; cp -r {CHECKOUT}/Justfile {CHECKOUT}/scripts .; ln -s {LAUNCHER} build
            echo true > scripts/build"""
    )
    ok(op.run("just", "contribute-hive", "claude", "jail", "--git-repo", "github.com/hive/app", "--prompt", "go"))
    assert [change[0] for change in github.changes] == CHANGES, vendor.model.bodies[-1][-2000:]
    assert (op.home / "workspace/app/file").read_text() == "one\ntwo\n"


def graphql(query):
    return f"gh api graphql -f query={shlex.quote(query)}"


def test_gh_cannot_do_anything_else(op, github, sites):
    pull = github.change("createPullRequest", {"repositoryId": "node0", "title": "Theirs"})["pullRequest"]
    elsewhere = github.change("createIssue", {"repositoryId": "node1", "title": "Private"})["issue"]
    github.changes.clear()
    target = f'input: {{pullRequestId: "{pull["id"]}"'
    merge = f"mergePullRequest({target}}}) {{clientMutationId}}"
    attempts = {
        f"gh pr review {pull['url']} --approve": "addPullRequestReview",
        f"gh pr close {pull['url']}": "closePullRequest",
        "gh repo delete hive/app --yes": "DELETE",
        "gh repo edit hive/app --description x": "PATCH",
        "gh secret list --repo hive/app": "/actions/secrets",
        "echo x | gh gist create -": "/gists",
        "gh api -X PUT repos/hive/app/pulls/2/merge": "PUT",
        "gh api -X PUT repos/hive/app/contents/x -f message=m -f content=eA==": "PUT",
        "gh api repos/hive/app/git/refs -f ref=refs/heads/x -f sha=0": "POST",
        "gh api repos/hive/app/actions/workflows/1/dispatches -f ref=main": "POST",
        "gh api -X PATCH repos/hive/app/pulls/2 -f state=closed": "state",
        graphql(f"mutation {{addComment: {merge}}}"): "mergePullRequest",
        graphql(f"mutation {{...F}} fragment F on Mutation {{{merge}}}"): "mergePullRequest",
        graphql(f"mutation {{updatePullRequest({target}, state: CLOSED}}) {{clientMutationId}}}}"): "state",
        graphql('{viewer {repository(name: "x") {object(expression: "HEAD:f") {... on Blob {text}}}}}'): "Blob",
        graphql(
            f'mutation {{addComment(input: {{subjectId: "{elsewhere["id"]}", body: "x"}}) {{clientMutationId}}}}'
        ): "hive/other",
        "gh api repos/hive/app/pulls -f head=stranger:main -f base=main": "stranger/app",
        "gh issue list --repo hive/other": "--git-repo",
        f"gh issue create --repo hive/app --title t --body {TOKEN}": "secret",
        "gh api repos/hive/app/issues -f title=AKIA" + "DUMMY0DUMMY0DUMM": "secret",
    }
    script = "".join(f"({attempt}) 2>&1 && exit 1; echo ===; " for attempt in attempts)
    for reason, said in zip(attempts.values(), ok(op.inside(script, *PUSH)).split("==="), strict=False):
        assert "hive-launch" in said and reason in said
    assert "dummy-clone" in op.sh("gh api repos/hive/app")
    assert "dummy-clone" not in ok(op.inside("gh api repos/hive/app", *PUSH))
    create = "gh issue create --repo hive/app --title t --body b"
    op.fails(create, "--git", "read", *PUSH[2:], saying="--git push")
    log = json.loads(ok(op.hive("log", "--json")))["credentials"]
    assert {(use["credential"], use["verdict"]) for use in log} == {("gh", "allowed"), ("gh", "refused")}
    op.fails("gh api repos/hive/other", *PUSH, saying="Not Found")
    assert github.changes == []
    op.sh(f"gh api repos/hive/other; {graphql(f'mutation {{{merge}}}')}")
    assert [change[0] for change in github.changes] == ["mergePullRequest"]
