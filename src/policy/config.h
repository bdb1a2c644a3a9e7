#pragma once

#include <map>

#include "support/environment.h"
#include "support/yaml.h"

namespace hive {

// Each flag's values, by its name without the dashes.
using Flags = std::map<std::string, Strings, std::less<>>;

std::optional<std::string> last_value(const Flags& flags, std::string_view name);
// So that they mean the same from any folder.
Flags with_whole_paths(Flags flags, const Environment& env);

// The config file. Each part of the launcher reads its own section.
struct Config {
  Path file;
  Path home;
  Node root;

  // A relative path starts at the file: the current folder may be an untrusted repository.
  [[nodiscard]] Path path(const Node& value) const;
};

Config parse_config(std::string_view content, const Path& file, const Path& home);
// --config, else hive/launch.yaml in the config folder, which may be missing.
Config load_config(const Flags& flags, const Environment& env, const Path& current);

}  // namespace hive
