#pragma once

#include "policy/recipe.h"

namespace hive {

// What is stored about a named sandbox. It is enough to release or destroy the sandbox, even if the config
// has changed or is gone.
struct SandboxRecord {
  std::string name;
  Path folder;
  std::string id;  // This random id names its container, Pod and image.
  ProviderKind provider = ProviderKind::jail;
  std::string environment;
  std::string tenant;
  // The flags and variables are stored, so that a later call without them is not confined less.
  Flags flags;
  Environment variables;
  std::string space;  // This is its Kubernetes namespace.
  bool evolving = false;
  bool provisions = false;  // Such a sandbox only runs the set-up, and then becomes a snapshot.

  // The tree holds the workspace and the home folder. A snapshot is a copy of it.
  [[nodiscard]] Path tree() const { return folder / "tree"; }
  // The sandbox daemon keeps this folder locked for as long as it runs.
  [[nodiscard]] Path run_folder() const { return folder / "run"; }
  [[nodiscard]] Path socket() const { return run_folder() / "socket"; }
  [[nodiscard]] Path log() const { return run_folder() / "log"; }
  [[nodiscard]] Path history() const { return folder / "commands.jsonl"; }
  // With a provider that has no snapshots, this file exists once the environment's set-up has run.
  [[nodiscard]] Path setup_mark() const { return folder / "set-up"; }
  // This file exists from when an evolving sandbox starts until it is saved.
  [[nodiscard]] Path unsaved_mark() const { return folder / "unsaved"; }
};

// A record's flags hold NetworkPolicy::only under this name. No command line has such a flag.
inline constexpr const char* only_hosts_flag = "only-hosts";

Path sandboxes_folder();
std::optional<SandboxRecord> find_sandbox(const std::string& name);
// Works like find_sandbox(), but checks the name, and throws if there is no such sandbox.
SandboxRecord stored_sandbox(const std::string& name);
void store_sandbox(const SandboxRecord& record);

// A sandbox's record, together with what the config and one caller's flags ask for.
struct Sandbox : SandboxRecord {
  Recipe recipe;
  Policy policy;
  Flags lifetime_flags;

  // Returns a digest of the parts of the policy that cannot change while the sandbox runs. It is compared
  // with that of a daemon which may be from an earlier version, so the same policy must keep its digest.
  [[nodiscard]] std::string fingerprint() const;
  // Returns the variables that each command gets from `--env` and the config.
  [[nodiscard]] Environment command_variables() const;
};

// Combines the stored record, if there is one, with the config and the flags. Nothing is stored.
Sandbox describe_sandbox(const std::string& name, const Flags& flags);
Sandbox describe_sandbox(SandboxRecord record, const Flags& flags);

// Returns the flags that apply to one command, and are not stored.
Flags command_flags(const Flags& flags);

Lifetime with_flags(Lifetime lifetime, const Flags& flags);

}  // namespace hive
