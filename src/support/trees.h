#pragma once

#include "support/files.h"

namespace hive {

// How deep any tree that we copy may go.
constexpr int deepest_tree = 256;

// Copies the folder `from` to the new folder `to`, by reflink where the filesystem can. It keeps modes,
// times, symlinks, hard links and holes, and owners if we are root; it leaves out sockets and devices.
// Nothing may be changing `from`.
void duplicate_tree(const Path& from, const Path& to);

// Gives everything in a folder to one owner. Follows no symlink.
void hand_over_tree(const Folder& folder, uid_t uid, gid_t gid);

std::string read_link_in(const Folder& folder, const std::string& name);

}  // namespace hive
