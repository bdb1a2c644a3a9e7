#pragma once

#include <optional>
#include <string>

#include "support/text.h"

namespace hive {

// Environment variables, by name.
using Environment = StringMap;

Environment current_environment();

// None if it is unset or empty.
std::optional<std::string> lookup(const Environment& env, std::string_view name);

// True for 1, true, yes and on, in any case.
bool is_true(std::string_view value);
bool is_enabled(const Environment& env, std::string_view name);

bool is_variable_name(std::string_view name);

// A pattern is a name, or a prefix followed by `*`.
bool matches_any(std::string_view name, const Strings& patterns);

std::string pack_map(const Environment& map);
Environment unpack_map(std::string_view packed);

// The absolute entries of PATH. A relative one would find programs in an untrusted repository.
Paths search_path(const Environment& env);
std::optional<Path> find_program(std::string_view name, const Environment& env);

// The operator's home and the launcher's folders in it.
struct UserFolders {
  Path home;
  Path config;
  Path cache;
  Path state;
};
UserFolders user_folders(const Environment& env);

// Expands `~`, and makes a relative path absolute from `base`.
Path resolve_path(std::string_view spelling, const Path& home, const Path& base);

// The current folder as the shell spells it.
Path current_folder(const Environment& env);

Path temp_folder(const Environment& env);

}  // namespace hive
