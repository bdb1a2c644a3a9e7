#include "policy/netrc.h"

#include <iomanip>
#include <sstream>

#include "support/text.h"

namespace hive {

std::optional<std::string> netrc_login(std::string_view content, std::string_view host) {
  if (content.starts_with("\xef\xbb\xbf")) content.remove_prefix(3);
  std::istringstream words{std::string(content)};
  StringMap entry;
  bool is_wanted = false;
  for (std::string word, value; words >> word;) {
    if (word.starts_with('#')) {
      std::getline(words, value);
      continue;
    }
    const bool starts_entry = word == "machine" || word == "default";
    if (starts_entry && entry.contains("password")) break;
    if (word != "default") words >> std::quoted(value);
    if (starts_entry) is_wanted = word == "machine" && lower(value) == host;
    if (is_wanted) entry[word] = value;
  }
  if (!entry.contains("password")) return std::nullopt;
  return entry["login"] + ":" + entry["password"];
}

}  // namespace hive
