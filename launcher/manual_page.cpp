#include "launcher/describe.h"
#include "matrix/matrix.h"
#include "policy/load.h"

namespace hive {
namespace {

std::string roff(std::string_view words) {
  return "\\&" + replace_all(replace_all(std::string(words), "\\", "\\e"), "-", "\\-");
}

std::string entry(std::string_view term, std::string_view meaning) {
  return text(".TP\n{}\n{}\n", roff(term), roff(meaning));
}

std::string flag_entry(const FlagSpec& flag) {
  return entry(text("--{} {}", flag.name, flag.value),
               text("{}{}", flag.help, flag.repeats ? " (repeatable)" : ""));
}

}  // namespace

std::string manual_page(const std::vector<Subcommand>& commands) {
  std::string page = ".TH HIVE-LAUNCH 1 \"\" \"hive-launch " HIVE_VERSION
                     "\"\n.nh\n.ad l\n.SH NAME\nhive-launch \\- start coding agents inside a real boundary\n"
                     ".SH SYNOPSIS\n.B hive-launch\nCOMMAND [OPTIONS]\n.SH DESCRIPTION\n"
                     "Starts a coding agent's CLI, or any command, in a jail, a hardened container or the "
                     "CLI's own sandbox.\n"
                     "It refuses to run one unconfined unless that backend's own variable is set.\n";
  page += text(".PP\nThe backends are {}.\n.SH COMMANDS\n", join(load_matrix({}).names(), ", "));
  const std::vector<FlagSpec> shared = policy_flags();
  for (const Subcommand& command : commands) {
    if (command.summary.empty()) continue;
    page += text(".SS {}\n{}\n", roff(text("{} {}", command.name, command.usage)), roff(command.summary));
    const bool has_policy =
        std::ranges::find(command.flags, "network", &FlagSpec::name) != command.flags.end();
    if (has_policy) page += ".br\nIt also takes the policy's options.\n";
    for (const FlagSpec& flag : command.flags) {
      if (!has_policy || std::ranges::find(shared, flag.name, &FlagSpec::name) == shared.end())
        page += flag_entry(flag);
    }
  }
  page += ".SH POLICY\n";
  for (const FlagSpec& flag : shared) page += flag_entry(flag);
  return page + ".SH EXIT STATUS\nThe child's own, or 128 plus its signal. Otherwise:\n" +
         entry("1", "verify, guard, check or doctor says no") + entry("2", "bad usage or configuration") +
         entry("77", "refused by policy") + entry("124", "timed out") + entry("125", "the boundary failed") +
         entry("126, 127", "the command cannot be run, or was not found") + ".SH FILES\n" +
         entry("~/.config/hive/launch.yaml", "the config") +
         entry("~/.local/state/hive", "sandboxes, snapshots, logins and logs") +
         entry("~/.cache/hive", "build caches and mirrors") +
         ".SH SEE ALSO\nThe manual, in share/doc/hive-launch.\n";
}

}  // namespace hive
