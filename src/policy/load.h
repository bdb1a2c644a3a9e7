#pragma once

#include "policy/config.h"
#include "policy/policy.h"

namespace hive {

struct FlagSpec {
  std::string_view name;
  std::string_view value;  // Empty for a switch.
  std::string_view help;
  bool repeats = false;
};

std::vector<FlagSpec> policy_flags();

// Flags outrank the environment, which outranks the config file. Lists add up.
Policy load_policy(const Flags& flags, const Environment& env, const Path& current);

// For a workspace of our own: the config's `policy`, less its grants of the operator's files and variables,
// and then the more specific `section`, the environment and the flags.
Policy load_own_policy(const Config& config, const Node& section, const Flags& flags, const Environment& env);

// A name that is safe among another program's options.
std::string parse_word(std::string_view spelling);

// What gives the same policy from another shell: the variables that have no flag, and the flags.
Environment policy_variables(const Policy& policy);
Strings policy_arguments(const Policy& policy);

}  // namespace hive
