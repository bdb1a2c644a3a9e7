// fail-call N COMMAND...: runs the command, and makes the Nth system call of it and its children fail with
// EIO. A child that starts another program is let go. Prints that call's number on descriptor 3, if there was
// one.
//
// strace counts for each process apart, so there an early failure in one would hide the same call in another.

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <set>

namespace {

// These cannot fail, or the C library does not survive it.
bool can_fail(long call) {
  static const std::set<long> sure{
      SYS_exit,       SYS_exit_group,   SYS_getpid,          SYS_gettid, SYS_getuid,
      SYS_geteuid,    SYS_getegid,      SYS_getpgrp,         SYS_brk,    SYS_futex,
      SYS_arch_prctl, SYS_rt_sigreturn, SYS_set_tid_address, SYS_close,  SYS_rseq};
  return !sure.contains(call);
}

class Injector {
 public:
  explicit Injector(long wanted) : left_(wanted) {}

  void at_system_call(pid_t pid) {
    user_regs_struct registers{};
    ::ptrace(PTRACE_GETREGS, pid, nullptr, &registers);
    const auto call = static_cast<long>(registers.orig_rax);
    if (pid == victim_) {
      registers.rax = -EIO;
      victim_ = 0;
    } else if (static_cast<long>(registers.rax) == -ENOSYS && can_fail(call) && --left_ == 0) {  // On entry.
      ::dprintf(3, "%ld", call);
      registers.orig_rax = -1;
      victim_ = pid;
    } else {
      return;
    }
    ::ptrace(PTRACE_SETREGS, pid, nullptr, &registers);
  }

  [[nodiscard]] bool is_done() const { return left_ <= 0 && victim_ == 0; }

 private:
  long left_;
  pid_t victim_ = 0;
};

}  // namespace

int main(int /*argc*/, char** argv) {
  const pid_t first = ::fork();
  if (first == 0) {
    ::close(3);
    ::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
    return ::execv(argv[2], argv + 2);
  }
  int status = 0;
  ::waitpid(first, &status, 0);
  ::ptrace(PTRACE_SETOPTIONS, first, nullptr,
           PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
               PTRACE_O_TRACEEXEC);
  ::ptrace(PTRACE_SYSCALL, first, nullptr, 0);
  Injector injector(std::strtol(argv[1], nullptr, 10));
  int result = 0;
  for (pid_t pid = 0; (pid = ::waitpid(-1, &status, __WALL)) > 0;) {
    if (!WIFSTOPPED(status)) {
      if (pid == first) result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
      continue;
    }
    const int signal = WSTOPSIG(status);
    if (signal == (SIGTRAP | 0x80)) injector.at_system_call(pid);
    const bool is_ours = (signal & 0x7f) == SIGTRAP || signal == SIGSTOP;
    const auto next = injector.is_done() ? PTRACE_CONT : PTRACE_SYSCALL;
    ::ptrace(status >> 16 == PTRACE_EVENT_EXEC ? PTRACE_DETACH : next, pid, nullptr, is_ours ? 0 : signal);
  }
  return result;
}
