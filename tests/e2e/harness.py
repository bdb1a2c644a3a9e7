"""A plain user with a throwaway home, who runs the real binary."""

import ctypes
import errno
import json
import os
import re
import shlex
import subprocess
import time
from pathlib import Path

import pytest
import seccomp

CHECKOUT = Path(__file__).resolve().parents[2]
LAUNCHER = str(CHECKOUT / "build/hive-launch")
REAL_CLIS = CHECKOUT / "build/clis/node_modules/.bin"
TESTER = 4100
# The quick size runs pytest itself as the tester, with the capabilities of a user namespace that has no other user.
QUICK = os.getuid() == TESTER
# Inside the virtual machine, the tester is logged in, and this is the runtime folder of that login.
LOGIN = os.environ.get("HIVE_TEST_LOGIN")
ODD = "a b 'q' \"d\" [x]* $HOME é"

# Prints what it was started with.
REPORTER = """#!/usr/bin/python3
import json, os, sys
fds = [fd for fd in range(100) if os.path.exists(f"/proc/self/fd/{fd}")]
print(json.dumps({"argv": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd(), "fds": fds}))
"""


def boxes(*names):
    return pytest.mark.parametrize("box", names, indirect=True)


def needs(what):
    """Skips the test in the quick size, which has neither root nor the real CLIs."""
    if QUICK:
        pytest.skip(f"the quick size has no {what}")


def missing(what):
    if os.environ.get("CI") == "true" and not QUICK:
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds * (4 if LOGIN else 1)
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def running(pattern):
    return subprocess.run(["pgrep", "-f", pattern], capture_output=True).returncode == 0


def denying(*calls, error=errno.EPERM):
    """A preexec_fn under which the named system calls fail. `userns` denies creating user namespaces."""

    def install():
        rules = seccomp.SyscallFilter(seccomp.ALLOW)
        for call in calls:
            if call == "userns":
                new_user = seccomp.Arg(0, seccomp.MASKED_EQ, 0x10000000, 0x10000000)
                rules.add_rule(seccomp.ERRNO(errno.EPERM), "unshare", new_user)
                rules.add_rule(seccomp.ERRNO(errno.EPERM), "clone", new_user)
                rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
            else:
                rules.add_rule(seccomp.ERRNO(error), call)
        rules.load()

    return install


def as_user(uid, preexec_fn):
    """Popen's options for a process that belongs to this user and holds none of pytest's privileges."""
    if not QUICK:
        return {"user": uid, "group": uid, "extra_groups": [], "preexec_fn": preexec_fn}
    if uid != TESTER:
        needs("second user")

    def drop_capabilities():
        version_3, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert ctypes.CDLL(None).capset(version_3, none) == 0
        if preexec_fn:
            preexec_fn()

    return {"preexec_fn": drop_capabilities}


