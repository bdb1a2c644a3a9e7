#include "matrix/template.h"

#include <cctype>
#include <set>

#include "support/json.h"

namespace hive {
namespace {

bool is_digit(char c) {
  return std::isdigit(static_cast<unsigned char>(c)) != 0;
}

// Respells the first `4.5` or `4-5` in a model's name. A longer number is a date or a size.
std::string with_version_separator(std::string model, char separator) {
  for (size_t i = 1; i + 1 < model.size(); ++i) {
    const bool minor_ends = i + 2 == model.size() || mentions("-[", model.substr(i + 2, 1));
    if ((model[i] == '.' || model[i] == '-') && is_digit(model[i - 1]) && is_digit(model[i + 1]) &&
        minor_ends) {
      model[i] = separator;
      break;
    }
  }
  return model;
}

// Puts a dash for each UTF-16 unit that is not an ASCII letter or digit, as a JavaScript program would.
std::string with_dashes(std::string_view value) {
  std::string result;
  for (const char character : value) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte >= 0xf0) result += '-';
    if ((byte & 0xc0) != 0x80) result += std::isalnum(byte) != 0 ? character : '-';
  }
  return result;
}

Strings filtered(std::string value, std::string_view filter) {
  if (filter.empty()) return {value};
  if (filter == "glob") {
    for (const char* special : {"\\", "[", "]", "*"})
      value = replace_all(value, special, text("\\{}", special));
    return {value};
  }
  if (filter == "quoted") return {shell_quote(value)};
  if (filter == "hyphens") return {with_version_separator(value, '-')};
  if (filter == "dots") return {with_version_separator(value, '.')};
  if (filter == "operand") return {value.starts_with('-') || value.starts_with('@') ? " " + value : value};
  if (filter == "flat") return {replace_all(replace_all(value, "/", "-"), ":", "-")};
  if (filter == "dashes") return {with_dashes(value)};
  if (filter == "word") return shell_quote(value) == value ? Strings{value} : Strings{};
  fail(Status::usage,
       "unknown filter '{}'; use glob, quoted, hyphens, dots, dashes, flat, operand, word, if or unless",
       filter);
}

Strings placeholder_values(std::string_view placeholder, const Variables& variables) {
  const size_t bar = std::min(placeholder.find('|'), placeholder.size());
  const std::string_view name = placeholder.substr(0, bar);
  const auto found = variables.find(name);
  if (found == variables.end()) {
    Strings known;
    for (const auto& entry : variables) known.push_back(entry.first);
    fail(Status::usage, "unknown placeholder <{}>; did you mean <{}>?", name, nearest(name, known));
  }
  const std::string_view filter = placeholder.substr(std::min(bar + 1, placeholder.size()));
  if (filter == "if" || filter == "unless")
    return found->second.empty() == (filter == "unless") ? Strings{""} : Strings{};
  Strings values;
  for (const auto& value : found->second) append(values, filtered(value, filter));
  return values;
}

Strings render_scalar(const Node& node, const Variables& variables) {
  return node.as([&](const std::string& pattern) { return render_text(pattern, variables); });
}

Strings render_key(const Node& entry, const Variables& variables) {
  try {
    return render_text(entry.key, variables);
  } catch (const Error& error) {
    entry.reject(error.what());
  }
}

bool is_operator(const Node& node) {
  return node.kind == Node::Kind::map && (node["json"] || node["toml"] || node["join"]);
}

std::vector<Json> to_data(const Node& node, const Variables& variables);

Json list_to_data(const Node& list, const Variables& variables) {
  Json array = Json::array();
  for (const Node& item : list.items) {
    // `each` makes one object per value, as in {each: {name: <credentials>, mode: deny}}.
    if (item.kind == Node::Kind::map && item["each"]) {
      const Node& first = item["each"].as_map().at(0);
      for (const auto& value : render_scalar(first, variables)) {
        Json object = to_data(item["each"], variables).at(0);
        object[first.key] = value;
        array.push_back(std::move(object));
      }
      continue;
    }
    for (Json& value : to_data(item, variables)) array.push_back(std::move(value));
  }
  return array;
}

