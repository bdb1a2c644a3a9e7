"""Every backend has a confined path: its packages, the image, and engines that cannot work."""

import hashlib
import io
import json
import platform
import tarfile
import zipfile

import pytest

from harness import CHECKOUT, LAUNCHER, boxes, missing, ok, one_error
from mocks import Mock, Model
from test_kick import COMMIT, branches, configure, kick, origin

ROW = """
  {name}:
    <<: *unconfinable
    binary: {name}
    package: {package}
    mechanism: It ships no sandbox.
    escape_hatch: HIVE_{name}_UNCONFINED
    postures: *plain
"""


def rows(op):
    return {row["name"]: row for row in json.loads(ok(op.hive("matrix", "--format", "json")))}


def test_every_row_has_a_package_and_is_verified_or_says_that_it_was_never_run(op):
    for name, row in rows(op).items():
        assert row["packages"] and row["verifiable"] != row["never_run"], name
    assert "never run" in next(line for line in ok(op.hive("matrix")).splitlines() if line.startswith("omnigent"))
    op.tool("omnigent", 'echo "$@"'), op.tool("pi")
    said = op.hive("run", "omnigent", "jail")
    assert ok(said) == "run --server local\n" and "never been run" in said.stderr
    assert "never" not in op.hive("run", "pi", "jail").stderr


@pytest.mark.parametrize(
    "backend", ["claude", "codex", "copilot", "muse", "opencode", "goose", "pi", "aider", "kilo", "omp"]
)
def test_the_reasoning_effort_is_passed_on(op, backend):
    op.tool(backend)
    plan = op.plan(backend, "jail", "--prompt", "go", env={"AGENT_REASONING_EFFORT": "medium"})
    del plan["env"]["AGENT_REASONING_EFFORT"]
    assert "medium" in json.dumps([plan["argv"], plan["env"]])


