#pragma once

#include <nlohmann/json_fwd.hpp>

namespace hive {

// Keys keep their order, because some CLIs let the last matching rule in their settings win.
using Json = nlohmann::ordered_json;

}  // namespace hive
