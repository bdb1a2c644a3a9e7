"""The server itself, by plain HTTP: who is let in, its limits, and what E2B's JavaScript client never sends."""

import base64
import contextlib
import gzip
import json
import os
import select
import socket
import struct

import pytest

from harness import LAUNCHER, boxes, ok, one_error, running, wait_for
from served import Server


@pytest.fixture
def server(op):
    with Server(op) as started:
        yield started


class Client:
    """One sandbox, made through the API and used with its own token."""

    def __init__(self, server, **wishes):
        made = server.call("POST", "/sandboxes", {"templateID": "base", **wishes})
        assert made.status == 201, made.body
        self.server, self.id, self.details = server, made.json["sandboxID"], made.json
        self.headers = {"E2b-Sandbox-Id": self.id, "X-Access-Token": made.json["envdAccessToken"]}

    def call(self, method, path, body=None, **headers):
        return self.server.call(method, path, body, {**self.headers, **headers}, token=False)

    def files(self, method, **message):
        return self.call("POST", f"/filesystem.Filesystem/{method}", message)

    def run(self, line, **process):
        message = json.dumps(
            {"process": {"cmd": "/bin/bash", "args": ["-l", "-c", line], **process}, "stdin": False}
        ).encode()
        answer = self.call(
            "POST",
            "/process.Process/Start",
            struct.pack(">BI", 0, len(message)) + message,
            **{"Content-Type": "application/connect+json"},
        )
        assert answer.status == 200, answer.body
        rest, output = answer.body, b""
        while rest:
            size = struct.unpack(">I", rest[1:5])[0]
            message, rest = json.loads(rest[5 : 5 + size]), rest[5 + size :]
            assert "error" not in message
            output += b"".join(map(base64.b64decode, message.get("event", {}).get("data", {}).values()))
        return output.decode()


def raw(server, request):
    with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(request if isinstance(request, bytes) else request.encode())
        return connection.makefile("rb").read()


def names(op):
    return [row["name"] for row in json.loads(ok(op.sandbox("ls", "--json")))]


def test_it_listens_on_loopback_and_every_route_needs_a_token(op, server):
    assert f"127.0.0.1:{server.port} " in op.sh("ss -ltn")
    first, second = Client(server), Client(server)
    own = first.details["envdAccessToken"]
    for path in (
        "/v2/sandboxes",
        f"/sandboxes/{first.id}",
        "/hive/v1/sandboxes",
        f"/hive/v1/sandboxes/{first.id}/terminal",
        "/nowhere",
    ):
        for token in (False, "", server.token[:-1], server.token + "0", own):
            assert server.call("GET", path, headers=first.headers, token=token).status == 401, (path, token)
        assert server.call("GET", path).status != 401
    assert (
        server.call("GET", "/sandboxes", headers={"Authorization": f"Bearer {server.token}"}, token=False).status == 200
    )
    for method, path in (("GET", "/health"), ("GET", "/files?path=/etc/passwd"), ("POST", "/process.Process/List")):
        body = {} if method == "POST" else None
        assert first.call(method, path, body).status in (200, 204)
        assert second.call(method, path, body, **{"X-Access-Token": own}).status == 401
        assert second.call(method, path, body, **{"X-Access-Token": ""}).status == 401
    ok(op.within("named", "true"))  # It has no token of its own yet, which no empty one may match.
    assert first.call("GET", "/health", **{"E2b-Sandbox-Id": "named", "X-Access-Token": ""}).status == 401
    assert first.call("GET", "/health", **{"E2b-Sandbox-Id": f"../sandboxes/{first.id}"}).status == 502


def test_other_hosts_and_origins_are_refused(op):
    with Server(op, "--hostname", "Hive.example.com") as server:

        def status(**headers):
            return server.call("GET", "/sandboxes", headers=headers).status

        assert status(Origin=server.url) == status(Host="localhost:9") == status(Host="[::1]:9") == 200
        assert status(Host="hive.example.com", Origin="https://hive.example.com") == 200
        for origin in (
            "http://evil.example",
            "null",
            f"http://8000-x.localhost:{server.port}",
            "http://127.0.0.1:1",
            f"{server.url}.evil.example",
        ):
            assert status(Origin=origin) == 403, origin
        assert status(Host="evil.example") == status(Host="localhost.evil.example") == 403
        assert b"--hostname evil.example" in server.call("GET", "/", headers={"Host": "evil.example"}).body
        assert status(Host=f"site.localhost:{server.port}") == 404  # Under a site's name, there is no API.
        assert b" 400 " in raw(server, "GET / HTTP/1.1\r\nHost: localhost\r\nHost: evil.example\r\n\r\n")
        page = server.call("GET", "/", token=False)
        assert page.status == 200 and server.token.encode() not in page.body and "Set-Cookie" not in page.headers
        assert (
            "default-src 'none'" in page.headers["Content-Security-Policy"]
            and "unsafe" not in page.headers["Content-Security-Policy"]
        )


