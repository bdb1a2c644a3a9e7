"""Lets a test play both the agent's client and the server, byte by byte, with the real proxy between them."""

import select
import socket
import subprocess

from harness import LAUNCHER

KEY = "dummy-real-key-0123456789"

# This stands in for claude. For each byte that it reads, it connects to the proxy from inside the boundary and hands
# that socket to the test.
AGENT = """#!/usr/bin/python3
import os, socket
print(os.environ["ANTHROPIC_API_KEY"], os.environ["ANTHROPIC_BASE_URL"], flush=True)
test = socket.socket(fileno=0)
while test.recv(1):
    with socket.create_connection(("127.0.0.1", 61128)) as connection:
        socket.send_fds(test, [b"."], [connection.fileno()])
"""


class Peer:
    """One end of a connection. Text is sent and returned with "\\n" in place of CRLF."""

    def __init__(self, connection):
        self.socket = connection
        connection.settimeout(30)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.reader = connection.makefile("rb")

    def send(self, data):
        self.socket.sendall(data.replace("\n", "\r\n").encode() if isinstance(data, str) else data)

    def line(self):
        line = self.reader.readline()
        assert line.endswith(b"\r\n"), line
        return line[:-2].decode()

    def head(self):
        """Returns the lines up to the next empty one."""
        return list(iter(self.line, ""))

    def read(self, size=-1):
        return self.reader.read(size)

    def chunk(self):
        size = int(self.line(), 16)
        return self.read(size + 2)[:-2] if size else b""

    def chunks(self):
        """Returns the rest of a chunked body, and its trailers."""
        return b"".join(iter(self.chunk, b"")), self.head()

    def response(self):
        """Returns the status and the body of a response that has a length."""
        head = self.head()
        (length,) = (int(line.split()[1]) for line in head if line.startswith("Content-Length:"))
        return int(head[0].split()[1]), self.read(length)

    def reply(self, body="ok", status=200):
        self.send(f"HTTP/1.1 {status} Fine\nContent-Length: {len(body)}\n\n{body}")

    def rest(self):
        """Returns all that arrives until the connection is closed or reset."""
        data = b""
        try:
            while more := self.reader.read1():
                data += more
        except ConnectionResetError:
            pass
        return data

    def close(self):
        self.reader.close()
        self.socket.close()


class Server:
    """A listener on loopback whose connections the test accepts one by one."""

    def __init__(self, tls=None):
        self.listener, self.tls, self.accepted = socket.create_server(("127.0.0.1", 0)), tls, []
        self.listener.settimeout(30)
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"

    def accept(self):
        connection = self.listener.accept()[0]
        connection.settimeout(30)
        self.accepted.append(Peer(self.tls.wrap_socket(connection, server_side=True) if self.tls else connection))
        return self.accepted[-1]

    def connections(self):
        """Returns how many connections were accepted, plus one if any is waiting."""
        return len(self.accepted) + len(select.select([self.listener], [], [], 0)[0])


class Agent:
    """A run in the jail, whose model's endpoint is /api on the server, and which may reach the server itself."""

    def __init__(self, box, server, *flags, **env):
        box.tool("claude", AGENT)
        self.channel, theirs = socket.socketpair()
        self.channel.settimeout(30)
        env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": f"{server.url}/api", **env}
        argv = [LAUNCHER, "run", "claude", "jail", "--allow", server.address, *flags]
        with theirs:
            self.process = box.start(*argv, env=env, stdin=theirs, stderr=subprocess.PIPE)
        box.started.append(self.process)
        greeting = self.process.stdout.readline()
        assert greeting, self.process.stderr.read()
        self.placeholder, base_url = greeting.split()
        self.route = "/" + base_url.rpartition("/")[2]

    def connect(self, request=""):
        self.channel.send(b".")
        client = Peer(socket.socket(fileno=socket.recv_fds(self.channel, 1, 1)[1][0]))
        client.send(request)
        return client

    def finish(self):
        self.channel.close()
        assert self.process.wait(30) == 0, self.process.stderr.read()
