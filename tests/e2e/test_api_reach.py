"""No run and no sandbox reaches `hive-launch serve` or its token file."""

import json
import os
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from harness import TESTER, boxes, ok, one_error, wait_for
from served import Server

TOKEN = "dummy-server-token-0123456789"
OWN = "203.0.113.9"
REASON = "`hive-launch serve` listens on that port"
everywhere = boxes("jail", "reduced", "rootless")


@pytest.fixture
def plain():
    """An ordinary server on all of the host's addresses."""

    class Hello(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")

    server = HTTPServer(("0.0.0.0", 0), Hello)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def own_address():
    hosts = Path("/etc/hosts").read_text()
    subprocess.run(["ip", "address", "add", f"{OWN}/32", "dev", "lo"], check=True)
    Path("/etc/hosts").write_text(f"{hosts}{OWN} machine.test\n")
    yield
    Path("/etc/hosts").write_text(hosts)
    subprocess.run(["ip", "address", "del", f"{OWN}/32", "dev", "lo"], check=True)


def server_at(op, place):
    server = Server(op)
    server.stop()
    server.start(place)
    return server


def request(host, port, lines):
    """A script that prints the first line of the answer. The input stays open, because `nc` may end with it."""
    return f"{{ printf '{lines}'; sleep 0.3; }} | busybox nc {host} {port} 2>/dev/null | head -n 1"


def direct(port, host="127.0.0.1"):
    return request(host, port, r"GET /none HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")


def proxied(host, port):
    return f"no_proxy= busybox wget -qO- http://{host}:{port}/ 2>&1 && echo reached || true"


def token_file(op, path, mode=0o600):
    return op.write(path, TOKEN + "\n", mode)


def serve(op, file, *flags, **options):
    return op.hive("serve", "--listen", "0", "--token-file", file, *flags, timeout=30, **options)


def register(op, file):
    Server(op, "--token-file", file, token=TOKEN).stop()


@everywhere
@pytest.mark.parametrize("flags", ["--network none --host-port {}", "--allow localhost:{}"])
def test_a_forwarded_port_does_not_lead_to_the_server(box, plain, flags):
    with Server(box) as server:
        granted = [*flags.format(plain.server_port).split(), *flags.format(server.port).split()]
        result = box.inside(f"{direct(plain.server_port)}; {direct(server.port)}", *granted)
        assert ok(result).splitlines() == ["HTTP/1.0 200 OK"]
        assert (
            f"port {server.port} stays closed" in result.stderr and f"denied 127.0.0.1:{server.port}" in result.stderr
        )
        assert box.sh(direct(server.port)).startswith("HTTP/1.")


@everywhere
def test_no_name_or_address_of_this_machine_leads_to_the_server(box, plain, own_address):
    hosts = ["127.0.0.1", "127.0.0.2", "0.0.0.0", "localhost", OWN, "machine.test"]
    flags = ["--network", "open", *(word for host in hosts for word in ("--allow", host))]
    with server_at(box, "0.0.0.0:0") as server:
        script = "; ".join(proxied(host, port) for host in hosts for port in (plain.server_port, server.port))
        result = box.inside(script, *flags)
        lines = ok(result).splitlines()
        assert lines[::2] == ["reached"] * len(hosts) and all("403" in line for line in lines[1::2]), result
        events = [
            json.loads(line)
            for log in box.home.glob(".local/state/hive/logs/*")
            for line in log.read_text().splitlines()
        ]
        assert {event["host"] for event in events if REASON in event.get("reason", "")} == {
            f"{host}:{server.port}" for host in hosts
        }
        assert box.sh(direct(server.port, OWN)).startswith("HTTP/1.")


@boxes("jail")
def test_tunnels_and_programs_that_use_no_proxy_do_not_reach_the_server(box, plain, own_address):
    ways = ['--proxytunnel --proxy "$HTTP_PROXY"', '--proxy "$SOCKS_PROXY"', "--noproxy '*'"]
    with server_at(box, "0.0.0.0:0") as server:
        script = "; ".join(
            f"curl -s -o /dev/null -w '%{{http_code}} ' {way} machine.test:{port} || true"
            for way in ways
            for port in (plain.server_port, server.port)
        )
        assert ok(box.inside(script, "--allow", "machine.test")).split() == ["200", "000"] * len(ways)


@everywhere
def test_a_sandbox_loses_the_port_while_a_server_has_it_whoever_keeps_its_state(box, plain):
    port = plain.server_port
    holder = box.start_in("early", "echo started; exec sleep 300", "--host-port", port)
    box.started.append(holder)
    assert holder.stdout.readline() == "started\n"
    assert "200 OK" in ok(box.within("early", direct(port)))
    plain.shutdown()
    plain.server_close()
    usual, box.env = box.env, {**box.env, "XDG_STATE_HOME": box.folder("other-state")}
    server, box.env = server_at(box, port), usual
    assert ok(box.within("early", f"echo started; {direct(port)}")) == "started\n"
    assert box.sh(direct(port)).startswith("HTTP/1.")
    server.process.kill()
    server.process.wait()
    with HTTPServer(("127.0.0.1", port), plain.RequestHandlerClass) as again:
        threading.Thread(target=again.handle_request, daemon=True).start()
        assert "200 OK" in ok(box.within("early", direct(port)))


@boxes("jail", "reduced")
def test_allow_refuses_the_server_and_why_explains_it(box, plain):
    with Server(box) as server:
        run = box.start_inside(f"echo started; {direct(server.port)}; hive-launch why {server.port}; exec sleep 300")
        assert REASON in run.stdout.readline()
        denials = wait_for(lambda: json.loads(ok(box.hive("ps", "--json")))[0]["denials"])
        assert denials == [{"host": f"127.0.0.1:{server.port}", "command": ""}]
        for words in ("--host-port {}", "127.0.0.1:{}", "localhost:{}"):
            one_error(box.hive("allow", *words.format(server.port).split()), 77, REASON)
            ok(box.hive("allow", *words.format(plain.server_port).split()))
        answer = ok(box.hive("why", server.port))
        assert REASON in answer and "hive-launch allow" not in answer
        assert "is allowed" in ok(box.hive("why", plain.server_port))


@everywhere
def test_a_token_file_is_hidden_in_a_read_root_even_when_no_server_runs(box):
    file, other = token_file(box, "shown/token"), box.write("shown/other", "other\n", 0o600)
    script, flags = f"cat {other}; cat {file} || true", ("--read", file.parent)
    assert ok(box.inside(script, *flags)) == f"other\n{TOKEN}\n"
    register(box, file)
    assert ok(box.inside(script, *flags)) == "other\n"
    assert ok(box.within("named", script, *flags)) == "other\n"
    one_error(box.inside("true", "--read", file), 77, "holds the token")


@boxes("jail", "reduced")
def test_a_token_file_is_hidden_in_a_system_folder(box):
    with tempfile.TemporaryDirectory(dir="/etc") as folder:
        os.chown(folder, TESTER, TESTER)
        file = token_file(box, f"{folder}/token")
        script = f"echo started; cat {file} || true"
        assert TOKEN in ok(box.inside(script))
        register(box, file)
        assert ok(box.inside(script)) == "started\n"
        assert ok(box.inside(script, env={"XDG_STATE_HOME": box.folder("other-state")})) == "started\n"


@everywhere
def test_a_token_file_in_the_workspace_is_hidden_or_the_launch_is_refused(box):
    file = token_file(box, "home/ws/keys/token")
    script = "echo started; cat keys/token || true; mv keys moved || true; echo mine > keys/token || true"
    assert TOKEN in ok(box.inside("cat keys/token"))
    register(box, file)
    if box.kind == "reduced":
        one_error(box.inside(script), 77, "cannot hide", str(file))
    else:
        assert ok(box.inside(script)) == "started\n"
    assert file.read_text() == TOKEN + "\n"


@boxes("jail")
def test_a_live_grant_leaves_the_token_file_out(box):
    file, other = token_file(box, "shown/token"), box.write("shown/other", "other\n")
    run = box.start_inside(f"echo started; read go; cat {other}; cat {file} || true", stdin=subprocess.PIPE)
    register(box, file)
    one_error(box.hive("allow", "--read", file), 77, "holds the token")
    assert f"leaves out {file}" in ok(box.hive("allow", "--read", file.parent))
    assert run.communicate("\n")[0] == "other\n"


@everywhere
def test_the_server_refuses_a_token_file_that_a_run_can_read(box):
    file = token_file(box, "shown/token")
    early = box.start_inside(f"grep {TOKEN} {file}; read go", "--read", file.parent, stdin=subprocess.PIPE)
    one_error(serve(box, file), 77, "is under way and can read", str(file))
    register(box, token_file(box, "home/.config/hive/token"))
    early.communicate("\n")
    # A later run hides the file, so the server can start again beside it, until the file is replaced.
    later = box.start_inside("echo started; read go", "--read", file.parent, stdin=subprocess.PIPE)
    register(box, file)
    started = json.loads(ok(box.hive("ps", "--json")))[0]["time"]
    wait_for(lambda: token_file(box, "shown/new").stat().st_ctime >= started + 1)
    file.with_name("new").replace(file)
    one_error(serve(box, file), 77, "is under way and can read")
    later.communicate("\n")


def test_the_server_refuses_a_token_that_cannot_be_kept_from_others(op):
    file = token_file(op, "token", 0o644)
    with Server(op, "--token-file", file) as server:
        assert f"chmod 600 {file}" in server.log.read_text()
    file.chmod(0o600)
    os.link(file, op.ws / "link")
    one_error(serve(op, file), 77, "hard link")
    (op.ws / "link").unlink()
    one_error(serve(op, token_file(op, "home/.cache/hive/workspaces/token")), 77, "agents' own files")
    one_error(
        serve(op, file, "--env", "E2B_API_KEY", env={"E2B_API_KEY": TOKEN}), 77, "E2B_API_KEY holds the server's token"
    )
    register(op, file)
    op.folder("closed").chmod(0o700)
    with Server(op, "--token-file", token_file(op, "closed/token", 0o644)) as server:
        assert "closed/token" not in server.log.read_text()


@boxes("jail", "reduced")
def test_neither_a_variable_nor_another_process_gives_the_token_away(box):
    box.env["E2B_API_KEY"] = TOKEN
    script = "echo started; cat /proc/[0-9]*/environ 2>/dev/null | tr '\\0' '\\n' | grep '^E2B_API_KEY=' || true"
    with Server(box, "--token-file", token_file(box, "token"), token=TOKEN):
        assert ok(box.inside(script)) == ok(box.within("named", script)) == "started\n"
        assert TOKEN in box.sh(script)
