#include "policy/config.h"

#include "policy/config_variables.h"
#include "support/files.h"

namespace hive {
namespace {

// Sections that are not ours are left alone. One that looks like a mistyped section of ours is rejected,
// because its settings would otherwise be dropped in silence.
void reject_lookalike(const Node& section) {
  const Strings ours{"policy", "workspaces", "environments", "kubernetes", "agent_sandbox", "agents"};
  std::string plain = lower(section.key.substr(0, section.key.find(':')));
  std::erase_if(plain, [](unsigned char c) { return c >= 0x80 || c == ' '; });
  if (contains(ours, plain) && section.key != plain)
    section.reject(
        text("this is almost the section '{}'; type the line again, in small letters and with plain spaces",
             plain));
  if (contains(Strings{"write", "read", "hide", "protect", "network", "resources", "denied_commands"}, plain))
    section.reject(text("'{}' belongs under 'policy'; indent it, with plain spaces", plain));
}

}  // namespace

Path Config::path(const Node& value) const {
  return value.as(
      [&](const std::string& spelling) { return resolve_path(spelling, home, file.parent_path()); });
}

Config parse_config(std::string_view content, const Path& file, const Path& home) {
  Config config{file, home, parse_yaml_with_variables(content, file)};
  for (const Node& section : config.root.as_map()) reject_lookalike(section);
  return config;
}

Config load_config(const Flags& flags, const Environment& env, const Path& current) {
  const UserFolders folders = user_folders(env);
  const auto named = flags.find("config");
  const Path file = named == flags.end() ? folders.config / "launch.yaml"
                                         : resolve_path(named->second.back(), folders.home, current);
  if (const auto content = read_file(file)) {
    Config config = parse_config(*content, file, folders.home);
    // These sections are Hive's. In our own, a ${NAME} may be part of a script.
    for (Node& section : config.root.items) {
      if (section.key == "agent_sandbox" || section.key == "agents") fill_in_variables(section, env);
    }
    return config;
  }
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
