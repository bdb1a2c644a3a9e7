#pragma once

#include <optional>
#include <string>

#include "support/names.h"

// These parts of a policy say which of the operator's credentials the proxy uses for the agent.
namespace hive {

enum class GitAccess { none, read, push };
inline constexpr Names<GitAccess, 3> git_access_names{
    "git access", {{{GitAccess::none, "none"}, {GitAccess::read, "read"}, {GitAccess::push, "push"}}}};

// With `outside`, the agent's copy of a login holds placeholders.
enum class LoginPlace { outside, inside };
inline constexpr Names<LoginPlace, 2> login_place_names{
    "place for logins", {{{LoginPlace::outside, "outside"}, {LoginPlace::inside, "inside"}}}};

// This comes from the `github` section of Hive's config.
struct GitHubApp {
  std::string id;
  // If this is empty, GitHub is asked for the installation.
  std::string installation;
  Path key_file;
  std::string api_url;
  // The App serves the repositories on this host.
  std::string host;
};

struct GitPolicy {
  GitAccess access = GitAccess::none;
  // These are the values of --git-repo.
  Strings repositories;
  // These three are read from Hive's sections of the config, and only if there is any access.
  std::optional<GitHubApp> app;
  Strings protected_paths;
  Strings fixture_paths;
};

// The proxy sends the variable `name` with requests to `url`, and the agent gets a placeholder.
struct SecretGrant {
  // Reads NAME@HOST, in which the host may have a scheme, a port and a path.
  static SecretGrant parse(std::string_view spelling);

  std::string spelling;
  std::string name;
  // There is one URL, or one for each scheme if the host is this machine and none was named.
  Strings urls;
  // An environment has kept this value, so the variable does not count.
  std::optional<std::string> kept;
  bool operator==(const SecretGrant&) const = default;
};

}  // namespace hive
