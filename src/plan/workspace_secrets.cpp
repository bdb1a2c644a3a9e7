// This file finds the files in a workspace that the agent may not read, or may not write. hiding.cpp and
// mounts.cpp enforce that.

#include "plan/secret_paths.h"
#include "policy/secrets.h"
#include "support/files.h"
#include "support/glob.h"

namespace hive {
namespace {

// Each one costs a mount.
constexpr size_t max_hidden_files = 1000;

// A pattern without a slash matches at any depth. Returns the patterns relative to `folder`.
Strings globs_below(const Draft& draft, const Strings& patterns, const Path& folder) {
  const Path& workspace = draft.workspace;
  Strings globs;
  for (const auto& pattern : patterns) {
    if (!mentions(pattern, "/")) {
      globs.push_back("**/" + pattern);
    } else if (pattern.starts_with("**/") || (!pattern.starts_with('/') && folder == workspace)) {
      globs.push_back(pattern);
    } else if (pattern.starts_with('/')) {
      const Path spelling = folder == workspace ? draft.policy().workspace : folder;
      for (const auto& start : {escape_glob(folder), escape_glob(spelling), folder.native()}) {
        if (pattern.starts_with(start + "/")) append_unique(globs, pattern.substr(start.size() + 1));
      }
      // As in .gitignore, a leading slash may also mean the top of the workspace.
      if (folder == workspace) globs.push_back(pattern.substr(1));
    }
  }
  return globs;
}

void find_hidden_files(Draft& draft, const Path& folder) {
  Plan& plan = draft.plan;
  const Paths matches =
      draft.machine.find_files(folder, globs_below(draft, draft.policy().hide, folder), max_hidden_files + 1);
  if (matches.size() > max_hidden_files) {
    fail(Status::refused, "--hide matches over {} paths in {}; name their folders, or use a narrower pattern",
         max_hidden_files, folder);
  }
  Paths hidden;
  for (const Path& match : matches) {
    // Of a symlink it is the target that matters, which may be visible under its own name.
    const auto facts = draft.machine.inspect(match);
    if (!facts ||
        std::ranges::any_of(plan.write_roots, [&](const Path& root) { return is_within(root, facts->real); }))
      continue;
    if (is_within_any(facts->real, plan.write_roots) || is_within_any(facts->real, plan.read_roots) ||
        draft.request.mode == Mode::local)
      append_unique(plan.hidden_work_files, facts->real);
    if (is_within(facts->real, folder)) append_unique(hidden, facts->real);
  }
  if (hidden.empty()) return;
  const Paths known = draft.machine.known_to_git(folder, hidden);
  if (known.empty()) return;
  const auto is_folder = [&](const Path& path) { return draft.machine.exists(path / "."); };
  plan.warnings.push_back(text(
      "WARNING: --hide cannot keep git's copy of {} from the agent, which can read what is staged or was "
      "ever committed{}",
      first_few(to_strings(known)),
      std::ranges::any_of(known, is_folder)
          ? ", and could commit a hidden folder's files as deleted; hide them with a pattern such as FOLDER/*"
          : "; change those secrets, and keep the new ones untracked"));
}

// Returns the matrix's list, and the paths in the work folders that a repository at the top uses for its
// hooks or config.
void list_autorun_paths(Draft& draft) {
  ProtectedRepositories& repositories = draft.plan.repositories;
  repositories.autorun = draft.common().autorun;
  for (const Repository& repository : repositories.at_top) {
    const Path top = draft.enclosing_top.value_or(
        repository.worktree_folder ? draft.workspace : repository.git_folder.parent_path());
    for (const Path& path : draft.machine.used_by_git(repository.git_folder, top)) {
      if (is_within_any(path, repositories.work_folders) && !contains(repositories.work_folders, path))
        append_unique(repositories.autorun, path);
    }
  }
}

Strings patterns_to_protect(Draft& draft) {
  Strings patterns = draft.policy().protect;
  if (std::erase(patterns, "autorun") > 0) {
    for (const Path& path : draft.plan.repositories.autorun)
      patterns.push_back((path.is_absolute() ? "" : "**/") + escape_glob(path));
  }
  for (const Paths* paths : {&draft.policy().read, &draft.policy().read_only}) {
    for (const Path& path : *paths) {
      const Path real = resolved(draft.machine, path);
      if (!draft.machine.exists(real) && is_within_any(real, draft.plan.repositories.work_folders))
        patterns.push_back(escape_glob(real));
    }
  }
  return patterns;
}

void find_protected_paths(Draft& draft, const Strings& patterns, const Path& folder) {
  ProtectedRepositories& repositories = draft.plan.repositories;
  const Strings& globs = repositories.protected_globs[folder] = globs_below(draft, patterns, folder);
  const Paths matches = draft.machine.find_files(folder, globs, max_hidden_files + 1);
  if (matches.size() > max_hidden_files) {
    fail(Status::refused,
         "--protect matches over {} paths in {}; name their folders, or use a narrower pattern",
         max_hidden_files, folder);
  }
  for (const Path& match : matches) {
    const auto facts = draft.machine.inspect(match);
    if (facts && is_within_any(facts->real, draft.plan.write_roots))
      append_unique(repositories.protected_paths, facts->real);
  }
}

bool sets_a_secret(const std::string& content) {
  return std::ranges::any_of(split(content, '\n'), [](std::string_view line) {
    const size_t equals = line.find('=');
    if (equals == std::string_view::npos || trim(line).starts_with('#')) return false;
    std::string_view value = trim(line.substr(equals + 1));
    value.remove_prefix(std::min(value.find_first_not_of("\"'"), value.size()));
    return !value.empty() && is_secret(trim(line.substr(0, equals)), value);
  });
}

// Only the workspace's top is looked at, so that a large workspace starts no slower.
void mention_env_file(Draft& draft) {
  for (const auto& name : draft.machine.list(draft.workspace)) {
    if (name != ".env" && name != ".envrc" && !name.starts_with(".env.")) continue;
    const Path path = draft.workspace / name;
    const std::string reminder =
        text("{} seems to hold secrets, and the agent can read it; --hide {} keeps it out", path,
             shell_quote(name));
    if (draft.machine.exists(reminder_record(draft.plan, reminder)) ||
        contains(draft.plan.hidden_work_files, path))
      continue;
    const auto facts = draft.machine.inspect(path);
    if (facts && facts->real == path && facts->is_small_file && sets_a_secret(draft.machine.read(path)) &&
        draft.machine.known_to_git(draft.workspace, {path}).empty())
      draft.plan.reminders.push_back(reminder);
  }
}

}  // namespace

void find_workspace_secrets(Draft& draft) {
  if (!draft.policy().hide.empty()) {
    if (draft.profile().has_managed_workspace)
      fail(Status::refused,
           "--hide is not for a kick or a named sandbox; leave those files out of it instead");
    for (const Path folder : draft.variables["work_folders"]) find_hidden_files(draft, folder);
  }
  // Nothing of the operator's runs by itself in a workspace that the launcher made.
  if (!draft.profile().has_managed_workspace) list_autorun_paths(draft);
  if (!draft.policy().protect.empty() && !draft.profile().protects_workspace)
    fail(Status::refused, "--protect is not for a named sandbox; leave it out");
  if (const Strings patterns = patterns_to_protect(draft); !patterns.empty()) {
    for (const Path& folder : draft.plan.repositories.work_folders)
      find_protected_paths(draft, patterns, folder);
  }
  if (draft.request.backend != nullptr && !draft.profile().has_managed_workspace) mention_env_file(draft);
}

Paths read_only_paths(Draft& draft) {
  const Paths& roots = draft.plan.write_roots;
  Paths paths = draft.plan.read_roots;
  for (const Path& path : draft.plan.repositories.protected_paths) append_unique(paths, path);
  for (const Path& path : draft.policy().read_only) {
    if (const auto facts = draft.machine.inspect(path)) append_unique(paths, facts->real);
  }
  std::erase_if(paths,
                [&](const Path& path) { return !is_within_any(path, roots) || contains(roots, path); });
  if (paths.empty()) return paths;
  // Its mount would uncover a hidden path. Those that the operator has granted by name are shown by
  // hiding.cpp.
  for (const SecretPath& secret : find_secret_paths(draft))
    std::erase_if(paths,
                  [&](const Path& path) { return !secret.is_readable && is_within(path, secret.real); });
  return paths;
}

void refuse_exceptions_in_write_roots(Draft& draft, std::string_view boundary) {
  if (!draft.plan.hidden_work_files.empty()) {
    fail(Status::refused,
         "{} cannot hide {} inside a write root; move that out, or use the full jail or a container",
         boundary, first_few(to_strings(draft.plan.hidden_work_files)));
  }
  if (const Paths& paths = draft.plan.repositories.protected_paths; !paths.empty()) {
    fail(Status::refused,
         "{} cannot make {} read-only; leave out --protect, or use the full jail or a container", boundary,
         first_few(to_strings(paths)));
  }
  if (const Paths paths = read_only_paths(draft); !paths.empty()) {
    draft.plan.warnings.push_back(
        text("WARNING: {} cannot make anything in a write root read-only, so the agent can change {}",
             boundary, first_few(to_strings(paths))));
  }
}

}  // namespace hive