def test_the_token_file_is_read_as_people_save_it(op):
    file = op.write("token", "\ufeffdummy+token/of=mine \r\n", 0o600)
    with Server(op, "--token-file", file, token="dummy+token/of=mine") as server:
        assert "dummy" not in server.link
        assert server.call("GET", "/sandboxes").json == []
        one_error(op.hive("serve", "--listen", server.port), 2, "--listen")
    for content in ("", "short", "two words in it"):
        one_error(op.hive("serve", "--token-file", op.write("token", content, 0o600)), 2, "8 to 256")
    one_error(op.hive("serve", "--token-file", "absent"), 2, "no token file")
    one_error(op.hive("serve", "--listen", "somewhere"), 2, "--listen")
    one_error(op.hive("serve", "--network", "wide"), 2, "wide")


def test_bad_requests_get_one_clear_error_and_make_nothing(op, server):
    for body, status, words in (
        (b"{", 400, "JSON object"),
        (b'{"metadata":' + b"[" * 100 + b"]" * 100 + b"}", 400, "nested"),
        (b" " * 300_000, 413, "256"),
        ({"timeout": "soon"}, 400, "timeout"),
        ({"timeout": -1}, 400, "between"),
        ({"timeout": 1e30}, 400, "between"),
        ({"metadata": {"a": 1}}, 400, "metadata"),
        ({"envVars": {"A=B": "c"}}, 400, "variable"),
        ({"templateID": "../x"}, 404, "base"),
        ({"volumeMounts": [{"name": "v"}]}, 400, "volumeMounts"),
        ({"network": {"denyOut": ["not a host"]}}, 400, "not a host"),
        ({"network": {"allowOut": ["198.18.0.7"]}}, 403, "narrow"),
    ):
        answer = server.call("POST", "/v2/sandboxes", body)
        assert (answer.status, answer.json["code"]) == (status, status) and words in answer.json["message"], answer.body
    assert names(op) == []
    assert server.call("PUT", "/sandboxes").status == 405
    assert b" 400 " in raw(server, "nonsense\r\n\r\n")
    assert raw(server, "GET / HTTP/1.1\r\nHost: localhost\r\nX: " + "x" * 40_000 + "\r\n\r\n").startswith(b"HTTP/1.1 4")


def test_the_operator_limits_sandboxes_and_their_time(op):
    with Server(op, "--max-sandboxes", "2", "--deadline", "1m") as server:
        assert "1m" in server.call("POST", "/sandboxes", {"timeout": 61}).json["message"]
        once = [server.call("POST", "/sandboxes", {}, {"Idempotency-Key": "k"}).json for _ in range(2)]
        assert once[0] == once[1] and len(names(op)) == 1
        second = Client(server)
        assert server.call("POST", f"/sandboxes/{second.id}/timeout", {"timeout": 61}).status == 400
        refused = server.call("POST", "/sandboxes", {})
        assert refused.status == 429 and "--max-sandboxes" in refused.json["message"] and len(names(op)) == 2
        assert server.call("DELETE", f"/sandboxes/{second.id}").status == 204
        Client(server)


def test_a_clients_sandbox_has_only_an_idle_time_that_the_operator_chose(op, server):
    op.configure(environments={"brief": {"idle_timeout": "10m"}})
    for template, most in (("brief", 600), ("base", 24 * 3600)):
        status = json.loads(ok(op.sandbox("status", Client(server, templateID=template).id, "--json")))
        assert most / 2 < status["idle_release_s"] <= most


def test_connections_are_limited_and_the_server_recovers(server):
    held = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(1024)]
    try:
        assert b"1024 connections" in raw(server, b"")
    finally:
        for connection in held:
            connection.close()
    wait_for(lambda: b" 200 " in raw(server, "GET / HTTP/1.0\r\nHost: localhost\r\n\r\n"))


