#include "command_filter/command_filter.h"

#include "command_filter/syntax.h"
#include "command_filter/words.h"
#include "support/error.h"

namespace hive {
namespace {

constexpr int deepest_strings = 16;
constexpr std::chrono::seconds time_limit{5};

class Inspection {
 public:
  Inspection(std::string_view line, const CommandRules& rules) : line_(line), rules_(rules) {}

  // Throws at the first finding. Inside a string, `outer` is where that string stands in the line.
  void inspect(const std::string& code, int depth = 0, std::optional<size_t> outer = {}) const {
    if (depth > deepest_strings)
      fail(Status::no, "it is nested deeper than {} levels of shell code in strings", deepest_strings);
    const std::string source = replace_all(code, {&unknown_part, 1}, "${_}");
    const Syntax syntax = read_syntax(source, deadline_);
    if (!syntax.parses) inspect_words(source, outer);
    const auto inspect_inner = [&](const Word& inner) {
      inspect(inner.text, depth + 1, outer.value_or(inner.offset));
    };
    bool sets_path = syntax.sets_path;
    for (const SimpleCommand& command : syntax.commands) {
      const Unwrapped found = unwrap(command.words);
      for (const Word& program : found.programs) judge(program.text, outer.value_or(program.offset));
      for (const Word& inner : found.code) inspect_inner(inner);
      if (found.runs_input && command.input) inspect_inner({*command.input, command.words[0].offset});
      if (found.runs_input && !command.input)
        judge({&unknown_part, 1}, outer.value_or(command.words[0].offset));
      sets_path = sets_path || found.sets_path;
    }
    for (const Word& inner : syntax.more_code) inspect_inner(inner);
    if (sets_path && rules_.allowed_only)
      fail(Status::no, "it sets PATH, so its commands are known only at run time");
  }

 private:
  [[nodiscard]] std::string position(size_t offset) const {
    const std::string_view before = line_.substr(0, offset);
    return text("line {}, column {}", std::ranges::count(before, '\n') + 1,
                before.size() - (before.rfind('\n') + 1) + 1);
  }

  void refuse_if_denied(std::string_view program, size_t offset, std::string_view remark = {}) const {
    if (!contains(rules_.denied, base_name(program))) return;
    fail(Status::no,
         "'{}' at {} is on the deny list, since it can change the host's state. Do without it, or ask the "
         "operator to run it{}",
         base_name(program), position(offset), remark);
  }

  void judge(std::string_view program, size_t offset) const {
    refuse_if_denied(program, offset);
    if (!rules_.allowed_only) return;
    const Strings& allowed = *rules_.allowed_only;
    if (program.find(unknown_part) != std::string_view::npos) {
      fail(Status::no, "the command at {} is known only at run time; name one of {}", position(offset),
           join(allowed, ", "));
    }
    // A file of that name in any other folder may be anything.
    const std::string_view folder = program.substr(0, program.size() - base_name(program).size());
    const bool is_system =
        contains(Strings{"", "/bin/", "/usr/bin/", "/usr/local/bin/", "/sbin/", "/usr/sbin/"}, folder);
    if (!contains(allowed, is_system ? base_name(program) : program) && !contains(allowed, program)) {
      fail(Status::no, "'{}' at {} is not allowed; use only {}", program.substr(0, 200), position(offset),
           join(allowed, ", "));
    }
  }

  // For code that does not parse.
  void inspect_words(std::string_view code, std::optional<size_t> outer) const {
    for (size_t at = 0; at < code.size();) {
      const size_t end = std::min(code.find_first_of(" \t\r\n;&|()<>`{},", at), code.size());
      std::string word(code.substr(at, end - at));
      std::erase_if(word, [](char c) { return c == '\'' || c == '"' || c == '\\'; });
      refuse_if_denied(word, outer.value_or(at), ". The line does not parse, so any mention counts");
      at = end + 1;
    }
    if (rules_.allowed_only) fail(Status::no, "it does not parse, so its commands are not known");
  }

  std::string_view line_;
  const CommandRules& rules_;
  Clock::time_point deadline_ = Clock::now() + time_limit;
};

}  // namespace

std::optional<std::string> check_command_line(std::string_view line, const CommandRules& rules) {
  if (line.size() > largest_command_line) return "the command line is over 1 MB; put long text in a file";
  try {
    std::string code(line);
    std::erase(code, '\0');  // As bash does.
    Inspection(line, rules).inspect(code);
  } catch (const Error& finding) {
    return finding.what();
  }
  return std::nullopt;
}

}  // namespace hive
