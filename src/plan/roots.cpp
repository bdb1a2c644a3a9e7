#include <deque>

#include "plan/draft.h"
#include "support/files.h"

namespace hive {
namespace {

// The repository or an earlier agent chose where a link in the workspace leads, so following it would let
// them widen the grant.
void refuse_link_out_of_workspace(const Draft& draft, const Path& spelled, const Path& real) {
  if (!draft.workspace.empty() && is_within_any(spelled, {draft.workspace, draft.policy().workspace}) &&
      !is_within(real, draft.workspace)) {
    fail(Status::refused, "{} leads out of the workspace, to {}; name that path if you mean it", spelled,
         real);
  }
}

// The same holds for every other folder that an agent can write, wherever on the way the link lies.
void refuse_agents_links(Draft& draft, const Path& spelled, const Path& real) {
  Paths writable = draft.plan.write_roots;
  if (draft.plan.home) writable.push_back(draft.plan.home->folder);
  std::deque<Path> rest(spelled.begin(), spelled.end());
  Path reached;
  for (int hops = 0; !rest.empty() && hops < max_symlink_hops;) {
    const Path next = tidy(reached / rest.front());
    rest.pop_front();
    const auto target = draft.machine.read_link(next);
    if (!target) {
      reached = next;
      continue;
    }
    if (is_within_any(next, writable) && !is_within_any(real, writable))
      fail(Status::refused,
           "{} leads to {}, through a link that an agent could have made; name that path if you mean it",
           spelled, real);
    rest.insert(rest.begin(), target->begin(), target->end());
    ++hops;
  }
}

Path grant_folder(Draft& draft, const Path& spelled, std::string_view role) {
  const auto facts = draft.machine.inspect(spelled);
  if (!facts) fail(Status::usage, "{} {} does not exist; create it or name another folder", role, spelled);
  if (!facts->is_folder) fail(Status::usage, "{} {} is not a folder; name a folder", role, spelled);
  refuse_too_wide(draft, facts->real, role);
  refuse_link_out_of_workspace(draft, spelled, facts->real);
  append_unique(draft.plan.write_roots, facts->real);
  return facts->real;
}

void grant_repository(Draft& draft, const Repository& repository) {
  draft.plan.repositories.at_top.push_back(repository);
  if (!is_within_any(repository.git_folder, draft.plan.write_roots)) {
    refuse_too_wide(draft, repository.git_folder, "the git folder");
    draft.plan.write_roots.push_back(repository.git_folder);
  }
  append_unique(draft.variables["git_folders"], repository.git_folder.native());
  if (repository.worktree_folder) draft.variables["worktree_folders"].push_back(*repository.worktree_folder);
}

void protect_repositories_in(Draft& draft, const Path& folder) {
  ProtectedRepositories& repositories = draft.plan.repositories;
  if (contains(repositories.work_folders, folder)) return;
  repositories.work_folders.push_back(folder);
  if (const auto repository = draft.machine.repository(folder)) grant_repository(draft, *repository);
}

// Git takes a file that it cannot see for a deleted one, so the rest of the tree is shown read-only. What is
// tracked could be read from the git folder anyway, and what is not is hidden. Returns why that cannot be
// done, if it cannot.
std::string grant_enclosing_repository(Draft& draft, const Path& top) {
  constexpr size_t max_untracked = 1000;
  if (draft.policy().git_settings == GitSettingsChoice::shared) return "--git-settings is shared";
  const auto repository = draft.machine.repository(top);
  if (!repository) return "its git folder does not point back at it";
  if (draft.request.mode != Mode::local) {
    auto untracked = draft.machine.untracked(top, draft.workspace);
    if (!untracked) return "git cannot list its files";
    if (untracked->size() > max_untracked)
      return text("it has over {} untracked paths to hide", max_untracked);
    draft.untracked_around = std::move(*untracked);
    draft.plan.read_roots.push_back(top);
  }
  draft.enclosing_top = top;
  grant_repository(draft, *repository);
  return {};
}

void find_enclosing_repository(Draft& draft) {
  if (draft.machine.exists(draft.workspace / ".git")) return;
  const Path home = resolved(draft.machine, draft.folders.home);
  for (Path folder = draft.workspace.parent_path(); !is_within(home, folder); folder = folder.parent_path()) {
    if (!draft.machine.exists(folder / ".git")) continue;
    if (is_within_any(folder, draft.plan.write_roots)) return;
    const std::string obstacle = grant_enclosing_repository(draft, folder);
    if (obstacle.empty()) return;
    return draft.plan.warnings.push_back(
        text("the workspace is only a part of the repository {0}, and {1}, so commits will fail; pass "
             "--workspace {0} "
             "for all of it",
             folder, obstacle));
  }
}

}  // namespace

Path resolved(Machine& machine, const Path& path) {
  if (const auto facts = machine.inspect(path)) return facts->real;
  return path.has_relative_path() ? resolved(machine, path.parent_path()) / path.filename() : path;
}

void refuse_too_wide(Draft& draft, const Path& real, std::string_view role) {
  if (real == "/" || is_within(resolved(draft.machine, draft.folders.home), real)) {
    fail(
        Status::refused,
        "{} {} would give the agent your whole home folder or more; choose a folder that holds only the work",
        role, real);
  }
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
  const Profile& profile = draft.profile();
  for (const Path& folder : Paths(plan.write_roots)) {
    // The operator's git never runs in a named sandbox's files.
    if (profile.protects_workspace || folder != draft.workspace) protect_repositories_in(draft, folder);
  }
  if (!profile.has_managed_workspace) find_enclosing_repository(draft);

  for (const Path& path : policy.read) {
    // A missing path in a work folder is protected instead.
    if (draft.machine.inspect(path) ||
        !is_within_any(resolved(draft.machine, path), plan.repositories.work_folders))
      grant_read_path(draft, path);
  }
}

Path grant_read_path(Draft& draft, const Path& path) {
  const auto facts = draft.machine.inspect(path);
  if (!facts) fail(Status::usage, "the read path {} does not exist; correct it or leave it out", path);
  refuse_link_out_of_workspace(draft, path, facts->real);
  refuse_agents_links(draft, path, facts->real);
  if (draft.request.mode != Mode::local) refuse_too_wide(draft, facts->real, "the read path");
  append_unique(draft.plan.read_roots, facts->real);
  return facts->real;
}

Path cache_root(Draft& draft, const Path& fallback) {
  Path root = resolved(draft.machine, draft.policy().cache_root.value_or(fallback));
  refuse_too_wide(draft, root, "HIVE_AGENT_CACHE_DIR");
  return root;
}

void grant_cache(Draft& draft, const Path& cache) {
  append_unique(draft.plan.write_roots, cache);
  draft.variables["cache"] = {cache};
}

Path add_own_files(Draft& draft, const FileContents& files) {
  Path folder = resolved(draft.machine, draft.folders.state) / "files" / digest(pack_map(files));
  if (is_within_any(folder, draft.plan.write_roots)) {
    append_unique(draft.plan.warnings, text("WARNING: the agent can change the launcher's own files in {}; "
                                            "move XDG_STATE_HOME out of the write roots",
                                            draft.folders.state));
  }
  draft.plan.private_folders.push_back(folder);
  for (const auto& [name, content] : files)
    draft.plan.files[folder / name] = {content, content.starts_with("#!") ? 0700U : 0600U};
  return folder;
}

Path login_file(const Draft& draft, const Login& login) {
  const auto moved = lookup(draft.request.env, login.folder_variable);
  return moved && moved->starts_with('/') ? tidy(*moved) / login.file.filename()
                                          : draft.folders.home / login.file;
}

}  // namespace hive
