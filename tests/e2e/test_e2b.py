"""E2B's own client against the real server. The cases are in e2b/*_cases.mjs, and one Node.js runs a provider's."""

import contextlib
import json
import re
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import websites
from cluster import TOOLS
from engines import import_bash_image
from harness import CHECKOUT, LAUNCHER, Operator, missing, ok
from served import Server

FOLDER = Path(__file__).parent / "e2b"
PACKAGES = CHECKOUT / "build/e2b"
TOKEN = "e2b_" + "d0" * 20  # Older clients insist on this form.
PROVIDERS = ["jail", *(pytest.param(name, marks=pytest.mark.engines) for name in ("container", "kubernetes"))]

pytestmark = pytest.mark.slow


def cases(kind):
    sources = "".join(path.read_text() for path in sorted(FOLDER.glob("*_cases.mjs")))
    names = re.findall(rf'(?m)^{kind}\("(.*)", async', sources)
    assert names
    return pytest.mark.parametrize("case", names, ids=lambda name: re.sub(r"\W+", "_", name))


class Client:
    def __init__(self, op, server, **settings):
        if not (PACKAGES / "node_modules/e2b-before-v2").exists():
            missing("E2B's client")
        self.server, self.log = server, op.top / "client.log"
        settings.update(packages=str(PACKAGES), launcher=LAUNCHER, provider=op.provider)
        env = {**server.e2b_variables(), "CASE_SETTINGS": json.dumps(settings)}
        with self.log.open("w") as log:
            self.node = op.start("node", FOLDER / "run.mjs", env=env, stdin=subprocess.PIPE, stderr=log)
        op.started.append(self.node)

    def ask(self, line):
        print(line, file=self.node.stdin, flush=True)
        answer = self.node.stdout.readline()
        assert answer, self.log.read_text()
        return json.loads(answer)

    def run(self, case):
        answer = self.ask(case)
        while "restart" in answer:
            self.server.restart()
            answer = self.ask("restarted")
        if answer["errors"]:
            server_log = self.server.log.read_text()[-1000:]
            pytest.fail("\n".join([*answer["errors"], "The server's log ends with:", server_log]), pytrace=False)


@contextlib.contextmanager
def plain_site(address):
    """Serves HTTP without TLS, which busybox cannot speak through a proxy, and gives the port."""
    with websites.Server((address, 0), websites.Handler) as server:
        hosts = [f"{host}:{server.server_port}" for host in (address, *websites.NAMES)]
        server.sites = SimpleNamespace(requests=[], handlers=dict.fromkeys(hosts, lambda _: (200, {}, b"served")))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(scope="module")
def urls(all_sites):
    with plain_site(websites.ADDRESS) as port, plain_site("127.0.0.1") as local_port:
        named = {host: f"http://{host}:{port}/" for host in ("one.test", "two.test", "gitea.test")}
        yield {**named, "127.0.0.1": f"http://127.0.0.1:{local_port}/"}


@pytest.fixture(scope="module")
def client(request, urls):
    op = Operator(Path(tempfile.mkdtemp(dir="/home")))
    op.provider = request.param
    flags = ["--token-file", op.write("home/token", TOKEN, 0o600)]
    if op.provider == "kubernetes":
        cluster = request.getfixturevalue("cluster")
        op.env.update(cluster.env, HIVE_CONTRIBUTOR_IMAGE=TOOLS, PATH=f"{cluster.bin}:{op.env['PATH']}")
    else:
        flags += ["--allow", "one.test", "--allow", "two.test", "--allow", urls["127.0.0.1"].split("/")[2]]
    if op.provider == "container":
        engine = request.getfixturevalue("rootless")
        op.env.update(engine, HIVE_CONTRIBUTOR_IMAGE=import_bash_image(engine))
    shop = {"provider": op.provider, "init": "echo made > from-init", "snapshot": "evolving", "per_tenant": True}
    op.configure(environments={} if op.provider == "kubernetes" else {"shop": shop})
    # The control for the cases about the network: every mock answers a program that is not confined.
    assert [ok(op.run("busybox", "wget", "-qO-", url)) for url in urls.values()] == ["served"] * len(urls)
    try:
        with Server(op, *flags, token=TOKEN) as server:
            yield Client(op, server, sites=urls, range=f"{websites.ADDRESS}/32")
    finally:
        for process in op.started:
            process.kill()
            process.wait()
        op.destroy_sandboxes()
        if op.provider == "container":
            op.sandbox("snapshot", "rm", "shop")  # Its images would stay in the engine that other tests share.
        shutil.rmtree(op.top, ignore_errors=True)


@cases("mainTest")
@pytest.mark.parametrize("client", PROVIDERS, indirect=True)
def test_main_case(client, case):
    client.run(case)


@cases("test")
@pytest.mark.parametrize("client", PROVIDERS[:2], indirect=True)
def test_further_case(client, case):
    client.run(case)


@pytest.mark.full
@cases("longTest")
@pytest.mark.parametrize("client", PROVIDERS[:1], indirect=True)
def test_long_case(client, case):
    client.run(case)


def test_the_token_that_the_server_makes_suits_an_older_client(op):
    with Server(op) as server:
        Client(op, server).run("a client from before the /v2 routes works too")
