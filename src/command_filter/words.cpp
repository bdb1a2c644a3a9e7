#include "command_filter/words.h"

#include <charconv>

#include "support/environment.h"

namespace hive {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t max_words = 256;
// Where `{`, `,` and `}` are not quoted, they are replaced by these marks until the braces are expanded.
constexpr std::string_view braces = "{,}";
constexpr std::string_view marks = "\x02\x03\x04";

std::string unquoted(std::string_view source, bool marks_braces) {
  std::string word;
  for (size_t at = 0; at < source.size(); ++at) {
    const bool has_dollar = source.substr(at).starts_with("$'") || source.substr(at).starts_with("$\"");
    if (has_dollar) ++at;
    const char c = source[at];
    if (c == '\'' || c == '"') {
      const size_t close = closing_quote(source, at, has_dollar || c == '"');
      const std::string_view inner = source.substr(at + 1, close - at - 1);
      if (c == '"') {
        word += without_escapes(inner, "$`\"\\\n");
      } else {
        word += has_dollar ? with_escapes_read(inner) : std::string(inner);
      }
      at = close;
    } else if (c == '\\' && at + 1 < source.size()) {
      if (source[++at] != '\n') word += source[at];
    } else {
      word += !marks_braces || braces.find(c) == npos ? c : marks[braces.find(c)];
    }
  }
  return word;
}

void expand_braces(std::string word, Strings& words) {
  // The innermost pair is expanded first. A pair without a comma is plain text.
  for (size_t close = 0; words.size() < max_words && (close = word.find(marks[2], close)) != npos; ++close) {
    const size_t open = word.rfind(marks[0], close);
    if (open == npos) continue;
    word[open] = '{';
    word[close] = '}';
    const std::string inner = word.substr(open + 1, close - open - 1);
    if (inner.find(marks[1]) == npos || word.size() > 4096) continue;
    for (size_t from = 0; from <= inner.size();) {
      const size_t comma = std::min(inner.find(marks[1], from), inner.size());
      expand_braces(word.substr(0, open) + inner.substr(from, comma - from) + word.substr(close + 1), words);
      from = comma + 1;
    }
    return;
  }
  for (char& c : word) {
    if (marks.find(c) != npos) c = braces[marks.find(c)];
  }
  if (words.size() < max_words) words.push_back(std::move(word));
}

}  // namespace

Strings shell_words(std::string_view source) {
  Strings words;
  expand_braces(unquoted(source, true), words);
  if (words.size() > 1) std::erase(words, "");
  return words;
}

std::string without_quotes(std::string_view source) {
  return unquoted(source, false);
}

size_t closing_quote(std::string_view source, size_t open, bool has_escapes) {
  size_t at = open + 1;
  while (at < source.size() && source[at] != source[open]) at += has_escapes && source[at] == '\\' ? 2 : 1;
  return std::min(at, source.size());
}

bool is_name_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
}

bool is_assignment(std::string_view word) {
  size_t end = std::ranges::find_if_not(word, is_name_character) - word.begin();
  if (!is_variable_name(word.substr(0, end))) return false;
  if (word.substr(end).starts_with('[')) end = std::min(word.find(']', end), word.size() - 1) + 1;
  return word.substr(end).starts_with('=') || word.substr(end).starts_with("+=");
}

std::string without_escapes(std::string_view source, std::string_view special) {
  std::string plain;
  for (size_t at = 0; at < source.size(); ++at) {
    const bool is_escape =
        source[at] == '\\' && at + 1 < source.size() && special.find(source[at + 1]) != npos;
    if (is_escape && source[++at] == '\n') continue;
    plain += source[at];
  }
  return plain;
}

std::string with_escapes_read(std::string_view source) {
  constexpr std::string_view letters = "abefnrtv\\'\"";
  constexpr std::string_view meanings = "\a\b\x1b\f\n\r\t\v\\'\"";
  std::string plain;
  for (size_t at = 0; at < source.size(); ++at) {
    const char next = source[at] == '\\' && at + 1 < source.size() ? source[at + 1] : '?';
    const size_t kind = std::string_view("xuU").find(next);
    const bool is_hex = kind != npos;
    const std::string_view digits =
        next == '?' ? "" : source.substr(at + (is_hex ? 2 : 1), is_hex ? size_t{2} << kind : 3);
    unsigned code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, is_hex ? 16 : 8).ptr;
    if (end != digits.begin()) {
      if (code == 0 || (!is_hex && code == 0x100)) break;
      plain += static_cast<char>(is_hex && code > 0xff ? '?' : code);
      at = end - source.begin() - 1;
    } else if (next == 'c' && at + 2 < source.size()) {
      at += 2;
      plain += static_cast<char>(source[at] & 0x1f);
    } else if (letters.find(next) != npos) {
      plain += meanings[letters.find(next)];
      ++at;
    } else {
      plain += source[at];
    }
  }
  return plain;
}

}  // namespace hive
