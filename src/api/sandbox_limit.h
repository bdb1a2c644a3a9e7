#pragma once

#include "api/settings.h"
#include "sandbox/host/sandbox.h"

namespace hive {

// Locks the folder of a sandbox that may be about to be created. Answers 429 if it would be one too many.
Fd lock_within_limit(const SandboxRecord& record, const ServerSettings& settings);

}  // namespace hive
