#pragma once

#include "api/settings.h"
#include "support/fd.h"

namespace hive {

// Serves until SIGINT or SIGTERM. Each connection gets a process of its own, and all state is in the
// sandboxes' folders and daemons, so a restart loses nothing.
void run_server(const Fd& listener, const ServerSettings& settings);

}  // namespace hive
