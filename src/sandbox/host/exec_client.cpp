#include "sandbox/host/exec_client.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <climits>
#include <csignal>

#include "support/error.h"
#include "support/process_tree.h"
#include "support/terminal.h"
#include "support/units.h"

namespace hive {
namespace {

// Signals are blocked while a request runs, so a plain write to a reader that has stalled could never be
// interrupted. This sink looks for a signal whenever it has had to wait.
Sink interruptibly_into(int fd) {
  return [fd](std::string_view data) {
    for (std::vector<pollfd> room{{fd, POLLOUT, 0}}; !data.empty();) {
      if (wait_for_events(room, deadline_after(Duration(500)))) {
        write_all(fd, data.substr(0, PIPE_BUF));
        data.remove_prefix(std::min<size_t>(PIPE_BUF, data.size()));
      } else if (const int signal = SignalReader({SIGHUP, SIGINT, SIGQUIT, SIGTERM}).next()) {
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
        signals_(streams.passes_signals
                     ? SignalReader({SIGPIPE, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH})
                     : SignalReader({SIGPIPE})),
        deadline_(deadline_after(start_timeout)) {}

  Outcome run() {
    stream_.send(ExecMessageType::request, pack_exec_request(request_));
    while (!stream_.is_closed()) {
      std::vector<pollfd> watched{{signals_.fd(), POLLIN, 0}, {wants_input_ ? streams_.in : -1, POLLIN, 0}};
      stream_.exchange(watched, deadline_);
      if (watched[0].revents != 0) pass_signal(signals_.next());
      if (watched[1].revents != 0) pass_input(read_now(streams_.in));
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
  void pass_signal(int signal) {
    if (signal == SIGWINCH) return stream_.send(ExecMessageType::resize, own_terminal_size());
    if (signal == 0 || signal == SIGPIPE) return;
    if (!started_) fail(static_cast<Status>(128 + signal), "interrupted before the command started");
    stream_.send(ExecMessageType::signal, text("{}", signal));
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
    // A background job that reads its terminal is stopped, so in the background the input is empty.
    const pid_t foreground = ::tcgetpgrp(streams_.in);
    wants_input_ = streams_.in >= 0 && (foreground < 0 || foreground == ::getpgrp());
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
        wants_input_ = true;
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
  SignalReader signals_;
  Deadline deadline_;
  std::optional<RawTerminal> raw_;
  bool started_ = false;
  bool wants_input_ = false;
};

}  // namespace

Streams Streams::standard() {
  return {STDIN_FILENO, interruptibly_into(STDOUT_FILENO), interruptibly_into(STDERR_FILENO), true};
}

Outcome run_exec_client(ExecStream& stream, const ExecRequest& request, const Streams& streams,
                        Duration start_timeout) {
  const Outcome outcome = ExecClient(stream, request, streams, start_timeout).run();
  stream.close();
  if (streams.passes_signals) unblock_signals({SIGHUP, SIGINT, SIGQUIT, SIGTERM});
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