std::vector<Json> to_data(const Node& node, const Variables& variables) {
  std::vector<Json> values;
  if (node.kind == Node::Kind::list) {
    values.push_back(list_to_data(node, variables));
  } else if (node.kind == Node::Kind::map && !is_operator(node)) {
    Json object = Json::object();
    for (const Node& entry : node.items) {
      const std::vector<Json> held = to_data(entry, variables);
      for (const auto& key : render_key(entry, variables)) {
        if (!held.empty()) object[key] = held.back();
      }
    }
    values.push_back(std::move(object));
  } else if (Json typed = parse_json(node.quoted ? "" : node.scalar);
             typed.is_boolean() || typed.is_number()) {
    values.push_back(std::move(typed));
  } else {
    for (auto& value : render_value(node, variables)) values.emplace_back(std::move(value));
  }
  return values;
}

std::string to_json(const Json& value) {
  try {
    return value.dump();
  } catch (const Json::type_error&) {
    fail(Status::usage, "a path or value is not UTF-8, which the CLI's settings cannot hold; rename it");
  }
}

// Returns an inline TOML value. A JSON string is also a TOML string, once DEL is escaped.
std::string to_toml(const Json& value) {
  if (!value.is_structured()) return replace_all(to_json(value), "\x7f", "\\u007f");
  Strings parts;
  for (const auto& [key, item] : value.items()) {
    parts.push_back((value.is_object() ? to_toml(key) + "=" : "") + to_toml(item));
  }
  return value.is_object() ? "{" + join(parts, ",") + "}" : "[" + join(parts, ",") + "]";
}

Strings render_toml(const Node& settings, const Variables& variables) {
  Strings assignments;
  for (const Node& entry : settings.as_map()) {
    for (const Json& value : to_data(entry, variables)) {
      if (!value.is_object() || !value.empty()) assignments.push_back(entry.key + "=" + to_toml(value));
    }
  }
  return assignments;
}

}  // namespace

bool uses_placeholder(const Node& node, std::string_view name) {
  const std::string opening = text("<{}", name);
  return mentions(node.key, opening) || mentions(node.scalar, opening) ||
         std::ranges::any_of(node.items, [&](const Node& item) { return uses_placeholder(item, name); });
}

Strings render_text(std::string_view pattern, const Variables& variables) {
  for (size_t open = pattern.find('<'); open != std::string_view::npos; open = pattern.find('<', open + 1)) {
    const size_t close = pattern.find_first_not_of("abcdefghijklmnopqrstuvwxyz_|", open + 1);
    if (close == std::string_view::npos || close == open + 1 || pattern[close] != '>') continue;
    // A value is never scanned for placeholders, so a prompt or a path that looks like one stays as it is.
    const Strings values = placeholder_values(pattern.substr(open + 1, close - open - 1), variables);
    const Strings tails = render_text(pattern.substr(close + 1), variables);
    Strings results;
    for (const auto& value : values) {
      for (const auto& tail : tails) results.push_back(text("{}{}{}", pattern.substr(0, open), value, tail));
    }
    return results;
  }
  return {std::string(pattern)};
}

Strings render_value(const Node& value, const Variables& variables) {
  if (value.kind != Node::Kind::map) return render_scalar(value, variables);
  value.allow_keys({"json", "toml", "join"});
  if (value.items.size() != 1) value.reject("give exactly one of json, toml and join");
  if (value["toml"]) return render_toml(value["toml"], variables);
  Strings results;
  if (value["json"]) {
    for (const Json& data : to_data(value["json"], variables)) results.push_back(to_json(data));
  } else if (const Strings parts = render_args(value["join"], variables); !parts.empty()) {
    results.push_back(join(parts, ","));
  }
  return results;
}

Strings render_args(const Node& list, const Variables& variables) {
  Strings args;
  for (const Node& item : list.as_list()) {
    if (item.kind != Node::Kind::list) {
      append(args, render_value(item, variables));
      continue;
    }
    if (item.items.size() != 2) item.reject("an inner list must be a pair, like [--flag, <value>]");
    for (const auto& value : render_value(item.items[1], variables)) {
      append(args, Strings{item.items[0].as_text(), value});
    }
  }
  return args;
}

FileContents render_files(const Node& map, const Variables& variables) {
  FileContents files;
  for (const Node& file : map.as_map()) files[file.key] = join(render_args(file, variables), "\n") + "\n";
  return files;
}

Environment render_env(const Node& map, const Variables& variables) {
  Environment env;
  for (const Node& entry : map.as_map()) {
    if (!is_variable_name(entry.key)) entry.reject(text("'{}' is not a variable's name", entry.key));
    const Strings values = render_value(entry, variables);
    if (!values.empty()) env[entry.key] = values.back();
  }
  return env;
}

}  // namespace hive
