#include "command_filter/syntax.h"

#include <tree_sitter/api.h>

#include <map>
#include <memory>
#include <span>

#include "command_filter/lexer.h"
#include "command_filter/words.h"
#include "support/error.h"

extern "C" const TSLanguage* tree_sitter_bash();

namespace hive {
namespace {

using Nodes = std::vector<TSNode>;

bool is(TSNode node, std::initializer_list<std::string_view> types) {
  return contains(types, std::string_view(::ts_node_type(node)));
}

// This uses a cursor, because asking for each child by its number would take quadratic time.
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

Words words_of(const ShellToken& token) {
  Words words;
  if (token.kind != ShellToken::Kind::word) return words;
  for (auto& word : shell_words(token.source.text)) words.push_back({std::move(word), token.source.offset});
  return words;
}

// These builtins only test or declare, so they count as syntax and an allow list need not name them.
bool is_syntax_builtin(std::string_view name) {
  return contains(std::initializer_list<std::string_view>{"[", "declare", "typeset", "export", "readonly",
                                                          "local", "unset"},
                  name);
}

// Collects the commands of one fragment from the syntax tree of its skeleton.
class TreeReader {
 public:
  TreeReader(const ShellFragment& fragment, Syntax& syntax) : tokens_(fragment.tokens), syntax_(syntax) {}

  // This keeps a stack of its own, because a long list of commands is a deep tree.
  void read(TSNode root) {
    for (std::vector<std::pair<TSNode, int>> pending{{root, 0}}; !pending.empty();) {
      const auto [node, depth] = pending.back();
      pending.pop_back();
      if (depth > max_shell_nesting)
        fail(Status::no, "it is nested deeper than {} levels", max_shell_nesting);
      if (is(node, {"command"})) {
        read_command(node);
        continue;
      }
      const Nodes inner = children(node);
      for (size_t i = 2; i < inner.size() && is(node, {"pipeline"}); ++i) {
        if (is(inner[i - 1], {"|"}))
          feeders_[end_command(inner[i], false).id] = end_command(inner[i - 2], true).id;
      }
      const bool nests =
          is(node, {"subshell", "compound_statement", "do_group", "if_statement", "case_statement"});
      for (size_t i = inner.size(); i > 0; --i) pending.emplace_back(inner[i - 1], depth + (nests ? 1 : 0));
    }
    // The grammar must have put each of the lexer's tokens into a command.
    if (::ts_node_has_error(root) || tokens_read_ != tokens_.size()) syntax_.parses = false;
  }

 private:
  // Returns the simple command at one end of a statement, or else the statement itself.
  static TSNode end_command(TSNode node, bool last) {
    while (is(node, {"list", "pipeline"}) && ::ts_node_named_child_count(node) > 0)
      node = ::ts_node_named_child(node, last ? ::ts_node_named_child_count(node) - 1 : 0);
    return node;
  }

  void read_command(TSNode node) {
    const auto token_at = [&](size_t position) {
      return std::ranges::lower_bound(tokens_, position, {}, &ShellToken::position);
    };
    const std::span<const ShellToken> tokens(token_at(::ts_node_start_byte(node)),
                                             token_at(::ts_node_end_byte(node)));
    tokens_read_ += tokens.size();
    // Otherwise the grammar has taken a keyword that is out of place for a word.
    if (tokens.size() != ::ts_node_child_count(node)) syntax_.parses = false;
    SimpleCommand command;
    if (const auto feeder = feeders_.find(node.id); feeder != feeders_.end())
      command.inputs = std::move(outputs_[feeder->second]);
    bool is_syntax = false;
    for (const ShellToken& token : tokens) {
      if (token.input) command.inputs.push_back(*token.input);
      if (command.words.empty() && is_syntax_builtin(token.source.text)) is_syntax = true;
      const std::string plain = is_syntax ? without_quotes(token.source.text) : token.source.text;
      if ((is_syntax || token.kind == ShellToken::Kind::assignment) && plain.starts_with("PATH") &&
          is_assignment(plain))
        syntax_.sets_path = true;
      if (!is_syntax) append(command.words, words_of(token));
    }
    // Only a shell keeps its input, or a long pipeline would hold a copy of it for each command.
    if (!unwrap(command.words).runs_input)
      outputs_[node.id] = outputs_of(command.words, std::exchange(command.inputs, {}));
    syntax_.commands.push_back(std::move(command));
  }

  const std::vector<ShellToken>& tokens_;
  Syntax& syntax_;
  size_t tokens_read_ = 0;
  std::map<const void*, const void*> feeders_;  // This maps a command to the one before it in its pipeline.
  std::map<const void*, Strings> outputs_;
};

// This runs before the parser, which is slow on such input.
void refuse_deep_brackets(std::string_view skeleton) {
  int depth = 0;
  for (const char c : skeleton) {
    if (c == ')' || c == '}') depth = std::max(0, depth - 1);
    if ((c == '(' || c == '{') && ++depth > 10 * max_shell_nesting)
      fail(Status::no, "it is nested deeper than {} levels", max_shell_nesting);
  }
}

void parse_fragment(TSParser* parser, const ShellFragment& fragment, Clock::time_point deadline,
                    Syntax& syntax) {
  refuse_deep_brackets(fragment.skeleton);
  const auto left = std::chrono::duration_cast<std::chrono::microseconds>(deadline - Clock::now()).count();
  ::ts_parser_set_timeout_micros(parser, std::max<long>(left, 1));
  const std::unique_ptr<TSTree, void (*)(TSTree*)> tree(
      ::ts_parser_parse_string(parser, nullptr, fragment.skeleton.c_str(),
                               static_cast<std::uint32_t>(fragment.skeleton.size())),
      ::ts_tree_delete);
  if (!tree || left <= 0) fail(Status::no, "it takes too long to read");
  TreeReader(fragment, syntax).read(::ts_tree_root_node(tree.get()));
}

}  // namespace

Syntax read_syntax(std::string_view code, Clock::time_point deadline) {
  const std::unique_ptr<TSParser, void (*)(TSParser*)> parser(::ts_parser_new(), ::ts_parser_delete);
  if (!::ts_parser_set_language(parser.get(), tree_sitter_bash()))
    fail(Status::no, "this build's shell grammar does not fit its parser");
  LexedCode lexed = lex_shell(code, deadline);
  Syntax syntax{.backquoted = std::move(lexed.backquoted), .parses = lexed.is_certain};
  // The outermost fragment is the last one, and its commands should be reported first.
  std::ranges::reverse(lexed.fragments);
  for (const ShellFragment& fragment : lexed.fragments)
    parse_fragment(parser.get(), fragment, deadline, syntax);
  if (syntax.parses) return syntax;
  for (const ShellFragment& fragment : lexed.fragments) {
    for (const ShellToken& token : fragment.tokens) {
      append(syntax.unparsed, words_of(token));
      if (token.input) syntax.unparsed.push_back({*token.input, token.source.offset});
    }
  }
  return syntax;
}

}  // namespace hive
