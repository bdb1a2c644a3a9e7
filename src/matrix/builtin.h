#pragma once

#include <string_view>

namespace hive {

// The text of backends.conf. The build generates the definition.
std::string_view builtin_matrix();

}  // namespace hive
