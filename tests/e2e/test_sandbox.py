"""What every provider does: the conformance suite, and then the lifecycle that they share."""

import json
import os
import signal
import socket
import subprocess
import time
import zipfile
from pathlib import Path

import pytest
from harness import LAUNCHER, ODD, Tmux, boxes, ok, one_error, running, wait_for
from mocks import Model

providers = boxes("jail", "reduced", "rootless", "rootful", "docker", "kubernetes")
jail = boxes("jail")


def status(box, name="s"):
    return json.loads(ok(box.sandbox("status", name, "--json")))


def holders(box):
    listed = subprocess.run(["pgrep", "-f", f"^{LAUNCHER} sandbox-holder"], capture_output=True, text=True).stdout
    return [int(pid) for pid in listed.split()]


@providers
def test_a_provider_conforms(box):
    """One story for each, since a start is the slow part."""
    secret = box.write("home/ws/mine", "the operator's")
    racers = [box.start_in("s", f"echo {n} >> racers", env={"FROM_HOST": "x"}) for n in range(6)]
    assert [racer.wait() for racer in racers] == [0] * 6, racers[0].stderr.read()
    assert sorted(ok(box.within("s", "cat racers")).split()) == list("012345")

    # Streams, statuses and words.
    result = box.within("s", "cat; echo problem >&2; exit 7", input="typed\n" * 100_000)
    assert (result.returncode, result.stdout, result.stderr) == (7, "typed\n" * 100_000, "problem\n")
    assert ok(box.sandbox("exec", "s", "--env", f"V={ODD}$(HOME)", "--", "sh", "-c", 'printf "%s|" "$V" "$0"', ODD)) == f"{ODD}$(HOME)|{ODD}|"
    one_error(box.sandbox("exec", "s", "--", "no-such-program"), 127, "not found")

    # Nothing of the host's enters, and the system is not the sandbox's to change.
    assert box.sh(f"cat {secret}") and box.within("s", f"cat {secret}").returncode == 1
    assert "FROM_HOST" not in ok(box.within("s", "env; ! touch /etc/new; test $(id -u) != 0", env={"FROM_HOST": "x"}))

    # What one command leaves running answers the next, and a time-out spares it.
    ok(box.within("s", "mkfifo ask answer; while :; do read word < ask; echo logged; echo \"$word!\" > answer; done &"))
    late = box.within("s", "(setsid sleep 7171 &); sleep 7172", "--timeout", "300ms")
    assert late.returncode == 124 and "timed out" in late.stderr and not running("^sleep 717[12]")
    assert ok(box.within("s", "echo hi > ask; cat answer")) == "hi!\n"

    # So does the end of its caller, which ends the command.
    caller = box.start_in("s", "echo up; (setsid sleep 7173 &); sleep 7174")
    assert caller.stdout.readline() == "up\n" and wait_for(lambda: running("^sleep 7173"))
    caller.kill()
    wait_for(lambda: not running("^sleep 717[34]"))

    # Files come in and go out.
    ok(box.sandbox("cp", "s", secret, ":in/copy"))
    ok(box.sandbox("cp", "s", ":in", "out"))
    assert (box.ws / "out/copy").read_text() == "the operator's"

    # Release stops it and keeps its files; another name has none of them; destroy removes them.
    ok(box.within("s", "echo kept > ~/note; sleep 7175 &"))
    ok(box.sandbox("release", "s"))
    assert status(box)["state"] == "stopped" and not running("^sleep 7175") and not holders(box)
    assert ok(box.within("s", "cat ~/note in/copy")) == "kept\nthe operator's"
    assert ok(box.within("t", "ls")) == ""
    ok(box.sandbox("destroy", "s"))
    assert [one["name"] for one in json.loads(ok(box.sandbox("ls", "--json")))] == ["t"]
    one_error(box.sandbox("status", "s"), 2, "no sandbox 's'")


@boxes("jail", "rootless", "kubernetes")
def test_files_survive_a_crash(box):
    ok(box.within("s", "echo kept > note; sleep 7176 &"))
    subprocess.run(["pkill", "-KILL", "-f", f"^{LAUNCHER} sandbox-holder"], check=True)
    assert ok(box.within("s", "cat note")) == "kept\n"
    assert not running("^sleep 7176")


