#pragma once

#include "sandbox/inside/file_entries.h"

namespace hive {

// Prints the folder's entry once it is watched, and then a line for each change, until it is killed.
void watch_folder(const FileEntries& entries, const Path& folder, bool is_recursive);

}  // namespace hive
