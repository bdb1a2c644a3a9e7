#pragma once

#include <cstddef>

#include "support/text.h"

namespace hive {

// This is Machine::find_files(). It throws if a folder cannot be searched, because that may hold a match.
Paths search_files(const Path& folder, const Strings& globs, size_t limit);

// This is Machine::inner_git_folders().
Paths search_git_folders(const Path& folder, size_t limit);

}  // namespace hive
