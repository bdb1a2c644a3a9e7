#pragma once

#include <map>

#include "support/environment.h"
#include "support/yaml.h"

namespace hive {

// This maps each flag's name, without the dashes, to its values.
using Flags = std::map<std::string, Strings, std::less<>>;

std::optional<std::string> last_value(const Flags& flags, std::string_view name);
// Makes the paths in the flags absolute, so that they mean the same from any folder.
Flags with_whole_paths(Flags flags, const Environment& env);

// This is the parsed config file. Each part of the launcher reads its own section.
struct Config {
  Path file;
  Path home;
  Node root;

  // A relative path starts at the config's folder, because the current folder may be an untrusted repository.
  [[nodiscard]] Path path(const Node& value) const;
};

Config parse_config(std::string_view content, const Path& file, const Path& home);
// Loads the file that --config names. Without that flag it loads hive/launch.yaml in the XDG config folder,
// which may be missing.
Config load_config(const Flags& flags, const Environment& env, const Path& current);

}  // namespace hive
