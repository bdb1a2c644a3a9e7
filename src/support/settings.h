#pragma once

#include "support/json_fwd.h"
#include "support/text.h"

namespace hive {

// Parses one of the operator's settings files: as TOML if its name ends in .toml, and otherwise as JSON with
// comments. A blank file gives an empty object. Throws with the file's name and the place of the mistake.
Json parse_settings(std::string_view content, const Path& file);

// Formats settings in the language that the file's name calls for.
std::string show_settings(const Json& settings, const Path& file);

}  // namespace hive