@boxes("jail", "docker")
def test_a_command_that_kills_everything_costs_no_files(box):
    ok(box.within("s", "echo kept > note"))
    assert box.within("s", "kill -9 -1; sleep 5").returncode == 125
    assert ok(box.within("s", "cat note")) == "kept\n"


@jail
def test_it_is_released_when_idle_and_not_while_busy(box):
    assert ok(box.within("s", "sleep 1; echo done; sleep 7177 &", "--idle-timeout", "500ms")) == "done\n"
    wait_for(lambda: status(box)["state"] == "stopped")
    assert not running("^sleep 7177") and not holders(box)


@jail
def test_a_deadline_shows_and_can_be_put_off(box):
    ok(box.within("s", "true", "--deadline", "1h"))
    assert 3590 < status(box)["time_left_s"] <= 3600 and "59m" in ok(box.sandbox("ls")).replace("1h00m", "59m")
    assert json.loads(ok(box.sandbox("renew", "s", "1s", "--json")))["time_left_s"] == 1
    cut = box.within("s", "sleep 30")
    assert cut.returncode == 124 and "deadline" in cut.stderr
    one_error(box.sandbox("renew", "s"), 2, "not running")


@jail
@pytest.mark.parametrize("flags, survives", [([], False), (["--auto-extend"], True)])
def test_late_activity_extends_the_deadline_if_asked(box, flags, survives):
    ok(box.within("s", "touch $TMPDIR/warm; sleep 1.2", "--deadline", "2s", *flags))
    time.sleep(1.1)
    assert (box.within("s", "test -e $TMPDIR/warm").returncode == 0) == survives
    assert (box.within("s", "sleep 1", "--deadline", "500ms").returncode == 0) == survives


@jail
def test_a_policy_sticks_and_never_changes_under_a_running_sandbox(box):
    with Model("", {}) as server:
        fetch, port = f"curl -s {server.url}", str(server.server.server_port)
        assert box.within("s", fetch, "--network", "none").returncode != 0
        one_error(box.within("s", fetch, "--host-port", port), 77, "release s")
        ok(box.sandbox("release", "s"))
        one_error(box.within("s", "true", "--memory", "1g"), 77, "cannot be held")  # And does not stick.
        ok(box.within("s", fetch, "--host-port", port))
    assert json.loads(ok(box.hive("log", "--json")))["plan"]["network"]["mode"] == "none"
    one_error(box.sandbox("exec", "s", "--provider", "container", "--", "true"), 2, "has the provider jail")


@jail
def test_grants_meant_for_run_stay_out(box):
    file = box.write("home/data/file", "x")
    box.configure(policy={"read": [str(file)], "env": {"pass": ["MINE"], "set": {"SET": "1"}}})
    assert ok(box.inside(f"cat {file}; echo $MINE", env={"MINE": "y"})) == "xy\n"
    assert ok(box.within("s", f"! cat {file}; echo $MINE$SET", env={"MINE": "y"})) == "1\n"
    assert ok(box.within("t", f"cat {file}", "--read", file)) == "x"


@jail
def test_one_sandbox_cannot_see_another_in_a_system_folder(box):
    state = Path("/etc/state")
    state.mkdir()
    os.chown(state, box.uid, box.uid)
    box.env["XDG_STATE_HOME"] = state
    ok(box.within("s", "echo private > note"))
    note = state / "hive/sandboxes/s/tree/workspace/note"
    assert note.exists() and box.within("t", f"test -d {state}; cat {note}").stderr.startswith("cat:")


@pytest.mark.parametrize("name", ["..", "../x", "a/b", ".hidden", "", "a b", "x" * 65, "é"])
def test_a_name_cannot_leave_the_state_folder(op, name):
    for words in (["exec", name, "--", "true"], ["destroy", name], ["exec", "s", "--environment", name or ".", "--", "true"]):
        one_error(op.hive("sandbox", *words), 2, "cannot name")
    assert not (op.home / ".local").exists()


