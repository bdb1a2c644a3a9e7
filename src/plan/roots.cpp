#include "plan/draft.h"
#include "support/files.h"

namespace hive {
namespace {

void refuse_too_wide(Draft& draft, const Path& real, std::string_view role) {
  if (real == "/" || is_within(resolved(draft.machine, draft.folders.home), real)) {
    fail(
        Status::refused,
        "{} {} would give the agent your whole home folder or more; choose a folder that holds only the work",
        role, real);
  }
}

Path grant_folder(Draft& draft, const Path& spelled, std::string_view role) {
  const auto facts = draft.machine.inspect(spelled);
  if (!facts) fail(Status::usage, "{} {} does not exist; create it or name another folder", role, spelled);
  if (!facts->is_folder) fail(Status::usage, "{} {} is not a folder; name a folder", role, spelled);
  refuse_too_wide(draft, facts->real, role);
  append_unique(draft.plan.write_roots, facts->real);
  return facts->real;
}

void guard_repositories_in(Draft& draft, const Path& folder) {
  GuardedRepositories& guarded = draft.plan.repositories;
  if (contains(guarded.work_folders, folder)) return;
  guarded.work_folders.push_back(folder);
  const auto repository = draft.machine.repository(folder);
  if (!repository) return;
  guarded.at_top.push_back(*repository);
  if (!is_within_any(repository->git_folder, draft.plan.write_roots)) {
    grant_folder(draft, repository->git_folder, "the git folder");
  }
  append_unique(draft.variables["git_folders"], repository->git_folder.native());
  if (repository->worktree_folder)
    draft.variables["worktree_folders"].push_back(*repository->worktree_folder);
}

}  // namespace

Path resolved(Machine& machine, const Path& path) {
  if (const auto facts = machine.inspect(path)) return facts->real;
  return path.has_relative_path() ? resolved(machine, path.parent_path()) / path.filename() : path;
}

void grant_roots(Draft& draft) {
  const Policy& policy = draft.policy();
  Plan& plan = draft.plan;
  draft.workspace = grant_folder(draft, policy.workspace, "the workspace");
  plan.command.cwd =
      policy.start_folder ? grant_folder(draft, *policy.start_folder, "HIVE_AGENT_CWD") : draft.workspace;
  for (const Path& folder : policy.write) grant_folder(draft, folder, "the write folder");
  draft.variables["workspace"] = {draft.workspace};
  draft.variables["work_folders"] = to_strings(plan.write_roots);
  for (const Path& folder : Paths(plan.write_roots)) guard_repositories_in(draft, folder);

  for (const Path& path : policy.read) {
    const auto facts = draft.machine.inspect(path);
    if (!facts) fail(Status::usage, "the read path {} does not exist; correct it or leave it out", path);
    append_unique(plan.read_roots, facts->real);
  }
}

Path cache_root(Draft& draft) {
  Path root =
      resolved(draft.machine, draft.policy().cache_root.value_or(draft.folders.cache / "agent-build"));
  refuse_too_wide(draft, root, "HIVE_AGENT_CACHE_DIR");
  return root;
}

void grant_cache(Draft& draft, const Path& cache) {
  draft.plan.private_folders.push_back(cache);
  append_unique(draft.plan.write_roots, cache);
  draft.variables["cache"] = {cache};
}

}  // namespace hive