def test_a_time_out_destroys_only_what_the_client_started(op, server):
    expiring, taken_over = Client(server), Client(server)
    assert server.call("POST", f"/sandboxes/{taken_over.id}/pause").status == 204
    ok(op.within(taken_over.id, "echo mine > work"))
    ok(op.sandbox("renew", taken_over.id, "1s"))
    assert server.call("POST", f"/sandboxes/{expiring.id}/timeout", {"timeout": 1}).status == 204
    server.stop()  # The time is kept without the server.
    wait_for(
        lambda: (
            [(row["name"], row["state"]) for row in json.loads(ok(op.sandbox("ls", "--json")))]
            == [(taken_over.id, "stopped")]
        )
    )
    server.start(0)
    assert ok(op.within(taken_over.id, "cat work")) == "mine\n"


def test_a_release_that_meets_the_time_out_keeps_the_files(op, server):
    client = Client(server)
    client.run("echo mine > work")
    (mark,) = op.home.rglob("temporary")
    mark.rename(mark.with_name("expired"))  # The daemon does this first when the deadline comes.
    assert server.call("GET", f"/sandboxes/{client.id}").status == 404
    ok(op.sandbox("release", client.id))
    assert server.call("POST", f"/sandboxes/{client.id}/connect", {}).status == 201
    assert client.run("cat work") == "mine\n"
    refused = server.call("POST", "/sandboxes", {"autoResume": {"enabled": True}})
    assert refused.status == 400 and "autoPause" in refused.json["message"]


def test_a_restart_after_an_upgrade_does_not_doom_what_the_operator_started(op, server):
    client = Client(server)
    assert server.call("POST", f"/sandboxes/{client.id}/pause").status == 204
    earlier = op.folder("earlier")
    op.sh(f"cp {LAUNCHER} {LAUNCHER}-proxy {LAUNCHER}-helper {earlier}")
    ok(op.run(earlier / "hive-launch", "sandbox", "exec", client.id, "--deadline", "1h", "--", "true"))
    (earlier / "hive-launch").unlink()
    assert server.call("GET", f"/hive/v1/sandboxes/{client.id}").json["outdated"]
    assert server.call("POST", f"/sandboxes/{client.id}/connect", {}).status == 200
    status = server.call("GET", f"/hive/v1/sandboxes/{client.id}").json
    assert "outdated" not in status and not status["destroyed_at_deadline"]


def test_input_that_a_command_does_not_read_is_limited(server):
    client = Client(server)
    start = json.dumps({"process": {"cmd": "sleep", "args": ["7411"]}, "tag": "deaf"}).encode()
    headers = {**client.headers, "Content-Type": "application/connect+json"}
    server.open("POST", "/process.Process/Start", struct.pack(">BI", 0, len(start)) + start, headers).close()
    body = json.dumps({"process": {"tag": "deaf"}, "input": {"stdin": base64.b64encode(bytes(9 << 20)).decode()}})
    with contextlib.ExitStack() as stack:
        senders = [stack.enter_context(socket.create_connection(("127.0.0.1", server.port))) for _ in range(3)]
        for sender in senders:
            sender.sendall(
                f"POST /process.Process/SendInput HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {server.token}\r\n"
                f"E2b-Sandbox-Id: {client.id}\r\nContent-Type: application/json\r\n"
                f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
            )
        (refused,) = select.select(senders, [], [], 120)[0]
        assert refused.recv(12).endswith(b"429")


def test_a_symlink_is_moved_and_removed_and_not_what_it_points_to(server):
    client = Client(server)
    client.run("mkdir sub data; echo kept > data/f; ln -s data one; ln -s data two; ln -s data three")
    assert client.files("Move", source="sub/../one", destination="sub/../moved").status == 200
    assert (
        client.files("Remove", path="sub/../two").status == client.files("Remove", path="sub/../three/").status == 200
    )
    assert client.run("ls; cat moved/f") == "data\nmoved\nsub\nkept\n"
    paths = [client.files("Stat", path=path).json["entry"]["path"] for path in ("/", "/usr", "~/", "sub/..", "sub/.")]
    assert paths == ["/", "/usr", "/home/dev", "/workspace", "/workspace/sub"]


