#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "support/json_fwd.h"

namespace hive {

inline constexpr size_t max_json_depth = 64;

// Formats a value for output. An indent of -1 gives one line. Bytes that are not UTF-8 become U+FFFD.
std::string show_json(const Json& value, int indent = 2);

// Parses untrusted text in time that is close to linear in its length. The result `is_discarded()` if the
// text is not JSON, or is nested deeper than max_json_depth. Of two equal keys, the later value wins.
//
// Finding a key in a Json object is a linear search. So a caller must not do one lookup for each key of an
// untrusted object, which would be quadratic again.
Json parse_json(std::string_view content);

// Returns the value at a JSON pointer, or null if there is none.
Json field_of(const Json& object, const char* pointer);

// Returns the string at a JSON pointer, or an empty one if there is no string.
std::string text_at(const Json& object, const char* pointer);

}  // namespace hive
