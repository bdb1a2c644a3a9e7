#pragma once

#include "plan/machine.h"
#include "probes/cache.h"

namespace hive {

std::optional<Repository> probe_repository(const Path& folder, const Environment& env);
Paths probe_known_to_git(const Path& folder, const Paths& paths, const Environment& env);

GitPreferences probe_git_preferences(const Path& workspace, const Environment& env, const ProbeCache& cache);

// Asks git to parse the content, so that we read it exactly as git will. Returns nothing if git cannot read
// it.
std::optional<GitSettings> parse_git_config(std::string_view content);

}  // namespace hive
