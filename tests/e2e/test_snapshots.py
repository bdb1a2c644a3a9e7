"""Environments and their snapshots."""

import json
import os
import subprocess
import tarfile

import pytest
from harness import CHECKOUT, LAUNCHER, boxes, ok, one_error, wait_for
from mocks import Mock

jail, both = boxes("jail"), boxes("jail", "rootless")


def new(box, script, *flags):
    """In a sandbox of the environment `e` that is destroyed afterwards."""
    output = ok(box.within("fresh", script, "--environment", "e", *flags))
    ok(box.sandbox("destroy", "fresh"))
    return output


def snapshot(box, *words):
    return box.sandbox("snapshot", *words)


def stored(box):
    return box.home / ".local/state/hive/snapshots/e" / box.provider / "base"


@both
def test_a_fixed_snapshot_is_made_once_and_never_written_back(box):
    box.configure(environments={"e": {"provider": box.provider, "init": "echo progress; cat /proc/sys/kernel/random/uuid > made; mkdir -p d/sub; echo h > ~/h"}})
    racers = [box.start_in(name, "cat made ~/h; echo mine > made; mv d renamed", "--environment", "e") for name in "abc"]
    outputs = [racer.communicate() for racer in racers]
    assert len({out for out, _ in outputs}) == 1 and sum(err.count("progress\n") for _, err in outputs) == 1, outputs
    ok(box.sandbox("release", "a"))
    assert new(box, "cat made ~/h; test -d d/sub") == outputs[0][0]
    assert ok(box.within("a", "cat made; test -d renamed/sub")) == "mine\n"


@jail
def test_a_failed_init_leaves_the_old_snapshot_and_the_previous_can_return(box):
    for word in ("one", "two"):
        box.configure(environments={"e": {"init": f"test ! -e version; echo {word} > version"}})
        ok(snapshot(box, "init", "e"))
    box.configure(environments={"e": {"init": "echo three > version; false; true"}})
    failed = snapshot(box, "init", "e")
    assert failed.returncode == 125 and "nothing was saved" in failed.stderr
    stale = box.within("s", "cat version", "--environment", "e")
    assert stale.stdout == "two\n" and "changed after this snapshot" in stale.stderr
    ok(snapshot(box, "restore", "e"))
    assert new(box, "cat version") == "one\n"
    ok(snapshot(box, "rm", "e"))
    assert box.within("t", "true", "--environment", "e").returncode == 125
    assert os.listdir(box.home / ".local/state/hive/sandboxes") == ["s"]


@jail
def test_a_snapshot_keeps_what_a_build_depends_on(box):
    made = "echo x > f; ln f hard; ln -s /etc/hostname link; mkfifo pipe; truncate -s 1T holes; mkdir -p ro/in; echo y > ro/in/closed; touch -d 2001-02-03 f"
    box.configure(environments={"e": {"init": f"{made}; chmod 0 ro/in/closed; chmod 500 ro/in ro"}})
    look = "stat -c '%n %a %h %F' f link pipe ro ro/in/closed; date -r f +%F; stat -c '%s %b' holes; chmod 400 ro/in/closed; cat ro/in/closed"
    expected = "f 644 2 regular file\nlink 777 1 symbolic link\npipe 644 1 fifo\nro 500 3 directory\nro/in/closed 0 1 regular file\n2001-02-03\n1099511627776 0\ny\n"
    assert new(box, look) == expected


@jail
def test_a_start_claims_the_spare_copy_and_another_is_made(box):
    box.configure(environments={"e": {"init": "touch f"}})
    ok(snapshot(box, "init", "e"))
    (spare,) = stored(box).glob("*/spare/tree/workspace/f")
    inode = spare.stat().st_ino
    assert ok(box.within("s", "stat -c %i f", "--environment", "e")) == f"{inode}\n"
    assert wait_for(spare.exists)


