"""The mock internet: one process in a network namespace of its own. Usage: remote.py FOLDER"""

import json
import ssl
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

FOLDER = sys.argv[1]
release = threading.Event()


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, *args):
        super().__init__(*args, directory=f"{FOLDER}/files")

    def log_message(self, *_):
        pass

    def parse_request(self):
        parsed = super().parse_request()
        with open(f"{FOLDER}/requests", "a") as log:
            print(json.dumps({"line": self.requestline, **{name.lower(): value for name, value in self.headers.items()}}), file=log)
        return parsed

    def reply(self, status, body="", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_CONNECT(self):  # As the operator's own proxy. It plays the far end too.
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.close_connection = False

    def do_GET(self):
        if self.path.endswith("/hello"):
            self.reply(200, "hello")
        elif self.path.endswith("/redirect"):
            self.reply(307, Location="http://other.test/hello")
        elif self.path.endswith("/quote"):
            self.reply(401, f"bad key {self.headers['x-api-key']}")
        elif self.path.endswith("/release"):
            release.set()
            self.reply(200)
        elif self.path.endswith("/stream"):  # The second token waits until the client has seen the first.
            release.clear()
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nfirst\n")
            self.wfile.write(b"second\n" if release.wait(20) else b"held back\n")
            self.close_connection = True
        elif self.headers["Upgrade"] and self.headers["Connection"] == "Upgrade":  # Echoes once the client is done.
            self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
            self.wfile.write(self.rfile.read())
            self.close_connection = True
        else:
            super().do_GET()


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):
        self.socket.bind(self.server_address)


servers = [Server(("0.0.0.0", port), Handler) for port in (80, 3128, 8123, 443)]
tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
tls.load_cert_chain(f"{FOLDER}/cert.pem", f"{FOLDER}/key.pem")
servers[-1].socket = tls.wrap_socket(servers[-1].socket, server_side=True, do_handshake_on_connect=False)
for server in servers:
    threading.Thread(target=server.serve_forever).start()
print("up", flush=True)
