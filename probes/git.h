#pragma once

#include "plan/machine.h"
#include "probes/cache.h"
#include "support/files.h"

namespace hive {

// This tells a folder from every other, also after a rename, and from a later one that gets its inode.
using FileId = std::string;
FileId id_of(const Folder& folder);

std::optional<Repository> probe_repository(const Path& folder, const Environment& env);
Paths probe_known_to_git(const Path& folder, const Paths& paths, const Environment& env);

std::optional<Paths> probe_untracked(const Path& top, const Path& except, const Environment& env);
Paths probe_used_by_git(const Path& git_folder, const Path& top);

// Returns the folder that really holds a git folder's config. It follows only the link that a run puts there.
std::optional<Folder> config_folder_of(const Folder& git_folder);
bool has_config_link(const Folder& git_folder);

GitPreferences probe_git_preferences(const Path& workspace, const Environment& env, const ProbeCache& cache);

// Asks git to parse the content, so that we read it exactly as git will. Returns nothing if git cannot read
// it.
std::optional<GitSettings> parse_git_config(std::string_view content);

}  // namespace hive
