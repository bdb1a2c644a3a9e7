#include "launcher/describe.h"
#include "matrix/matrix.h"
#include "policy/recipe.h"

namespace hive {
namespace {

// Every shell's script looks its answers up in the same table, by the command and by the word before the
// cursor. An answer of `/` stands for file names, and `.` for nothing.
using Table = std::vector<std::pair<std::string, Strings>>;

Strings values_of(const Subcommand& command, const FlagSpec& flag, const Strings& backends) {
  if (flag.name == "backend") return backends;
  if (flag.name == "network") return network_mode_names.all();
  if (flag.name == "provider") return provider_names.all();
  if (flag.name == "mode")
    return command.name == "exec" ? Strings{"auto", "jail", "container"} : mode_names.all();
  return {contains(Strings{"FILE", "DIR", "PATH"}, flag.value) ? "/" : "."};
}

Table table_of(const std::vector<Subcommand>& commands) {
  const Strings backends = load_matrix({}).names();
  Table table{{":", next_words(commands, "")}};
  for (const Subcommand& command : commands) {
    if (command.summary.empty()) continue;
    const std::string name(command.name);
    for (size_t end = name.find(' '); end != std::string::npos; end = name.find(' ', end + 1))
      append_unique(
          table, Table::value_type{name.substr(0, end) + ":", next_words(commands, name.substr(0, end + 1))});
    Strings flags{"--help"};
    for (const FlagSpec& flag : command.flags) {
      flags.push_back(text("--{}", flag.name));
      if (!flag.value.empty())
        table.emplace_back(text("{}:--{}", name, flag.name), values_of(command, flag, backends));
    }
    table.emplace_back(name + ":-", flags);
    table.emplace_back(name + ":", mentions(command.usage, "BACKEND")
                                       ? backends
                                       : Strings{mentions(command.usage, "F") ? "/" : "."});
    for (const auto& backend : command.usage.starts_with("BACKEND") ? backends : Strings{})
      table.emplace_back(text("{}:{}", name, backend), mode_names.all());
  }
  return table;
}

constexpr std::string_view posix_lookup =
    R"(_hive_launch_answers() {  # The word at the cursor, and the words before it.
  local current=$1 command= word last= settled=
  shift
  for word in "$@"; do
    if [[ $word == -- ]]; then echo /; return; fi
    if [[ -z $settled && -n $(_hive_launch_table "${command:+$command }$word:") ]]; then command=${command:+$command }$word; else settled=1; fi
    last=$word
  done
  if [[ $current == -* ]]; then _hive_launch_table "$command:-"; return; fi
  _hive_launch_table "$command:$last" || _hive_launch_table "$command:"
}
)";

constexpr std::string_view bash_hook = R"(_hive_launch() {
  local current=${COMP_WORDS[COMP_CWORD]} answers
  answers=$(_hive_launch_answers "$current" "${COMP_WORDS[@]:1:COMP_CWORD-1}")
  COMPREPLY=()
  if [[ $answers == / ]]; then
    compopt -o default
  elif [[ $answers != . ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$answers" -- "$current")
  fi
}
complete -F _hive_launch hive-launch
)";

constexpr std::string_view zsh_hook = R"(local answers
answers=$(_hive_launch_answers "${words[CURRENT]}" "${(@)words[2,CURRENT-1]}")
if [[ $answers == / ]]; then _files; elif [[ $answers != . ]]; then compadd -- ${=answers}; fi
)";

constexpr std::string_view fish_hook = R"(function __hive_launch_answers
  set -l current (commandline -ct); set -l command; set -l last ''; set -l settled
  for word in (commandline -opc)[2..-1]
    if test "$word" = --; __fish_complete_path "$current"; return; end
    if test -z "$settled"; and __hive_launch_table (string join ' ' -- $command $word): >/dev/null
      set -a command $word
    else
      set settled 1
    end
    set last $word
  end
  string match -q -- '-*' "$current"; and set last -
  set -l answers (__hive_launch_table "$command:$last"; or __hive_launch_table "$command:")
  if test "$answers" = /; __fish_complete_path "$current"; else if test "$answers" != .; string split ' ' -- $answers; end
end
complete -c hive-launch -f -a '(__hive_launch_answers)'
)";

}  // namespace

Strings next_words(const std::vector<Subcommand>& commands, const std::string& group) {
  Strings words;
  for (const Subcommand& command : commands) {
    if (!command.summary.empty() && command.name.starts_with(group))
      append_unique(words, split(command.name.substr(group.size()), ' ').at(0));
  }
  return words;
}

std::string completions_for(std::string_view shell, const std::vector<Subcommand>& commands) {
  std::string cases;
  for (const auto& [key, answers] : table_of(commands)) {
    const std::string words = join(answers, " ");
    cases += shell == "fish" ? text("    case '{}'; echo '{}'\n", key, words)
                             : text("    '{}') echo '{}' ;;\n", key, words);
  }
  if (shell == "fish")
    return text("function __hive_launch_table\n  switch $argv[1]\n{}    case '*'; return 1\n  end\nend\n{}",
                cases, fish_hook);
  return text("{}_hive_launch_table() {{\n  case $1 in\n{}    *) return 1 ;;\n  esac\n}}\n{}{}",
              shell == "zsh" ? "#compdef hive-launch\n" : "", cases, posix_lookup,
              shell == "zsh" ? zsh_hook : bash_hook);
}

}  // namespace hive
