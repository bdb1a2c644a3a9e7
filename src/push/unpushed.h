#pragma once

#include "support/text.h"

namespace hive {

// Something in a workspace that would be lost if the workspace were removed.
struct UnpushedWork {
  // This is branch, tag, stash, ref, commit, worktree, repository, staged, file, or else unknown if part of
  // the workspace could not be read.
  std::string kind;
  std::string name;
  std::string commit;  // This is empty for kinds that have none.
};

// What is known to have come from the remote or to have reached it. None of it comes from the workspace.
struct PublishedState {
  Path mirror;              // It may have been removed since the clone was made.
  std::string cloned_refs;  // This is what list_refs() gave for the fresh clone. It may be empty.
  std::optional<std::string> pushed_commit;
};

// Lists the refs of a repository of our own, in the format of `packed-refs`.
std::string list_refs(const Path& git_folder);

// Lists all work that exists only in an untrusted workspace. An empty list means that the workspace can be
// removed, so every failure becomes an entry of the kind `unknown`. Git never reads the workspace's config or
// runs its hooks. `scratch` must be an empty private folder, best on the workspace's filesystem.
std::vector<UnpushedWork> find_unpushed_work(const Path& workspace, const PublishedState& published,
                                             const Path& scratch);

}  // namespace hive
