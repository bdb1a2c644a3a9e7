"""Measures hive-launch beside its peers, as a plain user. scripts/bench starts it. Usage: run.py [--rounds=N] [SECTION...]"""

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e"))
import engines  # noqa: E402
from checkpoints import measure_checkpoints  # noqa: E402
from downloads import measure_downloads  # noqa: E402
from harness import CHECKOUT, LAUNCHER, TESTER, Operator, ok, running, wait_for  # noqa: E402
from idle import measure_idle  # noqa: E402
from large_setup import measure_history, measure_setup  # noqa: E402
from model_request import measure_model_request  # noqa: E402
from serve import measure_serve  # noqa: E402
from start import FORK_AND_WRITE, measure_start, measure_turn  # noqa: E402
from timing import take_turns  # noqa: E402

Argv = Sequence[str]
PORT = 8400
parser = argparse.ArgumentParser(prog="scripts/bench")
parser.add_argument("--rounds", type=int, default=200, help="of the sections start, turn, setup, history and serve")
parser.add_argument("sections", nargs="*")
arguments = parser.parse_intermixed_args()
ROUNDS = arguments.rounds
op = Operator(Path(tempfile.mkdtemp(dir="/home")))
op.repository()
JAIL = [LAUNCHER, "exec", "--mode", "jail", "--allow", f"127.0.0.1:{PORT}", "--"]
missed: list[str] = []


def report(what: str, figure: float, unit: str, beside: str, target: tuple[str, float] | None = None) -> None:
    verdict = ""
    if target:
        met = figure <= target[1] if target[0] == "<=" else figure >= target[1]
        verdict = f"target {target[0]} {target[1]}: {'met' if met else 'MISSED'}"
        missed.extend([] if met else [what])
    print(f"{what:<54} {figure:7.2f} {unit:<3} {verdict:<24} {beside}", flush=True)


def medians(commands: Sequence[Argv], rounds: int, cwd: Path = op.ws, env: dict[str, str] | None = None) -> list[float]:
    """Milliseconds for each command. They take turns, so that drift hits all alike."""
    return [statistics.median(taken) for taken in take_turns(op, commands, rounds, cwd, env)]


def raced(first: Argv, second: Argv, rounds: int) -> tuple[float, str]:
    """The geometric mean of each round's first / second, and its 95% interval with both median times."""
    program = shutil.copy(CHECKOUT / "bench/race.py", op.home)
    times = json.loads(ok(op.run("python3", program, json.dumps([[first, second], rounds]), timeout=900)))
    logs = [math.log(one / other) for one, other in times]
    margin = 2.1 * statistics.stdev(logs) / math.sqrt(rounds)  # Student's t, for 20 rounds or more.
    one, other = (statistics.median(taken) * 1000 for taken in zip(*times))
    ratio = math.exp(statistics.mean(logs))
    return ratio, f"{ratio:.3f} +- {margin:.3f}; {one:.0f} ms, {other:.0f} ms"


