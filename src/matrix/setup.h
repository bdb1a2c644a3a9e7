#pragma once

#include "support/yaml.h"

namespace hive {

struct SetupRules {};

SetupRules parse_setup(const Node& node);

}  // namespace hive
