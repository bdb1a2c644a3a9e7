#pragma once

#include "sandbox/host/sandbox.h"
#include "support/json_fwd.h"

namespace hive {

// What `sandbox ls` and `sandbox status` show. Neither counts as activity.
Json sandbox_status(const SandboxRecord& record);
Json all_sandboxes();
// Gives the status afterwards. Without a term, the same as last time.
Json renew_sandbox(const SandboxRecord& record, std::optional<Duration> term);
// Oldest first.
Json recent_commands(const SandboxRecord& record);
Json all_snapshots();

}  // namespace hive
