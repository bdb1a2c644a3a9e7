#include "boundary/common/supervisor.h"

#include <unistd.h>

#include <csignal>

#include "policy/units.h"
#include "support/error.h"

namespace hive {
namespace {

// The keeper enforces the time limit. This much later we stop waiting for it.
constexpr std::chrono::seconds keeper_grace{5};

// Returns when the shell continues us, or at once if no shell could.
void stop(pid_t whom) {
  sigset_t set{};
  ::sigaddset(&set, SIGTSTP);
  ::kill(whom, SIGTSTP);
  ::sigprocmask(SIG_UNBLOCK, &set, nullptr);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
}

}  // namespace

Supervisor::Supervisor(bool shares_terminal)
    : signals_({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH, SIGTSTP, SIGTTOU, SIGPIPE}),
      first_modes_(terminal_.is_interactive() ? terminal_.modes() : std::nullopt),
      shares_terminal_(shares_terminal),
      lent_terminal_(shares_terminal && terminal_.is_interactive()) {}

Supervisor::~Supervisor() {
  take_terminal_back();
  // A killed full-screen program leaves the terminal raw.
  if (ended_badly_ && terminal_.in_foreground()) terminal_.restore(first_modes_);
}

void Supervisor::take_terminal_back() {
  if (std::exchange(lent_terminal_, false)) terminal_.give_to(::getpgrp());
}

void Supervisor::pass_on(int signal, const Channel& keeper) {
  if (signal == 0 || signal == SIGTTOU || signal == SIGPIPE) return;
  stop_requested_ = stop_requested_ || signal == SIGTSTP;
  keeper.send(Message::signal, signal);
}

void Supervisor::follow_stop(int signal, const Channel& keeper) {
  const bool wants_terminal =
      shares_terminal_ && terminal_.exists() && (signal == SIGTTIN || signal == SIGTTOU);
  const bool had_terminal = lent_terminal_ || (!shares_terminal_ && terminal_.is_interactive());
  if (std::exchange(stop_requested_, false)) {
    take_terminal_back();
    stop(::getpid());
  } else if (wants_terminal ? !terminal_.in_foreground() : had_terminal) {
    // The shell waits for our whole group, which Ctrl-Z did not reach.
    const auto agents_modes = terminal_.modes();
    take_terminal_back();
    if (terminal_.in_foreground()) terminal_.restore(first_modes_);
    stop(0);
    if (had_terminal && terminal_.in_foreground()) terminal_.restore(agents_modes);
    // Where no shell can bring us to the foreground, the agent would ask again at once.
    if (wants_terminal && !terminal_.in_foreground()) ::usleep(100'000);
  } else if (!wants_terminal) {
    return;  // It stopped itself, with no terminal involved: that must not stop our caller.
  }
  lent_terminal_ =
      shares_terminal_ && (wants_terminal ? terminal_.in_foreground() : terminal_.is_interactive());
  keeper.send(Message::resume, lent_terminal_ ? 1 : 0);
}

std::optional<int> Supervisor::supervise(const Channel& keeper, std::optional<Duration> timeout) {
  const Deadline last =
      deadline_after(timeout ? std::optional(*timeout + kill_grace + keeper_grace) : std::nullopt);
  keeper.send(Message::start);
  std::optional<int> status;
  bool timed_out = false;
  while (!status) {
    const auto ready = wait_readable({keeper.fd(), signals_.fd()}, last);
    if (ready == signals_.fd()) {
      pass_on(signals_.next(), keeper);
      continue;
    }
    const auto packet = ready ? keeper.receive() : std::nullopt;
    timed_out = timed_out || !ready || (packet && kind_of(*packet) == Message::timed_out);
    if (!packet) break;
    if (kind_of(*packet) == Message::stopped) follow_stop(packet->value, keeper);
    if (kind_of(*packet) == Message::notice) say(packet->text);
    if (kind_of(*packet) == Message::exited) status = packet->value;
  }
  take_terminal_back();
  ended_badly_ = timed_out || !status || *status > 128;
  if (!timed_out) return status;
  say(text("timed out after {}; raise --timeout to allow more", show_duration(timeout.value_or(Duration{}))));
  return exit_code(Status::timed_out);
}

}  // namespace hive
