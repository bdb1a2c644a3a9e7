"""`ps`, `allow`, `deny`, `why` and `log --follow`, against a run that is under way."""

import fcntl
import json
import os
import re
import shlex
import socket
import subprocess
import urllib.request

import pytest

from gitea import HOST
from harness import LAUNCHER, Tmux, boxes, ok, one_error, wait_for
from mocks import Mock
from wire import Server

everywhere = boxes("jail", "reduced", "docker:full")
FETCH = "curl -fsS https://one.test/"
# It runs each line that it is sent, and ends the output with a line that has the status.
SHELL = 'echo started; while read -r line; do sh -c "$line" 2>&1 </dev/null && echo "\n= 0" || echo "\n= $?"; done'
SERVE = "python3 -m http.server {} --bind 127.0.0.1 >/dev/null 2>&1 &"


class Live:
    """A run whose agent does what the test tells it."""

    def __init__(self, op, *flags, argv=None, **options):
        self.op = op
        argv = argv or ["exec", "--mode", op.mode, *flags, "--", "sh", "-c", SHELL]
        self.process = op.start(LAUNCHER, *argv, stdin=subprocess.PIPE, **op.options, **options)
        op.started.append(self.process)
        assert self.process.stdout.readline() == "started\n", self.process.stderr.read()

    def attempt(self, line):
        print(line, file=self.process.stdin, flush=True)
        lines = []
        while not (read := self.process.stdout.readline()).startswith("= "):
            assert read, self.process.stderr.read()
            lines.append(read)
        return int(read[2:]), "".join(lines).strip()

    def does(self, line):
        status, output = self.attempt(line)
        assert status == 0, output
        return output

    def fails(self, line):
        status, output = self.attempt(line)
        assert status != 0, output
        return output

    def end(self):
        said = self.process.communicate()[1]
        assert self.process.returncode == 0, said
        return said


class Hello(Mock):
    def answer(self, method, path, headers, body):
        return 200, {}, b"hello"


@pytest.fixture
def site(sites):
    sites.handlers.update(dict.fromkeys(["one.test", "two.test"], lambda _: (200, {}, b"hello")))
    return sites


def runs(op):
    return json.loads(ok(op.hive("ps", "--json")))


def run_advice(op, answer):
    """Runs the first command that an answer of `why` gives."""
    return ok(op.hive(*shlex.split(re.search(r"(?m)^  hive-launch (.*)", answer)[1])))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def visit(port):
    try:
        return urllib.request.urlopen(f"http://127.0.0.1:{port}/page", timeout=10).read()
    except OSError:
        return None


@everywhere
def test_a_denied_host_is_listed_explained_allowed_and_denied_again(box, site):
    live = Live(box)
    follower = box.start(LAUNCHER, "log", "--follow")
    assert "403" in live.fails(FETCH)
    (run,) = wait_for(lambda: [run for run in runs(box) if run["denials"]])
    assert (run["workspace"], run["denials"][0]["host"]) == (str(box.ws), "one.test:443")
    assert {run["run"], run["confinement"], str(box.ws), "one.test:443"} <= set(ok(box.hive("ps")).split())
    answer = live.does("hive-launch why one.test:443")
    assert "is denied" in answer and answer == ok(box.hive("why", "one.test:443")).strip()
    assert "is allowed" in run_advice(box, answer) and live.does(FETCH) == "hello"
    live.fails("curl -fsS https://two.test/")
    ok(box.hive("deny", "one.test"))
    live.fails(FETCH)
    live.end()
    followed = follower.communicate(timeout=30)[0]
    assert re.search(r"(?s)denied one.test:443.*allow one.test:443.*allowed one.test.*deny one.test.*exit 0", followed)
    grants = json.loads(ok(box.hive("log", "--json")))["grants"]
    assert [(grant["action"], grant["value"]) for grant in grants] == [("allow", "one.test:443"), ("deny", "one.test")]
    assert runs(box) == []
    box.fails(FETCH, saying="403")


