#include "policy/config.h"

#include "support/files.h"

namespace hive {
namespace {

// Other sections are left alone, but not one that only a character nobody can see keeps from being ours.
void reject_lookalike(const Node& section) {
  const size_t start = section.key.find_first_of("abcdefghijklmnopqrstuvwxyz");
  for (const char* ours : {"policy", "environments", "kubernetes", "agent_sandbox", "agents"}) {
    if (start == std::string::npos || section.key == ours || !section.key.substr(start).starts_with(ours))
      continue;
    const std::string around =
        replace_all(section.key.substr(0, start + std::string_view(ours).size() + 1), ours, "");
    if (around.starts_with(':') || std::ranges::all_of(around, [](unsigned char c) { return c >= 0x80; }))
      section.reject(text("there is an odd character beside '{}'; type that line again", ours));
  }
}

}  // namespace

Path Config::path(const Node& value) const {
  return value.as(
      [&](const std::string& spelling) { return resolve_path(spelling, home, file.parent_path()); });
}

Config parse_config(std::string_view content, const Path& file, const Path& home) {
  Config config{file, home, parse_yaml(content, file)};
  for (const Node& section : config.root.as_map()) reject_lookalike(section);
  return config;
}

Config load_config(const Flags& flags, const Environment& env, const Path& current) {
  const UserFolders folders = user_folders(env);
  const auto named = flags.find("config");
  const Path file = named == flags.end() ? folders.config / "launch.yaml"
                                         : resolve_path(named->second.back(), folders.home, current);
  if (const auto content = read_file(file)) return parse_config(*content, file, folders.home);
  if (named != flags.end() || std::filesystem::is_symlink(file))
    fail(Status::usage, "the config {} does not exist; create it or correct the path", file);
  return {file, folders.home, {}};
}

std::optional<std::string> last_value(const Flags& flags, std::string_view name) {
  const auto found = flags.find(name);
  return found == flags.end() || found->second.empty() ? std::nullopt : std::optional(found->second.back());
}

Flags with_whole_paths(Flags flags, const Environment& env) {
  for (auto& [name, values] : flags) {
    if (!contains(Strings{"write", "read", "config", "matrix"}, name)) continue;
    for (auto& value : values) value = resolve_path(value, user_folders(env).home, current_folder(env));
  }
  return flags;
}

}  // namespace hive
