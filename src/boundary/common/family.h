#pragma once

#include <sys/types.h>

#include <vector>

namespace hive {

std::vector<pid_t> all_processes();
// Zero if there is no such process.
pid_t parent_of(pid_t pid);
bool is_descendant(pid_t pid);

// For pid 1 or a subreaper: kills and reaps every process below this one.
void end_descendants();

}  // namespace hive
