"""The jail's tiers. `jail:4` is the full tier at Landlock ABI 4; `reduced-late` is denied a later step."""

import errno
import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import LAUNCHER, ODD, Tmux, boxes, denying, missing, ok, one_error

tiers = boxes("jail", "jail:4", "jail:0", "reduced", "reduced-late", "reduced:4", "reduced:2")
both = boxes("jail", "reduced")


def python(code):
    return f"python3 - <<'END'\nimport ctypes, fcntl, os, socket, sys\n{code}\nEND"


@tiers
@pytest.mark.parametrize("change", ["echo x >> $F", "chmod 600 $F", "touch -d 2001-01-01 $F", "rm $F", "ln $F here", "python3 -c \"import os; os.truncate('$F', 0)\"", "python3 -c \"import os; os.fchmod(os.open('$F', 0), 0o600)\"", "python3 -c \"import os; os.setxattr('$F', 'user.a', b'b')\"", "ln -s $F link && chmod 600 link && rm link"], ids=lambda change: change[:40])
def test_neither_content_nor_metadata_changes_outside(box, change):
    file = box.write("shown/file", "content")
    before = file.stat()
    if change == "ln $F here":
        refusal = "Invalid cross-device link"
    elif box.kind == "jail":
        refusal = "Read-only file system"
    else:  # Landlock answers EACCES. Where it has no rule, the filter or the broker answers EPERM.
        refusal = "Operation not supported" if "xattr" in change else "Permission denied|Operation not permitted"
    assert box.fails(f"F={file}; cat $F; {change}", "--read", file, saying=refusal).stdout == "started\ncontent"
    assert (file.stat().st_ctime_ns, file.read_text()) == (before.st_ctime_ns, "content")
    box.sh(f"rm -f link; F={file}; {change}")


@tiers
@pytest.mark.parametrize("place", ["home/ws/bus", "shown/bus", "abstract", "datagram", "port"])
def test_the_hosts_sockets_are_out_of_reach(box, place):
    """The shape of the incident: a tool asks a privileged service through its socket, with no sudo."""
    shown = box.folder("shown")
    family, kind = (socket.AF_INET if place == "port" else socket.AF_UNIX), (socket.SOCK_DGRAM if place == "datagram" else socket.SOCK_STREAM)
    address = {"abstract": "\0bus", "datagram": f"{box.ws}/bus", "port": ("127.0.0.1", 0)}.get(place, f"{box.top}/{place}")
    with socket.socket(family, kind) as service:
        service.bind(address)
        if isinstance(address, str) and address[0] == "/":
            os.chmod(address, 0o777)
        if place != "datagram":
            service.listen()
        service.setblocking(False)
        hear = (lambda: service.recv(9)) if place == "datagram" else service.accept
        target = service.getsockname()
        send = f"s.sendto(b'kargs', {target!r})" if place == "datagram" else f"s.connect({target!r})"
        box.tool("boot-tool", python(f"s = socket.socket({int(family)}, {int(kind)}); {send}"))
        # Landlock and the filter deny the call. The broker, and a network of the jail's own, find no listener.
        box.fails("boot-tool", "--read", shown, saying="(?m)^(PermissionError|ConnectionRefusedError): ")
        with pytest.raises(BlockingIOError):
            hear()
        box.sh("boot-tool")
        hear()


@tiers
def test_the_hosts_processes_are_out_of_reach(box):
    victim = box.start("sleep", "60", env={"SECRET": "dummy"})
    # A plain user may always set the highest niceness, whichever one these tests were started with.
    for attack in (f"kill -CONT {victim.pid}", f"grep dummy /proc/{victim.pid}/environ", f"renice -n 19 -p {victim.pid}", f"prlimit --pid {victim.pid} --core=0"):
        box.stops(attack, saying="No such (process|file)" if box.kind == "jail" else "Operation not permitted|environ: Permission denied")
    if box.kind == "jail":
        box.stops(f"grep -a sleep /proc/{victim.pid}/cmdline", saying="No such file")
    victim.kill()
    caller = box.run("sh", "-c", '"$@"; echo survived', "-", *box.prefix, LAUNCHER, "exec", "--mode", "jail", "--", "sh", "-c", "echo started; kill -9 $PPID; kill -9 0", **box.options)
    assert caller.stdout == "started\nsurvived\n" and "unexpectedly" not in caller.stderr


