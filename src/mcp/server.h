#pragma once

#include "mcp/tools.h"
#include "policy/config.h"

namespace hive {

// Speaks MCP on standard input and output until the input ends. Each call takes a lease of its own, so the
// sandbox can be released between calls.
int serve_mcp(const std::string& sandbox, const Flags& flags, const ToolChoices& choices);

}  // namespace hive
