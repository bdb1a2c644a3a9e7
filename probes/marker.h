#pragma once

#include "plan/machine.h"

namespace hive {

// Whether this is the contributor container. The path is fixed: no variable or flag stands in for it.
Answer probe_contributor_marker();

}  // namespace hive
