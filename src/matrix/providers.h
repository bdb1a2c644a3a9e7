#pragma once

#include "support/yaml.h"

namespace hive {

struct ProviderRules {
  // The row's templates may use these placeholders too.
  Strings placeholders;
};

ProviderRules parse_providers(const Node& node);

}  // namespace hive
