#pragma once

#include "api/e2b/client_record.h"
#include "api/exchange.h"

namespace hive {

// The template of a sandbox that has no environment.
inline constexpr const char* base_template = "base";

// Returns the sandbox that the route's `{id}` names, or answers 404.
SandboxRecord sandbox_in_path(const Exchange& exchange);

// Returns what a client needs in order to use the sandbox.
Json connection_details(const SandboxRecord& record, const ClientRecord& client,
                        const ServerSettings& settings);

}  // namespace hive
