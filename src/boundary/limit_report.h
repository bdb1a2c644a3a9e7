#pragma once

#include "boundary/init_messages.h"
#include "plan/plan.h"
#include "support/cgroups.h"

namespace hive {

// Tells the supervisor which limits the agent has hit. Init calls this once all processes are gone.
void report_limits(const Channel& supervisor, const LimitCounters& counters,
                   const std::vector<Mount>& mounts);

}  // namespace hive
