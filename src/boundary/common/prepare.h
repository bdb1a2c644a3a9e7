#pragma once

#include "plan/plan.h"

namespace hive {

// Creates the plan's private folders and files.
void prepare(const Plan& plan);

}  // namespace hive
