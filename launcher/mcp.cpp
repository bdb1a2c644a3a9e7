#include "launcher/commands.h"
#include "mcp/server.h"
#include "sandbox/host/sandbox.h"

namespace hive {
namespace {

int serve(const Arguments& arguments) {
  const std::string& name = arguments.operand(0, "a sandbox");
  ToolChoices choices{parse_commands(arguments.value("commands").value_or("")), arguments.has("files"),
                      arguments.has("shell")};
  const Policy policy = describe_sandbox(name, arguments.flags).policy;
  choices.denied_commands = load_common(policy.matrix_file).common.denied_commands;
  append(choices.denied_commands, policy.denied_commands);
  return serve_mcp(name, arguments.flags, choices);
}

}  // namespace

Subcommand mcp_command() {
  std::vector<FlagSpec> flags{{"commands", "NAME,...", "the executables that sandbox_exec may run"},
                              {"files", "", "add tools that read, write and list files"},
                              {"shell", "", "add a bash tool, behind the guard"}};
  append(flags, acquiring_flags());
  return {.name = "mcp",
          .usage = "NAME --commands A,B [OPTIONS]",
          .summary = "offer a named sandbox as MCP tools, on standard input and output",
          .max_operands = 1,
          .flags = flags,
          .run = serve};
}

}  // namespace hive
