"""How the proxy handles HTTP. Each test plays the client and the server in turn, so nothing depends on timing."""

import gzip
import json
import os
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import boxes, ok
from wire import KEY, Agent, Server

pytestmark = boxes("jail")
STARS = "*" * len(KEY)
CHUNKED = "Transfer-Encoding: chunked"
WEBSOCKET = "Connection: Upgrade\nUpgrade: websocket"


@pytest.fixture
def server():
    server = Server()
    with server.listener:
        yield server


@pytest.fixture
def agent(box, server):
    return Agent(box, server)


@pytest.fixture(params=["route", "plain"])
def base(request, agent, server):
    """The start of a target that leads to /api on the server, through the model's route or as a plain URL."""
    return agent.route if request.param == "route" else f"{server.url}/api"


def start(agent, server, request):
    """Sends a request on a new connection, and returns both ends once the server has read its head."""
    client = agent.connect(request)
    upstream = server.accept()
    upstream.head()
    return client, upstream


def test_many_requests_share_one_connection_on_each_side(box, agent, server, base):
    client, upstream = start(agent, server, f"GET {base}/ HTTP/1.1\n\n")
    upstream.reply()
    assert client.response() == (200, b"ok")
    for number in range(5):
        client.send(f"POST {base}/{number} HTTP/1.1\nHost: other.test\nContent-Length: 2\n\nhi")
        assert upstream.head()[:3] == [f"POST /api/{number} HTTP/1.1", f"Host: {server.address}", "Content-Length: 2"]
        assert upstream.read(2) == b"hi"
        upstream.reply(str(number))
        assert client.response() == (200, str(number).encode())
    assert server.connections() == 1
    agent.finish()
    (host,) = json.loads(ok(box.hive("log", "--json")))["hosts"]
    assert (host["host"], host["count"]) == (server.address, 6)


