#pragma once

#include "sandbox/wire.h"

namespace hive {

// Inside a sandbox, in a process of its own: takes one errand from the wire and sees it through. What the
// command leaves running stays, unless it timed out or the wire closed first.
int run_exec_worker(Wire wire);

// The same on standard input and output, for a provider that starts each runner itself.
int run_exec_worker_on_stdio();
inline constexpr const char* exec_worker_command = "sandbox-runner";

}  // namespace hive
