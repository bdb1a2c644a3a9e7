#pragma once

#include "checkpoint/undo_plan.h"

namespace hive {

// Carries out the steps that have no obstacle, and returns a line for each that could not be done. It follows
// no link, and skips a path that has changed since the plan was made. Each file is replaced in one step, so
// after a kill the same undo can be planned and run again. Throws if the disk is full.
Strings restore_files(BlobStore& store, const Paths& work_folders, const std::vector<UndoStep>& steps);

}  // namespace hive