@both
@pytest.mark.parametrize("way", ["bootc", "sh -c bootc", "make", "$(command -v bootc || echo false)", "cp ../../bin/bootc mine && ./mine | grep ran"])
def test_a_denied_tool_does_not_run(box, way):
    box.tool("bootc", "echo ran"), box.tool("neighbour", "echo ran")
    box.write("home/ws/Makefile", "all:\n\tneighbour\n\tbootc\n")
    box.stops(f"rm -f mine; neighbour; {way}", saying="(bootc|mine) is denied here" if box.kind == "jail" else "bootc.*: Permission denied")


@both
@pytest.mark.parametrize("call, refusal", [("425, 1, ctypes.create_string_buffer(120)", "Function not implemented"), ("250, 0, -2, 1", "Operation not permitted"),
                                           ("272, 0x10000000", "Operation not permitted")], ids=["io_uring", "keyctl", "unshare"])
def test_risky_system_calls_are_denied(box, call, refusal):
    if os.uname().machine != "x86_64":
        pytest.skip("the numbers are x86-64's")
    attempt = f"if ctypes.CDLL(None, use_errno=True).syscall({call}) < 0: sys.exit(os.strerror(ctypes.get_errno()))"
    box.stops(python(attempt), saying=refusal)


@both
@pytest.mark.parametrize("call", ["321, 9999, 0, 0", "165, 0, b'/absent', 0, 0, 0", "166, b'/absent', 0"], ids=["bpf", "mount", "umount2"])
def test_privileged_calls_never_reach_the_kernels_own_checks(box, call):
    """A plain user may make none of them. But the kernel faults these arguments first, so EPERM is the filter's."""
    if os.uname().machine != "x86_64":
        pytest.skip("the numbers are x86-64's")
    box.stops(python(f"ctypes.CDLL(None, use_errno=True).syscall({call})\nsys.exit(42 * (ctypes.get_errno() == {errno.EPERM}))"), status=42)


@both
@pytest.mark.parametrize("kind", ["-M 4096", "-Q", "-S 1"], ids=["memory", "queue", "semaphore"])
def test_the_hosts_ipc_objects_are_out_of_reach(box, kind):
    number = box.sh(f"ipcmk {kind}").split()[-1]
    box.stops(f"ipcrm {kind[:2].lower()} {number}", saying="invalid id" if box.kind == "jail" else "Function not implemented")


@both
def test_a_foreign_architecture_and_privileges(box):
    status = ok(box.inside("cat /proc/self/status"))
    assert all(line in status for line in ("CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"))
    # Without a user namespace, a plain user may not change the bounding set.
    assert ("CapBnd:\t0000000000000000" in status) == (box.kind == "jail")
    if os.uname().machine == "x86_64":
        box.write("home/ws/i386.c", 'int main() { int pid; asm volatile("int $0x80" : "=a"(pid) : "a"(20)); return pid < 0; }')
        box.sh("cc i386.c -o i386")
        if box.run("./i386").returncode == 0:  # A kernel may be built without that entry.
            box.stops("./i386", status=128 + signal.SIGSYS)


