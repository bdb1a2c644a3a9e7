#pragma once

#include "boundary/common/warden.h"
#include "plan/plan.h"

namespace hive {

// Creates the run's cgroups with their limits. Gives the files through which a process joins them.
std::vector<Fd> create_cgroups(const Plan& plan);
void join_cgroups(const std::vector<Fd>& listeners);

// Names an out-of-memory kill, and removes them.
std::unique_ptr<Duty> remove_cgroups(const Plan& plan);

}  // namespace hive
