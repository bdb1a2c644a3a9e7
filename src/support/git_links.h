#pragma once

#include "support/files.h"

namespace hive {

// Resolves the path in one of git's link files, such as gitdir or commondir, from `folder`. It returns
// nothing if the path is malformed or does not exist.
inline std::optional<Path> follow_git_link(const Path& folder, std::string_view content) {
  // git strips only line ends, so a trailing space is part of the name.
  content = content.substr(0, content.find_last_not_of("\r\n") + 1);
  if (content.empty() || content.find('\0') != std::string_view::npos) return std::nullopt;
  return real_path(folder / content);
}

// Returns the git folder that a `.git` file in `folder` points to, given the file's content.
inline std::optional<Path> follow_git_file(const Path& folder, std::string_view content) {
  constexpr std::string_view prefix = "gitdir: ";
  if (!content.starts_with(prefix)) return std::nullopt;
  return follow_git_link(folder, content.substr(prefix.size()));
}

}  // namespace hive
