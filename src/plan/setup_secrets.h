#pragma once

#include <string>
#include <vector>

#include "support/json_fwd.h"
#include "support/text.h"

namespace hive {

struct RemovedSecret {
  // This JSON pointer says where it was.
  std::string pointer;
  // This is set if it was the value of a variable.
  std::string variable;
};

// Takes out of `settings` whatever looks like a secret, by its name, its place or its shape. A secret within
// a longer text is replaced by LEFT-OUT. The variables in `allowed` stay.
std::vector<RemovedSecret> remove_secrets(Json& settings, const Strings& allowed);

// Returns the names in $NAME, ${NAME} and {env:NAME}.
Strings variables_named_in(std::string_view value);

// Escapes a key for use in a JSON pointer.
std::string pointer_token(const std::string& key);

// This is narrower than is_credential_name(), because settings have keys such as `env_key` and `max_tokens`.
bool names_a_secret(std::string_view name);

}  // namespace hive
