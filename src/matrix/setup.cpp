#include "matrix/setup.h"

namespace hive {

SetupRules parse_setup(const Node& node) {
  node.allow_keys({});
  return {};
}

}  // namespace hive