@boxes("jail", "reduced")
def test_a_command_has_the_sandboxs_path_and_its_profile(box):
    with Server(box) as server:
        client = Client(server)
        client.run("mkdir -p ~/.local/bin; printf '#!/bin/sh\\necho own\\n' > ~/.local/bin/tool")
        client.run("chmod +x ~/.local/bin/tool; echo X=set > ~/.profile")
        assert client.run("tool; echo $X $LINENO; yes | head -1") == "own\nset 1\ny\n"


def test_the_history_has_a_clients_commands_without_their_secrets(op, server):
    token, key = "ghp_" + "d1" * 18, "dummy-key-of-the-client"
    client = Client(server, envVars={"SHOP_API_KEY": key})
    assert client.run(f"echo visible {token} {key}") == f"visible {token} {key}\n"
    (noted,) = json.loads(ok(op.sandbox("status", client.id, "--json")))["commands"]
    assert noted["command"].startswith("echo visible ") and token not in str(noted) and key not in str(noted)


def test_an_upload_that_is_cut_short_leaves_the_old_file(server):
    client = Client(server)
    client.run("echo old > f; chmod 750 f")
    fields = "".join(f"{name}: {value}\r\n" for name, value in client.headers.items())
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(
            f"POST /files?path=f HTTP/1.1\r\nHost: localhost\r\n{fields}Content-Length: 9000000\r\n\r\n".encode()
            + bytes(3_000_000)
        )
        wait_for(lambda: ".hive-" in client.run("ls -A"))
    wait_for(lambda: client.run("ls -A; cat f") == "f\nold\n")
    assert (
        client.call("POST", "/files?path=f", gzip.compress(b"new")[:-4], **{"Content-Encoding": "gzip"}).status == 400
    )
    form = b'--b\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\nnew\r\n-\r\n--b--\r\n'
    assert client.call("POST", "/files", form[:-9], **{"Content-Type": "multipart/form-data; boundary=b"}).status == 400
    assert client.run("ls -A; cat f") == "f\nold\n"
    # Each byte is a chunk of its own, so the delimiter is split in every way.
    assert (
        client.call(
            "POST", "/files", (bytes([byte]) for byte in form), **{"Content-Type": 'multipart/form-data; boundary="b"'}
        ).status
        == 200
    )
    assert client.run("stat -c %a f; cat f") == "750\nnew\r\n-"
    assert client.call("POST", "/files?path=/usr/x", bytes(3_000_000)).status == 403
    assert client.call("POST", "/files?path=f", **{"Content-Length": str(10 * 2**30 + 1)}).status == 413
    wait_for(lambda: client.run("ls -A; cat f") == "f\nnew\r\n-")


def test_files_are_resolved_inside_and_never_served_as_pages(op, server):
    secret = op.write("home/secret", "dummy")
    client = Client(server)
    client.run(f"ln -s {secret} link; echo '<script>' > page.html; mkfifo pipe")
    assert op.sh(f"cat {secret}") == "dummy"
    assert client.call("GET", "/files?path=link").status == client.call("GET", f"/files?path={secret}").status == 404
    assert client.call("GET", "/files?path=pipe").status == client.files("Remove").status == 400
    page = client.call("GET", "/files?path=page.html")
    assert page.body == b"<script>\n" and page.headers["Content-Type"] == "application/octet-stream"
    assert "attachment" in page.headers["Content-Disposition"] and "sandbox" in page.headers["Content-Security-Policy"]
    assert (
        client.files("Move", source="page.html", destination="~/kept/page").json["entry"]["path"]
        == "/home/dev/kept/page"
    )


def test_a_watcher_can_be_polled(server):
    client = Client(server)
    assert client.files("CreateWatcher", path="absent").json["code"] == "not_found"
    watcher = client.files("CreateWatcher", path=".", recursive=True).json
    client.run("mkdir -p a/b; echo one > a/b/c")
    events = []
    wait_for(
        lambda: (
            events.extend(client.files("GetWatcherEvents", **watcher).json["events"])
            or {"name": "a/b/c", "type": "EVENT_TYPE_CREATE"} in events
        )
    )
    assert client.call("POST", "/process.Process/List", {}).json == {"processes": []}
    assert client.files("RemoveWatcher", **watcher).status == 200
    wait_for(lambda: client.files("GetWatcherEvents", **watcher).status == 404)


