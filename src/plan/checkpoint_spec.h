#pragma once

#include <cstdint>

#include "plan/field_list.h"
#include "support/environment.h"

namespace hive {

// This says what a checkpoint holds, and where it is kept.
struct CheckpointSpec {
  Path store;
  std::string run;
  std::string backend;
  Path workspace;
  // If the workspace is a part of a repository, this is that repository's top.
  Path repository_top;
  // These are real paths, and none lies in another.
  Paths folders;
  // These are the top repositories' git folders, which need not be named `.git`.
  Paths git_folders;
  // These are the launcher's own, should one lie in a work folder.
  Paths skipped;
  // A checkpoint holds at most this many bytes, and the store at most that many.
  std::uint64_t limit = 0;
  std::uint64_t store_limit = 0;
  // The operator asked for the checkpoint, so the agent must not start without it.
  bool is_required = false;
};
HIVE_FIELDS(CheckpointSpec, store, run, backend, workspace, repository_top, folders, git_folders, skipped,
            limit, store_limit, is_required);

inline Path checkpoint_store(const UserFolders& folders) {
  return folders.state / "checkpoints";
}

}  // namespace hive
