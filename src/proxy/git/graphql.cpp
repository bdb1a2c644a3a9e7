#include "proxy/git/graphql.h"

#include <map>

#include "net/http.h"

namespace hive {
namespace {

constexpr size_t max_graphql_tokens = 20'000;
constexpr size_t max_filled_in_size = size_t{4} << 20;
// No name in a document can be this one, so it marks a variable among the values that were written out.
constexpr const char* variable_mark = "$";

[[noreturn]] void reject_graphql(std::string_view problem) {
  throw Rejection(400, text("this GraphQL document cannot be judged: {}", problem));
}

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

struct Token {
  enum class Kind { end, punctuator, name, number, string };
  Kind kind = Kind::end;
  std::string value;
};

class Lexer {
 public:
  explicit Lexer(std::string_view source) : rest_(source) {
    if (std::ranges::any_of(source,
                            [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n' && c != '\r'; }))
      reject_graphql("it has a control character");
  }

  Token next() {
    skip_ignored();
    if (rest_.empty()) return {};
    if (++count_ > max_graphql_tokens) reject_graphql("it is too long");
    const char first = rest_.front();
    if (first == '"')
      return {Token::Kind::string, rest_.starts_with(R"(""")") ? block_string() : plain_string()};
    if (rest_.starts_with("...")) return {Token::Kind::punctuator, take(3)};
    if (mentions("!$():=@[]{}", {&first, 1})) return {Token::Kind::punctuator, take(1)};
    if (first == '-' || std::isdigit(static_cast<unsigned char>(first)) != 0)
      return {Token::Kind::number, number()};
    if (!is_name_character(first)) reject_graphql("it has an unexpected character");
    return {Token::Kind::name, take(std::ranges::find_if_not(rest_, is_name_character) - rest_.begin())};
  }

 private:
  std::string take(size_t size) {
    std::string taken(rest_.substr(0, size));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  // Parsers differ on whether a lone carriage return ends a comment.
  void skip_ignored() {
    for (take(rest_.find_first_not_of(" \t\r\n,")); rest_.starts_with('#');
         take(rest_.find_first_not_of(" \t\r\n,"))) {
      const std::string comment = take(rest_.find('\n'));
      if (comment.find('\r') < comment.size() - 1) reject_graphql("a comment has a carriage return");
    }
  }

  // Some parsers would start a name right after a number.
  std::string number() {
    std::string digits = take(rest_.find_first_not_of("0123456789+-.eE"));
    if (!parse_json(digits).is_number() || (!rest_.empty() && is_name_character(rest_.front())))
      reject_graphql("a number is malformed");
    return digits;
  }

  // Its escapes are those of JSON.
  std::string plain_string() {
    size_t end = 1;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    const Json value = parse_json(take(end + 1));
    if (!value.is_string()) reject_graphql("a string is malformed");
    return value.get<std::string>();
  }

  // Parsers differ on where one ends that has a quote or a backslash next to its end.
  std::string block_string() {
    constexpr std::string_view quotes = R"(""")";
    take(quotes.size());
    std::string content = take(rest_.find(quotes));
    if (take(quotes.size()) != quotes || content.ends_with('\\') || rest_.starts_with('"'))
      reject_graphql("a block string is ambiguous; pass that text in a variable");
    return content;
  }

  std::string_view rest_;
  size_t count_ = 0;
};

// The top level of an operation or a fragment.
struct Selection {
  std::vector<std::pair<std::string, Json>> fields;
  Strings spreads;
};

struct Operation {
  std::string type;
  std::map<std::string, Json> defaults;
  Selection selection;
};

class DocumentParser {
 public:
  explicit DocumentParser(std::string_view source) : lexer_(source), token_(lexer_.next()) {
    while (token_.kind != Token::Kind::end) parse_definition();
    if (operations.empty()) reject_graphql("it has no operation");
  }

  std::vector<Operation> operations;
  std::map<std::string, Selection> fragments;
  std::set<std::string> names;

 private:
  [[nodiscard]] bool is_at(std::string_view punctuator) const {
    return token_.kind == Token::Kind::punctuator && token_.value == punctuator;
  }
  std::string advance() { return std::exchange(token_, lexer_.next()).value; }

  bool accept(std::string_view punctuator) {
    if (!is_at(punctuator)) return false;
    advance();
    return true;
  }

  void expect(std::string_view punctuator) {
    if (!accept(punctuator)) reject_graphql(text("'{}' is missing", punctuator));
  }

  std::string name() {
    if (token_.kind != Token::Kind::name) reject_graphql("a name is missing");
    return advance();
  }

  static void limit_depth(size_t depth) {
    if (depth > max_graphql_depth)
      reject_graphql(text("it is nested over {} levels deep", max_graphql_depth));
  }

  void parse_definition() {
    const std::string type = is_at("{") ? "query" : name();
    if (type == "fragment") {
      const auto [fragment, is_new] = fragments.try_emplace(name());
      if (!is_new || name() != "on") reject_graphql("a fragment is malformed, or is defined twice");
      names.insert(name());
      return parse_selection(&fragment->second, 0);
    }
    if (!contains(Strings{"query", "mutation", "subscription"}, type))
      reject_graphql("it defines something that is not an operation");
    Operation& operation = operations.emplace_back(Operation{type});
    if (token_.kind == Token::Kind::name) advance();
    if (accept("(")) parse_variables(operation.defaults);
    parse_selection(&operation.selection, 0);
  }

  void parse_variables(std::map<std::string, Json>& defaults) {
    while (!accept(")")) {
      expect("$");
      const auto [variable, is_new] = defaults.try_emplace(name());
      if (!is_new) reject_graphql("a variable is defined twice");
      expect(":");
      skip_type(0);
      if (accept("=")) variable->second = parse_value(0);
      skip_directives();
    }
  }

  void skip_type(size_t depth) {
    limit_depth(depth);
    if (accept("[")) {
      skip_type(depth + 1);
      expect("]");
    } else {
      name();
    }
    accept("!");
  }

  void skip_directives() {
    while (accept("@")) {
      name();
      if (accept("(")) parse_pairs(")", 0);
    }
  }

  // Below a field, `top` is null, since only the names count there.
  void parse_selection(Selection* top, size_t depth) {
    limit_depth(depth);
    skip_directives();
    expect("{");
    while (!accept("}")) accept("...") ? parse_fragment_use(top, depth) : parse_field(top, depth);
  }

  void parse_fragment_use(Selection* top, size_t depth) {
    const std::string word = token_.kind == Token::Kind::name ? name() : "";
    if (word == "on") names.insert(name());
    if (word.empty() || word == "on") return parse_selection(top, depth + 1);
    if (top != nullptr) top->spreads.push_back(word);
    skip_directives();
  }

  void parse_field(Selection* top, size_t depth) {
    std::string field = name();
    if (accept(":")) field = name();
    names.insert(field);
    Json arguments = accept("(") ? parse_pairs(")", 0) : Json::object();
    if (top != nullptr) top->fields.emplace_back(field, std::move(arguments));
    skip_directives();
    if (is_at("{")) parse_selection(nullptr, depth + 1);
  }

  Json parse_pairs(std::string_view end, size_t depth) {
    Json pairs = Json::object();
    while (!accept(end)) {
      const std::string key = name();
      if (pairs.contains(key)) reject_graphql("an argument is given twice");
      expect(":");
      pairs[key] = parse_value(depth + 1);
    }
    return pairs;
  }

  Json parse_value(size_t depth) {
    limit_depth(depth);
    if (accept("$")) return Json::object({{variable_mark, name()}});
    if (accept("{")) return parse_pairs("}", depth);
    if (accept("[")) {
      Json items = Json::array();
      while (!accept("]")) items.push_back(parse_value(depth + 1));
      return items;
    }
    const Token::Kind kind = token_.kind;
    if (kind == Token::Kind::end || kind == Token::Kind::punctuator) reject_graphql("a value is missing");
    const std::string value = advance();
    const bool is_literal = kind == Token::Kind::number ||
                            (kind == Token::Kind::name && contains(Strings{"true", "false", "null"}, value));
    return is_literal ? parse_json(value) : Json(value);
  }

  Lexer lexer_;
  Token token_;
};

class RootCollector {
 public:
  RootCollector(const DocumentParser& parsed, const Json& variables) : parsed_(parsed) {
    if (!variables.is_object()) return;
    for (const auto& entry : variables.items()) given_[entry.key()] = &entry.value();
  }

  void collect(const Operation& operation) {
    std::set<std::string> seen;
    for (std::vector<const Selection*> pending{&operation.selection}; !pending.empty();) {
      const Selection& selection = *pending.back();
      pending.pop_back();
      for (const auto& [name, arguments] : selection.fields) {
        if (roots.size() == max_graphql_roots)
          reject_graphql(text("it has over {} fields at the top", max_graphql_roots));
        fill_in(roots.emplace_back(GraphqlRoot{operation.type, name, arguments}).arguments, operation);
      }
      for (const auto& name : selection.spreads) {
        const auto fragment = parsed_.fragments.find(name);
        if (fragment == parsed_.fragments.end()) reject_graphql("it uses a fragment that it does not define");
        if (seen.insert(name).second) pending.push_back(&fragment->second);
      }
    }
  }

  std::vector<GraphqlRoot> roots;

 private:
  void fill_in(Json& value, const Operation& operation) {
    if (!value.is_structured()) return;
    if (!value.is_object() || !value.contains(variable_mark)) {
      for (Json& item : value) fill_in(item, operation);
      return;
    }
    const std::string name = value[variable_mark];
    const auto defined = operation.defaults.find(name);
    if (defined == operation.defaults.end()) reject_graphql("it uses a variable that it does not define");
    const auto given = given_.find(name);
    // Servers differ on whether null takes the default.
    if (given != given_.end() && given->second->is_null() && !defined->second.is_null())
      reject_graphql("a variable with a default is null");
    value = given == given_.end() ? defined->second : *given->second;
    filled_in_size_ += show_json(value, -1).size();
    if (filled_in_size_ > max_filled_in_size) reject_graphql("its variables are too large");
  }

  const DocumentParser& parsed_;
  std::map<std::string, const Json*> given_;
  size_t filled_in_size_ = 0;
};

}  // namespace

GraphqlDocument parse_graphql(std::string_view source, const Json& variables) {
  DocumentParser parsed(source);
  RootCollector collector(parsed, variables);
  for (const Operation& operation : parsed.operations) collector.collect(operation);
  return {std::move(collector.roots), std::move(parsed.names)};
}

}  // namespace hive
