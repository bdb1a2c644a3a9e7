#pragma once

#include "mcp/tools.h"
#include "policy/config.h"

namespace hive {

// Speaks MCP on standard input and output until the input ends. The sandbox is acquired for each call, so it
// can be released in between.
int serve_mcp(const std::string& sandbox, const Flags& flags, const ToolChoices& choices);

}  // namespace hive
