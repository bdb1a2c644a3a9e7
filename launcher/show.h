#pragma once

#include "support/json.h"

namespace hive {

// These turn JSON values into text for the cells of a table.
std::string words_of(const Json& value);
std::string or_dash(const Json& value);
std::string utc_time(const Json& seconds);

}  // namespace hive
