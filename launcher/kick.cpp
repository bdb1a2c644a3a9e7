#include "kick/kick.h"

#include "kick/history.h"
#include "kick/runtime.h"
#include "launcher/commands.h"

namespace hive {
namespace {

int kick_agent(const Arguments& arguments) {
  if (arguments.has("status")) {
    const Json all =
        agent_statuses(arguments.operands.empty() ? std::nullopt : std::optional(arguments.operands[0]));
    if (!arguments.operands.empty() && all[0]["last"].is_null() && all[0]["busy"].empty()) {
      const Environment env = current_environment();
      kickable_agent(read_fleet(load_config(arguments.flags, env, current_folder(env))),
                     arguments.operands[0]);
    }
    print(show_json(arguments.operands.empty() ? all : all[0]) + "\n");
    return 0;
  }
  const KickRequest kick =
      make_kick_request(arguments.operand(0, "an agent"), arguments.flags, arguments.rest);
  if (arguments.has("dry-run")) {
    const Preview shown = preview(kick);
    for (const auto& warning : shown.warnings) say(warning);
    print(shown.plan);
    return 0;
  }
  const Json result = run_kick(kick);
  print(show_json(result, -1) + "\n");
  return result["exit_code"];
}

}  // namespace

Subcommand kick_command() {
  std::vector<FlagSpec> flags{
      {"repo", "URL", "the repository to work on"},
      {"ref", "REF", "the branch, tag or commit to start from (default: its default branch)"},
      {"branch", "NAME", "the branch to push, or to go on with (default: hive/AGENT/ID)"},
      {"backend", "B", "the CLI to run (default: the agent's own)"},
      {"dry-run", "", "print the plan or the Job's manifest, and start nothing"},
      {"status", "", "print whether the agent is busy, idle or failed"}};
  append(flags, launch_flags());
  std::erase_if(flags, [](const FlagSpec& flag) { return flag.name == "workspace"; });
  return {.name = "kick",
          .usage = "AGENT --repo URL --prompt TEXT [OPTIONS] [-- COMMAND...]",
          .summary = "take a prompt through to a pushed branch and a pull request, with no token inside",
          .max_operands = 1,
          .takes_rest = true,
          .flags = flags,
          .run = kick_agent};
}

}  // namespace hive
