#pragma once

#include <nlohmann/json_fwd.hpp>

namespace hive {

// Keys keep their order: some CLIs let the last matching rule win.
using Json = nlohmann::ordered_json;

}  // namespace hive
