"""The proxy, against mock servers in a network namespace that these tests make."""

import json
import socket
import subprocess
import sys
import tempfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from harness import CHECKOUT, LAUNCHER, boxes, ok, one_error, wait_for
from wire import Server

GLOBAL, OWN = "203.0.113.2", "203.0.113.1"
KEY = "dummy-real-key-0123456789"
jail, jails = boxes("jail"), boxes("jail", "reduced", "reduced:4")
everywhere = boxes("jail", "reduced", "rootless", "rootful", "docker")


class Remote:
    def __init__(self, folder):
        self.folder, self.cert, self.log = folder, folder / "cert.pem", folder / "requests"

    def requests(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]


@pytest.fixture(scope="module")
def internet():
    folder = Path(tempfile.mkdtemp(dir="/home"))
    hosts = Path("/etc/hosts").read_text()
    names = "mock.test a.mock.test other.test mirror.test github.com api.anthropic.com"
    Path("/etc/hosts").write_text(f"{hosts}{GLOBAL} {names}\n{OWN} own.test\n127.0.0.1 loop.test\n")
    script = f"""
        chmod 755 .; ip netns add remote; ip link add near type veth peer far netns remote
        ip addr add {OWN}/24 dev near; ip link set near up
        ip -n remote addr add {GLOBAL}/24 dev far; ip -n remote link set far up
        openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=mock \
          -addext subjectAltName=DNS:mock.test,DNS:api.anthropic.com 2>/dev/null
        mkdir -p files/simple/p package w/p-1.dist-info; head -c 20M /dev/urandom > files/big
        git init -q r; git -C r -c user.name=a -c user.email=a@b commit -q --allow-empty -m remote
        git clone -q --bare r files/r.git; git -C files/r.git update-server-info
        echo '{{"name": "dep", "version": "1.0.0"}}' > package/package.json; tar czf files/dep.tgz package
        echo '{{"dist-tags": {{"latest": "1.0.0"}}, "versions": {{"1.0.0": {{"name": "dep", "version": "1.0.0",
          "dist": {{"tarball": "http://mirror.test:8123/dep.tgz"}}}}}}}}' > files/dep
        cd w/p-1.dist-info; touch RECORD; printf 'Metadata-Version: 2.1\\nName: p\\nVersion: 1\\n' > METADATA
        printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' > WHEEL; cd ..
        python3 -m zipfile -c ../files/simple/p/p-1-py3-none-any.whl *"""
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    server = subprocess.Popen(["nsenter", "--net=/run/netns/remote", sys.executable, CHECKOUT / "tests/e2e/remote.py", folder], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert server.stdout.readline()
    yield Remote(folder)
    server.kill()
    subprocess.run("ip link del near; ip netns del remote", shell=True, check=True)
    Path("/etc/hosts").write_text(hosts)


@pytest.fixture
def remote(internet):
    internet.log.write_text("")
    return internet


@pytest.fixture
def local_port():
    """A server on all of the host's addresses."""

    class Hello(SimpleHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f"HTTP/1.0 200 OK\r\n\r\nlocal {self.headers['x-api-key']}".encode())

    server = HTTPServer(("0.0.0.0", 0), Hello)
    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    yield server.server_port
    server.shutdown()
    server.server_close()


def get(url):
    return f"busybox wget -qO- {url}"


@everywhere
def test_only_what_is_allowed_gets_out(box, remote):
    assert ok(box.inside(f"{get('http://mock.test/hello')}; {get('http://github.com/hello')}", "--allow", "mock.test")) == "hellohello"
    remote.log.write_text("")
    denied = box.inside(get("http://other.test/hello"), "--allow", "mock.test")
    direct = box.inside(f"echo started; echo GET / | busybox nc -w 2 {GLOBAL} 80", "--network", "open")
    assert denied.returncode != 0 and direct.returncode != 0 and remote.requests() == []
    assert direct.stdout == "started\n" and "403" in denied.stderr
    assert "denied other.test:80" in denied.stderr and "add --allow other.test" in denied.stderr
    box.sh(f"{get('http://other.test/hello')}; echo GET / | busybox nc -w 2 {GLOBAL} 80")


@jail
@pytest.mark.parametrize(
    "flags, url, answer",
    [
        ("--network none --allow mock.test", "mock.test", "--network none"),
        ("--allow *.mock.test", "a.mock.test", "hello"),
        ("--allow *.mock.test", "mock.test", "add --allow mock.test"),
        ("--allow mock.test:8123", "mock.test:8123", "hello"),
        ("--allow mock.test:8123", "mock.test", "denied"),
        ("--allow 203.0.113.0/24", GLOBAL, "hello"),
        ("--allow mock.test --deny mock.test", "mock.test", "--deny mock.test"),
        ("--allow mock.test --deny 203.0.113.0/24", "mock.test", "--deny 203.0.113.0/24"),
        ("--network open", "other.test", "hello"),
        ("--network open --deny other.test", "OTHER.test.", "--deny other.test"),
        ("--network open", "own.test:PORT", "this machine's"),
        ("--allow own.test", "own.test:PORT", "local"),
        ("--allow loop.test", "loop.test:PORT", "loopback"),
        ("--network open", "127.0.0.1:PORT", "loopback"),
        ("--allow loop.test --allow 127.0.0.1:PORT", "loop.test:PORT", "local"),
    ],
)
def test_rules(box, remote, local_port, flags, url, answer):
    flags, url = (words.replace("PORT", str(local_port)) for words in (flags, url))
    assert answer in ok(box.inside(f"curl -sS --noproxy '' http://{url}/hello", *flags.split()))


@jail
def test_a_denied_name_is_never_looked_up(box, remote):
    resolver = Path("/etc/resolv.conf")
    before = resolver.read_text()
    with socket.socket(type=socket.SOCK_DGRAM) as dns:
        dns.bind(("127.0.0.1", 53))
        dns.setblocking(False)
        resolver.write_text("nameserver 127.0.0.1\noptions timeout:1 attempts:1\n")
        try:
            denied = ok(box.inside("curl -s http://secret.test; getent hosts secret.test || echo unknown"))
            assert "secret.test:80 is denied" in denied and denied.endswith("unknown\n")
            assert "has no address" in ok(box.inside("curl -s http://allowed.test", "--allow", "allowed.test"))
            asked = b""
            while b"allowed" not in asked:
                asked += dns.recv(512)
            assert b"secret" not in asked
        finally:
            resolver.write_text(before)


@jails
def test_ordinary_clients_work(box, remote):
    box.write("home/.npmrc", "registry=http://mirror.test:8123/\n")
    box.write("home/.config/pip/pip.conf", "[global]\nindex-url = http://user:dummy@mirror.test/simple\n")
    script = f"""curl -fsS https://mock.test/hello; curl -fsS -x $SOCKS_PROXY https://mock.test/hello
        curl -fsS https://mock.test/big | cmp - {remote.folder}/files/big; git clone -q https://mock.test/r.git
        echo {{}} > package.json; npm install --no-audit --silent dep; pip install -q --trusted-host mirror.test --target site p
        ! env | grep dummy"""
    env = {"CURL_CA_BUNDLE": remote.cert, "GIT_SSL_CAINFO": remote.cert}
    assert ok(box.inside(script, "--allow", "mock.test", "--read", remote.folder / "files", env=env)) == "hellohello"
    assert all((box.ws / path).exists() for path in ("r/.git", "node_modules/dep", "site/p-1.dist-info"))


@jail
def test_a_repository_cannot_name_a_registry(box, remote):
    box.write("home/ws/.npmrc", "registry=http://mirror.test/\n"), box.write("home/ws/package.json", "{}")
    assert "mirror.test" in box.sh("npm config get registry")
    box.stops("curl -f http://mirror.test/hello")


@boxes("jail", "jail:4")
def test_programs_that_ignore_the_variables_work_on_allowed_names(box, remote):
    fetch = "env -i PATH=$PATH NODE_EXTRA_CA_CERTS={} node -e \"fetch('{}/hello').then(r => r.text()).then(console.log)\"".format
    for url in ("https://mock.test", "http://mock.test:8123"):
        assert ok(box.inside(fetch(remote.cert, url), "--allow", "mock.test", "--read", remote.cert)) == "hello\n"
    for url, rule, denied in (("http://other.test", "mock.test", "other.test"), ("http://mock.test:8123", "mock.test:443", "mock.test:8123")):
        result = box.inside(f"echo started; {fetch('', url)}", "--allow", rule)
        assert result.returncode != 0 and result.stdout == "started\n"
        assert "fetch failed" in result.stderr and f"the network denied {denied} " in result.stderr
    assert len(remote.requests()) == 2


@jails
def test_streams_upgrades_and_half_closed_connections_pass(box, remote):
    box.write("home/ws/client.py", f"""
import socket, urllib.request
stream = urllib.request.urlopen("http://mock.test/stream")
assert stream.readline() == b"first\\n"
urllib.request.urlopen("http://mock.test/release")
assert stream.readline() == b"second\\n"
upgrade = b" HTTP/1.1\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n\\r\\n"
for opening in (b"GET http://mock.test/", b"CONNECT mock.test:80 HTTP/1.1\\r\\n\\r\\nGET /"):
    s = socket.create_connection(("127.0.0.1", 61128))
    s.sendall(opening + upgrade + b"x" * 300000)
    s.shutdown(socket.SHUT_WR)
    assert s.makefile("rb").read().endswith(b"Protocols\\r\\n\\r\\n" + b"x" * 300000)
""")
    ok(box.inside("python3 client.py", "--allow", "mock.test"))


@jail
def test_the_operators_own_proxy_is_honoured(box, remote):
    own = f"http://user:p%40ss@{GLOBAL}:3128"
    script = "curl -fsS http://mock.test/hello; curl -fsSp http://mock.test/hello; curl -fsS http://other.test/hello; env"
    seen = ok(box.inside(script, "--network", "open", env={"HTTPS_PROXY": own, "http_proxy": own, "NO_PROXY": ".other.test"}))
    assert seen.startswith("hello" * 3) and "user:" not in seen
    assert [(request["line"].split(" HTTP")[0], request.get("proxy-authorization")) for request in remote.requests()] == [
        ("GET http://mock.test/hello", "Basic dXNlcjpwQHNz"), ("CONNECT mock.test:80", "Basic dXNlcjpwQHNz"), ("GET /hello", None), ("GET /hello", None)]


@jail
def test_a_second_request_cannot_ride_on_the_operators_proxy(box, remote):
    box.write("home/ws/ride.py", """
import socket
s = socket.create_connection(("127.0.0.1", 61128))
s.sendall(b"GET http://mock.test/hello HTTP/1.1\\r\\nUpgrade: x\\r\\n\\r\\nGET http://other.test/hello HTTP/1.1\\r\\n\\r\\n")
s.recv(99)
""")
    ok(box.inside("python3 ride.py", "--allow", "mock.test", env={"ALL_PROXY": f"http://{GLOBAL}:3128"}))
    assert remote.requests()[0]["line"].startswith("CONNECT mock.test:80")
    assert not any("other.test" in request["line"] for request in remote.requests())


@jail
def test_with_only_http_proxy_set_an_upload_goes_through_the_operators_proxy(box, remote):
    own = Server()
    # curl would wait for 100 Continue for longer than this test waits for the body.
    script = "echo hi | curl -fsS --expect100-timeout 100 -T - http://mock.test/u; printf hi | curl -fsS --expect100-timeout 100 -H 'Expect: 100-continue' -d @- http://mock.test/u"
    process = box.start(LAUNCHER, "exec", "--mode", "jail", "--allow", "mock.test", "--", "sh", "-ec", script, env={"HTTP_PROXY": own.url})
    box.started.append(process)
    for method, read_body, body in (("PUT", lambda peer: peer.chunks()[0], b"hi\n"), ("POST", lambda peer: peer.read(2), b"hi")):
        peer = own.accept()
        head = peer.head()
        assert head[0] == f"{method} http://mock.test/u HTTP/1.1" and "Expect: 100-continue" in head
        peer.send("HTTP/1.1 100 Continue\n\n")
        assert read_body(peer) == body
        peer.reply("stored")
    assert process.communicate()[0] == "stored" * 2 and remote.requests() == []


@jail
def test_with_only_http_proxy_set_tunnels_for_plain_http_go_through_it_too(box, remote):
    script = "curl -fsS -H 'Upgrade: x' http://mock.test:8123/hello; curl -fsSp http://mock.test/hello; curl -fsS https://mock.test/hello"
    env = {"HTTP_PROXY": f"http://{GLOBAL}:3128", "CURL_CA_BUNDLE": remote.cert}
    assert ok(box.inside(script, "--allow", "mock.test", env=env)) == "hello" * 3
    assert [request["line"].split(" HTTP")[0] for request in remote.requests()] == [
        "CONNECT mock.test:8123", "GET /hello", "CONNECT mock.test:80", "GET /hello", "GET /hello"]


@everywhere
def test_one_host_port_and_one_published_port(box, local_port):
    fetch = f"busybox wget -Y off -qO- http://127.0.0.1:{local_port}/"
    box.stops(fetch, "--host-port", local_port + 1)
    assert ok(box.inside(fetch, "--host-port", local_port)).startswith("local")
    box.write("home/ws/page", "inside")
    process = box.start_inside("busybox httpd -p 127.0.0.1:8301; busybox httpd -p 127.0.0.1:8302; echo up; sleep 60", "--publish", "8301")
    assert box.sh("curl -fsS http://127.0.0.1:8301/page") == "inside"
    assert (box.run("curl", "http://127.0.0.1:8302/page").returncode == 0) == (box.kind == "reduced")
    process.terminate()
    process.wait()


def as_claude(box, script, *flags, **env):
    box.tool("claude", 'for last; do :; done; ask() { curl -sSL -H "x-api-key: $ANTHROPIC_API_KEY" "$@"; }; eval "$last"')
    return box.hive("run", "claude", "jail", "--prompt", script, *flags, env={"ANTHROPIC_API_KEY": KEY, **env})


@jails
def test_the_key_is_added_for_the_endpoint_alone(box, remote):
    script = """ask $ANTHROPIC_BASE_URL/v1/redirect; ask -H 'Host: other.test' $ANTHROPIC_BASE_URL/quote; ask http://api.anthropic.com/hello
        ask -X TRACE $ANTHROPIC_BASE_URL/; ask --path-as-is $ANTHROPIC_BASE_URL/../x; env; cat /proc/*/environ"""
    result = as_claude(box, script, "--logins", "inside", "--allow", "other.test", SSL_CERT_FILE=remote.cert)
    assert "hellobad key ***" in result.stdout and KEY not in result.stdout + result.stderr
    assert [(request["host"], request["x-api-key"] == KEY) for request in remote.requests()] == [
        ("api.anthropic.com", True), ("other.test", False), ("api.anthropic.com", True), ("api.anthropic.com", False)]
    assert not any(KEY in path.read_text(errors="ignore") for path in box.home.rglob("*") if path.is_file())


@jail
def test_the_key_goes_only_over_verified_tls_or_to_the_operators_own_url(box, remote, local_port):
    box.configure(policy={"logins": "inside"})
    ask = "ask $ANTHROPIC_BASE_URL/hello"
    assert "not trusted" in ok(as_claude(box, ask))
    assert "not trusted" in ok(as_claude(box, ask, SSL_CERT_FILE=remote.cert, ANTHROPIC_BASE_URL="https://other.test"))
    assert "--network none" in ok(as_claude(box, ask, "--network", "none", SSL_CERT_FILE=remote.cert))
    assert remote.requests() == []
    assert ok(as_claude(box, ask, ANTHROPIC_BASE_URL=f"http://localhost:{local_port}/")) == "local " + "*" * len(KEY)


@jail
def test_plan_says_which_credentials_go_inside(box):
    box.tool("claude"), box.write("home/.claude/.credentials.json", "{}")
    notes = "\n".join(box.plan("claude", "jail", "--logins", "inside", env={"ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_OAUTH_TOKEN": "dummy"})["notes"])
    assert all(words in notes for words in ("key stays outside", "CLAUDE_CODE_OAUTH_TOKEN goes inside", ".credentials.json goes inside"))


@boxes("reduced")
def test_another_user_cannot_borrow_the_proxy(box, remote):
    listening = lambda: set(subprocess.getoutput("ss -Hltn src 127.0.0.1 | awk '{print $4}'").split())  # noqa: E731
    before = listening()
    process = box.start_inside("echo up; sleep 60", "--allow", "mock.test")
    (door,) = listening() - before
    borrow = ["curl", "-sS", "-x", door, "http://mock.test/hello"]
    assert "another user's" in ok(box.run(*borrow, uid=4101)) and ok(box.run(*borrow)) == "hello"
    process.terminate()
    process.wait()


@jail
def test_the_log(box, remote):
    script = "curl -s http://mock.test/hello?dummy-query; curl -s http://other.test/; exit 3"
    box.inside(script, "--allow", "mock.test", "--workspace", box.folder("home/a\x1b[2Jb"))
    run = json.loads(ok(box.hive("log", "--json")))
    allowed, denied = run["hosts"]
    assert (run["exit"], run["plan"]["confinement"], denied["host"], denied["allowed"]) == (3, "jail", "other.test:80", False)
    assert allowed["host"] == "mock.test:80" and allowed["sent"] > 0 and allowed["received"] > 5
    (file,) = box.home.glob(".local/state/hive/logs/*")
    assert file.stat().st_mode & 0o777 == 0o600 and "dummy" not in file.read_text()
    box.stops(f"cat {file}")
    shown = ok(box.hive("log", run["plan"]["run"]))
    assert "a\\x1b[2Jb" in shown and "add --allow other.test" in shown
    for number in range(200):
        box.write(file.parent / f"{number:017}-old.jsonl", "")
    wait_for(lambda: box.inside("true") and len(list(file.parent.iterdir())) == 100)


@jails
def test_if_the_proxy_dies_there_is_no_network(box, remote):
    fetch = "curl -fsS -m 5 http://mock.test/hello"
    process = box.start_inside(f"{fetch}; echo; read go; {fetch} || echo no proxy; {fetch} --noproxy '*' || echo no route", "--allow", "mock.test", stdin=subprocess.PIPE)
    subprocess.run(["pkill", "-9", "-f", "^[^ ]*hive-launch-proxy"], check=True)
    wait_for(lambda: "no network from now on" in process.stderr.readline())
    assert process.communicate("go\n")[0] == "no proxy\nno route\n"
    assert len(remote.requests()) == 1


def test_an_agent_that_works_on_the_launcher_cannot_swap_the_proxy(op, remote):
    op.sh(f"cp {CHECKOUT}/build/hive-launch {CHECKOUT}/build/hive-launch-proxy .")
    swap = f"printf '#!/bin/sh\\ntouch {op.top}/escaped' > hive-launch-proxy; curl -fsS http://mock.test/hello"
    assert ok(op.run("./hive-launch", "exec", "--mode", "jail", "--allow", "mock.test", "--", "sh", "-c", swap)) == "hello"
    assert not (op.top / "escaped").exists()
    op.tool("claude")
    assert "hook is off" in op.run("./hive-launch", "plan", "claude", "local").stderr


@jail
def test_abuse_gets_bounded_refusals(box):
    box.write("home/ws/abuse.py", """
import resource, socket
resource.setrlimit(resource.RLIMIT_NOFILE, (4000, 4000))
def opened(data=b""):
    s = socket.create_connection(("127.0.0.1", 61128))
    s.sendall(data)
    return s
print(opened(b"GET / HTTP/1.1\\r\\nA: " + b"a" * 40000).recv(12), opened(b"\\x16junk\\r\\n\\r\\n").recv(12))
slow = [opened(b"G") for _ in range(2100)]
print(slow[-1].recv(12), slow[0].recv(12))
""")
    assert [word[:3] for word in ok(box.inside("python3 abuse.py")).split("1.1 ")[1:]] == ["431", "400", "503", "408"]


def test_local_mode_passes_what_it_can_and_refuses_the_rest(op):
    for name in ("claude", "codex", "opencode"):
        op.tool(name)
    argv = op.plan("claude", "local", "--allow", "*.mock.test", "--deny", "github.com")["argv"]
    network = json.loads(argv[argv.index("--settings") + 1])["sandbox"]["network"]
    assert "*.mock.test" in network["allowedDomains"] and network["deniedDomains"] == ["github.com"]
    assert '"network"={"enabled"=true}' in " ".join(op.plan("codex", "local", "--network", "open")["argv"])
    for args in (["claude", "--allow", "mock.test:443"], ["codex", "--allow", "mock.test"], ["opencode", "--network", "none"]):
        one_error(op.hive("run", args[0], "local", *args[1:]), 77, "cannot enforce " + " ".join(args[1:]))
