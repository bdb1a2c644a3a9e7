"""--git and --registry-logins, with the real git, git-lfs and package clients against a real Gitea."""

import io
import json
import re
import zipfile

import pytest

from gitea import HOST, PASSWORD
from harness import CHECKOUT, boxes, needs, ok, one_error
from mocks import GitHub

pytestmark = pytest.mark.slow
everywhere = boxes("jail", "reduced", "docker:full")
both_ways = pytest.mark.parametrize("transport", ["https", "ssh"])
READ, PUSH = ("--git", "read"), ("--git", "push")
AWS_KEY = "AKIA" + "DUMMY0DUMMY0DUMM"
COMMIT = "commit() { mkdir -p $(dirname $1); echo ${2:-$1} >> $1; git add $1; git commit -qm $1; }; "


def clone(op, gitea, transport, name="app"):
    op.owner = gitea.new_owner()
    url = gitea.new_repository(op.owner, name, transport)
    op.sh(f"git clone -q {url} .")
    return url


def refs(op, url="origin"):
    return {ref: commit for commit, ref in map(str.split, op.sh(f"git ls-remote {url}").splitlines())}


def uses(op):
    return json.loads(ok(op.hive("log", "--json")))["credentials"]


def finds(secret):
    """A script that prints where the secret can be read, and succeeds."""
    places = '. "$HOME" /tmp /run /proc/[0-9]*/environ /proc/[0-9]*/cmdline'
    return f"grep -rlsD skip '{secret[:-1]}[{secret[-1]}]' {places} || true"


@everywhere
@both_ways
def test_git_reads_a_private_repository_with_lfs_and_a_submodule(box, gitea, transport):
    url = clone(box, gitea, transport)
    library = gitea.new_repository(box.owner, "library", transport)
    box.sh(f"""git submodule -q add {library}; git lfs track '*.bin'; seq 50000 > data.bin
               git add -A; git commit -qm more; git push -q""")
    fetch = f"git fetch -q; git clone -q --recurse-submodules {url} copy; cmp data.bin copy/data.bin"
    box.fails("git fetch", saying="--git read")
    script = f"{fetch}; cat copy/library/README.md; {finds(gitea.token)}; echo ${{SSH_AUTH_SOCK:-no agent}}"
    assert ok(box.inside(script, *READ)).split() == ["#", "library", "no", "agent"]
    seen = {(use["host"].partition(":")[0], use["target"].split()[0], use["verdict"]) for use in uses(box)}
    assert {("gitea.test", f"{box.owner}/{name}", "allowed") for name in ("app", "library")} <= seen
    box.fails("git push origin HEAD:topic", *READ, saying="--git push")
    assert "refs/heads/topic" not in refs(box)


@everywhere
@both_ways
def test_git_pushes_a_branch_and_rewrites_its_own_commits(box, gitea, transport):
    clone(box, gitea, transport)
    large = "head -c 3000000 /dev/urandom | base64 | tr -d A-Z > large; git add large"
    ok(
        box.inside(
            f"{COMMIT} git switch -qc topic; commit a; git push -qu origin topic; {large}; commit b; git push -q", *PUSH
        )
    )
    assert refs(box)["refs/heads/topic"] == box.sh("git rev-parse HEAD").strip()
    ok(box.inside("git commit -q --amend -m other; git push -q --force-with-lease", *PUSH))
    assert refs(box)["refs/heads/topic"] == box.sh("git rev-parse HEAD").strip()
    assert any(use["method"] == "PUSH" and "refs/heads/topic" in use["target"] for use in uses(box))


@both_ways
def test_a_refused_push_says_why_and_changes_nothing(op, gitea, transport):
    clone(op, gitea, transport)
    op.sh(f"{COMMIT} git switch -qc theirs; commit theirs; git push -q origin theirs; git switch -q main")
    op.sh(f"{COMMIT} commit more; git push -q origin main main:release")
    before = refs(op)
    attempts = {
        "commit a; git push origin HEAD:main": "the default branch is never pushed",
        "git push origin :theirs": "a deletion is never pushed",
        "git tag v1; git push origin v1": "a tag is never pushed",
        "git push origin HEAD:refs/notes/x": "only a branch",
        "commit b; git push -f origin HEAD:theirs": "did not push",
        "git push -f origin HEAD^:release": "did not push",
        f"git push origin HEAD:refs/heads/{AWS_KEY}": "name holds a secret",
        f"commit key {AWS_KEY}; git rm -q key; git commit -qm gone; git push origin HEAD:refs/heads/c": "in key",
        "commit .github/workflows/ci.yml; git push origin HEAD:refs/heads/e": "in .github/workflows/ci.yml",
        "git lfs track '*.bin'; commit f.bin; git push origin HEAD:refs/heads/f": "Git LFS cannot be scanned",
    }
    if transport == "https":
        attempts[f"commit token {gitea.token}; git push origin HEAD:refs/heads/d"] = "held-secret in token"
    script = "".join(f"git switch -q --detach main; ({attempt}) 2>&1 && exit 1; echo ===; " for attempt in attempts)
    said = ok(op.inside(COMMIT + script, *PUSH)).split("===")
    for reason, output in zip(attempts.values(), said, strict=False):
        assert reason in output and gitea.token not in output
    assert refs(op) == before
    assert sum(use["verdict"] == "refused" for use in uses(op)) >= len(attempts) - 1
    op.sh(f"{COMMIT} git switch -q --detach main; commit a; git push -q origin HEAD:main :theirs v1")


