#include "support/environment.h"

#include <unistd.h>

#include <cctype>

#include "support/error.h"
#include "support/files.h"

namespace hive {
namespace {

std::optional<Path> absolute_variable(const Environment& env, std::string_view name) {
  const auto value = lookup(env, name);
  if (!value || !value->starts_with('/')) return std::nullopt;
  return tidy(*value);
}

}  // namespace

Environment current_environment() {
  Environment env;
  for (char** entry = ::environ; *entry != nullptr; ++entry) {
    const std::string_view pair = *entry;
    const size_t equals = pair.find('=');
    if (equals != std::string_view::npos) env.emplace(pair.substr(0, equals), pair.substr(equals + 1));
  }
  return env;
}

std::optional<std::string> lookup(const Environment& env, std::string_view name) {
  const auto found = env.find(name);
  if (found == env.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

bool is_true(std::string_view value) {
  return contains(Strings{"1", "true", "yes", "on"}, lower(value));
}

bool is_enabled(const Environment& env, std::string_view name) {
  return is_true(lookup(env, name).value_or(""));
}

bool is_variable_name(std::string_view name) {
  const auto word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, word);
}

bool matches_any(std::string_view name, const Strings& patterns) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    return pattern.ends_with('*') ? name.starts_with(pattern.substr(0, pattern.size() - 1)) : name == pattern;
  });
}

std::string pack_map(const StringMap& map) {
  Strings flat;
  for (const auto& [key, value] : map) append(flat, Strings{key, value});
  return pack(flat);
}

StringMap unpack_map(std::string_view packed) {
  const Strings flat = unpack(packed);
  StringMap map;
  for (size_t i = 0; i + 1 < flat.size(); i += 2) map[flat[i]] = flat[i + 1];
  return map;
}

Paths search_path(const Environment& env) {
  Paths folders;
  for (const auto& entry : split(lookup(env, "PATH").value_or("/usr/local/bin:/usr/bin:/bin"), ':')) {
    if (entry.starts_with('/')) append_unique(folders, tidy(entry));
  }
  return folders;
}

std::optional<Path> find_program(std::string_view name, const Environment& env) {
  for (const Path& folder : name.starts_with('/') ? Paths{"/"} : search_path(env)) {
    Path candidate = folder / name;
    struct stat info {};
    if (::stat(candidate.c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
        ::access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  return std::nullopt;
}

UserFolders user_folders(const Environment& env) {
  const auto home = absolute_variable(env, "HOME");
  if (!home) fail(Status::usage, "HOME is not set to an absolute path; set it to your home folder");
  const auto xdg = [&](std::string_view name, const char* fallback) {
    return absolute_variable(env, name).value_or(*home / fallback) / "hive";
  };
  return {*home, xdg("XDG_CONFIG_HOME", ".config"), xdg("XDG_CACHE_HOME", ".cache"),
          xdg("XDG_STATE_HOME", ".local/state")};
}

Path resolve_path(std::string_view spelling, const Path& home, const Path& base) {
  if (spelling.empty()) fail(Status::usage, "the path is empty; name a file or folder");
  if (spelling == "~" || spelling.starts_with("~/"))
    return tidy(home.native() + std::string(spelling.substr(1)));
  const Path whole = base / spelling;
  // A `..` that follows a symlink cannot be removed by editing the text, so the kernel resolves it.
  if (contains(whole, Path(".."))) return real_path(whole).value_or(tidy(whole));
  return tidy(whole);
}

Path current_folder(const Environment& env) {
  const auto real = real_path(".");
  if (!real) fail(Status::usage, "the current folder is gone or closed to you; change to another");
  const auto spelled = absolute_variable(env, "PWD");
  return spelled && real_path(*spelled) == real ? *spelled : *real;
}

Path temp_folder(const Environment& env) {
  const auto chosen = absolute_variable(env, "TMPDIR");
  return chosen && ::access(chosen->c_str(), W_OK) == 0 ? *chosen : "/tmp";
}

}  // namespace hive
