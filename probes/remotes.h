#pragma once

#include <vector>

#include "plan/machine.h"
#include "support/files.h"

// An agent's remotes are kept in the workspace, like its commits. So that they grant nothing later, each run
// records them in the state folder, under the git folder's id and under its path.
namespace hive {

// Records the URLs that `now` has and `before` lacks. `is_listed` says that both are from .gitmodules.
void record_agents_remotes(const Path& state, const Folder& git_folder, const Path& path,
                           const GitSettings& before, const GitSettings& now, bool is_listed = false);

// Returns the remotes first, and then the submodules. `top` is empty if the git folder has no work tree.
std::vector<NamedRemote> probe_remotes(const Path& git_folder, const Path& top, const Path& state);

}  // namespace hive
