"""Measures a clone and a package download with a credential that the proxy adds, against a real Gitea."""

import json
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from gitea import HOST, Gitea
from harness import LAUNCHER, Operator, ok
from timing import Report
from websites import serving_sites

ROUNDS = 7
# Each command is timed by its own shell, so that the start of the jail, which has its own row, does not count.
TIMED = "start=$(date +%s%N); {} >&2; echo $(($(date +%s%N) - start)); rm -rf got; read -r _ || true"


def peak_of_proxy_mb() -> float:
    pid = subprocess.check_output(["pgrep", "-of", f"^{LAUNCHER}-proxy"], text=True).strip()
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def compare_download(op: Operator, report: Report, what: str, command: str, flags: list[str]) -> None:
    script = TIMED.format(command)
    direct, proxied, peaks = [], [], []
    for _ in range(ROUNDS):
        direct.append(int(op.sh(script)) / 1e9)
        inside = op.start(LAUNCHER, "exec", "--mode", "jail", *flags, "--", "sh", "-ec", script, stdin=subprocess.PIPE)
        proxied.append(int(inside.stdout.readline() or inside.stderr.read()) / 1e9)
        peaks.append(peak_of_proxy_mb())
        inside.communicate()
    ratio = statistics.median(theirs / ours for theirs, ours in zip(direct, proxied, strict=True))
    beside = f"{statistics.median(proxied):.2f} s, {statistics.median(direct):.2f} s"
    report(f"{what}, speed through the proxy / direct", ratio, "x", beside, (">=", 0.7))
    report("the proxy's peak memory meanwhile", max(peaks), "MB", "", ("<=", 50))


def measure_downloads(report: Report) -> None:
    op = Operator(Path(tempfile.mkdtemp(dir="/home")))
    with serving_sites() as sites:
        op.env.update(sites.env)
        gitea = Gitea(sites, Path(tempfile.mkdtemp(dir="/home")))
        gitea.log_in(op)
        owner = gitea.new_owner()
        url = gitea.new_repository(owner, "app", "https")
        registry = f"//{HOST}/api/packages/{owner}/npm/"
        op.write("home/.npmrc", f"@{owner}:registry=https:{registry}\n{registry}:_authToken={gitea.token}\n")
        op.write("package/package.json", json.dumps({"name": f"@{owner}/large", "version": "1.0.0"}))
        op.sh("head -c 50M /dev/urandom > data; npm publish --silent", cwd=op.top / "package")
        fill = "head -c 200M /dev/urandom | split -b 100k; git add -A; git commit -qm data; git push -q"
        ok(op.run("sh", "-ec", f"git clone -q {url} source; cd source; {fill}", cwd=op.top, timeout=600))
        compare_download(
            op, report, "a clone of 200 MB", f"git clone -q --bare {url} got", ["--git", "read", "--git-repo", url]
        )
        install = f"npm install --silent --no-audit --prefix got --cache got/cache @{owner}/large"
        compare_download(op, report, "a package of 50 MB", install, ["--registry-logins"])
        for process in (gitea.server, *op.started):
            process.kill()
