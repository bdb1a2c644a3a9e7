#pragma once

#include "sandbox/host/sandbox.h"

namespace hive {

// These functions get an evolving sandbox's work into its environment's snapshot.

// Records the time from which changes count as unsaved. Call it before the sandbox starts.
void mark_unsaved(const Sandbox& sandbox);
// Tells whether anything has changed since that time. A sandbox that only read its files must not displace
// another sandbox's work.
bool has_unsaved_work(const SandboxRecord& record);
// Saves the work, if there is any. The caller must have locked the run folder and stopped the sandbox.
void save_unsaved_work(const SandboxRecord& record);

}  // namespace hive
