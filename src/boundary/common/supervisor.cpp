#include "boundary/common/supervisor.h"

#include <unistd.h>

#include <csignal>

#include "support/error.h"
#include "support/units.h"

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
}

void Supervisor::take_terminal_back() {
  if (std::exchange(lent_terminal_, false)) terminal_.give_to(::getpgrp());
}

void Supervisor::pass_on(int signal, const Channel& keeper) {
  if (signal == 0 || signal == SIGTTOU || signal == SIGPIPE) return;
  if (signal == SIGWINCH && relay_) return relay_->pass_size();
  stop_requested_ = stop_requested_ || signal == SIGTSTP;
  keeper.send(Message::signal, signal);
}

void Supervisor::follow_stop(int signal, const Channel& keeper) {
  const bool wants_terminal =
      shares_terminal_ && terminal_.exists() && (signal == SIGTTIN || signal == SIGTTOU);
  const bool had_terminal = lent_terminal_ || relay_;
  if (std::exchange(stop_requested_, false)) {
    take_terminal_back();
    stop(::getpid());
  } else if (wants_terminal ? !terminal_.in_foreground() : had_terminal) {
    // The shell waits for our whole group, which Ctrl-Z did not reach.
    while (relay_ && relay_->pump()) {
    }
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
  if (relay_) relay_->engage();
  lent_terminal_ =
      shares_terminal_ && (wants_terminal ? terminal_.in_foreground() : terminal_.is_interactive());
  keeper.send(Message::resume, lent_terminal_ ? 1 : 0);
}

std::vector<Fd> Supervisor::await_ready(const Channel& keeper) {
  while (auto packet = keeper.receive()) {
    if (kind_of(*packet) == Message::ready) return std::move(packet->descriptors);
    if (kind_of(*packet) == Message::failed)
      throw NotStarted("the boundary could not be set up: " + packet->text);
    if (kind_of(*packet) == Message::notice) notices_.push_back(packet->text);
    if (kind_of(*packet) == Message::terminal) agents_terminal_ = std::move(packet->descriptors.at(0));
  }
  throw NotStarted("the boundary's first process ended during its set-up");
}

bool Supervisor::await_packet(const Channel& keeper, Deadline deadline, Attendant* attendant) {
  while (!deadline || Clock::now() < *deadline) {
    std::vector<int> watched{keeper.fd(), signals_.fd()};
    const std::vector<int> attended = attendant != nullptr ? attendant->watched() : std::vector<int>{};
    append(watched, attended);
    if (relay_) append(watched, relay_->watched());
    const Deadline retry = relay_ ? relay_->retry_at() : std::nullopt;
    const auto ready = wait_readable(watched, retry ? retry : deadline);
    if (ready == keeper.fd()) return true;
    if (ready == signals_.fd()) pass_on(signals_.next(), keeper);
    if (attendant != nullptr && contains(attended, ready)) attendant->on_ready();
    if (relay_) relay_->pump();
  }
  return wait_readable({keeper.fd()}, Clock::now()).has_value();
}

std::optional<int> Supervisor::supervise(const Channel& keeper, const Fd& leash,
                                         std::optional<Duration> timeout, Attendant* attendant) {
  for (const auto& notice : std::exchange(notices_, {})) say(notice);
  if (agents_terminal_) relay_.emplace(terminal_, std::move(agents_terminal_));
  const Deadline last =
      deadline_after(timeout ? std::optional(*timeout + kill_grace + keeper_grace) : std::nullopt);
  keeper.send(Message::start, leash ? 1 : 0, {}, leash ? std::vector{leash.get()} : std::vector<int>{});
  std::optional<int> status;
  bool timed_out = false;
  while (!status) {
    const bool in_time = await_packet(keeper, last, attendant);
    const auto packet = in_time ? keeper.receive() : std::nullopt;
    timed_out = timed_out || !in_time || (packet && kind_of(*packet) == Message::timed_out);
    if (!packet) break;
    if (kind_of(*packet) == Message::stopped) follow_stop(packet->value, keeper);
    if (kind_of(*packet) == Message::notice || kind_of(*packet) == Message::failed)
      notices_.push_back(packet->text);
    if (kind_of(*packet) == Message::exited) status = packet->value;
  }
  while (status && relay_ && relay_->pump()) {
  }
  take_terminal_back();
  // A killed full-screen program leaves the terminal raw.
  if ((relay_ || timed_out || !status || *status > 128) && terminal_.in_foreground())
    terminal_.restore(first_modes_);
  for (const auto& notice : notices_) say(notice);
  if (!timed_out) return status;
  say(text("timed out after {}; raise --timeout to allow more", show_duration(timeout.value_or(Duration{}))));
  return exit_code(Status::timed_out);
}

}  // namespace hive
