#pragma once

#include "boundary/common/keeper.h"
#include "boundary/common/pty_relay.h"
#include "support/error.h"
#include "support/process.h"

namespace hive {

// A boundary could not be set up, and the agent never ran.
class NotStarted : public Error {
 public:
  explicit NotStarted(const std::string& message) : Error(Status::boundary_failed, message) {}
};

// Something else that the launcher waits on during a run.
class Attendant {
 public:
  Attendant() = default;
  Attendant(const Attendant&) = delete;
  Attendant& operator=(const Attendant&) = delete;
  virtual ~Attendant() = default;
  [[nodiscard]] virtual std::vector<int> watched() const = 0;
  virtual void on_ready() = 0;
};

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

  // Gives the keeper's doors. Throws NotStarted if the boundary could not be set up.
  std::vector<Fd> await_ready(const Channel& keeper);

  // Lets the agent start, on a Leash if there is a channel for one. Gives the run's exit status, or none if
  // the keeper vanished without a word.
  std::optional<int> supervise(const Channel& keeper, const Fd& leash, std::optional<Duration> timeout,
                               Attendant* attendant);

 private:
  void pass_on(int signal, const Channel& keeper);
  void follow_stop(int signal, const Channel& keeper);
  void take_terminal_back();
  // False at the deadline.
  bool await_packet(const Channel& keeper, Deadline deadline, Attendant* attendant);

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
