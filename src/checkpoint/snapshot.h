#pragma once

#include "checkpoint/blob_store.h"
#include "checkpoint/records.h"

namespace hive {

// Stores what the work folders hold now. scan_folders() says what `base` and `checkpoint` are for. The first
// snapshot of a run throws, before it has copied anything, if it would pass the limit or fill the disk.
Snapshot take_snapshot(BlobStore& store, const CheckpointSpec& spec, const Snapshot* base,
                       const Snapshot* checkpoint);

}  // namespace hive
