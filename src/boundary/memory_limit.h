#pragma once

#include "support/files.h"

namespace hive {

// Whether the kernel has killed a process of this cgroup for its memory limit. Cgroup v2 counts such kills
// in the first file, and v1 in the second.
inline bool has_oom_kills(const Path& cgroup) {
  const std::string events = read_file(cgroup / "memory.events").value_or("") +
                             read_file(cgroup / "memory.oom_control").value_or("");
  return mentions(events, "\noom_kill ") && !mentions(events, "\noom_kill 0\n");
}

}  // namespace hive
