#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/environment.h"
#include "support/text.h"

namespace hive {

struct GitSetting {
  std::string key;  // section.name or section.subsection.name, as `git config --list` has it.
  std::optional<std::string> value;  // None for a bare key.
  bool operator==(const GitSetting&) const = default;
};
using GitSettings = std::vector<GitSetting>;

// Whether it is on the allowlist of settings that make git run nothing and touch nothing elsewhere.
bool is_harmless(const GitSetting& setting);

// Whether its value is a remote's name or URL.
bool names_location(const GitSetting& setting);

// From `git config --null --list`.
GitSettings parse_git_listing(std::string_view listing);
std::string show_git_config(const GitSettings& settings);

// Through GIT_CONFIG_COUNT, after those that are there.
void add_git_setting(Environment& env, const std::string& key, const std::string& value);

}  // namespace hive
