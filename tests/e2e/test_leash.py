"""In a workspace with many folders, the command starts before the git guard has surveyed them."""

import os
import signal
import subprocess

import pytest
import seccomp
from harness import LAUNCHER, Tmux, boxes, denying, ok, running, wait_for

either_tier = boxes("jail", "reduced")
JAIL = [LAUNCHER, "exec", "--mode", "jail"]
HOOK = "9/inner/.git/hooks/pre-commit"

# Its first call after the C library's own replaces, empties or disarms the operator's hook.
CHANGER = r"""#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#define IS(way) (strcmp(argv[1], way) == 0)
int main(int argc, char** argv) {
  const char* hook = argv[2];
  unsigned long how[3] = {O_WRONLY | O_TRUNC};
  if (IS("write")) return write(open(hook, O_WRONLY), "changed", 7) < 0;
  if (IS("read-and-write")) return write(open(hook, O_RDWR), "changed", 7) < 0;
  if (IS("read-and-truncate")) return open(hook, O_RDONLY | O_TRUNC) < 0;
  if (IS("openat2")) return syscall(SYS_openat2, AT_FDCWD, hook, how, sizeof how) < 0;
  if (IS("truncate")) return truncate(hook, 1);
  if (IS("rename")) return rename("other", hook);
  if (IS("fchmod")) return fchmod(open(hook, O_RDONLY), 0777);
  if (IS("exec")) return execl(argv[0], argv[0], "write", hook, NULL);
  if (IS("child")) return fork() == 0 ? truncate(hook, 1) : wait(NULL) < 0;
  for (int calls = 0; IS("late") && calls < 1000; ++calls) getppid();
  return truncate(hook, 1);
}"""


@pytest.fixture
def wide(box):
    """The workspace has 4,000 folders, and among them a repository with a hook and a setting of the operator's."""
    box.repository()
    box.sh("for top in 6 7 8 9; do mkdir $top; (cd $top; seq 1000 | xargs mkdir); done")
    box.sh("git config core.sshCommand mine", cwd=box.repository(box.ws / "9/inner"))
    box.write(box.ws / HOOK, "#!/bin/sh\n", 0o755)
    return box


def hook_of(op):
    return (op.ws / HOOK).read_text(), (op.ws / HOOK).stat().st_mode & 0o777


def start_waiting(op, *command):
    """Returns once the command, which copies its input, has copied a line."""
    process = op.start(*JAIL, *command, stdin=subprocess.PIPE, **op.options)
    print("up", file=process.stdin, flush=True)
    assert process.stdout.readline() == "up\n"
    return process


@either_tier
def test_the_first_change_comes_after_the_survey(wide):
    wide.sh(f"cc -o changer {wide.write('changer.c', CHANGER)}")
    before = hook_of(wide)
    for way in "write read-and-write read-and-truncate openat2 truncate rename fchmod exec child late".split():
        wide.sh("echo other > other")
        result = wide.hive(*JAIL[1:], "--", "./changer", way, HOOK)
        assert result.returncode == 0 and "set aside a new or changed hook" in result.stderr, (way, result.stderr)
        assert hook_of(wide) == before, way
        wide.sh(f"cp -p {HOOK} kept; echo other > other; ./changer {way} {HOOK}")
        assert hook_of(wide) != before, way
        wide.sh(f"mv kept {HOOK}")


@either_tier
def test_the_operators_settings_stay_and_a_new_repository_is_checked(wide):
    assert "set aside" not in wide.hive(*JAIL[1:], "--", "git", "-C", "9/inner", "config", "branch.main.remote", "origin").stderr
    assert wide.sh("git -C 9/inner config core.sshCommand") == "mine\n"
    result = wide.inside("for new in 6/1 7/500 9/1000; do git init -q $new; git -C $new config core.fsmonitor planted; done")
    assert result.stderr.count("set aside core.fsmonitor") == 3, result.stderr


@either_tier
def test_a_command_that_only_reads_is_not_reviewed(wide):
    for command, is_reviewed in ((["cat"], False), (["tee", "copy"], True)):
        process = start_waiting(wide, "--", *command)
        hook = wide.write(wide.ws / "9/inner/.git/hooks" / command[0], "The operator's, made meanwhile.")
        process.communicate()
        assert process.returncode == 0 and hook.exists() != is_reviewed


