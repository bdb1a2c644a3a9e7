#pragma once

#include <optional>
#include <string>
#include <vector>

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

// Asks git, so that we read a file exactly as it will. None if git cannot read it.
std::optional<GitSettings> parse_git_config(std::string_view content);
std::string show_git_config(const GitSettings& settings);

}  // namespace hive
