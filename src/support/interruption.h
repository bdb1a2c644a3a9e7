#pragma once

#include <functional>

#include "support/error.h"
#include "support/json_fwd.h"
#include "support/process.h"

namespace hive {

// The work was stopped by a signal. The status is 128 plus the signal's number, as a shell reports it.
class Interrupted : public Error {
 public:
  explicit Interrupted(int signal);
};

// Turns SIGTERM, SIGINT and SIGHUP into an Interrupted exception at the places where the caller can stop.
// They stay blocked for the rest of the process's life, and so does SIGPIPE, so that a caller can always
// record how it ended. A signal that was ignored at the start, as under nohup, stays ignored.
class Interruption {
 public:
  Interruption();

  // This descriptor is readable while a signal is waiting.
  [[nodiscard]] int fd() const { return signals_.fd(); }
  // Throws once for each signal, so that the clean-up after one signal can be interrupted by the next.
  void throw_if_signalled() const;

  using Progress = std::function<void(const Json& fields)>;
  // Runs a step that may block for long in a child process, and rethrows what it throws. On a signal, or if
  // this process is killed, the step and every process that it started are killed. However the step ends,
  // the fields that it passed to Progress are merged into the object `state`.
  //
  // The step inherits no descriptor but the standard ones, and its changes to memory are lost.
  void run(Json& state, const std::function<void(const Progress&)>& step) const;

 private:
  SignalReader broken_pipes_;
  SignalReader signals_;
};

}  // namespace hive
