#pragma once

#include "policy/recipe.h"

namespace hive {

// What is stored of a named sandbox. It is enough to release or destroy it, whatever became of the config.
struct SandboxRecord {
  std::string name;
  Path folder;
  std::string id;  // Random. Names its container, Pod and image.
  ProviderKind provider = ProviderKind::jail;
  std::string environment;
  std::string tenant;
  // These stick, so that a later call without them is not confined less.
  Flags flags;
  Environment variables;
  std::string space;  // Its Kubernetes namespace.
  bool evolving = false;
  bool provisions = false;  // It only runs the init script, to become a snapshot.

  // The workspace and the home folder: what a snapshot is a copy of.
  [[nodiscard]] Path tree() const { return folder / "tree"; }
  // Locked for as long as it has a holder.
  [[nodiscard]] Path run_folder() const { return folder / "run"; }
  [[nodiscard]] Path socket() const { return run_folder() / "socket"; }
  [[nodiscard]] Path log() const { return run_folder() / "log"; }
  [[nodiscard]] Path history() const { return folder / "commands.jsonl"; }
  // For a provider with no snapshots: there once the environment's set-up has run.
  [[nodiscard]] Path set_up_mark() const { return folder / "set-up"; }
  // There from when an evolving sandbox starts until it is saved.
  [[nodiscard]] Path unsaved_mark() const { return folder / "unsaved"; }
};

Path sandboxes_folder();
std::optional<SandboxRecord> find_sandbox(const std::string& name);
// Throws if there is none.
SandboxRecord stored_sandbox(const std::string& name);
void store_sandbox(const SandboxRecord& record);

// A sandbox as one caller wants it.
struct Sandbox : SandboxRecord {
  Recipe recipe;
  Policy policy;
  Flags lifetime_flags;

  // Of the parts of the policy that cannot change while it runs.
  [[nodiscard]] std::string fingerprint() const;
  // What each command gets from `--env` and the config.
  [[nodiscard]] Environment command_variables() const;
};

// From the stored record if there is one, the config and the flags. Stores nothing.
Sandbox describe_sandbox(const std::string& name, const Flags& flags);
Sandbox describe_sandbox(SandboxRecord record, const Flags& flags);

Lifetime with_flags(Lifetime lifetime, const Flags& flags);

}  // namespace hive
