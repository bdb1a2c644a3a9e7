#include "command_filter/unwrap.h"

#include <span>

#include "command_filter/words.h"
#include "command_filter/wrappers.h"

namespace hive {
namespace {

using Rest = std::span<const Word>;

bool is_listed(std::string_view list, std::string_view word) {
  for (size_t at = 0; at < list.size();) {
    const size_t end = std::min(list.find(' ', at), list.size());
    if (list.substr(at, end - at) == word) return true;
    at = end + 1;
  }
  return false;
}

std::string joined(Rest words, bool quoted = false) {
  Strings pieces;
  for (const Word& word : words)
    pieces.push_back(quoted ? "'" + replace_all(word.text, "'", "'\\''") + "'" : word.text);
  return join(pieces, " ");
}

struct Options {
  Strings seen;
  bool is_inert = false;
  std::optional<Word> code;
};

// Takes one word of options, and its value, off the front.
void take_option(const Wrapper& wrapper, Rest& rest, Options& options) {
  const Word& word = rest.front();
  rest = rest.subspan(1);
  const bool is_long = word.text.starts_with("--");
  const size_t equals = std::min(word.text.find('='), word.text.size());
  for (size_t at = 1; at < word.text.size(); at = is_long ? word.text.size() : at + 1) {
    const std::string name = is_long ? word.text.substr(0, equals) : std::string{word.text[0], word.text[at]};
    append_unique(options.seen, name);
    options.is_inert =
        options.is_inert || is_listed(wrapper.inert, name) || name == "--help" || name == "--version";
    const bool is_code = is_listed(wrapper.code, name);
    if (!is_code && !is_listed(wrapper.valued, name)) continue;
    Word value{word.text.substr(std::min((is_long ? equals : at) + 1, word.text.size())), word.offset};
    if (value.text.empty() && !(is_long && equals < word.text.size()) && !rest.empty()) {
      value = rest.front();
      rest = rest.subspan(1);
    }
    if (is_code) options.code = value;
    return;
  }
}

// Takes the wrapper's own options and operands, so that `rest` starts with what the wrapper runs.
Options take_options(const Wrapper& wrapper, Rest& rest, Unwrapped& found) {
  Options options;
  const bool is_shell = wrapper.runs == Wrapper::Runs::shell;
  bool may_be_option = true;
  for (int operands = wrapper.operands; !rest.empty() && !options.code;) {
    const std::string& word = rest.front().text;
    if (may_be_option && (word == "--" || word == "-")) {
      may_be_option = false;
    } else if (may_be_option && (word.starts_with('-') || (is_shell && word.starts_with('+')))) {
      take_option(wrapper, rest, options);
      continue;
    } else if (wrapper.runs == Wrapper::Runs::command && operands <= 0 &&
               mentions(word.substr(0, word.find('/')), "=")) {
      found.sets_path = found.sets_path || word.starts_with("PATH=");
    } else if (operands-- <= 0 && wrapper.runs != Wrapper::Runs::options_only) {
      break;
    }
    rest = rest.subspan(1);
  }
  return options;
}

// Adds the commands that follow find's -exec, -execdir, -ok and -okdir.
void take_actions(Rest rest, std::vector<Rest>& commands) {
  const auto is = [](std::string_view list) {
    return [list](const Word& word) { return is_listed(list, word.text); };
  };
  for (auto at = rest.begin();
       (at = std::find_if(at, rest.end(), is("-exec -execdir -ok -okdir"))) != rest.end();) {
    const auto end = std::find_if(++at, rest.end(), is("; +"));
    commands.emplace_back(at, end);
    at = end;
  }
}

void take_operands(const Wrapper& wrapper, Rest rest, Unwrapped& found, std::vector<Rest>& commands) {
  if (wrapper.runs == Wrapper::Runs::find) return take_actions(rest, commands);
  const Options options = take_options(wrapper, rest, found);
  if (options.is_inert) return;
  if (options.code) {
    found.code.push_back({options.code->text + " " + joined(rest, true), options.code->offset});
  } else if (wrapper.runs == Wrapper::Runs::command) {
    commands.push_back(rest);
  } else if (wrapper.runs == Wrapper::Runs::shell && !contains(options.seen, "-c")) {
    found.runs_input =
        rest.empty() || contains(options.seen, "-s") || is_listed("/dev/stdin /dev/fd/0", rest.front().text);
  } else if (!rest.empty()) {
    found.code.push_back(
        {wrapper.runs == Wrapper::Runs::joined ? joined(rest) : rest.front().text, rest.front().offset});
  }
}

// Unlike $'...', echo -e and printf's %b write an octal number as \0NNN.
std::string with_echo_escapes_read(const std::string& source) {
  return with_escapes_read(replace_all(source, "\\0", "\\"));
}

std::string printf_output(Rest rest) {
  const std::string format = with_escapes_read(rest.front().text);
  std::string output;
  rest = rest.subspan(1);
  do {
    for (size_t at = 0; at < format.size(); ++at) {
      if (format.compare(at, 2, "%s") != 0 && format.compare(at, 2, "%b") != 0) {
        output += format[at];
        continue;
      }
      ++at;
      if (rest.empty()) continue;
      output += format[at] == 'b' ? with_echo_escapes_read(rest.front().text) : rest.front().text;
      rest = rest.subspan(1);
    }
  } while (!rest.empty() && (mentions(format, "%s") || mentions(format, "%b")) &&
           output.size() < (size_t{2} << 20));
  return output;
}

}  // namespace

std::string_view base_name(std::string_view program) {
  return program.substr(program.rfind('/') + 1);
}

Unwrapped unwrap(const Words& command) {
  Unwrapped found;
  for (std::vector<Rest> commands{command}; !commands.empty();) {
    const Rest rest = commands.back();
    commands.pop_back();
    if (rest.empty()) continue;
    const std::string_view name = base_name(found.programs.emplace_back(rest.front()).text);
    const auto* wrapper =
        std::ranges::find_if(wrappers, [&](const Wrapper& known) { return is_listed(known.names, name); });
    if (wrapper != wrappers.end()) take_operands(*wrapper, rest.subspan(1), found, commands);
  }
  return found;
}

Strings outputs_of(const Words& command, Strings inputs) {
  if (command.empty()) return {};
  const std::string_view name = base_name(command[0].text);
  Rest rest = Rest(command).subspan(1);
  if (name == "tee" || (name == "cat" && (rest.empty() || rest.front().text == "-"))) return inputs;
  while (!rest.empty() && rest.front().text.starts_with('-')) rest = rest.subspan(1);
  if (name == "printf" && !rest.empty()) return {printf_output(rest)};
  if (name != "echo") return {};
  Strings outputs{joined(rest)};
  append_unique(outputs, with_echo_escapes_read(outputs[0]));
  return outputs;
}

}  // namespace hive