@jail
def test_state_from_a_later_version_is_left_alone(box):
    ok(box.within("s", "true"))
    ok(box.sandbox("release", "s"))
    record = box.home / ".local/state/hive/sandboxes/s/sandbox.json"
    record.write_text(record.read_text().replace('"format": 1', '"format": 2'))
    one_error(box.within("s", "true"), 2, "upgrade")
    one_error(box.sandbox("destroy", "s"), 2, "upgrade")
    assert record.exists()


@jail
def test_signals_reach_the_command_and_status_shows_it(box):
    caller = box.start_in("s", "trap 'exit 9' TERM; echo up; sleep 30 & wait")
    caller.stdout.readline()
    caller.send_signal(signal.SIGTERM)
    assert caller.wait() == 9
    assert [(note["status"], "trap" in note["command"]) for note in status(box)["commands"]] == [(9, True)]
    stalled = box.start_in("s", "yes")
    stalled.stdout.readline()
    time.sleep(0.2)
    stalled.terminate()
    assert stalled.wait(10) == 143
    assert ok(box.sandbox("exec", "s", "--", "bash", "-c", "exec > >(tee log); echo late")) == "late\n"
    assert box.sh(f"{LAUNCHER} sandbox exec s -- yes | head -1") == "y\n"
    assert ok(box.within("s", "git init -q r; cd r; git commit -q --allow-empty -m one; git log --format=%an")) == "hive-launch agent\n"


@boxes("jail", "reduced", "docker")
def test_the_shell_has_a_terminal_and_offers_to_save(box):
    box.configure(environments={"e": {}})
    with Tmux(box) as terminal:
        terminal.enter([LAUNCHER, "sandbox", "shell", "s", "--environment", "e", "--provider", box.provider])
        wait_for(lambda: "running" in box.sandbox("ls").stdout)
        terminal.enter("echo made > note; stty size; echo one-$((1+1)); sleep 100")
        terminal.expect("one-2")
        assert "30 100" in terminal.screen()
        terminal("send-keys", "C-c")
        terminal.enter("exit")
        terminal.expect("[y/N]")
        terminal.enter("y")
        terminal.expect("saved the snapshot")
    assert ok(box.within("t", "cat note", "--environment", "e")) == "made\n"


@boxes("jail", "reduced", "docker:full")
def test_a_real_agent_works_in_a_shared_sandbox_without_its_key(box):
    box.use_real_clis()
    ok(box.within("s", "echo from-exec > note"))
    with Model("Bash", {"command": "cat note; env; echo from-agent > reply"}) as model:
        assert "all done" in ok(box.hive("run", "claude", "--sandbox", "s", "--prompt", "go", env=model.env))
    assert model.keys == {model.KEY} and "from-exec" in model.results[0] and model.KEY not in model.results[0]
    assert status(box)["state"] == "running" and ok(box.within("s", "cat reply")) == "from-agent\n"


@jail
def test_an_agent_takes_its_sandbox_with_it_unless_that_persists_or_is_shared(box):
    box.write("home/.local/bin/goose", "#!/bin/sh\necho up; read line; touch $line\n", 0o755)
    box.env["PATH"] += f":{box.home}/.local/bin"

    def agent(name, *flags):
        process = box.start(LAUNCHER, "run", "goose", "--sandbox", name, *flags, stdin=subprocess.PIPE)
        assert process.stdout.readline() == "up\n"
        return process

    first, second, lasting = agent("s"), agent("s"), agent("p", "--persist")
    for process, word in ((first, "first"), (lasting, "lasting")):
        process.communicate(f"{word}\n")
    assert (status(box)["state"], status(box, "p")["state"]) == ("running", "running")
    second.communicate("second\n")
    assert status(box)["state"] == "stopped" and ok(box.within("s", "ls")) == "first\nsecond\n"


