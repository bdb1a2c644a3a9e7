#pragma once

#include "support/json.h"

namespace hive {

// JSON values in a table's cells.
std::string words_of(const Json& value);
std::string or_dash(const Json& value);
std::string utc_time(const Json& seconds);

}  // namespace hive
