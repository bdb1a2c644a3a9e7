#pragma once

#include "boundary/init_setup.h"

namespace hive {

// A boundary could not be set up. The agent never ran, so the launch may try another plan.
class NotStarted : public Error {
 public:
  explicit NotStarted(const std::string& message) : Error(Status::boundary_failed, message) {}
};

// The outside of a boundary: how its init is started and ended. The plan that it was made from must outlive
// it.
class Boundary {
 public:
  Boundary() = default;
  Boundary(const Boundary&) = delete;
  Boundary& operator=(const Boundary&) = delete;
  virtual ~Boundary() = default;

  // If this is false, the agent has a terminal of its own, which the supervisor relays.
  [[nodiscard]] virtual bool shares_terminal() const { return true; }

  // Begins the set-up, and returns the process whose end means that the boundary is gone. With
  // `is_interactive`, the agent starts in the foreground of a terminal.
  virtual const Child& start(bool is_interactive) = 0;
  // Returns the channel to init. If that takes a while, a signal from the operator ends the wait.
  virtual const Channel& connect(const SignalReader& signals) = 0;
  // Returns once none of the agent's processes is left. `is_empty` says that init has reported that already.
  virtual void stop(bool is_empty) = 0;

  // The clean-up process calls the last two, on a copy that may have been made before start().

  // The launcher has died. Ends whatever does not end by itself when its channel closes.
  virtual void force_stop() {}
  // Removes what the boundary left on the host.
  virtual void clean_up() {}
};

}  // namespace hive
