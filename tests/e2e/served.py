"""The real `hive-launch serve`, run by the plain user, and a small HTTP client for it."""

import http.client
import json
from typing import NamedTuple
from urllib.parse import urlsplit

from harness import LAUNCHER


class Answer(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    """Starts at once, on a free port unless the flags name one. Pass `token` along with --token-file."""

    def __init__(self, op, *flags, token=None):
        self.op, self.flags, self.token = op, flags, token
        self.start(0)

    def start(self, port):
        op = self.op
        self.log = op.top / "server.log"
        argv = [*op.prefix, LAUNCHER, "serve", "--listen", port, "--provider", op.provider, *self.flags]
        with self.log.open("a") as log:
            self.process = op.start(*argv, **{"uid": op.runs_as, **op.options, "stderr": log})
        op.started.append(self.process)
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.log.read_text()
        parts = urlsplit(self.link)
        self.url, self.port = f"http://{parts.netloc}", parts.port
        self.token = parts.fragment.removeprefix("token=") or self.token

    def stop(self):
        self.process.terminate()
        assert self.process.wait(10) == 0, self.log.read_text()
        self.process.stdout.close()

    def restart(self):
        self.stop()
        self.start(self.port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def e2b_variables(self):
        """Aims E2B's client at this server. Without them, it would call a public service."""
        return {"E2B_API_URL": self.url, "E2B_SANDBOX_URL": self.url, "E2B_API_KEY": self.token}

    def open(self, method, path, body=None, headers=None, token=True):
        """Returns the response unread. A `body` that is a dict goes as JSON. `token` may be another one, or False."""
        fields = {"X-API-Key": self.token if token is True else token} if token else {}
        if isinstance(body, dict):
            body, fields["Content-Type"] = json.dumps(body), "application/json"
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        connection.request(method, path, body, {**fields, "Connection": "close", **(headers or {})})
        return connection.getresponse()

    def call(self, *arguments, **options):
        with self.open(*arguments, **options) as response:
            return Answer(response.status, response.headers, response.read())