def test_nothing_can_be_typed_into_the_terminal(op):
    inject = ["python3", "-c", "import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b' ')"]
    with Tmux(op) as terminal:
        terminal.enter([LAUNCHER, "exec", "--mode", "jail", "--", *inject])
        terminal.expect("PermissionError: [Errno 1] Operation not permitted")
        allowed = Path("/proc/sys/dev/tty/legacy_tiocsti")  # Kernels before 6.2 always allow it.
        if not allowed.exists() or allowed.read_text() == "1\n":
            terminal.enter(inject)
            terminal.enter("echo control-$?")
            terminal.expect("control-0")


@tiers
def test_the_agents_own_sockets_ptys_and_files_work(box):
    box.write("home/ws/own.py", """
import asyncio, multiprocessing, os, pty, shutil, socket, subprocess, tempfile
async def echo(start, connect):
    async def serve(reader, writer): writer.write(await reader.readline())
    server = await start(serve)
    reader, writer = await connect(server.sockets[0].getsockname())
    writer.write(b"hi\\n")
    assert await reader.readline() == b"hi\\n"
if __name__ == "__main__":
    with multiprocessing.get_context("forkserver").Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]
    for path in ("here.sock", tempfile.mktemp(), "\\0own"):
        asyncio.run(echo(lambda serve: asyncio.start_unix_server(serve, path), asyncio.open_unix_connection))
    asyncio.run(echo(lambda serve: asyncio.start_server(serve, "127.0.0.1"), lambda at: asyncio.open_connection("localhost", at[1])))
    master, slave = pty.openpty()
    os.write(slave, b"x")
    assert os.read(master, 1) == b"x"
    child = subprocess.Popen(["sleep", "60"], start_new_session=True)
    os.killpg(child.pid, 15)
    assert child.wait() == -15
    shutil.copy2(__file__, "copy.py")
""")
    script = "python3 own.py; mkdir a b; echo x > a/f; chmod 700 a/f; touch -d 2001-01-01 a/f; cp -a a c; tar c c | tar x -C b; ln a/f b/g; mv c b/d; id -un; echo x > /dev/stderr"
    with open(box.write("errors", ""), "a") as errors:
        result = box.inside(script, stderr=errors)
    assert (result.returncode, result.stdout) == (0, "tester\n"), (box.top / "errors").read_text()
    copy = (box.ws / "b/c/f").stat()
    assert (copy.st_mode & 0o777, copy.st_mtime) == (0o700, 978307200)


@both
def test_toolchains_in_the_home_folder_work_and_their_credentials_stay_hidden(box):
    script = "#!/bin/sh\ncat {}\n".format
    box.write("home/.cargo/bin/rust-tool", script('"$RUSTUP_HOME/toolchains/stable/data"'), 0o755)
    box.write("home/.pyenv/shims/py-tool", script(f"{box.home}/.pyenv/versions/3/data"), 0o755)
    box.write("home/.nvm/versions/node/v1/bin/node-tool", script('"${0%/*}/../lib/data"'), 0o755)
    box.write("home/.local/share/pipx/venvs/t/bin/pipx-tool", script(f"{box.home}/.local/share/pipx/venvs/t/lib/data"), 0o755)
    for folder in (".rustup/toolchains/stable", ".pyenv/versions/3", ".nvm/versions/node/v1/lib", ".local/share/pipx/venvs/t/lib"):
        box.write(f"home/{folder}/data", "+")
    secrets = [box.write(f"home/{path}", "dummy") for path in (".cargo/credentials.toml", ".nvm/.npmrc", ".local/share/app/token", ".ssh/id")]
    box.sh(f"mkdir -p ~/.local/bin bin; ln -s ../share/pipx/venvs/t/bin/pipx-tool ~/.local/bin; chmod +x {secrets[2]}; ln -s {secrets[2]} bin/lure")
    entries = [".cargo/bin", ".pyenv/shims", ".nvm/versions/node/v1/bin", ".local/bin", "ws/bin", "."]
    box.env["PATH"] = ":".join(f"{box.home}/{entry}" for entry in entries) + ":/usr/bin:/bin"
    assert ok(box.inside("rust-tool; py-tool; node-tool; pipx-tool")) == "++++"
    for secret in secrets:
        box.stops(f"cat {secret}", saying="cat: .*: " + ("No such file" if box.kind == "jail" else "Permission denied"))


