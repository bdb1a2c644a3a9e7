#pragma once

#include "sandbox/host/sandbox.h"

// An environment keeps the value of each of its secrets, so that its sandboxes do not depend on who starts
// them.
namespace hive {

// Maps each NAME@HOST to its value. A value thus goes to no other host than the one that it was kept for.
StringMap kept_secrets(const std::string& environment);
// Without a value, this forgets the secret.
void keep_secret(const std::string& environment, const std::string& spelling,
                 const std::optional<std::string>& value);

// Returns the sandbox's policy with the kept values. A secret that has none yet is taken from the caller's
// variable, and is kept from then on.
Policy with_kept_secrets(const Sandbox& sandbox);

}  // namespace hive
