#pragma once

#include "sandbox/exec_request.h"
#include "sandbox/exec_stream.h"
#include "support/reader.h"

namespace hive {

// The worker enforces the time limit. It cannot be trusted to, so we stop waiting for it this much later.
inline constexpr std::chrono::seconds worker_grace{5};

// Where a request's input comes from and where its output goes, on the host.
struct Streams {
  int in = -1;  // With -1, the input is empty.
  Sink out;
  Sink err;
  // The command then acts as a job of our caller's shell: it gets our signals, stops with us, and leaves the
  // input that it does not read.
  bool passes_signals = false;

  // Uses this process's standard descriptors, and passes on the signals that it gets.
  static Streams standard();
};

// How a request ended. Only `kind` tells a time-out or a lost connection from a command that chose to exit
// with 124 or 125.
struct Outcome {
  enum class Kind { exited, timed_out, cut_off, never_started };
  Kind kind;
  int status;
};

// Sends the request to an exec worker, and relays its streams until it ends. If the request has a terminal
// size, our terminal is in raw mode meanwhile. `start_timeout` limits the wait for the worker's first frame.
Outcome run_exec_client(ExecStream& stream, const ExecRequest& request, const Streams& streams,
                        Duration start_timeout);

// Returns a value for ExecRequest::terminal_size, which is empty unless we are used interactively.
std::string own_terminal_size();

}  // namespace hive
