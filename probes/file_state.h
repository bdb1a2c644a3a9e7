#pragma once

#include <map>

#include "support/files.h"

namespace hive {

// What a file, a symlink or a small tree held at one moment.
struct FileState {
  mode_t mode = 0;  // This is zero if nothing had that name.
  std::string content;
  // If this is false, it was too large or unreadable, and `content` only tells one version from another.
  bool restorable = true;
  std::map<std::string, FileState> children;
  bool operator==(const FileState&) const = default;
  explicit operator bool() const { return mode != 0; }
};

// Reads at most 8 MiB and four levels, and follows no symlink. It leaves out sample hooks, which git never
// runs.
FileState read_file_state(const Folder& folder, const std::string& name);
void restore_file_state(const Folder& folder, const std::string& name, const FileState& item);

// These turn a state into one string and back. Damaged text gives an empty state.
std::string pack_file_state(const FileState& item);
FileState unpack_file_state(std::string_view packed);

}  // namespace hive
