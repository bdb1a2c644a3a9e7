"""Mock HTTPS sites under their real names, on an address that only the tests' own network namespace has."""

import contextlib
import json
import ssl
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import pytest

ADDRESS = "198.51.100.7"
NAMES = """
    api.anthropic.com platform.claude.com claude.com api.openai.com auth.openai.com chatgpt.com
    generativelanguage.googleapis.com oauth2.googleapis.com cloudcode-pa.googleapis.com
    github.com api.github.com api.githubcopilot.com gitea.test one.test two.test
    nodejs.org proxy.golang.org storage.googleapis.com
""".split()


@dataclass
class Request:
    host: str
    method: str
    target: str
    headers: Message
    body: bytes

    @property
    def path(self):
        return urlsplit(self.target).path


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        return b"".join(iter(lambda: self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2], b""))

    def do_GET(self):
        sites = self.server.sites
        request = Request(self.headers["Host"], self.command, self.path, self.headers, self.read_body())
        sites.requests.append(request)
        status, headers, body = sites.handlers.get(request.host, lambda _: (404, {}, {}))(request)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.do_GET
        raise AttributeError(name)


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients hang up all the time, but a fault in a mock must be seen."""
        with contextlib.suppress(OSError):
            raise  # noqa: PLE0704


class Sites:
    """`handlers` maps a host to a function from a Request to (status, headers, body)."""

    def __init__(self, folder):
        self.folder, self.handlers, self.requests = folder, {}, []
        self.ca, self.cert, self.key = folder / "ca.pem", folder / "cert.pem", folder / "key.pem"
        new_key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        script = f"""
            openssl req -x509 {new_key} -keyout ca.key -out ca.pem -subj /CN=tests -addext keyUsage=keyCertSign
            openssl req -x509 {new_key} -keyout key.pem -out cert.pem -subj /CN=site -CA ca.pem -CAkey ca.key \
              -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:{",DNS:".join(NAMES)}
            chmod 755 .; chmod 644 *"""
        subprocess.run(["sh", "-ec", script], cwd=folder, check=True, capture_output=True)
        self.env = dict.fromkeys(["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"], str(self.ca))

    def sent_to(self, host, path=""):
        return [request for request in self.requests if request.host == host and request.path.startswith(path)]


@contextlib.contextmanager
def serving_sites():
    hosts = Path("/etc/hosts")
    before = hosts.read_text()
    with tempfile.TemporaryDirectory(dir="/home") as folder:
        sites = Sites(Path(folder))
        subprocess.run(["ip", "addr", "add", f"{ADDRESS}/32", "dev", "lo"], check=True)
        hosts.write_text(f"{before}{ADDRESS} {' '.join(NAMES)}\n")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(sites.cert, sites.key)
        with Server((ADDRESS, 443), Handler) as server:
            server.sites = sites
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield sites
            finally:
                server.shutdown()
                hosts.write_text(before)
                subprocess.run(["ip", "addr", "del", f"{ADDRESS}/32", "dev", "lo"], check=True)


@pytest.fixture(scope="module")
def all_sites():
    with serving_sites() as sites:
        yield sites


@pytest.fixture
def sites(all_sites, op):
    """The operator trusts the sites' CA, as one behind a company's proxy would."""
    all_sites.handlers.clear()
    all_sites.requests.clear()
    op.env.update(all_sites.env)
    return all_sites
