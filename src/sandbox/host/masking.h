#pragma once

#include "support/environment.h"

namespace hive {

// Returns a command's words with `[hidden]` in place of whatever looks like a secret: tokens of known
// formats, the values of secret-looking variables, flags and headers, logins in URLs, and the secrets among
// `env`.
Strings mask_command(const Strings& argv, const Environment& env);
// Does the same for a shell line or any other text.
std::string mask_text(const std::string& line, const Environment& env);

}  // namespace hive
