#include "command_filter/syntax.h"

#include <tree_sitter/api.h>

#include <map>
#include <memory>

#include "command_filter/words.h"
#include "support/error.h"

extern "C" const TSLanguage* tree_sitter_bash();

namespace hive {
namespace {

using Nodes = std::vector<TSNode>;

constexpr int deepest = 100;

bool is(TSNode node, std::initializer_list<std::string_view> types) {
  return contains(types, std::string_view(::ts_node_type(node)));
}

// Through a cursor: asking for each child by its number would take quadratic time.
Nodes children(TSNode node) {
  Nodes found;
  TSTreeCursor cursor = ::ts_tree_cursor_new(node);
  for (bool more = ::ts_tree_cursor_goto_first_child(&cursor); more;
       more = ::ts_tree_cursor_goto_next_sibling(&cursor)) {
    found.push_back(::ts_tree_cursor_current_node(&cursor));
  }
  ::ts_tree_cursor_delete(&cursor);
  return found;
}

bool is_expansion(TSNode node) {
  return is(node, {"simple_expansion", "expansion", "command_substitution", "process_substitution",
                   "arithmetic_expansion"});
}

bool is_word(TSNode node) {
  return is_expansion(node) ||
         is(node, {"command_name", "word", "string", "raw_string", "ansi_c_string", "translated_string",
                   "concatenation", "number", "brace_expression", "regex", "$", "=", "=="});
}

class Reader {
 public:
  explicit Reader(std::string_view code) : code_(code) {}

  // With a stack of our own: a long list is a deep tree.
  Syntax read(TSNode root) && {
    syntax_.parses = !::ts_node_has_error(root);
    for (std::vector<std::pair<TSNode, int>> pending{{root, 0}}; !pending.empty();) {
      const auto [node, depth] = pending.back();
      pending.pop_back();
      if (depth > deepest) fail(Status::no, "it is nested deeper than {} levels", deepest);
      const Nodes inner = children(node);
      if (!visit(node, inner)) continue;
      const bool nests = is_expansion(node) || is(node, {"subshell", "compound_statement", "do_group",
                                                         "if_statement", "case_statement"});
      for (size_t i = inner.size(); i > 0; --i) pending.emplace_back(inner[i - 1], depth + (nests ? 1 : 0));
    }
    return std::move(syntax_);
  }

 private:
  [[nodiscard]] std::string_view between(size_t from, size_t to) const {
    return code_.substr(from, to - from);
  }
  [[nodiscard]] std::string_view source(TSNode node) const {
    return between(::ts_node_start_byte(node), ::ts_node_end_byte(node));
  }

  [[nodiscard]] std::string with_unknown_parts(TSNode node) const {
    if (is_expansion(node)) return {unknown_part};
    std::string result;
    size_t at = ::ts_node_start_byte(node);
    for (const TSNode child : children(node)) {
      // In a string, the grammar counts the space before an expansion as part of it.
      const std::string_view whole = source(child);
      const size_t lead = is_expansion(child) ? whole.find_first_not_of(" \t\n") : 0;
      result += between(at, ::ts_node_start_byte(child) + std::min(lead, whole.size()));
      result += with_unknown_parts(child);
      at = ::ts_node_end_byte(child);
    }
    return result.append(between(at, ::ts_node_end_byte(node)));
  }

  [[nodiscard]] Words words_of(const Nodes& nodes) const {
    Words sources;
    for (size_t i = 0; i < nodes.size(); ++i) {
      const size_t start = ::ts_node_start_byte(nodes[i]);
      // The grammar splits a word at an escaped line end.
      const bool continues =
          i > 0 && without_escapes(between(::ts_node_end_byte(nodes[i - 1]), start), "\n").empty();
      (continues ? sources.back() : sources.emplace_back(Word{{}, start})).text +=
          with_unknown_parts(nodes[i]);
    }
    Words words;
    for (const Word& written : sources) {
      for (auto& word : shell_words(trim(written.text))) words.push_back({std::move(word), written.offset});
    }
    return words;
  }

  void add_substitutions(std::string_view body, TSNode place) {
    for (auto& code : substitutions_in(body))
      syntax_.more_code.push_back({std::move(code), ::ts_node_start_byte(place)});
  }

  // The grammar hangs words that follow a redirection on that redirection.
  void read_redirection(TSNode redirection, Nodes& words, std::optional<std::string>& input) {
    bool has_target = is(redirection, {"heredoc_redirect"});
    bool is_literal = false;
    for (const TSNode part : children(redirection)) {
      if (is(part, {"heredoc_start"}))
        is_literal = source(part).find_first_of("'\"\\") != std::string_view::npos;
      if (is(part, {"file_redirect", "herestring_redirect"})) read_redirection(part, words, input);
      if (is(part, {"heredoc_body"})) input = without_escapes(source(part), is_literal ? "" : "$`\\\n");
      if (!is_word(part)) continue;
      if (std::exchange(has_target, true)) {
        words.push_back(part);
      } else if (const Words target = words_of({part});
                 is(redirection, {"herestring_redirect"}) && !target.empty()) {
        input = target[0].text;
      }
    }
  }

