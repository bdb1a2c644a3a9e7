#pragma once

#include "sandbox/exec_request.h"
#include "support/json_fwd.h"

namespace hive {

struct ToolChoices {
  Strings commands;
  bool files = false;
  bool shell = false;
  Strings denied_commands;  // For the shell's guard.
};

// Throws for a name that is not a bare executable's.
Strings parse_commands(std::string_view list);

Json describe_tools(const ToolChoices& choices);
bool has_tool(const ToolChoices& choices, const std::string& name);

struct SandboxCall {
  ExecRequest request;
  std::string input;
};
// Checks the arguments. What it throws is for the model to read.
SandboxCall read_tool_call(const ToolChoices& choices, const std::string& name, const Json& arguments);

}  // namespace hive
