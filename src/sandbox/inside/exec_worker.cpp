#include "sandbox/inside/exec_worker.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "sandbox/inside/exec_actions.h"
#include "support/cgroups.h"
#include "support/error.h"
#include "support/process_tree.h"
#include "support/units.h"

namespace hive {
namespace {

// The command's output is not read while this much is waiting to be sent, so a slow caller slows it down.
constexpr size_t max_backlog = size_t{256} << 10;
// A job's input pipe holds one page, because only then does poll() tell when the command has read all of it.
// That is slower, so it ends once the command has read this much.
constexpr size_t max_counted_input = size_t{1} << 20;
constexpr int usual_pipe_size = 1 << 16;

// A command must not inherit what was ignored by whoever started the sandbox, for example under nohup.
void restore_default_signals() {
  for (int signal = 1; signal < NSIG; ++signal) std::ignore = std::signal(signal, SIG_DFL);
}

class ExecWorker {
 public:
  ExecWorker(ExecStream& stream, ExecRequest request)
      : stream_(stream),
        request_(std::move(request)),
        children_({SIGCHLD}),
        deadline_(deadline_after(request_.timeout)) {}

  void run() {
    start();
    stream_.send(ExecMessageType::started, text("{}", command_));
    while (!status_ && !stream_.is_closed()) step();
    if (!status_ || timed_out_) end_descendants();
    if (has_terminal()) hang_up_foreground_job();
    pass_last_output();
    if (status_ != 0) name_limits();
    if (counts_input_ && owes_taken_)
      stream_.send(ExecMessageType::used, text("{}", written_ - std::min(written_, unread_input())));
    stream_.send(timed_out_ ? ExecMessageType::timed_out : ExecMessageType::exited,
                 text("{}", status_.value_or(0)));
    stream_.flush();
    stream_.close();
    input_.reset();
    // A server that the command left running would die of a closed pipe, so its output is still read, and
    // dropped.
    while (outputs_[0] || outputs_[1]) {
      wait_readable({outputs_[0].get(), outputs_[1].get(), children_.fd()});
      pass_output();
      reap();
    }
  }

 private:
  void name_limits() {
    const LimitsHit hit = limits_.hit();
    if (hit.memory) stream_.send(ExecMessageType::err, text("hive-launch: {}\n", memory_limit_notice));
    if (hit.pids) stream_.send(ExecMessageType::err, text("hive-launch: {}\n", pids_limit_notice));
  }

  std::array<Fd, 3> open_streams() {
    if (!has_terminal()) {
      std::array pipes{make_pipe(), make_pipe(), make_pipe()};
      input_ = std::move(pipes[0].write);
      outputs_ = {std::move(pipes[1].read), std::move(pipes[2].read)};
      return {std::move(pipes[0].read), std::move(pipes[1].write), std::move(pipes[2].write)};
    }
    int master = -1;
    int slave = -1;
    check(::openpty(&master, &slave, nullptr, nullptr, nullptr), "open a terminal in the sandbox");
    input_.reset(master);
    outputs_[0].reset(::dup(master));
    resize(request_.terminal_size);
    return {Fd(slave), Fd(::dup(slave)), Fd(::dup(slave))};
  }

  void start() {
    const std::array<Fd, 3> theirs = open_streams();
    for (const int ours : {input_.get(), outputs_[0].get(), outputs_[1].get()}) {
      if (ours >= 0) never_block(ours);
    }
    // We lead the session and the command only a process group, or the kernel would not let Ctrl-Z stop it.
    if (::getsid(0) != ::getpid()) check(::setsid(), "start a session");
    if (has_terminal()) check(::ioctl(theirs[0].get(), TIOCSCTTY, 0), "take the terminal");
    command_ = fork_child([&] { return become_command(theirs); }).release();
    ::setpgid(command_, command_);  // A signal may be due before the child has done this itself.
  }

  [[nodiscard]] int become_command(const std::array<Fd, 3>& streams) const {
    die_with_parent();
    check(::setpgid(0, 0), "start a process group");
    if (has_terminal()) check(::tcsetpgrp(streams[0].get(), ::getpid()), "take the terminal");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd)
      check(::dup2(streams.at(fd).get(), fd), "set up the command's streams");
    close_all_except({});
    restore_default_signals();
    unblock_all_signals();
    execute_request(request_);
    return 0;
  }

  [[nodiscard]] bool has_terminal() const { return !request_.terminal_size.empty(); }

  // The kernel would do this for a shell that was killed, if that had led the session.
  void hang_up_foreground_job() const {
    const pid_t job = ::tcgetpgrp(outputs_[0].get());
    if (job > 0 && job != command_) ::kill(-job, SIGHUP);
  }

  [[nodiscard]] size_t unread_input() const {
    int count = 0;
    return ::ioctl(input_.get(), FIONREAD, &count) == 0 ? count : 0;
  }

  void pass_input(int events) {
    const size_t before = pending_input_.view().size();
    if ((events & POLLERR) != 0 || !write_now(input_.get(), pending_input_)) {
      // The command has closed its input. Since no `taken` is sent, the client sends no more.
      is_input_refused_ = true;
      return;
    }
    // A command that has enlarged its pipe would otherwise keep poll() from ever waiting.
    if (before == 0 && (events & POLLOUT) != 0 && unread_input() > 0) counts_input_ = false;
    written_ += before - pending_input_.view().size();
    if (!pending_input_.empty() || (counts_input_ && unread_input() > 0)) return;
    stream_.send(ExecMessageType::taken);
    owes_taken_ = false;
    all_taken_ += std::exchange(written_, 0);
    if (!counts_input_ || all_taken_ < max_counted_input) return;
    counts_input_ = false;
    ::fcntl(input_.get(), F_SETPIPE_SZ, usual_pipe_size);
  }

