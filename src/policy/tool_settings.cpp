#include "policy/tool_settings.h"

#include <utility>

#include "policy/secrets.h"
#include "support/environment.h"

namespace hive {
namespace {

// A key may hold a host's name, as in //HOST/:_authToken, so `=` counts before the other separators.
std::string_view key_of_line(std::string_view line) {
  const size_t end = std::min({line.find('='), line.find(": "), line.find(' ')});
  return trim(line.substr(0, end));
}

bool is_secret_line(std::string_view line) {
  const std::string whole_key = lower(key_of_line(line));
  // Bundler names a credential after its host, with two underscores for each dot.
  if (whole_key.starts_with("bundle_") && mentions(whole_key, "__") &&
      !matches_any(whole_key, {"bundle_build__*", "bundle_mirror__*"}))
    return true;
  std::string key = whole_key.starts_with("//") ? whole_key.substr(whole_key.rfind(':') + 1) : whole_key;
  std::ranges::replace_if(
      key,
      [](char character) {
        return mentions(".-\":", {&character, 1});
      },
      '_');
  const std::string_view value = trim(line.substr(whole_key.size()));
  const size_t start = std::min(value.find_first_not_of("=: \"'"), value.size());
  // Conda writes a token into a URL, after /t/.
  return mentions(key, "authident") || key.ends_with("pass") || key.ends_with("pwd") ||
         is_secret(key, value.substr(start)) || mentions(value, "/t/");
}

}  // namespace

std::string without_logins(std::string value) {
  for (size_t at = value.find("://"); at != std::string::npos; at = value.find("://", at + 1)) {
    const size_t start = at + 3;
    const size_t login_end = value.substr(start, value.find_first_of("/ \"'", start) - start).rfind('@');
    if (login_end != std::string::npos) value.erase(start, login_end + 1);
  }
  return value;
}

std::vector<std::pair<std::string, std::string>> settings_by_line(std::string_view content) {
  if (content.starts_with("\xef\xbb\xbf")) content.remove_prefix(3);
  std::vector<std::pair<std::string, std::string>> settings;
  size_t key_indent = std::string::npos;
  for (const auto& whole : split(content, '\n')) {
    const std::string_view line = trim(whole);
    if (line.empty() || mentions("#;", line.substr(0, 1))) continue;
    const size_t indent = whole.find_first_not_of(" \t");
    const size_t separator = std::min(line.find('='), line.find(": "));
    if (indent > key_indent && (separator == std::string_view::npos || line.find("://") < separator)) {
      settings.back().second += text(" {}", line);
    } else if (separator != std::string_view::npos) {
      std::string_view value = trim(line.substr(separator + 1));
      if (value.size() > 1 && mentions("\"'", value.substr(0, 1)) && value.back() == value.front())
        value = value.substr(1, value.size() - 2);
      settings.emplace_back(trim(line.substr(0, separator)), value);
      key_indent = indent;
    }
  }
  return settings;
}

ToolSettings without_tool_secrets(std::string_view content) {
  if (content.starts_with("\xef\xbb\xbf")) content.remove_prefix(3);
  ToolSettings kept;
  // The value of a secret may go on in lines that are indented further, or after a backslash.
  size_t secret_indent = std::string::npos;
  bool secret_goes_on = false;
  for (const auto& original : split(replace_all(std::string(content), "\r", ""), '\n')) {
    const size_t indent = original.find_first_not_of(" \t");
    if (std::exchange(secret_goes_on, secret_goes_on && original.ends_with('\\')) ||
        indent == std::string::npos || indent > secret_indent || mentions("#;", original.substr(indent, 1)))
      continue;
    const std::string line = without_logins(original);
    const std::string_view setting = trim(line);
    const bool is_heading = setting.starts_with('[');
    const bool holds_secret = !is_heading && is_secret_line(setting);
    secret_indent = holds_secret ? indent : std::string::npos;
    secret_goes_on = holds_secret && line.ends_with('\\');
    kept.had_secrets = kept.had_secrets || holds_secret || line != original;
    // The launcher's proxy takes the place of the operator's.
    const std::string key = lower(key_of_line(setting));
    const bool names_proxy = key != "goproxy" && (key.ends_with("proxy") || mentions(key, ".proxy"));
    if (!holds_secret && !names_proxy) kept.content += line + "\n";
  }
  return kept;
}

}  // namespace hive
