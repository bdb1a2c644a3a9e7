#pragma once

#include "sandbox/host/snapshots.h"

namespace hive {

// Stops it and keeps its files. An evolving one saves its work.
void release_sandbox(const std::string& name);
// Stops it, and makes its files its environment's snapshot.
void save_sandbox(const std::string& name);
void destroy_sandbox(const std::string& name);
// With its folder locked and nothing running.
void erase_sandbox(const SandboxRecord& record);

// Runs the environment's set-up on a fresh machine, and makes the result its shared snapshot.
void initialise_snapshot(const Sandbox& like, const Flags& flags);

// From its tenant's snapshot or the shared one, which is made at first need. Gives the line that it came
// from.
std::optional<Snapshots> give_first_tree(const Sandbox& sandbox);

// A sandbox of this environment, which is never stored. For the commands that act on snapshots.
Sandbox sandbox_of_environment(const std::string& environment, Flags flags);

}  // namespace hive
