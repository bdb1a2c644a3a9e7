#pragma once

#include "checkpoint/blob_store.h"
#include "checkpoint/records.h"

// Taking a snapshot has two steps. This one only looks at names and stamps, so that the size is known before
// anything is copied.
namespace hive {

struct ScannedEntry {
  // If `is_stored` is false, the blob is what the path held in the base.
  SavedEntry entry;
  bool is_stored = false;
  std::uint64_t size = 0;
  // These are kept only for a folder that is not stored.
  std::vector<ScannedEntry> children;
};

struct Scan {
  std::vector<ScannedEntry> folders;
  // This has the time, the files that the stored entries need, and what was left out.
  Snapshot snapshot;
  std::uint64_t held_bytes = 0;
  // This much is not stored yet.
  std::uint64_t new_bytes = 0;
  size_t new_files = 0;
};

// A file whose stamp is as in `base` is taken from there.
//
// `checkpoint` is null for the first snapshot of a run. A later one holds whatever that held, whatever is
// ignored by now, and leaves out what that left out. It also opens what the agent has closed, and leaves out
// a file that does not fit.
Scan scan_folders(BlobStore& store, const CheckpointSpec& spec, const Snapshot* base,
                  const Snapshot* checkpoint);

// Reads an entry's kind, mode, owner and stamp. An empty name stands for the descriptor itself.
std::optional<ScannedEntry> inspect_entry(int folder, const std::string& name);
// Opens the folder that holds a work folder, and follows no link on the way.
std::optional<Folder> open_parent_of(const Path& folder);
void note_left_out(Snapshot& snapshot, const std::string& path, SavedEntry::Kind kind);

}  // namespace hive
