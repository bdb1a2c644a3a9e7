#pragma once

#include <optional>

#include "checkpoint/blob_store.h"
#include "checkpoint/records.h"

namespace hive {

// One path that differs between two snapshots.
struct Change {
  Path path;
  std::optional<SavedEntry> before;
  std::optional<SavedEntry> after;
};

// A folder comes before what is in it. What the first snapshot left out is listed without what it holds.
std::vector<Change> compare_snapshots(BlobStore& store, const Snapshot& before, const Snapshot& after);

// Tells whether two entries for this path differ only in what `git status` has cached in an index.
bool is_same_index(BlobStore& store, const Path& path, const SavedEntry* one, const SavedEntry* other);

inline const SavedEntry* entry_or_null(const std::optional<SavedEntry>& entry) {
  return entry ? &*entry : nullptr;
}

// Finds paths in a snapshot, and remembers the folders that it has read.
class SnapshotReader {
 public:
  SnapshotReader(BlobStore& store, const Snapshot& snapshot) : store_(store), snapshot_(snapshot) {}

  const SavedEntry* find(const Path& path);
  const Tree& children_of(const Path& folder);
  // This is empty unless the path is a file of at most `limit` bytes.
  std::string content_of(const Path& path, std::uint64_t limit = max_file_size);
  // Calls `visit` for every entry below a folder, with its path.
  void each_below(const Path& folder, const std::function<void(const Path&, const SavedEntry&)>& visit);

 private:
  BlobStore& store_;
  const Snapshot& snapshot_;
  std::map<std::string, Tree> folders_;
};

// Returns HEAD and all refs of a repository, whether they are packed or not.
StringMap refs_in(SnapshotReader& snapshot, const Path& git_folder);

}  // namespace hive