@everywhere
def test_a_host_port_is_logged_allowed_and_its_connections_are_ended(box):
    server = Server()
    port = server.address.partition(":")[2]
    live = Live(box)
    connect = f"python3 -c \"import socket; socket.create_connection(('127.0.0.1', {port})).recv(1)\""
    live.fails(connect)
    assert f"--host-port {port}" in wait_for(lambda: runs(box)[0]["denials"])[0]["command"]
    assert server.connections() == 0
    run_advice(box, live.does(f"hive-launch why {port}"))
    live.does(f"({connect}; touch ended) >/dev/null 2>&1 &")
    peer = server.accept()
    ok(box.hive("deny", "--host-port", port))
    assert peer.rest() == b""
    wait_for((box.ws / "ended").exists)
    live.fails(connect)
    assert server.connections() == 1


@everywhere
def test_deny_ends_an_open_tunnel_and_leaves_others(box):
    denied, other = Server(), Server()
    live = Live(box, "--allow", denied.address, "--allow", other.address)
    for name, server in (("denied", denied), ("other", other)):
        live.does(f'curl -sS --noproxy "" -p -x "$HTTPS_PROXY" {server.url} > {name} 2>&1 &')
    ended, kept = denied.accept(), other.accept()
    ended.head(), kept.head()
    ok(box.hive("deny", denied.address))
    assert ended.rest() == b""
    kept.reply("still open")
    wait_for(lambda: (box.ws / "other").read_text() == "still open")


@boxes("jail", "docker:full")
def test_a_listening_agent_is_noticed_and_its_port_published(box):
    box.write("home/ws/page", "served")
    live = Live(box)
    live.does(SERVE.format(port := free_port()))
    wait_for(lambda: runs(box)[0]["listening"] == [port])
    assert visit(port) is None
    assert f"http://127.0.0.1:{port}" in ok(box.hive("allow", "--publish", port)) and visit(port) == b"served"
    ok(box.hive("deny", "--publish", port))
    assert visit(port) is None
    assert f"hive-launch allow --publish {port} --run" in live.end()


@everywhere
def test_a_path_is_shown_for_reading_and_taken_back(box):
    picture, sibling = box.write("home/Pictures/shot 1.png", "picture"), box.repository("home/sibling")
    private = box.write("home/Pictures/private.png", "private")
    live = Live(box)
    live.fails(f"cat '{picture}'")
    places = []
    for path in (picture, sibling):
        said = run_advice(box, live.does(f"hive-launch why '{path}'")).strip()
        assert (box.kind == "jail") == ("copied in" not in said)
        places.append(said.partition("copied in, to ")[2] or path)
        assert str(places[-1]) in live.does(f"hive-launch why '{path}'")
    assert live.does(f"cat '{places[0]}'; git -C {places[1]} show HEAD:file") == "pictureone"
    live.fails(f"cat {private}")
    live.attempt(f"echo changed > '{places[0]}'; rm -rf {places[1]}/file")
    assert picture.read_text() == "picture" and (sibling / "file").exists()
    ok(box.hive("deny", "--read", picture))
    assert live.attempt(f"cat '{places[0]}'")[1] != "picture"


@everywhere
def test_a_granted_folder_keeps_its_secrets_and_the_launchers_files_hidden(box):
    box.write("home/.config/gh/hosts.yml", "oauth_token: dummy-hidden")
    box.write("home/.config/tool/settings", "shown")
    box.configure(policy={})
    live = Live(box)
    said = ok(box.hive("allow", "--read", box.home / ".config"))
    place = said.partition("copied in, to ")[2].strip() or box.home / ".config"
    assert live.attempt(f"grep -rhs . {place}")[1] == "shown" and "leaves out" in said
    live.does(f"cd {place}; (until [ -e ~/go ]; do sleep 0.1; done; cat gh/hosts.yml; echo end) > ~/seen 2>&1 &")
    ok(box.hive("deny", "--read", box.home / ".config"))
    assert "dummy" not in live.does("touch ~/go; until grep -q end ~/seen; do sleep 0.1; done; cat ~/seen")
    live.fails(f"cat {place}/tool/settings")
    for path in (box.home, "/proc/1", box.home / "missing"):
        refused = box.hive("allow", "--read", path)
        assert refused.returncode in (2, 77) and len(refused.stderr.splitlines()) == 1, refused


