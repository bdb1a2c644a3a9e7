#pragma once

#include "checkpoint/changes.h"

namespace hive {

// A file is restored under this name first. It is always the same, so that the next undo finds what a kill
// has left.
inline constexpr const char* undo_draft = ".hive-launch-undo";

// One path that is not as the checkpoint has it. In `change`, `after` is what is there now.
struct UndoStep {
  Change change;
  // If this is set, the path is left alone for that reason.
  std::string obstacle;
  // The step only mends what git has cached or stored for others, and is not worth an undo by itself.
  bool is_minor = false;
};

struct UndoChoices {
  // If this is empty, all is undone.
  Paths paths;
  // What is not the run's doing is undone too.
  bool is_forced = false;
};

// Decides what an undo does, and touches no file. If the end of the run was not recorded, every difference
// counts as the run's. A folder comes before what is in it.
std::vector<UndoStep> plan_undo(BlobStore& store, const Checkpoint& checkpoint, const Snapshot& now,
                                const UndoChoices& choices);

}  // namespace hive