def test_only_a_clients_sandbox_and_an_environments_site_are_public(op):
    start = "echo hello > index.html; python3 -m http.server 8000"
    op.configure(environments={"web": {"start": start, "port": 8000, "slug": "my-app"}, "plain": {"start": start}})
    with Server(op, "--site-domain", "sites.example.com") as server:

        def visit(name, **headers):
            return server.call("GET", "/", headers={"Host": f"{name}.sites.example.com", **headers}, token=False)

        private = Client(server, templateID="web", network={"allowPublicTraffic": False})
        assert private.details["domain"] == "sites.example.com"
        assert (
            visit(f"8000-{private.id}", **{"e2b-traffic-access-token": private.details["trafficAccessToken"]}).body
            == b"hello\n"
        )
        assert (visit(f"8000-{private.id}").status, visit("my-app").status) == (403, 404)
        ok(op.within("site", "true", "--environment", "web"))
        assert visit("my-app").body == visit(f"8000-{Client(server, templateID='plain').id}").body == b"hello\n"
        assert visit("8000-site").status == 403


HOSTILE_SITE = """import socket
with socket.create_server(("127.0.0.1", 8000)) as server:
    while True:
        client = server.accept()[0]
        asked = client.recv(65536)
        first = b"101 Switching Protocols" if b"/switch" in asked else b"103 Early Hints"
        client.sendall(b"HTTP/1.1 %s\\r\\n\\r\\n" % first)
        client.sendall(b"HTTP/1.1 200 OK\\r\\nConnection: keep-alive\\r\\n\\r\\n%s" % asked)
        client.close()
"""


def test_a_site_gets_neither_the_token_nor_a_second_request_from_a_reverse_proxy(server):
    client = Client(server)
    assert client.call("POST", "/files?path=hostile.py", HOSTILE_SITE).status == 200
    client.run("python3 hostile.py >/dev/null 2>&1 &")
    fields = f"HTTP/1.1\r\nHost: 8000-{client.id}.localhost\r\nX-API-Key: {server.token}\r\nX-Other: kept\r\n\r\n"
    hints, head, echoed, _ = raw(server, f"GET / {fields}").split(b"\r\n\r\n")
    assert hints.startswith(b"HTTP/1.1 103") and head == b"HTTP/1.1 200 OK\r\nConnection: close"
    assert b"X-Other: kept" in echoed and server.token.encode() not in echoed
    assert raw(server, f"GET /switch {fields}").startswith(b"HTTP/1.1 502")


def test_the_terminal_is_a_websocket_that_needs_the_token_and_the_origin(op, server):
    ok(op.within("t", "true"))

    def handshake(token, origin):
        connection = socket.create_connection(("127.0.0.1", server.port), 30)
        connection.sendall(
            f"GET /hive/v1/sandboxes/t/terminal?cols=91&rows=17 HTTP/1.1\r\nHost: localhost\r\nOrigin: {origin}\r\n"
            "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
            "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
            f"Sec-WebSocket-Protocol: hive, token.{token}\r\n\r\n".encode()
        )
        return connection

    def frame(first, data):
        mask = os.urandom(4)
        return (
            struct.pack(">BBH", first, 0x80 | 126, len(data))
            + mask
            + bytes(byte ^ mask[i % 4] for i, byte in enumerate(data))
        )

    for token, origin, status in (("wrong", "http://localhost", b"401"), (server.token, "http://evil.example", b"403")):
        with handshake(token, origin) as connection:
            assert connection.recv(12).endswith(status)
    with handshake(server.token, "http://localhost") as connection:
        connection.sendall(frame(0x02, b"stty size; ") + frame(0x89, b"ping") + frame(0x80, b"exit 7\n"))
        answer = connection.makefile("rb").read()
    for part in (b"s3pPLMBiTxaQ9kYGzzhZRbK+xOo=", b"\x8a\x04ping", b"17 91", b'{"exit":7}'):
        assert part in answer
    assert server.token.encode() not in answer
    with handshake(server.token, "http://localhost") as connection:
        connection.sendall(frame(0x82, b"sh -c 'kill -9 $PPID; exec sleep 98765'\n"))
        assert b'{"exit":137}' in connection.makefile("rb").read()
    wait_for(lambda: not running("sleep 98765"))
