#pragma once

#include "sandbox/host/snapshots.h"

namespace hive {

// Stops the sandbox and keeps its files. An evolving sandbox also saves its work.
void release_sandbox(const std::string& name);
// Stops the sandbox, and makes its files its environment's snapshot.
void save_sandbox(const std::string& name);
void destroy_sandbox(const std::string& name);
// Removes the sandbox. The caller must have locked its folder and stopped its daemon.
void erase_sandbox(const SandboxRecord& record);

// Runs the environment's set-up on a fresh machine, and makes the result its shared snapshot.
void initialise_snapshot(const Sandbox& like, const Flags& flags);

// Gives a new sandbox its files, from its tenant's snapshot or else from the shared one, which is made when
// it is first needed. Returns the snapshots that were copied from, or nothing if the sandbox starts empty.
std::optional<Snapshots> give_first_tree(const Sandbox& sandbox);

// Describes a sandbox of this environment that is never stored, for the commands that act on snapshots.
Sandbox sandbox_of_environment(const std::string& environment, Flags flags);

}  // namespace hive
