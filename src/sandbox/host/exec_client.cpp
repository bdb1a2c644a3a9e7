#include "sandbox/host/exec_client.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <climits>
#include <csignal>

#include "sandbox/host/shared_input.h"
#include "support/error.h"
#include "support/process_tree.h"
#include "support/terminal.h"
#include "support/units.h"

namespace hive {
namespace {

// In the background we look this often whether the shell has given us the terminal, which no signal tells.
constexpr Duration foreground_check_interval{200};

// A blocked signal arrives even if it is ignored, as SIGHUP is under nohup.
bool is_ignored(int signal) {
  struct sigaction action {};
  return ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

// Stops us as Ctrl-Z would. Returns when the shell continues us, or at once if there is no shell that could.
void suspend(pid_t whom) {
  ::kill(whom, SIGTSTP);
  unblock_signals({SIGTSTP});
  const SignalReader blocked_again({SIGTSTP});
}

// Signals are blocked while a request runs, so a plain write to a reader that has stalled could never be
// interrupted. This sink looks for a signal whenever it has had to wait.
Sink interruptibly_into(int fd) {
  return [fd](std::string_view data) {
    for (std::vector<pollfd> room{{fd, POLLOUT, 0}}; !data.empty();) {
      if (wait_for_events(room, deadline_after(Duration(500)))) {
        write_all(fd, data.substr(0, PIPE_BUF));
        data.remove_prefix(std::min<size_t>(PIPE_BUF, data.size()));
      } else if (const int signal = SignalReader({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP}).next();
                 signal == SIGTSTP) {
        suspend(::getpid());
      } else if (signal != 0 && !is_ignored(signal)) {
        errno = 0;
        throw AlreadySaid(static_cast<Status>(128 + signal));
      }
    }
  };
}

class RawTerminal {
 public:
  RawTerminal() : before_(terminal_.modes()) {
    auto modes = before_;
    if (modes) ::cfmakeraw(&*modes);
    terminal_.restore(modes);
  }
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() { terminal_.restore(before_); }

 private:
  Terminal terminal_;
  std::optional<termios> before_;
};

class ExecClient {
 public:
  ExecClient(ExecStream& stream, const ExecRequest& request, const Streams& streams, Duration start_timeout)
      : stream_(stream),
        request_(request),
        streams_(streams),
        input_(streams.in),
        signals_(streams.passes_signals ? SignalReader({SIGPIPE, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1,
                                                        SIGUSR2, SIGWINCH, SIGTSTP})
                                        : SignalReader({SIGPIPE})),
        deadline_(deadline_after(start_timeout)) {}

  Outcome run() {
    stream_.send(ExecMessageType::request, pack_exec_request(request_));
    if (streams_.passes_signals) stream_.send(ExecMessageType::job);
    while (!stream_.is_closed()) {
      exchange();
      while (const auto frame = stream_.take()) {
        if (const auto outcome = handle_frame(*frame)) return *outcome;
      }
      if (!has_passed(deadline_)) continue;
      if (started_) return {Outcome::Kind::timed_out, exit_code(Status::timed_out)};
      break;
    }
    return {started_ ? Outcome::Kind::cut_off : Outcome::Kind::never_started,
            exit_code(Status::boundary_failed)};
  }

 private:
  // A background job that reads its terminal is stopped.
  [[nodiscard]] bool is_in_background() const {
    const pid_t foreground = ::tcgetpgrp(streams_.in);
    return foreground >= 0 && foreground != ::getpgrp();
  }

  void exchange() {
    const bool lacks_terminal = reads_input_ && is_in_background();
    if (started_ && !lacks_terminal && !raw_ && !request_.terminal_size.empty()) {
      raw_.emplace();
      if (was_suspended_) stream_.send(ExecMessageType::resize, own_terminal_size());
    }
    std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0},
                                {wants_input_ && !lacks_terminal ? streams_.in : -1, POLLIN, 0}};
    stream_.exchange(watched, lacks_terminal ? deadline_after(foreground_check_interval) : deadline_);
    if (watched[0].revents != 0) {
      pass_signal(signals_.next());
    } else if (watched[1].revents != 0) {
      pass_input(streams_.passes_signals ? input_.peek() : read_now(streams_.in));
    }
  }

