#pragma once

#include <cstddef>

#include "support/text.h"

namespace hive {

// A folder that cannot be searched may hold a match. Before a run that is refused, and after one it is opened
// again.
enum class ClosedFolders { refuse, reopen };

// This is Machine::find_files().
Paths search_files(const Path& folder, const Strings& globs, size_t limit,
                   ClosedFolders closed = ClosedFolders::refuse);

// This is Machine::inner_git_folders().
Paths search_git_folders(const Path& folder, size_t limit);

}  // namespace hive
