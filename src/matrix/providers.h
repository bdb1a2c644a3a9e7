#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/yaml.h"

// These rules say how a CLI's user chooses a model and a provider. docs/providers.md describes each key. A
// "pointer" is a JSON pointer into the CLI's settings.

namespace hive {

// In each list, a later file outranks an earlier one.
struct ProviderFiles {
  Paths settings;
  // These hold NAME=VALUE lines, and never outrank a variable that is set.
  Paths env;
};

// A workspace's files may choose a model, but not where a prompt or a key goes.
struct ProjectRules {
  ProviderFiles files;
  // The settings at these pointers are followed, and so are the variables that match these patterns.
  Strings follows;
  // A value at one of these pointers is refused, unless it is also the operator's.
  Strings refuses;
  // If set, the files count only when this condition holds. It is POINTER=VALUE, with `*` for the folder.
  std::string trusted_if;
};

// This is a value in one of the JSON files in the operator's home folder.
struct SavedValue {
  Path file;
  std::string at;
};

// These add to the row's endpoint of the same name.
struct EndpointRules {
  // A URL at this pointer outranks the endpoint's variable.
  std::string setting;
  // The redirect appends this to the URL, so it is taken off a URL that has it already.
  std::string suffix;
  // The CLI itself ignores the URL variable, and must not be made to send a login there.
  bool needs_key = false;
  // The CLI keeps an organisation's settings in this file, and fetches them only from its default URL.
  Path organisation_file;
  // The CLI uses a key that it has saved here, unless it has a key in a variable or the saved login.
  SavedValue saved_key;
  SavedValue saved_login;
  // The CLI uses its key with the proxy's URL only if its settings have this value, so an unset one is filled
  // in.
  SavedValue login_setting;
  std::string login_value;
};

// A choice is a built-in provider other than the CLI's default, or another setting that needs a credential.
struct ProviderChoice {
  std::string name;
  // One of these must hold. Each is NAME, NAME=VALUE, or a flag among the CLI's arguments.
  Strings when;
  Strings variables;
  // The proxy cannot hold these, so they enter a boundary only if --env names them.
  Strings credentials;
  // In a boundary, the launch is refused with `fix` unless one of these variables reaches the CLI.
  Strings needs;
  std::string fix;
  // The refusal also holds in local mode.
  bool also_local = false;
  // A warning takes the place of the refusal.
  bool only_warns = false;
  // These endpoints of the row are not used.
  Strings replaces;
  // These are the provider's own endpoint, as in a row's `endpoints`. A URL may mention ${VARIABLE}.
  Strings keys;
  std::string url_variable;
  std::string url;
  // The CLI rejects these variables once it is given a base URL.
  Strings excluded_by_url;
  // The hosts of these URLs are allowed too.
  Strings other_urls;
};

struct KnownProvider {
  std::string url;
  std::string key_variable;
};

// This describes the table in which the user defines providers. Pointers other than `at` start at one entry.
struct ProviderTable {
  std::string at;
  Strings urls;
  // The key is at `key` if it is a reference, and otherwise at `literal_key`.
  std::string key;
  std::string literal_key;
  // These spell a reference to a variable and to a file, with `*` for its name.
  std::string variable_form;
  std::string file_form;
  std::string headers;
  std::string header_variables;
  // An entry that is true at this pointer uses the keys of the row's first endpoint.
  std::string shares_key;
  // An entry cannot be followed if it has one of these. Each is POINTER or POINTER=PREFIX.
  Strings unsupported;
  // These keys of an entry are not handed to the CLI again.
  Strings omits;
  // In local mode the CLI finds the table by itself.
  bool read_locally = false;
  // The CLI knows these without an entry.
  std::map<std::string, KnownProvider> known;
};

struct ProviderRules {
  // These are relative to the home folder.
  ProviderFiles files;
  // An administrator's files outrank all others, and cannot be patched.
  Paths system_files;
  // These variables hold the path of one more settings file, and the text of one.
  std::string file_variable;
  std::string content_variable;
  // One of these flags names a profile, whose settings are in `profile_file` with the name in place of `*`.
  Strings profile_flags;
  std::string profile_file;
  // These flags take KEY=VALUE, and outrank the files.
  Strings override_flags;
  ProjectRules project;

  // The table at this pointer holds variables, which outrank those of the process.
  std::string env_at;
  // These map a variable, or a placeholder if the name is in lower case, to the pointer that fills it.
  StringMap values;
  StringMap defaults;
  // These variables are taken out of the agent's copy of the settings.
  Strings ignores;
  // The hosts of the URLs in these variables, or at these pointers, are allowed.
  Strings urls;
  // This variable holds "Name: value" lines for the model's endpoint.
  std::string headers_variable;
  // These top-level settings are handed to the CLI again, as <provider_json> and <provider_toml>.
  Strings carries;
  // The CLI uses only the provider named at this pointer. Without it, a model is spelled PROVIDER/MODEL.
  std::string chosen_at;
  std::map<std::string, EndpointRules> endpoints;
  std::vector<ProviderChoice> choices;
  ProviderTable table;

  // The row's templates may use these placeholders too.
  Strings placeholders;
};

ProviderRules parse_providers(const Node& node);

}  // namespace hive