class Operator:
    def __init__(self, top, uid=TESTER):
        self.top, self.uid, self.runs_as = top, uid, uid
        self.mode, self.provider, self.prefix, self.options = "jail", "jail", [], {}
        self.started = []
        os.chown(top, uid, uid)
        top.chmod(0o755)
        self.home, self.ws, self.bin = self.folder("home"), self.folder("home/ws"), self.folder("bin")
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/mnt/bin:/usr/bin:/bin:/usr/sbin",
            "LANG": "C.UTF-8",
            "TERM": "xterm",
            **({"XDG_RUNTIME_DIR": LOGIN} if LOGIN else {}),
        }
        self.write("home/.gitconfig", "[user]\nname = Op Erator\nemail = op@example.com\n[init]\ndefaultBranch = main\n")

    def folder(self, path):
        path = self.top / path
        if not path.exists():
            self.folder(path.parent)
            path.mkdir()
            os.chown(path, self.uid, self.uid)
        return path

    def write(self, path, content, mode=0o644):
        path = self.folder((self.top / path).parent) / Path(path).name
        path.write_text(content)
        path.chmod(mode)
        os.chown(path, self.uid, self.uid)
        return path

    def tool(self, name, script=REPORTER):
        return self.write(self.bin / name, script if script.startswith("#!") else f"#!/bin/sh\n{script}\n", 0o755)

    def start(self, *argv, env=None, cwd=None, uid=None, preexec_fn=None, **options):
        if any(str(REAL_CLIS.parents[1]) in str(word) for word in argv):
            needs("real CLIs")
        uid = self.uid if uid is None else uid
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [str(word) for word in argv],
            env={name: str(value) for name, value in {**self.env, **(env or {})}.items()},
            cwd=cwd or self.ws,
            text=True,
            errors="replace",
            start_new_session=True,
            **as_user(uid, preexec_fn),
            **{**pipes, **options},
        )

    def run(self, *argv, input=None, timeout=120, **options):
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*argv, **options) as process:
            try:
                out, err = process.communicate(input, timeout)
            finally:
                process.kill()
        if "cannot open /dev/net/tun" in (err or "") and not os.access("/dev/net/tun", os.R_OK | os.W_OK):
            needs("way to open /dev/net/tun to users")
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def sh(self, script, **options):
        """Runs a script unconfined, and insists that it succeeds."""
        return ok(self.run("sh", "-ec", script, **options))

    def hive(self, *args, **options):
        return self.run(*self.prefix, LAUNCHER, *args, **{"uid": self.runs_as, **self.options, **options})

    def inside(self, script, *flags, **options):
        return self.hive("exec", "--mode", self.mode, *flags, "--", "sh", "-ec", script, **options)

    def start_inside(self, script, *flags, **options):
        """Returns once the script has printed a line."""
        argv = [LAUNCHER, "exec", "--mode", self.mode, *flags, "--", "sh", "-ec", script]
        process = self.start(*argv, **{"uid": self.runs_as, **self.options, **options})
        self.started.append(process)
        assert process.stdout.readline(), process.stderr.read()
        return process

    def fails(self, script, *flags, saying="", status=None, **options):
        """The boundary starts, and the script fails in it, with this status and an error that matches `saying`."""
        confined = self.inside(f"echo started; {script}", *flags, **options)
        assert confined.stdout.startswith("started") and confined.returncode != 0, confined
        errors = re.sub(r"(?m)^hive-launch: jail-reduced.*", "", confined.stderr)  # That warning quotes an error too.
        assert re.search(saying, errors) and status in (None, confined.returncode), confined
        return confined

    def stops(self, script, *flags, saying="", status=None, **options):
        """The script fails in the boundary, as `fails` checks. The control: it then succeeds unconfined."""
        self.fails(script, *flags, saying=saying, status=status, **options)
        self.sh(script, **options)

    def configure(self, **sections):
        return self.write("home/.config/hive/launch.yaml", json.dumps(sections, indent=1, ensure_ascii=False))

    def sandbox(self, *args, **options):
        return self.hive("sandbox", *args, **options)

    def within(self, name, script, *flags, **options):
        """Runs a script in a named sandbox."""
        return self.sandbox("exec", name, "--provider", self.provider, *flags, "--", "sh", "-ec", script, **options)

    def start_in(self, name, script, *flags, **options):
        argv = [LAUNCHER, "sandbox", "exec", name, "--provider", self.provider, *flags, "--", "sh", "-ec", script]
        return self.start(*argv, **{"uid": self.runs_as, **self.options, **options})

    def destroy_sandboxes(self):
        state = Path(self.env.get("XDG_STATE_HOME", self.home / ".local/state"))
        if names := [path.name for path in state.glob("hive/sandboxes/[!.]*")]:
            self.sandbox("destroy", *names)

    def plan(self, *args, **options):
        return json.loads(ok(self.hive("plan", "--format", "json", *args, **options)))

    def repository(self, path=None):
        path = self.folder(path or self.ws)
        self.sh("git init -q && echo one > file && git add -A && git commit -qm one", cwd=path)
        return path

    def use_real_clis(self):
        needs("real CLIs")
        self.env["PATH"] = f"{REAL_CLIS}:{self.env['PATH']}"


def ok(result):
    assert result.returncode == 0, f"{result.returncode} {result.stderr}\n{result.stdout}"
    return result.stdout


def one_error(result, status, *words):
    assert (result.returncode, result.stdout) == (status, ""), result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for word in words:
        assert word in result.stderr


class Tmux:
    """A real terminal with an interactive shell."""

    def __init__(self, op):
        self.op = op
        self("new-session", "-d", "-x", "100", "-y", "30", "env PS1='ready$ ' bash --norc")
        self.expect("ready$")

    def __call__(self, *args):
        return ok(self.op.run("tmux", "-S", self.op.top / "tmux", *args, **self.op.options))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self("kill-server")

    def screen(self):
        return self("capture-pane", "-p", "-J")

    def enter(self, line):
        self("send-keys", "-l", line if isinstance(line, str) else shlex.join(map(str, line)))
        self("send-keys", "Enter")

    def expect(self, words, seconds=30):
        try:
            wait_for(lambda: words in self.screen(), seconds)
        except AssertionError:
            pytest.fail(f"{words!r} never appeared on:\n{self.screen()}")
