"""Measures what the proxy adds to a model request on a connection that is kept alive."""

import ssl
import statistics
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import model_client
from harness import LAUNCHER, Operator, ok
from timing import Report
from websites import ADDRESS, Sites, serving_sites

KEY = "dummy-model-key-0123456789"
EVENT = b"data: " + b"x" * 200 + b"\n\n"
STREAM = b"%x\r\n%s\r\n" % (len(EVENT), EVENT) * 10 + b"0\r\n\r\n"


class Endpoint(BaseHTTPRequestHandler):
    """Answers a request that bears the real key with ten events, and counts its connections."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    connections = 0

    def setup(self) -> None:
        super().setup()
        Endpoint.connections += 1

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        status = b"200 OK" if self.headers["x-api-key"] == KEY else b"401 Unauthorized"
        head = b"HTTP/1.1 %s\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n" % status
        self.wfile.write(head + STREAM)


def measure_model_request(op: Operator, report: Report) -> None:
    with serving_sites() as sites:
        measure_over_tls(op, report, sites)


def measure_over_tls(op: Operator, report: Report, sites: Sites) -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(sites.cert, sites.key)
    source = Path(model_client.__file__).read_text()
    client = op.write("model-client/claude", f"#!/usr/bin/python3\n{source}", 0o755)
    direct, proxied, connections = [], [], []
    with ThreadingHTTPServer((ADDRESS, 0), Endpoint) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = {
            **sites.env,
            "PATH": f"{client.parent}:{op.env['PATH']}",
            "ANTHROPIC_BASE_URL": f"https://one.test:{server.server_port}",
            "ANTHROPIC_API_KEY": KEY,
        }
        for _ in range(5):
            direct.append(float(ok(op.run(client, env=env))))
            Endpoint.connections = 0
            proxied.append(float(ok(op.run(LAUNCHER, "run", "claude", "jail", env=env))))
            connections.append(Endpoint.connections)
        server.shutdown()
    ours, theirs = statistics.median(proxied), statistics.median(direct)
    beside = f"{ours:.2f} ms, {theirs:.2f} ms; {model_client.REQUESTS} requests on {max(connections)} connection(s)"
    report("added to a model request, kept alive", ours - theirs, "ms", beside, ("<=", 1))
