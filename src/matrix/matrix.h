#pragma once

#include <map>
#include <optional>
#include <vector>

#include "matrix/checks.h"
#include "matrix/template.h"

namespace hive {

// What confines a backend in local mode.
enum class Local { native, denylist, none };
inline constexpr Names<Local, 3> local_names{
    "mechanism", {{{Local::native, "native"}, {Local::denylist, "denylist"}, {Local::none, "none"}}}};

// Templates for some arguments and variables.
struct Fragment {
  Node args;
  Node env;
};

// How a CLI is started under one kind of confinement.
struct Posture {
  Fragment common;
  Node one_shot_args;
  Node interactive_args;
};
namespace postures {
inline constexpr std::string_view local = "local";          // Under its own sandbox or deny list.
inline constexpr std::string_view enclosed = "enclosed";    // Behind another boundary.
inline constexpr std::string_view opted_out = "opted_out";  // With its escape hatch set.
}  // namespace postures

// The arguments that come first and last.
struct Form {
  Node first;
  Node last;
};

// One of the operator's variables, as a placeholder.
struct Setting {
  std::string name;
  std::string variable;
  std::optional<std::string> fallback;
  bool required = false;
  Strings choices;
  std::string warning;  // Said in local mode when the value is not the fallback.
};

struct NativeSandbox {
  Strings helpers;
  Paths devices;
  Strings network;     // The network modes that it enforces, and `rules` if it takes host names.
  Strings flag_probe;  // Arguments that only a CLI with the sandbox accepts.
  // It is tried even where the probe fails, and inside a container where the probe passes.
  bool insists = false;
  std::string off_name;  // What the CLI calls running without it.
  std::string pin_variable;
  std::map<std::string, std::string> pinned_postures;
  Strings git_ignore;         // Placeholders that it puts in the start folder.
  Strings repository_config;  // Names that make a folder one of <configured_folders>.
};

// A JSON file of a CLI's login, relative to the home folder.
struct Login {
  Path file;
  std::string folder_variable;  // With which the operator moves the file's folder.
  Strings keys;                 // The top-level keys that go in; all if empty.
  Strings refreshed;            // Names of the values that a token refresh changes. Only these come back.
};

// A model API whose keys can stay outside a boundary.
struct ModelEndpoint {
  std::string name;  // Gives the placeholders <NAME_url> and <NAME_key>.
  Strings keys;
  std::string url_variable;
  std::string url;  // Unless that variable is set.
};

struct Package {
  std::string npm;
  std::string version;
};

struct Backend {
  std::string name;
  std::string binary;
  Package package;
  Local local = Local::none;
  std::string mechanism;
  std::string bounds;
  std::string leaves_open;
  std::vector<Check> stops;
  std::string escape_hatch;
  std::string host_state_hatch;
  NativeSandbox sandbox;
  Fragment always;
  std::map<std::string, Posture, std::less<>> postures;
  Form interactive;
  std::optional<Form> one_shot;
  std::optional<Fragment> model;
  Strings loosening_args;
  std::vector<Setting> settings;
  Strings credentials;
  Strings variables;
  Strings local_variables;
  Strings hosts;
  std::vector<ModelEndpoint> endpoints;
  Fragment redirect;  // Points the CLI at other endpoints, where the variable alone does not.
  Node redirect_files;
  Node guard_files;  // For a pre-tool hook that has to be a file.
  Paths state;
  std::vector<Login> logins;
  Node verify;
};

struct Toolchain {
  std::string variable;
  Path folder;
  Strings parts;
};

struct JailView {
  Strings system;
  Strings root_secrets;
  Strings path_variables;
  Strings prefix;
  std::map<std::string, Strings> prefixes;
  std::vector<Toolchain> toolchains;
};

struct PackageClient {
  Strings ask;
  std::string lines;
  Strings files;
  std::string key;
  std::string variable;
};

// What holds for every backend, and for plain commands.
struct Common {
  Strings denied_commands;
  Paths token_files;  // Relative to the home folder.
  Strings variables;
  Strings toolchain_variables;
  Strings local_variables;
  Node caches;
  JailView jail;
  Strings hosts;
  std::vector<PackageClient> clients;
};

struct Matrix {
  Common common;
  std::vector<Backend> backends;

  // Throws for an unknown name.
  [[nodiscard]] const Backend& at(std::string_view name) const;
  [[nodiscard]] Strings names() const;
};

// The placeholders that every row may use, all unset.
Variables launch_variables();

Matrix parse_matrix(const Node& root);

// The given file, else the compiled-in backends.conf.
Matrix load_matrix(const std::optional<Path>& file);

// As load_matrix, for callers that need no rows: the compiled-in ones are not read.
Matrix load_common(const std::optional<Path>& file);

}  // namespace hive
