#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "plan/plan.h"

// This header is private to the decision. It declares the steps that the modes share, by source file.

namespace hive {

// A draft is a plan that is still being decided, with what its steps need to share.
struct Draft {
  const Request& request;
  Machine& machine;
  UserFolders folders;
  Plan plan;
  Path workspace;
  // If the workspace is a part of a repository, these are that repository's top and the untracked paths
  // around it.
  std::optional<Path> enclosing_top;
  Paths untracked_around;
  // These are the request's arguments, without the choices that a posture passes on.
  Strings args = request.args;
  // The user has told the CLI to write nothing.
  bool is_read_only = false;
  // These are the values of the placeholders in the matrix's templates.
  Variables variables = launch_variables();
  Port listener_port = proxy_port;
  // At least one model endpoint is not the CLI's default.
  bool redirected = false;
  // These placeholder keys and base URLs outrank every other source of variables.
  Environment endpoint_values;
  // These are the URLs that the operator has set for each endpoint, provider or setting. A login may go
  // there.
  std::map<std::string, Strings> own_urls;
  // The operator's git trusts the certificates in these files.
  Paths git_certificates;
  // A posture's JSON in one of these variables is merged into the user's, which is given here.
  Environment json_below_variables;
  // In the jail and in containers, the agent sees its home folder and the run's own files at these paths.
  Path home_inside;
  Path files_folder;
  // These are mounted besides the roots. The reduced jail grants the sources of the read and write ones
  // instead.
  std::vector<Mount> extra_mounts;
  // These JSON merge patches are applied to the agent's copies of the operator's settings. The paths are
  // relative to the home folder.
  std::map<Path, std::string> settings_patches;

