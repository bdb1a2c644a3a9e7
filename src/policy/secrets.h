#pragma once

#include <string_view>

namespace hive {

bool is_credential_name(std::string_view name);

// Tells whether a variable's value must not be shown, judging by its name and by the look of the value.
bool is_secret(std::string_view name, std::string_view value);

}  // namespace hive
