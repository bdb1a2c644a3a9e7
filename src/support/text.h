#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hive {

using Path = std::filesystem::path;
using Paths = std::vector<Path>;
using Strings = std::vector<std::string>;
using StringMap = std::map<std::string, std::string, std::less<>>;
// Maps the names or paths of files to their contents.
using FileContents = StringMap;

namespace detail {
std::string format_text(fmt::string_view pattern, fmt::format_args args);

template <typename Value>
const Value& formattable(const Value& value) {
  return value;
}
inline const std::string& formattable(const Path& path) {
  return path.native();
}

template <typename Value>
using Formattable = decltype(formattable(std::declval<const Value&>()));
}  // namespace detail

// The compiler checks a format string of this type against the types of its arguments.
template <typename... Args>
using Format = fmt::format_string<detail::Formattable<Args>...>;

// Works like fmt::format, but prints paths unquoted and keeps fmt's heavy header in one source file.
template <typename... Args>
std::string text(Format<Args...> pattern, const Args&... args) {
  return detail::format_text(pattern, fmt::make_format_args(detail::formattable(args)...));
}

template <typename Range, typename Value>
bool contains(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

template <typename Item, typename Range>
void append(std::vector<Item>& items, const Range& more) {
  items.insert(items.end(), std::begin(more), std::end(more));
}

template <typename Item, typename Value>
void append_unique(std::vector<Item>& items, const Value& value) {
  if (!contains(items, value)) items.emplace_back(value);
}

inline bool mentions(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}

// Splits a text at each separator, and leaves out the empty pieces.
Strings split(std::string_view whole, char separator);
std::string join(const Strings& pieces, std::string_view separator);
// Lists the first five names, and counts the rest.
std::string first_few(Strings names);
Strings to_strings(const Paths& paths);
std::string_view trim(std::string_view value);
std::string lower(std::string_view value);
std::string replace_all(std::string value, std::string_view from, std::string_view to);
std::string last_line(std::string_view output);

// Escapes control characters, so that text from outside cannot drive the terminal.
std::string printable(std::string_view value);

// Quotes one word for a POSIX shell, in a form that is safe to paste into a terminal.
std::string shell_quote(std::string_view word);
std::string shell_line(const Strings& words);

// Says whether this is a program's bare name, which needs no escaping in a shell, a list or a pattern.
bool is_command_name(std::string_view name);

// Returns the candidate with the least edit distance from `word`, for a "did you mean" hint.
std::string nearest(std::string_view word, const Strings& candidates);

// Lays rows of cells out in aligned columns.
std::string columns(const std::vector<Strings>& rows);

// pack() joins any strings into one by putting each one's length before it, and unpack() splits them again.
// take_packed() removes and returns only the first.
std::string pack(const Strings& pieces);
Strings unpack(std::string_view packed);
std::string_view take_packed(std::string_view& packed);

// Counts the characters of a UTF-8 text.
size_t character_count(std::string_view value);
std::string base64(std::string_view data);
// Reads both the standard alphabet and the one for URLs, and skips all other characters.
std::string from_base64(std::string_view encoded);

// Returns a short, stable hash of some content, which can be used as a file name.
std::string digest(std::string_view content);
std::string random_hex(size_t bytes);

// Returns nothing unless all of `digits` is a number that fits the type.
template <typename Number>
std::optional<Number> whole_number(std::string_view digits) {
  Number value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

}  // namespace hive
