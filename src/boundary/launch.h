#pragma once

#include "plan/plan.h"

namespace hive {

// Decides on the real machine, says the plan's warnings, carries it out, and gives the exit status.
int launch(const Request& request);

}  // namespace hive
