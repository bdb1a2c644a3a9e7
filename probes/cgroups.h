#pragma once

#include "probes/systemd.h"

namespace hive {

// `own` is the content of /proc/self/cgroup.
CgroupFacts probe_cgroup(std::string_view own, std::string_view controller,
                         const std::optional<SystemdManager>& manager, const Path& mounts = "/sys/fs/cgroup");

}  // namespace hive
