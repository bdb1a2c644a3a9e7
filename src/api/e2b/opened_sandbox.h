#pragma once

#include "api/e2b/client_record.h"
#include "api/exchange.h"
#include "sandbox/host/lease.h"

namespace hive {

// A running sandbox that a request has been let into.
struct OpenedSandbox {
  Lease lease;
  ClientRecord client;
};

// Returns the sandbox that the request's headers name. Answers 401 unless the request has that sandbox's
// token or the server's, and 502 if there is no such sandbox.
SandboxRecord authorised_sandbox(const Exchange& exchange);
// Finds the sandbox whose token has signed this URL. `operation` is "read" or "write".
SandboxRecord sandbox_of_signed_url(const Exchange& exchange, std::string_view operation);

// Throws if the request wants to act as another user than the sandbox's own.
void check_user(const Exchange& exchange);

// Answers 502 if the sandbox is paused, unless its client asked for it to be resumed on use.
OpenedSandbox open_sandbox(const SandboxRecord& record, const Flags& server_flags);

// E2B's clients know a sandbox that has ended by the words of this error.
Rejection sandbox_not_running(const std::string& name);

}  // namespace hive
