#include "plan/draft.h"
#include "support/files.h"

namespace hive {

std::vector<Mount> write_mounts(Draft& draft, bool may_stack) {
  const Plan& plan = draft.plan;
  std::vector<Mount> roots;
  for (const Path& root : plan.write_roots) {
    // Nested roots share one mount, because renames and hard links cannot cross mounts.
    const auto holds_it = [&](const Path& other) { return other != root && is_within(root, other); };
    if (std::ranges::none_of(plan.write_roots, holds_it)) roots.push_back({Mount::Kind::write, root, root});
  }
  std::vector<Mount> pins;
  std::vector<Mount> locks = separate_git_mounts(draft, may_stack);
  const auto lock = [&](const Path& path, bool as_folder) {
    const auto facts = draft.machine.inspect(path);
    if (!facts || facts->real != path || facts->is_folder != as_folder) return;
    if (!contains(locks, Mount{Mount::Kind::read, path, path}))
      locks.push_back({Mount::Kind::read, path, path});
  };
  for (const Repository& repository : plan.repositories.at_top) {
    // The git folder becomes a mount point, which can be neither renamed nor removed.
    if (!contains(roots, Mount{Mount::Kind::write, repository.git_folder, repository.git_folder})) {
      append_unique(pins, Mount{Mount::Kind::write, repository.git_folder, repository.git_folder});
    }
    if (repository.worktree_folder) lock(*repository.worktree_folder / "commondir", false);
    const auto& separate = plan.repositories.separate;
    if (std::ranges::find(separate, repository.git_folder, &SeparateGit::git_folder) != separate.end())
      continue;
    lock(repository.git_folder / "hooks", true);
    // A worktree that cannot be seen looks stale, and `git worktree prune` would delete its index and reflog.
    for (const auto& [part, dot_git] : repository.worktrees) {
      if (!is_within_any(dot_git, plan.write_roots)) lock(part, true);
    }
  }
  for (const Path& folder : plan.repositories.work_folders) lock(folder / ".git", false);
  for (const Path& path : read_only_paths(draft)) {
    append_unique(locks, Mount{Mount::Kind::read, path, path});
    // Otherwise the agent could rename a folder above it, and put another file at its path.
    for (Path folder = path.parent_path(); !contains(plan.write_roots, folder); folder = folder.parent_path())
      append_unique(pins, Mount{Mount::Kind::write, folder, folder});
    for (const Path& root : plan.write_roots) {
      if (is_within(root, path)) locks.push_back({Mount::Kind::write, root, root});
    }
  }
  sort_by_target(pins);
  sort_by_target(locks);

  std::vector<Mount> mounts = roots;
  append(mounts, pins);
  // A mount point stays fixed even when it is covered. Mounting the root once more on top therefore keeps
  // `.git` in place, and still lets files be renamed into and out of it.
  for (const Mount& root : roots) {
    const auto is_below = [&](const Mount& pin) { return is_within(pin.target, root.target); };
    if (may_stack && std::ranges::any_of(pins, is_below)) mounts.push_back(root);
  }
  append(mounts, locks);
  for (Mount& mount : mounts) mount.target = inside_path(draft, mount.target);
  return mounts;
}

void sort_by_target(std::vector<Mount>& mounts) {
  std::ranges::stable_sort(mounts, {},
                           [](const Mount& mount) -> const std::string& { return mount.target.native(); });
}

}  // namespace hive
