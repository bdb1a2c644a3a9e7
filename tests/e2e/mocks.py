"""Servers on the tests' own loopback: a scripted model, and GitHub with a real `git http-backend`."""

import base64
import json
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


class Mock:
    def __init__(self):
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def log_message(self, *_):
                pass

            def body(self):
                if self.headers["Transfer-Encoding"] != "chunked":
                    return self.rfile.read(int(self.headers["Content-Length"] or 0))
                chunks = iter(lambda: self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2], b"")
                return b"".join(chunks)

            def do_GET(self):
                status, headers, body = mock.answer(self.command, self.path, self.headers, self.body())
                body = body if isinstance(body, bytes) else json.dumps(body).encode()
                self.send_response(status)
                for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_DELETE = do_GET

        ThreadingHTTPServer.request_queue_size = 128
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


class Model(Mock):
    """Speaks the Messages API. It calls one tool, and then ends its turn."""

    KEY = "dummy-model-key-0123456789"

    def __init__(self, tool, arguments):
        super().__init__()
        self.tool, self.arguments, self.keys, self.results = tool, arguments, set(), []
        self.env = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": self.KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def answer(self, method, path, headers, body):
        if method != "POST" or not urlsplit(path).path.endswith("/messages"):
            return 404, {}, {}
        self.keys.add(headers["x-api-key"])
        request = json.loads(body)
        parts = [part for message in request["messages"] if isinstance(message["content"], list) for part in message["content"]]
        results = [json.dumps(part["content"]) for part in parts if part["type"] == "tool_result"]
        self.results += results
        calls = not results and any(tool["name"] == self.tool for tool in request.get("tools", []))
        block = {"type": "tool_use", "id": "toolu_1", "name": self.tool, "input": {}} if calls else {"type": "text", "text": ""}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(self.arguments)} if calls else {"type": "text_delta", "text": "all done"}
        usage = {"input_tokens": 1, "output_tokens": 1}
        events = {
            "message_start": {"message": {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage}},
            "content_block_start": {"index": 0, "content_block": block},
            "content_block_delta": {"index": 0, "delta": delta},
            "content_block_stop": {"index": 0},
            "message_delta": {"delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage},
            "message_stop": {},
        }
        stream = "".join(f"event: {name}\ndata: {json.dumps({'type': name, **event})}\n\n" for name, event in events.items())
        return 200, {"Content-Type": "text/event-stream"}, stream.encode()


def from_base64(text):
    return base64.urlsafe_b64decode(text + "=" * (-len(text) % 4))


class GitHub(Mock):
    """The private repository acme/app, and the App 7 with the installation 42."""

    PASSWORD = "dummy-operator-password"

    def __init__(self, op):
        super().__init__()
        self.op, self.folder = op, op.folder("github")
        op.sh("openssl genrsa -out app.pem 2048; openssl rsa -in app.pem -pubout -out app.pub; git init -q --bare acme/app.git", cwd=self.folder)
        self.key, self.bare, self.repo = self.folder / "app.pem", self.folder / "acme/app.git", f"{self.url}/acme/app.git"
        self.section = {"app_id": 7, "key_file": str(self.key), "api_url": f"{self.url}/api"}
        self.tokens, self.revoked, self.pulls, self.times = {}, set(), [], []
        # Answers that POST .../pulls gives first: (status, headers, message, whether it is made all the same).
        self.faults = []
        self.lock = threading.Lock()

    def is_app(self, jwt):
        head, claims, signature = jwt.split(".")
        (file := self.folder / f"signature-{threading.get_ident()}").write_bytes(from_base64(signature))
        verify = ["openssl", "dgst", "-sha256", "-verify", self.folder / "app.pub", "-signature", file]
        signed = subprocess.run(verify, input=f"{head}.{claims}".encode(), capture_output=True).returncode == 0
        fields, now = json.loads(from_base64(claims)), time.time()
        return signed and json.loads(from_base64(head))["alg"] == "RS256" and fields["iss"] == 7 and fields["iat"] < now < fields["exp"] <= now + 600

    def rights(self, token):
        return {} if token in self.revoked else self.tokens.get(token, {})

    def answer(self, method, path, headers, body):
        credential = (headers["Authorization"] or " ").split(" ")[1]
        if not path.startswith("/api/"):
            return self.git(method, urlsplit(path), headers, body, from_base64(credential).decode().partition(":")[2])
        with self.lock:
            return self.api(method, urlsplit(path[4:]), credential, json.loads(body or "{}"))

    def api(self, method, url, bearer, body):
        if url.path.endswith(("/installation", "/access_tokens")):
            if not self.is_app(bearer):
                return 401, {}, {"message": "A JSON web token could not be decoded"}
            if url.path == "/repos/acme/app/installation":
                return 200, {}, {"id": 42}
            if url.path != "/app/installations/42/access_tokens" or body["repositories"] != ["app"]:
                return 404, {}, {"message": "Not Found"}
            self.tokens[token := f"minted-token-{len(self.tokens):04}"] = body["permissions"]
            return 201, {}, {"token": token}
        if (method, url.path) == ("DELETE", "/installation/token"):
            self.revoked.add(bearer)
            return 204, {}, b""
        if url.path != "/repos/acme/app/pulls" or self.rights(bearer).get("pull_requests") != "write":
            return 403, {}, {"message": "Resource not accessible by integration"}
        if method == "GET":
            return 200, {}, [pull for pull in self.pulls if parse_qs(url.query)["head"] == [f"acme:{pull['head']}"]]
        self.times.append(time.time())
        status, headers, message, is_made = self.faults.pop(0) if self.faults else (201, {}, None, True)
        if is_made:
            self.pulls.append({**body, "html_url": f"{self.url}/acme/app/pull/{len(self.pulls) + 1}"})
        return status, headers, {"message": message} if message else self.pulls[-1]

    def git(self, method, url, headers, body, password):
        needed = ["write"] if "receive-pack" in url.geturl() else ["read", "write"]
        if password != self.PASSWORD and self.rights(password).get("contents") not in needed:
            return 401, {"WWW-Authenticate": "Basic"}, b""
        env = {"GIT_PROJECT_ROOT": self.folder, "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "someone", "REQUEST_METHOD": method, "PATH_INFO": url.path,
               "QUERY_STRING": url.query, "CONTENT_TYPE": headers["Content-Type"] or "", "HTTP_CONTENT_ENCODING": headers["Content-Encoding"] or ""}
        answer = subprocess.run(["git", "http-backend"], env={**self.op.env, **env}, input=body, user=self.op.uid, cwd="/", capture_output=True).stdout
        head, _, content = answer.partition(b"\r\n\r\n")
        fields = dict(re.findall(r"(\S+): ([^\r]*)", head.decode()))
        return int(fields.pop("Status", "200")[:3]), fields, content
