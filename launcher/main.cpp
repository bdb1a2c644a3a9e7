#include <csignal>

#include "launcher/commands.h"

namespace hive {
namespace {

std::vector<Subcommand> subcommands() {
  return {run_command(),    plan_command(),   exec_command(),   container_init_command(),
          matrix_command(), doctor_command(), verify_command(), guard_command(),
          log_command()};
}

std::string overview(const std::vector<Subcommand>& commands) {
  std::vector<Strings> rows;
  for (const Subcommand& command : commands) {
    if (!command.summary.empty()) rows.push_back({text("  {}", command.name), std::string(command.summary)});
  }
  return "Starts coding agents inside a real boundary.\n\nusage: hive-launch COMMAND [--help]\n\n" +
         columns(rows);
}

std::string help(const Subcommand& command) {
  std::vector<Strings> rows;
  for (const FlagSpec& flag : command.flags) {
    rows.push_back({text("  --{} {}", flag.name, flag.value),
                    text("{}{}", flag.help, flag.repeats ? " (repeatable)" : "")});
  }
  return text("usage: hive-launch {} {}\n{}\n\n{}", command.name, command.usage, command.summary,
              columns(rows));
}

int dispatch(const Strings& words) {
  const std::vector<Subcommand> commands = subcommands();
  if (words.empty())
    fail(Status::usage, "name a command, as in `hive-launch run BACKEND`; --help lists them");
  if (contains(Strings{"--help", "-h", "help", "--version"}, words[0])) {
    print(words[0] == "--version" ? "hive-launch " HIVE_VERSION "\n" : overview(commands));
    return 0;
  }
  const auto command = std::ranges::find(commands, words[0], &Subcommand::name);
  if (command == commands.end()) {
    Strings names;
    for (const Subcommand& known : commands) {
      if (!known.summary.empty()) names.emplace_back(known.name);
    }
    fail(Status::usage, "unknown command '{}'; did you mean '{}'?", words[0], nearest(words[0], names));
  }
  const Arguments arguments = parse_arguments(*command, {words.begin() + 1, words.end()});
  if (!arguments.has("help")) return command->run(arguments);
  print(help(*command));
  return 0;
}

}  // namespace
}  // namespace hive

int main(int argc, char** argv) {
  try {
    hive::occupy_standard_descriptors();
    // An inherited "ignore" would make the kernel discard our children's statuses.
    if (std::signal(SIGCHLD, SIG_DFL) == SIG_ERR) hive::check(-1, "reset SIGCHLD");
    return hive::dispatch({argv + std::min(argc, 1), argv + argc});
  } catch (...) {
    return hive::report_current_exception();
  }
}
