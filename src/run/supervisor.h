#pragma once

#include "ipc/channel.h"
#include "run/pty_relay.h"
#include "run/run.h"
#include "support/cgroups.h"

namespace hive {

// The launcher's side of the channel to init. It passes signals in, mirrors job control, and learns how the
// agent ended.
//
// The agent has a process group of its own. It gets the terminal at once when it is used interactively,
// and otherwise when it first asks, so that a pager further down a pipeline keeps working.
class Supervisor {
 public:
  // Without `shares_terminal` the agent has a terminal of its own, which is relayed.
  explicit Supervisor(bool shares_terminal);
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;
  ~Supervisor();

  [[nodiscard]] bool is_interactive() const { return is_interactive_; }
  [[nodiscard]] const SignalReader& signals() const { return signals_; }

  // Returns the proxy's listeners. Throws NotStarted if the boundary could not be set up.
  std::vector<Fd> await_ready(const Channel& init);

  // Call this after await_ready().
  Channel take_grant_channel() { return std::move(grants_); }

  // What init reported about the end of the agent.
  struct Ending {
    // This is empty if init vanished or stopped answering. Then processes may be left inside.
    std::optional<RunResult> result;
    bool timed_out = false;
    LimitsHit limits;
    // If this is not zero, it is a limit on pids that the agent may have hit.
    int near_pids = 0;
  };
  // Lets the agent start, and serves `run` until it has ended.
  Ending supervise(const Channel& init, Run& run, std::optional<Duration> timeout);

 private:
  void forward_signal(int signal, const Channel& init);
  void follow_stop(int signal, const Channel& init);
  void take_terminal_back();
  // Returns false at the deadline.
  bool await_packet(const Channel& init, Deadline deadline, Run& run);

  SignalReader signals_;
  Terminal terminal_;
  bool is_interactive_;
  std::optional<termios> first_modes_;
  Channel grants_;
  Fd agents_terminal_;
  std::optional<PtyRelay> relay_;
  Strings notices_;
  bool shares_terminal_;
  bool lent_terminal_;
  bool stop_requested_ = false;
};

}  // namespace hive
