#include "boundary/common/leash.h"

#include <fcntl.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "support/error.h"

namespace hive {
namespace {

// Tracing slows each call down, so a program that reads for long waits for the survey too.
constexpr int max_traced_calls = 128;
constexpr Duration close_following{10};
constexpr int system_call_stop = SIGTRAP | 0x80;

// What a loader, a C library and a small tool need. Nothing here opens a file to write, so writes and shared
// mappings reach only the standard descriptors, which lie outside the workspace.
constexpr std::array reading_calls{
#ifdef __x86_64__
    SYS_access,
    SYS_arch_prctl,
    SYS_poll,
    SYS_readlink,
#endif
    SYS_brk,
    SYS_close,
    SYS_exit_group,
    SYS_faccessat,
    SYS_fadvise64,
    SYS_fstat,
    SYS_futex,
    SYS_getcwd,
    SYS_getdents64,
    SYS_getegid,
    SYS_geteuid,
    SYS_getgid,
    SYS_getpid,
    SYS_getppid,
    SYS_getrandom,
    SYS_getuid,
    SYS_lseek,
    SYS_mmap,
    SYS_mprotect,
    SYS_munmap,
    SYS_newfstatat,
    SYS_pread64,
    SYS_prlimit64,
    SYS_read,
    SYS_readlinkat,
    SYS_rseq,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_set_robust_list,
    SYS_set_tid_address,
    SYS_sigaltstack,
    SYS_statfs,
    SYS_statx,
    SYS_uname,
    SYS_write};

bool only_reads(const __ptrace_syscall_info& call) {
  if (call.arch != ::seccomp_arch_native()) return false;
  // O_TMPFILE needs a mode that writes.
  if (call.entry.nr == SYS_openat) return (call.entry.args[2] & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY;
  return std::ranges::any_of(reading_calls,
                             [&](int number) { return std::cmp_equal(number, call.entry.nr); });
}

void trace(__ptrace_request request, pid_t agent, std::uintptr_t address, std::uintptr_t data) {
  // ESRCH: it was killed meanwhile.
  if (::syscall(SYS_ptrace, request, agent, address, data) < 0 && errno != ESRCH)
    check(-1, "trace the agent");
}

bool have_parent_trace_us() {
  return ::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0;
}

// A seccomp filter that we inherited, such as a systemd service's, may kill for the attempt.
bool survives_tracing() {
  return ::prctl(PR_GET_SECCOMP) == 0 ||
         fork_child([] { return have_parent_trace_us() ? 0 : 1; }).wait() == 0;
}

}  // namespace

Leash::Leash(Channel warden)
    : warden_(std::move(warden)),
      state_(warden_.fd() < 0 ? State::off : State::before_exec),
      may_trace_(is_on() && survives_tracing()) {}

void Leash::ask_for_survey() {
  warden_.send(0);
  state_ = State::holding;
}

void Leash::come_off() {
  if (!warden_.receive())
    fail(Status::boundary_failed,
         "the workspace could not be surveyed, so the command was ended before it changed anything");
  state_ = State::off;
}

BlockedSignals Leash::put_on() {
  if (!is_on()) return BlockedSignals::none;
  if (!may_trace_ || !have_parent_trace_us()) {
    ask_for_survey();
    come_off();
    return BlockedSignals::none;
  }
  pin_.emplace();  // Now, or exec() would move us to an idle CPU.
  // This one stops the new program before its first instruction. Any other would stop us sooner, while the
  // keeper still waits for its memory.
  unblock_signals({SIGTRAP});
  return BlockedSignals::kept;
}

bool Leash::may_go_on(pid_t agent) {
  __ptrace_syscall_info call{};
  trace(PTRACE_GET_SYSCALL_INFO, agent, sizeof call, reinterpret_cast<std::uintptr_t>(&call));
  return call.op == PTRACE_SYSCALL_INFO_EXIT ||
         (call.op == PTRACE_SYSCALL_INFO_ENTRY && only_reads(call) && ++calls_ <= max_traced_calls);
}

// The keeper's loop takes five system calls for each stop, and this takes three. The signal only wakes us:
// may_go_on() is true for nothing but an agent that is stopped at a system call.
void Leash::follow_closely(pid_t agent) {
  const auto keepers_turn = Clock::now() + close_following;
  do {
    trace(PTRACE_SYSCALL, agent, 0, 0);
  } while (Clock::now() < keepers_turn && await_signal(SIGCHLD, close_following) && may_go_on(agent));
  // For the keeper, in case we took one.
  check(::raise(SIGCHLD), "trace the agent");
}

void Leash::at_stop(pid_t agent, int signal) {
  const bool is_first = std::exchange(state_, State::following) == State::before_exec;
  if (is_first) {
    pin_.value().join();
    const std::uint64_t no_signals = 0;
    trace(PTRACE_SETSIGMASK, agent, sizeof no_signals, reinterpret_cast<std::uintptr_t>(&no_signals));
    // Without the second, the keeper's death would let the agent go.
    trace(PTRACE_SETOPTIONS, agent, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL);
  }
  if (is_first ? signal == SIGTRAP : signal == system_call_stop && may_go_on(agent))
    return follow_closely(agent);
  // A signal waits too, since job control works only on a process that is not traced.
  held_signal_ = signal == system_call_stop ? 0 : signal;
  ask_for_survey();
}

void Leash::let_go(pid_t agent) {
  come_off();
  pin_.value().release(agent);
  trace(PTRACE_DETACH, agent, 0, held_signal_);
}

}  // namespace hive