@both_ways
def test_only_the_operators_own_remotes_and_patterns_are_covered(op, gitea, transport):
    clone(op, gitea, transport)
    other = gitea.new_repository(op.owner, "other", transport)
    op.stops(f"git ls-remote {other}", *READ, saying="--git-repo")
    op.fails(f"git remote add other {other}; git fetch other", *READ, saying="--git-repo")
    op.fails(f"git ls-remote {other}", *READ, saying="--git-repo")
    ok(op.inside(f"git clone -q {other} inner", *READ, "--git-repo", f"{other.rpartition('/')[0]}/oth*"))
    op.fails("git -C inner fetch", *READ, saying="while an agent ran")
    op.fails("git fetch", *READ, cwd=op.ws / "inner", saying="while an agent ran")
    fresh = op.folder("home/fresh")
    op.sh(f"git init -q; git remote add origin {other}", cwd=fresh)
    ok(op.inside("git fetch -q", *READ, cwd=fresh))


def test_a_submodule_or_a_planted_git_folder_grants_no_more(op, gitea):
    clone(op, gitea, "https")
    library, other = (gitea.new_repository(op.owner, name, "https") for name in ("library", "other"))
    op.sh(f"git submodule -q add {library}")
    op.stops("git -C library push -q origin HEAD:refs/heads/topic", *PUSH, saying="--git-repo")
    plant = f"git clone -q --bare . a/.git/.git; git -C a/.git/.git remote set-url origin {other};"
    ok(op.inside(f"{plant} cp -r a/.git/.git/* .git/modules; git config -f .gitmodules submodule.b.url {other}"))
    op.stops(f"git ls-remote {other}", *READ, saying="--git-repo")


def test_the_login_for_git_opens_nothing_else_on_its_host(op, gitea):
    clone(op, gitea, "https")
    paths = ["api/v1/user", f"api/v1/repos/{op.owner}/app", f"{op.owner}/app.git/../../api/v1/user/info/refs"]
    script = "".join(
        f"curl -s --path-as-is -o /dev/null -w '%{{http_code}} ' https://{HOST}/{path}; " for path in paths
    )
    assert all(int(status) >= 400 for status in ok(op.inside(script, *READ)).split())
    assert op.sh(script.replace("curl", f"curl -u op:{PASSWORD} --cacert $SSL_CERT_FILE")).startswith("200 200")


def test_the_github_app_serves_an_operator_who_has_no_login(op):
    with GitHub(op) as github:
        op.repository()
        op.sh(f"git push -q {github.bare} main; git remote add origin {github.repo}")
        op.configure(github={**github.section, "base_url": github.url})
        op.fails("git fetch -q", "--allow", github.url.removeprefix("http://"), saying="--git read")
        assert (
            ok(
                op.inside(
                    f"{COMMIT} git fetch -q; commit a; git push -q origin HEAD:topic; {finds('minted-token')}", *PUSH
                )
            )
            == ""
        )
        assert "topic" in op.sh("git branch", cwd=github.bare)
        assert github.tokens and github.revoked == set(github.tokens)


def test_a_named_sandbox_clones_with_a_pattern(op, gitea):
    url = gitea.new_repository(gitea.new_owner(), "app", "https")
    op.configure(environments={"dev": {"policy": {"git": "read", "git_repos": [url]}}})
    assert ok(op.within("one", f"git clone -q {url} app; cat app/README.md", "--environment", "dev")).split() == [
        "#",
        "app",
    ]


@pytest.mark.parametrize(
    "flags", [("--git", "write"), ("--git-repo", "app"), ("--secret", "TOKEN"), ("--logins", "both")]
)
def test_a_bad_value_is_one_error(op, flags):
    one_error(op.inside("true", *flags), 2, flags[0])


