#pragma once

#include <sys/types.h>

#include <chrono>
#include <vector>

#include "support/text.h"

namespace hive {

// How long a process has between SIGTERM and SIGKILL.
constexpr std::chrono::seconds kill_grace{2};

std::vector<pid_t> all_processes();
// Returns zero if there is no such process.
pid_t parent_of(pid_t pid);
// Whether `pid` is a descendant of the calling process.
bool is_descendant(pid_t pid);

// Reads the number in a "key: value" line of a file in /proc. Returns -1 if there is no such line.
long proc_field(const Path& file, std::string_view key, int base = 10);

// Kills and reaps every process below this one. The caller must be pid 1 or a subreaper.
void end_descendants();

}  // namespace hive
