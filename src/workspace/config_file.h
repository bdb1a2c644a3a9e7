#pragma once

#include <functional>
#include <optional>
#include <string>

#include "policy/git_config_edit.h"
#include "support/files.h"

namespace hive {

// Moves a git folder's config into its holder, and puts a symlink in its place. Git follows that link before
// it takes its lock, so from then on it writes only in the holder, which a boundary can cover. Each step is
// atomic.
void put_config_behind_link(const Folder& git_folder);
// Does that again after the link was replaced by a file, or removed. The holder gets a new file with the
// content that was checked, since the agent may still be able to write the other. Returns false if that has
// changed again.
bool restore_config_link(const Folder& git_folder, const std::optional<std::string>& checked);
// Moves the config back, and removes the holder.
void take_config_from_behind_link(const Folder& git_folder);

// Returns the content with these changes, and with its comments if its layout allows.
std::string with_config_changes(const std::string& content, const GitSettings& settings,
                                const GitChanges& changes);

// Replaces a config by git's own protocol: it creates the lock, makes sure that the file still holds
// `expected`, and renames the lock over it. Returns false, having changed nothing, if git has the lock or the
// file has changed.
bool replace_config(const Folder& folder, const std::string& name, const std::string& expected,
                    const std::string& content);

// Changes a git folder's config under git's lock, and waits up to two seconds for that. `choose` gets the
// present settings.
void change_config(const Folder& git_folder, const std::string& name,
                   const std::function<GitChanges(const GitSettings&)>& choose);

// Returns a name under which something can be set aside. The same content always gets the same name.
std::string aside_name(const std::string& name, const std::optional<std::string>& content = {});
inline constexpr std::string_view aside_mark = ".set-aside-";

}  // namespace hive