  [[nodiscard]] bool has_input_to_pass() const { return owes_taken_ && !is_input_refused_; }

  void resize(const std::string& size) const {
    if (size.size() == sizeof(winsize)) ::ioctl(outputs_[0].get(), TIOCSWINSZ, size.data());
  }

  void step() {
    const bool has_room = stream_.unsent() < max_backlog;
    std::vector<pollfd> watched{{children_.fd(), POLLIN, 0},
                                {has_input_to_pass() ? input_.get() : -1, POLLOUT, 0}};
    for (const Fd& output : outputs_) watched.push_back({has_room ? output.get() : -1, POLLIN, 0});
    stream_.exchange(watched, deadline_);
    while (const auto frame = stream_.take()) handle_frame(*frame);
    if (has_input_to_pass()) pass_input(watched[1].revents);
    if (has_room) pass_output();
    reap();
    if (status_ || !has_passed(deadline_)) return;
    if (std::exchange(timed_out_, true)) status_ = 128 + SIGKILL;
    ::kill(-command_, SIGTERM);
    deadline_ = deadline_after(kill_grace);
  }

  void handle_frame(const ExecStream::Frame& frame) {
    if (frame.type == ExecMessageType::input && frame.data.empty()) input_.reset();
    if (frame.type == ExecMessageType::input && !frame.data.empty() && !is_input_refused_) {
      pending_input_.push(frame.data);
      owes_taken_ = true;
    }
    if (frame.type == ExecMessageType::job) {
      is_job_ = true;
      counts_input_ = !has_terminal() && ::fcntl(input_.get(), F_SETPIPE_SZ, 1) > 0;
    }
    if (frame.type == ExecMessageType::signal)
      ::kill(-command_, static_cast<int>(parse_whole(frame.data, 1, NSIG)));
    if (frame.type == ExecMessageType::resize) resize(frame.data);
  }

  // A `tee` that the command started may be a moment behind it, so output is passed on for a little longer.
  // That has limits, because a server could write for ever.
  void pass_last_output() {
    constexpr Duration quiet{50};
    constexpr size_t max_last_output = size_t{4} << 20;
    for (const Deadline last = deadline_after(10 * quiet);
         (outputs_[0] || outputs_[1]) && !has_passed(last) && stream_.unsent() < max_last_output;) {
      if (!wait_readable({outputs_[0].get(), outputs_[1].get()}, deadline_after(quiet))) return;
      pass_output();
    }
  }

  void pass_output() {
    for (Fd& output : outputs_) {
      const auto data = output ? read_now(output.get()) : std::nullopt;
      if (!data) output.reset();
      if (!data || data->empty()) continue;
      stream_.send(&output == outputs_.data() ? ExecMessageType::out : ExecMessageType::err, *data);
    }
  }

  void reap() {
    if (children_.next() == 0) return;
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (pid != command_) continue;
      if (WIFSTOPPED(status) && is_job_) {
        stream_.send(ExecMessageType::stopped);
      } else if (WIFSTOPPED(status)) {
        ::kill(-command_, SIGCONT);  // There is no shell above the command that could continue it.
      } else {
        status_ = shell_status(status);
      }
    }
  }

  ExecStream& stream_;
  ExecRequest request_;
  SignalReader children_;
  Deadline deadline_;
  LimitCounters limits_ = LimitCounters::own();
  pid_t command_ = 0;
  Fd input_;
  std::array<Fd, 2> outputs_;
  ByteQueue pending_input_;
  std::optional<int> status_;
  bool timed_out_ = false;
  bool is_job_ = false;
  bool counts_input_ = false;
  bool owes_taken_ = false;
  bool is_input_refused_ = false;
  size_t written_ = 0;  // This much has been written to the command since the last `taken`.
  size_t all_taken_ = 0;
};

}  // namespace

int run_exec_worker(ExecStream stream) {
  block_all_signals();
  check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
  const auto first = stream.await({});
  if (!first || first->type != ExecMessageType::request) return 0;
  try {
    ExecWorker(stream, unpack_exec_request(first->data)).run();
  } catch (const std::exception& error) {
    end_descendants();
    stream.send(ExecMessageType::err, text("hive-launch: {}\n", error.what()));
    stream.send(ExecMessageType::exited, text("{}", exit_code(Status::boundary_failed)));
    stream.flush();
  }
  return 0;
}

int run_exec_worker_on_stdio() {
  // The container runtime may kill the process that it started as soon as the caller is gone. The worker is a
  // child of that process, so that it survives and can end the command.
  fork_child([] {
    ExecStream stream{Fd(::dup(STDIN_FILENO)), Fd(::dup(STDOUT_FILENO))};
    enter_own_session({.dies_with_parent = false});
    return run_exec_worker(std::move(stream));
  }).release();
  std::vector<pollfd> hang_up{{STDIN_FILENO, 0, 0}};
  wait_for_events(hang_up, {});
  return 0;
}

}  // namespace hive
