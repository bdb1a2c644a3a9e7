"""Named groups of hosts, the hosts that are open only for downloads, and the registries that clients name."""

import json

import pytest

from harness import CHECKOUT, boxes, ok, one_error
from test_live_grants import Live

STORAGE = "https://storage.googleapis.com"
MODULE = "curl -fsSL https://proxy.golang.org/example.com/m/@v/v1.zip"


@pytest.fixture
def web(sites):
    redirect = {"Location": f"{STORAGE}/proxy-golang-org-prod/abc-example.com:m-v1.zip?Signature=s"}
    sites.handlers["proxy.golang.org"] = lambda _: (302, redirect, b"")
    for host in ("storage.googleapis.com", "nodejs.org", "one.test"):
        sites.handlers[host] = lambda _: (200, {}, b"content")
    return sites


def test_a_group_is_allowed_by_default_and_can_be_denied_and_allowed_again(op, web):
    headers = "curl -fsS https://nodejs.org/download/release/"
    assert ok(op.inside(headers)) == "content"
    op.fails(headers, "--deny", "@node-gyp", saying="403")
    live = Live(op, "--deny", "@node-gyp")
    ok(op.hive("allow", "@node-gyp"))
    assert live.does(headers) == "content"
    ok(op.hive("deny", "@node-gyp"))
    live.fails(headers)
    one_error(op.hive("allow", "@nod"), 2, "no group @nod", "@node-gyp")
    one_error(op.inside("true", "--allow", "@nod"), 2, "no group @nod", "@node-gyp")


@boxes("jail", "reduced", "docker:full")
def test_a_host_that_takes_anyones_uploads_is_only_read(box, web):
    box.fails(MODULE, saying="403")
    assert ok(box.inside(MODULE, "--allow", "@go")) == "content"
    box.write("home/ws/go.mod", "module m\n")
    assert ok(box.inside(MODULE)) == "content"
    box.fails(MODULE, "--deny", "@go", saying="403")
    web.requests.clear()
    inside = f"{STORAGE}/proxy-golang-org-prod"
    uploads = [
        f"-T go.mod {inside}/x",
        f"-X GET -d data {inside}/x",
        f"{STORAGE}/own-bucket/data",
        f"--path-as-is {inside}/../own-bucket/x",
    ]
    for upload in uploads:
        box.fails(f"curl -fsS {upload}", saying="40[03]")
    assert web.requests == []
    assert ok(box.inside(f"curl -fsS {uploads[0]}", "--allow", "storage.googleapis.com")) == "content"


def test_a_download_host_that_is_allowed_later_is_a_plain_tunnel(op, web):
    live = Live(op, "--allow", "@go")
    assert "only for certain downloads" in live.does("hive-launch why storage.googleapis.com")
    ok(op.hive("allow", "storage.googleapis.com"))
    assert "CN=tests" in live.does(f"curl -fsSv {STORAGE}/own-bucket 2>&1 | grep issuer:")


def test_a_matrix_can_have_groups_that_are_off_by_default(op, web):
    groups = (
        (CHECKOUT / "backends.conf")
        .read_text()
        .replace("  groups:\n", "  groups:\n    docs: {default: false, hosts: [one.test]}\n")
    )
    matrix = ["--matrix", op.write("matrix", groups)]
    op.fails("curl -fsS https://one.test/", *matrix, saying="403")
    assert ok(op.inside("curl -fsS https://one.test/", *matrix, "--allow", "@docs")) == "content"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("client", "file", "content"),
    [
        ("yarn", ".yarnrc", 'registry "https://one.test/"\n'),
        ("pnpm", ".config/pnpm/rc", "registry=https://one.test/\n"),
        ("bun", ".bunfig.toml", '[install]\nregistry = "https://one.test/"\n'),
    ],
)
def test_the_real_yarn_pnpm_and_bun_are_asked_for_their_registry(op, web, client, file, content):
    op.use_real_clis()
    op.env["PATH"] += f":{CHECKOUT}/build/toolchains/npm/node_modules/.bin"
    op.fails("curl -fsS https://one.test/", saying="403")
    op.write(f"home/{file}", content)
    assert ok(op.inside("curl -fsS https://one.test/")) == "content"
    op.fails("curl -fsS https://one.test/", "--deny", f"@{client}", saying="403")


@boxes("docker:full")
def test_one_container_asks_all_of_the_images_clients(box):
    engine = box.env["HIVE_CONTAINER_RUNTIME"]
    box.env["HIVE_CONTAINER_RUNTIME"] = box.tool("docker", f'echo "$*" >> {box.home}/calls; exec {engine} "$@"')
    box.fails("curl -fsS https://one.test/", saying="403")
    assert (box.home / "calls").read_text().count("--name=hive-probe-") == 1
    assert json.loads(ok(box.hive("log", "--json")))["hosts"] and not box.sh(
        f"{engine} ps -aq --filter name=hive-probe"
    )
