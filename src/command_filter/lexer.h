#pragma once

#include "command_filter/unwrap.h"
#include "support/fd.h"

namespace hive {

// tree-sitter-bash knows bash's grammar, but it does not split text into tokens as bash does. For example, it
// skips a newline that comes before a backslash, and it ends a here-document at any line that merely starts
// with the delimiter. Each such difference can hide a command. So this lexer deals with quotes, backslashes,
// comments, expansions and here-documents by bash's rules, and the grammar is shown only what is left.

constexpr int max_shell_nesting = 100;

// One word or redirection of a simple command.
struct ShellToken {
  enum class Kind { word, assignment, redirection };
  Kind kind = Kind::word;
  Word source;                       // It still has its quotes, and unknown_part for each expansion.
  size_t position = 0;               // This is where its placeholder stands in the skeleton.
  std::optional<std::string> input;  // This is the text of a here-document or a here-string.
};

// The top level of some code, or the inside of one $(...), <(...) or >(...).
struct ShellFragment {
  std::string skeleton;  // It has the keywords and operators, and the placeholder `x` for each word.
  std::vector<ShellToken> tokens;
};

struct LexedCode {
  std::vector<ShellFragment> fragments;
  Words backquoted;  // The shell reads this code only when it runs it.
  // This is false if the code is malformed, or if shells and their versions read it in different ways.
  bool is_certain = true;
};

// Throws if the code is nested too deeply or the deadline passes.
LexedCode lex_shell(std::string_view code, Clock::time_point deadline);

}  // namespace hive
