"""A real Gitea, over https and ssh, and an operator who is logged in to it in the usual ways."""

import base64
import itertools
import json
import shutil
import socket
import ssl
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest

from harness import CHECKOUT, Operator, missing, ok, wait_for
from websites import ADDRESS

PROGRAM = CHECKOUT / "build/gitea/bin/gitea"
HOST = "gitea.test:3443"
PASSWORD = "dummy-gitea-password-0123"
SETTINGS = """
WORK_PATH = {top}
RUN_USER = tester
[server]
PROTOCOL = https
HTTP_ADDR = {address}
HTTP_PORT = 3443
ROOT_URL = https://gitea.test:3443/
LOCAL_ROOT_URL = https://gitea.test:3443/
CERT_FILE = {sites.cert}
KEY_FILE = {sites.key}
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = {address}
SSH_PORT = 2222
SSH_SERVER_HOST_KEYS = {top}/host_key
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = MEMORY
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1000$50
[cron]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((ADDRESS, port)) == 0


class Gitea:
    def __init__(self, sites, top):
        self.owner, self.numbers = Operator(top), itertools.count()
        self.tls = ssl.create_default_context(cafile=sites.ca)
        settings = self.owner.write("app.ini", SETTINGS.format(top=top, address=ADDRESS, sites=sites))
        gitea = [PROGRAM, "-c", settings, "-w", top]
        self.owner.env["USER"] = "tester"
        self.owner.sh(f"for key in host_key key; do ssh-keygen -q -t ed25519 -N '' -f {top}/$key; done")
        ok(self.owner.run(*gitea, "migrate"))
        account = ["--username", "op", "--password", PASSWORD, "--email", "op@example.com", "--admin"]
        ok(self.owner.run(*gitea, "admin", "user", "create", *account, "--must-change-password=false"))
        self.server = self.owner.start(*gitea, "web", stdout=subprocess.DEVNULL, stderr=None)
        wait_for(lambda: is_listening(3443) and is_listening(2222), 90)
        self.api("POST", "v1/user/keys", {"title": "key", "key": (top / "key.pub").read_text()})
        self.token = self.api("POST", "v1/users/op/tokens", {"name": "token", "scopes": ["all"]})["sha1"]

    def api(self, method, path, body=None, content_type="application/json"):
        login = base64.b64encode(f"op:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": content_type}
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        request = urllib.request.Request(f"https://{HOST}/api/{path}", data, headers, method=method)
        with urllib.request.build_opener(urllib.request.HTTPSHandler(context=self.tls)).open(request) as answer:
            return json.loads(answer.read() or "null")

    def new_owner(self):
        """Returns the name of a private organisation, so that no test sees another's repositories."""
        name = f"team{next(self.numbers)}"
        self.api("POST", "v1/orgs", {"username": name, "visibility": "private"})
        return name

    def new_repository(self, owner, name, transport):
        self.api("POST", f"v1/orgs/{owner}/repos", {"name": name, "private": True, "auto_init": True})
        return (
            f"https://{HOST}/{owner}/{name}.git"
            if transport == "https"
            else f"ssh://git@gitea.test:2222/{owner}/{name}.git"
        )

    def log_in(self, op):
        """The operator has a credential helper for https, and an agent for ssh."""
        top = self.owner.top
        op.write("home/.git-credentials", f"https://op:{self.token}@{HOST}\n", 0o600)
        hosts = op.write("home/.ssh/known_hosts", f"[gitea.test]:2222 {(top / 'host_key.pub').read_text()}")
        op.env["SSH_AUTH_SOCK"] = str(op.top / "agent")
        op.started.append(op.start("ssh-agent", "-D", "-a", op.top / "agent"))
        wait_for((op.top / "agent").exists)
        # ssh finds the home folder in /etc/passwd, and not in HOME.
        op.sh(f"""ssh-add -q {top}/key; git config --global credential.helper store; git lfs install --skip-repo
                  git config --global core.sshCommand 'ssh -o UserKnownHostsFile={hosts}'""")


@pytest.fixture(scope="module")
def gitea_server(all_sites):
    if not PROGRAM.exists():
        missing("Gitea")
    top = Path(tempfile.mkdtemp(dir="/home"))
    server = Gitea(all_sites, top)
    yield server
    server.server.kill()
    server.server.wait()
    shutil.rmtree(top)


@pytest.fixture
def gitea(gitea_server, sites, op):
    gitea_server.log_in(op)
    return gitea_server
