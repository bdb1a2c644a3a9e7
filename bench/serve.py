"""Measures `hive-launch serve` on the jail, through E2B's own client and beside rootless Podman."""

import contextlib
import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import engines
from harness import CHECKOUT, TESTER, Operator, ok
from served import Server
from timing import Report, compare

IMAGE = "localhost/busybox:test"
SANDBOXES = 200
MEGABYTES = 1024
IDLE_SECONDS = 20


def through_client(server: Server, measurement: str, *arguments: object, env: dict[str, str] | None = None) -> Any:
    argv = ["node", CHECKOUT / "bench/serve_client.mjs", CHECKOUT / "build/e2b", measurement, json.dumps(arguments)]
    return json.loads(ok(server.op.run(*argv, env={**server.e2b_variables(), **(env or {})}, timeout=3600)))


def of_our_processes(file: str, pattern: str) -> int:
    """Adds up a figure from /proc for the server's processes, and for ours in and beside each sandbox."""
    total = 0
    ours = ["pgrep", "-f", "^[^ ]*hive-launch|^[^ ]* sandbox-"]
    for pid in subprocess.check_output(ours, text=True).split():
        with contextlib.suppress(OSError, IndexError):  # It may have ended.
            total += int(re.findall(pattern, Path(f"/proc/{pid}/{file}").read_text())[0])
    return total


def measure_commands(server: Server, report: Report, rounds: int) -> None:
    podman = engines.podman("rootless", TESTER)
    engine = podman["HIVE_CONTAINER_RUNTIME"]
    run = [engine, "run", "--rm", "--network=none"]
    ratio, beside = compare(*through_client(server, "start", [*run, IMAGE, "true"], rounds, env=podman))
    report("create and first command / podman run", ratio, "x", beside, ("<=", 0.25))
    ok(server.op.run(*run, "-d", "--name", "warm", IMAGE, "sleep", "3600", env=podman))
    ratio, beside = compare(*through_client(server, "warm", [engine, "exec", "warm", "true"], rounds, env=podman))
    server.op.run(engine, "rm", "-f", "-t0", "warm", env=podman)
    report("warm command / podman exec", ratio, "x", beside, ("<=", 0.1))


def measure_many(server: Server, report: Report) -> None:
    # Each running command takes one of the client's 200 connections, which would leave none for the input.
    result = through_client(server, "many", SANDBOXES, env={"E2B_ENVD_RPC_CONNECTIONS": str(2 * SANDBOXES)})
    beside = "; ".join([f"{result['seconds']:.1f} s in all", *result["errors"][:1]])
    report(f"failures of {SANDBOXES} sandboxes with a command at once", len(result["errors"]), "", beside, ("<=", 0))


def measure_transfer(server: Server, report: Report) -> None:
    peak = 0
    with ThreadPoolExecutor() as pool:
        transfer = pool.submit(through_client, server, "transfer", MEGABYTES)
        while not transfer.done():
            peak = max(peak, of_our_processes("smaps_rollup", r"Pss: +(\d+)"))
            time.sleep(0.05)
    up, down = (MEGABYTES / seconds for seconds in transfer.result())
    beside = f"{up:.0f} MB/s up, {down:.0f} MB/s down"
    report(f"peak memory while {MEGABYTES} MB go up and down", peak / 1024, "MB", beside, ("<=", 50))


def measure_idle_server(server: Server, report: Report) -> None:
    assert server.call("POST", "/v2/sandboxes", {"templateID": "base"}).status == 201
    time.sleep(2)
    before = of_our_processes("schedstat", r"\d+")
    time.sleep(IDLE_SECONDS)
    used = (of_our_processes("schedstat", r"\d+") - before) / 1e6
    report(f"CPU in {IDLE_SECONDS} s of an idle server with one sandbox", used, "ms", "", ("<=", 1))


def measure_serve(op: Operator, report: Report, rounds: int) -> None:
    with Server(op) as server:
        measure_commands(server, report, rounds)
        for measure in (measure_many, measure_transfer, measure_idle_server):
            op.destroy_sandboxes()
            measure(server, report)
    op.destroy_sandboxes()
