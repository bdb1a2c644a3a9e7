#pragma once

#include "support/text.h"

namespace hive {

// Tells whether only a person may change this path. The `patterns` come after the default ones, and the last
// one that matches decides. A pattern that starts with `!` lifts the protection, except from `.hive`.
//
// As in .gitignore, a pattern with no inner slash matches at any depth, and one that matches a folder covers
// everything in it. A pattern with a slash ignores case, because some filesystems do.
bool is_protected(const std::string& path, const Strings& patterns);

bool matches_a_pattern(const std::string& path, const Strings& patterns);

}  // namespace hive
