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

}  // namespace

Json parse_settings(std::string_view content, const Path& file) {
  if (trim(content).empty()) return Json::object();
  try {
    Json settings = file.extension() == ".toml" ? from_toml(toml::parse(content))
                                                : Json::parse(content, nullptr, true, true);
    if (!settings.is_object()) fail(Status::usage, "{} does not hold a JSON object", file);
    return settings;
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
