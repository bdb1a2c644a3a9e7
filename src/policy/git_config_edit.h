#pragma once

#include <map>
#include <string>

#include "policy/git_settings.h"

// These pure functions compare and change the text of a git config.

namespace hive {

// Maps keys to all of their values, in order. A key without any is unset.
using GitChanges = std::map<std::string, GitSettings>;

// Returns the keys whose values differ, with those that they have in `after`.
GitChanges changes_between(const GitSettings& before, const GitSettings& after);
GitSettings with_changes(GitSettings settings, const GitChanges& changes);

// Makes the changes in a config's text, and keeps all other lines as they are. `settings` must be what git
// reads in it. An unusual layout can mislead this, so the caller must have git read the result.
std::string edit_git_config(const std::string& content, const GitSettings& settings,
                            const GitChanges& changes);

}  // namespace hive
