#pragma once

#include <optional>
#include <string>

#include "support/text.h"

namespace hive {

// Git's index is read here and not by git, which would also read the settings that an agent has left.
struct GitIndex {
  // These are sorted.
  Strings paths;
  // This is the same for two indexes that stage the same things, whatever `git status` has cached in them.
  std::string staged;
};

// Returns nothing if the index is damaged.
std::optional<GitIndex> parse_git_index(std::string_view content);

}  // namespace hive
