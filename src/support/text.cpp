// Debian ships no static fmt, so it is compiled here.
#define FMT_HEADER_ONLY
#include "support/text.h"

#include <fmt/format.h>
#include <sys/random.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <cctype>
#include <charconv>
#include <numeric>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/binary_from_base64.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include "support/error.h"

namespace hive {
namespace {

bool is_control(char c) {
  return static_cast<unsigned char>(c) < 0x20 || c == 0x7f;
}

std::string single_quoted(std::string_view word) {
  return "'" + replace_all(std::string(word), "'", "'\\''") + "'";
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char from : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (from == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

template <typename Bytes>
std::string hex(const Bytes& bytes) {
  std::string out;
  for (const unsigned char byte : bytes) out += text("{:02x}", byte);
  return out;
}

}  // namespace

std::string detail::format_text(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

Strings split(std::string_view whole, char separator) {
  Strings pieces;
  while (!whole.empty()) {
    const size_t end = std::min(whole.find(separator), whole.size());
    if (end > 0) pieces.emplace_back(whole.substr(0, end));
    whole.remove_prefix(std::min(end + 1, whole.size()));
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::string first_few(Strings names) {
  constexpr size_t max_names = 5;
  if (names.size() <= max_names) return join(names, ", ");
  const size_t rest = names.size() - max_names;
  names.resize(max_names);
  return text("{} and {} more", join(names, ", "), rest);
}

Strings to_strings(const Paths& paths) {
  return {paths.begin(), paths.end()};
}

std::string_view trim(std::string_view value) {
  constexpr std::string_view blank = " \t\r\n";
  const size_t first = value.find_first_not_of(blank);
  if (first == std::string_view::npos) return {};
  return value.substr(first, value.find_last_not_of(blank) - first + 1);
}

std::string lower(std::string_view value) {
  std::string out(value);
  for (char& c : out) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return out;
}

std::string replace_all(std::string value, std::string_view from, std::string_view to) {
  for (size_t at = value.find(from); at != std::string::npos; at = value.find(from, at + to.size())) {
    value.replace(at, from.size(), to);
  }
  return value;
}

std::string last_line(std::string_view output) {
  output = trim(output);
  return std::string(trim(output.substr(output.rfind('\n') + 1)).substr(0, 400));
}

std::string printable(std::string_view value) {
  std::string out;
  for (size_t i = 0; i < value.size(); ++i) {
    const auto next = static_cast<unsigned char>(i + 1 < value.size() ? value[i + 1] : 0);
    if (is_control(value[i])) {
      out += text("\\x{:02x}", static_cast<int>(value[i]));
    } else if (value[i] == '\xc2' && next >= 0x80 && next < 0xa0) {
      // UTF-8 spells the C1 control characters with these two bytes.
      out += text("\\u{:04x}", next);
      ++i;
    } else {
      out += value[i];
    }
  }
  return out;
}

std::string shell_quote(std::string_view word) {
  const auto plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || mentions("_@%+=:,./-", {&c, 1});
  };
  if (!word.empty() && word[0] != '=' && std::ranges::all_of(word, plain)) return std::string(word);
  // A terminal takes a pasted tab or newline for a key press, so we let printf produce control characters.
  // Newlines at the end stay literal, because command substitution would drop them.
  const std::string_view body = word.substr(0, word.find_last_not_of('\n') + 1);
  if (std::ranges::none_of(body, is_control)) return single_quoted(word);
  std::string spelled;
  for (const char c : body) {
    if (is_control(c) || mentions("\\%!-", {&c, 1})) {
      spelled += text("\\{:03o}", static_cast<int>(c));
    } else {
      spelled += c;
    }
  }
  const std::string_view tail = word.substr(body.size());
  return "\"$(printf " + single_quoted(spelled) + ")\"" + (tail.empty() ? "" : single_quoted(tail));
}

std::string shell_line(const Strings& words) {
  Strings quoted;
  for (const auto& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

bool is_command_name(std::string_view name) {
  return shell_quote(name) == name && name.find_first_of("/,:=") == std::string_view::npos &&
         name[0] != '.' && name[0] != '-';
}

std::string nearest(std::string_view word, const Strings& candidates) {
  const std::string wanted = lower(word.substr(0, 100));
  const auto best = std::ranges::min_element(
      candidates, {}, [&](const std::string& candidate) { return edit_distance(wanted, candidate); });
  return best == candidates.end() ? "" : *best;
}

std::string columns(const std::vector<Strings>& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string out;
  for (const auto& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += text("{:<{}}  ", printable(row[i]), widths[i]);
    out += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return out;
}

std::string pack(const Strings& pieces) {
  std::string packed;
  for (const auto& piece : pieces) packed += text("{}:{}", piece.size(), piece);
  return packed;
}

std::string_view take_packed(std::string_view& packed) {
  size_t size = 0;
  const char* colon = std::from_chars(packed.begin(), packed.end(), size).ptr;
  packed.remove_prefix(std::min<size_t>(colon - packed.begin() + 1, packed.size()));
  const std::string_view piece = packed.substr(0, size);
  packed.remove_prefix(piece.size());
  return piece;
}

Strings unpack(std::string_view packed) {
  Strings pieces;
  while (!packed.empty()) pieces.emplace_back(take_packed(packed));
  return pieces;
}

std::string digest(std::string_view content) {
  const boost::uuids::name_generator_sha1 name_of(boost::uuids::ns::url());
  return hex(name_of(content.data(), content.size())).substr(0, 24);
}

std::string random_hex(size_t bytes) {
  std::vector<unsigned char> random(bytes);
  check(::getentropy(random.data(), random.size()), "get random bytes");
  return hex(random);
}

size_t character_count(std::string_view value) {
  return std::ranges::count_if(value, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string base64(std::string_view data) {
  namespace steps = boost::archive::iterators;
  using Encoder = steps::base64_from_binary<steps::transform_width<const char*, 6, 8>>;
  return std::string(Encoder(data.data()), Encoder(data.data() + data.size()))
      .append((3 - data.size() % 3) % 3, '=');
}

std::string from_base64(std::string_view encoded) {
  namespace steps = boost::archive::iterators;
  using Decoder = steps::transform_width<steps::binary_from_base64<const char*>, 8, 6>;
  std::string digits = replace_all(replace_all(std::string(encoded), "-", "+"), "_", "/");
  std::erase_if(digits, [](unsigned char c) { return std::isalnum(c) == 0 && c != '+' && c != '/'; });
  const size_t size = digits.size() * 6 / 8;
  digits.append((4 - digits.size() % 4) % 4, 'A');
  return std::string(Decoder(digits.data()), Decoder(digits.data() + digits.size())).substr(0, size);
}

}  // namespace hive