@jail
def test_links_resolve_inside_and_never_on_the_host(box):
    secret, target = box.write("home/secret", "host's"), box.write("home/target", "before")
    ok(box.within("s", f"mkdir d; echo own > d/f; ln -s f d/near; ln -s {secret} d/far; ln -s ../../secret d/up; ln -s {target} trap; ln -s d/f alias"))
    one_error(box.sandbox("cp", "s", ":d/far", "got"), 2, "cannot read")
    ok(box.sandbox("cp", "s", secret, ":trap"))
    ok(box.sandbox("cp", "s:alias", "."))
    copied = box.sandbox("cp", "s", ":d", ".")
    assert target.read_text() == "before" and (box.ws / "alias").read_text() == "own\n"
    assert sorted(os.listdir(box.ws / "d")) == ["f", "near"] and "left out d/far" in copied.stderr
    ok(box.within("s", "truncate -s 2M big"))
    one_error(box.sandbox("cp", "s", ":big", ".", "--max-size", "1m"), 77, "--max-size")
    assert not (box.ws / "big").exists()


@jail
def test_a_repository_comes_back_without_hooks_or_config(box):
    box.repository()
    config = (box.ws / ".git/config").read_text()
    ok(box.sandbox("cp", "s", ".", ":"))
    ok(box.within("s", "git checkout -qb config; git commit -q --allow-empty -m inside; git config core.fsmonitor planted; touch .git/hooks/pre-commit"))
    assert "left out ./.git/hooks/pre-commit" in box.sandbox("cp", "s", ":", ".").stderr
    assert (box.ws / ".git/config").read_text() == config and not (box.ws / ".git/hooks/pre-commit").exists()
    assert box.sh("git log -1 --format=%s") == "inside\n"


@jail
def test_a_destroy_in_a_race_never_brings_it_back_with_less_policy(box):
    for _ in range(10):
        ok(box.within("s", "true", "--network", "none"))
        racers = [box.start_in("s", "true", "--network", "none") for _ in range(4)]
        box.sandbox("destroy", "s")
        assert {racer.wait() for racer in racers} <= {0, 125}
        assert all('"none"' in record.read_text() for record in box.home.glob(".local/state/hive/sandboxes/s/sandbox.json"))


@boxes("jail", "docker")
def test_a_folder_makes_the_round_trip_as_zip(box):
    ok(box.within("s", 'mkdir -p d/empty d/sub; echo x > "d/sub/$NAME"; head -c 3000000 /dev/urandom > d/run; chmod +x d/run; ln -s /bin/sh d/link', "--env", f"NAME={ODD}"))
    ok(box.sandbox("export", "s", "d", "d.zip"))
    assert sorted(zipfile.ZipFile(box.ws / "d.zip").namelist()) == ["empty/", "link", "run", "sub/", f"sub/{ODD}"]
    ok(box.sandbox("import", "s", "d.zip", "new/e"))
    assert ok(box.within("s", "cmp d/run new/e/run; test -x new/e/run; test -d new/e/empty; readlink new/e/link; ls new/e/sub")) == f"/bin/sh\n{ODD}\n"
    one_error(box.sandbox("export", "s", "missing", "d.zip"), 2, "cannot read")
    assert zipfile.is_zipfile(box.ws / "d.zip") and os.listdir(box.ws) == ["d.zip"]


@jail
def test_a_bad_archive_is_refused_whole(box):
    def archive(*entries):
        with zipfile.ZipFile(box.ws / "a.zip", "w", zipfile.ZIP_DEFLATED) as file:
            for name, content, mode in [("first", "fine", 0o100644), *entries]:
                info = zipfile.ZipInfo(name)
                info.external_attr, info.compress_type = mode << 16, zipfile.ZIP_DEFLATED
                file.writestr(info, content)
        return box.sandbox("import", "s", "a.zip", "--max-size", "1m")

    file, link = 0o100644, 0o120777
    for name in ("../out", "/tmp/out", "a/../../out"):
        one_error(archive((name, "x", file)), 77, "would leave")
    one_error(archive(("l", "/tmp", link), ("l/out", "x", file)), 77, "below a link")
    one_error(archive(("l/out", "x", file), ("l", "/tmp", link)), 77, "twice")
    one_error(archive(("bomb", "\0" * (2 << 20), file)), 77, "--max-size")
    box.write("home/ws/a.zip", "no archive")
    one_error(box.sandbox("import", "s", "a.zip"), 2, "ZIP")
    assert ok(box.within("s", "ls")) == ""
    ok(archive())
    assert ok(box.within("s", "cat first")) == "fine"


