#include "command_filter/scanner.h"

#include "command_filter/words.h"
#include "support/environment.h"
#include "support/error.h"

namespace hive {
namespace {

bool is_one_of(char c, std::string_view characters) {
  return characters.find(c) != std::string_view::npos;
}

bool has_one_of(std::string_view code, std::string_view characters) {
  return code.find_first_of(characters) != std::string_view::npos;
}

}  // namespace

char ShellScanner::peek() {
  while (code_.substr(at_).starts_with("\\\n")) at_ += 2;
  // A shell that reads a script also drops a backslash at the very end.
  if (code_.substr(at_) == "\\") ++at_;
  return at_ < code_.size() ? code_[at_] : '\0';
}

bool ShellScanner::accept(std::string_view expected) {
  peek();
  const size_t start = at_;
  for (const char c : expected) {
    if (peek() != c) {
      at_ = start;
      return false;
    }
    ++at_;
  }
  return true;
}

bool ShellScanner::looks_at(std::string_view expected) {
  peek();
  const size_t start = at_;
  const bool is_there = accept(expected);
  at_ = start;
  return is_there;
}

void ShellScanner::skip_blanks() {
  while (is_one_of(peek(), " \t")) ++at_;
  // A backslash does not continue a comment.
  if (peek() == '#') at_ = std::min(code_.find('\n', at_), code_.size());
}

bool ShellScanner::is_at_word() {
  const char c = peek();
  if (c == '<' || c == '>') return looks_at("<(") || looks_at(">(");
  return c != '\0' && !is_one_of(c, " \t\n;&|()");
}

// The caller lowers `depth_` again when it has read the nested part.
void ShellScanner::descend() {
  if (++depth_ > max_shell_nesting) fail(Status::no, "it is nested deeper than {} levels", max_shell_nesting);
  check_deadline();
}

void ShellScanner::check_deadline() const {
  if (Clock::now() > deadline_) fail(Status::no, "it takes too long to read");
}

Word ShellScanner::read_word(WordPlace place) {
  peek();
  Word word{{}, origin_.value_or(at_)};
  for (bool follows_pattern_sign = false;;) {
    if (accept_brackets(word.text, place, std::exchange(follows_pattern_sign, false))) continue;
    if (!is_at_word() && (place != WordPlace::regex || peek() != '|')) return word;
    follows_pattern_sign = is_one_of(peek(), "?*+@!");
    word.text += read_part(Quoting::none);
  }
}

// Reads an array's elements, a subscript, or a group in a pattern. Blanks and operators do not end these.
bool ShellScanner::accept_brackets(std::string& word, WordPlace place, bool follows_pattern_sign) {
  const char open = peek();
  const size_t start = at_;
  if (open == '[') check_deadline();  // The whole word is looked at again for each one.
  if (open == '(' && word.ends_with('=') && is_assignment(word) && place != WordPlace::regex) {
    ++at_;
    read_array();
  } else if (open == '(' &&
             (place == WordPlace::regex || (follows_pattern_sign && place != WordPlace::command))) {
    ++at_;
    read_group('(', ')', Quoting::none);
  } else if (open == '[' &&
             (place == WordPlace::command ? is_variable_name(word)
                                          : place == WordPlace::array_element && word.empty())) {
    ++at_;
    read_group('[', ']', Quoting::none);
    // Whether bash takes this for a subscript depends on the redirections before it.
    const std::string_view subscript = text_since(start);
    if (has_one_of(subscript, ";&|<>\n") || (has_one_of(subscript, " \t") && has_one_of(subscript, "#")))
      mark_uncertain();
    word += {'[', unknown_part, ']'};
    return true;
  } else {
    return false;
  }
  word += unknown_part;
  return true;
}

void ShellScanner::read_array() {
  descend();
  for (skip_blanks(); !accept(")"); skip_blanks()) {
    if (is_at_word()) {
      read_word(WordPlace::array_element);
    } else if (!accept("\n")) {
      mark_uncertain();
      break;
    }
  }
  --depth_;
}

// Reads one character, escape, quoted string or expansion. The caller must have seen that there is one.
std::string ShellScanner::read_part(Quoting quoting) {
  const char c = peek();
  if (quoting == Quoting::none && (accept("<(") || accept(">("))) {
    read_substitution();
    return {unknown_part};
  }
  ++at_;
  if (c == '\\') return {c, code_[at_++]};
  if (c == '$') return read_dollar(quoting);
  if (c == '`') {
    read_backquoted(quoting);
    return {unknown_part};
  }
  if (quoting == Quoting::none && c == '\'') return read_single_quoted(false);
  if (quoting == Quoting::none && c == '"') return read_double_quoted();
  return {c};
}

std::string ShellScanner::read_single_quoted(bool has_escapes) {
  const size_t open = at_ - 1;
  const size_t close = closing_quote(code_, open, has_escapes);
  if (close == code_.size()) mark_uncertain();
  at_ = std::min(close + 1, code_.size());
  return std::string(text_since(open));
}

std::string ShellScanner::read_double_quoted() {
  std::string source = "\"";
  while (peek() != '\0' && peek() != '"') source += read_part(Quoting::double_quotes);
  if (!accept("\"")) mark_uncertain();
  return source + '"';
}

std::string ShellScanner::read_dollar(Quoting quoting) {
  if (quoting == Quoting::none && accept("'")) return '$' + read_single_quoted(true);
  if (peek() == '(') {
    const size_t start = at_;
    const bool is_doubled = looks_at("((");
    if (accept_arithmetic()) return {unknown_part};
    ++at_;
    read_substitution();
    // Bash finds the end of `$((a) ...)` by counting parentheses, even those in comments and here-documents.
    if (is_doubled && has_one_of(text_since(start), "#<")) mark_uncertain();
  } else if (accept("{")) {
    // From version 5.3, bash runs `${ command; }`.
    if (is_one_of(peek(), " \t\n|")) mark_uncertain();
    read_group('\0', '}', quoting);
  } else if (accept("[")) {
    read_group('[', ']', quoting);
  } else if (is_one_of(peek(), "$?!#*@-0123456789")) {
    ++at_;
  } else if (is_name_character(peek())) {
    while (is_name_character(peek())) ++at_;
  } else {
    return "$";
  }
  return {unknown_part};
}

void ShellScanner::read_backquoted(Quoting quoting) {
  const size_t open = at_ - 1;
  const size_t close = closing_quote(code_, open, true);
  if (close == code_.size()) mark_uncertain();
  const std::string_view inner = code_.substr(at_, close - at_);
  at_ = std::min(close + 1, code_.size());
  // The backslash of \" is removed only if the backquotes stand in double quotes.
  Strings readings;
  if (quoting != Quoting::double_quotes) readings.push_back(without_escapes(inner, "$`\\\n"));
  if (quoting != Quoting::none) append_unique(readings, without_escapes(inner, "$`\\\n\""));
  for (auto& code : readings) result_.backquoted.push_back({std::move(code), origin_.value_or(open)});
}

void ShellScanner::read_substitution() {
  descend();
  lex_fragment(*this, true);
  --depth_;
}

// Reads the rest of ${...}, of arithmetic or of a pattern's group. No comment or here-document starts there.
void ShellScanner::read_group(char open, char close, Quoting quoting) {
  descend();
  for (int level = 1; level > 0;) {
    const char c = peek();
    const size_t start = at_;
    if (c == '\0') {
      mark_uncertain();
      break;
    }
    if (const bool has_escapes = accept("$'"); has_escapes || accept("'")) {
      // These quotes hide a closing bracket, but a substitution between them often runs all the same.
      const std::string quoted = read_single_quoted(has_escapes);
      expand(has_escapes ? with_escapes_read(quoted) : quoted, start);
      // In POSIX mode they hide nothing if the group stands in double quotes.
      if (quoting != Quoting::none && has_one_of(quoted, "}\"")) mark_uncertain();
    } else if (accept("\"")) {
      // A backquote in here may be read as if it stood in double quotes or as if it did not.
      while (peek() != '\0' && !accept("\"")) read_part(Quoting::unclear);
    } else if (close == '}' && quoting == Quoting::none && (accept("<(") || accept(">("))) {
      read_substitution();
    } else {
      level += static_cast<int>(c == open) - static_cast<int>(c == close);
      read_part(Quoting::unclear);
    }
  }
  --depth_;
}

bool ShellScanner::accept_arithmetic() {
  peek();
  const size_t start = at_;
  if (!accept("((")) return false;
  const size_t fragments = result_.fragments.size();
  const size_t backquoted = result_.backquoted.size();
  read_group('(', ')', Quoting::none);
  // Bash does not look past a continued line for the second parenthesis.
  if (code_.substr(at_).starts_with('\\')) mark_uncertain();
  if (accept(")")) return true;
  result_.fragments.resize(fragments);
  result_.backquoted.resize(backquoted);
  at_ = start;
  return false;
}

void ShellScanner::read_conditional() {
  for (std::string last; last != "]]";) {
    skip_blanks();
    if (is_at_word() || (last == "=~" && is_one_of(peek(), "(|"))) {
      last = read_word(last == "=~" ? WordPlace::regex : WordPlace::argument).text;
    } else if (accept("&&") || accept("||") || accept("(") || accept(")") || accept("<") || accept(">") ||
               accept("\n")) {
      last.clear();
    } else {
      return mark_uncertain();
    }
  }
}

ShellScanner::HereDocument ShellScanner::read_delimiter(bool strips_tabs) {
  peek();
  const size_t start = at_;
  read_word(WordPlace::argument);
  // A delimiter is not expanded, so it is taken from the code as it was written.
  const std::string_view written = text_since(start);
  const std::string joined = without_escapes(written, "\n");
  const bool is_literal = has_one_of(joined, "'\"\\");
  // Bash rewrites a delimiter that has an expansion or one of its own marker bytes in it.
  if (has_one_of(joined, "`({[\x01\x7f") || (is_literal && has_one_of(written, "$\n"))) mark_uncertain();
  return {without_quotes(written), is_literal, strips_tabs};
}

std::string ShellScanner::read_body_line(bool is_literal) {
  std::string line;
  // Unless the delimiter is quoted, bash joins continued lines before it looks for the delimiter.
  while ((is_literal ? at_ < code_.size() : peek() != '\0') && code_[at_] != '\n') {
    if (!is_literal && code_[at_] == '\\') line += code_[at_++];
    line += code_[at_++];
  }
  if (at_ < code_.size()) ++at_;
  return line;
}

std::string ShellScanner::read_body(const HereDocument& document, bool is_in_substitution) {
  const size_t start = at_;
  const std::string& delimiter = document.delimiter;
  std::string body;
  while (at_ < code_.size()) {
    const size_t line_start = at_;
    std::string line = read_body_line(document.is_literal);
    if (document.strips_tabs && line != delimiter) line.erase(0, line.find_first_not_of('\t'));
    if (line == delimiter) break;
    // In a substitution, a line such as `EOF)` ends the document too. Versions differ on other such lines.
    if (is_in_substitution && line.starts_with(delimiter) &&
        line.find(')', delimiter.size()) != std::string::npos) {
      if (line[delimiter.size()] != ')' || mentions(text_since(line_start), "\\\n")) mark_uncertain();
      at_ = std::max(line_start, code_.rfind(line.back(), at_ - 1) + 1 - (line.size() - delimiter.size()));
      break;
    }
    body += line + '\n';
  }
  return document.is_literal ? body : expand(body, start);
}

// Finds the substitutions in text where quotes are not special, and returns what the text becomes.
std::string ShellScanner::expand(std::string_view body, size_t offset) const {
  ShellScanner inner(body, result_, deadline_, depth_, origin_.value_or(offset));
  std::string expanded;
  while (inner.peek() != '\0') expanded += inner.read_part(Quoting::unclear);
  return without_escapes(expanded, "$`\\");
}

}  // namespace hive
