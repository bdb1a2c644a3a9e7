"""The build caches of workspaces that are gone are removed, and nothing else is."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ok, wait_for

FILL = 'mkdir -p "$GOCACHE/closed"; cd "$GOCACHE"; touch closed/f; chmod 500 closed; ln -s "$0" link; dirname "$PWD"'


def find(top, name):
    """Unlike rglob(), this passes over a folder that is removed meanwhile."""
    return [Path(folder, name) for folder, folders, files in os.walk(top) if name in folders + files]


@pytest.mark.parametrize("is_moved", [False, True], ids=["usual", "moved"])
def test_the_caches_of_deleted_workspaces_are_pruned(op, is_moved):
    if is_moved:
        op.env["HIVE_AGENT_CACHE_DIR"] = op.folder("home/scratch")
    own = op.write("home/own/work", "mine")
    caches = {
        name: Path(
            ok(
                op.hive("exec", "--mode", "jail", "--", "sh", "-ec", FILL, own.parent, cwd=op.folder(f"home/{name}"))
            ).strip()
        )
        for name in ("kept", "gone", "busy")
    }
    notes = op.write(caches["kept"].parent / "notes/work", "mine")
    busy = op.start_inside("echo up; read line", cwd=op.home / "busy", stdin=subprocess.PIPE)
    shutil.rmtree(op.home / "gone")
    (op.home / "busy").rename(op.home / "renamed")
    ok(op.inside("true"))
    assert [name for name, cache in caches.items() if cache.exists()] == ["kept", "busy"]
    busy.communicate("\n")
    wait_for(lambda: ok(op.inside("true")) == "" and not caches["busy"].exists())
    wait_for(lambda: ok(op.inside("true")) == "" and len(find(op.home, "closed")) == 1)
    assert own.read_text() == notes.read_text() == "mine"


def test_a_cache_of_an_earlier_version_goes_once_nothing_has_claimed_it_for_a_month(op):
    old = op.write(f"home/.cache/hive/workspaces/{'a' * 24}/f", "")
    for _ in range(2):
        ok(op.inside("true"))
    assert old.exists()
    for claim in op.home.glob(".local/state/hive/caches/*/*"):
        os.utime(claim, (0, 0))
    ok(op.inside("true", cwd=op.folder("home/other")))
    assert not old.exists() and len(os.listdir(old.parents[1])) == 2


def test_a_deleted_workspaces_home_loses_only_its_cache(op):
    op.tool("claude", "mkdir -p ~/.cache; touch ~/.cache/big ~/conversation")
    for name in ("kept", "gone"):
        ok(op.hive("run", "claude", "jail", cwd=op.folder(f"home/{name}")))
    shutil.rmtree(op.home / "gone")
    ok(op.inside("true"))
    homes = op.home / ".local/state/hive/homes"
    wait_for(lambda: [path.parents[1].name[:4] for path in find(homes, "big")] == ["kept"])
    assert len(find(homes, "conversation")) == 2
