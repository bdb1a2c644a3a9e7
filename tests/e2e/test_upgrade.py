"""What happens to a sandbox that is left running while hive-launch is upgraded in place."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import CHECKOUT, LAUNCHER, boxes, ok, one_error, running, wait_for
from mocks import Mock

CURRENT, RELEASED = Path(LAUNCHER).parent, CHECKOUT / "build/released"
RESTARTED, STILL_OLD = "restarting the sandbox s", "its network may not work"
AGENT = '#!/bin/sh\necho "agent in $(basename "$PWD")"; cat note\n'

# A daemon whose program was replaced reports the same version as the first release's, so this build can stand in.
pytestmark = pytest.mark.parametrize(
    "earlier", [pytest.param(CURRENT, id="stand-in"), pytest.param(RELEASED, id="released", marks=pytest.mark.full)]
)


class Greeter(Mock):
    def answer(self, method, path, headers, body):
        return 200, {}, b"online\n"


class Installation:
    """The programs in a folder of their own, and the sandbox `s`, which may reach one mock server."""

    def __init__(self, box, server):
        self.box, self.folder = box, box.folder("installed")
        self.launcher = self.folder / "hive-launch"
        self.flags = ["--provider", box.provider, "--host-port", server.server.server_port]
        # BusyBox's wget ignores no_proxy.
        self.fetch = f"{'wget -Y off -qO-' if box.provider == 'container' else 'curl -sS'} {server.url}"

    def install(self, source):
        for name in ("hive-launch", "hive-launch-proxy", "hive-launch-helper"):
            Path(shutil.copy(source / name, self.folder / "new")).rename(self.folder / name)

    def run(self, *words, **options):
        return self.box.run(self.launcher, *words, **self.box.options, **options)

    def within(self, script, *flags):
        return self.run("sandbox", "exec", "s", *self.flags, *flags, "--", "sh", "-ec", script)

    def start(self, *words):
        process = self.box.start(self.launcher, *words, stdin=subprocess.PIPE, **self.box.options)
        self.box.started.append(process)
        return process

    def start_within(self, script):
        return self.start("sandbox", "exec", "s", "--", "sh", "-ec", script)

    def status(self):
        return json.loads(ok(self.run("sandbox", "status", "s", "--json")))


@pytest.fixture
def installed(box, earlier):
    """The earlier version has started `s`. Nothing has used the network yet, so its proxy is not running."""
    if not earlier.exists():
        pytest.skip("the first release is not built; run scripts/build-released")
    box.configure(environments={"e": {"snapshot": "evolving"}})
    with Greeter() as server:
        installation = Installation(box, server)
        installation.install(earlier)
        script = 'echo kept > note; mkdir -p ~/.local/bin; cd ~/.local/bin; printf %s "$AGENT" > goose; chmod +x goose'
        ok(installation.within(f"{script}; sleep 7191 &", "--environment", "e", "--env", f"AGENT={AGENT}"))
        yield installation


def mcp_call(script):
    arguments = {"command": "sh", "args": ["-ec", script]}
    return json.dumps({"id": 1, "method": "tools/call", "params": {"name": "sandbox_exec", "arguments": arguments}})


@boxes("jail", "reduced", "rootless")
def test_an_idle_sandbox_is_restarted_once_with_its_files_and_its_network(installed):
    assert installed.within("true").stderr == "" and "outdated" not in installed.status()
    installed.install(CURRENT)
    assert installed.status()["outdated"] and "running" in ok(installed.run("sandbox", "ls"))
    one_error(installed.within("true", "--network", "none"), 77, "another policy")
    assert running("^sleep 7191")

    racers = [installed.start_within(f"cat note; {installed.fetch}") for _ in range(3)]
    outputs, errors = zip(*(racer.communicate() for racer in racers), strict=True)
    assert outputs == ("kept\nonline\n",) * 3, errors
    assert "".join(errors).count(RESTARTED) == 1 and STILL_OLD not in "".join(errors)
    assert "outdated" not in installed.status() and not running("^sleep 7191")
    assert "saved the snapshot" in installed.run("sandbox", "release", "s").stderr


@boxes("jail", "reduced", "rootless")
def test_a_busy_sandbox_is_served_with_a_warning_until_its_commands_have_ended(installed):
    busy = installed.start_within("echo up; read word; echo $word")
    assert busy.stdout.readline() == "up\n"
    installed.install(CURRENT)

    served = installed.within("cat note")
    assert ok(served) == "kept\n" and STILL_OLD in served.stderr
    ok(installed.run("sandbox", "cp", "s", ":note", "."))
    assert (installed.box.ws / "note").read_text() == "kept\n"
    agent = installed.run("run", "goose", "--sandbox", "s")
    assert ok(agent) == "agent in workspace\nkept\n" and STILL_OLD in agent.stderr
    result = json.loads(ok(installed.run("mcp", "s", "--commands", "sh", input=mcp_call("cat note"))))["result"]
    assert result["structuredContent"]["stdout"] == "kept\n" and STILL_OLD in result["content"][1]["text"]

    assert busy.communicate("finished\n")[0] == "finished\n" and busy.returncode == 0
    restarted = installed.within(installed.fetch)
    assert ok(restarted) == "online\n" and RESTARTED in restarted.stderr


@boxes("jail")
def test_an_agent_that_restarts_a_sandbox_does_not_take_it_along(installed):
    installed.install(CURRENT)
    agent = installed.run("run", "goose", "--sandbox", "s")
    assert ok(agent) == "agent in workspace\nkept\n" and RESTARTED in agent.stderr
    assert installed.status()["state"] == "running"


@boxes("jail")
def test_a_release_stops_and_saves_it(installed):
    installed.install(CURRENT)
    assert "saved the snapshot" in installed.run("sandbox", "release", "s").stderr
    wait_for(lambda: installed.status()["state"] == "stopped" and not running("^sleep 7191"))
    assert ok(installed.box.within("t", "cat note", "--environment", "e")) == "kept\n"


@boxes("jail")
def test_an_mcp_server_from_before_the_upgrade_can_use_the_restarted_sandbox(installed):
    server = installed.start("mcp", "s", "--commands", "sh")

    def output_of(script):
        print(mcp_call(script), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"]["structuredContent"]["stdout"]

    assert output_of("cat note") == "kept\n"
    installed.install(CURRENT)
    assert RESTARTED in installed.within("true").stderr
    assert output_of(installed.fetch) == "online\n"
