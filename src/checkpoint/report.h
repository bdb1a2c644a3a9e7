#pragma once

#include "checkpoint/changes.h"

// These sort the changes between two snapshots into what an operator thinks of: files, and repositories.
namespace hive {

struct RefChange {
  std::string name;
  // Each is an object's id, `ref: NAME`, or empty if there is no such ref.
  std::string before;
  std::string after;
};

struct RepositoryChange {
  Path git_folder;
  // This is "added", "deleted" or "modified".
  std::string status;
  std::vector<RefChange> refs;
  // These are the values of all refs in the first snapshot.
  std::set<std::string> earlier_tips;
  // These name what else has changed: "index", "objects", "config", "hooks" or "other files".
  std::set<std::string> parts;
  // These are the files in its `objects` that are new or have changed.
  std::vector<Change> new_objects;
};

struct Report {
  // A folder is listed only if nothing in it is.
  std::vector<Change> files;
  std::vector<RepositoryChange> repositories;

  [[nodiscard]] bool is_empty() const { return files.empty() && repositories.empty(); }
  [[nodiscard]] bool can_be_undone() const;
  // Returns words such as "2 files modified, 1 added, 1 git ref changed".
  [[nodiscard]] std::string summary() const;
};

Report report_changes(BlobStore& store, const CheckpointSpec& spec, const Snapshot& before,
                      const Snapshot& after);

// Returns "added", "deleted" or "modified".
const char* status_of(const Change& change);
// Returns the path from the workspace, if it lies in it.
std::string short_path(const Path& path, const Path& workspace);
// Returns the paths that a snapshot left out, each with its reason.
Strings left_out_in_words(const Snapshot& snapshot, const Path& workspace);

}  // namespace hive
