#pragma once

#include "api/settings.h"
#include "support/fd.h"

namespace hive::v1 {

// One call of hive-launch itself. Whatever a value or an operand holds, it cannot become a flag.
struct OwnCall {
  std::string command;
  // A flag without values is a switch.
  Flags flags;
  // This may not start with a dash.
  std::optional<std::string> operand;
  std::string input;
};

// Returns those of these flags that the server was started with.
Flags operators_flags(const ServerSettings& settings, const Strings& names);

// Returns the call's output, and says what it said. Throws its error, unless it printed an answer of no.
std::string run_own_program(const OwnCall& call);

}  // namespace hive::v1
