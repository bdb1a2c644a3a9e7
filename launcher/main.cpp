#include <csignal>

#include "launcher/commands.h"
#include "launcher/describe.h"

namespace hive {
namespace {

int describe(const Arguments& arguments);

std::vector<Subcommand> subcommands() {
  std::vector<Subcommand> all{run_command(),    plan_command(),   exec_command(),   container_init_command(),
                              matrix_command(), doctor_command(), verify_command(), guard_command(),
                              log_command(),    trust_command(),  adopt_command()};
  all.push_back(ps_command());
  append(all, grant_commands());
  append(all, std::array{why_command(), diff_command(), undo_command()});
  append(all, shim_commands());
  append(all, apparmor_commands());
  append(all, sandbox_commands());
  append(all, sandbox_status_commands());
  append(all, sandbox_file_commands());
  all.push_back(sandbox_publish_command());
  append(all, snapshot_commands());
  append(all, sandbox_secret_commands());
  append(all, std::array{mcp_command(), serve_command(), kick_command(), push_command()});
  append(all, check_commands());
  append(all, proxy_client_commands());
  all.push_back({.name = "describe", .max_operands = 1, .run = describe});
  return all;
}

int describe(const Arguments& arguments) {
  const std::string& what = arguments.operand(0, "man, bash, zsh or fish");
  print(what == "man" ? manual_page(subcommands()) : completions_for(what, subcommands()));
  return 0;
}

// Returns an overview of the commands whose names begin with `group`.
std::string overview(const std::vector<Subcommand>& commands, const std::string& group) {
  std::vector<Strings> rows;
  for (const Subcommand& command : commands) {
    if (!command.summary.empty() && command.name.starts_with(group))
      rows.push_back({text("  {}", command.name), std::string(command.summary)});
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
  std::string group;
  for (auto word = words.begin(); word != words.end(); group += *word++ + " ") {
    if (contains(Strings{"--help", "-h", "help", "--version"}, *word)) {
      print(*word == "--version" ? "hive-launch " HIVE_VERSION "\n" : overview(commands, group));
      return 0;
    }
    if (const auto command = std::ranges::find(commands, group + *word, &Subcommand::name);
        command != commands.end()) {
      const Arguments arguments = parse_arguments(*command, {word + 1, words.end()});
      if (!arguments.has("help")) return command->run(arguments);
      print(help(*command));
      return 0;
    }
    if (const Strings known = next_words(commands, group); !contains(known, *word))
      fail(Status::usage, "unknown command '{0}{1}'; did you mean '{0}{2}'?", group, *word,
           nearest(*word, known));
  }
  if (!group.empty())
    fail(Status::usage, "after '{}', name one of {}", trim(group), join(next_words(commands, group), ", "));
  fail(Status::usage, "name a command, as in `hive-launch run BACKEND`; --help lists them");
}

}  // namespace
}  // namespace hive

int main(int argc, char** argv) {
  try {
    hive::occupy_standard_descriptors();
    // If SIGCHLD were inherited as ignored, the kernel would discard our children's exit statuses.
    if (std::signal(SIGCHLD, SIG_DFL) == SIG_ERR) hive::check(-1, "reset SIGCHLD");
    return hive::dispatch({argv + std::min(argc, 1), argv + argc});
  } catch (...) {
    return hive::report_current_exception();
  }
}