  [[nodiscard]] const Policy& policy() const { return request.policy; }
  [[nodiscard]] const Profile& profile() const { return request.profile; }
  [[nodiscard]] const Common& common() const { return request.matrix->common; }
  // The request must have a backend.
  [[nodiscard]] const Backend& backend() const { return *request.backend; }
};

Draft new_draft(const Request& request, Machine& machine);

// This script takes the place of a denied tool.
inline constexpr const char* refusing_stand_in =
    "#!/bin/sh\necho \"hive-launch: ${0##*/} is denied here: it changes the host's state\" >&2\nexit 126\n";

// No more loopback ports than this can be forwarded and published together.
inline constexpr size_t max_ports = 100;

// The search for the repositories in a work folder ends after this many of them, or this many folders.
inline constexpr size_t max_separate_repositories = 32;
inline constexpr size_t max_searched_folders = 1000;

// The kernel follows this many symlinks in one path.
inline constexpr int max_symlink_hops = 40;

// roots.cpp

// Resolves the symlinks in as much of the path as exists.
Path resolved(Machine& machine, const Path& path);
// Refuses the home folder and every folder above it. `role` names the path in the message.
void refuse_too_wide(Draft& draft, const Path& real, std::string_view role);
// Grants the workspace, the start folder, --write, --read and a linked worktree's git folder.
void grant_roots(Draft& draft);
// Adds a read root that exists, and returns its real path.
Path grant_read_path(Draft& draft, const Path& path);
// Returns HIVE_AGENT_CACHE_DIR if that is set, and otherwise `fallback`.
Path cache_root(Draft& draft, const Path& fallback);
void grant_cache(Draft& draft, const Path& cache);
// Returns where the operator's copy of a login is kept.
Path login_file(const Draft& draft, const Login& login);
// Plans files, by name, that an agent in local mode can read but not write. Returns their folder.
Path add_own_files(Draft& draft, const FileContents& files);

// hiding.cpp
//
// Each of these fills in the plan's hidden paths, and warns or refuses where its boundary cannot hide one.
// The caller must have set the plan's mode and granted all roots. Later entries of a list must lie on top of
// earlier ones.

// Covers the secrets that `mounts` would show, and holds the folders above them in place. `agent` is the
// agent's account on the host.
void hide_with_mounts(Draft& draft, std::vector<Mount>& mounts, Account agent);
// Adds the holes that the reduced jail leaves in its read grants.
void hide_with_landlock(Draft& draft, std::vector<Mount>& grants);
// Lists the paths that a CLI's own sandbox is told to hide.
void hide_with_native_sandbox(Draft& draft);

// variables.cpp

// Passes on the variables that `allowed` matches and those that the backend needs, and points build tools at
// the cache.
void build_environment(Draft& draft, const Strings& allowed);

// invocation.cpp

// Checks the request against the backend's row, and sets the row's placeholders.
void read_backend_choices(Draft& draft);
// Returns the command that starts the CLI in `posture`. The roots and variables must be settled by now.
Command backend_command(const Draft& draft, std::string_view posture);
// Sets <configured_folders> to the folders in which a repository has its own config for the CLI.
void find_repository_config(Draft& draft);
// Returns the posture that the operator's variable picks, if that variable is set.
std::optional<std::string> pinned_posture(const Draft& draft);

// restrictions.cpp

// Sets the placeholders of the row's `restrictions`, from the CLI's arguments and settings.
void read_restrictions(Draft& draft);
// Makes the roots read-only if the user chose that, because the CLI's own sandbox cannot start in ours.
void withdraw_write_access(Draft& draft);

// instructions.cpp

// Gathers the instructions that a CLI would miss in local mode, and names what else it will not load.
void pass_instructions(Draft& draft);

// program.cpp

// Finds the CLI on the host's PATH, or throws.
Path installed_program(Draft& draft);

// agent_folders.cpp

// Gives the agent a home and a build cache of its own, which belong to the account `agent`.
void grant_agent_folders(Draft& draft, Account agent);

// setup.cpp

// The caller must have set the draft's `home_inside` and `files_folder`, and have decided the proxy.
void decide_setup(Draft& draft);

// conversations.cpp

// The caller must have set the limits of the plan's set-up.
void decide_conversations(Draft& draft);

// git_setup.cpp

// Passes on the operator's git settings without their secrets, in files below `temp`. A profile that does not
// share the operator's set-up gets a default identity instead.
void pass_git_preferences(Draft& draft, const Path& temp, bool agent_owns_workspace);
// Does what is needed in local mode, where git reads the operator's own settings.
void adjust_local_git(Draft& draft);

// tool_settings.cpp

// Tells whether the operator's settings for package managers and compilers go inside.
bool copies_tool_settings(const Draft& draft);
// The caller must have set the draft's `home_inside`.
void pass_tool_settings(Draft& draft);

// stray_writes.cpp

// Has init name what the agent leaves in its home. `mounts` must be complete, and is empty in the reduced
// jail.
void watch_stray_writes(Draft& draft, const std::vector<Mount>& mounts);
// Makes the folders around the workspace read-only, where they are only mount points in the jail.
void seal_surrounding_folders(Draft& draft, std::vector<Mount>& mounts);

// workspace_secrets.cpp

// Finds the files that --hide and --protect name, or mentions one that --hide should. The caller must have
// called grant_roots().
void find_workspace_secrets(Draft& draft);
// Returns the paths inside a write root that --protect or --read makes read-only.
Paths read_only_paths(Draft& draft);
// For a boundary that cannot take anything out of a write root, this refuses --hide and --protect, and warns
// of --read.
void refuse_exceptions_in_write_roots(Draft& draft, std::string_view boundary);

// mounts.cpp

// Returns the mounts for the write roots, with git's settings separate and `.git` held in place. `may_stack`
// says that the boundary accepts several mounts on one target, which container engines do not.
std::vector<Mount> write_mounts(Draft& draft, bool may_stack);
// Puts each folder before the paths inside it.
void sort_by_target(std::vector<Mount>& mounts);

// separate_git.cpp

// Chooses the git folders for which the agent gets settings of its own, and returns their mounts.
std::vector<Mount> separate_git_mounts(Draft& draft, bool can_hold_links);
// Returns the top repositories' configs that are plain files for the agent, which a CLI's own sandbox can
// hold.
Paths plain_git_configs(Draft& draft);

// limits.cpp

struct LimitRequest {
  std::string_view name;
  std::string amount;
  // The policy has this limit, whether by default or not.
  bool wanted;
  // The operator chose the amount.
  bool asked;
};
std::array<LimitRequest, 3> limit_requests(const Limits& limits);
// Returns whether `limit` is to be applied. One that cannot be held is refused if the operator asked for it,
// and is otherwise added to `left_out`.
bool settle_limit(Draft& draft, const LimitRequest& limit, const Answer& holdable, Strings& left_out);
// Returns the mount of an empty folder in memory.
Mount scratch_mount(Draft& draft, const Path& folder);

// jail_limits.cpp

// The jail's tier must be chosen by now.
void choose_jail_limits(Draft& draft, JailSpec& jail);

// managed_workspace.cpp

// Returns where the agent sees a path of the host's.
Path inside_path(const Draft& draft, const Path& path);
// Sets HOME, TMPDIR and the like for a managed workspace, whose paths inside are not the host's.
void set_managed_variables(Draft& draft, const Path& home, const Path& temp);

// network.cpp

// Decides the proxy's rules, and sets the variables that lead to it. The run's own files go in `files`.
void decide_proxy(Draft& draft, const Path& files);
// Points the CLI at the operator's own model endpoints. This is for local mode, which has no proxy.
void use_own_endpoints(Draft& draft);
// Passes on the operator's package mirrors as variables, because the jail hides the files that name them.
// Returns their origins.
Strings pass_mirrors(Draft& draft);

// briefing.cpp

// Puts `hive-launch why` inside, with the variables through which later grants are found.
void prepare_for_grants(Draft& draft);
// Sets the placeholders with which the row tells the agent that it is confined.
void brief_agent(Draft& draft, const ProxySpec& proxy);

// access.cpp and checkpoint_spec.cpp

// The rest of the plan must be decided by now.
void describe_access(Draft& draft);
// The first of the folders is the workspace. The git folders are added to them.
void decide_checkpoint(Draft& draft, Paths folders);

// certificates.cpp

// Copies the operator's CA bundles to files below `temp`. Behind a proxy that inspects TLS, no certificate
// verifies without them.
void pass_certificates(Draft& draft, const Path& temp);

// view.cpp

// The jail shows this much of the host, read-only: the system, and the programs on PATH with their packages.
struct HostView {
  Paths shown;
  // These links lie on the way to the shown paths, and to the roots as the operator spelled them.
  std::map<Path, Path> symlinks;
  // The reduced jail lets the names in these folders, and below them, be listed.
  Paths listed;
  Paths denied_programs;
  Environment toolchain_homes;
  // These files at the top of the operator's home choose a toolchain's version. Each is given by its name.
  FileContents version_files;
};
HostView view_of_host(Draft& draft);

// local.cpp, container.cpp and jail.cpp

// Returns false if the CLI is too old to have its sandbox, and must go to the jail instead.
bool decide_local(Draft& draft);
// Returns the first engine that works and has the image. If there is none, `works` says why.
Engine find_engine(Draft& draft);
// For these two, the caller must have called grant_roots() and read_backend_choices().
void decide_container(Draft& draft, const Engine& engine);
void decide_jail(Draft& draft);

}  // namespace hive
