#pragma once

#include "support/text.h"

namespace hive {

// This character stands in a word for a part that is known only at run time.
constexpr char unknown_part = '\x01';

// Returns the words that one word of shell source becomes when its quotes are removed and its braces are
// expanded. The caller must have replaced each expansion in `source` with unknown_part.
Strings shell_words(std::string_view source);

// Removes the quotes of one word, and leaves its braces alone.
std::string without_quotes(std::string_view source);

// Removes the backslash before each character in `special`. An escaped newline is removed with it.
std::string without_escapes(std::string_view source, std::string_view special);

// Interprets \n, \x73, \163 and their kind, as $'...' and printf do. A NUL ends the text.
std::string with_escapes_read(std::string_view source);

// Returns the position of the quote that closes the one at `open`, or the size of `source` if none does.
size_t closing_quote(std::string_view source, size_t open, bool has_escapes);

bool is_name_character(char c);
// Whether a word starts with `NAME=`, `NAME+=` or `NAME[...]=`.
bool is_assignment(std::string_view word);

}  // namespace hive
