#pragma once

#include "checkpoint/blob_store.h"
#include "checkpoint/records.h"
#include "launcher/arguments.h"

namespace hive {

struct ChosenCheckpoint {
  Checkpoint checkpoint;
  // If the last thing done in the workspace was an undo, and no run was named, this is its checkpoint.
  std::optional<Checkpoint> last_undo;
};

// Returns the checkpoint that --run names, or that of the workspace's run. Throws if there is none.
ChosenCheckpoint choose_checkpoint(const Arguments& arguments);

// Returns words such as "the run 3fa2 of NAME at TIME".
std::string describe_checkpoint(const Checkpoint& checkpoint);
// Returns a line on the last run before this one that changed something, if there is one.
std::string earlier_run_advice(BlobStore& store, const Checkpoint& checkpoint, std::string_view command);

}  // namespace hive
