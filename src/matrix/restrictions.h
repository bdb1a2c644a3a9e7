#pragma once

#include "support/yaml.h"

namespace hive {

struct RestrictionRules {
  // The row's templates may use these placeholders too.
  Strings placeholders;
};

RestrictionRules parse_restrictions(const Node& node);

}  // namespace hive
