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

  [[nodiscard]] const Policy& policy() const { return request.policy; }
  [[nodiscard]] const Common& common() const { return request.matrix->common; }
  [[nodiscard]] const Backend& backend() const { return *request.backend; }
};

// roots.cpp

// With the symlinks resolved in as much of it as exists.
Path resolved(Machine& machine, const Path& path);
// The workspace, the start folder, --write, --read and a linked worktree's git folder.
void grant_roots(Draft& draft);
// The folder under which build caches are kept.
Path cache_root(Draft& draft);
void grant_cache(Draft& draft, const Path& cache);

// variables.cpp

// Passes on what `allowed` matches, and what the backend needs, and points the caches at <cache>.
void build_environment(Draft& draft, const Strings& allowed);
void add_git_setting(Environment& env, const std::string& key, const std::string& value);

// invocation.cpp

// Checks the request against the row, and sets the row's placeholders.
void read_backend_choices(Draft& draft);
// Draft's command, as the CLI is started in `posture`.
Command backend_command(const Draft& draft, std::string_view posture);
// The CLI on the host's PATH.
Path installed_program(Draft& draft);

// local.cpp

void decide_local(Draft& draft);

}  // namespace hive
