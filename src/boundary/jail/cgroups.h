#pragma once

#include "plan/plan.h"

namespace hive {

// Creates the run's cgroups with their limits. Returns the open files through which a process joins them.
std::vector<Fd> create_cgroups(const Plan& plan);
// The caller must have only one thread.
void join_cgroups(const std::vector<Fd>& member_files);

bool cgroups_have_oom_kills(const Plan& plan);
void remove_cgroups(const Plan& plan);

}  // namespace hive
