#include "command_filter/command_filter.h"

#include <unistd.h>

#include "launcher/commands.h"
#include "support/json.h"

namespace hive {
namespace {

// A CLI takes this exit status of a pre-tool hook to mean that the command must not run.
constexpr int hook_denies = 2;

Strings denied_commands(const Arguments& arguments) {
  if (const auto given = arguments.value("deny-only")) return split(*given, ',');
  Environment env = current_environment();
  env.emplace("HOME", "/nonexistent");  // Without a home folder, no config is read.
  const Policy policy = load_policy(arguments.flags, env, current_folder(env));
  Strings names = load_common(policy.matrix_file).common.denied_commands;
  append(names, policy.denied_commands);
  return names;
}

std::string line_from_hook() {
  // JSON's escapes can make a line several times as long.
  const Json event = parse_json(read_all(STDIN_FILENO, 8 * max_command_line_size));
  const Json::json_pointer place("/tool_input/command");
  if (!event.is_object() || !event.contains(place) || !event[place].is_string()) {
    fail(Status::usage, "denied: the hook's input has no tool_input.command");
  }
  return event[place].get<std::string>();
}

int guard(const Arguments& arguments) {
  const bool is_hook = arguments.has("hook");
  if (is_hook == !arguments.operands.empty())
    fail(Status::usage, "give the command line as one argument, or - to read it from standard input");
  CommandRules rules{denied_commands(arguments)};
  if (const auto names = arguments.value("allow-only")) rules.allowed_only = split(*names, ',');
  std::string line = is_hook ? line_from_hook() : arguments.operands[0];
  if (!is_hook && line == "-") line = read_all(STDIN_FILENO, max_command_line_size);
  const auto reason = check_command_line(line, rules);
  if (!reason) return 0;
  say("denied: " + *reason);
  // Some CLIs show the model this JSON, and others show it standard error.
  if (is_hook)
    print(show_json({{"permissionDecision", "deny"}, {"permissionDecisionReason", *reason}}, -1) + "\n");
  return is_hook ? hook_denies : exit_code(Status::no);
}

}  // namespace

Subcommand guard_command() {
  return {.name = "guard",
          .usage = "[OPTIONS] COMMAND_LINE",
          .summary = "say whether a shell command line would run a denied command",
          .max_operands = 1,
          .flags = {{"allow-only", "NAME,...", "permit just these commands"},
                    {"deny-only", "NAME,...", "deny just these, and read no config"},
                    {"hook", "", "read a pre-tool hook's JSON from standard input, and deny with status 2"},
                    {"config", "FILE", "the config whose policy.denied_commands to add"},
                    matrix_flag},
          .run = guard};
}

}  // namespace hive
