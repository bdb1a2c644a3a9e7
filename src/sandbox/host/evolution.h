#pragma once

#include "sandbox/host/sandbox.h"

namespace hive {

// How an evolving sandbox's work gets into its snapshot.

// Before it starts.
void mark_unsaved(const Sandbox& sandbox);
// Whether anything has changed since then. One that only looked must not displace another's work.
bool has_unsaved_work(const SandboxRecord& record);
// With the run folder locked and nothing running.
void save_unsaved_work(const SandboxRecord& record);

}  // namespace hive
