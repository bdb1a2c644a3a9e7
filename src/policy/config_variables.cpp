#include "policy/config_variables.h"

#include <functional>

namespace hive {
namespace {

// While the file is parsed, these characters for private use stand for a variable's braces.
constexpr std::string_view opening_stand_in = "\xef\xa3\xb0";
constexpr std::string_view closing_stand_in = "\xef\xa3\xb1";

// `replace` gets each name, and returns the text for its ${NAME}. That text is not searched again.
std::string replace_variables(std::string_view value,
                              const std::function<std::string(const std::string&)>& replace) {
  std::string replaced;
  for (size_t start = value.find("${"); start != std::string_view::npos; start = value.find("${")) {
    const size_t end = std::min(value.find_first_of("$}", start + 2), value.size());
    const std::string name(value.substr(start + 2, end - start - 2));
    const bool is_variable = value.substr(end).starts_with('}') && is_variable_name(name);
    replaced += value.substr(0, is_variable ? start : end);
    if (is_variable) replaced += replace(name);
    value.remove_prefix(is_variable ? end + 1 : end);
  }
  return replaced.append(value);
}

void restore_braces(Node& node) {
  for (std::string* value : {&node.key, &node.scalar})
    *value = replace_all(replace_all(*value, opening_stand_in, "{"), closing_stand_in, "}");
  for (Node& item : node.items) restore_braces(item);
}

}  // namespace

Node parse_yaml_with_variables(std::string_view content, const std::string& file) {
  if (!mentions(content, "${") || mentions(content, opening_stand_in) || mentions(content, closing_stand_in))
    return parse_yaml(content, file);
  const auto hide_braces = [](const std::string& name) {
    return text("${}{}{}", opening_stand_in, name, closing_stand_in);
  };
  Node root = parse_yaml(replace_variables(content, hide_braces), file);
  restore_braces(root);
  return root;
}

void fill_in_variables(Node& node, const Environment& env) {
  const auto value_of = [&](const std::string& name) {
    const auto found = env.find(name);
    return found == env.end() ? "${" + name + "}" : found->second;
  };
  node.key = replace_variables(node.key, value_of);
  if (mentions(node.scalar, "${")) {
    node.scalar = replace_variables(node.scalar, value_of);
    // To Hive, the value is then missing from the line.
    if (node.scalar.empty() && !node.quoted) node.kind = Node::Kind::null;
  }
  for (Node& item : node.items) fill_in_variables(item, env);
  if (node.kind == Node::Kind::list) std::erase_if(node.items, [](const Node& item) { return !item; });
}

std::optional<std::string> first_variable_in(std::string_view value) {
  std::optional<std::string> first;
  replace_variables(value, [&](const std::string& name) {
    if (!first) first = name;
    return std::string();
  });
  return first;
}

}  // namespace hive
