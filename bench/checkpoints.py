"""Measures checkpoints of a large repository, beside `git status` and `cp -a`."""

import os
import statistics
import time
from pathlib import Path

from harness import LAUNCHER, Operator, ok, running, wait_for
from timing import Report, take_turns

FILES = 50_000
PLAIN = [LAUNCHER, "exec", "--mode", "jail", "--", "true"]
SAVING = [*PLAIN[:4], "--checkpoint", *PLAIN[4:]]
WRITE_FILES = """
import os, sys
for number in range(int(sys.argv[1])):
    folder = f"src{number // 2500}/part{number // 50 % 50}"
    os.makedirs(folder, exist_ok=True)
    with open(f"{folder}/file{number}.c", "w") as file:
        file.write(f"int value{number};\\n" * (20 + number % 200))
"""
# The command prints the time at which it starts. The launcher's peak memory follows, in KiB.
PROBE = """
import resource, subprocess, sys, time
start = time.time()
started = float(subprocess.check_output([*sys.argv[1:-1], "date", "+%s.%N"], stderr=subprocess.DEVNULL))
print(started - start, time.time() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def large_repository(op: Operator, files: int) -> Path:
    workspace: Path = op.folder(f"home/files-{files}")
    ok(op.run("python3", "-c", WRITE_FILES, files, cwd=workspace, timeout=900))
    # The objects go straight into a pack, as they lie after a clone.
    op.sh(
        "git init -q; git -c core.bigFileThreshold=1 add -A; git -c gc.auto=0 commit -qm all; git gc -q",
        cwd=workspace,
        timeout=1800,
    )
    time.sleep(1)
    op.sh("git status", cwd=workspace)
    return workspace


def probe(op: Operator, command: list[str], workspace: Path) -> list[float]:
    """Returns the seconds until the command started, the seconds from then to the exit, and the peak KiB."""
    wait_for(lambda: not running(f"^{LAUNCHER} "), 600)
    os.sync()
    return [float(word) for word in ok(op.run("python3", "-c", PROBE, *command, cwd=workspace, timeout=900)).split()]


def added(op: Operator, workspace: Path, rounds: int, is_first: bool) -> list[float]:
    """Returns what a checkpoint adds to the two times of probe(), and its peak."""
    results = []
    for _ in range(rounds):
        plain = probe(op, PLAIN, workspace)
        if is_first:
            op.sh("rm -rf ~/.local/state/hive/checkpoints")
        saving = probe(op, SAVING, workspace)
        results.append([saving[0] - plain[0], saving[1] - plain[1], saving[2]])
    return [statistics.median(figures) for figures in zip(*results, strict=True)]


def copy_seconds(op: Operator, workspace: Path) -> float:
    os.sync()
    start = time.perf_counter()
    op.sh("cp -a . ../copy", cwd=workspace, timeout=900)
    taken = time.perf_counter() - start
    op.sh("rm -rf ../copy", cwd=workspace, timeout=900)
    return taken


def measure_checkpoints(op: Operator, report: Report) -> None:
    workspace = large_repository(op, FILES)
    first, _, memory = added(op, workspace, 3, is_first=True)
    copy = statistics.median(copy_seconds(op, workspace) for _ in range(3))
    report(f"first checkpoint of {FILES:,} files / cp -a", first / copy, "x", f"{first:.2f} s, {copy:.2f} s", ("<=", 1))
    later, at_end, _ = added(op, workspace, 11, is_first=False)
    status = statistics.median(take_turns(op, [["git", "status"]], 11, workspace)[0]) / 1000
    beside = f"{later * 1000:.0f} ms, {status * 1000:.0f} ms; the end of the run adds {at_end * 1000:.0f} ms"
    report("a later checkpoint / git status", later / status, "x", beside, ("<=", 1.5))

    workspace = large_repository(op, FILES * 10)
    # The median leaves out a first round that has to read the files from the disk.
    large_first, _, large_memory = added(op, workspace, 3, is_first=True)
    large_later = added(op, workspace, 3, is_first=False)[0]
    report("ten times the files: the first", large_first / first, "x", f"{large_first:.1f} s", ("<=", 12))
    report("ten times the files: a later one", large_later / later, "x", f"{large_later:.2f} s", ("<=", 12))
    beside = f"{large_memory / 1024:.0f} MB, {memory / 1024:.0f} MB"
    report("ten times the files: memory of the first", large_memory / memory, "x", beside, ("<=", 12))
