#pragma once

#include "plan/plan.h"

namespace hive {

// Creates those of the plan's folders and files that outlast the run.
void prepare_host(const Plan& plan);

}  // namespace hive
