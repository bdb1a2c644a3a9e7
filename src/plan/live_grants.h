#pragma once

#include "plan/plan.h"
#include "policy/grant.h"

// These decide what a grant changes in a run that is under way. Each throws the refusal.
namespace hive {

// The grant must be for a host or a port.
ProxySpec with_network_grant(ProxySpec spec, const Grant& grant);

// A running program's variables cannot change, so git and gh find a later grant in these files.
struct GitGrantFiles {
  Path folder;
  std::string git_config;
  std::string gh_variables;
  // If there is a new CA, it is added to this bundle, together with the certificates in the sources.
  Path bundle;
  Paths bundle_sources;
  std::string certificate;
};
inline constexpr const char* git_grant_file = "git-grant";
inline constexpr const char* gh_grant_file = "gh-grant";

struct GitGrant {
  ProxySpec proxy;
  GitGrantFiles files;
  Strings warnings;
};
// `request` has the git policy that is now wanted.
GitGrant decide_git_grant(const Request& request, Machine& machine, const Plan& plan, ProxySpec current);

struct ReadGrant {
  Path real;
  // Each of these is mounted at its own place. There are none if the path has to be copied in.
  Paths mounts;
  // These lie in it, and must not be shown.
  Paths hidden;
  bool is_shown_already = false;
};
ReadGrant decide_read_grant(const Request& request, Machine& machine, const Plan& plan, const Path& path);

}  // namespace hive
