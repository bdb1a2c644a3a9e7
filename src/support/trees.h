#pragma once

#include "support/files.h"

namespace hive {

// No tree that we copy may be nested deeper than this.
constexpr int max_tree_depth = 256;

// Copies the folder `from` to the new folder `to`, by reflink where the filesystem can. It keeps modes,
// times, symlinks, hard links and holes, and owners if we are root. It leaves out sockets and devices.
// The caller must make sure that nothing changes `from` meanwhile.
// Paths below `from` that match a glob in `left_out` are skipped.
void duplicate_tree(const Path& from, const Path& to, const Strings& left_out = {});

// Gives everything in a folder to one owner. It never follows a symlink.
void hand_over_tree(const Folder& folder, uid_t uid, gid_t gid);

std::string read_link_in(const Folder& folder, const std::string& name);

}  // namespace hive