class Files(Mock):
    def __init__(self):
        super().__init__()
        self.files = {}

    def answer(self, method, path, headers, body):
        return (200, {"Content-Type": "text/html"}, self.files[path]) if path in self.files else (404, {}, b"")

    def offer(self, name, content):
        self.files[f"/{name}"] = content
        return {"url": f"{self.url}/{name}", "sha256": hashlib.sha256(content).hexdigest()}


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def wheel():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("snake.py", "def main():\n    print('snake')\n")
        archive.writestr("snake-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: snake\nVersion: 1\n")
        archive.writestr("snake-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("snake-1.dist-info/entry_points.txt", "[console_scripts]\nsnake = snake:main\n")
        archive.writestr("snake-1.dist-info/RECORD", "")
    return packed.getvalue()


def build_image(op, packages, *names, **env):
    """The copy of the scripts does not build the launcher, because the tester cannot write the checkout."""
    copy = op.folder("copy")
    op.sh(
        f"""mkdir -p build; cp -r {CHECKOUT}/scripts {CHECKOUT}/containers .; cp {LAUNCHER}* build
            echo true > scripts/build""",
        cwd=copy,
    )
    added = "".join(ROW.format(name=name, package=json.dumps(package)) for name, package in packages.items())
    matrix = op.write("matrix", (CHECKOUT / "backends.conf").read_text() + added)
    op.env["HIVE_CONTRIBUTOR_IMAGE"] = f"localhost/{op.top.name.replace('_', '0')}:test"
    options = {
        "HIVE_BASE_IMAGE": "localhost/hive-contributor:latest",
        "HIVE_IMAGE_BUILD_ARGS": "--network=host",
        "HIVE_IMAGE_EXTRAS": "no",
    }
    return op.run(copy / "scripts/image", "--matrix", matrix, *names, env={**options, **env}, timeout=600)


@boxes("docker:full")
def test_the_image_is_built_from_urls_with_checksums_and_from_several_packages(box):
    with Files() as server:
        script = b"#!/bin/sh\necho %s\n"
        manifest = b'{"name": "packed", "version": "1.0.0", "bin": {"packed": "run"}}'
        elsewhere = {"url": f"{server.url}/missing", "sha256": "0" * 64}
        archive = server.offer("a.tar.gz", tarball({"v1/bin/inner": script % b"archived"}))
        unchecked = server.offer("bare", script % b"bare")
        server.offer("simple/snake/", b'<a href="/snake-1-py3-none-any.whl">x</a>')
        server.offer("snake-1-py3-none-any.whl", wheel())
        packages = {
            "archived": {"x86_64": elsewhere, "aarch64": elsewhere, platform.machine(): archive, "program": "inner"},
            "bare": {"url": unchecked["url"]},
            "snake": [
                {"pypi": "snake", "version": "1"},
                {
                    **server.offer(
                        "p.tgz", tarball({"package/package.json": manifest, "package/run": script % b"packed"})
                    ),
                    "for_npm": True,
                },
            ],
            "wrong": {**archive, "sha256": "0" * 64},
        }
        one_error(build_image(box, packages, "wrong"), 2, "does not have the SHA-256")
        one_error(build_image(box, packages, "bare"), 2, "HIVE_BARE_SHA256")
        ok(
            build_image(
                box,
                packages,
                "archived",
                "bare",
                "snake",
                HIVE_BARE_SHA256=unchecked["sha256"],
                PIP_INDEX_URL=f"{server.url}/simple",
            )
        )
    for name in ("archived", "bare", "snake"):
        assert ok(box.hive("run", name, "container", "--matrix", box.top / "matrix")) == f"{name}\n"
    assert (
        ok(box.inside("packed; for tool in tmux gh go just shellcheck pip pytest; do command -v $tool >&2; done"))
        == "packed\n"
    )


@boxes("docker", "docker:full")
def test_auto_uses_the_jail_when_the_image_lacks_the_backend(box):
    box.tool("aider", "hostname")
    said = box.hive("run", "aider")
    assert ok(said) == "hive\n" and "does not have aider, so this runs in the jail" in said.stderr


@pytest.mark.parametrize(
    ("info", "named"),
    [
        ({"OperatingSystem": "Docker Desktop"}, "Docker Desktop"),
        ({"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}, "snap"),
    ],
)
def test_an_engine_that_cannot_work_is_named(op, info, named):
    op.env["HIVE_CONTAINER_RUNTIME"] = op.tool("docker", f"echo '{json.dumps(info)}'")
    op.tool("pi", "hostname")
    one_error(op.hive("run", "pi", "container"), 125, named, "Podman")
    assert named in op.hive("run", "pi").stderr and named in op.hive("doctor").stdout


def test_a_kick_works_with_a_git_whose_defaults_are_reftable_and_sha256(op):
    newer = CHECKOUT / "build/toolchains/git/bin/git"
    if not newer.exists():
        missing("a git that knows reftable")
    repository = origin(op)
    op.tool(
        "git",
        f"""export GIT_DEFAULT_HASH=${{GIT_DEFAULT_HASH:-sha256}}
            export GIT_DEFAULT_REF_FORMAT=${{GIT_DEFAULT_REF_FORMAT:-reftable}}
            exec {newer} "$@"
        """,
    )
    assert op.sh("git init -q plain; git -C plain rev-parse --show-object-format --show-ref-format").split() == [
        "sha256",
        "reftable",
    ]
    configure(op)
    assert kick(op, repository, COMMIT)["branch"] in branches(op, repository)


@pytest.mark.slow
@pytest.mark.parametrize("reference", ["HOUSE_KEY", "$HOUSE_KEY", "${HOUSE_KEY}"])
def test_the_real_pi_gets_a_providers_key_however_its_variable_is_spelled(op, reference):
    op.use_real_clis()
    with Model("bash", {"command": "env"}) as model:
        house = {"baseUrl": model.url, "api": "anthropic-messages", "apiKey": reference, "models": [{"id": "m"}]}
        op.write("home/.pi/agent/models.json", json.dumps({"providers": {"house": house}}))
        ok(
            op.hive(
                "run",
                "pi",
                "jail",
                "--model",
                "house/m",
                "--prompt",
                "go",
                env={"HOUSE_KEY": model.KEY, "PI_OFFLINE": "1"},
            )
        )
    assert model.keys == {model.KEY} and "HOME=" in model.results[0] and model.KEY not in model.results[0]


@pytest.mark.parametrize(
    ("backend", "file", "login"),
    [
        ("muse", ".config/muse/auth.json", {"providers": {"meta": {"access_token": "dummy-token-0123456789"}}}),
        (
            "agy",
            ".gemini/antigravity-cli/antigravity-oauth-token",
            {"token": {"access_token": "dummy-token-0123456789", "refresh_token": "dummy-token-9876543210"}},
        ),
    ],
)
def test_the_login_of_a_cli_that_was_never_run_stays_outside_too(op, backend, file, login):
    op.write(f"home/{file}", json.dumps(login), 0o600)
    op.tool(backend, f"cat ~/{file}")
    seen = ok(op.hive("run", backend, "jail"))
    assert "access_token" in seen and "0123456789" not in seen and "9876543210" not in seen


def test_copilot_names_its_own_variable_when_the_token_is_in_another(op):
    op.tool("copilot", "env")
    said = op.hive("run", "copilot", "jail", env={"GH_TOKEN": "dummy-token"})
    assert "dummy-token" not in ok(said) and "set COPILOT_GITHUB_TOKEN" in said.stderr
    both = {"GH_TOKEN": "dummy-token", "COPILOT_GITHUB_TOKEN": "dummy-other"}
    assert op.hive("run", "copilot", "jail", env=both).stderr == ""


def test_a_secret_that_only_chooses_a_provider_is_named_when_it_stays_outside(op):
    op.tool("copilot", "env")
    own = "      choices:\n        house: {when: [HOUSE_TOKEN]}\n        github:\n"
    matrix = op.write(
        "matrix", (CHECKOUT / "backends.conf").read_text().replace("      choices:\n        github:\n", own)
    )
    run, env = ["run", "copilot", "jail", "--matrix", matrix], {"HOUSE_TOKEN": "dummy-token"}
    said = op.hive(*run, env=env)
    assert "dummy-token" not in ok(said) + said.stderr
    assert ["--env HOUSE_TOKEN" in line for line in said.stderr.splitlines()] == [True]
    let_in = op.hive(*run, "--env", "HOUSE_TOKEN", env=env)
    assert "HOUSE_TOKEN=dummy-token" in ok(let_in) and let_in.stderr == ""
    assert op.hive(*run).stderr == ""
