#pragma once

#include "command_filter/unwrap.h"
#include "support/fd.h"

namespace hive {

struct SimpleCommand {
  Words words;
  std::optional<std::string> input;  // From a here-document, a here-string or a pipe, if it can be known.
};

// One piece of shell code, as tree-sitter-bash reads it.
struct Syntax {
  std::vector<SimpleCommand> commands;
  Words more_code;  // Substitutions that the grammar leaves as text.
  bool parses = true;
  bool sets_path = false;
};

// Throws if it is nested too deep, or takes too long.
Syntax read_syntax(std::string_view code, Clock::time_point deadline);

}  // namespace hive
