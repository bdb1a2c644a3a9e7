#pragma once

#include <map>
#include <span>

#include "policy/policy.h"

namespace hive {

struct FlagSpec {
  std::string_view name;
  std::string_view value;  // Empty for a switch.
  std::string_view help;
  bool repeats = false;
};

// Each flag's values, by its name without the dashes.
using Flags = std::map<std::string, Strings, std::less<>>;

std::vector<FlagSpec> policy_flags();

// Flags outrank the environment, which outranks the config file. Lists add up.
Policy load_policy(const Flags& flags, const Environment& env, const Path& current);

// What gives the same policy from another shell: the variables that have no flag, and the flags.
Environment policy_variables(const Policy& policy);
Strings policy_arguments(const Policy& policy);

}  // namespace hive
