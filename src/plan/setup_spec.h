#pragma once

#include "plan/field_list.h"
#include "support/text.h"

namespace hive {

struct SetupSpec {
  Paths paths;
};
HIVE_FIELDS(SetupSpec, paths);

}  // namespace hive
