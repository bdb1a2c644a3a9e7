#pragma once

#include "plan/plan.h"
#include "support/watcher.h"

// A worktree whose files cannot be seen looks stale, and `git worktree prune` would delete its index and
// reflog. So the agent gets a `worktrees` folder of its own. For each of the operator's it has a locked
// stand-in, which leads to the real HEAD, index and refs, read-only, so that `git gc` keeps what they need.

namespace hive {

void create_separate_worktrees(const SeparateGit& spec, const Folder& git_folder, const Folder& copy);
void watch_worktrees(const Folder& git_folder, Watcher& watcher);
void update_separate_worktrees(const SeparateGit& spec, const Folder& git_folder, const Folder& copy);
// Moves the worktrees that the agent has added into the git folder.
void merge_separate_worktrees(const SeparateGit& spec, const Folder& git_folder, const Folder& copy);
void remove_worktrees_mount_point(const Folder& git_folder);

}  // namespace hive
