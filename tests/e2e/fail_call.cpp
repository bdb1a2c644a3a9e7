// fail-call THREAD N COMMAND...: runs the command, and makes the Nth system call of one thread fail with EIO.
// The first thread is 0, the second one that it starts 0.2, and so on. One that starts another program is let
// go. Descriptor 3 gets that call's number, or if N is 0 each thread's name and count.
//
// strace would fail the Nth call of every process, so that a failure in one would hide the same call in
// another.

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <string>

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
  Injector(pid_t first, std::string thread, long wanted)
      : threads_{{first, {"0"}}}, thread_(std::move(thread)), wanted_(wanted) {}

  void at_stop(pid_t pid, int status) {
    const int signal = WSTOPSIG(status);
    const int event = status >> 16;
    // A new thread may stop before its parent has told of it.
    if (!threads_.contains(pid)) return (void)nameless_.insert(pid);
    if (event == PTRACE_EVENT_EXEC) return (void)::ptrace(PTRACE_DETACH, pid, nullptr, 0);
    if (event != 0) name_child_of(pid);
    if (signal == (SIGTRAP | 0x80)) at_system_call(pid);
    resume(pid, (signal & 0x7f) == SIGTRAP || signal == SIGSTOP ? 0 : signal);
  }

  void print_counts() const {
    for (const auto& entry : threads_)
      ::dprintf(3, "%s %ld\n", entry.second.name.c_str(), entry.second.calls);
  }

 private:
  struct Thread {
    std::string name;
    int children = 0;
    long calls = 0;
    bool is_failing = false;
  };

  void resume(pid_t pid, int signal) {
    const bool is_watched = wanted_ == 0 || (threads_[pid].name == thread_ &&
                                             (threads_[pid].calls < wanted_ || threads_[pid].is_failing));
    ::ptrace(is_watched ? PTRACE_SYSCALL : PTRACE_CONT, pid, nullptr, signal);
  }

  void name_child_of(pid_t parent) {
    unsigned long message = 0;
    ::ptrace(PTRACE_GETEVENTMSG, parent, nullptr, &message);
    const auto child = static_cast<pid_t>(message);
    threads_[child] = {threads_[parent].name + "." + std::to_string(++threads_[parent].children)};
    if (nameless_.erase(child) == 1) resume(child, 0);
  }

  void at_system_call(pid_t pid) {
    Thread& thread = threads_[pid];
    user_regs_struct registers{};
    ::ptrace(PTRACE_GETREGS, pid, nullptr, &registers);
    const auto call = static_cast<long>(registers.orig_rax);
    const bool is_entry = static_cast<long>(registers.rax) == -ENOSYS;
    if (thread.is_failing) {
      registers.rax = -EIO;
    } else if (is_entry && can_fail(call) && ++thread.calls == wanted_) {
      ::dprintf(3, "%ld", call);
      registers.orig_rax = -1;
    } else {
      return;
    }
    thread.is_failing = !thread.is_failing;
    ::ptrace(PTRACE_SETREGS, pid, nullptr, &registers);
  }

  std::map<pid_t, Thread> threads_;
  std::set<pid_t> nameless_;
  std::string thread_;
  long wanted_;
};

}  // namespace

int main(int /*argc*/, char** argv) {
  const pid_t first = ::fork();
  if (first == 0) {
    ::close(3);
    ::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
    return ::execv(argv[3], argv + 3);
  }
  int status = 0;
  ::waitpid(first, &status, 0);
  ::ptrace(PTRACE_SETOPTIONS, first, nullptr,
           PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
               PTRACE_O_TRACEEXEC);
  const long wanted = std::strtol(argv[2], nullptr, 10);
  Injector injector(first, argv[1], wanted);
  int result = 0;
  for (pid_t pid = first; pid > 0; pid = ::waitpid(-1, &status, __WALL)) {
    if (WIFSTOPPED(status)) injector.at_stop(pid, status);
    if (!WIFSTOPPED(status) && pid == first)
      result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  if (wanted == 0) injector.print_counts();
  return result;
}