@both
def test_an_evolving_snapshot_takes_each_release_and_loses_no_race(box):
    box.configure(environments={"e": {"provider": box.provider, "snapshot": "evolving"}})
    for name in "ab":
        ok(box.within(name, f"touch {name}", "--environment", "e"))
    releases = [box.start(LAUNCHER, "sandbox", "release", name) for name in "ab"]
    said = dict(zip("ab", (release.communicate()[1] for release in releases)))
    (loser,) = [name for name in said if "conflict" in said[name]]
    winner = "ab".replace(loser, "")
    assert new(box, "ls") == f"{winner}\n"

    ok(box.within(winner, "touch more"))
    assert "saved" in box.sandbox("release", winner).stderr and new(box, "ls") == f"{winner}\nmore\n"
    generation = json.loads(ok(box.sandbox("status", loser, "--json")))["set_aside_as"]
    ok(box.sandbox("destroy", loser))
    ok(box.within(loser, "touch namesake", "--environment", "e"))
    ok(box.sandbox("release", loser))
    ok(snapshot(box, "restore", "e", "--generation", generation))
    assert new(box, "ls") == f"{loser}\n"


def work(box, name, script, *flags):
    """Runs a script in a sandbox of `e`, and releases it. Returns the output, and what the release said."""
    output = ok(box.within(name, script, "--environment", "e", *flags))
    return output.split(), box.sandbox("release", name).stderr


@jail
@pytest.mark.parametrize("flags", [[], ["--tenant", "t"]], ids=["shared", "tenant"])
def test_a_released_sandbox_starts_where_the_latest_left_off(box, flags):
    box.configure(environments={"e": {"snapshot": "evolving", "per_tenant": True, **({"init": "true"} if flags else {})}})
    assert work(box, "reader", "ls", *flags) == ([], "")
    work(box, "a", "touch a gone", *flags)
    work(box, "b", "touch b ~/b; rm gone", *flags)
    files, said = work(box, "a", "ls; test -e ~/b; touch again", *flags)
    assert files == ["a", "b"] and "saved" in said and "conflict" not in said
    assert work(box, "reader", "ls", *flags) == (["a", "again", "b"], "")
    assert sorted(os.listdir(box.home / ".local/state/hive/sandboxes")) == ["a", "b", "reader"]


@jail
def test_a_newer_snapshot_never_replaces_a_sandboxs_own_work(box):
    box.configure(environments={"e": {}})
    work(box, "fixed", "touch fixed")
    box.configure(environments={"e": {"snapshot": "evolving"}})
    work(box, "edited", "true")
    box.write("home/.local/state/hive/sandboxes/edited/tree/workspace/edited", "")
    for name in ("loser", "crashed"):
        ok(box.within(name, f"touch {name}", "--environment", "e"))
    box.sh("kill -9 $(pgrep -f '^[^ ]*hive-launch sandbox-holder crashed')")
    work(box, "winner", "touch winner")
    assert "conflict" in box.sandbox("release", "loser").stderr
    for name in ("fixed", "edited", "crashed", "loser"):
        assert work(box, name, "ls")[0] == [name]

    # Once its work has become the snapshot, a sandbox follows that again.
    ok(snapshot(box, "restore", "e", "--generation", json.loads(ok(box.sandbox("status", "loser", "--json")))["set_aside_as"]))
    work(box, "next", "touch next")
    assert work(box, "loser", "ls")[0] == ["loser", "next"]

    # After a `snapshot rm`, its files are the only copy.
    ok(snapshot(box, "rm", "e"))
    work(box, "unrelated", "touch unrelated")
    assert work(box, "next", "ls")[0] == ["loser", "next"]


@boxes("rootless")
def test_a_released_container_gets_the_newer_system_too(box):
    writable = {"security": {"read_only_root": False, "run_as_non_root": False, "drop_capabilities": False}}
    box.configure(environments={"e": {"provider": "container", "snapshot": "evolving", "policy": writable}})
    work(box, "a", "echo a > /bin/note")
    work(box, "b", "echo b >> /bin/note")
    files, said = work(box, "a", "cat /bin/note")
    assert files == ["a", "b"] and "conflict" not in said
    ok(snapshot(box, "rm", "e"))


@jail
def test_a_sandbox_that_only_looked_saves_nothing(box):
    box.configure(environments={"e": {"snapshot": "evolving", "init": "touch f"}})
    ok(snapshot(box, "init", "e"))
    ok(box.within("worker", "touch -d 2001-01-01 f", "--environment", "e"))
    ok(box.within("reader", "cat f", "--environment", "e"))
    assert box.sandbox("release", "reader").stderr == "" and "saved" in box.sandbox("release", "worker").stderr


