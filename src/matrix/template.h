#pragma once

#include <map>

#include "support/environment.h"
#include "support/yaml.h"

namespace hive {

// Every variable is a list. An unset one is empty, and whatever mentions it is left out.
using Variables = std::map<std::string, Strings, std::less<>>;

bool uses_placeholder(const Node& node, std::string_view name);

// The template language is described in docs/matrix.md.
Strings render_text(std::string_view pattern, const Variables& variables);
Strings render_value(const Node& value, const Variables& variables);
Strings render_args(const Node& list, const Variables& variables);
Environment render_env(const Node& map, const Variables& variables);
// Renders a map from file names to lists of lines.
FileContents render_files(const Node& map, const Variables& variables);

}  // namespace hive