@everywhere
def test_npm_installs_from_a_private_registry_and_cannot_publish(box, gitea):
    owner = gitea.new_owner()
    registry = f"//{HOST}/api/packages/{owner}/npm/"
    box.write("home/.npmrc", f"@{owner}:registry=https:{registry}\n{registry}:_authToken={gitea.token}\n")
    box.write(box.ws / "private/package.json", json.dumps({"name": f"@{owner}/private", "version": "1.0.0"}))
    box.write(box.ws / "package.json", "{}")
    box.sh("cd private; npm publish --silent; npm version --silent patch")
    install = f"npm install --no-audit --fetch-retries 0 @{owner}/private >&2"
    box.fails(install, saying="E40[13]")
    assert ok(box.inside(f"{install}; {finds(gitea.token)}", "--registry-logins")) == ""
    assert json.loads((box.ws / f"node_modules/@{owner}/private/package.json").read_text())["version"] == "1.0.0"
    assert {use["credential"] for use in uses(box)} == {"npm"}
    box.stops("cd private; npm publish", "--registry-logins", saying="ENEEDAUTH")
    unpublish = f"curl -fsS -X DELETE https:{registry}@{owner}%2fprivate/-rev/1"
    box.fails(unpublish, "--registry-logins", saying="401")


def archive(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as packed:
        for name, text in files.items():
            packed.writestr(name, text)
    return content.getvalue()


def pip_registry(op, gitea, owner):
    index = f"https://op:{gitea.token}@{HOST}/api/packages/{owner}/pypi"
    info = {
        "METADATA": "Metadata-Version: 2.1\nName: private\nVersion: 1.0\n",
        "WHEEL": "Wheel-Version: 1.0\n",
        "RECORD": "",
    }
    wheel = op.top / "private-1.0-py3-none-any.whl"
    wheel.write_bytes(archive({f"private-1.0.dist-info/{name}": text for name, text in info.items()}))
    form = f"-F name=private -F version=1.0 -F content=@{wheel} -F sha256_digest=$(sha256sum < {wheel} | cut -c-64)"
    op.sh(f"curl -fsS --cacert $SSL_CERT_FILE {form} {index}")
    op.write("home/.config/pip/pip.conf", f"[global]\nindex-url = {index}/simple\nretries = 0\n")
    return "python3 -m pip download --no-input private"


def go_registry(op, gitea, owner):
    module = archive({"example.test/private@v1.0.0/go.mod": "module example.test/private\n"})
    gitea.api("PUT", f"packages/{owner}/go/upload", module, "application/zip")
    op.write("home/.config/go/env", f"GOPROXY=https://{HOST}/api/packages/{owner}/go\nGONOSUMDB=example.test\n")
    op.write("home/.netrc", f"machine gitea.test login op password {gitea.token}\n", 0o600)
    return "go mod download example.test/private@v1.0.0"


def cargo_registry(op, gitea, owner):
    needs("cargo that knows sparse registries")
    op.env["PATH"] = f"{CHECKOUT}/build/rust/bin:{op.env['PATH']}"
    index = f"sparse+https://{HOST}/api/packages/{owner}/cargo/"
    settings = f'[registries.own]\nindex = "{index}"\ncredential-provider = "cargo:token"\n'
    op.write("home/.cargo/config.toml", f'{settings}[http]\ncainfo = "{op.env["SSL_CERT_FILE"]}"\n')
    op.write("home/.cargo/credentials.toml", f'[registries.own]\ntoken = "Bearer {gitea.token}"\n', 0o600)
    op.sh("""cargo new -q --lib --vcs none ../private; cargo init -q --vcs none --name app
             echo 'private = {version = "0.1", registry = "own"}' >> Cargo.toml
             cd ../private; cargo publish -q --no-verify --registry own""")
    return "cargo fetch"


def maven_registry(op, gitea, owner):
    """Maven's plugins are not to be had, but it fetches a parent without any."""
    name = "<groupId>test</groupId><artifactId>private</artifactId><version>1</version>"
    model = "<modelVersion>4.0.0</modelVersion><packaging>pom</packaging>"
    pom = f"<project>{model}{name}</project>".encode()
    gitea.api("PUT", f"packages/{owner}/maven/test/private/1/private-1.pom", pom, "text/xml")
    op.write(op.ws / "pom.xml", f"<project>{model}<parent>{name}</parent><artifactId>app</artifactId></project>")
    server = f"<server><id>own</id><username>op</username><password>{gitea.token}</password></server>"
    mirror = f"<mirror><id>own</id><mirrorOf>*</mirrorOf><url>https://{HOST}/api/packages/{owner}/maven</url></mirror>"
    op.write("home/.m2/settings.xml", f"<settings><servers>{server}</servers><mirrors>{mirror}</mirrors></settings>")
    return "mvn -q -s ~/.m2/settings.xml validate >&2"  # Java finds the home folder in /etc/passwd, and not in HOME.


@pytest.mark.parametrize("registry", [pip_registry, go_registry, cargo_registry, maven_registry])
def test_other_clients_read_a_private_registry(op, gitea, registry):
    download = registry(op, gitea, gitea.new_owner())
    op.fails(download, "--allow", HOST)
    assert ok(op.inside(f"{download} >&2; {finds(gitea.token)}", "--registry-logins")) == ""
    client = re.sub("_registry", "", registry.__name__)
    assert (client, "GET", "allowed") in {(use["credential"], use["method"], use["verdict"]) for use in uses(op)}