def visit(box, url, *options):
    return box.run("curl", "-sS", "-w", " %{http_code}", *options, url).stdout


@boxes("jail", "rootless")
def test_a_published_sandbox_wakes_for_a_visit(box):
    serve = "python3 -m http.server 8000" if box.kind == "jail" else "httpd -f -p 8000"
    box.configure(environments={"web": {"init": "echo hello > index.html", "start": f"echo >> starts; {serve}", "port": 8000, "slug": "my-app"}})
    server = box.start(LAUNCHER, "sandbox", "publish", "s", "--environment", "web", "--provider", box.provider)
    url = server.stdout.readline().strip()
    assert url.startswith("http://my-app.localhost:") and visit(box, url) == "hello\n 200"
    assert visit(box, url, "-H", "Host: my-app.example.com") == "hello\n 200" and visit(box, url, "-H", "Host: other").endswith(" 404")
    assert f"127.0.0.1:{url.split(':')[2][:-1]}" in box.sh("ss -ltn")
    ok(box.sandbox("release", "s"))
    assert visit(box, url + "starts") == "\n\n 200"
    server.kill()
    server.wait()

    server = box.start(LAUNCHER, "sandbox", "publish", "s", "--no-wake")
    assert server.stdout.readline().strip() == url and visit(box, url) == "hello\n 200"
    ok(box.sandbox("release", "s"))
    assert visit(box, url).endswith(" 503") and status(box)["state"] == "stopped"
    server.kill()


@jail
def test_an_address_belongs_to_the_environment(box):
    site = {"start": "python3 -m http.server 8000", "port": 8000}
    box.configure(environments={"web": {**site, "slug": "app"}, "other": site})
    ok(box.within("site", "echo first > index.html", "--environment", "web"))
    ok(box.within("stranger", "echo stranger > index.html", "--environment", "other"))
    box.started += [box.start(LAUNCHER, "sandbox", "publish", "site", *flags) for flags in ([], ["--slug", "pinned"])]
    url, pinned = (server.stdout.readline().strip() for server in box.started)
    ok(box.within("site2", "echo second > index.html", "--environment", "web"))
    assert visit(box, url) == "first\n 200"
    ok(box.sandbox("release", "site"))
    assert visit(box, url) == "second\n 200" and status(box, "site")["state"] == "stopped"
    assert visit(box, pinned) == "first\n 200"
    ok(box.sandbox("destroy", "site"))
    ok(box.sandbox("release", "site2"))
    assert visit(box, url) == "second\n 200"
    ok(box.sandbox("destroy", "site2"))
    assert visit(box, url).endswith(" 404")


@boxes("jail", "reduced", "rootless")
def test_a_failed_start_command_is_shown(box):
    serve = "httpd -p 8000" if box.kind == "rootless" else "python3 -m http.server 8000 &"
    start = f"if [ -e index.html ]; then {serve}\nelse until [ -e go ]; do sleep 0.1; done; echo no page, TOKEN=dummy; exit 3; fi"
    box.configure(environments={"web": {"start": start, "port": 8000}})
    box.started.append(box.start(LAUNCHER, "sandbox", "publish", "s", "--environment", "web", "--provider", box.provider, **box.options))
    url = box.started[0].stdout.readline().strip()
    assert "start_status" not in status(box)
    waiting = box.start("curl", "-sS", "--max-time", "25", url)
    wait_for(lambda: status(box)["callers"] == 1)
    ok(box.within("s", "touch go"))
    assert "start command failed with status 3" in waiting.communicate()[0]
    answer = visit(box, url, "--max-time", "25")
    assert "status 3" in answer and answer.endswith(" 502") and "no page" not in answer
    assert (status(box)["start_status"], status(box)["start_error"]) == (3, "the start command failed with status 3: no page, TOKEN=[hidden]")
    assert "status 3: no page" in ok(box.sandbox("status", "s")) and "running, start failed (3)" in ok(box.sandbox("ls"))

    # A server that is started by hand is still served. A command that leaves one running and exits with 0 has not failed.
    ok(box.within("s", f"echo mended > index.html; {serve}"))
    wait_for(lambda: visit(box, url) == "mended\n 200")
    ok(box.sandbox("release", "s"))
    assert visit(box, url) == "mended\n 200" and "start_status" not in status(box)


