#pragma once

#include "plan/machine.h"

namespace hive {

// `own` is the content of /proc/self/cgroup.
std::optional<CgroupHome> probe_cgroup(std::string_view own, std::string_view controller,
                                       const Path& mounts = "/sys/fs/cgroup");

}  // namespace hive
