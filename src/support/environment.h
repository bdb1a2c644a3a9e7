#pragma once

#include <optional>
#include <string>

#include "support/text.h"

namespace hive {

// Maps the names of environment variables to their values.
using Environment = StringMap;

Environment current_environment();

// Returns a variable's value. An empty variable counts as unset.
std::optional<std::string> lookup(const Environment& env, std::string_view name);

// The values 1, true, yes and on count as true, in upper or lower case.
bool is_true(std::string_view value);
bool is_enabled(const Environment& env, std::string_view name);

bool is_variable_name(std::string_view name);

// Each pattern is either a whole name, or a prefix followed by `*`.
bool matches_any(std::string_view name, const Strings& patterns);

// These turn a map into one string and back, as pack() and unpack() do for a list.
std::string pack_map(const StringMap& map);
StringMap unpack_map(std::string_view packed);

// Returns only the absolute entries of PATH, because a relative one would find programs in an untrusted
// repository.
Paths search_path(const Environment& env);
std::optional<Path> find_program(std::string_view name, const Environment& env);

// Holds the operator's home folder and the launcher's own folders, which follow the XDG variables.
struct UserFolders {
  Path home;
  Path config;
  Path cache;
  Path state;
};
UserFolders user_folders(const Environment& env);

// Expands `~`, and makes a relative path absolute from `base`.
Path resolve_path(std::string_view spelling, const Path& home, const Path& base);

// Returns the current folder as the shell spells it in PWD, which keeps the symlinks that led there.
Path current_folder(const Environment& env);

// Returns TMPDIR if it is absolute and writable, and /tmp otherwise.
Path temp_folder(const Environment& env);

}  // namespace hive
