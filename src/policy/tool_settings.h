#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hive {

struct ToolSettings {
  std::string content;
  bool had_secrets = false;
};

// Takes the comments, credentials and proxies out of a file that has one setting to a line, as KEY=VALUE,
// KEY: VALUE or KEY VALUE. A URL stays, without its login.
ToolSettings without_tool_secrets(std::string_view content);

// Removes the user and password from each URL in the text.
std::string without_logins(std::string value);

// Returns the keys and values of a file that has one `key = value` to a line, as npm's and pip's do. A value
// goes on in the lines that are indented further.
std::vector<std::pair<std::string, std::string>> settings_by_line(std::string_view content);

}  // namespace hive
