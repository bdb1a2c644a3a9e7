#pragma once

#include "plan/plan.h"

namespace hive {

// In new user, mount and pid namespaces: a root with only a /dev and /proc of its own.
Fd start_new_root();
// Adds the mounts, and leaves the old root behind.
void enter_new_root(const Fd& root, const std::vector<Mount>& mounts);

// The device files that every jail may use.
inline constexpr std::array usable_devices{"/dev/null",   "/dev/zero",    "/dev/full",
                                           "/dev/random", "/dev/urandom", "/dev/tty"};

// An O_PATH descriptor, if no part of the path is a symlink. The plan's paths had none when it was made,
// so one that is there now was put there by someone else.
Fd open_exactly(const Path& path);

}  // namespace hive
