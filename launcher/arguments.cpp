#include "launcher/arguments.h"

#include <unistd.h>

#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>

#include "support/error.h"

namespace hive {
namespace {

namespace po = boost::program_options;

// Boost would refuse a value that looks like a flag, such as a prompt that starts with a dash.
std::vector<po::option> take_flag_with_value(const Subcommand& command, Strings& words) {
  const std::string& word = words.front();
  if (!word.starts_with("--") || words.size() < 2) return {};
  const auto flag = std::ranges::find(command.flags, word.substr(2), &FlagSpec::name);
  if (flag == command.flags.end() || flag->value.empty()) return {};
  const po::option taken(word.substr(2), {words[1]});
  words.erase(words.begin(), words.begin() + 2);
  return {taken};
}

std::vector<po::option> split_options(const Subcommand& command, const Strings& words) {
  po::options_description known;
  Strings names{"help"};
  known.add_options()("help,h", "");
  for (const FlagSpec& flag : command.flags) {
    const std::string& name = names.emplace_back(flag.name);
    if (flag.value.empty()) {
      known.add_options()(name == "no-stdin" ? "no-stdin,n" : name.c_str(), "");
    } else {
      known.add_options()(name.c_str(), po::value<std::string>());
    }
  }
  try {
    return po::command_line_parser(words)
        .options(known)
        .style(po::command_line_style::default_style & ~po::command_line_style::allow_guessing)
        .extra_style_parser([&](Strings& rest) { return take_flag_with_value(command, rest); })
        .run()
        .options;
  } catch (const po::unknown_option& error) {
    const std::string given = error.get_option_name().substr(0, error.get_option_name().find('='));
    fail(Status::usage, "unknown option '{}'; did you mean --{}?{}", given, nearest(given, names),
         command.takes_rest ? " The agent's or command's own options go after --" : "");
  } catch (const po::error& error) {
    fail(Status::usage, "{}; see `hive-launch {} --help`", error.what(), command.name);
  }
}

}  // namespace

std::optional<std::string> Arguments::value(std::string_view name) const {
  return last_value(flags, name);
}

const std::string& Arguments::operand(size_t index, std::string_view what) const {
  if (index >= operands.size()) fail(Status::usage, "name {}; --help shows how", what);
  return operands[index];
}

std::string Arguments::format(const Strings& formats) const {
  std::string chosen = value("format").value_or(formats.front());
  if (!contains(formats, chosen))
    fail(Status::usage, "unknown format '{}'; use one of {}", chosen, join(formats, ", "));
  return chosen;
}

std::optional<Path> Arguments::path(std::string_view name) const {
  const auto spelling = value(name);
  if (!spelling) return std::nullopt;
  const Environment env = current_environment();
  return resolve_path(*spelling, lookup(env, "HOME").value_or("~"), current_folder(env));
}

Arguments parse_arguments(const Subcommand& command, const Strings& words) {
  Arguments arguments;
  const auto dashes = command.takes_rest ? std::ranges::find(words, "--") : words.end();
  if (dashes != words.end()) arguments.rest.assign(dashes + 1, words.end());
  for (const po::option& option : split_options(command, {words.begin(), dashes})) {
    append(option.string_key.empty() ? arguments.operands : arguments.flags[option.string_key], option.value);
  }
  if (arguments.operands.size() > command.max_operands) {
    fail(Status::usage, "unexpected argument '{}'; usage: hive-launch {} {}",
         arguments.operands[command.max_operands], command.name, command.usage);
  }
  return arguments;
}

bool is_confirmed(std::string_view question) {
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0) return false;
  write_all(STDERR_FILENO, text("{} [y/N] ", question));
  return contains(Strings{"y", "yes"}, lower(trim(read_some(STDIN_FILENO))));
}

void print(std::string_view data) {
  write_all(STDOUT_FILENO, data);
}

}  // namespace hive