def sandbox_runtime() -> list[str]:
    rules = {"network": {"allowedDomains": ["127.0.0.1"], "deniedDomains": []},
             "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}
    return [str(CHECKOUT / "build/peers/node_modules/.bin/srt"), "--settings", str(op.write("srt.json", json.dumps(rules)))]


def memory_mb(pattern: str) -> float:
    """Proportional set size, which counts a shared page once."""
    pids = subprocess.check_output(["pgrep", "-f", pattern], text=True).split()
    return sum(int(re.findall(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[0]) for pid in pids) / 1024


def start_up() -> None:
    measure_start(op, report, ROUNDS)
    ours, theirs = medians([[*JAIL, *FORK_AND_WRITE], [*sandbox_runtime(), *FORK_AND_WRITE]], min(ROUNDS, 10))
    report("start / sandbox-runtime", ours / theirs, "x", f"{ours:.1f} ms, {theirs:.0f} ms")


def compiling() -> None:
    op.write("home/ws/a.cpp", '#include <regex>\nint main() { return std::regex_match("a", std::regex("a")); }\n')
    build = ["c++", "-O1", "a.cpp", "-o"]
    for what, way, target in (("compile inside / outside", JAIL, ("<=", 1.02)),
                              ("control: outside / outside", [], None),
                              ("control: outside, 60 ms late / outside", ["sh", "-c", 'sleep 0.06; exec "$@"', "sh"], None)):
        ratio, beside = raced([*way, *build, "a"], [*build, "b"], 20)
        report(what, ratio, "x", beside, target)
    idle = op.start_inside("echo up; sleep 60")
    time.sleep(0.3)
    report("supervisor, init and clean-up process together", memory_mb(f"^{LAUNCHER} "), "MB", "", ("<=", 5))
    idle.terminate()
    idle.wait()


def guard() -> None:
    line = "cd src && env CI=1 timeout 60 make -j4 test 2>&1 | tee \"$(mktemp)\" | grep -v sudo"
    ours, theirs = medians([[LAUNCHER, "guard", line], ["/bin/true"]], 300)
    report("guard check / true", ours / theirs, "x", f"{ours:.2f} ms, {theirs:.2f} ms", ("<=", 3))


def containers() -> None:
    daemon, docker = engines.start_docker("busybox")
    for name, env in (("rootless podman", engines.podman("rootless", TESTER)), ("docker", docker)):
        env = {**env, "HIVE_CONTRIBUTOR_IMAGE": "localhost/busybox:test"}
        # The engine alone, with the very options that the launcher gives it.
        planned = op.plan("pi", "container", env=env)["engine_argv"]
        alone = [word for word in planned[:-1] if not re.search("/.hive/|--name|/homes/|/accounts/|/workspaces/", word)]
        ours, theirs = medians([[LAUNCHER, "exec", "--mode", "container", "--", "true"], [*alone, "true"]], 30, env=env)
        report(f"container / {name} run", ours / theirs, "x", f"{ours:.0f} ms, {theirs:.0f} ms", ("<=", 1.1))
    daemon.terminate()
    daemon.wait()


def network() -> None:
    traffic = ["python3", str(shutil.copy(CHECKOUT / "bench/traffic.py", op.ws))]
    server = op.start(*traffic, "serve", PORT)
    server.stdout.readline()

    def measure(what: str) -> list[float]:
        rounds = [[float(ok(op.run(*way, *traffic, what, PORT))) for way in ([], JAIL, sandbox_runtime())] for _ in range(3)]
        return [statistics.median(figures) for figures in zip(*rounds)]

    direct, ours, theirs = measure("throughput")
    report("tunnel throughput / direct", ours / direct, "x", f"{ours:.0f} MB/s, {direct:.0f} MB/s; sandbox-runtime {theirs / direct:.2f} x", (">=", 0.5))
    direct, ours, theirs = measure("latency")
    report("added to a request", ours - direct, "ms", f"sandbox-runtime {theirs - direct:.2f} ms", ("<=", 1))
    holder = op.start(*JAIL, *traffic, "hold", PORT, stdin=subprocess.PIPE)
    assert holder.stdout.readline()
    report("proxy with 1,000 open connections", memory_mb(f"^{LAUNCHER}-proxy"), "MB", "", ("<=", 50))
    holder.communicate()
    server.kill()


def timed(*argv: str | Path) -> float:
    start = time.perf_counter()
    ok(op.run(*argv, timeout=900))
    return time.perf_counter() - start


def sandboxes() -> None:
    podman = engines.podman("rootless", TESTER)
    engine = podman["HIVE_CONTAINER_RUNTIME"]
    ok(op.run(engine, "run", "-d", "--name", "warm", "--network=none", "localhost/busybox:test", "sleep", "600", env=podman))
    ours, theirs = medians([[LAUNCHER, "sandbox", "exec", "warm", "--", "true"], [engine, "exec", "warm", "true"]], 30, env=podman)
    op.run(engine, "rm", "-f", "-t0", "warm", env=podman)
    report("warm sandbox exec / podman exec", ours / theirs, "x", f"{ours:.1f} ms, {theirs:.0f} ms", ("<=", 0.1))

    op.configure(environments={"empty": {"init": "true"}, "large": {"init": "for d in $(seq 1000); do mkdir $d; (cd $d; seq 100 | split -l 1); done"}})

    def start(environment: str, has_spare: bool) -> float:
        wait_for(lambda: not running("sandbox-spare"), 600)
        if not has_spare:
            op.sh(f"rm -rf ~/.local/state/hive/snapshots/{environment}/jail/base/*/spare")
        os.sync()
        taken = timed(LAUNCHER, "sandbox", "exec", "fresh", "--environment", environment, "--", "sh", "-c", "test ! -d 1 || mv 1 renamed")
        ok(op.sandbox("destroy", "fresh"))
        return taken * 1000

    for environment in ("empty", "large"):
        ok(op.sandbox("snapshot", "init", environment, timeout=900))
    empty, large = map(statistics.median, zip(*[(start("empty", True), start("large", True)) for _ in range(5)]))
    report("start from 100,000 files / from none", large / empty, "x", f"{large:.0f} ms, {empty:.0f} ms", ("<=", 2))
    cold = start("large", False)
    report("the same, with no spare copy", cold / empty, "x", f"{cold:.0f} ms")
    wait_for(lambda: not running("sandbox-spare"), 600)
    op.destroy_sandboxes()

    for number in range(100):
        ok(op.within(f"idle-{number}", "true"))
    report("each of 100 idle sandboxes", memory_mb("sandbox-(holder|resident)") / 100, "MB", "", ("<=", 5))
    op.destroy_sandboxes()


def scanning() -> None:
    seconds: dict[int, float] = {}
    for megabytes in (10, 100):
        workspace = op.repository(f"home/scan-{megabytes}")
        op.sh(f"""git clone -q --bare . ../{megabytes}.git; head -c {megabytes * 375_000} /dev/urandom | base64 | split -b 100k
            head -c {megabytes * 500_000} /dev/urandom > large; git add -A; git commit -qm changes""", cwd=workspace, timeout=900)
        push = [LAUNCHER, "push", "--workspace", str(workspace), "--remote", f"{op.home}/{megabytes}.git", "--branch", "b", "--dry-run"]
        seconds[megabytes] = medians([push], 3)[0] / 1000
        # Not the resident size: git maps an object's file, and those pages are the page cache's.
        least = next(limit for limit in (8, 16, 32, 64, 128, 256, 4096) if op.run("prlimit", f"--data={limit << 20}", *push).returncode == 0)
        report(f"heap limit under which {megabytes} MB are scanned", least, "MB", "", ("<=", 32))
    report("scan of 100 MB / of 10 MB", seconds[100] / seconds[10], "x", f"{seconds[100]:.2f} s, {seconds[10]:.2f} s", ("<=", 11))


SECTIONS: dict[str, Callable[[], None]] = {"start": start_up, "turn": lambda: measure_turn(op, report, ROUNDS), "compile": compiling, "guard": guard,
                                           "container": containers, "network": network, "model": lambda: measure_model_request(op, report),
                                           "setup": lambda: measure_setup(op, report, ROUNDS), "history": lambda: measure_history(op, report, ROUNDS),
                                           "checkpoint": lambda: measure_checkpoints(op, report), "download": lambda: measure_downloads(report), "idle": lambda: measure_idle(op, report), "sandbox": sandboxes,
                                           "serve": lambda: measure_serve(op, report, ROUNDS), "scan": scanning}
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"there is no section {min(unknown)}; use {', '.join(SECTIONS)}")
for section in arguments.sections or SECTIONS:
    SECTIONS[section]()
sys.exit(1 if missed else 0)
