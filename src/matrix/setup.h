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

// In local mode a CLI is told to load nothing that could run unconfined, and may then miss its instructions
// too. The launcher gathers those, for <instructions> and <instructions_file>.
struct LocalSetupRules {
  // These are files, or folders of Markdown files, in the home folder and in each of the project's folders.
  Paths instructions;
  Paths project_instructions;
  // They are needed only if there are <configured_folders>.
  bool only_if_configured = false;
  // The gathered text takes the place of the setting at this pointer, so it starts with that.
  std::string instructions_at;
  // The operator is told that these, in the home folder and in the <configured_folders>, are not loaded.
  Paths leaves_out;
  Paths project_rules;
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
  LocalSetupRules local;
};

SetupRules parse_setup(const Node& node);

}  // namespace hive
