#pragma once

#include <optional>

#include "support/text.h"

namespace hive {

constexpr size_t max_command_line_size = 1'000'000;

struct CommandRules {
  Strings denied;
  std::optional<Strings> allowed_only;
};

// Returns why the line must not run, naming the command and its position. Returns nothing if it may run.
std::optional<std::string> check_command_line(std::string_view line, const CommandRules& rules);

}  // namespace hive
