#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/draft.h"
#include "support/json.h"

// These functions read a CLI's settings from where the `providers` key of its row says that they are. In each
// list of layers, a later one outranks an earlier one.

namespace hive {

// A layer is what one file chooses.
struct SettingsLayer {
  Path file;
  // This is the file's usual place in the home folder, if the agent gets a copy of it there.
  Path place;
  Json settings = Json::object();
  Environment variables;
  bool outranks_variables = false;
};

std::vector<SettingsLayer> operators_layers(Draft& draft);
std::vector<SettingsLayer> system_layers(Draft& draft);
// `operators` holds the operator's settings, which say whether the project is trusted.
std::vector<SettingsLayer> project_layers(Draft& draft, const Json& operators);
// Returns the settings that the CLI's arguments give as KEY=VALUE.
Json argument_settings(const Draft& draft);
// Returns the values that the CLI's arguments give to any of these flags.
Strings flag_values(const Draft& draft, const Strings& flags);

// Of a YAML file, only the top-level values are read. Text that cannot be parsed is refused.
Json parse_layer_text(const std::string& content, const Path& file);

// These give null, and no text, for an empty pointer. Numbers and truth values count as text.
Json setting_at(const Json& settings, const std::string& pointer);
std::optional<std::string> setting_text(const Json& settings, const std::string& pointer);
void erase_setting(Json& settings, const std::string& pointer);

}  // namespace hive
