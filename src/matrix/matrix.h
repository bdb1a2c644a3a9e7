#pragma once

#include <map>
#include <optional>
#include <vector>

#include "matrix/checks.h"
#include "matrix/conversations.h"
#include "matrix/credentials.h"
#include "matrix/network.h"
#include "matrix/packages.h"
#include "matrix/providers.h"
#include "matrix/restrictions.h"
#include "matrix/setup.h"
#include "matrix/template.h"

namespace hive {

// This says what confines a backend in local mode.
enum class Local { native, denylist, none };
inline constexpr Names<Local, 3> local_names{
    "mechanism", {{{Local::native, "native"}, {Local::denylist, "denylist"}, {Local::none, "none"}}}};

// A fragment holds the templates for some arguments and variables.
struct Fragment {
  Node args;
  Node env;
};

// A posture says how a CLI is started under one kind of confinement.
struct Posture {
  Fragment common;
  Node one_shot_args;
  Node interactive_args;
};
namespace postures {
// The CLI runs under its own sandbox or deny list.
inline constexpr std::string_view local = "local";
// The CLI runs under its own sandbox, and writes nothing.
inline constexpr std::string_view read_only = "read_only";
// The CLI runs inside another boundary.
inline constexpr std::string_view enclosed = "enclosed";
// The CLI runs with its escape hatch set.
inline constexpr std::string_view opted_out = "opted_out";
}  // namespace postures

// A form holds the arguments that come first and last on the command line.
struct Form {
  Node first;
  Node last;
};

// A setting makes one of the operator's variables available as a placeholder.
struct Setting {
  std::string name;
  std::string variable;
  std::optional<std::string> fallback;
  bool required = false;
  Strings choices;
  // Local mode prints this when the value is not the fallback.
  std::string warning;
};

struct NativeSandbox {
  Strings helpers;
  Paths devices;
  // These are the network modes that the sandbox enforces. The word `rules` means that it takes host names
  // too.
  Strings network;
  // Only a version of the CLI that has the sandbox accepts these arguments.
  Strings flag_probe;
  // The sandbox is kept on a host where its probe fails, and inside a container where its probe passes.
  bool insists = false;
  // The sandbox gives commands none of the operator's global git settings but the name.
  bool drops_git_settings = false;
  // This is the CLI's own name for running without the sandbox.
  std::string off_name;
  std::string pin_variable;
  std::map<std::string, std::string> pinned_postures;
  // The sandbox puts placeholder files with these names in the start folder.
  Strings git_ignore;
  // It creates these too, which git need not ignore. `.git` stands for the git folder.
  Paths placeholders;
  // A folder that holds one of these names is among the <configured_folders>.
  Strings repository_config;
  // Such a name does not count if it is a folder that holds only these.
  Strings harmless_config;
};

// A login is a JSON file in which a CLI keeps its credentials. Its path is relative to the home folder.
struct Login {
  Path file;
  // The operator can move the file's folder with this variable.
  std::string folder_variable;
  // Only these top-level keys go inside. If the list is empty, all of them do.
  Strings keys;
  // A token refresh changes the values with these names. With `--logins inside`, only they come back out.
  Strings refreshed;
  // The proxy holds the secrets of these accounts, and the file goes in with placeholders.
  std::vector<LoginAccount> accounts;
  // These top-level keys go in too when it has placeholders, whatever `keys` says.
  Strings masked_keys;
  // The CLI creates these folders while it refreshes, and locks this file while it writes. They are relative
  // to the file's folder.
  Strings lock_folders;
  std::string lock_file;
};

// An endpoint is a model API whose keys can stay outside a boundary.
struct ModelEndpoint {
  // The name gives the placeholders <NAME_url> and <NAME_key>.
  std::string name;
  Strings keys;
  std::string url_variable;
  // This URL is used unless `url_variable` is set.
  std::string url;
  // These are the requests that a key for the default URL may go with.
  std::vector<Scope> reaches;
};

// These are words with which the user's arguments can begin.
struct Subcommands {
  // The row's flags go after one of these.
  Strings with_agent;
  // In a boundary, these get none of the row's flags.
  Strings without_agent;
  // These change the CLI's set-up or login, which in a boundary is only the agent's copy.
  Strings change_copy;
};

// This is how a CLI is given more instructions, in <briefing> or <briefing_file>.
struct Briefing {
  Fragment fragment;
  Node files;
  // The user's own instructions in these flags, or in this setting, would be replaced by ours. They are
  // joined.
  Strings joins;
  std::string setting;
  // The CLI refuses ours beside one of these flags.
  Strings not_with;
};

// The operator can move these paths out of the home folder. Each maps to the variable that does so, which may
// be followed by a slash and a path below that variable's folder.
using MovedPaths = std::map<Path, Path>;

struct Backend {
  std::string name;
  std::string binary;
  std::vector<Package> packages;
  // This project has never run the CLI, so the row rests on what others wrote.
  bool is_never_run = false;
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
  // A denial of one of these hosts is only logged.
  Strings telemetry;
  std::optional<Briefing> briefing;
  std::vector<ModelEndpoint> endpoints;
  std::vector<HeldKeys> held_keys;
  // This points the CLI at other endpoints, where the URL variable alone does not.
  Fragment redirect;
  Node redirect_files;
  // These are for a CLI whose pre-tool hook has to be a file.
  Node guard_files;
  Paths state;
  std::vector<Login> logins;
  MovedPaths moved_by;
  SetupRules setup;
  ProviderRules providers;
  RestrictionRules restrictions;
  ConversationRules conversations;
  Subcommands subcommands;
  Node verify;
};

struct Toolchain {
  std::string variable;
  Path folder;
  Strings parts;
  // If the folder exists, the agent gets these variables.
  Node env;
};

struct JailView {
  Strings system;
  Strings root_secrets;
  Strings path_variables;
  Strings prefix;
  std::map<std::string, Strings> prefixes;
  std::vector<Toolchain> toolchains;
  // Each of these variables names a prefix, or a list of folders with libraries.
  Strings prefix_variables;
  Strings library_variables;
  // A version manager looks for these files in the folders above the workspace.
  Strings version_files;
  Node reduced_variables;
};

// This part of the matrix holds for every backend, and for plain commands.
struct Common {
  Strings denied_commands;
  // These paths are relative to the home folder.
  Paths token_files;
  // These are relative to any folder of a workspace.
  Paths autorun;
  Strings variables;
  Strings toolchain_variables;
  Strings local_variables;
  Strings tool_variables;
  Node caches;
  // This maps each of the operator's files to the template of its path inside, which may be empty.
  std::map<Path, std::string> tools;
  Paths program_folders;
  JailView jail;
  Strings hosts;
  std::vector<HostGroup> groups;
  std::vector<PackageClient> clients;
  std::vector<RegistrySource> registry_sources;
  std::vector<CertificateSetting> certificate_settings;
  MovedPaths moved_by;
  // These are the login files of all rows, which are hidden from plain commands too. Only `file` and
  // `folder_variable` are set.
  std::vector<Login> logins;
};

struct Matrix {
  Common common;
  std::vector<Backend> backends;

  // This throws if no backend has the name.
  [[nodiscard]] const Backend& at(std::string_view name) const;
  [[nodiscard]] Strings names() const;
};

// Returns the placeholders that every row may use, all of them unset.
Variables launch_variables();

Matrix parse_matrix(const Node& root);

// Loads the given file, or else the backends.conf that is compiled in.
Matrix load_matrix(const std::optional<Path>& file);

// This is a faster load_matrix() for callers that need no rows, since it skips those that are compiled in.
Matrix load_common(const std::optional<Path>& file);
// This one may skip the other rows, if there is one of this name.
Matrix load_with_backend(const std::optional<Path>& file, std::string_view name);

}  // namespace hive
