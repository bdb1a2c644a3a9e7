#include "matrix/restrictions.h"

namespace hive {

RestrictionRules parse_restrictions(const Node& node) {
  node.allow_keys({});
  return {};
}

}  // namespace hive