@jail
def test_only_an_explicit_init_gets_the_callers_grants(box):
    file = box.write("home/private", "private\n")
    box.configure(environments={"e": {"init": f"cat {file} > copy || true; echo $V >> copy"}})
    assert new(box, "cat copy", "--read", file, "--env", "V=1") == "\n"
    ok(snapshot(box, "init", "e", "--read", file, "--env", "V=1"))
    assert new(box, "cat copy") == "private\n1\n"


@jail
def test_an_idle_release_saves_too(box):
    box.configure(environments={"e": {"snapshot": "evolving", "idle_timeout": "200ms"}})
    ok(box.within("s", "touch work", "--environment", "e"))
    wait_for(lambda: json.loads(ok(snapshot(box, "ls", "--json"))))
    assert new(box, "ls") == "work\n"


@jail
def test_each_tenant_starts_from_the_base_and_keeps_its_own(box):
    box.configure(environments={"e": {"snapshot": "evolving", "per_tenant": True, "init": "touch base"}, "shared": {}})
    for tenant in ("base", "b"):
        ok(box.within(tenant, f"touch of-{tenant}", "--environment", "e", "--tenant", tenant))
        ok(box.sandbox("release", tenant))
    assert [new(box, "ls", *flags) for flags in (["--tenant", "base"], ["--tenant", "c"], [])] == ["base\nof-base\n", "base\n", "base\n"]
    one_error(box.within("b", "true", "--tenant", "base"), 2, "has the tenant b")
    one_error(box.within("x", "true", "--environment", "shared", "--tenant", "b"), 2, "per_tenant")
    one_error(box.within("x", "true", "--environment", "e", "--tenant", "../b"), 2, "cannot name")


@jail
def test_a_shell_without_a_terminal_saves_only_if_told(box):
    box.configure(environments={"e": {}})
    ok(box.sandbox("shell", "s", "--environment", "e", input="touch by-hand\n"))
    assert new(box, "ls") == ""
    ok(box.sandbox("shell", "s", "--save", input="true\n"))
    assert new(box, "ls") == "by-hand\n"


@boxes("rootless", "rootful", "docker")
def test_a_containers_snapshot_holds_its_system(box):
    def engines_things():
        return [set(ok(box.run(box.env["HIVE_CONTAINER_RUNTIME"], kind, "--all", "--quiet", uid=box.runs_as)).split()) for kind in ("images", "ps")]

    before = engines_things()
    box.configure(environments={"e": {"provider": "container", "init": "echo installed > /bin/package; mkdir d; chown 123 d"},
                                "own": {"provider": "container", "policy": {"security": {"read_only_root": False, "run_as_non_root": False, "drop_capabilities": False}}}})
    assert new(box, "cat /bin/package; ! touch /bin/other; touch d/mine; test $(id -u) != 0") == "installed\n"
    ok(box.within("s", "echo later > /bin/package; mkdir -m 700 roots", "--environment", "own"))
    ok(box.sandbox("release", "s"))
    assert ok(box.within("s", "cat /bin/package")) == "later\n"
    ok(box.sandbox("destroy", "s"))
    ok(snapshot(box, "rm", "e"))
    assert engines_things() == before
    assert not os.listdir(box.home / ".local/state/hive/sandboxes")


class Registry(Mock):
    """An npm registry with one stand-in package."""

    def __init__(self, op, name, version):
        super().__init__()
        manifest = {"name": name, "version": version, "bin": {"pi": "cli"}}
        op.write("package/package.json", json.dumps(manifest))
        op.write("package/cli", "#!/bin/sh\necho the sandbox has its own\n", 0o755)
        with tarfile.open(op.top / "package.tgz", "w:gz") as archive:
            archive.add(op.top / "package", "package")
        self.tarball = (op.top / "package.tgz").read_bytes()
        self.listing = {"versions": {version: {**manifest, "dist": {"tarball": f"{self.url}/package.tgz"}}}}

    def answer(self, method, path, headers, body):
        return 200, {}, self.tarball if path.endswith(".tgz") else self.listing


