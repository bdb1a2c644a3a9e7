#pragma once

#include "plan/plan.h"

namespace hive {

// Starts a CLI whose confinement, if any, is in its own arguments.
int run_native(const Plan& plan);

}  // namespace hive
