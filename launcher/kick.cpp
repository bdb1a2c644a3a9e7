#include "kick/kick.h"

#include <csignal>

#include "kick/cancel.h"
#include "kick/follow.h"
#include "kick/history.h"
#include "kick/runtime.h"
#include "launcher/commands.h"

namespace hive {
namespace {

constexpr int killed_status = 128 + SIGKILL;

std::optional<std::string> named_agent(const Arguments& arguments) {
  return arguments.operands.empty() ? std::nullopt : std::optional(arguments.operands[0]);
}

// An agent that was never kicked may be a misspelt one.
void check_agent_exists(const Arguments& arguments) {
  const Environment env = current_environment();
  kickable_agent(read_fleet(load_config(arguments.flags, env, current_folder(env))), arguments.operands[0]);
}

int show_agent_status(const Arguments& arguments) {
  const auto agent = named_agent(arguments);
  const Json all = agent_statuses(agent);
  if (agent && all[0]["last"].is_null() && all[0]["busy"].empty()) check_agent_exists(arguments);
  print(show_json(agent ? all[0] : all) + "\n");
  return 0;
}

int show_kick_history(const Arguments& arguments) {
  const auto agent = named_agent(arguments);
  const Json kicks = kick_history(agent);
  if (agent && kicks.empty()) check_agent_exists(arguments);
  print(show_json(kicks) + "\n");
  return 0;
}

int follow_kick(const std::string& id) {
  TranscriptPiece piece;
  while (!piece.result) {
    piece = read_transcript(id, piece.next, std::nullopt);
    print(piece.text);
  }
  const std::string error = text_at(*piece.result, "/error");
  say(text("the kick has ended ({}){}", text_at(*piece.result, "/outcome"),
           error.empty() ? "" : ": " + error));
  const Json status = field_of(*piece.result, "/exit_code");
  return status.is_number_integer() ? status.get<int>() : killed_status;
}

int cancel_and_show(const std::string& id) {
  const auto result = cancel_kick(id);
  if (!result)
    fail(Status::no, "the kick {} has already ended ({}), so there is nothing to cancel", id,
         text_at(stored_kick(id).entry, "/outcome"));
  print(show_json(*result, -1) + "\n");
  return 0;
}

// Returns the flag that says what to do, or an empty text for a plain kick.
std::string chosen_kick_action(const Arguments& arguments) {
  Strings given{"status", "history", "follow", "cancel", "detach", "dry-run"};
  std::erase_if(given, [&](const std::string& name) { return !arguments.has(name); });
  if (given.empty()) return "";
  std::string action = std::move(given[0]);
  // --status has always ignored the flags of a kick, and a dry run shows what would be detached.
  if (given.size() > 1 && action != "detach" && (action != "status" || given[1] != "dry-run"))
    fail(Status::usage, "give --{} or --{}, not both", action, given[1]);
  if (!contains(Strings{"history", "follow", "cancel"}, action)) return action;
  for (const auto& [name, values] : arguments.flags) {
    if (name != action && name != "config")
      fail(Status::usage, "--{} starts no kick; leave out --{}", action, name);
  }
  if (!arguments.rest.empty() || (action != "history" && !arguments.operands.empty()))
    fail(Status::usage, "--{} starts no kick; leave out '{}'", action,
         arguments.rest.empty() ? arguments.operands[0] : arguments.rest[0]);
  return action;
}

int kick_agent(const Arguments& arguments) {
  const std::string action = chosen_kick_action(arguments);
  if (action == "status") return show_agent_status(arguments);
  if (action == "history") return show_kick_history(arguments);
  if (action == "follow") return follow_kick(arguments.value(action).value_or(""));
  if (action == "cancel") return cancel_and_show(arguments.value(action).value_or(""));
  const KickRequest kick =
      make_kick_request(arguments.operand(0, "an agent"), arguments.flags, arguments.rest);
  if (arguments.has("dry-run")) {
    const Preview shown = preview(kick);
    for (const auto& warning : shown.warnings) say(warning);
    if (shown.missing_credential) say("without --dry-run, this is refused: " + *shown.missing_credential);
    print(shown.plan);
    return 0;
  }
  if (action == "detach") {
    print(start_kick(kick) + "\n");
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
      {"prompt-file", "FILE", "read the prompt from this file, or from standard input if it is -"},
      {"without-credential", "", "start the backend even if it seems to have no credential"},
      {"detach", "", "print the kick's id, and leave it running in the background"},
      {"dry-run", "", "print the plan or the Job's manifest, and start nothing"},
      {"status", "", "print whether the agent is busy, idle or failed"},
      {"history", "", "print the agent's kicks as JSON, newest first"},
      {"follow", "ID", "print this kick's transcript until it ends, and exit with its status"},
      {"cancel", "ID", "stop this kick, and print its result"}};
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
