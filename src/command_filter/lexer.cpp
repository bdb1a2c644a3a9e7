#include "command_filter/lexer.h"

#include <array>

#include "command_filter/scanner.h"
#include "command_filter/words.h"

namespace hive {
namespace {

// What the next word can be. Bash recognises keywords and assignments only in some places.
enum class Expected {
  command,
  coprocess,      // `coproc` was read, and a name or a command follows.
  timed_command,  // `time` or a coprocess's name was read, and a keyword may still follow.
  command_name,   // An assignment or a redirection was read.
  argument,
  after_compound,  // Only a redirection, an operator or a keyword may follow.
  function_name,
  loop_variable,
  loop_in,
  loop_word,
  case_subject,
  case_in,
  first_pattern,
  pattern,
};

struct Keyword {
  std::string_view word;
  Expected next;
};
constexpr std::array<Keyword, 16> keywords{{{"if", Expected::command},
                                            {"then", Expected::command},
                                            {"elif", Expected::command},
                                            {"else", Expected::command},
                                            {"fi", Expected::after_compound},
                                            {"while", Expected::command},
                                            {"until", Expected::command},
                                            {"for", Expected::loop_variable},
                                            {"select", Expected::loop_variable},
                                            {"do", Expected::command},
                                            {"done", Expected::after_compound},
                                            {"case", Expected::case_subject},
                                            {"esac", Expected::after_compound},
                                            {"{", Expected::command},
                                            {"}", Expected::after_compound},
                                            {"function", Expected::function_name}}};

// Whether a word that touches a redirection names its descriptor, as in `2>file` or `{fd}>file`.
bool is_descriptor(std::string_view word) {
  if (word.starts_with('{') && word.ends_with('}'))
    return is_assignment(std::string(word.substr(1, word.size() - 2)) + '=');
  return word.find_first_not_of("0123456789") == std::string_view::npos;
}

class FragmentLexer {
 public:
  FragmentLexer(ShellScanner& scanner, bool is_substitution)
      : scanner_(scanner), is_substitution_(is_substitution) {}

  ShellFragment read() && {
    for (scanner_.skip_blanks(); !accept_end(); scanner_.skip_blanks()) {
      const size_t start = scanner_.position();
      const bool awaits_body = !documents_.empty();
      if (scanner_.accept("\n")) {
        read_newline();
        continue;
      }
      if (scanner_.is_at_word()) {
        read_word();
      } else if (!accept_redirection()) {
        read_operator();
      }
      // Versions of bash differ on whether a newline inside an array or a substitution starts the body.
      if (awaits_body && mentions(without_escapes(scanner_.text_since(start), "\n"), "\n"))
        scanner_.mark_uncertain();
    }
    if (is_substitution_ && !documents_.empty()) scanner_.mark_uncertain();
    read_documents();
    end_command();
    return std::move(fragment_);
  }

 private:
  [[nodiscard]] bool expects(std::initializer_list<Expected> choices) const {
    return contains(choices, expected_);
  }
  [[nodiscard]] bool expects_pattern() const { return expects({Expected::first_pattern, Expected::pattern}); }
  [[nodiscard]] bool expects_keyword() const {
    return expects(
        {Expected::command, Expected::coprocess, Expected::timed_command, Expected::after_compound});
  }

  void emit(std::string_view piece, Expected next) {
    fragment_.skeleton.append(piece).append(" ");
    expected_ = next;
  }

  void emit_token(ShellToken::Kind kind, Word source, Expected next) {
    fragment_.tokens.push_back({kind, std::move(source), fragment_.skeleton.size()});
    emit("x", next);
  }

  // The grammar sometimes reads past a newline, but never past a semicolon.
  void end_command() {
    if (expected_ != Expected::command) emit(";\n", Expected::command);
  }

  bool accept_end() {
    if (scanner_.peek() == '\0') {
      if (is_substitution_) scanner_.mark_uncertain();
      return true;
    }
    return is_substitution_ && subshells_ == 0 && !expects_pattern() && scanner_.accept(")");
  }

  void read_newline() {
    if (!expects({Expected::loop_in, Expected::case_in, Expected::first_pattern})) end_command();
    read_documents();
  }

  void read_documents() {
    for (const auto& [token, document] : std::exchange(documents_, {})) {
      std::string body = scanner_.read_body(document, is_substitution_);
      if (token) fragment_.tokens[*token].input = std::move(body);
    }
  }

  void read_word() {
    using Place = ShellScanner::WordPlace;
    const bool may_be_name = expects_keyword() || expects({Expected::command_name, Expected::function_name});
    Word word = scanner_.read_word(may_be_name ? Place::command : Place::argument);
    const char next = scanner_.peek();
    if ((next == '<' || next == '>') && is_descriptor(word.text)) return;
    if (accept_header_word(word.text) || (expects_keyword() && accept_keyword(word.text))) return;
    if (expected_ == Expected::after_compound) scanner_.mark_uncertain();
    if (expected_ != Expected::argument && is_assignment(word.text))
      return emit_token(ShellToken::Kind::assignment, std::move(word), Expected::command_name);
    const Expected following = expected_after(word.text);
    emit_token(ShellToken::Kind::word, std::move(word), following);
  }

  // `time` and `coproc` stay words of the command, and are taken off later like other wrappers.
  [[nodiscard]] Expected expected_after(const std::string& word) const {
    if (!expects_keyword()) return Expected::argument;
    if (word == "coproc") return Expected::coprocess;
    const bool is_option = expected_ == Expected::timed_command && (word == "-p" || word == "--");
    return word == "time" || is_option || expected_ == Expected::coprocess ? Expected::timed_command
                                                                           : Expected::argument;
  }

