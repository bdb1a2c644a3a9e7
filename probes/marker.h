#pragma once

#include "plan/machine.h"

namespace hive {

// Tells whether we run in the contributor container. The marker's path is fixed, so that no variable or flag
// can fake it.
Answer probe_contributor_marker();

}  // namespace hive
