#pragma once

#include "policy/load.h"

namespace hive {

// Returns the text of --prompt or of --prompt-file, where `-` is standard input. A file may be UTF-8 or
// UTF-16, and its line ends become LF.
std::string read_kick_prompt(const Flags& flags);

// A backend takes its prompt as one argument, whose size Linux limits. Throws if this one does not fit.
void check_prompt_fits_argument(const std::string& prompt);

}  // namespace hive
