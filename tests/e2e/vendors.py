"""Anthropic's and OpenAI's sign-in and model services. A refresh token works once, and its reuse ends the login."""

import base64
import json
import secrets
import threading
import time
from urllib.parse import parse_qsl

import zstandard

from scripted import model_for


def jwt(**claims):
    parts = [json.dumps({"alg": "RS256"}).encode(), json.dumps(claims).encode(), secrets.token_bytes(32)]
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts)


class Vendor:
    KEY = "sk-dummy-vendor-key-0123456789"

    def __init__(self, sites, command="true"):
        with model_for(self.backend, command) as self.model:
            self.lock, self.issued, self.refreshes, self.is_revoked, self.delay = threading.Lock(), [], 0, False, 0
            self.access, self.refresh, self.prompted_with = set(), None, set()
        sites.handlers.update(dict.fromkeys(self.hosts, self.answer))

    def issue(self, lifetime=3600):
        tokens = self.new_tokens(lifetime)
        self.access = {*self.access, tokens["access_token"]} if lifetime > 0 else self.access
        self.refresh = tokens["refresh_token"]
        self.issued += [value for name, value in tokens.items() if name.endswith("_token")]
        return tokens

    def grant(self, request):
        is_json = "json" in request.headers["Content-Type"]
        fields = json.loads(request.body) if is_json else dict(parse_qsl(request.body.decode()))
        time.sleep(self.delay)
        with self.lock:
            if fields["grant_type"] == "authorization_code" and fields["code"] == "dummy-code":
                return 200, {}, self.issue()
            if fields["grant_type"] != "refresh_token":
                return 400, {}, {"error": "unsupported_grant_type"}
            if fields["refresh_token"] != self.refresh or self.is_revoked:
                self.is_revoked = self.is_revoked or fields["refresh_token"] in self.issued
                return 400, {}, {"error": "invalid_grant"}
            self.refreshes += 1
            return 200, {}, self.issue()

    def answer(self, request):
        if request.path == self.token_path:
            return self.grant(request)
        token = request.headers["x-api-key"] or (request.headers["Authorization"] or "").removeprefix("Bearer ")
        if token != self.KEY and (token not in self.access or self.is_revoked):
            return 401, {}, {"type": "error", "error": {"type": "authentication_error", "message": "bad token"}}
        if not request.path.endswith(("/messages", "/responses")):
            return self.other(request)
        self.prompted_with.add(token)
        is_packed = request.headers["Content-Encoding"] == "zstd"
        body = zstandard.ZstdDecompressor().decompressobj().decompress(request.body) if is_packed else request.body
        return self.model.answer(request.method, request.target, request.headers, body)

    def other(self, request):
        return 404, {}, {}

    def log_in(self, op, lifetime=3600):
        return op.write(f"home/{self.file}", json.dumps(self.login(self.issue(lifetime), lifetime)), 0o600)


class Anthropic(Vendor):
    backend, file, key_variable = "claude", ".claude/.credentials.json", "ANTHROPIC_API_KEY"
    hosts, token_path = ("api.anthropic.com", "platform.claude.com"), "/v1/oauth/token"
    plain = ("claude", "-p", "go", "--allowedTools", "Bash")
    SCOPES = ("user:inference", "user:profile")

    def new_tokens(self, lifetime):
        return {
            "access_token": f"sk-ant-oat01-dummy{secrets.token_urlsafe(60)}",
            "refresh_token": f"sk-ant-ort01-dummy{secrets.token_urlsafe(60)}",
            "expires_in": lifetime,
            "scope": " ".join(self.SCOPES),
        }

    def login(self, tokens, lifetime):
        account = {"accessToken": tokens["access_token"], "refreshToken": tokens["refresh_token"]}
        expiry = int((time.time() + lifetime) * 1000)
        return {"claudeAiOauth": {**account, "expiresAt": expiry, "scopes": self.SCOPES, "subscriptionType": "max"}}

    def other(self, request):
        if request.path == "/api/oauth/profile":
            account = {"uuid": "a", "email": "op@example.com"}
            return 200, {}, {"account": account, "organization": {"uuid": "o", "organization_type": "claude_max"}}
        return (200, {}, {}) if request.path == "/api/oauth/claude_cli/roles" else super().other(request)


class OpenAI(Vendor):
    backend, file, key_variable = "codex", ".codex/auth.json", "CODEX_API_KEY"
    hosts, token_path = ("api.openai.com", "auth.openai.com", "chatgpt.com"), "/oauth/token"
    plain = ("codex", "exec", "--skip-git-repo-check", "-s", "danger-full-access", "-m", "gpt-5.5", "go")

    def new_tokens(self, lifetime):
        account = {"chatgpt_account_id": "account-1", "chatgpt_plan_type": "plus", "chatgpt_user_id": "user-1"}
        claims = {"exp": int(time.time() + lifetime), "https://api.openai.com/auth": account}
        return {
            "id_token": jwt(email="op@example.com", **claims),
            "access_token": jwt(**claims),
            "refresh_token": f"rt_dummy{secrets.token_urlsafe(60)}",
            "expires_in": lifetime,
        }

    def login(self, tokens, lifetime):
        kept = {name: value for name, value in tokens.items() if name != "expires_in"}
        refreshed = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 3600))
        return {
            "auth_mode": "chatgpt",
            "OPENAI_API_KEY": None,
            "tokens": {**kept, "account_id": "account-1"},
            "last_refresh": refreshed,
        }

    def other(self, request):
        if request.path != "/backend-api/wham/accounts/check":
            return super().other(request)
        routing = {"workspace_backend_origin": "https://chatgpt.com", "account_routing_override": "NO_CONSTRAINT"}
        return 200, {}, {"accounts": [{"id": "account-1", **routing}]}
