#pragma once

#include "sandbox/host/sandbox.h"

namespace hive {

// Each running sandbox has one daemon on the host. It starts the provider's machine, counts the leases, and
// releases the sandbox when its time is up. The first caller starts it, so there is no service to install.
//
// That caller must pass the run folder's lock as descriptor 3, the listening socket as descriptor 4, and the
// sandbox's log as standard error.
int run_sandbox_daemon(const std::string& name);
inline constexpr const char* daemon_command = "sandbox-holder";

}  // namespace hive