@either_tier
def test_nothing_of_the_tracing_stays(wide):
    look = ["grep", "-E", "TracerPid|SigPnd|Cpus_allowed:", "/proc/self/status"]
    assert "TracerPid:\t0" not in ok(wide.hive(*JAIL[1:], "--", "cat", "/proc/self/status"))
    assert "SigBlk:\t0000000000000000" in ok(wide.hive(*JAIL[1:], "--", "cat", "/proc/self/status"))
    for command in (["env", *look], ["nproc"], ["strace", "-o", "/dev/null", "echo", "traced"]):
        assert ok(wide.hive(*JAIL[1:], "--", *command)) == ok(wide.run(*command))
    assert wide.hive(*JAIL[1:], "--", "false").returncode == 1
    assert wide.hive(*JAIL[1:], "--", "./missing").returncode == 127


@either_tier
def test_signals_reach_a_traced_command(wide):
    for sent, status in ((signal.SIGTERM, 143), (signal.SIGKILL, -9)):
        process = start_waiting(wide, "--", "cat", "-", "never-reached")
        process.send_signal(sent)
        assert process.wait(30) == status
        wait_for(lambda: not running("never-reached"))
        process.communicate()


@either_tier
def test_a_traced_command_may_crash_or_make_no_call_at_all(wide):
    source = wide.write("odd.c", 'int main(int argc, char** argv) { if (argc == 1) __builtin_trap(); write(1, "up\\n", 3); for (;;); }')
    wide.sh(f"cc -include unistd.h -o odd {source}")
    assert wide.hive(*JAIL[1:], "--", "./odd").returncode == 128 - wide.run("./odd").returncode
    process = start_waiting(wide, "--", "./odd", "spin")
    process.terminate()
    assert process.wait(30) == 143
    process.communicate()


@either_tier
def test_ctrl_z_and_fg_on_a_traced_command(wide):
    with Tmux(wide) as terminal:
        terminal.enter([*JAIL, "--", "cat", "-E"])
        terminal.enter("first")
        terminal.expect("first$")
        terminal("send-keys", "C-z")
        terminal.expect("Stopped")
        terminal.enter("fg; echo status $?")
        terminal.enter("second")
        terminal.expect("second$")
        terminal("send-keys", "C-d")
        terminal.expect("status 0")


def killing_for_ptrace():
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    rules.add_rule(seccomp.KILL_PROCESS, "ptrace")
    rules.load()


@boxes("jail")
def test_the_survey_comes_first_where_tracing_is_denied_or_would_not_do(wide):
    before = hook_of(wide)
    for flags, options in (([], {"preexec_fn": denying("ptrace")}), ([], {"preexec_fn": killing_for_ptrace}), (["--timeout", "1m"], {})):
        assert "TracerPid:\t0" in ok(wide.hive(*JAIL[1:], *flags, "--", "cat", "/proc/self/status", **options))
        assert "set aside" in wide.inside(f"echo changed > {HOOK}", *flags, **options).stderr and hook_of(wide) == before
    redirected = wide.run("sh", "-c", f'"$@" >> {HOOK}', "-", *JAIL, "--", "echo", "changed")
    assert "set aside" in redirected.stderr and hook_of(wide) == before


@boxes("jail")
def test_what_a_later_run_planted_before_the_survey_is_not_put_back(wide):
    # A new repository, which the later run checks only at its end.
    waiting = start_waiting(wide, "--", "sh", "-c", "read x; echo $x; read x; touch x; echo surveyed; read x; git -C new config core.fsmonitor second")
    later = wide.start_inside("git init -q new; git -C new config core.fsmonitor first; echo up; read x || true", stdin=subprocess.PIPE)
    print("go", file=waiting.stdin, flush=True)
    assert waiting.stdout.readline() == "surveyed\n"
    later.communicate()
    waiting.communicate("go\n")
    assert "fsmonitor" not in (wide.ws / "new/.git/config").read_text()


@either_tier
def test_without_a_survey_nothing_is_changed(wide):
    process = start_waiting(wide, "--", "sh", "-c", f"read line; echo $line; read line; echo changed > {HOOK}")
    before = hook_of(wide)
    os.kill(int(subprocess.check_output(["pgrep", "-P", str(process.pid), "hive-warden"])), signal.SIGKILL)
    _, errors = process.communicate("go\n")
    assert process.returncode == 125 and "before it changed anything" in errors and hook_of(wide) == before
