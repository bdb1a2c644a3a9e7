"""Measures the CPU time that an idle run takes beside many repositories."""

import subprocess
import time
from pathlib import Path

from harness import LAUNCHER, Operator
from timing import Report

REPOSITORIES = 500
SECONDS = 20


def cpu_milliseconds() -> float:
    pids = subprocess.check_output(["pgrep", "-f", f"^{LAUNCHER} "], text=True).split()
    return sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in pids) / 1e6


def measure_idle(op: Operator, report: Report) -> None:
    workspace = op.folder("home/many")
    op.sh(f"for n in $(seq {REPOSITORIES}); do git init -q r$n; done", cwd=workspace)
    start = time.perf_counter()
    run = op.start_inside("echo up; sleep 600", cwd=workspace)
    started = f"the start took {(time.perf_counter() - start) * 1000:.0f} ms"
    time.sleep(2)
    before = cpu_milliseconds()
    time.sleep(SECONDS)
    used = cpu_milliseconds() - before
    run.terminate()
    run.wait()
    report(f"CPU in {SECONDS} s, idle beside {REPOSITORIES} repositories", used, "ms", started, ("<=", 1))
