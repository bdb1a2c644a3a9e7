#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "support/environment.h"
#include "support/text.h"

namespace hive {

struct GitSetting {
  // The key is section.name or section.subsection.name, as `git config --list` prints it.
  std::string key;
  // A key that is written without `=` has no value.
  std::optional<std::string> value;
  bool operator==(const GitSetting&) const = default;
};
using GitSettings = std::vector<GitSetting>;

// Tells whether the setting is on the allowlist of those that make git run nothing and touch nothing
// elsewhere.
bool is_harmless(const GitSetting& setting);

// Tells whether the setting could make git run a program or go elsewhere. Some settings are neither this nor
// known to be harmless.
bool can_run_code(const GitSetting& setting);

// Tells whether one of the operator's own settings may go inside a boundary. It must hold no secret, and need
// none.
bool may_go_inside(const GitSetting& setting);

inline constexpr std::array signing_keys{"commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated"};

// Returns the value that counts. A key without one is true.
std::optional<std::string> last_git_value(const GitSettings& settings, std::string_view key);

// Tells whether the setting's value is a remote's name or URL.
bool names_location(const GitSetting& setting);

// Parses the output of `git config --null --list`.
GitSettings parse_git_listing(std::string_view listing);
std::string show_git_config(const GitSettings& settings);

// Adds a setting through GIT_CONFIG_COUNT, after those that `env` has already.
void add_git_setting(Environment& env, const std::string& key, const std::string& value);

}  // namespace hive