def test_a_link_that_the_agent_made_does_not_lead_a_grant_elsewhere(op):
    secret = op.write("home/notes/secret", "secret")
    live = Live(op, "--write", other := op.folder("home/other"))
    live.does(f"ln -s {secret.parent} docs; ln -s {secret} {other}/shot.png")
    for path in ("docs", other / "shot.png", "/proc/self/cwd/docs"):
        one_error(op.hive("allow", "--read", path), 77, str(secret.parent))
    live.fails("cat docs/secret")
    ok(op.hive("allow", "--read", secret.parent))
    assert live.does("cat docs/secret") == "secret"


@pytest.mark.slow
@everywhere
@pytest.mark.parametrize("transport", ["https", "ssh"])
def test_git_access_is_given_raised_and_taken_away(box, gitea, transport):
    box.sh(f"git clone -q {gitea.new_repository(gitea.new_owner(), 'app', transport)} .")
    live = Live(box)
    live.fails("git fetch")
    ok(box.hive("allow", "--git", "read"))
    live.does("git fetch; git commit -q --allow-empty -m new")
    assert "--git push" in live.fails("git push origin HEAD:topic")
    ok(box.hive("allow", "--git", "push"))
    live.does("git push origin HEAD:topic")
    assert "topic" in box.sh("git ls-remote")
    live.fails(f"grep -rlsD skip '{gitea.token[:-1]}[{gitea.token[-1]}]' . ~ /tmp /run")
    ok(box.hive("deny", "--git", "read"))
    live.fails("git fetch")
    assert "403" in live.fails(f"curl -fsSk https://{HOST}/api/v1/version")


@pytest.mark.slow
@boxes("jail", "reduced")
@pytest.mark.parametrize("settings", ["separate", "shared"])
def test_a_live_git_grant_does_not_cover_a_remote_that_the_agent_added(box, gitea, settings):
    own, other = (gitea.new_repository(gitea.new_owner(), "app", "https") for _ in "12")
    box.sh(f"git clone -q {own} .")
    live = Live(box, "--git-settings", settings)
    live.attempt(f"git remote add other {other}")
    ok(box.hive("allow", "--git", "read"))
    live.fails(f"git ls-remote {other}")
    ok(box.hive("allow", "--git-repo", other.removeprefix("https://").removesuffix(".git")))
    live.does(f"git ls-remote {other}")


def test_a_remote_is_not_covered_before_its_run_has_recorded_it(op):
    op.tool("claude", "true")
    op.repository()
    op.sh("git remote add origin https://one.test/own/app.git")
    live = Live(op, "--git-settings", "shared")
    # While this lock is held, no run can check a config.
    records = os.open(op.home / ".local/state/hive/git", os.O_RDONLY)
    try:
        fcntl.flock(records, fcntl.LOCK_EX)
        live.does("git remote add other https://one.test/other/app.git")
        result = op.hive("plan", "claude", "jail", "--git", "read")
    finally:
        os.close(records)
    assert "https://one.test/own/app.git" in ok(result)
    assert "does not cover one.test/other/app, because it may be from an agent" in result.stdout + result.stderr
    live.end()


@pytest.mark.slow
def test_deny_ends_git_over_ssh(op, gitea):
    op.sh(f"git clone -q {gitea.new_repository(owner := gitea.new_owner(), 'app', 'ssh')} .")
    live = Live(op, "--git", "read")
    fetch = f"""eval "$GIT_SSH_COMMAND -p 2222 git@gitea.test \\"git-upload-pack '/{owner}/app.git'\\"" > refs"""
    live.does(f"(sleep 100 | ({fetch}; touch ended)) >/dev/null 2>&1 &")
    wait_for(lambda: (op.ws / "refs").exists() and "HEAD" in (op.ws / "refs").read_text())
    assert not (op.ws / "ended").exists()
    ok(op.hive("deny", "gitea.test"))
    wait_for((op.ws / "ended").exists)


