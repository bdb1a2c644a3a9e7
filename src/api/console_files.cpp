#include "api/console_files.h"

#include <array>

#include "embedded/console.h"

namespace hive {

std::span<const ConsoleFile> console_files() {
  static const std::array files{
      ConsoleFile{"index.html", embedded::console_page()},
      ConsoleFile{"icon.svg", embedded::console_icon()},
      ConsoleFile{"console.js", embedded::console_script()},
      ConsoleFile{"console.css", embedded::console_styles()},
  };
  return files;
}

}  // namespace hive
