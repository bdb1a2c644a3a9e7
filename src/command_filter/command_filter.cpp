#include "command_filter/command_filter.h"

#include "command_filter/syntax.h"
#include "command_filter/words.h"
#include "support/error.h"

namespace hive {
namespace {

constexpr int max_string_nesting = 16;
constexpr std::chrono::seconds inspection_timeout{5};

class Inspection {
 public:
  Inspection(std::string_view line, const CommandRules& rules) : line_(line), rules_(rules) {}

  // Throws at the first finding. For code inside a string, `outer` is where that string stands in the line.
  void inspect(const std::string& code, int depth = 0, std::optional<size_t> outer = {}) const {
    if (depth > max_string_nesting)
      fail(Status::no, "it is nested deeper than {} levels of shell code in strings", max_string_nesting);
    std::string source = replace_all(code, {&unknown_part, 1}, "${_}");
    std::erase(source, '\0');  // Bash ignores NULs too.
    const Syntax syntax = read_syntax(source, deadline_);
    if (!syntax.parses) inspect_unparsed(source, syntax, outer);
    const auto inspect_inner = [&](const Word& inner) {
      inspect(inner.text, depth + 1, outer.value_or(inner.offset));
    };
    bool sets_path = syntax.sets_path;
    for (const SimpleCommand& command : syntax.commands) {
      const Unwrapped found = unwrap(command.words);
      for (const Word& program : found.programs) judge(program.text, outer.value_or(program.offset));
      for (const Word& inner : found.code) inspect_inner(inner);
      for (const auto& input : found.runs_input ? command.inputs : Strings{})
        inspect_inner({input, command.words[0].offset});
      if (found.runs_input && command.inputs.empty())
        judge({&unknown_part, 1}, outer.value_or(command.words[0].offset));
      sets_path = sets_path || found.sets_path;
    }
    for (const Word& inner : syntax.backquoted) inspect_inner(inner);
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
    // A file of an allowed name in any other folder could be any program.
    const std::string_view folder = program.substr(0, program.size() - base_name(program).size());
    const bool is_system =
        contains(Strings{"", "/bin/", "/usr/bin/", "/usr/local/bin/", "/sbin/", "/usr/sbin/"}, folder);
    if (!contains(allowed, is_system ? base_name(program) : program) && !contains(allowed, program)) {
      fail(Status::no, "'{}' at {} is not allowed; use only {}", program.substr(0, 200), position(offset),
           join(allowed, ", "));
    }
  }

  // Bash runs the lines before a syntax error, so in code that does not parse any word may be a command.
  void inspect_unparsed(std::string_view code, const Syntax& syntax, std::optional<size_t> outer) const {
    refuse_mentions(code, outer);
    refuse_mentions(replace_all(std::string(code), "\\\n", ""), outer);
    for (const Word& word : syntax.unparsed) refuse_mentions(word.text, outer.value_or(word.offset));
    if (rules_.allowed_only) fail(Status::no, "it does not parse, so its commands are not known");
  }

  void refuse_mentions(std::string_view code, std::optional<size_t> outer) const {
    for (size_t at = 0; at < code.size();) {
      const size_t end = std::min(code.find_first_of(" \t\r\n;&|()<>`{},", at), code.size());
      std::string word(code.substr(at, end - at));
      constexpr std::string_view remark = ". The line does not parse, so any mention counts";
      refuse_if_denied(without_quotes(word), outer.value_or(at), remark);
      // The word may have been cut out of a longer string, so that its quotes do not pair up.
      std::erase_if(word, [](char c) { return c == '\'' || c == '"' || c == '\\'; });
      refuse_if_denied(word, outer.value_or(at), remark);
      at = end + 1;
    }
  }

  std::string_view line_;
  const CommandRules& rules_;
  Clock::time_point deadline_ = Clock::now() + inspection_timeout;
};

}  // namespace

std::optional<std::string> check_command_line(std::string_view line, const CommandRules& rules) {
  if (line.size() > max_command_line_size) return "the command line is over 1 MB; put long text in a file";
  try {
    Inspection(line, rules).inspect(std::string(line));
  } catch (const Error& finding) {
    return finding.what();
  }
  return std::nullopt;
}

}  // namespace hive