def test_one_tls_connection_serves_a_route_for_successive_clients(box):
    box.sh(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem"
        " -subj /CN=mock -addext subjectAltName=IP:127.0.0.1",
        cwd=box.top,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(box.top / "cert.pem", box.top / "key.pem")
    server = Server(tls)
    agent = Agent(box, server, SSL_CERT_FILE=box.top / "cert.pem")
    request = f"GET {agent.route}/ HTTP/1.1\nx-api-key: {agent.placeholder}\nConnection: close\n\n"
    for connections, closes in [(1, False), (1, False), (1, True), (2, False)]:
        client = agent.connect(request)
        upstream = server.accepted[-1] if len(server.accepted) == connections else server.accept()
        assert f"x-api-key: {KEY}" in upstream.head()
        upstream.reply("x" * 50000 + KEY)
        assert client.response() == (200, b"x" * 50000 + STARS.encode()) and client.rest() == b""
        assert server.connections() == connections
        if closes:
            upstream.close()


def test_a_connection_is_not_reused_for_another_destination_or_for_a_denied_one(box, server):
    second, denied = Server(), Server()
    agent = Agent(box, server, "--allow", second.address)
    client = agent.connect()
    for target in (server, second, server, second):
        client.send(f"GET {target.url}/ HTTP/1.1\n\n")
        upstream = target.accepted[0] if target.accepted else target.accept()
        assert f"Host: {target.address}" in upstream.head()
        upstream.reply()
        assert client.response() == (200, b"ok")
    client.send(f"GET {denied.url}/ HTTP/1.1\nHost: {server.address}\n\n")
    assert client.response()[0] == 403
    assert [each.connections() for each in (server, second, denied)] == [1, 1, 0]


def test_only_a_safe_request_is_sent_again_when_a_kept_connection_closes(agent, server, base):
    post = f"POST {base}/ HTTP/1.1\nContent-Length: 0\n\n"
    client, upstream = start(agent, server, post)
    upstream.reply()
    assert client.response()[0] == 200
    upstream.close()  # The proxy sees this before it sends the next request, so even a POST gets through.
    client.send(post)
    upstream = server.accept()
    upstream.head(), upstream.reply()
    assert client.response()[0] == 200
    client.send(f"GET {base}/again HTTP/1.1\n\n")
    upstream.head(), upstream.close()
    upstream = server.accept()
    assert upstream.head()[0] == "GET /api/again HTTP/1.1"
    upstream.reply()
    assert client.response()[0] == 200
    client.send(post)
    upstream.head(), upstream.close()
    assert client.response()[0] == 502 and server.connections() == 3


def test_responses_without_a_body_and_pipelined_requests(agent, server, base):
    methods = ["HEAD", "DELETE", "GET", "GET"]
    client, upstream = start(agent, server, "".join(f"{method} {base}/ HTTP/1.1\n\n" for method in methods))
    for head in (["HTTP/1.1 200 OK", "Content-Length: 9"], ["HTTP/1.1 204 None"], ["HTTP/1.1 304 Same", "ETag: x"]):
        upstream.send("\n".join(head) + "\n\n")
        assert client.head() == head
        upstream.head()
    upstream.send("HTTP/1.1 103 Early Hints\nLink: </a>\n\n")
    assert client.head() == ["HTTP/1.1 103 Early Hints", "Link: </a>"]
    upstream.reply()
    assert client.response() == (200, b"ok") and server.connections() == 1


def test_chunks_flow_both_ways_as_they_come_with_expect_and_trailers(agent, server, base):
    client = agent.connect(f"POST {base}/ HTTP/1.1\nExpect: 100-continue\n{CHUNKED}\n\n")
    upstream = server.accept()
    assert upstream.head()[2:4] == ["Expect: 100-continue", CHUNKED]
    upstream.send("HTTP/1.1 100 Continue\n\n")
    assert client.head() == ["HTTP/1.1 100 Continue"]
    client.send("3;note=x\none\n")
    assert upstream.chunk() == b"one"
    client.send("0\nDigest: up\nHost: other.test\n\n")
    assert upstream.chunks() == (b"", ["Digest: up"])
    upstream.send(f"HTTP/1.1 200 OK\n{CHUNKED}\n\n")
    assert client.head() == ["HTTP/1.1 200 OK", CHUNKED]
    for event in (b"data: 1\n\n", b"data: 2\n\n"):
        upstream.send(b"9\r\n" + event + b"\r\n")
        assert client.chunk() == event
    upstream.send("0\nDigest: down\n\n")
    assert client.chunks() == (b"", ["Digest: down"])


def test_large_bodies_are_streamed(agent, server, base):
    block, count = os.urandom(1 << 20), 16
    length = f"Content-Length: {len(block) * count + 1}"
    client, upstream = start(agent, server, f"PUT {base}/ HTTP/1.1\n{length}\n\n")
    with ThreadPoolExecutor() as pool:
        for sender, receiver in ((client, upstream), (upstream, client)):
            if sender is upstream:
                upstream.send(f"HTTP/1.1 200 OK\n{length}\n\n")
                client.head()
            sent = pool.submit(sender.send, (block[:-1] + b".") * count)
            # All of this arrives while the last byte is still unsent.
            assert all(receiver.read(len(block))[:-1] == block[:-1] for _ in range(count))
            sent.result(), sender.send(b"!")
            assert receiver.read(1) == b"!"


def test_an_early_response_reaches_a_client_that_is_still_uploading(agent, server, base):
    size = 16 << 20
    client, upstream = start(agent, server, f"PUT {base}/ HTTP/1.1\nContent-Length: {size}\n\n")
    upstream.reply("too large", 413), upstream.close()
    client.send(b"x" * size)
    assert client.response() == (413, b"too large") and client.rest() == b""

    client, upstream = start(agent, server, f"PUT {base}/ HTTP/1.1\nContent-Length: 4\n\n")
    upstream.reply("accepted", 202)
    assert client.response() == (202, b"accepted")
    client.send("late")
    assert upstream.rest() == b"late"


def test_http_1_0_and_bodies_that_end_with_the_connection(agent, server, base):
    client, upstream = start(agent, server, f"GET {base}/ HTTP/1.0\nConnection: keep-alive\n\n")
    upstream.send("HTTP/1.1 100 Continue\n\n"), upstream.reply()
    assert client.head() == ["HTTP/1.1 200 Fine", "Content-Length: 2", "Connection: keep-alive"]
    assert client.read(2) == b"ok"
    client.send(f"GET {base}/ HTTP/1.0\n\n")
    upstream.head(), upstream.send(f"HTTP/1.1 200 OK\n{CHUNKED}\n\n2\nab\n0\n\n")
    assert client.read() == b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nab"
    upstream.close()

    client, upstream = start(agent, server, f"GET {base}/ HTTP/1.1\n\n")
    upstream.send(b"HTTP/1.0 200\nA: b\n\nfirst")
    assert client.head() == ["HTTP/1.1 200 ", "A: b", "Connection: close"] and client.read(5) == b"first"
    upstream.send("last"), upstream.close()
    assert client.read() == b"last"


def test_a_response_that_is_cut_short_never_looks_whole(agent, server, base):
    for version in ("1.1", "1.0"):
        client, upstream = start(agent, server, f"GET {base}/ HTTP/{version}\n\n")
        upstream.send(f"HTTP/1.1 200 OK\n{CHUNKED}\n\n2\nab\n")
        client.head()
        assert (client.chunk() if version == "1.1" else client.read(2)) == b"ab"
        upstream.close()
        if version == "1.1":
            assert client.rest() == b""
        else:
            with pytest.raises(ConnectionResetError):
                client.read()


def test_the_server_learns_that_the_client_has_left(agent, server, base):
    client, upstream = start(agent, server, f"GET {base}/ HTTP/1.1\n\n")
    upstream.send(f"HTTP/1.1 200 OK\n{CHUNKED}\n\n1\na\n")
    assert client.head() and client.chunk() == b"a"
    client.close()
    assert upstream.rest() == b""
    # A client that only ends its output still gets its response, and not on the abandoned connection.
    client, upstream = start(agent, server, f"GET {base}/ HTTP/1.1\n\n")
    client.socket.shutdown(socket.SHUT_WR)
    assert upstream.rest() == b""
    upstream.reply()
    assert client.response() == (200, b"ok")


def test_ambiguous_framing_is_refused_in_both_directions(agent, server, base):
    framings = [
        f"Content-Length: 5\n{CHUNKED}",
        f"{CHUNKED}\nContent-Length: 5",
        "Content-Length: 5\nContent-Length: 6",
        "Content-Length: +5",
        "Transfer-Encoding: chunked, identity",
        "Transfer-Encoding: xchunked\nContent-Length: 5",
        "Transfer-Encoding : chunked",
    ]
    for framing in framings:
        assert agent.connect(f"POST {base}/ HTTP/1.1\n{framing}\n\n0\n\n").response()[0] == 400
    assert agent.connect(f"POST {base}/ HTTP/1.0\n{CHUNKED}\n\n0\n\n").response()[0] == 400
    assert server.connections() == 0
    for framing in framings:
        client, upstream = start(agent, server, f"GET {base}/ HTTP/1.1\n\n")
        upstream.send(f"HTTP/1.1 200 OK\n{framing}\n\n0\n\n")
        assert client.response()[0] == 502
    client, upstream = start(agent, server, f"POST {base}/ HTTP/1.1\nConnection: Transfer-Encoding\n{CHUNKED}\n\n")
    client.send("GET /outside HTTP/1.1\n\n")
    assert client.response()[0] == 400 and upstream.rest() == b""


def test_a_connection_that_may_hold_unread_bytes_is_not_reused(agent, server, base):
    client = agent.connect()
    for method, status, more in [("GET", 200, ""), ("POST", 404, ""), ("POST", 200, "HTTP/1.1 200 Unasked\n\n")]:
        client.send(f"{method} {base}/ HTTP/1.1\nContent-Length: 5\n\nPUT /")
        upstream = server.accept()
        upstream.head(), upstream.send(f"HTTP/1.1 {status} Fine\nContent-Length: 0\n\n{more}")
        assert client.response() == (status, b"")
    client.send(f"GET {base}/ HTTP/1.1\n\n")
    assert server.accept().head() and server.connections() == 4


def test_a_request_behind_a_declined_upgrade_is_judged(agent, server):
    behind = f"GET {agent.route}/second HTTP/1.1\n\nGET /outside HTTP/1.1\n\n"
    client, upstream = start(agent, server, f"GET {agent.route}/ HTTP/1.1\n{WEBSOCKET}\n\n{behind}")
    upstream.reply("declined")
    assert client.response() == (200, b"declined")
    second = server.accept()
    assert second.head()[0] == "GET /api/second HTTP/1.1"
    second.reply()
    assert client.response()[0] == 200 and client.response()[0] == 404
    agent.finish()
    assert upstream.rest() == second.rest() == b"" and server.connections() == 2


def test_a_route_switches_only_to_a_websocket_that_was_asked_for(agent, server):
    client = agent.connect(f"GET {agent.route}/ HTTP/1.1\nConnection: Upgrade\nUpgrade: h2c\n\nunjudged")
    upstream = server.accept()
    assert not any("h2c" in line for line in upstream.head())
    upstream.send("HTTP/1.1 101 Switching\nUpgrade: h2c\n\n")
    assert client.response()[0] == 502 and upstream.rest() == b""


def test_an_accepted_websocket_carries_both_ways_and_is_redacted(agent, server):
    client = agent.connect(f"GET {agent.route}/ HTTP/1.1\n{WEBSOCKET}\nSec-WebSocket-Extensions: deflate\n\nearly")
    upstream = server.accept()
    head = upstream.head()
    assert {"Upgrade: websocket", "Connection: Upgrade"} <= set(head) and not any("deflate" in line for line in head)
    upstream.send(f"HTTP/1.1 101 Switching\n{WEBSOCKET}\n\n")
    assert client.head() == ["HTTP/1.1 101 Switching", "Upgrade: websocket", "Connection: Upgrade"]
    assert upstream.read(5) == b"early"
    # This whole message looks like the start of the key, and must not be held back.
    upstream.send(b"\x81\x05dummy")
    assert client.read(7) == b"\x81\x05dummy"
    header = bytes([0x81, len(KEY)])
    upstream.send(header + KEY[:9].encode())
    assert client.read(2) == header
    upstream.send(KEY[9:]), upstream.close()
    assert client.rest() == STARS.encode()


def test_the_key_is_blanked_out_wherever_the_response_splits_it(agent, server):
    request = f"GET {agent.route}/ HTTP/1.1\nx-api-key: {agent.placeholder}\n\n"
    client, upstream = start(agent, server, request)
    for cut in range(1, len(KEY)):
        upstream.send(f"HTTP/1.1 200 OK\nContent-Length: {len(KEY) + 2}\n\n> {KEY[:cut]}")
        # The client has the start before the rest is sent, so the proxy got the key in two reads.
        assert client.head() and client.read(2) == b"> "
        upstream.send(KEY[cut:])
        assert client.read(len(KEY)) == STARS.encode()
        client.send(request)
        assert f"x-api-key: {KEY}" in upstream.head()
    upstream.send(f"HTTP/1.1 103 {KEY}\n\nHTTP/1.1 401 {KEY}\nEcho: {KEY}\n{CHUNKED}\n\n")
    upstream.send("".join(f"1;{KEY}\n{letter}\n" for letter in KEY + KEY[:5]) + f"0\nEcho: {KEY}\n\n")
    assert client.head() == [f"HTTP/1.1 103 {STARS}"]
    assert client.head()[:2] == [f"HTTP/1.1 401 {STARS}", f"Echo: {STARS}"]
    assert client.chunks() == ((STARS + KEY[:5]).encode(), [f"Echo: {STARS}"])
    client.send(request)
    upstream.head(), upstream.send(f"HTTP/1.1 200 OK\n\n{KEY}{KEY[:5]}"), upstream.close()
    assert client.head() and client.read() == (STARS + KEY[:5]).encode()


def test_a_compressed_response_passes_only_where_there_is_no_key(agent, server):
    body = gzip.compress(KEY.encode())
    for base, asked, status in [(agent.route, "identity", 502), (server.url, "gzip", 200)]:
        client = agent.connect(f"GET {base}/ HTTP/1.1\nAccept-Encoding: gzip\n\n")
        upstream = server.accept()
        assert upstream.head()[2:] == [f"Accept-Encoding: {asked}"]
        upstream.send(b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
        seen, content = client.response()
        assert seen == status and (content == body) == (status == 200)


def test_denied_names_cannot_crowd_an_allowed_host_out_of_the_log(box, agent, server):
    for number in range(510):
        client = agent.connect(f"CONNECT denied-{number}.test:443 HTTP/1.1\n\n")
        assert client.response()[0] == 403
        client.close()
    client, upstream = start(agent, server, f"GET {server.url}/ HTTP/1.1\n\n")
    upstream.reply()
    assert client.response()[0] == 200
    agent.finish()
    hosts = json.loads(ok(box.hive("log", "--json")))["hosts"]
    assert [host["host"] for host in hosts if host["allowed"]] == [server.address]
    assert [host["count"] for host in hosts if host["host"] == "(others)"] == [10]
