#include "support/settings.h"

#include <toml++/toml.h>

#include <sstream>

#include "support/error.h"
#include "support/json.h"

namespace hive {
namespace {

// JSON has no dates, so those become text.
Json from_toml(const toml::table& table) {
  std::ostringstream json;
  json << toml::json_formatter(table);
  return Json::parse(json.str());
}

// Passes the TOML form of a value to `add`. TOML has no null, so that is left out.
template <typename Add>
void with_toml_value(const Json& value, const Add& add);

toml::array to_toml_array(const Json& list) {
  toml::array array;
  for (const Json& item : list)
    with_toml_value(item, [&](auto converted) { array.push_back(std::move(converted)); });
  return array;
}

toml::table to_toml_table(const Json& object) {
  toml::table table;
  for (const auto& entry : object.items())
    with_toml_value(entry.value(), [&](auto converted) { table.insert(entry.key(), std::move(converted)); });
  return table;
}

template <typename Add>
void with_toml_value(const Json& value, const Add& add) {
  if (value.is_object()) add(to_toml_table(value));
  if (value.is_array()) add(to_toml_array(value));
  if (value.is_string()) add(value.get<std::string>());
  if (value.is_boolean()) add(value.get<bool>());
  if (value.is_number_integer()) add(value.get<std::int64_t>());
  if (value.is_number_float()) add(value.get<double>());
}

// Some CLIs allow a comma before a closing bracket. It becomes a space, so that errors keep their places.
std::string without_trailing_commas(std::string content) {
  size_t comma = std::string::npos;
  for (size_t at = 0; at < content.size(); ++at) {
    const std::string_view rest = std::string_view(content).substr(at);
    if (rest.starts_with("//")) {
      at = std::min(content.find('\n', at), content.size());
    } else if (rest.starts_with("/*")) {
      at = std::min(content.find("*/", at + 2), content.size()) + 1;
    } else if (!mentions(" \t\r\n", rest.substr(0, 1))) {
      if ((rest[0] == '}' || rest[0] == ']') && comma != std::string::npos) content[comma] = ' ';
      comma = rest[0] == ',' ? at : std::string::npos;
      if (rest[0] != '"') continue;
      for (++at; at < content.size() && content[at] != '"';) at += content[at] == '\\' ? 2 : 1;
    }
  }
  return content;
}

Json from_json_with_comments(std::string_view content, const Path& file) {
  Json settings = Json::parse(content, nullptr, false, true);
  if (settings.is_discarded())
    settings = Json::parse(without_trailing_commas(std::string(content)), nullptr, true, true);
  if (!settings.is_object()) fail(Status::usage, "{} does not hold a JSON object", file);
  return settings;
}

}  // namespace

Json parse_settings(std::string_view content, const Path& file) {
  if (trim(content).empty()) return Json::object();
  try {
    if (file.extension() == ".toml") return from_toml(toml::parse(content));
    return from_json_with_comments(content, file);
  } catch (const toml::parse_error& error) {
    fail(Status::usage, "{}:{}: this is not valid TOML", file, error.source().begin.line);
  } catch (const Json::parse_error& error) {
    // The libraries' own messages quote the text, which may be a secret.
    fail(Status::usage, "{}:{}: this is not valid JSON", file,
         std::ranges::count(content.substr(0, error.byte - 1), '\n') + 1);
  }
}

std::string show_settings(const Json& settings, const Path& file) {
  if (file.extension() != ".toml") return show_json(settings) + "\n";
  std::ostringstream document;
  document << to_toml_table(settings) << '\n';
  return document.str();
}

}  // namespace hive
