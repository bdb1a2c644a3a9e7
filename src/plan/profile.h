#pragma once

#include "policy/policy.h"

namespace hive {

// A profile says whose run this is, as a set of separate choices. The decision asks about each choice, and
// never about the kind of run. The default is the profile of an operator's own `run` or `exec`.
struct Profile {
  // A kick is an unattended run on a fresh clone. Nothing of the operator's goes in but the toolchains.
  static Profile for_kick(Path home, Paths secrets);
  // A named sandbox lasts, and its only command is the exec server. It gets only the system's programs and
  // the installed CLIs.
  static Profile for_sandbox(Path home, Paths secrets);

  // If set, this is the agent's home, in place of the backend's kept home and the workspace's build cache.
  std::optional<Path> private_home;
  // The launcher made the workspace. The agent sees it at /workspace, and is the user `dev` in /home/dev. A
  // profile with this choice must also have a private home.
  bool has_managed_workspace = false;
  // The operator's git preferences go inside, and so do those credentials that the proxy cannot hold.
  bool shares_operator_setup = true;
  // Without the set-up, an agent that has no model key still gets placeholders for the operator's login.
  bool borrows_login = false;
  // The operator's toolchains are visible, and the variables that the matrix lists are passed on.
  bool shares_toolchains = true;
  // The operator's git may later run in the workspace, so its hooks and config are protected.
  bool protects_workspace = true;
  // In the jail, the default limits only stop a runaway, and scale with the machine. Otherwise they are a
  // container's.
  bool scales_limits = true;
  // The command is the exec server, which starts the callers' commands for as long as the sandbox runs.
  bool runs_exec_server = false;
  // These paths are hidden too, should they lie in a folder that the agent can see.
  Paths secrets;
  std::string sandbox_name;
  std::optional<std::string> container_name;
  // When the container stops, its writable root is kept as this image.
  std::optional<std::string> commit_as;
};

inline constexpr const char* inside_workspace = "/workspace";
inline constexpr const char* inside_home = "/home/dev";
inline constexpr const char* exec_server_command = "sandbox-resident";

// Returns a git identity for a managed workspace, so that a commit just works. It is installed as the
// system's config file, so that whatever the agent sets with `git config` outranks it.
std::string own_git_config();

// No container's agent may be root, so root hands a managed workspace over to this account.
Account managed_workspace_account(const Policy& policy);

}  // namespace hive
