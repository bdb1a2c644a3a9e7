#pragma once

#include "support/text.h"

namespace hive {

// Whether a change to this path is for a person to make. The `patterns` come after the default ones, and the
// last that matches decides: one that starts with `!` lifts the protection, but never that of `.hive`.
//
// As in .gitignore, a pattern with no inner slash matches at any depth, and one that matches a folder covers
// all in it. One with a slash ignores case, as some checkouts do.
bool is_protected(const std::string& path, const Strings& patterns);

bool matches_a_pattern(const std::string& path, const Strings& patterns);

}  // namespace hive
