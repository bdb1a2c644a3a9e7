"""`plan` shows all that a launch will do and no secret, and a plan reaches the boundary unchanged."""

import json
import os

from harness import boxes, ok

jail_and_docker = boxes("jail", "docker")


@jail_and_docker
def test_the_mounts_that_are_shown_are_the_mounts_that_are_made(box):
    box.tool("pi")
    data = box.folder("home/data")
    mounts = box.plan("pi", box.mode, "--read", data)["mounts"]
    made = {
        line.split()[1]: line.split()[3] for line in ok(box.inside("cat /proc/mounts", "--read", data)).splitlines()
    }
    for kind, path, option in (("read", data, "ro,"), ("write", box.ws, "rw,")):
        assert {"kind": kind, "target": str(path), "source": str(path)} in mounts
        assert made[str(path)].startswith(option)
    assert f"read    {data}\n" in ok(box.hive("plan", "pi", box.mode, "--read", data))
    assert str(data) not in ok(box.hive("plan", "pi", box.mode))


def test_the_registries_are_shown_without_their_logins(op):
    op.tool("pi")
    assert op.plan("pi", "jail")["registries"]["mirrors"] == []
    op.write("home/.npmrc", "registry=https://me:dummy-login@mirror.test:8443/npm/\n")
    registries = op.plan("pi", "jail")["registries"]
    assert registries["mirrors"] == ["https://mirror.test:8443"] and "npm config get registry" in registries["clients"]
    shown = ok(op.hive("plan", "pi", "jail"))
    assert "https://mirror.test:8443\n" in shown and "`pip config list`" in shown and "dummy-" not in shown
    assert op.plan("pi", "jail", "--network", "none")["registries"] == {
        "asked_in": "host",
        "clients": [],
        "mirrors": [],
    }


@jail_and_docker
def test_no_secret_is_printed(box):
    box.tool("codex")
    env = {
        "CODEX_API_KEY": "dummy-key",
        "OPENAI_BASE_URL": "https://me:dummy-login@llm.test/dummy-path",
        "UNRELATED": "dummy-unrelated",
    }
    for form in ("text", "json"):
        shown = ok(box.hive("plan", "codex", box.mode, "--format", form, "--env", "MY_TOKEN=dummy-mine", env=env))
        assert "MY_TOKEN" in shown and "dummy-" not in shown
    assert json.loads(shown)["proxy"]["credentials"][0]["scopes"][0]["url"] == "https://llm.test/[hidden]"


@jail_and_docker
def test_bytes_that_are_not_utf8_reach_the_command(box):
    odd = os.fsdecode(b"a\xff\xc0z")
    # Docker's own API cannot carry such a path.
    folder = box.folder(box.ws / odd) if box.mode == "jail" else box.ws
    ok(box.inside(f'printf %s "$ODD {odd}" > seen', "--env", f"ODD={odd}", cwd=folder))
    assert (folder / "seen").read_bytes() == b"a\xff\xc0z a\xff\xc0z"
