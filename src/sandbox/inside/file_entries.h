#pragma once

#include <cerrno>

#include "support/json_fwd.h"
#include "support/text.h"

namespace hive {

// A file is written under a name with one of these prefixes, and then renamed. A watch hides such names.
inline constexpr std::string_view new_file_prefix = ".hive-new-";
inline constexpr std::string_view replacement_prefix = ".hive-replace-";

// Describes files in the form that sandbox/file_operation.h gives.
class FileEntries {
 public:
  FileEntries();
  // Returns null, with errno set, if there is no such file. A symlink has the mode and size of its target.
  [[nodiscard]] Json find(const Path& path) const;
  [[nodiscard]] Json at(const Path& path) const;

 private:
  StringMap users_;
  StringMap groups_;
};

// Throws a std::filesystem::filesystem_error, as the library's own calls do.
[[noreturn]] void fail_on_file(const Path& path, int code = errno);

void print_json_line(const Json& line);

}  // namespace hive
