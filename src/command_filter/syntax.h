#pragma once

#include "command_filter/unwrap.h"
#include "support/fd.h"

namespace hive {

struct SimpleCommand {
  Words words;
  // What a here-document, a here-string or a pipe may give to a shell. This is empty if that is not known.
  Strings inputs;
};

// The commands in one piece of shell code.
struct Syntax {
  std::vector<SimpleCommand> commands;
  Words backquoted;  // The caller must read this code too.
  bool sets_path = false;
  // If this is false, `commands` may be incomplete, and `unparsed` has every word and input without quotes.
  bool parses = true;
  Words unparsed;
};

// The code must hold no NUL. Throws if it is nested too deeply or the deadline passes.
Syntax read_syntax(std::string_view code, Clock::time_point deadline);

}  // namespace hive