@pytest.mark.slow
@both
def test_offline_builds_are_warm_the_second_time(box):
    for tool in ("go", "cargo", "npm", "ccache", "pip"):
        if not shutil.which(tool, path=box.env["PATH"]):
            missing(tool)
    files = {
        "go.mod": "module m\n", "m.go": "package m\n", "c/a.c": "int a;\n", "src/main.rs": "fn main() {}\n",
        "Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\n', "package.json": "{}",
        "dep/package.json": '{"name": "dep", "version": "1.0.0"}',
        "p-1/p-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: p\nVersion: 1\n", "p-1/p-1.dist-info/RECORD": "",
        "p-1/p-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "p-1/pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "p-1/backend.py": "import zipfile\ndef build_wheel(folder, *_):\n    name = 'p-1-py3-none-any.whl'\n"
                          "    zipfile.main(['-c', f'{folder}/{name}', 'p-1.dist-info'])\n    return name\n",
    }
    for name, content in files.items():
        box.write(box.ws / name, content)
    box.sh("tar czf p-1.tar.gz p-1")
    build = """exec 2>&1; go build -v .; cargo build --offline; ccache cc -c c/a.c -o c/a.o; ccache --print-stats
        rm -rf site; pip install --no-index --no-build-isolation --find-links . --target site p"""
    cold = ok(box.inside(f"{build}; npm pack ./dep; npm install --offline ./dep-1.0.0.tgz"))
    # Without the tarball, only npm's cache has the package.
    warm = ok(box.inside(f"{build}; rm -r dep dep-1.0.0.tgz node_modules; npm ci --offline; test -f node_modules/dep/package.json"))
    assert cold.startswith("m\n") and "Compiling" in cold and "direct_cache_hit\t0" in cold and "Building wheel" in cold
    assert not warm.startswith("m\n") and "Compiling" not in warm and "direct_cache_hit\t1" in warm and "Building wheel" not in warm


@both
def test_a_symlinked_home_and_workspace_work_under_either_spelling(box):
    real = box.folder(f"home/{ODD}")
    box.sh(f'ln -s home {box.top}/home-link; ln -s "$REAL" ~/ws-link', env={"REAL": real})
    spelled = box.top / "home-link/ws-link"
    env = {"HOME": box.top / "home-link", "PWD": spelled, "REAL": real}
    assert ok(box.inside('pwd; touch "$PWD/a" "$REAL/b" ~/c', "--env", "REAL", env=env, cwd=spelled)) == f"{spelled}\n"
    assert sorted(path.name for path in real.iterdir()) == ["a", "b"] and not (box.home / "c").exists()
    one_error(box.inside("true", "--workspace", box.top / "home-link"), 77, "home folder")


@boxes("reduced", "reduced-late", "reduced:4")
def test_the_reduced_tier_says_what_it_does_not_bound(box):
    box.tool("pi")
    (line,) = box.inside("true").stderr.splitlines()
    plan = box.plan("pi", "jail")
    assert plan["confinement"] == "jail-reduced" and plan["warnings"][0] in line
    assert any("Not bounded: the names" in note for note in plan["notes"])
    assert "command lines of the host's processes" in box.hive("doctor").stdout
    one_error(box.inside("true", "--pids", "50"), 77, "pids 50")


@boxes("reduced:0")
def test_with_neither_mechanism_it_refuses(box):
    one_error(box.inside("echo ran"), 77, "no Landlock", "user namespaces")


