#pragma once

#include "sandbox/exec_stream.h"

namespace hive {

// Reads one request from the stream and carries it out. The caller must be a process of its own inside the
// sandbox. Processes that the command leaves behind keep running, unless it timed out or the stream closed
// first.
int run_exec_worker(ExecStream stream);

// Does the same on standard input and output, for a provider that starts each exec worker itself.
int run_exec_worker_on_stdio();
inline constexpr const char* exec_worker_command = "sandbox-runner";

}  // namespace hive
