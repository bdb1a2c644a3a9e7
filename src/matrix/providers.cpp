#include "matrix/providers.h"

namespace hive {

ProviderRules parse_providers(const Node& node) {
  node.allow_keys({});
  return {};
}

}  // namespace hive