  // Takes the words of `function`, `for` and `case` that belong to no command.
  bool accept_header_word(const std::string& word) {
    if (expected_ == Expected::function_name) {
      emit("x", Expected::command);
    } else if (expected_ == Expected::loop_variable) {
      emit("x in x", Expected::loop_in);
    } else if (expected_ == Expected::loop_in) {
      if (word == "do") return accept_keyword(word);
      if (word != "in") scanner_.mark_uncertain();
      expected_ = Expected::loop_word;
    } else if (expected_ == Expected::case_subject) {
      emit("x", Expected::case_in);
    } else if (expected_ == Expected::case_in) {
      emit(word == "in" ? "in" : "x", Expected::first_pattern);
    } else if (expected_ == Expected::first_pattern && word == "esac") {
      emit(word, Expected::after_compound);
    } else if (expects_pattern()) {
      expected_ = Expected::pattern;
    } else {
      return expected_ == Expected::loop_word;
    }
    return true;
  }

  bool accept_keyword(const std::string& word) {
    if (word == "!") return true;  // It changes only an exit status.
    const auto* keyword = std::ranges::find(keywords, word, &Keyword::word);
    if (keyword == keywords.end() && word != "[[") return false;
    // After a pipe, `time` is a program, and what looks like a test or a pattern may then hold commands.
    if (expected_ != Expected::command && (word == "[[" || word == "case")) scanner_.mark_uncertain();
    end_command();
    if (keyword != keywords.end()) {
      emit(word, keyword->next);
    } else {
      scanner_.read_conditional();
      emit("[[ x ]]", Expected::after_compound);
    }
    return true;
  }

  bool accept_redirection() {
    // Each operator comes before those that it starts with.
    static constexpr std::array<std::string_view, 12> operators{"<<<", "<<-", "<<", "<&", "<>",  "<",
                                                                ">>",  ">&",  ">|", ">",  "&>>", "&>"};
    const auto* found =
        std::ranges::find_if(operators, [&](std::string_view sign) { return scanner_.accept(sign); });
    if (found == operators.end()) return false;
    std::optional<size_t> token;
    if (expected_ == Expected::after_compound) {
      emit(">x", expected_);
    } else {
      token = fragment_.tokens.size();
      emit_token(ShellToken::Kind::redirection, {},
                 expected_ == Expected::argument ? Expected::argument : Expected::command_name);
    }
    read_target(*found, token);
    return true;
  }

  void read_target(std::string_view sign, std::optional<size_t> token) {
    scanner_.skip_blanks();
    // The dash that closes a descriptor is a token of its own, so `>&-name` runs `name`.
    if (sign.ends_with('&') && scanner_.accept("-")) return;
    if (!scanner_.is_at_word()) return scanner_.mark_uncertain();
    if (sign == "<<" || sign == "<<-") {
      documents_.emplace_back(token, scanner_.read_delimiter(sign == "<<-"));
      return;
    }
    const Word target = scanner_.read_word(ShellScanner::WordPlace::argument);
    if (sign == "<<<" && token) fragment_.tokens[*token].input = without_quotes(target.text);
  }

  void read_operator() {
    if (expects_pattern() && (scanner_.accept("(") || scanner_.accept("|"))) {
      expected_ = Expected::pattern;
    } else if (scanner_.peek() == '(') {
      read_opening_parenthesis();
    } else if (scanner_.accept(")")) {
      if (expects_pattern()) return emit("x)", Expected::command);
      --subshells_;
      emit(")", Expected::after_compound);
    } else if (scanner_.accept(";;&") || scanner_.accept(";;") || scanner_.accept(";&")) {
      emit(";;", Expected::first_pattern);
    } else if (scanner_.accept("&&") || scanner_.accept("||")) {
      emit("&&", Expected::command);
    } else if (scanner_.accept("|&") || scanner_.accept("|")) {
      emit("|", Expected::command);
    } else if (scanner_.accept(";") || scanner_.accept("&")) {
      emit(";", Expected::command);
    }
  }

  void read_opening_parenthesis() {
    if (expected_ == Expected::loop_variable && scanner_.accept_arithmetic())
      return emit("x in x", Expected::after_compound);
    if (expects_keyword() && scanner_.accept_arithmetic()) {
      end_command();
      return emit("[[ x ]]", Expected::after_compound);
    }
    scanner_.accept("(");
    scanner_.skip_blanks();
    if (scanner_.accept(")")) {
      // The word before `()` names a function and is not run.
      if (expected_ == Expected::argument) fragment_.tokens.pop_back();
      return emit("()", Expected::command);
    }
    if (expects_keyword()) end_command();
    ++subshells_;
    emit("(", Expected::command);
  }

  ShellScanner& scanner_;
  bool is_substitution_;
  ShellFragment fragment_;
  Expected expected_ = Expected::command;
  int subshells_ = 0;
  // These here-documents start after the next newline. Each has the index of its token, if it has a token.
  std::vector<std::pair<std::optional<size_t>, ShellScanner::HereDocument>> documents_;
};

}  // namespace

void lex_fragment(ShellScanner& scanner, bool is_substitution) {
  ShellFragment fragment = FragmentLexer(scanner, is_substitution).read();
  scanner.result().fragments.push_back(std::move(fragment));
}

LexedCode lex_shell(std::string_view code, Clock::time_point deadline) {
  LexedCode result;
  ShellScanner scanner(code, result, deadline);
  lex_fragment(scanner, false);
  return result;
}

}  // namespace hive
