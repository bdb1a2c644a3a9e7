#include "support/process.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <numeric>

#include "support/error.h"

namespace hive {
namespace {

constexpr size_t max_captured = size_t{16} << 20;

std::vector<char*> pointers(Strings& strings) {
  std::vector<char*> list;
  for (auto& entry : strings) list.push_back(entry.data());
  list.push_back(nullptr);
  return list;
}

sigset_t signal_set(std::initializer_list<int> signals) {
  sigset_t set{};
  for (const int signal : signals) ::sigaddset(&set, signal);
  return set;
}

void redirect(const SpawnOptions& options) {
  const int null = check(::open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null");
  std::vector<int> sources(options.stdio.begin(), options.stdio.end());
  append(sources, options.inherited);
  // The sources are first moved out of the way, because one source may have another's target number.
  const int count = static_cast<int>(sources.size());
  for (int& source : sources)
    source = check(::fcntl(source < 0 ? null : source, F_DUPFD_CLOEXEC, count), "copy a descriptor");
  for (int target = 0; target < count; ++target)
    check(::dup2(sources[target], target), "redirect a descriptor");
}

// This needs a stack frame of its own, so that the child does not overwrite those that its parent returns to.
[[noreturn, gnu::noinline]] void exit_after(const std::function<void()>& body) {
  int status = exit_code(Status::boundary_failed);
  try {
    body();
  } catch (...) {
    status = report_current_exception();
  }
  ::_exit(status);
}

}  // namespace

std::string pack_command(const Command& command) {
  return pack({pack(command.argv), pack_map(command.env), command.cwd});
}

Command unpack_command(std::string_view packed) {
  const Strings parts = unpack(packed);
  return {unpack(parts.at(0)), unpack_map(parts.at(1)), parts.at(2)};
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

Child::~Child() {
  if (pid_ <= 0 || status_) return;
  kill();
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

Fd Child::watch() const {
  return Fd(check(static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0)), "watch a child process"));
}

void Child::kill() const {
  if (pid_ <= 0 || status_) return;  // Once reaped, the number may be someone else's.
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
}

int Child::wait() {
  if (!status_) {
    int wait_status = 0;
    check(TEMP_FAILURE_RETRY(::waitpid(pid_, &wait_status, 0)), "wait for a child process");
    status_ = shell_status(wait_status);
  }
  return *status_;
}

std::optional<int> Child::wait_until(Deadline deadline) {
  if (!status_ && !wait_readable({watch().get()}, deadline)) return std::nullopt;
  return wait();
}

Child fork_child(const std::function<int()>& body, int namespaces) {
  const long pid = namespaces == 0 ? ::fork() : ::syscall(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0);
  check(pid, "{}", namespaces == 0 ? "start a process" : "create namespaces");
  if (pid > 0) return Child(static_cast<pid_t>(pid));
  // The child leaves through _exit, so that the parent's destructors never run in it.
  try {
    ::_exit(body());
  } catch (...) {
    ::_exit(report_current_exception());
  }
}

Child fork_to_exec(const std::function<void()>& body) {
  // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): posix_spawn cannot confine.
  const pid_t pid = ::vfork();
  if (pid == 0) exit_after(body);  // NOLINT(clang-analyzer-unix.Vfork)
  return Child(check(pid, "start a process"));
}

void exec(const Command& command, int more_descriptors) {
  check(::chdir(command.cwd.c_str()), "enter {}", command.cwd);
  Strings argv = command.argv;
  const std::string& name = argv.at(0);
  const std::optional<Path> program = mentions(name, "/") ? name : find_program(name, command.env);
  if (!program) fail(Status::not_found, "{}: command not found; install it, or add its folder to PATH", name);
  Strings variables;
  for (const auto& [key, value] : command.env) variables.push_back(text("{}={}", key, value));

  std::vector<int> kept(more_descriptors);
  std::iota(kept.begin(), kept.end(), STDERR_FILENO + 1);
  close_all_except(kept);
  unblock_all_signals();
  // The path has a slash, so nothing is searched. We use execvpe because it runs a script with no #! line, as
  // a shell does.
  ::execvpe(program->c_str(), pointers(argv).data(), pointers(variables).data());
  const int code = errno;
  fail(code == ENOENT ? Status::not_found : Status::not_executable, "cannot run {}: {}", *program,
       errno_text(code));
}

void enter_own_session(const SpawnOptions& options) {
  if (options.dies_with_parent) die_with_parent();
  redirect(options);
  check(::setsid(), "start a session");
  if (::isatty(STDIN_FILENO) != 0) check(::ioctl(STDIN_FILENO, TIOCSCTTY, 0), "take the terminal");
}

void die_with_parent() {
  check(::prctl(PR_SET_PDEATHSIG, SIGKILL), "tie a child to its parent");
}

Child spawn(const Command& command, const SpawnOptions& options) {
  return fork_child([&]() -> int {
    enter_own_session(options);
    exec(command, static_cast<int>(options.inherited.size()));
  });
}

std::string Captured::complaint() const {
  if (!status) return "no answer in time";
  const std::string line = last_line(trim(err).empty() ? out : err);
  return line.empty() ? text("exit status {}", *status) : line;
}

Captured capture(const Command& command, Duration limit, std::string_view input, bool dies_with_parent) {
  const Deadline deadline = deadline_after(limit);
  const Fd in = memory_file(input);
  Pipe out = make_pipe();
  Pipe err = make_pipe();
  Child child = spawn(
      command, {.stdio = {in.get(), out.write.get(), err.write.get()}, .dies_with_parent = dies_with_parent});
  out.write.reset();
  err.write.reset();
  // We wait for the child and not for its pipes, because a daemon that it started may hold those open.
  const Fd ended = child.watch();
  Captured result;
  while (const auto ready = wait_readable({out.read.get(), err.read.get(), ended.get()}, deadline)) {
    if (*ready == ended.get()) {
      result.status = child.wait();
      break;
    }
    const bool is_out = *ready == out.read.get();
    std::string& sink = is_out ? result.out : result.err;
    const std::string more = read_some(*ready);
    if (more.empty()) (is_out ? out : err).read.reset();
    sink += more;
    if (sink.size() > max_captured || Clock::now() > deadline) break;
  }
  return result;
}

SignalReader::SignalReader(std::initializer_list<int> signals) {
  const sigset_t set = signal_set(signals);
  check(::sigprocmask(SIG_BLOCK, &set, nullptr), "block signals");
  fd_.reset(check(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "read signals"));
}

int SignalReader::next() const {
  signalfd_siginfo info{};
  return ::read(fd(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

void block_all_signals() {
  sigset_t all{};
  ::sigfillset(&all);
  check(::sigprocmask(SIG_BLOCK, &all, nullptr), "block signals");
}

void unblock_all_signals() {
  const sigset_t none{};
  check(::sigprocmask(SIG_SETMASK, &none, nullptr), "unblock signals");
}

void unblock_signals(std::initializer_list<int> signals) {
  const sigset_t set = signal_set(signals);
  check(::sigprocmask(SIG_UNBLOCK, &set, nullptr), "unblock signals");
}

}  // namespace hive