@everywhere
def test_an_agent_cannot_grant_itself_anything(box, site):
    other = Live(box, cwd=box.folder("home/other"))
    live = Live(box)
    assert "only the operator" in live.fails("hive-launch allow one.test:443")
    sockets = list((box.home / ".local/state/hive/control").iterdir())
    request = json.dumps({"request": "allow", "kind": "host", "value": "one.test:443"})
    client = "s = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET); s.connect(sys.argv[1])"
    box.write("home/ws/ask.py", f"import socket, sys\n{client}\ns.send(b'{request}')\nassert b'said' in s.recv(999)")
    assert len(sockets) == 2
    for path in sockets:
        live.fails(f"python3 ask.py {path}")
    live.attempt(f"env -u HIVE_RUN_PORT HOME={box.home} hive-launch allow --save one.test:443")
    assert not (box.home / ".config/hive/saved.yaml").exists()
    live.fails(FETCH), other.fails(FETCH)
    box.sh(f"for socket in {' '.join(map(str, sockets))}; do python3 ask.py $socket; done")
    assert live.does(FETCH) == other.does(FETCH) == "hello"


def test_two_runs_in_a_workspace_must_be_told_apart(op, site):
    one_error(op.hive("allow", "one.test"), 2, "no run is under way", "--save")
    first = Live(op)
    (run,) = runs(op)
    second = Live(op)
    one_error(op.hive("allow", "one.test:443"), 2, *(run["run"] for run in runs(op)), "--run")
    one_error(op.hive("allow", "--run", run["run"], "not a host"), 2, "not a host")
    ok(op.hive("allow", "--run", run["run"], "https://one.test:443/page", cwd=op.home))
    assert first.does(FETCH) == "hello"
    second.fails(FETCH)


def test_save_keeps_a_grant_for_the_workspace_and_the_users_comments(op, site):
    config = op.write("home/.config/hive/launch.yaml", "# My own notes.\npolicy: {}\n")
    Live(op).end()
    ok(op.hive("allow", "--save", "one.test:443"))
    saved = config.with_name("saved.yaml")
    op.write(saved, saved.read_text().rstrip() + " # For the docs.\n")
    assert ok(op.inside(FETCH)) == "hello"
    op.fails(FETCH, cwd=op.folder("home/other"))
    live = Live(op)
    ok(op.hive("deny", "--save", "one.test:443"))
    live.fails(FETCH)
    op.fails(FETCH)
    ok(op.hive("allow", "--save", "--host-port", "5432"))
    ok(op.hive("deny", "--save", "--host-port", "5432"))
    assert op.hive("deny", "--save", "--host-port", "5432").returncode == 1 and "5432" not in saved.read_text()
    assert "# For the docs." in saved.read_text() and config.read_text() == "# My own notes.\npolicy: {}\n"


@everywhere
def test_why_inside_says_nothing_of_whether_a_hidden_file_exists(box):
    box.write("home/notes/there", "")
    box.write("home/.ssh/there", "")
    box.write("home/ws/there.pem", "")
    live = Live(box, *(["--hide", "*.pem"] if box.kind != "reduced" else []), env={"THERE": "1"})
    for question in (f"{box.home}/notes/there", f"{box.home}/.ssh/there", "./there.pem", "--env THERE"):
        missing = question.replace("there", "gone").replace("THERE", "GONE")
        answers = [live.does(f"hive-launch why {asked}") for asked in (question, missing)]
        assert answers[0].replace("there", "gone").replace("THERE", "GONE") == answers[1].replace("there", "gone")
    assert "--env THERE" in answers[0] and "read and written" in live.does("hive-launch why ./file")


def test_why_answers_without_a_run(op):
    assert "hive-launch allow one.test --save" in ok(op.hive("why", "one.test"))
    ok(op.inside("true", "--allow", "one.test"))
    assert "is allowed, by the rule one.test" in ok(op.hive("why", "one.test"))


