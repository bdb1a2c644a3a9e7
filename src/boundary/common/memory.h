#pragma once

#include "support/files.h"

namespace hive {

inline constexpr const char* out_of_memory_notice =
    "a process was killed for running out of memory; raise --memory to allow more";

// Whether the kernel has killed a process of this cgroup for its memory limit.
inline bool was_out_of_memory(const Path& cgroup) {
  const std::string events = read_file(cgroup / "memory.events").value_or("") +
                             read_file(cgroup / "memory.oom_control").value_or("");
  return mentions(events, "\noom_kill ") && !mentions(events, "\noom_kill 0\n");
}

}  // namespace hive
