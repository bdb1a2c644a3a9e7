#pragma once

#include <vector>

#include "support/yaml.h"

namespace hive {

// This describes one of a CLI's settings files. Its parts are named by JSON pointers, in which `<project>`
// stands for the workspace and for each folder above it.
struct SettingsFile {
  // The file's name may start with `*`.
  Path place;
  // If there are any, only these parts go in, and the rest of the agent's file is left alone.
  Strings keys;
  // The CLI stores the user's answers under these top-level keys, so what it adds there is kept.
  Strings remembered;
  // These parts hold shell commands, whose scripts go in too.
  Strings commands;
  // These parts name files or folders, which go in too.
  Strings files;
  // These parts are commands that print a secret, so they stay out.
  Strings helpers;
  // These are lists of rules such as `Read(~/PATH)`, in which an absolute path starts with two slashes.
  Strings path_rules;
  // These parts map names to MCP servers.
  Strings servers;
  // These two lists hold the endings of the API keys that the user has approved and rejected.
  std::string approved_keys;
  std::string rejected_keys;
};

// This says what makes up the operator's set-up of a CLI. Paths are relative to the home folder.
struct SetupRules {
  // These files go in with the files that they import.
  Paths instructions;
  // The CLI looks for these in each folder above the workspace.
  Paths parents;
  Paths copy;
  // The CLI writes files of its own below these paths, which may stay.
  Paths keep;
  // These would outrank the operator's settings, so they must not be in the agent's home.
  Paths remove;
  // A JSON file with one of these names in a copied folder may hold secrets, which are taken out.
  Strings server_files;
  std::vector<SettingsFile> settings;
};

SetupRules parse_setup(const Node& node);

}  // namespace hive
