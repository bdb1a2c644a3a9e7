#pragma once

#include <optional>

#include "sandbox/host/sandbox.h"
#include "sandbox/messages.h"
#include "support/json.h"

namespace hive {

// What a sandbox daemon says about itself.
struct DaemonReport {
  Json status;  // These fields are part of what `sandbox status` shows.
  // The daemon belongs to an earlier installation. It starts the proxy program only at the first connection,
  // and the one that is installed now may not understand it, so the sandbox should be restarted.
  bool is_outdated = false;
};

// Waits for the answer to a `report` or a `renew` that was sent. Returns nothing if the daemon is ending.
std::optional<DaemonReport> receive_report(const Channel& daemon, const SandboxRecord& record);
// Sends a `report`, and waits for the answer.
std::optional<DaemonReport> ask_for_report(const Channel& daemon, const SandboxRecord& record);

// Returns the path that this program was started from. After an upgrade, the new version is found there.
Path installed_launcher();

}  // namespace hive
