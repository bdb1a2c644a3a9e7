#pragma once

namespace hive {

// The one command that a named sandbox's boundary runs, confined like any other. It starts a runner for each
// caller, and ends when the channel on its standard input closes. Nothing outside trusts it or them.
int run_exec_server();

}  // namespace hive
