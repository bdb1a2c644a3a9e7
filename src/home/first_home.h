#pragma once

#include "plan/plan.h"

namespace hive {

// If the workspace has no home yet, this makes one from the backend's shared home, with only this workspace's
// conversations. The shared home is left as it is. The plan's private folders must exist.
void start_home_from_shared(const Plan& plan);

}  // namespace hive
