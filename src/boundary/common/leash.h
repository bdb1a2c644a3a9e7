#pragma once

#include "boundary/common/cpus.h"
#include "ipc/channel.h"
#include "support/process.h"

namespace hive {

// Lets the agent start before the warden has surveyed the workspace, which takes as long as that is large. A
// command that only reads then needs neither the survey nor the review.
//
// The keeper traces the agent's process, and holds it at the first system call that might change a file,
// start a thread or reach another process. It asks for the survey, and then the tracing ends for good.
class Leash {
 public:
  // The warden answers when it is done, or closes the channel if it failed. Without one, nothing is held.
  explicit Leash(Channel warden);

  // In the agent's process, which shares our memory, just before exec(). Where tracing is not allowed, this
  // waits for the survey instead.
  [[nodiscard]] BlockedSignals put_on();

  // Whether the agent's stops are the tracer's business, and not job control.
  [[nodiscard]] bool is_on() const { return state_ != State::off; }
  void at_stop(pid_t agent, int signal);

  // While the agent is held: readable when it is time for let_go(). Else -1.
  [[nodiscard]] int awaited() const { return state_ == State::holding ? warden_.fd() : -1; }
  void let_go(pid_t agent);

 private:
  enum class State { off, before_exec, following, holding };

  void ask_for_survey();
  // Waits for the answer.
  void come_off();
  [[nodiscard]] bool may_go_on(pid_t agent);
  void follow_closely(pid_t agent);

  Channel warden_;
  State state_;
  bool may_trace_;
  // Taking turns with the agent costs six times as much across CPUs.
  std::optional<CpuPin> pin_;
  int calls_ = 0;
  int held_signal_ = 0;
};

}  // namespace hive