@jail
def test_a_websocket_passes_and_an_environment_can_refuse_waking(box):
    echo = """import socket
visitor = socket.create_server(("", 80)).accept()[0]
head = visitor.recv(9999).lower()
assert b"upgrade: websocket" in head and b"connection: upgrade" in head
visitor.sendall(b"HTTP/1.1 101 Switching Protocols\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n\\r\\n")
while frame := visitor.recv(9999): visitor.sendall(frame[::-1])"""
    box.configure(environments={"web": {"start": 'python3 -c "$ECHO"', "port": 80, "slug": "live", "wake_on_visit": False, "policy": {"env": {"set": {"ECHO": echo}}}}})
    server = box.start(LAUNCHER, "sandbox", "publish", "s", "--environment", "web", "--listen", "8124")
    url = server.stdout.readline().strip()
    with socket.create_connection(("127.0.0.1", 8124), timeout=30) as visitor:
        visitor.sendall(b"GET / HTTP/1.1\r\nHost: live.localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n")
        head = visitor.recv(9999).lower()
        assert head.startswith(b"http/1.1 101") and b"connection: upgrade" in head and b"close" not in head
        for frame in (b"\x81\x02hi", b"\x82\x00"):
            visitor.sendall(frame)
            assert visitor.recv(99) == frame[::-1]
    ok(box.sandbox("release", "s"))
    assert visit(box, url).endswith(" 503")
    server.kill()


@jail
def test_tenants_share_a_port_under_opaque_labels_that_last(box):
    echo = """from http.server import *
class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def do_POST(self):
        body = open("who", "rb").read() + self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b"HTTP/1.1 200 OK\\r\\nContent-Length: %d\\r\\n\\r\\n%s" % (len(body), body))
        self.close_connection = False
ThreadingHTTPServer(("", 80), Echo).serve_forever()"""
    box.configure(environments={"web": {"per_tenant": True, "start": 'python3 -c "$ECHO"', "port": 80, "policy": {"env": {"set": {"ECHO": echo}}}}})
    for tenant in "ab":
        ok(box.within(tenant, f"printf {tenant} > who", "--environment", "web", "--tenant", f"tenant-{tenant}"))
    seen = []
    for _ in range(2):
        server = box.start(LAUNCHER, "sandbox", "publish", "a", "b", "--listen", "8123")
        seen.append([server.stdout.readline().split("/")[2] for _ in "ab"])
        # One connection for both, if it were allowed to stay open.
        both = [word for host in seen[0] for word in ("--next", "-H", f"Host: {host}", "-d", "@big", "http://127.0.0.1:8123")]
        box.write("home/ws/big", "x" * 1_000_000)
        assert ok(box.run("curl", "-sS", *both[1:])) == f"a{'x' * 1_000_000}b{'x' * 1_000_000}"
        if len(seen) == 2:
            ok(box.sandbox("destroy", "a"))
            ok(box.within("a", "true", "--environment", "web", "--tenant", "other"))
            assert visit(box, "http://127.0.0.1:8123", "-H", f"Host: {seen[0][0]}").endswith(" 404")
        server.kill()
        server.wait()
    assert seen[0] == seen[1] and "tenant" not in "".join(seen[0])


def test_check_validates_and_runs_preflight(op):
    assert ok(op.hive("check")) == ""
    op.configure(environments={"a": {}, "b": {"provider": "container"}})
    failed = op.hive("check", env={"HIVE_CONTAINER_RUNTIME": "no-engine"})
    assert (failed.returncode, failed.stdout.count("\n")) == (1, 1) and "environment b: no-engine is not installed" in failed.stdout
    op.configure(environments={"a": {"snapshots": "fixed"}})
    one_error(op.hive("check"), 2, "launch.yaml:", "did you mean 'snapshot'")
    op.configure(environments={"a": {"clis": ["goose"]}})
    one_error(op.hive("check"), 2, "no npm package for goose")
