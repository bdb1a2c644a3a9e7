#pragma once

#include "support/environment.h"
#include "support/yaml.h"

// Hive replaces each ${NAME} in its config before it parses the file. We replace it in the parsed values, so
// that a variable's text is never taken for YAML.
namespace hive {

// Works like parse_yaml(), but also accepts an unquoted ${NAME} inside [...] and {...}.
Node parse_yaml_with_variables(std::string_view content, const std::string& file);

// Fills in the keys and values below this node. A variable that is not set stays as it is written, as in
// Hive.
void fill_in_variables(Node& node, const Environment& env);

// Returns the name in the first ${NAME} of a text, which after fill_in_variables() is one that is not set.
std::optional<std::string> first_variable_in(std::string_view value);

}  // namespace hive
