#include "sandbox/inside/exec_worker.h"

#include <fcntl.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "sandbox/exec_request.h"
#include "support/error.h"
#include "support/process_tree.h"
#include "support/units.h"

namespace hive {
namespace {

class ExecWorker {
 public:
  ExecWorker(Wire& wire, ExecRequest request)
      : wire_(wire),
        request_(std::move(request)),
        children_({SIGCHLD}),
        deadline_(deadline_after(request_.timeout)) {}

  void run() {
    start();
    wire_.send(Wire::MessageType::started);
    while (!status_ && !wire_.is_closed()) step();
    if (!status_ || timed_out_) end_descendants();
    pass_last_output();
    wire_.send(timed_out_ ? Wire::MessageType::timed_out : Wire::MessageType::exited,
               text("{}", status_.value_or(0)));
    wire_.flush();
    wire_.close();
    input_.reset();
    // A server that it left must not die of a closed pipe.
    while (outputs_[0] || outputs_[1]) {
      wait_readable({outputs_[0].get(), outputs_[1].get(), children_.fd()});
      pass_output();
      reap();
    }
  }

 private:
  std::array<Fd, 3> open_streams() {
    if (request_.terminal_size.empty()) {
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
    command_ = fork_child([&] {
                 enter_own_session({.stdio = {theirs[0].get(), theirs[1].get(), theirs[2].get()}});
                 close_all_except({});
                 unblock_all_signals();
                 return perform(request_);
               }).release();
  }

  void resize(const std::string& size) const {
    if (size.size() == sizeof(winsize)) ::ioctl(outputs_[0].get(), TIOCSWINSZ, size.data());
  }

  void step() {
    const bool has_room = wire_.unsent() < Wire::chunk;
    std::vector<pollfd> watched{{children_.fd(), POLLIN, 0},
                                {typed_.empty() ? -1 : input_.get(), POLLOUT, 0}};
    for (const Fd& output : outputs_) watched.push_back({has_room ? output.get() : -1, POLLIN, 0});
    wire_.exchange(watched, deadline_);
    while (const auto frame = wire_.take()) hear(*frame);
    if (!typed_.empty()) {
      if (!write_now(input_.get(), typed_)) {
        typed_.clear();  // With no `taken`, no more comes.
      } else if (typed_.empty()) {
        wire_.send(Wire::MessageType::taken);
      }
    }
    if (has_room) pass_output();
    reap();
    if (status_ || !has_passed(deadline_)) return;
    if (std::exchange(timed_out_, true)) status_ = 128 + SIGKILL;
    ::kill(-command_, SIGTERM);
    deadline_ = deadline_after(kill_grace);
  }

  void hear(const Wire::Frame& frame) {
    if (frame.word == Wire::MessageType::input && frame.data.empty()) input_.reset();
    if (frame.word == Wire::MessageType::input) typed_ += frame.data;
    if (frame.word == Wire::MessageType::signal)
      ::kill(-command_, static_cast<int>(parse_whole(frame.data, 1, NSIG)));
    if (frame.word == Wire::MessageType::resize) resize(frame.data);
  }

  // A `tee` that it started may be a moment behind, but a server may write on and on.
  void pass_last_output() {
    constexpr Duration quiet{50};
    constexpr size_t most = size_t{4} << 20;
    for (const Deadline last = deadline_after(10 * quiet);
         (outputs_[0] || outputs_[1]) && !has_passed(last) && wire_.unsent() < most;) {
      if (!wait_readable({outputs_[0].get(), outputs_[1].get()}, deadline_after(quiet))) return;
      pass_output();
    }
  }

  void pass_output() {
    for (Fd& output : outputs_) {
      const auto data = output ? read_now(output.get()) : std::nullopt;
      if (!data) output.reset();
      if (!data || data->empty()) continue;
      wire_.send(&output == outputs_.data() ? Wire::MessageType::out : Wire::MessageType::err, *data);
    }
  }

  void reap() {
    if (children_.next() == 0) return;
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
      if (pid != command_) continue;
      if (WIFSTOPPED(status)) {
        ::kill(-command_, SIGCONT);  // There is no shell above it to do so.
      } else {
        status_ = shell_status(status);
      }
    }
  }

  Wire& wire_;
  ExecRequest request_;
  SignalReader children_;
  Deadline deadline_;
  pid_t command_ = 0;
  Fd input_;
  std::array<Fd, 2> outputs_;
  std::string typed_;
  std::optional<int> status_;
  bool timed_out_ = false;
};

}  // namespace

int run_exec_worker(Wire wire) {
  block_all_signals();
  check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt orphans");
  const auto first = wire.await({});
  if (!first || first->word != Wire::MessageType::request) return 0;
  try {
    ExecWorker(wire, unpack_exec_request(first->data)).run();
  } catch (const std::exception& error) {
    end_descendants();
    wire.send(Wire::MessageType::err, text("hive-launch: {}\n", error.what()));
    wire.send(Wire::MessageType::exited, text("{}", exit_code(Status::boundary_failed)));
    wire.flush();
  }
  return 0;
}

int run_exec_worker_on_stdio() {
  // The engine may kill the process that it started as soon as the caller is gone. The runner outlives that.
  fork_child([] {
    Wire wire{Fd(::dup(STDIN_FILENO)), Fd(::dup(STDOUT_FILENO))};
    enter_own_session({.dies_with_parent = false});
    return run_exec_worker(std::move(wire));
  }).release();
  std::vector<pollfd> hang_up{{STDIN_FILENO, 0, 0}};
  wait_for_events(hang_up, {});
  return 0;
}

}  // namespace hive
