#pragma once

#include "support/text.h"

namespace hive {

// Stands in a word for what is known only at run time.
constexpr char unknown_part = '\x01';

// The words that one word of shell source becomes: quotes removed and braces expanded. `source` already has
// unknown_part in the place of each expansion.
Strings shell_words(std::string_view source);

// The code of each $(...) and `...` in text where quotes are not special, such as a here-document.
Strings substitutions_in(std::string_view body);

// Removes a backslash before each of `special`.
std::string without_escapes(std::string_view source, std::string_view special);

// Interprets \n, \x73, \163 and their kind, as $'...' and printf do.
std::string with_escapes_read(std::string_view source);

}  // namespace hive
