#pragma once

#include "api/exchange.h"
#include "sandbox/host/sandbox.h"

namespace hive::v1 {

// Returns the sandbox that the route's {name} stands for, or throws a 404.
SandboxRecord named_sandbox(const Exchange& exchange);

// Returns "fixed" or "evolving", or null if the sandbox can have no snapshot.
Json snapshot_kind(const SandboxRecord& record);
// Returns null if the environment has no `port`.
Json published_address(const Exchange& exchange, const Sandbox& sandbox);

}  // namespace hive::v1
