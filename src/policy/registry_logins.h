#pragma once

#include <string>
#include <vector>

#include "support/environment.h"

// These read the logins out of the package clients' own settings. Nothing here does I/O.
namespace hive {

struct RegistryLogin {
  // The login is for this URL and the paths below it.
  std::string url;
  StringMap headers;
  // The client sends no request unless it finds a token of some kind in this variable.
  std::string token_variable;
};

struct RegistrySettings {
  // These are the paths and contents of the client's files. A later one outranks an earlier one.
  std::vector<std::pair<Path, std::string>> files;
  const Environment& env;
  // These variables name more registries.
  Strings url_variables;
  std::string netrc;
};

struct RegistryLogins {
  std::vector<RegistryLogin> logins;
  // Each line names a login that cannot be used, and says why.
  Strings problems;
};

// `format` is one of npm, pip, cargo, go and maven. This throws if a file cannot be parsed.
RegistryLogins read_registry_logins(const std::string& format, const RegistrySettings& settings);

}  // namespace hive
