#pragma once

#include "sandbox/host/sandbox.h"

// A client of the API may want its sandbox destroyed at the deadline, and not only released. That wish holds
// for one start, so nobody who starts the sandbox in another way loses work to it.
namespace hive {

// The sandbox must be running.
void destroy_at_deadline(const SandboxRecord& record);
bool is_destroyed_at_deadline(const SandboxRecord& record);
// Call it before the sandbox starts, with its folder locked.
void forget_expiry(const SandboxRecord& record);

// The daemon calls this when the deadline has come. Returns true if the sandbox is to be destroyed.
bool mark_expired(const SandboxRecord& record);
bool is_expired(const SandboxRecord& record);
// Destroys the sandbox, unless it was started again meanwhile. The daemon must have let go of its lock.
void destroy_if_expired(const SandboxRecord& record);

}  // namespace hive
