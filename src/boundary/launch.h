#pragma once

#include "plan/plan.h"

namespace hive {

// Says the plan's warnings, carries it out in its boundary, and gives the exit status.
int launch(const Plan& plan);

}  // namespace hive
