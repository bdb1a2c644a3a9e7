#pragma once

#include "sandbox/host/sandbox.h"

namespace hive {

// These functions carry work between an evolving sandbox and its environment's snapshot.

// Call this before any sandbox starts, with its run folder locked. An evolving one gets the current snapshot
// if that is newer and it has no work of its own to lose. From then on, its changes count as unsaved.
void prepare_evolution(const Sandbox& sandbox);
// Tells whether anything has changed since that time. A sandbox that only read its files must not displace
// another sandbox's work.
bool has_unsaved_work(const SandboxRecord& record);
// Saves the work, if there is any. The caller must have locked the run folder and stopped the sandbox.
void save_unsaved_work(const SandboxRecord& record);

}  // namespace hive