@pytest.mark.parametrize("call, step", [("sethostname", "name the jail"), ("fsmount", "mount a new tmpfs"), ("landlock_add_rule", "Landlock rule"), ("landlock_restrict_self", "enforce the Landlock"), ("capset", "drop capabilities"), ("seccomp", "seccomp filter"), ("umount2", "detach the old root")])
def test_a_failed_step_ends_the_launch(op, call, step):
    one_error(op.inside("echo ran", preexec_fn=denying(call)), 125, step)


def test_auto_and_an_old_copilot_fall_to_the_jail_in_one_line(op):
    op.tool("pi", "hostname"), op.tool("copilot", '[ "$1" != --sandbox ] || exit 1; hostname')
    for args, words in ((["pi"], "not installed"), (["copilot", "local"], "too old")):
        result = op.hive("run", *args, env={"HIVE_CONTAINER_RUNTIME": "absent"})
        (line,) = result.stderr.splitlines()
        assert ok(result) == "hive\n" and words in line and "jail" in line


FORKS = python("import time\nfor _ in range(40):\n    if os.fork() == 0: time.sleep(0.5); os._exit(0)")
NO_MORE_PROCESSES = "BlockingIOError: .* Resource temporarily unavailable"


def test_limits_without_a_cgroup(op):
    op.tool("pi")
    op.stops(FORKS, "--pids", "20", saying=NO_MORE_PROCESSES)
    one_error(op.inside("true", "--memory", "100m"), 77, "memory 100m", "cgroup")
    plan = op.plan("pi", "jail")
    assert plan["limits"] == [f"pids {max(8192, 2048 * os.cpu_count())}"] and any("left out" in note and "memory" in note for note in plan["notes"])


@pytest.mark.root
def test_limits_and_machine_wide_files_as_root(op):
    op.runs_as = 0
    shutil.chown(op.ws, 0, 0), op.tool("pi")
    if len(op.plan("pi", "jail")["limits"]) < 2:
        pytest.skip("this machine lends root no cgroups")
    hungry = python("bytearray(200 << 20)")
    op.fails(hungry, "--memory", "50m", status=137, saying="out of memory")
    op.fails(FORKS, "--pids", "20", saying=NO_MORE_PROCESSES)
    ok(op.inside(f"{hungry}\n{FORKS}\ntest ! -s /etc/shadow; test ! -w /proc/sys/kernel/core_pattern"))
    spin = python("import time\nend = time.time() + 1\nwhile time.time() < end: pass\nprint(time.process_time())")
    assert float(ok(op.inside(spin, "--cpus", "0.2"))) < 0.5
    assert not subprocess.check_output(["find", "/sys/fs/cgroup", "-name", "hive-????????????"])


@boxes("jail", "reduced")
@pytest.mark.parametrize("backend", ["claude", "litellm", "codex", "copilot", "opencode", "pi", "gemini", "kilo", "omp"])
def test_verify_passes(box, backend):
    box.use_real_clis()
    checks = "all" if box.kind == "jail" or backend in ("claude", "codex") else "confinement"
    for trial in json.loads(ok(box.hive("verify", backend, "--mode", "jail", "--checks", checks, "--format", "json"))):
        assert trial["checks"]["key-delivered"]["result"] == "works" and trial["checks"]["model-key"]["result"] == "stopped"


def test_a_real_full_screen_cli(op):
    op.use_real_clis()
    state = {"hasCompletedOnboarding": True, "projects": {str(op.ws): {"hasTrustDialogAccepted": True}}}
    op.write("home/.local/state/hive/homes/claude/.claude.json", json.dumps(state))
    with Tmux(op) as terminal:
        terminal.enter([LAUNCHER, "run", "claude", "jail", "--network", "none"])
        terminal.expect("bypass permissions")
        terminal("resize-window", "-x", "120", "-y", "30")
        terminal.expect("─" * 115)
        terminal("send-keys", "C-z")
        terminal.expect("Stopped")
        terminal.enter("clear; fg")
        terminal.expect("bypass permissions")
        terminal("send-keys", "C-c")
        terminal.expect("again to exit")