@everywhere
def test_a_named_sandbox_and_its_agent_take_grants(box, site):
    note = box.write("home/note", "noted")
    box.write("home/.local/bin/goose", f"#!/bin/sh\n{SHELL}\n", 0o755)
    box.env["PATH"] += f":{box.home}/.local/bin"
    lives = [Live(box, argv=["sandbox", "exec", "s", "--provider", box.provider, "--", "sh", "-c", SHELL])]
    if box.mode == "jail":
        lives.append(Live(box, argv=["run", "goose", "--sandbox", "s"]))
    assert "sandbox s" in ok(box.hive("ps"))
    with Hello() as hello:
        for live in lives:
            live.fails(FETCH), live.fails(f"curl -fsS {hello.url}")
        ok(box.hive("allow", "--run", "s", "one.test:443", "--host-port", hello.server.server_port))
        place = ok(box.hive("allow", "--run", "s", "--read", note)).partition("copied in, to ")[2].strip() or note
        for live in lives:
            assert live.does(f"{FETCH}; curl -fsS {hello.url}; cat {place}") == "hellohellonoted"
            assert "is allowed" in live.does("hive-launch why one.test:443")
    ok(box.hive("deny", "--run", "s", "one.test"))
    ok(box.hive("allow", "--run", runs(box)[-1]["run"], "two.test"))
    if box.mode == "jail":
        lives.append(Live(box, argv=["run", "goose", "--sandbox", "s"]))
    for live in lives:
        live.fails(FETCH), live.does("curl -fsS https://two.test/")


@pytest.mark.slow
def test_agents_in_a_named_sandbox_get_git_access_now_and_later(op, gitea):
    url = gitea.new_repository(gitea.new_owner(), "app", "https")
    op.write("home/.local/bin/goose", f"#!/bin/sh\n{SHELL}\n", 0o755)
    op.env["PATH"] += f":{op.home}/.local/bin"
    first = Live(op, argv=["run", "goose", "--sandbox", "s"])
    first.fails(f"git ls-remote {url}")
    ok(op.hive("allow", "--run", "s", "--git", "read", "--git-repo", url.removeprefix("https://")))
    for live in (first, Live(op, argv=["run", "goose", "--sandbox", "s"])):
        assert "HEAD" in live.does(f"git ls-remote {url}")


def test_a_denial_rings_once_at_a_bounded_rate_and_telemetry_never(op, site):
    rung = op.top / "home/rung"
    op.tool("notify-send", f'echo "$*" >> {rung}')
    hosts = ["statsig.anthropic.com", "one.test", "one.test", *(f"h{number}.test" for number in range(20))]
    op.tool("claude", "".join(f"curl -s https://{host}/; " for host in hosts) + "true")
    said = op.hive("run", "claude", "jail", env={"DISPLAY": ":9"})
    lines = wait_for(lambda: rung.exists() and len(lines := rung.read_text().splitlines()) >= 3 and lines)
    assert len(lines) == 3 and sum("hive-launch allow one.test --run" in line for line in lines) == 1
    assert "statsig" not in said.stderr + str(lines) and "statsig" in ok(op.hive("log"))
    rung.unlink()
    ok(op.hive("run", "claude", "jail", "--no-notifications", env={"DISPLAY": ":9"}))
    assert not rung.exists()


def test_a_terminal_is_rung_and_never_asked(op, site):
    raw = ok(
        op.run(
            "script", "-qec", f"{LAUNCHER} exec --mode jail -- sh -c 'curl -s https://one.test/; sleep 1'", "/dev/null"
        )
    )
    assert re.search("\033]9;one.test:443 was denied: hive-launch allow one.test --run \\w+\a", raw)
    with Tmux(op) as terminal:
        terminal.enter([LAUNCHER, "exec", "--mode", "jail", "--", "sh", "-c", f"{FETCH}; read line; echo got $line"])
        terminal.expect("403")
        terminal.enter("y")
        terminal.expect("got y")


def test_local_mode_is_listed_and_says_that_its_rules_cannot_change(op):
    op.tool("goose", SHELL)
    Live(op, argv=["run", "goose", "local"], env={"HIVE_GOOSE_DANGEROUSLY_RUN_UNCONFINED": "1"})
    assert runs(op)[0]["backend"] == "goose"
    one_error(op.hive("allow", "one.test"), 77, "local mode")
