#pragma once

#include <string>

#include "support/text.h"

namespace hive {

// Tells whether the whole path matches. `*` and `?` match anything but a slash, and `**` any number of
// folders.
bool matches_glob(const std::string& pattern, const std::string& path);
bool matches_any_glob(const Strings& patterns, const std::string& path);

// Returns a pattern that matches only this text.
std::string escape_glob(std::string value);

}  // namespace hive
