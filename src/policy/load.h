#pragma once

#include "policy/config.h"
#include "policy/policy.h"

namespace hive {

struct FlagSpec {
  std::string_view name;
  // This names the flag's value in the help. It is empty for a flag that takes none.
  std::string_view value;
  std::string_view help;
  bool repeats = false;
};

std::vector<FlagSpec> policy_flags();

// Flags outrank the environment, which outranks the workspace's own file and then the config file. Lists add
// up.
Policy load_policy(const Flags& flags, const Environment& env, const Path& current);

// Loads only what the config file says about the workspace.
Policy load_operators_policy(const Flags& flags, const Environment& env, const Path& current);

// Loads the policy for a managed workspace. It starts from the config's `policy`, without the grants of the
// operator's files and variables. Then `section`, the environment and the flags apply, in that order.
Policy load_own_policy(const Config& config, const Node& section, const Flags& flags, const Environment& env);

// Returns the name if it is safe to put among another program's options, and throws otherwise.
std::string parse_word(std::string_view spelling);

// Together, these variables and arguments give the same policy from another shell.
Environment policy_variables(const Policy& policy);
Strings policy_arguments(const Policy& policy);

// Reads the protected paths and the GitHub App, for a policy that has just been given git access.
void read_git_sections(Policy& policy, const Environment& env);

}  // namespace hive
