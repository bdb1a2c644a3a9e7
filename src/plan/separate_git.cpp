// This file decides which repositories get separate settings and hooks. src/workspace prepares and merges
// them.

#include "plan/draft.h"
#include "support/files.h"

namespace hive {
namespace {

// Each repository costs several mounts, and each folder that is looked at a few system calls.

// A mount would follow a link that an earlier agent may have left.
bool is_folder_or_missing(Draft& draft, const Path& path) {
  if (draft.machine.read_link(path)) return false;
  const auto facts = draft.machine.inspect(path);
  return !facts || facts->is_folder;
}

bool can_be_separated(Draft& draft, const Path& git_folder) {
  const auto link = draft.machine.read_link(git_folder / "config");
  const auto config = draft.machine.inspect(git_folder / "config");
  const uid_t self = draft.machine.account().uid;
  return config && config->is_small_file && (self == 0 || config->owner.uid == self) &&
         (!link || *link == config_link_target) && is_folder_or_missing(draft, git_folder / config_holder) &&
         draft.machine.can_write(git_folder);
}

SeparateGit describe_separate_git(Draft& draft, const Path& git_folder, size_t number) {
  SeparateGit separate{.git_folder = git_folder,
                       .copy = resolved(draft.machine, draft.plan.repositories.record) / text("{}", number),
                       .has_hooks = is_folder_or_missing(draft, git_folder / "hooks"),
                       .has_worktrees = is_folder_or_missing(draft, git_folder / "worktrees")};
  for (const auto& name : separate.has_worktrees ? draft.machine.list(git_folder / "worktrees") : Strings{}) {
    const Path part = git_folder / "worktrees" / name;
    const auto link = draft.machine.inspect(part / "gitdir");
    if (!link || link->real != part / "gitdir" || !link->is_small_file) continue;
    const Path dot_git = resolved(draft.machine, tidy(part / trim(draft.machine.read(link->real))));
    if (is_within_any(dot_git, draft.plan.write_roots) || dot_git.parent_path() == draft.enclosing_top)
      separate.shared_worktrees.push_back(name);
  }
  return separate;
}

void add_separate_mounts(const SeparateGit& separate, bool can_hold_links, std::vector<Mount>& mounts) {
  const Path& real = separate.git_folder;
  const auto cover = [&](const char* part) {
    mounts.push_back({Mount::Kind::write, real / part, separate.copy / part});
  };
  cover(config_holder);
  if (can_hold_links) mounts.push_back({Mount::Kind::held_link, real / "config", {}});
  if (separate.has_hooks) cover("hooks");
  if (!separate.has_worktrees) return;
  cover("worktrees");
  mounts.push_back({Mount::Kind::read, real / config_holder / "worktrees", real / "worktrees"});
  for (const auto& name : separate.shared_worktrees)
    mounts.push_back({Mount::Kind::write, real / "worktrees" / name, real / "worktrees" / name});
}

Paths configs_held_by_other_runs(Draft& draft) {
  const Path records = draft.plan.repositories.record.parent_path();
  Paths configs;
  for (const auto& name : draft.machine.list(records))
    append(configs, unpack(draft.machine.read(records / name / plain_configs_file)));
  return configs;
}

}  // namespace

Paths plain_git_configs(Draft& draft) {
  const ProtectedRepositories& repositories = draft.plan.repositories;
  Paths configs;
  for (const Repository& repository : repositories.at_top) {
    const Path config = repository.git_folder / "config";
    if (std::ranges::find(repositories.separate, repository.git_folder, &SeparateGit::git_folder) ==
            repositories.separate.end() &&
        !draft.machine.read_link(config))
      configs.push_back(config);
  }
  return configs;
}

std::vector<Mount> separate_git_mounts(Draft& draft, bool can_hold_links) {
  ProtectedRepositories& repositories = draft.plan.repositories;
  repositories.holds_git_folders = true;
  repositories.holds_links = can_hold_links;
  if (draft.policy().git_settings == GitSettingsChoice::shared) return {};
  Paths git_folders;
  for (const Repository& repository : repositories.at_top) append_unique(git_folders, repository.git_folder);
  Paths searched = git_folders;
  std::erase_if(searched,
                [&](const Path& folder) { return is_within_any(folder, repositories.work_folders); });
  append(searched, repositories.work_folders);
  for (const Path& folder : searched) {
    for (const Path& inner : draft.machine.inner_git_folders(folder, max_searched_folders))
      append_unique(git_folders, inner);
  }
  // A mount inside these would undo --hide or --read.
  Paths closed = draft.plan.hidden_work_files;
  append(closed, read_only_paths(draft));
  std::vector<Mount> mounts;
  size_t left_out = 0;
  const Paths held = git_folders.empty() ? Paths{} : configs_held_by_other_runs(draft);
  for (const Path& git_folder : git_folders) {
    if (contains(held, git_folder / "config")) {
      draft.plan.warnings.push_back(
          text("a run in local mode is using {}, so its settings are shared and watched in this run too",
               git_folder));
      continue;
    }
    const auto overlaps = [&](const Path& path) {
      return is_within(git_folder, path) || is_within(path, git_folder);
    };
    if (std::ranges::any_of(closed, overlaps) || repositories.separate.size() == max_separate_repositories ||
        !can_be_separated(draft, git_folder)) {
      ++left_out;
      continue;
    }
    repositories.separate.push_back(describe_separate_git(draft, git_folder, repositories.separate.size()));
    add_separate_mounts(repositories.separate.back(), can_hold_links, mounts);
  }
  if (left_out > 0)
    draft.plan.notes.push_back(
        text("The settings and hooks of {} repositories are shared and watched, not separate", left_out));
  return mounts;
}

}  // namespace hive
