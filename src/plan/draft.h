#pragma once

#include "plan/plan.h"

namespace hive {

// A plan in the making. Each mode's decision builds on the same steps.
struct Draft {
  const Request& request;
  Machine& machine;
  UserFolders folders;
  Plan plan;
  Path workspace;
  Variables variables = launch_variables();
  Port listener_port = proxy_port;
  bool redirected = false;      // Some endpoint is not the CLI's default.
  Environment endpoint_values;  // Placeholders and base URLs, which outrank all else.

  [[nodiscard]] const Policy& policy() const { return request.policy; }
  [[nodiscard]] const Profile& profile() const { return request.profile; }
  [[nodiscard]] const Common& common() const { return request.matrix->common; }
  [[nodiscard]] const Backend& backend() const { return *request.backend; }
};

Draft new_draft(const Request& request, Machine& machine);

// Takes the place of a denied tool.
inline constexpr const char* refusing_stand_in =
    "#!/bin/sh\necho \"hive-launch: ${0##*/} is denied here: it changes the host's state\" >&2\nexit 126\n";

// roots.cpp

// With the symlinks resolved in as much of it as exists.
Path resolved(Machine& machine, const Path& path);
void refuse_too_wide(Draft& draft, const Path& real, std::string_view role);
// The workspace, the start folder, --write, --read and a linked worktree's git folder.
void grant_roots(Draft& draft);
// HIVE_AGENT_CACHE_DIR, else `fallback`.
Path cache_root(Draft& draft, const Path& fallback);
void grant_cache(Draft& draft, const Path& cache);
// Token files and logins, but for those that the operator granted.
Paths token_paths(Draft& draft);
Path login_file(const Draft& draft, const Login& login);

// Files that the agent can read and not write, by name. Gives their folder.
Path add_own_files(Draft& draft, const Environment& files);

// variables.cpp

// Passes on what `allowed` matches, and what the backend needs, and points the caches at <cache>.
void build_environment(Draft& draft, const Strings& allowed);

// invocation.cpp

// Checks the request against the row, and sets the row's placeholders.
void read_backend_choices(Draft& draft);
// Draft's command, as the CLI is started in `posture`.
Command backend_command(const Draft& draft, std::string_view posture);
// The CLI on the host's PATH.
Path installed_program(Draft& draft);

// Sets <configured_folders>.
void find_repository_config(Draft& draft);
// The posture that the operator's variable picks, if it is set.
std::optional<std::string> pinned_posture(const Draft& draft);

// enclosure.cpp: what the jail and containers share.

// The workspace's own cache, and the backend's own home.
void grant_own_folders(Draft& draft, Account agent);
// The operator's name and harmless git preferences, in files below `temp`.
void pass_git_preferences(Draft& draft, const Path& temp, bool agent_owns_workspace);
// Mounts for the write roots, with hooks read-only and `.git` held in place.
std::vector<Mount> write_mounts(Draft& draft, bool may_stack);
// Whether `limit` is to be applied. Refuses one that was asked for and cannot be held.
struct LimitRequest {
  std::string_view name;
  std::string amount;
  bool wanted;
  bool asked;
};
std::array<LimitRequest, 3> limit_requests(const Limits& limits);
bool settle_limit(Draft& draft, const LimitRequest& limit, const Answer& holdable, Strings& left_out);

// The operator's CA bundles, as files below `temp`.
void pass_certificates(Draft& draft, const Path& temp);

// own_place.cpp

// Where the agent sees a path of the host's.
Path inside_path(const Draft& draft, const Path& path);
void set_own_variables(Draft& draft, const Path& home, const Path& temp);
void give_own_git_identity(Draft& draft, const Path& temp);

// network.cpp

// The proxy's rules, and the variables that lead to it. `files` is where the run's own files go.
void decide_proxy(Draft& draft, const Path& files);
// For local mode: points the CLI at the operator's own endpoints.
void use_own_endpoints(Draft& draft);
// The operator's package mirrors, as variables, for a jail that hides their config files.
void pass_mirrors(Draft& draft);

// view.cpp

// What the jail shows of the host, read-only: the system, and the programs on PATH with their packages.
struct HostView {
  Paths shown;
  std::map<Path, Path> symlinks;  // On the way to those, and to the operator's spellings of the roots.
  Paths denied_programs;
  Environment toolchain_homes;
};
HostView view_of_host(Draft& draft);

// A file for each mode.

// False if the CLI is too old for its sandbox, and must go to the jail.
bool decide_local(Draft& draft);
// The first engine that works and has the image; else why there is none.
Engine find_engine(Draft& draft);
void decide_container(Draft& draft, const Engine& engine);
void decide_jail(Draft& draft);

}  // namespace hive
