#pragma once

#include <optional>
#include <set>

#include "checkpoint/tree.h"
#include "plan/checkpoint_spec.h"

namespace hive {

// What the work folders held at one moment.
struct Snapshot {
  // This is a time of file_clock_now(), from before the first file was looked at.
  std::int64_t time = 0;
  // Each is named by its absolute path. A folder that is missing has no entry.
  Tree folders;
  // The snapshot needs these files of the store.
  std::set<std::string> files;
  // These are the first few paths that were left out, each with the reason.
  StringMap left_out;
};

// A checkpoint is the snapshot from before a run, or from before an undo, and then the one from its end.
struct Checkpoint {
  CheckpointSpec spec;
  // For an undo, this is the id of what it undid.
  std::string undoes;
  Snapshot before;
  // This is missing while the run is under way, and if its end could not be recorded.
  std::optional<Snapshot> after;
  // The records' file names begin with this.
  std::string name;
};

// Each snapshot is a record of its own, which is written once and in one step.
void save_before(Checkpoint& checkpoint);
void save_after(const Checkpoint& checkpoint);
// Waits until the checkpoint is on the disk, so that it can be built on after a power cut.
void make_durable(const Checkpoint& checkpoint);

// Returns the names of the store's checkpoints, the newest first.
Strings checkpoint_names(const Path& store);
// Returns nothing if a power cut has damaged it, or it has just been pruned. Throws if it is from a later
// version.
std::optional<Checkpoint> load_checkpoint(const Path& store, const std::string& name);
// Returns the workspace's newest snapshot whose files can be relied on. Its `left_out` is what the operator
// was told when that run began.
std::optional<Snapshot> latest_snapshot(const CheckpointSpec& spec);

// Removes the checkpoints that are too old or do not fit, and the files that no other needs. It does nothing
// while a BlobStore exists. `added` is the number of bytes that the caller has just stored.
void prune_checkpoints(const CheckpointSpec& spec, std::uint64_t added);

}  // namespace hive
