#pragma once

#include "plan/plan.h"

namespace hive {

// Returns the plan without what must stay outside the boundary: all of the proxy's spec but its listeners
// (it holds the real keys), the engine's command line and environment, the files that are written on
// the host, and the names of the variables that were dropped.
Plan plan_for_init(Plan plan);

// Returns the plan with every secret replaced by "[hidden]", and every file's content by its size.
Plan plan_for_display(Plan plan);

}  // namespace hive
