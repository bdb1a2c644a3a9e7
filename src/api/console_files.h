#pragma once

#include <span>
#include <string_view>

namespace hive {

struct ConsoleFile {
  std::string_view name;
  std::string_view content;
};

// The files of the browser console, which the build makes from web/.
std::span<const ConsoleFile> console_files();

}  // namespace hive
