#pragma once

#include "sandbox/host/sandbox.h"

namespace hive {

// A running sandbox's own process on the host. It starts the provider's machine, counts the leases, and
// releases the sandbox when its time is up, so there is no daemon to install.
//
// It inherits the run folder's lock as descriptor 3 and the listening socket as 4, and speaks into the log.
int run_sandbox_daemon(const std::string& name);
inline constexpr const char* daemon_command = "sandbox-holder";

}  // namespace hive
