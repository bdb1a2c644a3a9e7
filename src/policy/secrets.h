#pragma once

#include <string_view>

namespace hive {

bool is_credential_name(std::string_view name);

// Whether a variable's value must not be shown: by its name, or by the look of the value.
bool is_secret(std::string_view name, std::string_view value);

}  // namespace hive
