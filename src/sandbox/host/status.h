#pragma once

#include "sandbox/host/sandbox.h"
#include "support/json_fwd.h"

namespace hive {

// These return what `sandbox status` and `sandbox ls` show. Asking does not count as activity.
Json sandbox_status(const SandboxRecord& record);
Json all_sandboxes();
// Starts the deadline afresh, and returns the new status. Without a term, the last one is used again.
Json renew_sandbox(const SandboxRecord& record, std::optional<Duration> term);
// Returns the last commands in the history, with the oldest first.
Json recent_commands(const SandboxRecord& record);
Json all_snapshots();

}  // namespace hive
