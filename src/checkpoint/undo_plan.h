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

// Decides what an undo does, from the snapshots before the run, at its end, and of `now`. It touches no file.
// Without the one from the end, every difference counts as the run's. `paths` chooses what to undo, unless it
// is empty. A folder comes before what is in it.
std::vector<UndoStep> plan_undo(BlobStore& store, const Snapshot& before, const Snapshot* end,
                                const Snapshot& now, const Paths& paths);

}  // namespace hive
