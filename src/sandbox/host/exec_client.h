#pragma once

#include "sandbox/exec_request.h"
#include "sandbox/wire.h"
#include "support/reader.h"

namespace hive {

// The caller's side of an errand.
struct Streams {
  int in = -1;  // None gives an empty input.
  Sink out;
  Sink err;
  bool passes_signals = false;

  // Our own standard descriptors, and the signals that we get.
  static Streams standard();
};

struct Outcome {
  enum class Kind { exited, timed_out, cut_off, never_started };
  Kind kind;
  int status;
};

// With a terminal size in the errand, our terminal is raw meanwhile. `patience` is for the runner's first
// word.
Outcome run_exec_client(Wire& wire, const ExecRequest& request, const Streams& streams, Duration timeout);

// For Errand::terminal_size. Empty unless we are used interactively.
std::string own_terminal_size();

}  // namespace hive
