#pragma once

#include "push/mirror.h"
#include "support/files.h"

namespace hive {

// Returns the commit that an untrusted workspace has checked out. This reads plain files, follows no symlink
// and runs no git.
std::string head_of(const Path& workspace);

// Links or copies the object files of an untrusted git folder into a repository of our own, except for those
// that `mirror` has under the same name. Their content is not checked.
void link_objects(const Folder& git_folder, const Path& mirror, const Path& repository);

// Makes the repository `scratch`/own with the commit `tip` and its history, and returns its path. Git hashes
// and checks every object in it again. No git runs in the workspace.
Path import_commits(const Path& workspace, const std::string& tip, const Base& base, const Path& scratch);

}  // namespace hive
