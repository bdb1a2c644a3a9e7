#pragma once

#include "boundary/common/keeper.h"
#include "boundary/common/pty_relay.h"
#include "support/process.h"

namespace hive {

// The launcher's part of a run: passes signals in, mirrors job control, and learns the outcome.
//
// The agent has a process group of its own. It gets the terminal at once when it is used interactively,
// and otherwise when it first asks, so that a pager further down a pipeline keeps working.
class Supervisor {
 public:
  // Without `shares_terminal` the agent has a terminal of its own, which is relayed.
  explicit Supervisor(bool shares_terminal = true);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  [[nodiscard]] const Terminal& terminal() const { return terminal_; }
  [[nodiscard]] bool agent_starts_in_foreground() const { return lent_terminal_; }
  [[nodiscard]] const SignalReader& signals() const { return signals_; }

  // Gives the reason if the boundary could not be set up.
  std::optional<std::string> await_ready(const Channel& keeper);

  // Lets the agent start, and gives the run's exit status. None if the keeper vanished without a word.
  std::optional<int> supervise(const Channel& keeper, std::optional<Duration> timeout);

 private:
  void pass_on(int signal, const Channel& keeper);
  void follow_stop(int signal, const Channel& keeper);
  void take_terminal_back();
  // False at the deadline.
  bool await_packet(const Channel& keeper, Deadline deadline);

  SignalReader signals_;
  Terminal terminal_;
  std::optional<termios> first_modes_;
  Fd agents_terminal_;
  std::optional<PtyRelay> relay_;
  Strings notices_;
  bool shares_terminal_;
  bool lent_terminal_;
  bool stop_requested_ = false;
};

}  // namespace hive