@jail
def test_the_listed_clis_are_installed(box):
    (row,) = [row for row in json.loads(ok(box.hive("matrix", "--format", "json"))) if row["name"] == "pi"]
    with Registry(box, row["npm_package"], row["version"]) as registry:
        box.write("home/.npmrc", f"registry={registry.url}\n")
        box.configure(environments={"e": {"clis": ["pi"], "policy": {"network": {"host_ports": [registry.server.server_port]}}}})
        result = box.hive("run", "pi", "--sandbox", "s", "--environment", "e")
    assert ok(result) == "the sandbox has its own\n" and f"installing {row['npm_package']}" in result.stderr


VERSION = "for n in 1 2 3; do echo {0} > f$n; done"


@jail
def test_a_kill_at_any_point_of_a_save_leaves_the_old_snapshot_or_the_new(box):
    """strace kills the release at each of the calls that change anything, in turn."""
    box.configure(environments={"e": {"snapshot": "evolving", "init": VERSION.format(0)}})
    seen, version, current = set(), 0, "0"
    for call in ("mkdir", "mkdirat", "sendfile", "syncfs", "write", "fsync", "rename", "unlinkat"):
        for count in range(1, 6):
            version += 1
            ok(box.within("s", VERSION.format(version), "--environment", "e"))
            killer = ["strace", "-o", "/dev/null", "-e", f"trace={call}", "-e", f"inject={call}:signal=KILL:when={count}"]
            was_killed = box.run(*killer, LAUNCHER, "sandbox", "release", "s").returncode != 0
            (now,) = set(new(box, "cat f1 f2 f3").split())
            assert now in (current, str(version))
            seen.add((was_killed, now == current))
            current = now
            if not was_killed:
                break
    assert seen == {(True, True), (True, False), (False, False)}
    ok(box.sandbox("release", "s"))
    assert new(box, "cat f1") == f"{version}\n"


@jail
def test_a_full_disk_leaves_the_old_snapshot_and_the_work(box):
    state = box.folder("small")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size=10m,uid={box.uid}", "small", state], check=True)
    box.env["XDG_STATE_HOME"] = state
    box.configure(environments={"e": {"snapshot": "evolving", "init": "echo old > f"}})
    ok(box.within("s", "echo new > f; head -c 6M /dev/urandom > big", "--environment", "e"))
    one_error(box.sandbox("release", "s"), 125, "stays as it was", "No space")
    assert new(box, "cat f") == "old\n"
    assert ok(box.within("s", "cat f; cat /dev/zero > big || true")) == "new\n"
    one_error(box.sandbox("release", "s"), 125, "No space")
    ok(box.within("s", "rm big"))
    ok(box.sandbox("release", "s"))
    assert new(box, "cat f") == "new\n"
    subprocess.run(["umount", "--lazy", state], check=True)


@pytest.mark.parametrize("stored_by", sorted((CHECKOUT / "tests/e2e/stored").glob("*")), ids=lambda path: path.name)
def test_what_an_earlier_format_stored_still_opens(op, stored_by):
    op.sh(f"mkdir -p ~/.local/state; cp -r {stored_by} ~/.local/state/hive")
    op.configure(environments={"e": {"snapshot": "evolving"}})
    assert ok(op.within("s", "cat note")) == ok(op.within("t", "cat note", "--environment", "e")) == "kept\n"
    assert "note" in json.loads(ok(op.sandbox("status", "s", "--json")))["commands"][0]["command"]
    assert json.loads(ok(op.hive("kick", "--status", "scanner")))["last"]["outcome"] == "no-commits"


@jail
def test_new_sandboxes_that_only_read_never_save(box):
    box.configure(environments={"e": {"snapshot": "evolving"}})
    # On tmpfs, a tree and its unsaved mark are nearly always made within one tick of the files' clock.
    box.env["XDG_STATE_HOME"] = box.sh("mktemp -d /dev/shm/state.XXXXXX").strip()
    for number in range(10):
        assert work(box, f"reader{number}", "ls") == ([], "")
