#pragma once

#include "api/e2b/client_record.h"
#include "sandbox/host/lease.h"

namespace hive {

inline constexpr std::chrono::hours max_term{24};

// Returns the sandbox that the API knows by this id, or nothing if there is none or its time has run out.
std::optional<SandboxRecord> find_api_sandbox(const std::string& id);

// Returns the `timeout` of a request's body, or the default. Throws if the operator's deadline is shorter.
Duration term_in(const Json& body, const Sandbox& sandbox);

// Sets the deadline of a sandbox that the API has just started, and what is to happen when it comes.
void begin_term(const Lease& lease, const ClientRecord& client, Duration term);

// Starts the sandbox if it is paused. If it is running, its deadline is only ever moved later.
Lease resume_sandbox(const SandboxRecord& record, const ClientRecord& client, Duration term);

}  // namespace hive
