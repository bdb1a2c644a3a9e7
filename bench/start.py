"""Measures what the jail adds to the start of a command, and to a whole turn of a real agent."""

import json
import os
from pathlib import Path

from alternate import WARM_UP_ROUNDS
from harness import LAUNCHER, REAL_CLIS, Operator
from mocks import Model
from timing import Report, compare, take_turns

# Every agent starts other programs and writes files, so the measured command does both.
FORK_AND_WRITE = ["sh", "-ec", "touch touched; echo written > file"]
PACKAGES = 1500


def bubblewrap(home: Path, workspace: Path) -> list[str]:
    """Returns a bubblewrap command line whose namespaces and mounts are like the jail's."""
    words = ["bwrap", "--unshare-all", "--proc", "/proc", "--dev", "/dev"]
    for path in ("/usr", "/etc", "/opt", "/sys/devices/system"):
        words += ["--ro-bind", path, path]
    for name in ("bin", "lib", "lib64", "sbin"):
        words += ["--symlink", f"usr/{name}", f"/{name}"]
    for path in ("/tmp", "/run", str(home)):
        words += ["--tmpfs", path]
    return [*words, "--bind", str(workspace), str(workspace), "--"]


def node_project(op: Operator) -> Path:
    workspace: Path = op.repository("home/node-project")
    op.write(workspace / ".gitignore", "node_modules\n")
    for number in range(PACKAGES):
        package = workspace / f"node_modules/package-{number}"
        op.write(package / "package.json", json.dumps({"name": package.name, "main": "lib/index.js"}))
        op.write(package / "lib/index.js", "module.exports = {};\n")
    os.sync()
    return workspace


def measure_start(op: Operator, report: Report, rounds: int) -> None:
    ours = [LAUNCHER, "exec", "--mode", "jail", "--", *FORK_AND_WRITE]
    for what, workspace, target in (
        ("a small repository", op.repository("home/small"), 1.25),
        (f"{PACKAGES:,} packages", node_project(op), 2.5),
    ):
        theirs = [*bubblewrap(op.home, workspace), *FORK_AND_WRITE]
        ratio, beside = compare(*take_turns(op, [ours, theirs], rounds, workspace))
        report(f"start / bubblewrap, {what}", ratio, "x", beside, ("<=", target))


def measure_turn(op: Operator, report: Report, rounds: int) -> None:
    """In one turn claude starts, asks the model, runs the shell command that it is given, asks again, and exits."""
    workspace = op.repository("home/turn")
    with Model("Bash", {"command": "git status --short && echo done >> turns"}) as model:
        env = {**model.env, "PATH": f"{REAL_CLIS}:{op.env['PATH']}"}
        arguments = ["claude", "jail", "--prompt", "go"]
        # The unconfined CLI gets the same arguments as the confined one, so both do the same work.
        unconfined = op.plan(*arguments, cwd=workspace, env=env)["argv"]
        times = take_turns(op, [[LAUNCHER, "run", *arguments], unconfined], rounds, workspace, env)
    # A turn that gave up early would look fast.
    assert (workspace / "turns").read_text() == "done\n" * 2 * (WARM_UP_ROUNDS + rounds)
    ratio, beside = compare(*times)
    report("a turn of claude, in the jail / unconfined", ratio, "x", beside, ("<=", 1.05))
