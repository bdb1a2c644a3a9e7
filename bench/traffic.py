"""Both ends of the network benchmark, on loopback. Usage: traffic.py serve|throughput|latency|hold PORT"""

import base64
import os
import resource
import socket
import statistics
import sys
import threading
import time
from urllib.parse import unquote, urlsplit

BULK = 2 << 30
BLOCK = 1 << 20
PORT = int(sys.argv[2])


def answer(connection: socket.socket) -> None:
    with connection:
        request = connection.recv(4096)
        if request == b"bulk":
            block = bytes(BLOCK)
            for _ in range(BULK // BLOCK):
                connection.sendall(block)
        elif request == b"hold":
            connection.sendall(b"held")
            connection.recv(1)
        else:
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok")


def serve() -> None:
    with socket.create_server(("127.0.0.1", PORT), backlog=2048) as listener:
        print("up", flush=True)
        while True:
            threading.Thread(target=answer, args=[listener.accept()[0]]).start()


def tunnel() -> socket.socket:
    """Through $HTTP_PROXY if there is one, else direct."""
    proxy = urlsplit(os.environ.get("HTTP_PROXY", ""))
    if not proxy.port:
        return socket.create_connection(("127.0.0.1", PORT))
    login = base64.b64encode(unquote(f"{proxy.username}:{proxy.password}").encode()).decode()
    connection = socket.create_connection(("127.0.0.1", proxy.port))
    connection.sendall(f"CONNECT 127.0.0.1:{PORT} HTTP/1.1\r\nHost: 127.0.0.1:{PORT}\r\nProxy-Authorization: Basic {login}\r\n\r\n".encode())
    reply = connection.recv(4096)
    assert b" 200 " in reply, reply
    return connection


def throughput() -> None:
    """Prints MB per second."""
    with tunnel() as connection:
        buffer, total, start = bytearray(BLOCK), 0, time.perf_counter()
        connection.sendall(b"bulk")
        while count := connection.recv_into(buffer):
            total += count
        assert total == BULK
        print(total / (time.perf_counter() - start) / 1e6)


def latency() -> None:
    """Prints the median milliseconds for a request on a new connection."""
    times = []
    for _ in range(500):
        start = time.perf_counter()
        with tunnel() as connection:
            connection.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
            assert connection.recv(4096).endswith(b"ok")
        times.append(time.perf_counter() - start)
    print(statistics.median(times) * 1000)


def hold() -> None:
    """Keeps 1,000 connections open until the input ends."""
    connections = [tunnel() for _ in range(1000)]
    for connection in connections:
        connection.sendall(b"hold")
        assert connection.recv(4) == b"held"
    print("holding", flush=True)
    sys.stdin.read()


resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
{"serve": serve, "throughput": throughput, "latency": latency, "hold": hold}[sys.argv[1]]()
