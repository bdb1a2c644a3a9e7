#include "run/supervisor.h"

#include <unistd.h>

#include <csignal>

#include "boundary/boundary.h"
#include "support/process_tree.h"

namespace hive {
namespace {

// Init enforces the time limit. If it has not done so this much later, we stop waiting for it.
constexpr std::chrono::seconds init_grace{5};

std::optional<RunResult> result_in(const Channel::Packet& packet) {
  if (packet.is(InitMessageType::exited)) return Exited{packet.value};
  if (packet.is(InitMessageType::signalled)) return Signalled{packet.value};
  if (packet.is(InitMessageType::failed)) return SetupError{packet.text, static_cast<Status>(packet.value)};
  return std::nullopt;
}

// Stops us as Ctrl-Z would. Returns when the shell continues us, or at once if there is no shell that could.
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
      is_interactive_(terminal_.is_interactive()),
      first_modes_(is_interactive_ ? terminal_.modes() : std::nullopt),
      shares_terminal_(shares_terminal),
      lent_terminal_(shares_terminal && is_interactive_) {}

Supervisor::~Supervisor() {
  take_terminal_back();
}

void Supervisor::take_terminal_back() {
  if (std::exchange(lent_terminal_, false)) terminal_.give_to(::getpgrp());
}

void Supervisor::forward_signal(int signal, const Channel& init) {
  if (signal == 0 || signal == SIGTTOU || signal == SIGPIPE) return;
  if (signal == SIGWINCH && relay_) return relay_->pass_size();
  stop_requested_ = stop_requested_ || signal == SIGTSTP;
  init.send(InitMessageType::signal, signal);
}

// The agent has been stopped. The shell knows only about us, so we stop too, and continue the agent when the
// shell continues us.
void Supervisor::follow_stop(int signal, const Channel& init) {
  const bool wants_terminal =
      shares_terminal_ && terminal_.exists() && (signal == SIGTTIN || signal == SIGTTOU);
  const bool had_terminal = lent_terminal_ || relay_;
  if (std::exchange(stop_requested_, false)) {
    take_terminal_back();
    stop(::getpid());
  } else if (wants_terminal ? !terminal_.in_foreground() : had_terminal) {
    // Ctrl-Z reached only the agent's process group. The shell waits for all of ours, so we stop all of it.
    while (relay_ && relay_->pump()) {
    }
    const auto agents_modes = terminal_.modes();
    take_terminal_back();
    if (terminal_.in_foreground()) terminal_.restore(first_modes_);
    stop(0);
    if (had_terminal && terminal_.in_foreground()) terminal_.restore(agents_modes);
    // If no shell can bring us to the foreground, the agent asks again at once, so this keeps us from
    // spinning.
    if (wants_terminal && !terminal_.in_foreground()) ::usleep(100'000);
  } else if (!wants_terminal) {
    return;  // The agent stopped itself with no terminal involved, which must not stop our caller.
  }
  if (relay_) relay_->engage();
  lent_terminal_ =
      shares_terminal_ && (wants_terminal ? terminal_.in_foreground() : terminal_.is_interactive());
  init.send(InitMessageType::resume, lent_terminal_ ? 1 : 0);
}

std::vector<Fd> Supervisor::await_ready(const Channel& init) {
  while (auto packet = init.receive()) {
    if (packet->is(InitMessageType::ready)) return std::move(packet->descriptors);
    if (packet->is(InitMessageType::failed))
      throw NotStarted("the boundary could not be set up: " + packet->text);
    if (packet->is(InitMessageType::notice)) notices_.push_back(packet->text);
    if (packet->is(InitMessageType::grants)) grants_ = Channel(std::move(packet->descriptors.at(0)));
    if (packet->is(InitMessageType::terminal)) agents_terminal_ = std::move(packet->descriptors.at(0));
  }
  throw NotStarted("the boundary's first process ended during its set-up");
}

bool Supervisor::await_packet(const Channel& init, Deadline deadline, Run& run) {
  while (!has_passed(deadline)) {
    std::vector<int> watched{init.fd(), signals_.fd()};
    append(watched, run.watched());
    if (relay_) append(watched, relay_->watched());
    const Deadline retry = relay_ ? relay_->retry_at() : std::nullopt;
    const auto ready = wait_readable(watched, retry ? retry : deadline);
    if (ready == init.fd()) return true;
    if (ready == signals_.fd()) forward_signal(signals_.next(), init);
    if (ready) run.on_ready(*ready);
    if (relay_) relay_->pump();
  }
  return wait_readable({init.fd()}, Clock::now()).has_value();
}

Supervisor::Ending Supervisor::supervise(const Channel& init, Run& run, std::optional<Duration> timeout) {
  for (const auto& notice : std::exchange(notices_, {})) run.notify(notice);
  if (agents_terminal_) relay_.emplace(terminal_, std::move(agents_terminal_));
  const Deadline last =
      deadline_after(timeout ? std::optional(*timeout + kill_grace + init_grace) : std::nullopt);
  if (const auto certificate = run.await_certificate()) {
    init.send(InitMessageType::start, 0, {}, {memory_file(*certificate).get()});
  } else {
    init.send(InitMessageType::start);
  }
  Ending ending;
  while (!ending.result) {
    const bool in_time = await_packet(init, last, run);
    const auto packet = in_time ? init.receive() : std::nullopt;
    if (!in_time || (packet && packet->is(InitMessageType::timed_out))) ending.timed_out = true;
    if (!packet) break;
    if (packet->is(InitMessageType::stopped)) follow_stop(packet->value, init);
    if (packet->is(InitMessageType::port_refused)) run.note_refused_port(static_cast<Port>(packet->value));
    if (packet->is(InitMessageType::port_opened)) run.note_opened_port(static_cast<Port>(packet->value));
    if (packet->is(InitMessageType::out_of_memory)) ending.limits.memory = true;
    if (packet->is(InitMessageType::out_of_pids)) ending.limits.pids = true;
    if (packet->is(InitMessageType::near_pids)) ending.near_pids = packet->value;
    if (packet->is(InitMessageType::notice)) notices_.push_back(packet->text);
    ending.result = result_in(*packet);
  }
  while (ending.result && relay_ && relay_->pump()) {
  }
  take_terminal_back();
  // A full-screen program that was killed leaves the terminal raw.
  const bool was_killed = ending.timed_out || !ending.result || exit_status(*ending.result) > 128;
  if ((relay_ || was_killed) && terminal_.in_foreground()) terminal_.restore(first_modes_);
  for (const auto& notice : notices_) run.notify(notice);
  return ending;
}

}  // namespace hive
