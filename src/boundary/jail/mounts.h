#pragma once

#include "plan/plan.h"

namespace hive {

// Returns a root that holds only a /dev and a /proc of its own. The caller must be in new user, mount and pid
// namespaces.
Fd start_new_root();
// Adds the mounts, and leaves the old root behind.
void enter_new_root(const Fd& root, const std::vector<Mount>& mounts);

// The device files that every jail may use.
inline constexpr std::array usable_devices{"/dev/null",   "/dev/zero",    "/dev/full",
                                           "/dev/random", "/dev/urandom", "/dev/tty"};

// Returns an O_PATH descriptor, and throws if any part of the path is a symlink. The plan's paths had no
// symlinks when it was made, so one that is there now was put there to redirect us.
Fd open_exactly(const Path& path);

// These return a mount that is not attached yet, with the MOUNT_ATTR flags in `attributes`. The first copies
// what `name` leads to from `folder`, with the mounts below it. `what` names that in an error.
Fd copy_tree(int folder, const char* name, unsigned attributes, const Path& what);
Fd new_filesystem(const char* type, const Environment& options, unsigned attributes);

}  // namespace hive