  void send_signal(int signal) { stream_.send(ExecMessageType::signal, text("{}", signal)); }

  // With a terminal, the key reached only the command, and the shell waits for all of our process group to
  // stop. A command that stops by itself with no terminal involved must not stop our caller.
  void follow_stop() {
    if (raw_) {
      raw_.reset();
      suspend(0);
      was_suspended_ = true;
    }
    send_signal(SIGCONT);
  }

  // We do not wait to hear that the command has stopped, because the reader of our output may be stopped too.
  void stop_with_command() {
    send_signal(SIGTSTP);
    std::vector<pollfd> none;
    stream_.exchange(none, Clock::now());
    suspend(::getpid());
    send_signal(SIGCONT);
  }

  void pass_signal(int signal) {
    if (signal == SIGWINCH) return stream_.send(ExecMessageType::resize, own_terminal_size());
    if (signal == 0 || signal == SIGPIPE || is_ignored(signal)) return;
    if (signal == SIGTSTP && !raw_) return stop_with_command();
    if (!started_) fail(static_cast<Status>(128 + signal), "interrupted before the command started");
    send_signal(signal);
  }

  void pass_input(const std::optional<std::string>& data) {
    if (data && data->empty()) return;
    stream_.send(ExecMessageType::input, data.value_or(""));
    wants_input_ = false;
  }

  void begin() {
    if (std::exchange(started_, true)) return;
    deadline_ =
        request_.timeout ? deadline_after(*request_.timeout + kill_grace + worker_grace) : std::nullopt;
    if (!request_.terminal_size.empty()) raw_.emplace();
    wants_input_ = reads_input_ = streams_.in >= 0 && !is_in_background();
    if (!wants_input_) pass_input(std::nullopt);
  }

  std::optional<Outcome> handle_frame(const ExecStream::Frame& frame) {
    switch (frame.type) {
      case ExecMessageType::exited:
        return Outcome{Outcome::Kind::exited, static_cast<int>(parse_whole(frame.data, 0, 255))};
      case ExecMessageType::timed_out:
        return Outcome{Outcome::Kind::timed_out, exit_code(Status::timed_out)};
      case ExecMessageType::started:
        begin();
        break;
      case ExecMessageType::taken:
        input_.consume();
        wants_input_ = true;
        break;
      case ExecMessageType::used:
        input_.consume(whole_number<size_t>(frame.data).value_or(0));
        break;
      case ExecMessageType::stopped:
        follow_stop();
        break;
      default:
        try {
          (frame.type == ExecMessageType::out ? streams_.out : streams_.err)(frame.data);
        } catch (const Error&) {
          if (errno != EPIPE) throw;
          return Outcome{Outcome::Kind::exited, 128 + SIGPIPE};
        }
    }
    return std::nullopt;
  }

  ExecStream& stream_;
  const ExecRequest& request_;
  const Streams& streams_;
  SharedInput input_;
  SignalReader signals_;
  Deadline deadline_;
  std::optional<RawTerminal> raw_;
  bool started_ = false;
  bool reads_input_ = false;
  bool wants_input_ = false;
  bool was_suspended_ = false;
};

}  // namespace

Streams Streams::standard() {
  return {STDIN_FILENO, interruptibly_into(STDOUT_FILENO), interruptibly_into(STDERR_FILENO), true};
}

Outcome run_exec_client(ExecStream& stream, const ExecRequest& request, const Streams& streams,
                        Duration start_timeout) {
  const Outcome outcome = ExecClient(stream, request, streams, start_timeout).run();
  stream.close();
  if (streams.passes_signals) unblock_signals({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP});
  return outcome;
}

std::string own_terminal_size() {
  winsize size{};
  if (::isatty(STDERR_FILENO) == 0 || !Terminal().is_interactive() ||
      ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) < 0)
    return {};
  return {reinterpret_cast<const char*>(&size), sizeof size};
}

}  // namespace hive
