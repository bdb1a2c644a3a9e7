#pragma once

#include "command_filter/lexer.h"

namespace hive {

// Reads the characters, words and here-documents of shell code. The lexer decides what they mean.
class ShellScanner {
 public:
  // Where a word stands decides which brackets belong to it.
  enum class WordPlace { command, argument, array_element, regex };

  // `origin` is given for text that was cut out of the code, and is then the offset of all that is in it.
  ShellScanner(std::string_view code, LexedCode& result, Clock::time_point deadline, int depth = 0,
               std::optional<size_t> origin = {})
      : code_(code), result_(result), deadline_(deadline), depth_(depth), origin_(origin) {}

  // These skip each backslash that ends a line, because bash removes it even in the middle of an operator.
  // peek() returns NUL at the end of the code.
  char peek();
  bool looks_at(std::string_view expected);
  bool accept(std::string_view expected);

  // Skips blanks and a comment, but not a newline.
  void skip_blanks();
  bool is_at_word();
  Word read_word(WordPlace place);
  // Reads `((...))`. Reads nothing and returns false if the parentheses turn out to open subshells.
  bool accept_arithmetic();
  // Reads what follows `[[`, up to and including `]]`.
  void read_conditional();

  struct HereDocument {
    std::string delimiter;
    bool is_literal = false;
    bool strips_tabs = false;
  };
  HereDocument read_delimiter(bool strips_tabs);
  // The caller must have read the newline that comes before the body. Returns the text as its reader gets it.
  std::string read_body(const HereDocument& document, bool is_in_substitution);

  [[nodiscard]] size_t position() const { return at_; }
  [[nodiscard]] std::string_view text_since(size_t start) const { return code_.substr(start, at_ - start); }
  [[nodiscard]] LexedCode& result() const { return result_; }
  void mark_uncertain() const { result_.is_certain = false; }

 private:
  enum class Quoting { none, double_quotes, unclear };

  std::string read_part(Quoting quoting);
  std::string read_single_quoted(bool has_escapes);
  std::string read_double_quoted();
  std::string read_dollar(Quoting quoting);
  void read_backquoted(Quoting quoting);
  void read_substitution();
  void read_group(char open, char close, Quoting quoting);
  bool accept_brackets(std::string& word, WordPlace place, bool follows_pattern_sign);
  void read_array();
  std::string read_body_line(bool is_literal);
  std::string expand(std::string_view body, size_t offset) const;
  void descend();
  void check_deadline() const;

  std::string_view code_;
  LexedCode& result_;
  Clock::time_point deadline_;
  int depth_;
  std::optional<size_t> origin_;
  size_t at_ = 0;
};

// Reads commands up to the end of the code, or up to the parenthesis that closes a substitution, and adds
// them to the result as one fragment. The lexer defines this, and the scanner calls it from inside a word.
void lex_fragment(ShellScanner& scanner, bool is_substitution);

}  // namespace hive
