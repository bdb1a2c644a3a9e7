#pragma once

#include <optional>

#include "support/text.h"

namespace hive {

constexpr size_t largest_command_line = 1'000'000;

struct CommandRules {
  Strings denied;
  std::optional<Strings> allowed_only;
};

// Why the line must not run, naming the command and its position. None if it may.
std::optional<std::string> check_command_line(std::string_view line, const CommandRules& rules);

}  // namespace hive
