#pragma once

#include "sandbox/exec_request.h"
#include "support/json_fwd.h"

namespace hive {

struct ToolChoices {
  Strings commands;
  bool files = false;
  bool shell = false;
  Strings denied_commands;  // The shell tool refuses lines that run these commands.
};

// Splits the value of --commands. Throws if an entry is not the bare name of a program.
Strings parse_commands(std::string_view list);

Json describe_tools(const ToolChoices& choices);
bool has_tool(const ToolChoices& choices, const std::string& name);

struct SandboxCall {
  ExecRequest request;
  std::string input;
};
// Checks a call's arguments, and turns them into a request. The errors that it throws are worded for the
// model.
SandboxCall read_tool_call(const ToolChoices& choices, const std::string& name, const Json& arguments);

}  // namespace hive