  void read_command(TSNode node, Nodes parts) {
    append(parts, redirections_[node.id]);
    Nodes words;
    SimpleCommand command;
    if (const auto feeder = feeders_.find(node.id); feeder != feeders_.end())
      command.input = outputs_[feeder->second];
    for (const TSNode part : parts) {
      if (is_word(part)) words.push_back(part);
      if (is(part, {"file_redirect", "herestring_redirect", "heredoc_redirect"}))
        read_redirection(part, words, command.input);
    }
    command.words = words_of(words);
    outputs_[node.id] = output_of(command.words, command.input);
    if (std::ranges::any_of(parts, [](TSNode part) { return is(part, {"heredoc_redirect"}); }))
      with_document_ = node.id;
    syntax_.commands.push_back(std::move(command));
  }

  // The simple command at one end of a statement, or else the statement.
  static TSNode end_command(TSNode node, bool last) {
    while (is(node, {"list", "pipeline", "negated_command", "redirected_statement"}) &&
           ::ts_node_named_child_count(node) > 0) {
      const bool takes_last = last && !is(node, {"redirected_statement"});
      node = ::ts_node_named_child(node, takes_last ? ::ts_node_named_child_count(node) - 1 : 0);
    }
    return node;
  }

  void read_here_document(const Nodes& parts) {
    bool is_literal = false;
    for (const TSNode part : parts) {
      if (is(part, {"heredoc_start"}))
        is_literal = source(part).find_first_of("'\"\\") != std::string_view::npos;
      if (is(part, {"heredoc_body"}) && !is_literal) add_substitutions(source(part), part);
    }
  }

  // Whether to go on below it.
  bool visit(TSNode node, const Nodes& inner) {
    if (is(node, {"command"})) read_command(node, inner);
    if (is(node, {"heredoc_redirect"})) read_here_document(inner);
    if (is(node, {"word", "regex"})) add_substitutions(source(node), node);
    if (is(node, {"variable_assignment"}) && source(node).starts_with("PATH")) syntax_.sets_path = true;
    if (is(node, {"redirected_statement"}) && !inner.empty()) {
      append(redirections_[end_command(inner[0], true).id], Nodes(inner.begin() + 1, inner.end()));
    }
    for (size_t i = 1; i < inner.size() && is(node, {"pipeline"}); ++i) {
      // After a here-document's start, the grammar begins a pipeline with its bar.
      if (is(inner[i - 1], {"|", "|&"}))
        feeders_[end_command(inner[i], false).id] =
            i > 1 ? end_command(inner[i - 2], true).id : with_document_;
    }
    // Inside backquotes, a backslash hides another level.
    const bool is_backquoted = is(node, {"command_substitution"}) && trim(source(node)).starts_with('`');
    if (is_backquoted) add_substitutions(source(node), node);
    return !is_backquoted && !is(node, {"heredoc_body"});
  }

  std::string_view code_;
  Syntax syntax_;
  std::map<const void*, Nodes> redirections_;
  std::map<const void*, const void*> feeders_;  // The command before each one in its pipeline.
  std::map<const void*, std::optional<std::string>> outputs_;
  const void* with_document_ = nullptr;
};

// The grammar misses that `\$` is plain text in a here-document. Offsets stay, and words come from the
// original.
std::string without_escaped_dollars(std::string_view code) {
  std::string masked(code);
  for (size_t at = 0; at + 1 < masked.size(); ++at) {
    if (masked[at] == '\\' && masked[++at] == '$') masked.replace(at - 1, 2, "..");
  }
  return masked;
}

// Before parsing, which is slow on such input. Quotes are ignored, so the bound is a generous one.
void refuse_deep_brackets(std::string_view code) {
  int depth = 0;
  for (const char c : code) {
    if (c == ')' || c == '}') depth = std::max(0, depth - 1);
    if ((c == '(' || c == '{') && ++depth > 10 * deepest)
      fail(Status::no, "it is nested deeper than {} levels", deepest);
  }
}

}  // namespace

Syntax read_syntax(std::string_view code, Clock::time_point deadline) {
  refuse_deep_brackets(code);
  const std::unique_ptr<TSParser, void (*)(TSParser*)> parser(::ts_parser_new(), ::ts_parser_delete);
  if (!::ts_parser_set_language(parser.get(), tree_sitter_bash()))
    fail(Status::no, "this build's shell grammar does not fit its parser");
  const auto left = std::chrono::duration_cast<std::chrono::microseconds>(deadline - Clock::now()).count();
  ::ts_parser_set_timeout_micros(parser.get(), std::max<long>(left, 1));
  const std::unique_ptr<TSTree, void (*)(TSTree*)> tree(
      ::ts_parser_parse_string(parser.get(), nullptr, without_escaped_dollars(code).c_str(),
                               static_cast<std::uint32_t>(code.size())),
      ::ts_tree_delete);
  if (!tree || left <= 0) fail(Status::no, "it takes too long to read");
  return Reader(code).read(::ts_tree_root_node(tree.get()));
}

}  // namespace hive
